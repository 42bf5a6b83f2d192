//! Downloads and uploads the contents of an ordinary buffer or texture, on any back end.

use super::gpu::Gpu;
use super::object::texture_descriptor;
use super::ordinary::{LevelLayout, Ordinary};
use super::{WgpuObject, wgpu};
use crate::error::{Error, ErrorKind, Result};
use crate::graphics::{Access, GraphicsObject, ObjectShape, Stageable};
use crate::shared::{ImageDesc, ObjectDesc};
use crate::util::lock;
use once_cell::sync::OnceCell;
use std::fmt;
use std::sync::{Mutex, mpsc};
use wgpu::{BufferUsages, TextureUsages};

const DOWNLOADING: &str = "reading back from wgpu";
const UPLOADING: &str = "uploading to wgpu";

/// The object behind a staged resource.
pub(super) struct StagedObject {
    ordinary: Ordinary,
    /// The buffer that downloads go through. One that has failed is not put back, as it may still be
    /// mapped.
    readback: Mutex<Option<wgpu::Buffer>>,
    /// The texture that an upload of depth goes through.
    floats: OnceCell<WgpuObject>,
    /// Whether wgpu can read the object back. It is kept because each map asks, and finding out may
    /// take a whole upload and download.
    is_readable: OnceCell<bool>,
    gpu: Gpu,
}

impl StagedObject {
    pub fn new(gpu: &Gpu, ordinary: Ordinary) -> Self {
        Self {
            ordinary,
            readback: Mutex::default(),
            floats: OnceCell::new(),
            is_readable: OnceCell::new(),
            gpu: gpu.clone(),
        }
    }

    /// Whether a download would give the contents. wgpu's OpenGL back end gives zeros for some
    /// textures, with no error, such as a cube map. So there, one like this is sent on a round trip.
    fn reads_back(&self) -> Result<bool> {
        let Self { gpu, ordinary, .. } = self;
        let is_on_gl = gpu.device.adapter_info().backend == wgpu::Backend::Gl;
        let is_whole = ordinary.aspect == wgpu::TextureAspect::All;
        let Some((texture, image)) = ordinary.image().filter(|_| is_on_gl && is_whole) else {
            return Ok(true);
        };
        let usage = TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
        let desc = wgpu::TextureDescriptor {
            format: texture.format(),
            ..texture_descriptor(image, usage, &[])
        };
        let like_it = gpu.checked(DOWNLOADING, || Ok(gpu.device.create_texture(&desc)))?;
        let trial = Self::new(gpu, Ordinary::of_texture(&like_it, image.shape.format)?);
        let bytes = LevelLayout::all_of(image).map(|level| level.row_bytes * level.rows);
        // These bytes make an ordinary number in every format, and a valid depth.
        let sent = Vec::from_iter((0x31..=0x33).cycle().take(bytes.sum()));
        let mut received = vec![0; sent.len()];
        let shape = ordinary.desc.shape();
        trial.upload(&shape, &sent)?;
        trial.download(&shape, &mut received)?;
        Ok(received == sent)
    }

    /// Waits for all that has been submitted, and lends the bytes of `buffer`.
    fn read(&self, buffer: &wgpu::Buffer, read: impl FnOnce(&[u8])) -> Result<()> {
        let failed = |reason: String| Error::graphics(DOWNLOADING, ErrorKind::DeviceLost, reason);
        let (sender, mapped) = mpsc::channel();
        self.gpu.checked(DOWNLOADING, || {
            buffer.map_async(wgpu::MapMode::Read, .., move |result| {
                _ = sender.send(result)
            });
            Ok(())
        })?;
        self.gpu.wait_idle()?;
        // The callback may be running on another thread that polls. If an earlier one panics, wgpu
        // drops it, but has mapped the buffer all the same.
        if let Ok(Err(error)) = mapped.recv() {
            return Err(failed(error.to_string()));
        }
        self.gpu.checked(DOWNLOADING, || {
            read(
                &buffer
                    .get_mapped_range(..)
                    .map_err(|error| failed(error.to_string()))?,
            );
            buffer.unmap();
            Ok(())
        })
    }

    /// Queues the write of packed levels to `texture`.
    fn write_texture(
        &self,
        texture: &wgpu::Texture,
        image: ImageDesc,
        mut host: &[u8],
    ) -> Result<()> {
        self.gpu.checked(UPLOADING, || {
            for level in LevelLayout::all_of(image) {
                let layout = wgpu::TexelCopyBufferLayout {
                    offset: 0,
                    bytes_per_row: Some(level.row_bytes as u32),
                    rows_per_image: Some(level.size.height),
                };
                // Each layer of depth or stencil is a write of its own. wgpu may otherwise start one
                // at an offset that is no multiple of 4, which Vulkan forbids for those formats.
                let mut size = level.size;
                if texture.format().is_depth_stencil_format() {
                    size.depth_or_array_layers = 1;
                }
                let layers = size.depth_or_array_layers as usize;
                for first_layer in (0..level.size.depth_or_array_layers).step_by(layers) {
                    let (bytes, rest) =
                        host.split_at(level.row_bytes * size.height as usize * layers);
                    host = rest;
                    let mut target = level.in_texture(texture, wgpu::TextureAspect::All);
                    target.origin.z = first_layer;
                    self.gpu.queue.write_texture(target, bytes, layout, size);
                }
            }
            Ok(())
        })
    }

    /// Queues the write of `host` to `buffer`, which has room for it in whole words.
    fn write_buffer(&self, buffer: &wgpu::Buffer, host: &[u8]) -> Result<()> {
        let (words, rest) = host.split_at(host.len() - host.len() % 4);
        self.gpu.checked(UPLOADING, || {
            self.gpu.queue.write_buffer(buffer, 0, words);
            if !rest.is_empty() {
                let mut last = [0; 4];
                last[..rest.len()].copy_from_slice(rest);
                self.gpu
                    .queue
                    .write_buffer(buffer, words.len() as u64, &last);
            }
            Ok(())
        })
    }
}

impl GraphicsObject for StagedObject {
    fn shape(&self) -> Result<ObjectShape> {
        Ok(self.ordinary.desc.shape())
    }
}

impl Stageable for StagedObject {
    fn check_access(&self, access: Access) -> Result<()> {
        self.ordinary.check_access(access)?;
        let is_readable = || self.is_readable.get_or_try_init(|| self.reads_back());
        if access != Access::WriteDiscard && !*is_readable()? {
            return Err(Error::unsupported(format!(
                "wgpu's OpenGL back end cannot read {self} back. Use another back end, or \
                 `Access::WriteDiscard`; or try a whole mip chain, or another shape or format"
            )));
        }
        Ok(())
    }

    fn download(&self, _: &ObjectShape, host: &mut [u8]) -> Result<()> {
        let Self { gpu, ordinary, .. } = self;
        let kept = lock(&self.readback).take();
        let readback = match kept {
            Some(kept) => kept,
            None => ordinary
                .buffer_for_contents(gpu, BufferUsages::COPY_DST | BufferUsages::MAP_READ)?,
        };
        let copy = gpu.encode(|encoder| {
            ordinary.copy_to_buffer(encoder, &readback);
            Ok(())
        })?;
        gpu.submit_copies([copy])?;
        self.read(&readback, |bytes| match ordinary.desc {
            ObjectDesc::Buffer { .. } => host.copy_from_slice(&bytes[..host.len()]),
            ObjectDesc::Image(image) => pack_rows(image, bytes, host),
        })?;
        *lock(&self.readback) = Some(readback);
        Ok(())
    }

    fn upload(&self, _: &ObjectShape, host: &[u8]) -> Result<()> {
        let Self { gpu, ordinary, .. } = self;
        let mut commands = None;
        if let Some(buffer) = ordinary.object.buffer() {
            self.write_buffer(buffer, host)?;
        }
        match (ordinary.image(), ordinary.depth_writer(gpu)?) {
            (Some((texture, image)), Some(depth_writer)) => {
                let floats = self
                    .floats
                    .get_or_try_init(|| WgpuObject::create(gpu, ordinary.desc))?;
                let floats = floats.texture().expect("it is an image");
                self.write_texture(floats, image, host)?;
                commands = Some(gpu.encode(|encoder| {
                    depth_writer.write(gpu, encoder, floats, texture);
                    Ok(())
                })?);
            }
            (Some((texture, image)), None) => self.write_texture(texture, image, host)?,
            (None, _) => {}
        }
        // Without a submission, wgpu would keep a copy of each upload until the application's next.
        match commands {
            Some(commands) => gpu.submit_copies([commands]),
            None => gpu.submit([]),
        }
    }
}

/// Copies the rows of all levels from wgpu's layout to `packed`, which has no padding.
fn pack_rows(image: ImageDesc, padded: &[u8], packed: &mut [u8]) {
    let mut start = 0;
    for level in LevelLayout::all_of(image) {
        for row in padded[level.offset..].chunks(level.pitch).take(level.rows) {
            packed[start..][..level.row_bytes].copy_from_slice(&row[..level.row_bytes]);
            start += level.row_bytes;
        }
    }
}

impl fmt::Display for StagedObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ordinary.fmt(f)
    }
}
