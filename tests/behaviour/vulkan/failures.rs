//! A Vulkan ring when a call of Vulkan's fails, and when a fork leaves its device behind.

use crate::fixtures::renderer::{Renderer, publish};
use crate::harness::prelude::*;
use ash::vk;
use support::vulkan::Vulkan;

tests! {
    [Vulkan, Process(&[])]
        #[cfg(unix)] a_forked_child_leaves_a_vulkan_ring_alone;
    // The layer counts the commands of a failed submission as running.
    [Lavapipe, Process(WITHOUT_VALIDATION)]
        a_failed_set_up_leaves_nothing_behind;
    [Lavapipe]
        a_failed_submit_loses_no_frame,
        a_failed_hand_over_withdraws_a_written_frame,
        a_lost_device_stops_both_ends,
        a_failed_semaphore_call_loses_no_frame;
}

#[cfg(unix)]
fn a_forked_child_leaves_a_vulkan_ring_alone() -> Fallible {
    let vulkan = Vulkan::new()?;
    let stream = vulkan.cuda().new_stream()?;
    let (mut producer, consumer) = vulkan.buffer_ring(4, 2)?;
    publish(&mut producer, &stream, 7)?;
    let mut inherited = Some((producer, consumer));
    in_a_forked_child(|| {
        let log = record(|| {
            let (mut producer, mut consumer) = inherited.take().unwrap();
            assert_fails!(consumer.take(), Error::Forked);
            assert_fails!(producer.map(&stream), Error::Forked);
            assert_fails!(vulkan.buffer_ring(4, 2), Error::Forked);
            Ok(())
        })?;
        assert!(log.calls.is_empty() && log.errors().is_empty(), "{log:?}");
        Ok(())
    });
    let (_producer, mut consumer) = inherited.unwrap();
    assert_eq!(
        vulkan.read_words(consumer.take()?.ok_or("no frame")?.object(), 4)?,
        [7; 4]
    );
    Ok(())
}

fn a_failed_set_up_leaves_nothing_behind() -> Fallible {
    let vulkan = Vulkan::new()?;
    let driver = stand_in().unwrap();
    let spec = (BufferSpec::<u32>::new(4), ImageSpec::<[u8; 4]>::new([2, 2]));
    for call in [
        "vkCreateImage",
        "vkAllocateMemory",
        "vkBindBufferMemory",
        "vkBindImageMemory",
        "vkGetMemoryFdKHR",
        "vkCreateSemaphore",
        "vkGetSemaphoreFdKHR",
        "vkBeginCommandBuffer",
        "vkQueueSubmit",
    ] {
        driver.fail_vulkan(call, vk::Result::ERROR_OUT_OF_HOST_MEMORY);
        let ring = vulkan.ring(spec, 2);
        assert_fails!(ring, Error::Graphics { call: failed, .. } if *failed == call);
        assert_eq!(driver.live("vulkan-memory"), 0, "{call}");
        assert_eq!(driver.live("vulkan-semaphore"), 0, "{call}");
    }
    Ok(())
}

fn a_failed_submit_loses_no_frame() -> Fallible {
    let vulkan = Vulkan::new()?;
    let stream = vulkan.cuda().new_stream()?;
    let (mut producer, mut consumer) = vulkan.buffer_ring(4, 1)?;
    let fail_the_next_submit = || {
        let driver = stand_in().unwrap();
        driver.fail_vulkan("vkQueueSubmit", vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    };
    for value in 1..4 {
        publish(&mut producer, &stream, value)?;
        fail_the_next_submit();
        assert_fails!(consumer.take(), Error::Graphics { .. });
        let frame = consumer.take()?.ok_or("the frame is lost")?;
        assert_eq!(vulkan.read_words(frame.object(), 4)?, [value; 4]);

        fail_the_next_submit();
        assert_fails!(frame.finish(), Error::Graphics { .. });
        // No signal was submitted, so CUDA must not get the slot and wait for one.
        assert_fails!(producer.map(&stream), Error::RingFull);
        // The next call finishes the hand-over.
        assert!(consumer.take()?.is_none());
    }
    Ok(())
}

fn a_failed_hand_over_withdraws_a_written_frame() -> Fallible {
    let vulkan = Vulkan::new()?;
    let stream = vulkan.cuda().new_stream()?;
    let driver = stand_in().unwrap();
    let (mut sender, mut receiver) = vulkan.reverse_buffer_ring(4, 2)?;
    let written = sender.write(|_| {
        driver.fail_vulkan("vkQueueSubmit", vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        Result::Ok(())
    });
    assert_fails!(written, Error::Graphics { .. });
    sender.write(|frame| vulkan.write_words(frame.object(), &[7; 4]))?;
    let slot = receiver.map(&stream)?.ok_or("no frame")?;
    assert_eq!(slot.view().to_vec(&stream)?, [7; 4]);
    slot.unmap()?;
    assert!(receiver.map(&stream)?.is_none());
    Ok(())
}

/// A lost device may never run the signals that it had accepted, so CUDA must not wait for them.
fn a_lost_device_stops_both_ends() -> Fallible {
    let vulkan = Vulkan::new()?;
    let stream = vulkan.cuda().new_stream()?;
    let (mut producer, mut consumer) = vulkan.buffer_ring(4, 2)?;
    publish(&mut producer, &stream, 1)?;
    publish(&mut producer, &stream, 2)?;
    consumer.take()?.ok_or("no frame")?.finish()?;
    let driver = stand_in().unwrap();
    driver.fail_vulkan("vkQueueSubmit", vk::Result::ERROR_DEVICE_LOST);
    let is_lost = |error: &Error| error.kind() == ErrorKind::DeviceLost;
    assert_fails!(consumer.take(), error if is_lost(error));
    assert_fails!(producer.map(&stream), error if is_lost(error));
    assert_fails!(producer.wait(std::time::Duration::MAX), error if is_lost(error));
    Ok(())
}

fn a_failed_semaphore_call_loses_no_frame() -> Fallible {
    let vulkan = Vulkan::new()?;
    let stream = vulkan.cuda().new_stream()?;
    let driver = stand_in().unwrap();
    let (mut producer, mut consumer) = vulkan.buffer_ring(4, 1)?;
    publish(&mut producer, &stream, 1)?;
    consumer.take()?.ok_or("no frame")?.finish()?;
    for (call, value) in [
        ("cuWaitExternalSemaphoresAsync", 2),
        ("cuSignalExternalSemaphoresAsync", 3),
    ] {
        driver.fail(call, ErrorCode::UNKNOWN);
        let published = publish(&mut producer, &stream, 99);
        assert_fails!(published, Error::Driver { call: failed, .. } if *failed == call);
        // No signal was submitted, so Vulkan must not get the slot and wait for one.
        assert!(consumer.take()?.is_none());
        publish(&mut producer, &stream, value)?;
        let frame = consumer.take()?.ok_or("no frame")?;
        assert_eq!(vulkan.read_words(frame.object(), 4)?, [value; 4]);
    }
    Ok(())
}
