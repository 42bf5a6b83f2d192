//! The round trips of wgpu, in the newest version whose feature is on. Each function gives the name
//! of the CUDA device.

use cuda_interop::{Access, BufferSpec, GraphicsResource, ImageSpec, Staging, kind};
use support::Fallible;
#[cfg(feature = "wgpu-31")]
use support::wgpu as version;
#[cfg(not(feature = "wgpu-31"))]
use support::wgpu_30 as version;
use version::wgpu::{self, BufferUsages, TextureUsages};
use version::{Wgpu, texture_descriptor};

use crate::trip::{LEN, SIZE, Trip};

type Buffer = (GraphicsResource<kind::Buffer<u32>>, wgpu::Buffer);
type Texture = (GraphicsResource<kind::Image<[u8; 4]>>, wgpu::Texture);

/// Tries objects that the crate makes.
pub fn shared_trips() -> Fallible<String> {
    let gpu = Wgpu::new()?;
    let interop = &gpu.interop;
    round_trips(
        &gpu,
        || interop.shared_buffer(BufferSpec::new(LEN), Access::ReadWrite),
        || interop.shared_texture(ImageSpec::new(SIZE), Access::ReadWrite),
    )
}

/// Tries objects of wgpu's own. Staging takes any GPU, but not the OpenGL back end, which panics
/// while another GL context is current.
pub fn registered_trips(staging: Staging) -> Fallible<String> {
    let gpu = match staging {
        Staging::Never => Wgpu::new()?,
        _ => Wgpu::as_wgpu_does(wgpu::Backends::PRIMARY, staging)?,
    };
    let buffer = gpu.buffer(LEN * 4, BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
    let size = wgpu::Extent3d {
        width: SIZE[0] as u32,
        height: SIZE[1] as u32,
        depth_or_array_layers: 1,
    };
    let usage = TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
    let desc = texture_descriptor(size, wgpu::TextureFormat::Rgba8Unorm, usage);
    let texture = gpu.device.create_texture(&desc);
    let interop = &gpu.interop;
    round_trips(
        &gpu,
        || {
            Ok((
                interop.register_buffer(&buffer, Access::ReadWrite)?,
                buffer.clone(),
            ))
        },
        || {
            Ok((
                interop.register_texture(&texture, Access::ReadWrite)?,
                texture.clone(),
            ))
        },
    )
}

fn round_trips(
    gpu: &Wgpu,
    new_buffer: impl Fn() -> cuda_interop::Result<Buffer>,
    new_texture: impl Fn() -> cuda_interop::Result<Texture>,
) -> Fallible<String> {
    let trip = Trip::new(gpu.interop.cuda())?;
    let sent = bytemuck::cast_slice(&trip.sent);
    let buffer_trip = || {
        let (mut resource, buffer) = new_buffer()?;
        gpu.queue.write_buffer(&buffer, 0, sent);
        trip.scramble_buffer(&mut resource)?;
        gpu.read_buffer(&buffer)
    };
    let texture_trip = || {
        let (mut resource, texture) = new_texture()?;
        gpu.write_texture(&texture, sent);
        trip.scramble_texture(&mut resource)?;
        gpu.read_texture(&texture)
    };
    trip.check(buffer_trip, texture_trip)
}
