//! The barriers that pass objects between a Vulkan queue and CUDA, and their submission.

use super::device::VulkanDevice;
use super::object::Raw;
use super::{SharedSlot, VulkanObject, failed};
use crate::error::Result;
use crate::util::lock;
use ash::vk::{self, AccessFlags, ImageLayout};
use std::sync::{Arc, Mutex};

const ALL_STAGES: vk::PipelineStageFlags = vk::PipelineStageFlags::ALL_COMMANDS;
const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// A change of owner. Outside Vulkan, an image is in the `GENERAL` layout.
#[derive(Clone, Copy)]
pub(crate) enum Direction {
    /// To the queue, with images in this layout.
    Acquire(ImageLayout),
    /// From the queue, where images have this layout.
    Release(ImageLayout),
    /// Zeroes new objects, and releases them.
    Initialise,
}

/// # Safety
/// `commands` is being recorded, and the objects are alive until it has run.
pub(crate) unsafe fn record_transfer(
    vulkan: &VulkanDevice,
    commands: vk::CommandBuffer,
    objects: &[VulkanObject],
    direction: Direction,
) {
    let (ours, theirs, general) = (
        vulkan.queue_family,
        vk::QUEUE_FAMILY_EXTERNAL,
        ImageLayout::GENERAL,
    );
    let (any, none) = (
        AccessFlags::MEMORY_READ | AccessFlags::MEMORY_WRITE,
        AccessFlags::empty(),
    );
    let barrier = |object: &VulkanObject,
                   [from, to]: [u32; 2],
                   [old, new]: [ImageLayout; 2],
                   [before, after]: [AccessFlags; 2]| {
        let buffer = object.buffer().map(|buffer| vk::BufferMemoryBarrier {
            src_access_mask: before,
            dst_access_mask: after,
            src_queue_family_index: from,
            dst_queue_family_index: to,
            buffer,
            size: vk::WHOLE_SIZE,
            ..Default::default()
        });
        let image = object.image().map(|image| vk::ImageMemoryBarrier {
            src_access_mask: before,
            dst_access_mask: after,
            old_layout: old,
            new_layout: new,
            src_queue_family_index: from,
            dst_queue_family_index: to,
            image,
            subresource_range: WHOLE_IMAGE,
            ..Default::default()
        });
        // SAFETY: the caller vouches for the command buffer and the object.
        unsafe {
            vulkan.device.cmd_pipeline_barrier(
                commands,
                ALL_STAGES,
                ALL_STAGES,
                vk::DependencyFlags::empty(),
                &[],
                buffer.as_slice(),
                image.as_slice(),
            )
        };
    };
    for object in objects {
        match direction {
            Direction::Acquire(layout) => {
                barrier(object, [theirs, ours], [general, layout], [none, any])
            }
            Direction::Release(layout) => {
                barrier(object, [ours, theirs], [layout, general], [any, none])
            }
            Direction::Initialise => {
                barrier(
                    object,
                    [vk::QUEUE_FAMILY_IGNORED; 2],
                    [ImageLayout::UNDEFINED, general],
                    [none, any],
                );
                // SAFETY: as above; both kinds allow transfers.
                unsafe {
                    match object.0 {
                        Raw::Buffer(buffer) => {
                            vulkan
                                .device
                                .cmd_fill_buffer(commands, buffer, 0, vk::WHOLE_SIZE, 0)
                        }
                        Raw::Image(image, _) => vulkan.device.cmd_clear_color_image(
                            commands,
                            image,
                            general,
                            &Default::default(),
                            &[WHOLE_IMAGE],
                        ),
                    }
                }
                barrier(object, [ours, theirs], [general; 2], [any, none]);
            }
        }
    }
}

/// A queue that nothing else submits to during our calls.
pub(super) struct Queue {
    pub vulkan: Arc<VulkanDevice>,
    pub raw: Mutex<vk::Queue>,
}

/// Command buffers for one queue. Dropping it waits for that queue.
pub(super) struct Commands {
    queue: Arc<Queue>,
    pool: vk::CommandPool,
}

impl Commands {
    pub fn new(queue: &Arc<Queue>) -> Result<Self> {
        let info =
            vk::CommandPoolCreateInfo::default().queue_family_index(queue.vulkan.queue_family);
        // SAFETY: the device is alive.
        let pool = unsafe { queue.vulkan.device.create_command_pool(&info, None) }
            .map_err(failed("vkCreateCommandPool"))?;
        Ok(Self {
            queue: queue.clone(),
            pool,
        })
    }

    /// A command buffer that may be submitted any number of times.
    ///
    /// # Safety
    /// `slot` outlives `self`.
    pub unsafe fn record(
        &mut self,
        slot: &SharedSlot,
        direction: Direction,
    ) -> Result<vk::CommandBuffer> {
        let (vulkan, device) = (&self.queue.vulkan, &self.queue.vulkan.device);
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
        // SAFETY: the pool is borrowed exclusively, and the caller vouches for the objects.
        unsafe {
            let commands = device
                .allocate_command_buffers(&info)
                .map_err(failed("vkAllocateCommandBuffers"))?[0];
            device
                .begin_command_buffer(commands, &begin)
                .map_err(failed("vkBeginCommandBuffer"))?;
            record_transfer(vulkan, commands, &slot.handles(), direction);
            device
                .end_command_buffer(commands)
                .map_err(failed("vkEndCommandBuffer"))
                .map(|()| commands)
        }
    }

    /// # Safety
    /// `commands` is from `record`. The signal for `wait` has been submitted, and `signal` is not
    /// signalled.
    pub unsafe fn submit(
        &self,
        wait: Option<vk::Semaphore>,
        commands: vk::CommandBuffer,
        signal: Option<vk::Semaphore>,
    ) -> Result<()> {
        let (commands, stages) = ([commands], [ALL_STAGES]);
        let info = vk::SubmitInfo::default()
            .wait_dst_stage_mask(&stages)
            .wait_semaphores(wait.as_slice())
            .command_buffers(&commands)
            .signal_semaphores(signal.as_slice());
        // SAFETY: the queue is locked, and the caller vouches for the rest.
        unsafe {
            self.queue.vulkan.device.queue_submit(
                *lock(&self.queue.raw),
                &[info],
                vk::Fence::null(),
            )
        }
        .map_err(failed("vkQueueSubmit"))
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the queue is locked.
        unsafe {
            self.queue
                .vulkan
                .device
                .queue_wait_idle(*lock(&self.queue.raw))
        }
        .map_err(failed("vkQueueWaitIdle"))
    }

    /// Zeroes new slots, and leaves them to CUDA.
    pub fn initialise(queue: &Arc<Queue>, slots: &[SharedSlot]) -> Result<()> {
        let mut this = Self::new(queue)?;
        for slot in slots {
            // SAFETY: the slots are borrowed for longer than `this` lives, and no semaphore is
            // involved.
            unsafe {
                this.record(slot, Direction::Initialise)
                    .and_then(|commands| this.submit(None, commands, None))?
            };
        }
        this.wait()
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        if crate::sys::refuse_forked_child().is_err() {
            return;
        }
        crate::error::log_failure("wait for a Vulkan queue", self.wait());
        // SAFETY: we own the pool, and its commands have run, or the device is lost.
        unsafe {
            self.queue
                .vulkan
                .device
                .destroy_command_pool(self.pool, None)
        };
    }
}
