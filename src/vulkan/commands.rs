//! Records the crate's own command buffers, and submits them to a queue.

use super::barriers::{ALL_STAGES, OwnerChange, record_owner_change};
use super::device::VulkanDevice;
use super::{ExportedGroup, VulkanObject, failed};
use crate::error::Result;
use crate::sys::refuse_forked_child;
use crate::util::lock;
use ash::vk;
use std::sync::{Arc, Mutex};

/// A Vulkan queue and its device.
///
/// Vulkan allows one thread at a time on a queue. The lock keeps the crate's own calls apart, and
/// the user has promised to stay away during them.
pub(crate) struct VulkanQueue {
    pub vulkan: Arc<VulkanDevice>,
    raw: Mutex<vk::Queue>,
}

impl VulkanQueue {
    pub(super) fn new(vulkan: VulkanDevice, raw: vk::Queue) -> Arc<Self> {
        Arc::new(Self {
            vulkan: Arc::new(vulkan),
            raw: Mutex::new(raw),
        })
    }

    /// Zeroes new objects, leaves them to CUDA, and waits until that is done.
    pub fn initialise(&self, groups: &[ExportedGroup]) -> Result<()> {
        let mut pool = CommandPool::new(&self.vulkan)?;
        let objects = groups.iter().flat_map(ExportedGroup::handles);
        // SAFETY: the groups and the pool outlive the wait, and no semaphore is involved.
        unsafe {
            let commands = pool.record_owner_change(objects, OwnerChange::Initialise)?;
            self.submit(None, &[commands], None)?;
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
        // SAFETY: the caller's promises are the same.
        unsafe { self.submit_raw(&[info], vk::Fence::null()) }
    }

    /// Calls `vkQueueSubmit`.
    ///
    /// # Safety
    /// The arguments are valid for that.
    pub unsafe fn submit_raw(
        &self,
        batches: &[vk::SubmitInfo<'_>],
        fence: vk::Fence,
    ) -> Result<()> {
        let queue = lock(&self.raw);
        // SAFETY: the queue is locked, and the caller vouches for the rest.
        unsafe { self.vulkan.device.queue_submit(*queue, batches, fence) }
            .map_err(failed("vkQueueSubmit"))
    }

    /// Makes a fence that is signalled after all that has been submitted. The caller destroys it.
    pub(super) fn fence(&self) -> Result<vk::Fence> {
        let device = &self.vulkan.device;
        // SAFETY: the device is alive, and the fence is new, and destroyed only if it is unused.
        unsafe {
            let created = device.create_fence(&Default::default(), None);
            let fence = created.map_err(failed("vkCreateFence"))?;
            let submitted = self.submit_raw(&[], fence);
            submitted.inspect_err(|_| device.destroy_fence(fence, None))?;
            Ok(fence)
        }
    }

    pub fn wait_idle(&self) -> Result<()> {
        let queue = lock(&self.raw);
        // SAFETY: the queue is locked.
        unsafe { self.vulkan.device.queue_wait_idle(*queue) }.map_err(failed("vkQueueWaitIdle"))
    }
}

/// The barriers with which the queue gets objects and gives them up. They are recorded once.
pub(super) struct HandOverCommands {
    pub acquire: vk::CommandBuffer,
    pub release: vk::CommandBuffer,
}

/// The owner of command buffers for one queue. Its holder drops it only when they have run.
pub(super) struct CommandPool {
    vulkan: Arc<VulkanDevice>,
    raw: vk::CommandPool,
}

impl CommandPool {
    pub fn new(vulkan: &Arc<VulkanDevice>) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(vulkan.queue_family);
        // SAFETY: the device is alive.
        let created = unsafe { vulkan.device.create_command_pool(&info, None) };
        Ok(Self {
            raw: created.map_err(failed("vkCreateCommandPool"))?,
            vulkan: vulkan.clone(),
        })
    }

    /// Has `record` fill a command buffer, which may then be submitted any number of times.
    pub fn record(
        &mut self,
        record: impl FnOnce(&VulkanDevice, vk::CommandBuffer),
    ) -> Result<vk::CommandBuffer> {
        let vulkan = &self.vulkan;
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

    /// Records a change of owner for `objects`.
    ///
    /// # Safety
    /// They are of this device, and stay alive until the commands have run.
    pub unsafe fn record_owner_change(
        &mut self,
        objects: impl IntoIterator<Item = VulkanObject>,
        change: OwnerChange,
    ) -> Result<vk::CommandBuffer> {
        // SAFETY: the buffer is being recorded, and the caller vouches for the objects.
        self.record(|vulkan, commands| unsafe {
            record_owner_change(vulkan, commands, objects, change)
        })
    }

    /// Records the barriers of both hand-overs of `objects`, whose images the queue has in the
    /// `GENERAL` layout.
    ///
    /// # Safety
    /// As for [`record_owner_change`](Self::record_owner_change).
    pub unsafe fn record_hand_overs(
        &mut self,
        objects: &[VulkanObject],
    ) -> Result<HandOverCommands> {
        // SAFETY: the caller's promises are the same.
        let mut record =
            |change| unsafe { self.record_owner_change(objects.iter().copied(), change) };
        Ok(HandOverCommands {
            acquire: record(OwnerChange::Acquire(vk::ImageLayout::GENERAL))?,
            release: record(OwnerChange::Release(vk::ImageLayout::GENERAL))?,
        })
    }
}

impl Drop for CommandPool {
    fn drop(&mut self) {
        if refuse_forked_child().is_err() {
            return;
        }
        let device = &self.vulkan.device;
        // SAFETY: `self` owns the pool, and its commands have run, or the device is lost.
        unsafe { device.destroy_command_pool(self.raw, None) };
    }
}
