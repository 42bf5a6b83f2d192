//! A wgpu device on an NVIDIA GPU, and ways to read its objects back.

use std::sync::mpsc;

use bytemuck::Pod;
use cuda_interop::Staging;

use super::{WgpuInterop, WgpuOptions, texture_descriptor, wgpu};
use crate::{Fallible, Size};

/// The format of a [`picture_target`].
pub const PICTURE_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

/// A wgpu device and its link to CUDA. The fields drop from the top, each before those that it
/// needs.
pub struct Wgpu {
    pub interop: WgpuInterop,
    pub queue: wgpu::Queue,
    pub device: wgpu::Device,
    pub adapter: wgpu::Adapter,
    pub instance: wgpu::Instance,
}

impl Wgpu {
    /// Opens a device with the semaphore extension, so that frames are ordered on the GPU.
    pub fn new() -> Fallible<Self> {
        let instance = vulkan_instance();
        let adapter = nvidia_adapter(&instance)?;
        let opened = WgpuInterop::request_device(&adapter, &all_it_can_do(&adapter))?;
        Self::connect(instance, adapter, opened, Staging::Never)
    }

    /// Opens a device as wgpu does by itself, so that the interop has to wait on the host.
    pub fn without_semaphores() -> Fallible<Self> {
        Self::as_wgpu_does(wgpu::Backends::VULKAN, Staging::Never)
    }

    /// Opens a device that copies everything through the host.
    pub fn staged() -> Fallible<Self> {
        Self::as_wgpu_does(wgpu::Backends::VULKAN, Staging::Always)
    }

    /// Opens a device of these back ends with no help from the crate: on CUDA's GPU if wgpu has
    /// that, and otherwise on any.
    pub fn as_wgpu_does(backends: wgpu::Backends, staging: Staging) -> Fallible<Self> {
        let instance = instance_of(backends);
        let adapter = nvidia_adapter(&instance)
            .or_else(|_| pollster::block_on(instance.request_adapter(&Default::default())))?;
        let opened = pollster::block_on(adapter.request_device(&all_it_can_do(&adapter)))?;
        Self::connect(instance, adapter, opened, staging)
    }

    fn connect(
        instance: wgpu::Instance,
        adapter: wgpu::Adapter,
        (device, queue): (wgpu::Device, wgpu::Queue),
        staging: Staging,
    ) -> Fallible<Self> {
        let options = WgpuOptions::new().with_staging(staging);
        // SAFETY: the queue is the device's. The programs built on this crate use a shared object
        // only while it is not mapped, and a slot's only during its frame.
        let interop = unsafe { WgpuInterop::with_options(&device, &queue, options)? };
        Ok(Self {
            interop,
            queue,
            device,
            adapter,
            instance,
        })
    }

    /// Submits the commands that `record` records, without waiting for them.
    pub fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    /// The whole values that a buffer holds. wgpu copies only whole groups of four bytes.
    pub fn read_buffer<T: Pod>(&self, buffer: &wgpu::Buffer) -> Fallible<Vec<T>> {
        let size = buffer.size() - buffer.size() % wgpu::COPY_BUFFER_ALIGNMENT;
        let bytes = read_back(&self.device, &self.queue, size, |encoder, to| {
            encoder.copy_buffer_to_buffer(buffer, 0, to, 0, size)
        })?;
        Ok(whole_values(&bytes))
    }

    /// Queues the write of all levels and layers of a texture, from what [`read_texture`] would give.
    pub fn write_texture(&self, texture: &wgpu::Texture, mut bytes: &[u8]) {
        let texel_bytes = texture
            .format()
            .block_copy_size(None)
            .expect("it has one aspect");
        for mip_level in 0..texture.mip_level_count() {
            let size = texture
                .size()
                .mip_level_size(mip_level, texture.dimension());
            let row_bytes = size.width * texel_bytes;
            let layout = wgpu::TexelCopyBufferLayout {
                offset: 0,
                bytes_per_row: Some(row_bytes),
                rows_per_image: Some(size.height),
            };
            // wgpu may start a later layer at an offset that Vulkan forbids for depth and stencil.
            for z in 0..size.depth_or_array_layers {
                let target = wgpu::TexelCopyTextureInfo {
                    mip_level,
                    origin: wgpu::Origin3d { x: 0, y: 0, z },
                    ..texture.as_image_copy()
                };
                let layer = wgpu::Extent3d {
                    depth_or_array_layers: 1,
                    ..size
                };
                self.queue.write_texture(target, bytes, layout, layer);
                bytes = &bytes[(row_bytes * size.height) as usize..];
            }
        }
    }

    /// A zeroed buffer of wgpu's own.
    pub fn buffer(&self, bytes: usize, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: bytes as u64,
            usage,
            mapped_at_creation: false,
        })
    }

    /// Blocks until all that was submitted has run.
    pub fn wait_idle(&self) -> Fallible {
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    /// The texels of a texture, as [`read_texture`] gives them.
    pub fn read_texture<T: Pod>(&self, texture: &wgpu::Texture) -> Fallible<Vec<T>> {
        read_texture(&self.device, &self.queue, texture)
    }
}

/// An instance with only the Vulkan back end, which is the one that CUDA shares with.
pub fn vulkan_instance() -> wgpu::Instance {
    instance_of(wgpu::Backends::VULKAN)
}

pub fn instance_of(backends: wgpu::Backends) -> wgpu::Instance {
    let mut desc = wgpu::InstanceDescriptor::new_without_display_handle();
    desc.backends = backends;
    if backends == wgpu::Backends::GL {
        // NVIDIA's driver gives wgpu GL 3.3, for which the shaders of this check do not compile.
        desc.flags -= wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL;
    }
    wgpu::Instance::new(desc)
}

/// The first adapter of `instance` that CUDA can share with.
pub fn nvidia_adapter(instance: &wgpu::Instance) -> Fallible<wgpu::Adapter> {
    Ok(pollster::block_on(WgpuInterop::request_adapter(
        instance, None,
    ))?)
}

/// Asks for the adapter's limits, and for those of its formats that CUDA can use.
fn all_it_can_do(adapter: &wgpu::Adapter) -> wgpu::DeviceDescriptor<'static> {
    let formats = wgpu::Features::TEXTURE_FORMAT_16BIT_NORM
        | wgpu::Features::DEPTH32FLOAT_STENCIL8
        | wgpu::Features::TEXTURE_COMPRESSION_BC;
    wgpu::DeviceDescriptor {
        required_features: adapter.features() & formats,
        required_limits: adapter.limits(),
        ..Default::default()
    }
}

/// A texture to draw in and then read back, in place of a window.
pub fn picture_target(device: &wgpu::Device, size: Size) -> wgpu::Texture {
    let size = wgpu::Extent3d {
        width: size.width,
        height: size.height,
        depth_or_array_layers: 1,
    };
    let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
    device.create_texture(&texture_descriptor(size, PICTURE_FORMAT, usage))
}

/// The texels of all levels and layers of a texture, top row first and without padding. Of depth and
/// stencil, it gives the depth.
pub fn read_texture<T: Pod>(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    texture: &wgpu::Texture,
) -> Fallible<Vec<T>> {
    let aspect = match texture.format().has_depth_aspect() {
        true => wgpu::TextureAspect::DepthOnly,
        false => wgpu::TextureAspect::All,
    };
    let texel_bytes = texture.format().block_copy_size(Some(aspect));
    let mut packed = Vec::new();
    for mip_level in 0..texture.mip_level_count() {
        let size = texture
            .size()
            .mip_level_size(mip_level, texture.dimension());
        let row_bytes = size.width * texel_bytes.ok_or("the texture cannot be copied")?;
        let pitch = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let bytes = u64::from(pitch) * u64::from(size.height * size.depth_or_array_layers);
        let padded = read_back(device, queue, bytes, |encoder, buffer| {
            let layout = wgpu::TexelCopyBufferLayout {
                offset: 0,
                bytes_per_row: Some(pitch),
                rows_per_image: Some(size.height),
            };
            let source = wgpu::TexelCopyTextureInfo {
                mip_level,
                aspect,
                ..texture.as_image_copy()
            };
            encoder.copy_texture_to_buffer(
                source,
                wgpu::TexelCopyBufferInfo { buffer, layout },
                size,
            );
        })?;
        for row in padded.chunks(pitch as usize) {
            packed.extend_from_slice(&row[..row_bytes as usize]);
        }
    }
    Ok(whole_values(&packed))
}

/// Has `copy` record a copy into a new buffer of `size` bytes, waits for it, and gives the bytes.
fn read_back(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    size: u64,
    copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
) -> Fallible<Vec<u8>> {
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("read-back"),
        size,
        usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
        mapped_at_creation: false,
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    copy(&mut encoder, &buffer);
    queue.submit([encoder.finish()]);

    let (sender, mapped) = mpsc::channel();
    // The send fails only if this call has already returned an error.
    buffer.map_async(wgpu::MapMode::Read, .., move |result| {
        _ = sender.send(result)
    });
    device.poll(wgpu::PollType::wait_indefinitely())?;
    mapped.recv()??;
    Ok(buffer.get_mapped_range(..)?.to_vec())
}

fn whole_values<T: Pod>(bytes: &[u8]) -> Vec<T> {
    bytes
        .chunks_exact(size_of::<T>())
        .map(bytemuck::pod_read_unaligned)
        .collect()
}
