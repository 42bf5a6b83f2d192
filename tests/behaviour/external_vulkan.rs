//! Imports of what a Vulkan application exports by itself.

use crate::common::vulkan::Vulkan;
use crate::harness::prelude::*;
use ash::{khr, vk};
use std::os::fd::{FromRawFd, OwnedFd};

tests! {
    [Gpu] memory_is_shared_at_an_offset, a_timeline_semaphore_works_both_ways;
}

fn memory_is_shared_at_an_offset() -> Fallible {
    const WORDS: usize = 1 << 14;
    let vulkan = Vulkan::new()?;
    let (device, stream) = (&vulkan.device, vulkan.interop.cuda().new_stream()?);
    let opaque = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
    let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(opaque);
    let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
    let info = vk::BufferCreateInfo::default().size(4 * WORDS as u64).usage(usage).push_next(&mut external);
    // SAFETY: the memory meets the buffer's requirements and is exportable, and the new descriptor is ours.
    let (buffer, memory, size, fd) = unsafe {
        let buffer = device.create_buffer(&info, None)?;
        let needs = device.get_buffer_memory_requirements(buffer);
        let kind = vulkan.memory_type(needs.memory_type_bits, vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(opaque);
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(kind);
        let memory = device.allocate_memory(&info.push_next(&mut export), None)?;
        device.bind_buffer_memory(buffer, memory, 0)?;
        let info = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(opaque);
        let fd = khr::external_memory_fd::Device::new(&vulkan.instance, device).get_memory_fd(&info)?;
        (buffer, memory, needs.size, OwnedFd::from_raw_fd(fd))
    };
    let (mut host, mut expected) = (vulkan.host_buffer(4 * WORDS)?, ramp(WORDS));
    host.write(&expected);
    let whole = [vk::BufferCopy::default().size(4 * WORDS as u64)];
    // SAFETY: both buffers have this size, and outlive the run.
    let copy = |from, to| vulkan.run(|commands| unsafe { device.cmd_copy_buffer(commands, from, to, &whole) });
    copy(host.handle(), buffer)?;

    let desc = ExternalMemoryDesc::new(MemoryHandle::OpaqueFd(fd), size as usize).with_offset(4096);
    // SAFETY: the size is the allocation's, on the same GPU, and the host waits for each API before the other starts.
    let mut part = unsafe { ExternalMemory::import(stream.context(), desc)?.buffer::<u32>(512, 100)? };
    let seen = part.view().to_vec(&stream)?;
    part.fill(&stream, 7)?;
    stream.synchronize()?;
    part.destroy()?;
    copy(buffer, host.handle())?;
    // SAFETY: no work uses either any more.
    unsafe {
        device.destroy_buffer(buffer, None);
        device.free_memory(memory, None);
    }
    let shared = &mut expected[(4096 + 512) / 4..][..100];
    same_bits("CUDA read", &seen, shared)?;
    shared.fill(7);
    same_bits("Vulkan read", &host.read::<u32>(), &expected)
}

fn a_timeline_semaphore_works_both_ways() -> Fallible {
    let vulkan = Vulkan::new()?;
    let (device, stream) = (&vulkan.device, vulkan.interop.cuda().new_stream()?);
    let opaque = vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;
    let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(opaque);
    let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    let info = vk::SemaphoreCreateInfo::default().push_next(&mut export).push_next(&mut timeline);
    // SAFETY: the descriptor is a new one of a timeline semaphore. Its values rise, the host signals the one that CUDA
    // waits for beforehand, and it is destroyed after the stream's work.
    let reached = unsafe {
        let semaphore = device.create_semaphore(&info, None)?;
        let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(semaphore).handle_type(opaque);
        let fd = khr::external_semaphore_fd::Device::new(&vulkan.instance, device).get_semaphore_fd(&info)?;
        let imported =
            ExternalSemaphore::import(stream.context(), SemaphoreHandle::TimelineFd(OwnedFd::from_raw_fd(fd)))?;
        device.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(5))?;
        imported.wait(&stream, 5)?;
        imported.signal(&stream, 9)?;
        stream.synchronize()?;
        device
            .wait_semaphores(&vk::SemaphoreWaitInfo::default().semaphores(&[semaphore]).values(&[9]), 5_000_000_000)?;
        let reached = device.get_semaphore_counter_value(semaphore)?;
        drop(imported);
        device.destroy_semaphore(semaphore, None);
        reached
    };
    assert_eq!(reached, 9);
    Ok(())
}
