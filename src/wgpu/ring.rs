//! wgpu's part in a ring.

use super::interop::not_vulkan;
use super::object::RESTING_LAYOUT;
use super::submit::device_lost;
use super::{WgpuInterop, WgpuObject};
#[cfg(doc)]
use crate::error::Error;
use crate::error::{Result, log_failure};
use crate::graphics::Transport;
use crate::ring::{
    self, FrameConsumer, FrameProducer, FrameReceiver, FrameSender, Renderer, RingParts, Role,
    SlotSpec, TurnStart,
};
use crate::shared::ObjectDesc;
use crate::vulkan::{ExportedGroup, OwnerChange, VulkanObject};
use wgpu::hal::api::Vulkan;

impl WgpuInterop {
    /// Makes a ring of `slots` zeroed slots, each holding `spec`, whose frames flow from CUDA to
    /// wgpu.
    ///
    /// Making a ring, and dropping its wgpu end, wait until the device is idle.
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
        if self.is_lost() {
            return Err(device_lost("allocating a ring"));
        }
        for &desc in descs {
            WgpuObject::check_desc(&self.device, desc)?;
        }
        let groups = ExportedGroup::allocate(&self.vulkan, self.cuda(), descs, count)?;
        let cuda_slots = ExportedGroup::import_all(&groups, self.cuda())?;
        let slots = groups.into_iter().map(|group| self.adopt_slot(group));
        let ring = WgpuRing {
            slots: slots.collect::<Result<_>>()?,
            interop: self.clone(),
        };
        let zeroing = (0..count).map(|slot| ring.encode(slot, OwnerChange::Initialise));
        // SAFETY: no semaphore is involved.
        unsafe { self.submit(None, || zeroing.collect::<Result<Vec<_>>>(), None)? };
        self.wait_idle()?;
        Ok(RingParts {
            context: self.cuda().clone(),
            transport: Transport::Shared,
            waits_on_host: self.waits_on_host(),
            cuda_slots,
            objects: ring.slots.iter().map(|slot| slot.objects.clone()).collect(),
            renderer: Box::new(ring),
        })
    }

    fn adopt_slot(&self, mut group: ExportedGroup) -> Result<WgpuSlot> {
        // SAFETY: the objects are of this device. `ring_parts` zeroes them, and each turn starts
        // with a change to the resting state.
        let objects = unsafe {
            let hal = self.device.as_hal::<Vulkan>().ok_or_else(not_vulkan)?;
            let adopt = |exported| WgpuObject::adopt(&self.device, &hal, exported);
            group.objects.iter_mut().map(adopt).collect()
        };
        Ok(WgpuSlot {
            handles: group.handles(),
            group,
            objects,
        })
    }
}

/// The wgpu side of a ring.
struct WgpuRing {
    slots: Vec<WgpuSlot>,
    // This is declared last because it keeps the device alive.
    interop: WgpuInterop,
}

/// One slot's objects, as Vulkan and as wgpu know them.
struct WgpuSlot {
    group: ExportedGroup,
    /// The group's handles, listed once so that a frame need not.
    handles: Vec<VulkanObject>,
    objects: Vec<WgpuObject>,
}

impl WgpuRing {
    fn encode(&self, slot: usize, change: OwnerChange) -> Result<wgpu::CommandBuffer> {
        // SAFETY: the ring's drop waits for the commands before the objects go.
        unsafe {
            self.interop
                .encode_owner_change(&self.slots[slot].handles, change)
        }
    }
}

impl Renderer for WgpuRing {
    fn begin_turn(&mut self, start: TurnStart) -> Result<()> {
        let wait = self.slots[start.slot]
            .group
            .semaphore_to_wait_for(start.is_signalled);
        let encode = || Ok([self.encode(start.slot, OwnerChange::Acquire(RESTING_LAYOUT))?]);
        // SAFETY: the ring owns the semaphore, and there is a wait only if CUDA's signal has been
        // submitted.
        unsafe { self.interop.submit(wait, encode, None) }
    }

    fn begin_loan(&mut self, slot: usize) {
        // After `StoreOp::Discard`, wgpu would clear a texture at its next read, and with it CUDA's
        // frame. As it cannot clear one that it has not made, it would lose the device instead.
        for texture in self.slots[slot]
            .objects
            .iter()
            .filter_map(WgpuObject::texture)
        {
            // SAFETY: the texture was zeroed when it was made.
            unsafe { texture.mark_externally_initialized() };
        }
    }

    fn end_turn(&mut self, slot: usize, _: Role) -> Result<()> {
        let signal = self.slots[slot].group.semaphore_to_signal();
        let encode = || {
            let rest = self.interop.encode_rest(&self.slots[slot].objects);
            let release = self.encode(slot, OwnerChange::Release(RESTING_LAYOUT))?;
            Ok(rest.into_iter().chain([release]))
        };
        // SAFETY: the ring owns the semaphore, and CUDA waited for the last signal before it passed
        // the slot on.
        unsafe { self.interop.submit(None, encode, signal)? };
        if signal.is_none() {
            self.interop.wait_idle()?;
        }
        Ok(())
    }
}

impl Drop for WgpuRing {
    fn drop(&mut self) {
        // wgpu does not know that the raw commands use the objects and the semaphores.
        log_failure("wait for a ring's last frame", self.interop.wait_idle());
    }
}
