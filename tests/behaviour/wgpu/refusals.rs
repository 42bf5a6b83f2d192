//! An object that CUDA cannot use is an error that names the cure, and never a panic inside wgpu.

use super::own_objects::{COPIES, FLAT, texture};
use super::version::{Wgpu, texture_descriptor, wgpu};
use crate::harness::prelude::*;
use wgpu::{BufferUsages, TextureFormat, TextureUsages};

tests! {
    [Vulkan]
        a_missing_usage_is_named,
        an_unfit_texture_is_refused,
        an_unfit_buffer_is_refused,
        an_object_of_another_device_is_refused,
        a_destroyed_object_spoils_no_other,
        a_buffer_that_wgpu_has_mapped_gets_its_frame_later,
        a_texture_outlives_its_resource,
        a_callback_may_drop_a_resource;
}

const BUFFER_COPIES: BufferUsages = BufferUsages::COPY_SRC.union(BufferUsages::COPY_DST);

fn on_both_transports(test: impl Fn(&Wgpu, &Stream) -> Fallible) -> Fallible {
    for wgpu in [Wgpu::new()?, Wgpu::staged()?] {
        test(&wgpu, &wgpu.interop.cuda().new_stream()?)?;
    }
    Ok(())
}

fn a_missing_usage_is_named() -> Fallible {
    on_both_transports(|wgpu, _| {
        for (usage, access, words) in [
            (
                TextureUsages::TEXTURE_BINDING,
                Access::ReadWrite,
                ["COPY_SRC | COPY_DST", "Create"],
            ),
            (
                TextureUsages::COPY_SRC,
                Access::ReadWrite,
                ["COPY_DST", "`Access::ReadOnly`"],
            ),
            (
                TextureUsages::COPY_DST,
                Access::ReadOnly,
                ["COPY_SRC", "`Access::WriteDiscard`"],
            ),
        ] {
            let texture = texture(wgpu, FLAT, TextureFormat::R32Float, usage);
            let registered = wgpu.interop.register_texture::<f32>(&texture, access);
            assert_mentions(
                &assert_fails!(registered, Error::InvalidArgument { .. }),
                &words,
            );
        }
        let buffer = wgpu.buffer(4, BufferUsages::COPY_SRC);
        let mut resource = wgpu
            .interop
            .register_buffer::<u32>(&buffer, Access::ReadOnly)?;
        let widened = resource.set_access(Access::ReadWrite);
        assert_mentions(
            &assert_fails!(widened, Error::InvalidArgument { .. }),
            &["COPY_DST"],
        );
        assert_eq!(resource.access(), Access::ReadOnly);
        Ok(())
    })
}

fn an_unfit_texture_is_refused() -> Fallible {
    on_both_transports(|wgpu, _| {
        let size = wgpu::Extent3d {
            width: 8,
            height: 8,
            depth_or_array_layers: 1,
        };
        let register = |format, sample_count, usage| {
            let texture = wgpu.device.create_texture(&wgpu::TextureDescriptor {
                sample_count,
                ..texture_descriptor(size, format, usage)
            });
            wgpu.interop
                .register_texture::<f32>(&texture, Access::ReadWrite)
        };
        let drawn = COPIES | TextureUsages::RENDER_ATTACHMENT;
        let multisampled = register(TextureFormat::Depth32Float, 4, drawn);
        assert_mentions(
            &assert_fails!(multisampled, Error::Unsupported { .. }),
            &["Resolve"],
        );
        let with_stencil = register(TextureFormat::Depth32FloatStencil8, 1, drawn);
        assert_mentions(
            &assert_fails!(with_stencil, Error::Unsupported { .. }),
            &["ReadOnly"],
        );
        let colours = register(TextureFormat::Bgra8Unorm, 1, COPIES);
        assert_mentions(
            &assert_fails!(colours, Error::TexelMismatch { .. }),
            &["`[u8; 4]`"],
        );
        for (format, cure) in [
            (TextureFormat::Depth24Plus, "Depth32Float"),
            (TextureFormat::Bc1RgbaUnorm, "Rgba8Unorm"),
        ] {
            let message =
                assert_fails!(register(format, 1, COPIES), Error::UnsupportedFormat { .. });
            assert_mentions(&message, &[cure]);
        }
        Ok(())
    })
}

fn an_unfit_buffer_is_refused() -> Fallible {
    on_both_transports(|wgpu, _| {
        let register = |bytes| {
            let buffer = wgpu.buffer(bytes, BUFFER_COPIES);
            wgpu.interop
                .register_buffer::<u64>(&buffer, Access::ReadWrite)
        };
        assert_fails!(register(0), Error::NoStorage { .. });
        assert_mentions(
            &assert_fails!(register(7), Error::InvalidArgument { .. }),
            &["multiple of 4"],
        );
        assert_fails!(register(12), Error::ElementSize { .. });
        Ok(())
    })
}

fn an_object_of_another_device_is_refused() -> Fallible {
    on_both_transports(|wgpu, _| {
        let (other, _queue) = pollster::block_on(wgpu.adapter.request_device(&Default::default()))?;
        let size = wgpu::Extent3d::default();
        let texture =
            other.create_texture(&texture_descriptor(size, TextureFormat::R8Unorm, COPIES));
        let registered = wgpu
            .interop
            .register_texture::<u8>(&texture, Access::ReadWrite);
        assert_mentions(
            &assert_fails!(registered, Error::Graphics { .. }),
            &["of this device"],
        );
        Ok(())
    })
}

fn a_destroyed_object_spoils_no_other() -> Fallible {
    on_both_transports(|wgpu, stream| {
        let buffer = wgpu.buffer(4, BUFFER_COPIES);
        let own = texture(wgpu, FLAT, TextureFormat::R8Unorm, COPIES);
        let mut words = wgpu
            .interop
            .register_buffer::<u32>(&buffer, Access::ReadWrite)?;
        let mut copied = wgpu
            .interop
            .register_texture::<u8>(&own, Access::ReadWrite)?;
        let (mut image, shared) = wgpu
            .interop
            .shared_texture(ImageSpec::<u8>::new([2, 2]), Access::ReadWrite)?;

        let mut batch = map_all(stream, (&mut copied, &mut image, &mut words))?;
        batch.members().2.view_mut()?.fill(stream, 7)?;
        own.destroy();
        shared.destroy();
        assert_mentions(
            &assert_fails!(batch.unmap(), Error::Graphics { .. }),
            &["destroyed"],
        );
        assert_eq!(wgpu.read_buffer::<u32>(&buffer)?, [7]);

        assert_fails!(
            map_all(stream, (&mut words, &mut image)),
            Error::Graphics { .. }
        );
        assert_eq!(words.map(stream)?.view().to_vec(stream)?, [7]);
        assert_fails!(
            wgpu.interop.register_texture::<u8>(&own, Access::ReadWrite),
            Error::Graphics { .. }
        );
        // Their drops may try once more to hand the frame back.
        record(|| {
            drop((copied, image));
            Ok(())
        })?;
        Ok(())
    })
}

fn a_buffer_that_wgpu_has_mapped_gets_its_frame_later() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.interop.cuda().new_stream()?;
    let buffer = wgpu.buffer(4, BufferUsages::COPY_DST | BufferUsages::MAP_READ);
    let mut resource = wgpu
        .interop
        .register_buffer::<u8>(&buffer, Access::WriteDiscard)?;
    let mut mapped = resource.map(&stream)?;
    mapped.view_mut()?.fill(&stream, 7)?;
    buffer.map_async(wgpu::MapMode::Read, .., drop);
    assert_mentions(
        &assert_fails!(mapped.unmap(), Error::Graphics { .. }),
        &["`map_async`"],
    );
    wgpu.wait_idle()?;
    buffer.unmap();
    resource.detach()?;
    buffer.map_async(wgpu::MapMode::Read, .., drop);
    wgpu.wait_idle()?;
    same_bits("wgpu", &buffer.get_mapped_range(..)?, &[7; 4])
}

/// It does so even if the resource is dropped while it is mapped.
fn a_texture_outlives_its_resource() -> Fallible {
    on_both_transports(|wgpu, stream| {
        let (mut image, texture) = wgpu
            .interop
            .shared_texture(ImageSpec::<u8>::new([2, 2]), Access::ReadWrite)?;
        let mut mapped = image.map(stream)?;
        mapped.array_mut::<2>()?.fill(stream, 7)?;
        std::mem::forget(mapped);
        drop(image);
        wgpu.wait_idle()?;
        stream.context().synchronize()?;
        same_bits("wgpu", &wgpu.read_texture::<u8>(&texture)?, &[7; 4])
    })
}

/// wgpu runs the callback inside the submission of a map. It also makes a mistake, which is not the
/// map's.
fn a_callback_may_drop_a_resource() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.interop.cuda().new_stream()?;
    let spec = ImageSpec::<u8>::new([2, 2]);
    let (mut image, texture) = wgpu.interop.shared_texture(spec, Access::ReadWrite)?;
    let other = wgpu.interop.shared_texture(spec, Access::ReadWrite)?;
    let unmappable = wgpu.buffer(4, BUFFER_COPIES);
    wgpu.wait_idle()?;
    wgpu.queue.on_submitted_work_done(move || {
        drop(other);
        unmappable.map_async(wgpu::MapMode::Read, .., drop);
    });
    let log = record(|| image.map(&stream)?.array_mut::<2>()?.fill(&stream, 7))?;
    assert!(
        matches!(log.errors()[..], [error] if error.contains("callbacks")),
        "{log:?}"
    );
    same_bits("wgpu", &wgpu.read_texture::<u8>(&texture)?, &[7; 4])
}
