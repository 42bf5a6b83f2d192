//! wgpu refuses a device, loses one, or runs a callback that panics. No ring may hang for it.

use super::version::{Wgpu, WgpuInterop, wgpu};
use crate::fixtures::renderer::Renderer;
use crate::fixtures::renderer::publish;
use crate::harness::prelude::*;

tests! {
    [Vulkan]
        experimental_wgpu_features_need_their_token,
        a_panicking_wgpu_callback_loses_no_frame,
        a_copy_that_may_be_lost_is_an_error;
    [Vulkan, Process(&[])]
        a_destroyed_wgpu_device_hangs_nothing;
}

fn experimental_wgpu_features_need_their_token() -> Fallible {
    let desc = wgpu::DeviceDescriptor {
        required_features: wgpu::Features::EXPERIMENTAL_RAY_QUERY,
        ..Default::default()
    };
    let message = assert_fails!(
        WgpuInterop::request_device(&Wgpu::new()?.adapter, &desc),
        Error::Graphics { .. }
    );
    assert!(message.contains("experimental_features"), "{message}");
    Ok(())
}

fn a_panicking_wgpu_callback_loses_no_frame() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.cuda().new_stream()?;
    let (mut producer, mut consumer) = wgpu.buffer_ring(4, 1)?;
    for value in 1..4 {
        publish(&mut producer, &stream, value)?;
        // The queue is idle, so the next submission runs this.
        wgpu.device.poll(wgpu::PollType::wait_indefinitely())?;
        wgpu.queue
            .on_submitted_work_done(|| std::panic::resume_unwind(Box::new(())));
        let mut frame = None;
        let consumer = &mut consumer;
        let log = record(|| consumer.take().map(|taken| frame = taken))?;
        assert!(
            matches!(log.errors()[..], [error] if error.contains("panicked")),
            "{log:?}"
        );
        assert_eq!(
            wgpu.read_words(frame.ok_or("no frame")?.object(), 4)?,
            [value; 4]
        );
    }
    Ok(())
}

/// From outside, a callback's panic looks like one of wgpu's own, which would have lost the copy.
fn a_copy_that_may_be_lost_is_an_error() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.cuda().new_stream()?;
    let buffer = wgpu.buffer(
        4,
        wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST,
    );
    wgpu.queue.write_buffer(&buffer, 0, &[7; 4]);
    let mut bytes = wgpu
        .interop
        .register_buffer::<u8>(&buffer, Access::ReadOnly)?;
    wgpu.wait_idle()?;
    wgpu.queue
        .on_submitted_work_done(|| std::panic::resume_unwind(Box::new(())));
    let message = assert_fails!(bytes.map(&stream), Error::Graphics { .. });
    assert_mentions(&message, &["panicked", "`StoreOp::Discard`"]);
    assert_eq!(bytes.map(&stream)?.view().to_vec(&stream)?, [7; 4]);
    Ok(())
}

fn a_destroyed_wgpu_device_hangs_nothing() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.cuda().new_stream()?;
    let (mut producer, mut consumer) = wgpu.buffer_ring(4, 1)?;
    publish(&mut producer, &stream, 7)?;
    let frame = consumer.take()?.ok_or("no frame")?;
    wgpu.device.destroy();
    assert_fails!(frame.finish(), Error::Graphics { .. });
    // No signal was submitted, so CUDA must not get the slot and wait for one.
    assert_fails!(producer.map(&stream), Error::RingFull);
    // Recorded, because the drop tries the hand-over again.
    record(|| {
        drop((producer, consumer));
        stream.context().synchronize()
    })?;
    Ok(())
}
