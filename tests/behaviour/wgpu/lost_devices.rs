//! A Vulkan call that fails under wgpu is no hand-over. If CUDA got the slot, it would wait for a
//! signal that was never submitted, which the stand-in reports.

use super::version::{Wgpu, wgpu};
use crate::fixtures::renderer::{PATIENCE, Renderer, publish};
use crate::harness::prelude::*;
use ash::vk;
use std::sync::Arc;

// The validation layer counts a submission that has failed as running for ever, and so objects to
// wgpu's own clean-up.
tests! {
    [Lavapipe, Process(WITHOUT_VALIDATION)]
        a_failed_release_frees_no_slot,
        a_failed_release_publishes_no_frame,
        a_failed_acquire_gives_no_frame,
        a_failed_zeroing_gives_no_ring,
        a_failed_release_maps_nothing,
        a_failed_acquire_is_reported,
        a_failed_zeroing_gives_no_texture;
}

/// Runs `body` on a new device for each way of failing. It gets a function that plans the failure.
///
/// wgpu tells its error handler of a lack of memory, and the default one panics. It tells it
/// nothing of a lost device.
fn for_each_failure(body: impl Fn(&Wgpu, &Stream, &dyn Fn()) -> Fallible) -> Fallible {
    const NO_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
    let panics: Arc<dyn wgpu::UncapturedErrorHandler> =
        Arc::new(|_| std::panic::resume_unwind(Box::new(())));
    let ignores: Arc<dyn wgpu::UncapturedErrorHandler> = Arc::new(drop);
    for open in [Wgpu::new, Wgpu::without_semaphores] {
        for (call, result, handler) in [
            ("vkQueueSubmit", vk::Result::ERROR_DEVICE_LOST, &panics),
            ("vkQueueSubmit", NO_MEMORY, &panics),
            ("vkQueueSubmit", NO_MEMORY, &ignores),
            ("vkBeginCommandBuffer", NO_MEMORY, &panics),
        ] {
            let wgpu = open()?;
            wgpu.device.on_uncaptured_error(handler.clone());
            let stream = wgpu.cuda().new_stream()?;
            let fail = || stand_in().unwrap().fail_vulkan(call, result);
            // It is recorded because a drop tries the hand-over again.
            let mut outcome = Ok(());
            record(|| {
                outcome = body(&wgpu, &stream, &fail);
                stream.context().synchronize()
            })?;
            outcome.map_err(|error| format!("{call}, {result:?}: {error}"))?;
        }
    }
    Ok(())
}

#[track_caller]
fn assert_lost<T>(result: Result<T>) {
    assert_fails!(result, error if error.kind() == ErrorKind::DeviceLost);
}

fn a_failed_release_frees_no_slot() -> Fallible {
    for_each_failure(|wgpu, stream, fail| {
        let (mut producer, mut consumer) = wgpu.buffer_ring(4, 1)?;
        publish(&mut producer, stream, 1)?;
        let frame = consumer.take()?.ok_or("no frame")?;
        fail();
        assert_lost(frame.finish());
        assert_lost(consumer.take());
        assert_fails!(producer.map(stream), Error::RingFull);
        assert_lost(producer.wait(PATIENCE));
        Ok(())
    })
}

fn a_failed_release_publishes_no_frame() -> Fallible {
    for_each_failure(|wgpu, stream, fail| {
        let (mut sender, mut receiver) = wgpu.reverse_ring(ImageSpec::<u8>::new([2, 2]), 2)?;
        let frame = sender.begin()?;
        fail();
        drop(frame);
        assert!(receiver.map(stream)?.is_none());
        assert_lost(receiver.wait(PATIENCE));
        assert_lost(sender.begin());
        Ok(())
    })
}

fn a_failed_acquire_gives_no_frame() -> Fallible {
    for_each_failure(|wgpu, stream, fail| {
        let (mut producer, mut consumer) = wgpu.buffer_ring(4, 2)?;
        publish(&mut producer, stream, 1)?;
        fail();
        assert_lost(consumer.take());
        assert_lost(producer.map(stream));
        Ok(())
    })
}

fn a_failed_zeroing_gives_no_ring() -> Fallible {
    for_each_failure(|wgpu, _, fail| {
        fail();
        assert_lost(wgpu.buffer_ring(4, 2));
        assert_lost(wgpu.buffer_ring(4, 2));
        Ok(())
    })
}

fn a_failed_release_maps_nothing() -> Fallible {
    for_each_failure(|wgpu, stream, fail| {
        let spec = ImageSpec::<u8>::new([2, 2]);
        let (mut image, _) = wgpu.interop.shared_texture(spec, Access::ReadWrite)?;
        image.map(stream)?.unmap()?;
        fail();
        assert_lost(image.map(stream));
        assert_lost(image.map(stream));
        Ok(())
    })
}

fn a_failed_acquire_is_reported() -> Fallible {
    for_each_failure(|wgpu, stream, fail| {
        let spec = BufferSpec::<u32>::new(4);
        let (mut buffer, _) = wgpu.interop.shared_buffer(spec, Access::ReadWrite)?;
        let mapped = buffer.map(stream)?;
        fail();
        assert_lost(mapped.unmap());
        assert_lost(buffer.map(stream));
        Ok(())
    })
}

fn a_failed_zeroing_gives_no_texture() -> Fallible {
    for_each_failure(|wgpu, _, fail| {
        let spec = ImageSpec::<u8>::new([2, 2]);
        fail();
        assert_lost(wgpu.interop.shared_texture(spec, Access::ReadWrite));
        assert_lost(wgpu.interop.shared_texture(spec, Access::ReadWrite));
        Ok(())
    })
}
