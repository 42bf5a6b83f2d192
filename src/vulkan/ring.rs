//! Vulkan's part in a ring: barriers and semaphores, submitted to the application's queue.

use super::commands::{CommandPool, HandOverCommands, VulkanQueue};
use super::{ExportedGroup, SemaphoreKind, VulkanInterop, VulkanObject};
#[cfg(doc)]
use crate::error::Error;
use crate::error::{Result, log_failure};
use crate::graphics::Transport;
use crate::ring::{
    self, FrameConsumer, FrameProducer, FrameReceiver, FrameSender, Renderer, RingParts, Role,
    SlotSpec, TurnStart,
};
use crate::shared::ObjectDesc;
use crate::sys::refuse_forked_child;
use std::sync::Arc;

impl VulkanInterop {
    /// Makes a ring of `slots` zeroed slots, each holding `spec`, whose frames flow from CUDA to
    /// Vulkan.
    ///
    /// Making a ring, and dropping its Vulkan end, wait until the queue is idle.
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] unless there are 1 to 1024 slots, each with objects that are
    ///   not empty.
    /// - [`Error::TooLarge`] if an object exceeds a limit of the GPU.
    /// - [`Error::Graphics`] if Vulkan cannot export an object, or fails. For a lack of memory or
    ///   of file descriptors, see its [`kind`](Error::kind).
    pub fn ring<S: SlotSpec>(
        &self,
        spec: S,
        slots: usize,
    ) -> Result<(FrameProducer<S::Kind>, FrameConsumer<VulkanObject>)> {
        ring::forward(&spec, slots, |descs, slots| self.ring_parts(descs, slots))
    }

    /// Makes a ring whose frames flow from Vulkan to CUDA.
    ///
    /// # Errors
    /// As for [`ring`](Self::ring).
    pub fn reverse_ring<S: SlotSpec>(
        &self,
        spec: S,
        slots: usize,
    ) -> Result<(FrameSender<VulkanObject>, FrameReceiver<S::Kind>)> {
        ring::reverse(&spec, slots, |descs, slots| self.ring_parts(descs, slots))
    }

    fn ring_parts(&self, descs: &[ObjectDesc], count: usize) -> Result<RingParts<VulkanObject>> {
        let slots = ExportedGroup::allocate(
            &self.queue.vulkan,
            self.cuda(),
            descs,
            count,
            SemaphoreKind::Binary,
        )?;
        self.queue.initialise(&slots)?;
        let mut ring = VulkanRing {
            queue: self.queue.clone(),
            pool: CommandPool::new(&self.queue.vulkan)?,
            commands: Vec::new(),
            slots,
        };
        for slot in &ring.slots {
            // SAFETY: the ring's drop waits for the queue before the slots go.
            let commands = unsafe { ring.pool.record_hand_overs(&slot.handles())? };
            ring.commands.push(commands);
        }
        Ok(RingParts {
            context: self.cuda().clone(),
            transport: Transport::Shared,
            waits_on_host: false,
            cuda_slots: ExportedGroup::import_all(&ring.slots, self.cuda())?,
            objects: ring.slots.iter().map(ExportedGroup::handles).collect(),
            renderer: Box::new(ring),
        })
    }
}

/// The Vulkan side of a ring.
struct VulkanRing {
    queue: Arc<VulkanQueue>,
    pool: CommandPool,
    commands: Vec<HandOverCommands>,
    slots: Vec<ExportedGroup>,
}

impl Renderer for VulkanRing {
    fn begin_turn(&mut self, start: TurnStart) -> Result<()> {
        let wait = self.slots[start.slot].semaphore_to_wait_for(start.is_signalled);
        let acquire = self.commands[start.slot].acquire;
        // SAFETY: there is a wait only if CUDA's signal has been submitted, and the ring's drop
        // waits for the queue.
        unsafe { self.queue.submit(wait, &[acquire], None) }
    }

    fn end_turn(&mut self, slot: usize, _: Role) -> Result<()> {
        let signal = self.slots[slot].semaphore_to_signal();
        // SAFETY: CUDA waited for the last signal before it passed the slot on, and the ring's drop
        // waits for the queue.
        unsafe {
            self.queue
                .submit(None, &[self.commands[slot].release], signal)
        }
    }
}

impl Drop for VulkanRing {
    fn drop(&mut self) {
        if refuse_forked_child().is_ok() {
            log_failure("wait for a Vulkan queue", self.queue.wait_idle());
        }
    }
}
