//! The application's own buffers and textures are copied in the directions that the access needs.

use super::version::{Wgpu, texture_descriptor, wgpu};
use crate::fixtures::levels::{exchange, noise, read_all};
use crate::harness::prelude::*;
use bytemuck::cast_slice;
use wgpu::{BufferUsages, TextureDimension, TextureFormat, TextureUsages};

tests! {
    [Vulkan]
        objects_are_copied_on_the_gpu,
        objects_are_copied_without_semaphores,
        objects_are_copied_through_the_host;
    [Gl, Process(&[])]
        objects_are_staged_on_opengl;
    [Gl, Process(&[("MESA_GL_VERSION_OVERRIDE", "3.3")])]
        opengl_gives_right_values_or_refuses;
}

pub(super) const COPIES: TextureUsages = TextureUsages::COPY_SRC.union(TextureUsages::COPY_DST);

/// A texture's dimension, its size, and its number of levels.
type Shape = (TextureDimension, [u32; 3], u32);

pub(super) const FLAT: Shape = (TextureDimension::D2, [77, 45, 1], 1);
pub(super) const MIPMAPPED: Shape = (TextureDimension::D2, [77, 45, 1], 7);
pub(super) const LAYERED: Shape = (TextureDimension::D2, [19, 19, 6], 2);
pub(super) const VOLUME: Shape = (TextureDimension::D3, [21, 13, 9], 3);
pub(super) const LINE: Shape = (TextureDimension::D1, [37, 1, 1], 1);

pub(super) fn texture(
    wgpu: &Wgpu,
    shape: Shape,
    format: TextureFormat,
    usage: TextureUsages,
) -> wgpu::Texture {
    let (dimension, [width, height, depth_or_array_layers], mip_level_count) = shape;
    let size = wgpu::Extent3d {
        width,
        height,
        depth_or_array_layers,
    };
    wgpu.device.create_texture(&wgpu::TextureDescriptor {
        dimension,
        mip_level_count,
        ..texture_descriptor(size, format, usage)
    })
}

fn objects_are_copied_on_the_gpu() -> Fallible {
    all_trips(&Wgpu::new()?, Transport::Copied)
}

fn objects_are_copied_without_semaphores() -> Fallible {
    all_trips(&Wgpu::without_semaphores()?, Transport::Copied)
}

fn objects_are_copied_through_the_host() -> Fallible {
    all_trips(&Wgpu::staged()?, Transport::Staged)
}

fn objects_are_staged_on_opengl() -> Fallible {
    let mut opened = Err("it was not opened".into());
    let log = record(|| {
        opened = Wgpu::as_wgpu_does(wgpu::Backends::GL, Staging::Fallback);
        Ok(())
    })?;
    let wgpu = opened?;
    let warnings = log
        .messages
        .iter()
        .filter(|(level, _)| *level == log::Level::Warn);
    let warnings = String::from_iter(warnings.map(|(_, text)| text.as_str()));
    assert_mentions(&warnings, &["through host memory", "Vulkan back end"]);
    assert_eq!(wgpu.interop.transport(), Transport::Staged);

    let stream = wgpu.interop.cuda().new_stream()?;
    buffer_trips(&wgpu, &stream, Transport::Staged)?;
    trip::<[u8; 4]>(&wgpu, &stream, MIPMAPPED, TextureFormat::Rgba8Unorm)?;
    // Below GL 4.2, wgpu can read a later level only of a texture that has them all.
    let whole_chain = (VOLUME.0, VOLUME.1, 5);
    trip::<[u8; 4]>(&wgpu, &stream, whole_chain, TextureFormat::Rgba8Unorm)?;
    let spec = ImageSpec::<[u8; 4]>::new([3, 2]);
    let (mut image, shared) = wgpu.interop.shared_texture(spec, Access::WriteDiscard)?;
    image
        .map(&stream)?
        .array_mut::<2>()?
        .fill(&stream, [1, 2, 3, 4])?;
    same_bits("wgpu", &wgpu.read_texture(&shared)?, &[[1u8, 2, 3, 4]; 6])
}

fn opengl_gives_right_values_or_refuses() -> Fallible {
    let wgpu = Wgpu::as_wgpu_does(wgpu::Backends::GL, Staging::Always)?;
    let stream = wgpu.interop.cuda().new_stream()?;
    let mut refusals = 0;
    for shape in [FLAT, MIPMAPPED, LAYERED, VOLUME] {
        let mut outcome = Ok(());
        // wgpu logs an error for a copy that it skips.
        record(|| {
            outcome = trip::<[u8; 4]>(&wgpu, &stream, shape, TextureFormat::Rgba8Unorm);
            Ok(())
        })?;
        if let Err(error) = outcome {
            assert_mentions(
                &error.to_string(),
                &["cannot read", "`Access::WriteDiscard`"],
            );
            let own = texture(&wgpu, shape, TextureFormat::Rgba8Unorm, COPIES);
            wgpu.interop
                .register_texture::<[u8; 4]>(&own, Access::WriteDiscard)?;
            refusals += 1;
        }
    }
    // wgpu takes `LAYERED` for a cube map, and `VOLUME` has only a part of its mip chain.
    assert!((1..=2).contains(&refusals), "{refusals} were refused");
    Ok(())
}

fn all_trips(wgpu: &Wgpu, transport: Transport) -> Fallible {
    let stream = &wgpu.interop.cuda().new_stream()?;
    let mut table = Table::default();
    table.case("buffers", buffer_trips(wgpu, stream, transport));
    table.case(
        "one direction",
        each_access_copies_what_it_needs(wgpu, stream),
    );
    macro_rules! check {
        ($shapes:expr; $($texel:ty: $($format:ident)+),*) => {$($(
            for shape in $shapes {
                let format = TextureFormat::$format;
                table.case(format_args!("{format:?} {shape:?}"), trip::<$texel>(wgpu, stream, shape, format));
            }
        )+)*};
    }
    check!([FLAT, MIPMAPPED, LAYERED, VOLUME, LINE];
        [u8; 4]: Rgba8Unorm Bgra8UnormSrgb, [i8; 4]: Rgba8Snorm, [f32; 4]: Rgba32Float
    );
    check!([LAYERED];
        u8: R8Unorm R8Uint Stencil8, [u8; 2]: Rg8Unorm Rg8Uint,
        [u8; 4]: Rgba8UnormSrgb Rgba8Uint Bgra8Unorm,
        i8: R8Snorm R8Sint, [i8; 2]: Rg8Snorm Rg8Sint, [i8; 4]: Rgba8Sint,
        u16: R16Unorm R16Uint Depth16Unorm, [u16; 2]: Rg16Unorm Rg16Uint,
        [u16; 4]: Rgba16Unorm Rgba16Uint,
        i16: R16Snorm R16Sint, [i16; 2]: Rg16Snorm Rg16Sint, [i16; 4]: Rgba16Snorm Rgba16Sint,
        u32: R32Uint Rgb10a2Unorm Rgb10a2Uint Rg11b10Ufloat Rgb9e5Ufloat,
        [u32; 2]: Rg32Uint, [u32; 4]: Rgba32Uint,
        i32: R32Sint, [i32; 2]: Rg32Sint, [i32; 4]: Rgba32Sint,
        f32: R32Float, [f32; 2]: Rg32Float
    );
    #[cfg(feature = "half-2")]
    check!([LAYERED]; half::f16: R16Float, [half::f16; 2]: Rg16Float, [half::f16; 4]: Rgba16Float);
    for shape in [FLAT, LAYERED] {
        table.case(
            format_args!("depth {shape:?}"),
            depth_trip(wgpu, stream, shape),
        );
    }
    for format in [
        TextureFormat::Depth32Float,
        TextureFormat::Depth32FloatStencil8,
    ] {
        table.case(
            format_args!("a pass to {format:?}"),
            rendered_depth_is_read(wgpu, stream, format),
        );
    }
    table.finish()
}

fn buffer_trips(wgpu: &Wgpu, stream: &Stream, transport: Transport) -> Fallible {
    const LEN: usize = 1001;
    let buffer = wgpu.buffer(4 * LEN, BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
    let mut resource = wgpu
        .interop
        .register_buffer::<u32>(&buffer, Access::ReadWrite)?;
    assert_eq!((resource.len(), resource.transport()), (LEN, transport));
    for value in 1..3 {
        wgpu.queue.write_buffer(&buffer, 0, cast_slice(&ramp(LEN)));
        let mut mapped = resource.map(stream)?;
        same_bits("CUDA", &mapped.view().to_vec(stream)?, &ramp(LEN))?;
        mapped.view_mut()?.fill(stream, value)?;
        // The buffer is still wgpu's to use.
        same_bits(
            "wgpu, during the map",
            &wgpu.read_buffer(&buffer)?,
            &ramp(LEN),
        )?;
        mapped.unmap()?;
        same_bits("wgpu", &wgpu.read_buffer(&buffer)?, &[value; LEN])?;
    }
    Ok(())
}

fn trip<T: Texel>(wgpu: &Wgpu, stream: &Stream, shape: Shape, format: TextureFormat) -> Fallible {
    let texture = texture(wgpu, shape, format, COPIES);
    let mut image = wgpu
        .interop
        .register_texture::<T>(&texture, Access::ReadWrite)?;
    let [first, second, third] = [1, 2, 3].map(|seed| noise::<T>(image.info(), seed));
    exchange(&mut image, stream, &vec![T::zeroed(); first.len()], &first)?;
    same_bits("wgpu", &wgpu.read_texture(&texture)?, &first)?;
    wgpu.write_texture(&texture, cast_slice(&second));
    exchange(&mut image, stream, &second, &third)?;
    same_bits("wgpu, later", &wgpu.read_texture(&texture)?, &third)
}

fn depth_trip(wgpu: &Wgpu, stream: &Stream, shape: Shape) -> Fallible {
    let texture = texture(wgpu, shape, TextureFormat::Depth32Float, COPIES);
    let mut image = wgpu
        .interop
        .register_texture::<f32>(&texture, Access::ReadWrite)?;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut old = vec![0.0; noise::<f32>(image.info(), 0).len()];
    for _ in 0..2 {
        let mut new = Vec::from_iter(old.iter().map(|_| rng.f32()));
        new[..3].copy_from_slice(&[0.0, 1.0, 1e-30]);
        exchange(&mut image, stream, &old, &new)?;
        same_bits("wgpu", &wgpu.read_texture(&texture)?, &new)?;
        old = new;
    }
    Ok(())
}

fn rendered_depth_is_read(wgpu: &Wgpu, stream: &Stream, format: TextureFormat) -> Fallible {
    let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
    let texture = texture(wgpu, FLAT, format, usage);
    let mut image = wgpu
        .interop
        .register_texture::<f32>(&texture, Access::ReadOnly)?;
    for depth in [0.25, 0.3] {
        let attachment = wgpu::RenderPassDepthStencilAttachment {
            view: &texture.create_view(&Default::default()),
            depth_ops: Some(wgpu::Operations {
                load: wgpu::LoadOp::Clear(depth),
                store: wgpu::StoreOp::Store,
            }),
            stencil_ops: format.has_stencil_aspect().then(Default::default),
        };
        wgpu.submit(|encoder| {
            encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                depth_stencil_attachment: Some(attachment),
                ..Default::default()
            });
        });
        same_bits(
            "CUDA",
            &read_all(&image.map(stream)?, stream)?,
            &[depth; 77 * 45],
        )?;
    }
    Ok(())
}

/// Each buffer allows only the copy that its access needs, and one batch takes them and a shared one.
fn each_access_copies_what_it_needs(wgpu: &Wgpu, stream: &Stream) -> Fallible {
    let source = wgpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 4,
        usage: BufferUsages::COPY_SRC,
        mapped_at_creation: true,
    });
    source
        .get_mapped_range_mut(..)?
        .copy_from_slice(&[1, 2, 3, 4]);
    source.unmap();
    let target = wgpu.buffer(4, BufferUsages::COPY_DST | BufferUsages::MAP_READ);
    let mut from = wgpu
        .interop
        .register_buffer::<u8>(&source, Access::ReadOnly)?;
    let mut to = wgpu
        .interop
        .register_buffer::<u8>(&target, Access::WriteDiscard)?;
    let (mut also, shared) = wgpu
        .interop
        .shared_buffer(BufferSpec::<u8>::new(4), Access::ReadWrite)?;
    let mut batch = map_all(stream, (&mut from, &mut also, &mut to))?;
    let (from, mut also, mut to) = batch.members();
    to.view_mut()?.copy_from(stream, from.view())?;
    also.view_mut()?.copy_from(stream, from.view())?;
    batch.unmap()?;
    same_bits(
        "the shared buffer",
        &wgpu.read_buffer::<u8>(&shared)?,
        &[1, 2, 3, 4],
    )?;
    target.map_async(wgpu::MapMode::Read, .., drop);
    wgpu.wait_idle()?;
    same_bits("the target", &target.get_mapped_range(..)?, &[1, 2, 3, 4])
}
