//! wgpu's part in a ring.

use super::sharing::SharingQueue;
use super::{WgpuInterop, WgpuObject, forget_discards};
#[cfg(doc)]
use crate::error::Error;
use crate::error::{Result, log_failure};
use crate::graphics::{Access, Transport, kind};
use crate::ring::{
    self, CopiedSlots, FrameConsumer, FrameProducer, FrameReceiver, FrameSender, Renderer,
    RingParts, Role, SlotSpec, TurnStart,
};
use crate::shared::ObjectDesc;
use crate::vulkan::{ExportedGroup, OwnerChange, SemaphoreKind, VulkanObject};

impl WgpuInterop {
    /// Makes a ring of `slots` zeroed slots, each holding `spec`, whose frames flow from CUDA to
    /// wgpu.
    ///
    /// Making a ring, and dropping its wgpu end, wait until the device is idle. Where a framework
    /// submits the draws, after a [`Frame`](crate::Frame) has ended, use
    /// [`copy_newest_finished`](Self::copy_newest_finished).
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] unless there are 1 to 1024 slots, each with objects that are
    ///   not empty.
    /// - [`Error::TooLarge`] if an object exceeds a limit of the device, and [`Error::Unsupported`]
    ///   if its format needs a feature that was not requested.
    /// - [`Error::Graphics`] if Vulkan cannot export an object, or fails. For a lack of memory or
    ///   of file descriptors, or a lost device, see its [`kind`](Error::kind).
    pub fn ring<S: SlotSpec>(
        &self,
        spec: S,
        slots: usize,
    ) -> Result<(FrameProducer<S::Kind>, FrameConsumer<WgpuObject>)> {
        ring::forward(&spec, slots, |descs, slots| self.ring_parts(descs, slots))
    }

    /// Makes a ring whose frames flow from wgpu to CUDA.
    ///
    /// # Errors
    /// As for [`ring`](Self::ring).
    pub fn reverse_ring<S: SlotSpec>(
        &self,
        spec: S,
        slots: usize,
    ) -> Result<(FrameSender<WgpuObject>, FrameReceiver<S::Kind>)> {
        ring::reverse(&spec, slots, |descs, slots| self.ring_parts(descs, slots))
    }

    fn ring_parts(&self, descs: &[ObjectDesc], count: usize) -> Result<RingParts<WgpuObject>> {
        let Some(link) = &self.link else {
            let make = |desc| self.create(desc, kind::Requirements::NONE, Access::ReadWrite);
            return CopiedSlots::ring_parts(self.cuda(), descs, count, make);
        };
        self.gpu.check_alive("allocating a ring")?;
        for &desc in descs {
            WgpuObject::check_desc(&self.gpu.device, desc)?;
        }
        let groups = ExportedGroup::allocate(
            &link.queue.vulkan,
            self.cuda(),
            descs,
            count,
            SemaphoreKind::Binary,
        )?;
        let cuda_slots = ExportedGroup::import_all(&groups, self.cuda())?;
        let slots = groups.into_iter().map(|group| self.adopt_slot(group));
        let ring = WgpuRing {
            slots: slots.collect::<Result<_>>()?,
            queue: link.queue.clone(),
        };
        let objects = ring.slots.iter().flat_map(WgpuSlot::handles);
        // SAFETY: the ring's drop waits for the commands before the objects go.
        let zeroing = unsafe {
            ring.queue
                .encode_owner_change(objects, OwnerChange::Initialise)?
        };
        self.gpu.submit([zeroing])?;
        self.gpu.wait_idle()?;
        Ok(RingParts {
            context: self.cuda().clone(),
            transport: Transport::Shared,
            waits_on_host: self.waits_on_host(),
            cuda_slots,
            objects: ring.slots.iter().map(|slot| slot.objects.clone()).collect(),
            renderer: Box::new(ring),
        })
    }

    fn adopt_slot(&self, group: ExportedGroup) -> Result<WgpuSlot> {
        // SAFETY: the objects are of this device. `ring_parts` zeroes them, and each turn starts
        // with a change to the resting state.
        let adopt = |exported| unsafe { WgpuObject::adopt(&self.gpu, exported) };
        Ok(WgpuSlot {
            objects: group.objects.iter().map(adopt).collect::<Result<_>>()?,
            group,
        })
    }
}

/// The wgpu side of a ring.
struct WgpuRing {
    slots: Vec<WgpuSlot>,
    // This is declared last because it keeps the device alive.
    queue: SharingQueue,
}

/// One slot's objects, as Vulkan and as wgpu know them.
struct WgpuSlot {
    group: ExportedGroup,
    objects: Vec<WgpuObject>,
}

impl WgpuSlot {
    fn handles(&self) -> impl Iterator<Item = VulkanObject> {
        self.group.objects.iter().map(|exported| exported.object)
    }

    fn textures(&self) -> impl Iterator<Item = &super::wgpu::Texture> + Clone {
        self.objects.iter().filter_map(WgpuObject::texture)
    }
}

impl Renderer for WgpuRing {
    fn begin_turn(&mut self, start: TurnStart) -> Result<()> {
        let slot = &self.slots[start.slot];
        let wait = slot.group.semaphore_to_wait_for(start.is_signalled);
        // SAFETY: the ring's drop waits for the commands, and there is a wait only if CUDA's signal
        // has been submitted.
        unsafe { self.queue.acquire_objects(slot.handles(), wait) }
    }

    fn begin_loan(&mut self, slot: usize) {
        for texture in self.slots[slot].textures() {
            // SAFETY: the texture was zeroed when it was made.
            unsafe { forget_discards(texture) };
        }
    }

    fn end_turn(&mut self, slot: usize, _: Role) -> Result<()> {
        let slot = &self.slots[slot];
        let signal = slot.group.semaphore_to_signal();
        // SAFETY: the ring's drop waits for the commands, and CUDA waited for the last signal before
        // it passed the slot on.
        unsafe {
            self.queue
                .release_objects(slot.handles(), slot.textures(), signal)
        }
    }
}

impl Drop for WgpuRing {
    fn drop(&mut self) {
        // wgpu does not know that the raw commands use the objects and the semaphores.
        log_failure("wait for a ring's last frame", self.queue.gpu.wait_idle());
    }
}
