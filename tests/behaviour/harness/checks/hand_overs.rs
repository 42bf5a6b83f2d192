//! The stand-in catches a wrong hand-over between Vulkan and CUDA. These mistakes could hang a real
//! GPU, so they are made on lavapipe alone.

use crate::fixtures::exports::{export_buffer, export_semaphore};
use crate::fixtures::submission::{Submitted, submit};
use crate::harness::prelude::*;
use ash::vk;
use support::vulkan::Vulkan;

tests! {
    [Lavapipe]
        a_wait_without_a_signal_is_reported,
        a_second_signal_is_reported,
        a_use_out_of_turn_is_reported;
}

#[track_caller]
fn assert_violations(expected: &[&str]) {
    assert_eq!(stand_in().unwrap().take_violations(), expected);
}

/// Runs `body` with a binary semaphore as Vulkan knows it and as CUDA does, and a stream.
fn with_a_semaphore(
    body: impl FnOnce(&Vulkan, vk::Semaphore, &ExternalSemaphore, &Stream) -> Fallible,
) -> Fallible {
    let vulkan = Vulkan::new()?;
    let stream = vulkan.interop.cuda().new_stream()?;
    let (semaphore, fd) = export_semaphore(&vulkan, vk::SemaphoreType::BINARY)?;
    // SAFETY: the descriptor is of a binary semaphore, which is destroyed after all work on it.
    unsafe {
        let imported = ExternalSemaphore::import(stream.context(), SemaphoreHandle::OpaqueFd(fd))?;
        body(&vulkan, semaphore, &imported, &stream)?;
        stream.synchronize()?;
        vulkan.device.device_wait_idle()?;
        vulkan.device.destroy_semaphore(semaphore, None);
    }
    Ok(())
}

fn a_wait_without_a_signal_is_reported() -> Fallible {
    with_a_semaphore(|vulkan, semaphore, imported, stream| {
        let semaphores = [semaphore];
        let wait = [vk::SubmitInfo::default()
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
            .wait_semaphores(&semaphores)];
        // SAFETY: the stand-in lets a wait pass whether or not it has a signal.
        unsafe {
            imported.signal(stream, 0)?;
            vulkan
                .device
                .queue_submit(vulkan.queue, &wait, vk::Fence::null())?;
            assert_violations(&[]);
            vulkan
                .device
                .queue_submit(vulkan.queue, &wait, vk::Fence::null())?;
            assert_violations(&["vkQueueSubmit: nothing has signalled the semaphore"]);
            imported.wait(stream, 0)?;
        }
        assert_violations(&["cuWaitExternalSemaphoresAsync: nothing has signalled the semaphore"]);
        Ok(())
    })
}

fn a_second_signal_is_reported() -> Fallible {
    const TWICE: &str = "the semaphore is signalled a second time with no wait between";
    with_a_semaphore(|vulkan, semaphore, imported, stream| {
        let semaphores = [semaphore];
        let signal = [vk::SubmitInfo::default().signal_semaphores(&semaphores)];
        // SAFETY: the stand-in only notes a signal.
        unsafe {
            imported.signal(stream, 0)?;
            assert_violations(&[]);
            vulkan
                .device
                .queue_submit(vulkan.queue, &signal, vk::Fence::null())?;
            assert_violations(&[&format!("vkQueueSubmit: {TWICE}")]);
            imported.signal(stream, 0)?;
        }
        assert_violations(&[&format!("cuSignalExternalSemaphoresAsync: {TWICE}")]);
        Ok(())
    })
}

/// Submits a barrier that moves a buffer from one queue family to another.
///
/// # Safety
/// The buffer outlives the result.
unsafe fn transfer(
    vulkan: &Vulkan,
    buffer: vk::Buffer,
    from: u32,
    to: u32,
) -> Fallible<Submitted<'_>> {
    let stages = vk::PipelineStageFlags::ALL_COMMANDS;
    let barrier = [vk::BufferMemoryBarrier::default()
        .src_queue_family_index(from)
        .dst_queue_family_index(to)
        .buffer(buffer)
        .size(vk::WHOLE_SIZE)];
    // SAFETY: the caller vouches for the buffer.
    unsafe {
        submit(vulkan, |commands| {
            let flags = vk::DependencyFlags::empty();
            vulkan
                .device
                .cmd_pipeline_barrier(commands, stages, stages, flags, &[], &barrier, &[])
        })
    }
}

fn a_use_out_of_turn_is_reported() -> Fallible {
    let vulkan = Vulkan::new()?;
    let stream = vulkan.interop.cuda().new_stream()?;
    let (buffer, desc) = export_buffer(&vulkan, 16)?;
    let queue = vulkan.queue_family;
    let cuda = vk::QUEUE_FAMILY_EXTERNAL;
    // SAFETY: the description is the buffer's, which outlives the barriers. They touch no bytes, so
    // the races are only in the stand-in's books.
    unsafe {
        let words = ExternalMemory::import(stream.context(), desc)?.buffer::<u32>(0, 4)?;
        unordered_memset(&stream, words.view());
        assert_violations(&[]);

        let _acquired = transfer(&vulkan, buffer.handle, cuda, queue)?;
        assert_violations(&["vkQueueSubmit: it races with CUDA's work on the memory"]);
        unordered_memset(&stream, words.view());
        assert_violations(&["cuMemsetD8Async: Vulkan has not released the memory"]);

        let released = transfer(&vulkan, buffer.handle, queue, cuda)?;
        unordered_memset(&stream, words.view());
        assert_violations(&["cuMemsetD8Async: it races with Vulkan's work on the memory"]);

        drop(released);
        unordered_memset(&stream, words.view());
        assert_violations(&[]);
        Ok(stream.synchronize()?)
    }
}
