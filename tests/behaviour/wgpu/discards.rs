//! `StoreOp::Discard` on a shared texture loses neither the device nor CUDA's next frame. wgpu 30 has
//! no means for that.

use super::in_queue::discard;
use super::passes::render;
use super::version::{Wgpu, wgpu};
use crate::fixtures::passes::{PASSES_PTX, kernel, on_each_route};
use crate::fixtures::renderer::Renderer;
use crate::harness::prelude::*;

tests! {
    [Vulkan]
        a_discarded_texture_shows_the_next_frame,
        a_kept_texture_can_be_read_after_a_discard,
        a_discarded_long_lived_texture_shows_the_next_frame,
        a_discarded_long_lived_texture_can_be_read_after_a_launch;
}

const SPEC: ImageSpec<[u8; 4]> = ImageSpec::new([2, 2]);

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

fn a_discarded_long_lived_texture_shows_the_next_frame() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.cuda().new_stream()?;
    let (mut image, texture) = wgpu.interop.shared_texture(SPEC, Access::WriteDiscard)?;
    for value in 1..4 {
        image
            .map(&stream)?
            .array_mut::<2>()?
            .fill(&stream, [value; 4])?;
        assert_eq!(wgpu.read_texture::<[u8; 4]>(&texture)?, [[value; 4]; 4]);
        render(&wgpu, &texture, wgpu::StoreOp::Discard, |_| {});
    }
    Ok(())
}

fn a_discarded_long_lived_texture_can_be_read_after_a_launch() -> Fallible {
    let wgpu = Wgpu::new()?;
    on_each_route(&wgpu, |launcher| {
        let paint = kernel(launcher, PASSES_PTX, "paint_late")?;
        let (mut image, texture) = wgpu.interop.shared_texture(SPEC, Access::ReadWrite)?;
        let mut pass = launcher.begin();
        pass.append(discard(&wgpu, &texture));
        let mut member = pass.add(&mut image)?;
        // SAFETY: these are the kernel's parameters, and it writes one texel.
        unsafe { pass.launch(&paint, ONE_THREAD, (member.surface()?, 1u32))? };
        pass.submit()?;
        assert_eq!(wgpu.read_texture::<u32>(&texture)?.len(), 4);
        Ok(())
    })
}
