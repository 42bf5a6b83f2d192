//! Command buffers that are recorded anew for each pass, and reused once they have run.

use crate::error::Result;
use crate::sys::refuse_forked_child;
use crate::vulkan::{VulkanDevice, VulkanQueue, failed};
use ash::vk;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::Arc;

/// The number of command buffers that share a pool and a fence. A fence takes a submission of its own,
/// since the pass's may have the application's, and that costs about as much as a small pass.
const PER_POOL: usize = 32;
/// The list has room for this many pools from the start, so that a steady frame allocates nothing.
const USUAL_POOLS: usize = 32;

/// Command buffers for one queue. It grows to the number that are in flight, and never waits. Its
/// holder drops it only when they have all run.
pub(super) struct RecycledCommands {
    /// The pool that is being filled.
    open: Pool,
    /// The pools whose fences have been submitted, the oldest first.
    closed: VecDeque<Pool>,
}

impl RecycledCommands {
    pub fn new(vulkan: &Arc<VulkanDevice>) -> Result<Self> {
        Ok(Self {
            open: Pool::new(vulkan)?,
            closed: VecDeque::with_capacity(USUAL_POOLS),
        })
    }

    /// If the open pool is full, has its fence follow it, and opens another.
    ///
    /// # Safety
    /// Each command buffer has been submitted to `queue`, or never will be.
    pub unsafe fn turn_over(&mut self, queue: &VulkanQueue) -> Result<()> {
        if self.open.used < PER_POOL {
            return Ok(());
        }
        let has_finished = |pool: &mut Pool| pool.reset_if_finished();
        let next = match self.closed.front_mut().map(has_finished).transpose()? {
            Some(true) => self.closed.pop_front().expect("it has just been reset"),
            _ => Pool::new(&queue.vulkan)?,
        };
        // SAFETY: the fence of an open pool is not signalled, and lives until it has been.
        unsafe { queue.submit_raw(&[], self.open.fence)? };
        self.closed
            .push_back(std::mem::replace(&mut self.open, next));
        Ok(())
    }

    /// Has `record` fill a command buffer, which may then be submitted once.
    pub fn record(&mut self, record: impl FnOnce(vk::CommandBuffer)) -> Result<vk::CommandBuffer> {
        let commands = self.open.take()?;
        let device = &self.open.vulkan.device;
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the pool is borrowed exclusively, and the buffer is new or has been reset.
        unsafe {
            let begun = device.begin_command_buffer(commands, &info);
            begun.map_err(failed("vkBeginCommandBuffer"))?;
            record(commands);
            let ended = device.end_command_buffer(commands);
            ended.map_err(failed("vkEndCommandBuffer"))?;
        }
        Ok(commands)
    }
}

/// A command pool, and the fence that tells when all of it can be reset.
struct Pool {
    vulkan: Arc<VulkanDevice>,
    raw: vk::CommandPool,
    fence: vk::Fence,
    /// One pass may take it well beyond [`PER_POOL`].
    buffers: SmallVec<[vk::CommandBuffer; 2 * PER_POOL]>,
    /// How many of them have been taken since the last reset.
    used: usize,
}

impl Pool {
    fn new(vulkan: &Arc<VulkanDevice>) -> Result<Self> {
        let mut pool = Self {
            vulkan: vulkan.clone(),
            raw: vk::CommandPool::null(),
            fence: vk::Fence::null(),
            buffers: SmallVec::new(),
            used: 0,
        };
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(vulkan.queue_family);
        // SAFETY: the device is alive. After a failure, the drop destroys what has been made.
        unsafe {
            let created = vulkan.device.create_command_pool(&info, None);
            pool.raw = created.map_err(failed("vkCreateCommandPool"))?;
            let created = vulkan.device.create_fence(&Default::default(), None);
            pool.fence = created.map_err(failed("vkCreateFence"))?;
        }
        Ok(pool)
    }

    /// Makes a closed pool as new, if its fence has been signalled, and tells whether it has.
    fn reset_if_finished(&mut self) -> Result<bool> {
        let device = &self.vulkan.device;
        // SAFETY: both are this pool's, and are reset only when their submissions have ended.
        unsafe {
            let status = device.get_fence_status(self.fence);
            if !status.map_err(failed("vkGetFenceStatus"))? {
                return Ok(false);
            }
            let reset = device.reset_command_pool(self.raw, vk::CommandPoolResetFlags::empty());
            reset.map_err(failed("vkResetCommandPool"))?;
            let reset = device.reset_fences(&[self.fence]);
            reset.map_err(failed("vkResetFences"))?;
        }
        self.used = 0;
        Ok(true)
    }

    /// The next command buffer, in its initial state.
    fn take(&mut self) -> Result<vk::CommandBuffer> {
        if self.used == self.buffers.len() {
            let device = &self.vulkan.device;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(self.raw)
                .command_buffer_count(1);
            let mut commands = vk::CommandBuffer::null();
            // ash's own method would allocate a `Vec`.
            let allocate = device.fp_v1_0().allocate_command_buffers;
            // SAFETY: the pool is borrowed exclusively, and there is room for one handle.
            let allocated = unsafe { allocate(device.handle(), &info, &mut commands) }.result();
            allocated.map_err(failed("vkAllocateCommandBuffers"))?;
            self.buffers.push(commands);
        }
        self.used += 1;
        Ok(self.buffers[self.used - 1])
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if refuse_forked_child().is_err() {
            return;
        }
        let device = &self.vulkan.device;
        // SAFETY: `self` owns both, and their submissions have ended, or the device is lost.
        // Destroying a null handle does nothing.
        unsafe {
            device.destroy_fence(self.fence, None);
            device.destroy_command_pool(self.raw, None);
        }
    }
}
