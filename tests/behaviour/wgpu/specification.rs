//! A ring's objects, and the crate's device, behave as wgpu's own do.

use crate::fixtures::renderer::Renderer;
use crate::harness::prelude::*;
use support::Size;
use support::wgpu::{Wgpu, nvidia_adapter, picture_target};

tests! {
    [Vulkan]
        a_discarded_texture_shows_the_next_frame,
        a_kept_texture_can_be_read_after_a_discard,
        an_empty_slice_of_a_buffer_can_be_bound,
        the_device_has_the_features_and_limits_of_wgpus_own;
}

const SPEC: ImageSpec<[u8; 4]> = ImageSpec::new([2, 2]);

/// Submits a render pass that clears `target`, in which `record` may do more.
fn render(
    wgpu: &Wgpu,
    target: &wgpu::Texture,
    store: wgpu::StoreOp,
    record: impl FnOnce(&mut wgpu::RenderPass<'_>),
) {
    let load = wgpu::LoadOp::Clear(wgpu::Color::WHITE);
    let attachment = wgpu::RenderPassColorAttachment {
        view: &target.create_view(&Default::default()),
        depth_slice: None,
        resolve_target: None,
        ops: wgpu::Operations { load, store },
    };
    wgpu.submit(|encoder| {
        record(&mut encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(attachment)],
            ..Default::default()
        }))
    });
}

fn a_discarded_texture_shows_the_next_frame() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.cuda().new_stream()?;
    let (mut producer, mut consumer) = wgpu.ring(SPEC, 1)?;
    for value in 1..4 {
        let texel = [value; 4];
        producer.write(&stream, |mut slot| {
            slot.array_mut::<2>()?.fill(&stream, texel)
        })?;
        let frame = consumer.take()?.ok_or("no frame")?;
        let texture = frame.object().texture().ok_or("not a texture")?;
        assert_eq!(wgpu.read_texture::<[u8; 4]>(texture)?, [texel; 4]);
        render(&wgpu, texture, wgpu::StoreOp::Discard, |_| {});
        frame.finish()?;
    }
    Ok(())
}

/// The contents are unspecified then, but the device must survive.
fn a_kept_texture_can_be_read_after_a_discard() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.cuda().new_stream()?;
    let (mut producer, mut consumer) = wgpu.ring(SPEC, 2)?;
    producer.map(&stream)?.unmap()?;
    for _ in 0..2 {
        let frame = consumer.newest()?.ok_or("no frame")?;
        let texture = frame.object().texture().ok_or("not a texture")?;
        assert_eq!(wgpu.read_texture::<[u8; 4]>(texture)?.len(), 4);
        render(&wgpu, texture, wgpu::StoreOp::Discard, |_| {});
    }
    Ok(())
}

/// wgpu binds such a slice after the buffer's end. Without room there, the validation layer
/// objects.
fn an_empty_slice_of_a_buffer_can_be_bound() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.cuda().new_stream()?;
    let target = picture_target(&wgpu.device, Size::new(1, 1));
    for len in [5, 16, 4096] {
        let (mut producer, mut consumer) = wgpu.ring(BufferSpec::<u8>::new(len), 1)?;
        producer.write(&stream, |mut slot| slot.view_mut()?.fill(&stream, 7))?;
        let frame = consumer.take()?.ok_or("no frame")?;
        let buffer = frame.object().buffer().ok_or("not a buffer")?;
        assert_eq!(buffer.size(), len as u64);
        render(&wgpu, &target, wgpu::StoreOp::Store, |pass| {
            pass.set_vertex_buffer(0, buffer.slice(0..0));
            pass.set_index_buffer(buffer.slice(0..0), wgpu::IndexFormat::Uint32);
        });
        assert_eq!(wgpu.read_buffer::<u8>(buffer)?, vec![7; len / 4 * 4]);
    }
    Ok(())
}

fn the_device_has_the_features_and_limits_of_wgpus_own() -> Fallible {
    let uneven = wgpu::Limits {
        max_storage_buffers_in_vertex_stage: 1,
        max_storage_textures_per_shader_stage: 2,
        ..wgpu::Limits::default()
    };
    for required_limits in [wgpu::Limits::downlevel_webgl2_defaults(), uneven] {
        let desc = wgpu::DeviceDescriptor {
            required_limits,
            ..Default::default()
        };
        for extra in [
            wgpu::InstanceFlags::empty(),
            wgpu::InstanceFlags::STRICT_WEBGPU_COMPLIANCE,
        ] {
            let mut settings = wgpu::InstanceDescriptor::new_without_display_handle();
            settings.backends = wgpu::Backends::VULKAN;
            settings.flags |= extra;
            let instance = wgpu::Instance::new(settings);
            let (own, _) = pollster::block_on(nvidia_adapter(&instance)?.request_device(&desc))?;
            let (ours, _) = WgpuInterop::request_device(&nvidia_adapter(&instance)?, &desc)?;
            assert_eq!(ours.features(), own.features());
            assert_eq!(ours.limits(), own.limits());
        }
    }
    Ok(())
}
