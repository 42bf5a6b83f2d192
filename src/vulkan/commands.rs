//! Records the crate's own command buffers, and submits them to a queue.

use super::barriers::{ALL_STAGES, OwnerChange, record_owner_change};
use super::device::VulkanDevice;
use super::{ExportedGroup, failed};
use crate::error::{Result, log_failure};
use crate::sys::refuse_forked_child;
use crate::util::lock;
use ash::vk;
use std::sync::{Arc, Mutex};

/// A Vulkan queue and its device.
///
/// Vulkan allows one thread at a time on a queue. The lock keeps the crate's own calls apart, and
/// the user has promised to stay away during them.
pub(super) struct VulkanQueue {
    pub vulkan: Arc<VulkanDevice>,
    raw: Mutex<vk::Queue>,
}

impl VulkanQueue {
    pub fn new(vulkan: VulkanDevice, raw: vk::Queue) -> Arc<Self> {
        Arc::new(Self {
            vulkan: Arc::new(vulkan),
            raw: Mutex::new(raw),
        })
    }

    /// Zeroes new objects, leaves them to CUDA, and waits until that is done.
    pub fn initialise(self: &Arc<Self>, groups: &[ExportedGroup]) -> Result<()> {
        let mut pool = CommandPool::new(self)?;
        for group in groups {
            // SAFETY: the groups are borrowed for longer than the pool lives, and no semaphore is
            // involved.
            unsafe {
                let commands = pool.record_owner_change(group, OwnerChange::Initialise)?;
                pool.submit(None, commands, None)?;
            }
        }
        self.wait_idle()
    }

    /// Submits `commands` between a wait and a signal, either of which may be left out.
    ///
    /// # Safety
    /// All are of this device, and stay alive until they have run. The signal for `wait` has been
    /// submitted, and `signal` is not signalled.
    pub unsafe fn submit(
        &self,
        wait: Option<vk::Semaphore>,
        commands: &[vk::CommandBuffer],
        signal: Option<vk::Semaphore>,
    ) -> Result<()> {
        // Both of the first two calls set the number of waits, so the semaphores must come second.
        let info = vk::SubmitInfo::default()
            .wait_dst_stage_mask(&[ALL_STAGES])
            .wait_semaphores(wait.as_slice())
            .command_buffers(commands)
            .signal_semaphores(signal.as_slice());
        let device = &self.vulkan.device;
        let queue = lock(&self.raw);
        // SAFETY: the queue is locked, and the caller vouches for the rest.
        unsafe { device.queue_submit(*queue, &[info], vk::Fence::null()) }
            .map_err(failed("vkQueueSubmit"))
    }

    pub fn wait_idle(&self) -> Result<()> {
        let queue = lock(&self.raw);
        // SAFETY: the queue is locked.
        unsafe { self.vulkan.device.queue_wait_idle(*queue) }.map_err(failed("vkQueueWaitIdle"))
    }
}

/// The owner of command buffers for one queue. Dropping it waits for that queue, and frees them.
pub(super) struct CommandPool {
    queue: Arc<VulkanQueue>,
    raw: vk::CommandPool,
}

impl CommandPool {
    pub fn new(queue: &Arc<VulkanQueue>) -> Result<Self> {
        let vulkan = &queue.vulkan;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(vulkan.queue_family);
        // SAFETY: the device is alive.
        let created = unsafe { vulkan.device.create_command_pool(&info, None) };
        Ok(Self {
            raw: created.map_err(failed("vkCreateCommandPool"))?,
            queue: queue.clone(),
        })
    }

    /// Has `record` fill a command buffer, which may then be submitted any number of times.
    pub fn record(
        &mut self,
        record: impl FnOnce(&VulkanDevice, vk::CommandBuffer),
    ) -> Result<vk::CommandBuffer> {
        let vulkan = &self.queue.vulkan;
        let device = &vulkan.device;
        let allocate = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.raw)
            .command_buffer_count(1);
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
        // SAFETY: the pool is borrowed exclusively, and the buffer is new.
        unsafe {
            let commands = device
                .allocate_command_buffers(&allocate)
                .map_err(failed("vkAllocateCommandBuffers"))?[0];
            device
                .begin_command_buffer(commands, &begin)
                .map_err(failed("vkBeginCommandBuffer"))?;
            record(vulkan, commands);
            device
                .end_command_buffer(commands)
                .map_err(failed("vkEndCommandBuffer"))?;
            Ok(commands)
        }
    }

    /// Records a change of owner for the objects of `group`.
    ///
    /// # Safety
    /// `group` outlives `self`.
    pub unsafe fn record_owner_change(
        &mut self,
        group: &ExportedGroup,
        change: OwnerChange,
    ) -> Result<vk::CommandBuffer> {
        // SAFETY: the buffer is being recorded, and has run by the time that `self` is dropped.
        self.record(|vulkan, commands| unsafe {
            record_owner_change(vulkan, commands, &group.handles(), change)
        })
    }

    /// Submits `commands` between a wait and a signal, either of which may be left out.
    ///
    /// # Safety
    /// `commands` is from this pool. The signal for `wait` has been submitted, and `signal` is not
    /// signalled.
    pub unsafe fn submit(
        &self,
        wait: Option<vk::Semaphore>,
        commands: vk::CommandBuffer,
        signal: Option<vk::Semaphore>,
    ) -> Result<()> {
        // SAFETY: the pool's drop waits for the commands, and the caller vouches for the rest.
        unsafe { self.queue.submit(wait, &[commands], signal) }
    }
}

impl Drop for CommandPool {
    fn drop(&mut self) {
        if refuse_forked_child().is_err() {
            return;
        }
        log_failure("wait for a Vulkan queue", self.queue.wait_idle());
        let device = &self.queue.vulkan.device;
        // SAFETY: `self` owns the pool, and its commands have run, or the device is lost.
        unsafe { device.destroy_command_pool(self.raw, None) };
    }
}
