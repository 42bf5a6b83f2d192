//! Command buffers that are recorded anew for each pass, and reused once they have run.

use crate::error::Result;
use crate::sys::refuse_forked_child;
use crate::vulkan::{VulkanDevice, VulkanQueue, failed};
use ash::vk;
use std::collections::VecDeque;
use std::sync::Arc;

/// The number of command buffers that share a fence. A fence takes a submission of its own, since the
/// pass's may have the application's, and that costs about as much as a small pass.
const PER_FENCE: usize = 32;
/// The lists have room for this many command buffers from the start.
const USUAL_COUNT: usize = 1024;

/// A pool of command buffers for one queue. It grows to the number that are in flight, and never
/// waits. Its holder drops it only when they have all run.
pub(super) struct RecycledCommands {
    vulkan: Arc<VulkanDevice>,
    pool: vk::CommandPool,
    /// The command buffers that may be in use, the oldest first.
    recorded: VecDeque<vk::CommandBuffer>,
    /// The fences that follow them, each with the number of command buffers that it frees.
    fences: VecDeque<(vk::Fence, usize)>,
    /// How many of the newest command buffers no fence follows yet.
    unfenced: usize,
    spare: Vec<vk::CommandBuffer>,
}

impl RecycledCommands {
    pub fn new(vulkan: &Arc<VulkanDevice>) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(vulkan.queue_family);
        // SAFETY: the device is alive.
        let created = unsafe { vulkan.device.create_command_pool(&info, None) };
        Ok(Self {
            pool: created.map_err(failed("vkCreateCommandPool"))?,
            vulkan: vulkan.clone(),
            recorded: VecDeque::with_capacity(USUAL_COUNT),
            fences: VecDeque::with_capacity(USUAL_COUNT / PER_FENCE),
            unfenced: 0,
            spare: Vec::with_capacity(USUAL_COUNT),
        })
    }

    /// Takes back the command buffers that have run, and has a fence follow the others.
    ///
    /// # Safety
    /// Each has been submitted to `queue`, or never will be.
    pub unsafe fn collect(&mut self, queue: &VulkanQueue) -> Result<()> {
        let device = &self.vulkan.device;
        // SAFETY: the list owns its fences, and each is destroyed when its submission has ended.
        unsafe {
            while self.spare.is_empty()
                && let Some(&(fence, count)) = self.fences.front()
                && (device.get_fence_status(fence)).map_err(failed("vkGetFenceStatus"))?
            {
                device.destroy_fence(fence, None);
                self.fences.pop_front();
                self.spare.extend(self.recorded.drain(..count));
            }
        }
        if self.unfenced >= PER_FENCE {
            let fence = queue.fence()?;
            self.fences
                .push_back((fence, std::mem::take(&mut self.unfenced)));
        }
        Ok(())
    }

    /// Has `record` fill a command buffer, which may then be submitted once.
    pub fn record(&mut self, record: impl FnOnce(vk::CommandBuffer)) -> Result<vk::CommandBuffer> {
        let commands = match self.spare.pop() {
            Some(spare) => spare,
            None => self.allocate()?,
        };
        self.recorded.push_back(commands);
        self.unfenced += 1;
        let device = &self.vulkan.device;
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the pool is borrowed exclusively, and the buffer is new or has run.
        unsafe {
            (device.begin_command_buffer(commands, &info))
                .map_err(failed("vkBeginCommandBuffer"))?;
            record(commands);
            (device.end_command_buffer(commands)).map_err(failed("vkEndCommandBuffer"))?;
        }
        Ok(commands)
    }

    /// Allocates a command buffer. ash's own method would allocate a `Vec` too.
    fn allocate(&mut self) -> Result<vk::CommandBuffer> {
        let device = &self.vulkan.device;
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        let mut commands = vk::CommandBuffer::null();
        let allocate = device.fp_v1_0().allocate_command_buffers;
        // SAFETY: the pool is borrowed exclusively, and there is room for one handle.
        let allocated = unsafe { allocate(device.handle(), &info, &mut commands) };
        (allocated.result_with_success(commands)).map_err(failed("vkAllocateCommandBuffers"))
    }
}

impl Drop for RecycledCommands {
    fn drop(&mut self) {
        if refuse_forked_child().is_err() {
            return;
        }
        let device = &self.vulkan.device;
        // SAFETY: `self` owns them all, and their submissions have ended, or the device is lost.
        unsafe {
            for &(fence, _) in &self.fences {
                device.destroy_fence(fence, None);
            }
            device.destroy_command_pool(self.pool, None);
        }
    }
}
