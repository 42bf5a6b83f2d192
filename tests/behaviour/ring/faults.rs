//! After a kernel fault, CUDA's signals never come. Both ends must say so, and nothing may hang.
//!
//! A mistake here would hang a real GPU, so these run on the stand-in alone. Each has a process of
//! its own, as the crate remembers a fault.

use crate::fixtures::faults::{
    assert_faulted, fault_during, launch_faulting_kernel, record_a_fault,
};
use crate::fixtures::renderer::{PATIENCE, Producer, Renderer, publish};
use crate::harness::prelude::*;
use std::time::Duration;

/// Makes a module that runs these tests on one renderer.
macro_rules! fault_tests {
    ($module:ident, [$($need:ident),*], $open:path; $($test:ident),*) => {
        tests_on!($module, [$($need,)* Process(&[])], $open;
            []
                both_ends_report_a_fault,
                both_ends_of_a_reverse_ring_report_a_fault,
                a_fault_ends_a_wait
                $(, $test)*;
        );
    };
}

fault_tests!(on_registered_gl, [StandIn, Gl], crate::fixtures::renderer::registered_gl;);
fault_tests!(on_staged_gl, [StandIn, Gl], crate::fixtures::renderer::staged_gl;);
#[cfg(feature = "vulkan")]
fault_tests!(on_vulkan, [Lavapipe], support::vulkan::Vulkan::new;
    a_blocked_renderer_is_released, a_blocked_sender_is_released, a_blocked_drop_is_released,
    a_renderer_that_is_laps_ahead_is_released
);
#[cfg(feature = "wgpu-31")]
fault_tests!(on_wgpu, [Lavapipe], crate::fixtures::renderer::wgpu_31::with_semaphores;
    a_blocked_renderer_is_released, a_blocked_sender_is_released, a_blocked_drop_is_released,
    a_renderer_that_is_laps_ahead_is_released
);
#[cfg(feature = "wgpu-30")]
fault_tests!(on_wgpu_30, [Lavapipe], crate::fixtures::renderer::wgpu_30::with_semaphores;
    a_blocked_renderer_is_released, a_blocked_drop_is_released
);

const LEN: usize = 4;

fn publish_a_doomed_frame(producer: &mut Producer, stream: &Stream) -> Result<Function> {
    producer.write(stream, |_| launch_faulting_kernel(stream))
}

/// Runs the body of a test with a stream of its own, on which it makes a kernel fault.
fn with_a_doomed_stream(context: &Context, body: impl FnOnce(&Stream) -> Fallible) -> Fallible {
    let mut outcome = Ok(());
    record_a_fault(|| {
        outcome = body(&context.new_stream()?);
        // This releases what was dropped, which would otherwise log errors when the context closes.
        assert!(outcome.is_err() || context.synchronize().is_err());
        Ok(())
    })?;
    outcome
}

fn both_ends_report_a_fault(renderer: &impl Renderer, _: &Stream) -> Fallible {
    with_a_doomed_stream(renderer.cuda(), |stream| {
        let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 2)?;
        let (mut idle_producer, mut idle_consumer) = renderer.buffer_ring(LEN, 2)?;
        publish(&mut producer, stream, 1)?;
        stream.synchronize()?;
        assert!(consumer.newest_finished()?.is_some());
        let _kernel = publish_a_doomed_frame(&mut producer, stream)?;
        assert_faulted(stream.synchronize());

        // The first ring is full, and the second is empty.
        assert_faulted(producer.map(stream));
        assert_faulted(producer.wait(PATIENCE));
        assert_faulted(idle_producer.map(stream));
        for consumer in [&mut consumer, &mut idle_consumer] {
            assert_faulted(consumer.newest_finished());
            assert_faulted(consumer.newest());
            assert_faulted(consumer.take());
        }
        drop(idle_producer);
        assert_faulted(idle_consumer.take());
        drop(consumer);
        assert_faulted(producer.map(stream));
        Ok(())
    })
}

fn both_ends_of_a_reverse_ring_report_a_fault(renderer: &impl Renderer, _: &Stream) -> Fallible {
    with_a_doomed_stream(renderer.cuda(), |stream| {
        let (mut sender, mut receiver) = renderer.reverse_buffer_ring(LEN, 1)?;
        sender.begin()?.finish()?;
        let slot = receiver.map(stream)?.ok_or("no frame")?;
        let _kernel = launch_faulting_kernel(stream)?;
        slot.unmap()?;
        assert_faulted(stream.synchronize());
        assert_faulted(sender.begin());
        assert_faulted(receiver.map(stream));
        assert_faulted(receiver.wait(PATIENCE));
        Ok(())
    })
}

fn a_fault_ends_a_wait(renderer: &impl Renderer, _: &Stream) -> Fallible {
    with_a_doomed_stream(renderer.cuda(), |stream| {
        let (_producer, mut consumer) = renderer.buffer_ring(LEN, 1)?;
        let _kernel = launch_faulting_kernel(stream)?;
        assert_faulted(fault_during(stream, || consumer.wait(Duration::MAX)));
        Ok(())
    })
}

/// The stand-in blocks the reads below until the semaphores are signalled, and reports a hang.
#[cfg(feature = "vulkan")]
fn a_blocked_renderer_is_released(renderer: &impl Renderer, _: &Stream) -> Fallible {
    with_a_doomed_stream(renderer.cuda(), |stream| {
        let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 3)?;
        let _kernel = publish_a_doomed_frame(&mut producer, stream)?;
        publish(&mut producer, stream, 2)?;
        // This waits for both frames.
        let frame = consumer.newest()?.ok_or("no frame")?;
        fault_during(stream, || {
            renderer.read_words(frame.object(), LEN)?;
            assert_faulted(stream.is_idle());
            Fallible::Ok(())
        })?;
        frame.finish()?;
        assert_faulted(consumer.newest());
        Ok(())
    })
}

#[cfg(feature = "vulkan")]
fn a_blocked_sender_is_released(renderer: &impl Renderer, _: &Stream) -> Fallible {
    with_a_doomed_stream(renderer.cuda(), |stream| {
        let (mut sender, mut receiver) = renderer.reverse_buffer_ring(LEN, 1)?;
        sender.begin()?.finish()?;
        let slot = receiver.map(stream)?.ok_or("no frame")?;
        let _kernel = launch_faulting_kernel(stream)?;
        slot.unmap()?;
        let frame = sender.begin()?;
        fault_during(stream, || {
            renderer.read_words(frame.object(), LEN)?;
            assert_faulted(stream.is_idle());
            Ok(())
        })
    })
}

#[cfg(feature = "vulkan")]
fn a_blocked_drop_is_released(renderer: &impl Renderer, _: &Stream) -> Fallible {
    with_a_doomed_stream(renderer.cuda(), |stream| {
        let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 1)?;
        let _kernel = publish_a_doomed_frame(&mut producer, stream)?;
        consumer.take()?.ok_or("no frame")?.finish()?;
        fault_during(stream, || {
            drop(consumer);
            assert_faulted(stream.is_idle());
        });
        Ok(())
    })
}

#[cfg(feature = "vulkan")]
fn a_renderer_that_is_laps_ahead_is_released(renderer: &impl Renderer, _: &Stream) -> Fallible {
    with_a_doomed_stream(renderer.cuda(), |stream| {
        let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 1)?;
        let _kernel = publish_a_doomed_frame(&mut producer, stream)?;
        for stamp in 2..=3 {
            consumer.take()?.ok_or("no frame")?.finish()?;
            publish(&mut producer, stream, stamp)?;
        }
        let frame = consumer.take()?.ok_or("no frame")?;
        fault_during(stream, || renderer.read_words(frame.object(), LEN))?;
        Ok(())
    })
}
