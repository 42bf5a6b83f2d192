//! A wgpu device on an NVIDIA GPU, and ways to read its objects back.

use std::sync::mpsc;

use bytemuck::Pod;
use cuda_interop::WgpuInterop;

use crate::{Fallible, Size};

const NVIDIA_VENDOR_ID: u32 = 0x10de;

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
        Self::open(|adapter, descriptor| Ok(WgpuInterop::request_device(adapter, descriptor)?))
    }

    /// Opens a device as wgpu does by itself, so that the interop has to wait on the host.
    pub fn without_semaphores() -> Fallible<Self> {
        Self::open(|adapter, descriptor| {
            Ok(pollster::block_on(adapter.request_device(descriptor))?)
        })
    }

    fn open(
        request: impl FnOnce(
            &wgpu::Adapter,
            &wgpu::DeviceDescriptor<'_>,
        ) -> Fallible<(wgpu::Device, wgpu::Queue)>,
    ) -> Fallible<Self> {
        let instance = vulkan_instance();
        let adapter = nvidia_adapter(&instance)?;
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = request(&adapter, &descriptor)?;
        // SAFETY: the queue is the device's. The programs built on this crate use it from one
        // thread at a time, and use a slot's objects only during its frame.
        let interop = unsafe { WgpuInterop::new(&device, &queue)? };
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

    /// The texels of a 2D colour texture, as [`read_texture`] gives them.
    pub fn read_texture<T: Pod>(&self, texture: &wgpu::Texture) -> Fallible<Vec<T>> {
        read_texture(&self.device, &self.queue, texture)
    }
}

/// An instance with only the Vulkan back end, which is the one that CUDA shares with.
pub fn vulkan_instance() -> wgpu::Instance {
    wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: wgpu::Backends::VULKAN,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    })
}

/// The first NVIDIA GPU of `instance`.
pub fn nvidia_adapter(instance: &wgpu::Instance) -> Fallible<wgpu::Adapter> {
    pollster::block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN))
        .into_iter()
        .find(|adapter| adapter.get_info().vendor == NVIDIA_VENDOR_ID)
        .ok_or_else(|| "wgpu finds no NVIDIA GPU with a Vulkan driver".into())
}

/// A texture to draw in and then read back, in place of a window.
pub fn picture_target(device: &wgpu::Device, size: Size) -> wgpu::Texture {
    device.create_texture(&wgpu::TextureDescriptor {
        label: Some("picture"),
        size: wgpu::Extent3d {
            width: size.width,
            height: size.height,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: PICTURE_FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })
}

/// The texels of a 2D colour texture, top row first and without padding.
pub fn read_texture<T: Pod>(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    texture: &wgpu::Texture,
) -> Fallible<Vec<T>> {
    let texel_bytes = texture.format().block_copy_size(None);
    let row_bytes = texture.width() * texel_bytes.ok_or("not a colour texture")?;
    let pitch = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let size = u64::from(pitch) * u64::from(texture.height());
    let padded = read_back(device, queue, size, |encoder, buffer| {
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(pitch),
            ..Default::default()
        };
        let target = wgpu::TexelCopyBufferInfo { buffer, layout };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), target, texture.size());
    })?;
    let rows: Vec<_> = padded
        .chunks(pitch as usize)
        .map(|padded| &padded[..row_bytes as usize])
        .collect();
    Ok(whole_values(&rows.concat()))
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
