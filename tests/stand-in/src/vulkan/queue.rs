//! Submissions, and the checks on each hand-over between a queue and CUDA.
//!
//! A barrier from `VK_QUEUE_FAMILY_EXTERNAL` acquires memory, and must come after all CUDA's work
//! on it. A barrier to that family releases it, and CUDA's later work must come after that. A
//! semaphore gives that order, and so does a wait on the host. Polling does not: lavapipe is often
//! done by the time of a poll, which would let a missing wait pass.

use super::hangs::wait_until_unstuck;
use super::{call, find_in_chain, slice};
use crate::external::FileId;
use crate::state::{State, violation};
use crate::timeline::{Clock, Lane, StreamId, Work};
use ash::prelude::VkResult;
use ash::vk::{self, Handle};

/// The context of the timeline's lanes that are Vulkan queues. No CUDA context has this handle.
const VULKAN_LANES: usize = 0;

/// Which side may use an exported allocation.
#[derive(Clone, Copy)]
pub enum Holder {
    /// No barrier has transferred it, so its uses are not checked.
    Unknown,
    Vulkan,
    Cuda {
        released_by: Work,
    },
}

/// A barrier that moves an allocation between a queue and CUDA.
#[derive(Clone, Copy)]
pub enum Transfer {
    Acquire(vk::DeviceMemory),
    Release(vk::DeviceMemory),
}

/// A wait for a semaphore, or a signal of one. Only a timeline semaphore has a value.
struct Operation {
    semaphore: vk::Semaphore,
    value: u64,
}

/// The parts of a `VkSubmitInfo` that matter here.
struct Batch<'a> {
    waits: Vec<Operation>,
    commands: &'a [vk::CommandBuffer],
    signals: Vec<Operation>,
}

impl<'a> Batch<'a> {
    /// # Safety
    /// `info` is valid for `vkQueueSubmit`.
    unsafe fn read(info: &vk::SubmitInfo<'a>) -> Self {
        let operations = |semaphores: &[vk::Semaphore], values: &[u64]| {
            let values = values.iter().copied().chain(std::iter::repeat(0));
            std::iter::zip(semaphores, values)
                .map(|(&semaphore, value)| Operation { semaphore, value })
                .collect()
        };
        // SAFETY: the caller vouches for the chain, and for each array.
        unsafe {
            let values = find_in_chain::<vk::TimelineSemaphoreSubmitInfo<'_>>(info.p_next)
                .map_or_else(Default::default, |values| *values);
            Self {
                waits: operations(
                    slice(info.p_wait_semaphores, info.wait_semaphore_count),
                    slice(
                        values.p_wait_semaphore_values,
                        values.wait_semaphore_value_count,
                    ),
                ),
                commands: slice(info.p_command_buffers, info.command_buffer_count),
                signals: operations(
                    slice(info.p_signal_semaphores, info.signal_semaphore_count),
                    slice(
                        values.p_signal_semaphore_values,
                        values.signal_semaphore_value_count,
                    ),
                ),
            }
        }
    }
}

impl State {
    /// Checks that CUDA may use the memory of this file, in work that comes after `before`.
    pub fn check_cuda_holds(&self, file: FileId, before: &Clock) {
        match self.vulkan.exported_memory(file).map(|it| it.holder) {
            Some(Holder::Vulkan) => violation("Vulkan has not released the memory"),
            Some(Holder::Cuda { released_by })
                if !before.includes(released_by)
                    && !self.timeline.finished.includes(released_by) =>
            {
                violation("it races with Vulkan's work on the memory")
            }
            _ => {}
        }
    }

    fn transfer(&mut self, transfer: Transfer, work: Work) {
        let (Transfer::Acquire(memory) | Transfer::Release(memory)) = transfer;
        let Some(exported) = self.vulkan.memory.get_mut(&memory) else {
            return;
        };
        if let Transfer::Release(_) = transfer {
            if let Holder::Cuda { .. } = exported.holder {
                violation("the queue releases memory that it has not acquired");
            }
            exported.holder = Holder::Cuda { released_by: work };
            return;
        }

        if let Holder::Vulkan = exported.holder {
            violation("the queue acquires memory that it already holds");
        }
        exported.holder = Holder::Vulkan;
        let mut before = self.timeline.finished.clone();
        before.join(self.timeline.before(work.lane));
        let races = self.blocks.0.values().any(|block| {
            let is_same_memory = block.source.is_some_and(|it| it.file == exported.file.id);
            is_same_memory && block.is_in_use(&before)
        });
        if races {
            violation("it races with CUDA's work on the memory");
        }
    }

    /// # Safety
    /// The arguments are valid for `vkQueueSubmit`.
    unsafe fn submit(&mut self, queue: vk::Queue, info: &vk::SubmitInfo<'_>) -> VkResult<()> {
        // SAFETY: the caller vouches for the queue and the batch. Each batch that is added here
        // signals a binary semaphore that is unsignalled, or waits for one that is signalled.
        let run = |info: &vk::SubmitInfo<'_>| unsafe {
            lavapipe!(PFN_vkQueueSubmit)(queue, 1, info, vk::Fence::null()).result()
        };
        // SAFETY: the caller vouches for the batch.
        let batch = unsafe { Batch::read(info) };
        let lane = Lane {
            context: VULKAN_LANES,
            stream: StreamId::Created(queue.as_raw() as usize),
        };

        // Lavapipe's side of each wait is met even after a violation, so that no test hangs.
        for Operation { semaphore, value } in batch.waits {
            let Some(exported) = self.vulkan.semaphores.get(&semaphore) else {
                continue;
            };
            self.vulkan.hangs.note_wait(queue, exported.file.id);
            match exported.payload.wait(value) {
                Some(after) => self.timeline.before(lane).join(&after),
                None => exported.advance_timeline(value),
            }
            if !exported.payload.is_timeline {
                run(&vk::SubmitInfo::default().signal_semaphores(&[semaphore]))?;
            }
        }

        run(info)?;
        let work = self.timeline.queue(lane);
        for commands in batch.commands {
            let transfers = self.vulkan.transfers.get(commands).cloned();
            for transfer in transfers.unwrap_or_default() {
                self.transfer(transfer, work);
            }
            self.submit_kernels(*commands);
        }

        for Operation { semaphore, value } in batch.signals {
            if let Some(&file) = self.vulkan.imported_semaphores.get(&semaphore) {
                self.vulkan.hangs.note_signal(queue, file);
            }
            let Some(exported) = self.vulkan.semaphores.get(&semaphore) else {
                continue;
            };
            let after = self.timeline.before(lane).clone();
            exported.payload.signal(value, after);
            if !exported.payload.is_timeline {
                // The payload now holds the signal, so lavapipe's is used up.
                run(&vk::SubmitInfo::default()
                    .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
                    .wait_semaphores(&[semaphore]))?;
            }
            // CUDA's work takes effect at once, so what it may wait for has to be done by then.
            // SAFETY: the caller vouches for the queue.
            unsafe { lavapipe!(PFN_vkQueueWaitIdle)(queue) }.result()?;
        }
        Ok(())
    }
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkBeginCommandBuffer(
    commands: vk::CommandBuffer,
    info: *const vk::CommandBufferBeginInfo<'_>,
) -> vk::Result {
    // SAFETY: the arguments are the caller's.
    call("vkBeginCommandBuffer", |state| unsafe {
        state.vulkan.transfers.remove(&commands);
        state.vulkan.kernels.recorded.remove(&commands);
        lavapipe!(PFN_vkBeginCommandBuffer)(commands, info).result()
    })
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkCmdPipelineBarrier(
    commands: vk::CommandBuffer,
    source_stages: vk::PipelineStageFlags,
    target_stages: vk::PipelineStageFlags,
    flags: vk::DependencyFlags,
    global_count: u32,
    globals: *const vk::MemoryBarrier<'_>,
    buffer_count: u32,
    buffers: *const vk::BufferMemoryBarrier<'_>,
    image_count: u32,
    images: *const vk::ImageMemoryBarrier<'_>,
) {
    let vulkan = &mut crate::state::lock().vulkan;
    if global_count > 0 && buffer_count + image_count == 0 {
        vulkan
            .kernels
            .note_barrier(commands, source_stages, target_stages);
    }
    let mut note = |object: u64, from_family: u32, to_family: u32| {
        let transfer = match (from_family, to_family) {
            (vk::QUEUE_FAMILY_EXTERNAL, _) => Transfer::Acquire,
            (_, vk::QUEUE_FAMILY_EXTERNAL) => Transfer::Release,
            _ => return,
        };
        if let Some(&memory) = vulkan.bindings.get(&object) {
            let transfers = vulkan.transfers.entry(commands).or_default();
            transfers.push(transfer(memory));
        }
    };
    // SAFETY: the arguments are the caller's.
    unsafe {
        for it in slice(buffers, buffer_count) {
            note(
                it.buffer.as_raw(),
                it.src_queue_family_index,
                it.dst_queue_family_index,
            );
        }
        for it in slice(images, image_count) {
            note(
                it.image.as_raw(),
                it.src_queue_family_index,
                it.dst_queue_family_index,
            );
        }
        lavapipe!(PFN_vkCmdPipelineBarrier)(
            commands,
            source_stages,
            target_stages,
            flags,
            global_count,
            globals,
            buffer_count,
            buffers,
            image_count,
            images,
        );
    }
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkQueueSubmit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the arguments are the caller's. A fence also covers the submissions before its own.
    call("vkQueueSubmit", |state| unsafe {
        for batch in slice(batches, count) {
            state.submit(queue, batch)?;
        }
        lavapipe!(PFN_vkQueueSubmit)(queue, 0, std::ptr::null(), fence).result()
    })
}

/// Passes on the result of a wait on the host. One that succeeded counts as a wait for everything
/// that was submitted, which is lenient only to a program that waits for an earlier submission.
///
/// `queue` is the one that was waited for, if the call names one.
fn host_waited(queue: Option<vk::Queue>, result: vk::Result) -> vk::Result {
    if result == vk::Result::SUCCESS {
        wait_until_unstuck(queue);
        crate::state::lock().timeline.finish_context(VULKAN_LANES);
    }
    result
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkQueueWaitIdle(queue: vk::Queue) -> vk::Result {
    // SAFETY: the argument is the caller's.
    host_waited(Some(queue), unsafe {
        lavapipe!(PFN_vkQueueWaitIdle)(queue)
    })
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkDeviceWaitIdle(device: vk::Device) -> vk::Result {
    // SAFETY: the argument is the caller's.
    host_waited(None, unsafe { lavapipe!(PFN_vkDeviceWaitIdle)(device) })
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkWaitForFences(
    device: vk::Device,
    count: u32,
    fences: *const vk::Fence,
    wait_for_all: vk::Bool32,
    timeout: u64,
) -> vk::Result {
    // SAFETY: the arguments are the caller's.
    host_waited(None, unsafe {
        let wait = lavapipe!(PFN_vkWaitForFences);
        wait(device, count, fences, wait_for_all, timeout)
    })
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkWaitSemaphores(
    device: vk::Device,
    info: *const vk::SemaphoreWaitInfo<'_>,
    timeout: u64,
) -> vk::Result {
    // SAFETY: the arguments are the caller's.
    host_waited(None, unsafe {
        lavapipe!(PFN_vkWaitSemaphores)(device, info, timeout)
    })
}
