//! Many frames through one ring, and many rings one after another. The stand-in gets fewer frames.

use crate::fixtures::footprint::stays_flat;
use crate::fixtures::renderer::Renderer;
use crate::fixtures::renderer::{PATIENCE, publish};
use crate::fixtures::renderer::{gl_copy_words, gl_with};
use crate::harness::prelude::*;

tests! {
    [Gl]
        no_frame_of_100_000_is_wrong,
        gl_rings_leak_nothing;
    [Vulkan]
        #[cfg(feature = "vulkan")] vulkan_rings_leak_nothing,
        #[cfg(feature = "wgpu-31")] wgpu_rings_leak_nothing;
}

fn no_frame_of_100_000_is_wrong() -> Fallible {
    const LEN: usize = 16;
    let frames: usize = if stand_in().is_some() { 2_000 } else { 100_000 };
    let gl = gl_with(GlOptions::new())?;
    let (mut producer, mut consumer) = gl.buffer_ring(LEN, 8)?;
    let stream = gl.stream.clone();
    let history = buffer_with(&vec![0u32; frames * LEN]);
    let worker = std::thread::spawn(move || {
        (1..=frames as u32).try_for_each(|value| {
            producer
                .wait(PATIENCE)
                .and_then(|_| publish(&mut producer, &stream, value))
        })
    });
    let drawn = (0..frames).try_for_each(|index| -> Fallible {
        consumer.wait(PATIENCE)?;
        let frame = consumer.take()?.ok_or("no frame came")?;
        assert_eq!(frame.index(), index as u64);
        gl_copy_words(frame.object().name(), history, index * LEN, LEN);
        Ok(frame.finish()?)
    });
    drop(consumer);
    let produced = worker.join().unwrap();
    assert!(
        drawn.is_ok() && produced.is_ok(),
        "the consumer: {drawn:?}; the producer: {produced:?}"
    );
    let expected = Vec::from_iter((1..=frames as u32).flat_map(|value| [value; LEN]));
    same_bits(
        "the frames, end to end",
        &read_buffer::<u32>(history),
        &expected,
    )
}

fn gl_rings_leak_nothing() -> Fallible {
    rings_leak_nothing(&gl_with(GlOptions::new())?, || {
        // SAFETY: the call has no arguments.
        unsafe { gl::Finish() };
        Ok(())
    })
}

#[cfg(feature = "vulkan")]
fn vulkan_rings_leak_nothing() -> Fallible {
    rings_leak_nothing(&support::vulkan::Vulkan::new()?, || Ok(()))
}

#[cfg(feature = "wgpu-31")]
fn wgpu_rings_leak_nothing() -> Fallible {
    let wgpu = support::wgpu::Wgpu::new()?;
    rings_leak_nothing(&wgpu, || {
        Ok(wgpu
            .device
            .poll(wgpu::PollType::wait_indefinitely())
            .map(drop)?)
    })
}

/// `collect` lets the renderer free what it has put off.
fn rings_leak_nothing(renderer: &impl Renderer, collect: impl Fn() -> Fallible) -> Fallible {
    let stream = renderer.cuda().new_stream()?;
    stays_flat(renderer.cuda(), 30, |round| {
        let (mut producer, mut consumer) = renderer.buffer_ring(1 << 19, 3)?;
        let (mut sender, receiver) =
            renderer.reverse_ring(ImageSpec::<[u8; 4]>::new([1024, 512]), 2)?;
        (1..=2).try_for_each(|value| publish(&mut producer, &stream, value))?;
        consumer.take()?.ok_or("no frame")?.finish()?;
        sender.begin()?.finish()?;
        // Each ring still holds a frame, and either end may go first.
        if round % 2 == 0 {
            drop((producer, consumer, receiver, sender));
        } else {
            drop((consumer, producer, sender, receiver));
        }
        collect()
    })
}
