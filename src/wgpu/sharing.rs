//! Submits Vulkan's barriers and semaphores through wgpu's queue, while other threads may submit too.
//!
//! A semaphore cannot be passed to a submission. It is staged with the queue, and goes with the next
//! one, which may be another thread's. Both hand-overs are ordered so that this does no harm:
//!
//! - A wait is staged before the barriers are submitted. An earlier submission that takes it holds
//!   up the barriers too, as a queue runs in order.
//! - A signal is staged only after the barriers have been submitted, and an empty submission follows.
//!   Whichever takes it comes after them.

use super::adapter::not_vulkan;
use super::gpu::{Gpu, device_lost};
use super::object::{RESTING_LAYOUT, RESTING_STATE};
use super::wgpu;
use crate::driver::Device;
use crate::error::{Error, ErrorKind, Result, log_failure};
use crate::vulkan::{
    OwnerChange, SEMAPHORE_EXTENSION, VulkanDevice, VulkanObject, cuda_device, record_owner_change,
};
use ash::vk;
use std::ops::Deref;
use std::sync::Arc;
use wgpu::hal::api::Vulkan;

/// The queue of a wgpu device that CUDA can share with, and the Vulkan device below it.
#[derive(Clone)]
pub(super) struct SharingQueue {
    pub vulkan: Arc<VulkanDevice>,
    pub gpu: Gpu,
}

impl SharingQueue {
    /// Reaches through to the Vulkan device, and finds the same GPU in CUDA.
    pub fn new(gpu: &Gpu) -> Result<(Self, Device)> {
        // SAFETY: the handles are wgpu's, which `Self` keeps alive and does not destroy.
        unsafe {
            let hal = gpu.device.as_hal::<Vulkan>().ok_or_else(not_vulkan)?;
            let instance = hal.shared_instance().raw_instance();
            let device = cuda_device(instance, hal.raw_physical_device())?;
            let mut vulkan = VulkanDevice::new(
                instance,
                hal.raw_physical_device(),
                hal.raw_device(),
                hal.queue_family_index(),
            )?;
            vulkan.has_semaphores &= hal
                .enabled_device_extensions()
                .contains(&SEMAPHORE_EXTENSION);
            // Others enable those extensions too, as for DLSS, and perhaps not their feature. And a
            // pass needs a dispatch of wgpu's, which WebGL's limits do not allow.
            let can_dispatch = gpu.device.limits().max_compute_invocations_per_workgroup > 0;
            if !vulkan.has_semaphores || !can_dispatch {
                vulkan.kernels = None;
            }
            // wgpu binds an empty slice of a vertex or index buffer just after the buffer's end.
            vulkan.buffer_padding = wgpu::COPY_BUFFER_ALIGNMENT;
            let this = Self {
                vulkan: Arc::new(vulkan),
                gpu: gpu.clone(),
            };
            Ok((this, device))
        }
    }

    fn hal_queue(&self) -> Result<impl Deref<Target = wgpu::hal::vulkan::Queue> + use<>> {
        // SAFETY: the queue is only told of semaphores, which each caller vouches for.
        unsafe { self.gpu.queue.as_hal::<Vulkan>() }.ok_or_else(not_vulkan)
    }

    /// Records a change of owner for `objects`, in an encoder of its own: wgpu allows no raw
    /// commands beside its own.
    ///
    /// # Safety
    /// The objects are of this device, and stay alive until the commands have run.
    pub unsafe fn encode_owner_change(
        &self,
        objects: impl IntoIterator<Item = VulkanObject>,
        change: OwnerChange,
    ) -> Result<wgpu::CommandBuffer> {
        self.gpu.encode(|encoder| {
            // SAFETY: the command buffer is being recorded, and the caller vouches for the objects.
            let recorded = unsafe {
                encoder.as_hal_mut::<Vulkan, _, _>(|hal| {
                    hal.map(|hal| {
                        record_owner_change(&self.vulkan, hal.raw_handle(), objects, change)
                    })
                })
            };
            recorded.ok_or_else(|| device_lost("recording a barrier"))
        })
    }

    /// Has wgpu record what brings `textures` to the state in which they are handed over, if there are
    /// any.
    fn encode_rest<'a>(
        &self,
        textures: impl Iterator<Item = &'a wgpu::Texture>,
    ) -> Result<Option<wgpu::CommandBuffer>> {
        let mut transitions = textures
            .map(|texture| wgpu::TextureTransition {
                texture,
                selector: None,
                state: RESTING_STATE,
            })
            .peekable();
        if transitions.peek().is_none() {
            return Ok(None);
        }
        let rest = self.gpu.encode(|encoder| {
            encoder.transition_resources(std::iter::empty(), transitions);
            Ok(())
        });
        rest.map(Some)
    }

    /// Releases `objects` to CUDA. It then signals, or without a semaphore waits on the host. After
    /// an error, it has not released them, or the device is lost.
    ///
    /// # Safety
    /// The objects and the semaphore outlive the commands. `textures` are the images among the objects,
    /// as wgpu knows them. `signal` is not signalled.
    pub unsafe fn release_objects<'a>(
        &self,
        objects: impl IntoIterator<Item = VulkanObject>,
        mut textures: impl Iterator<Item = &'a wgpu::Texture> + Clone,
        signal: Option<vk::Semaphore>,
    ) -> Result<()> {
        let rest = self.encode_rest(textures.clone())?;
        // SAFETY: the caller vouches for the objects.
        let release =
            unsafe { self.encode_owner_change(objects, OwnerChange::Release(RESTING_LAYOUT))? };
        // Each submission costs the GPU some microseconds, so these two share one.
        match self.gpu.submit(rest.into_iter().chain([release])) {
            Err(error) if textures.any(is_destroyed) => return Err(error),
            submitted => outcome(submitted, false)?,
        }
        let Some(signal) = signal else {
            return self.gpu.wait_idle();
        };
        self.hal_queue()?.add_signal_semaphore(signal, None);
        let submitted = self.gpu.submit([]);
        let is_left = self.hal_queue()?.remove_signal_semaphore(signal);
        outcome(submitted, is_left)
    }

    /// Acquires `objects` from CUDA, after a wait if there is one. After an error, it has
    /// not waited, or the device is lost.
    ///
    /// # Safety
    /// The objects and the semaphore outlive the commands. The signal for `wait` has been submitted.
    pub unsafe fn acquire_objects(
        &self,
        objects: impl IntoIterator<Item = VulkanObject>,
        wait: Option<vk::Semaphore>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the objects.
        let acquire =
            unsafe { self.encode_owner_change(objects, OwnerChange::Acquire(RESTING_LAYOUT))? };
        let Some(wait) = wait else {
            return outcome(self.gpu.submit([acquire]), false);
        };
        let stages = vk::PipelineStageFlags::ALL_COMMANDS;
        self.hal_queue()?.add_wait_semaphore(wait, None, stages);
        let submitted = self.gpu.submit([acquire]);
        let is_left = self.hal_queue()?.remove_wait_semaphore(wait);
        outcome(submitted, is_left)
    }
}

/// Tells whether a submission of barriers for live objects was made. `is_left` says whether its
/// semaphore was still staged afterwards.
///
/// wgpu finds no fault in such a submission. So unless the device is lost, an error is that of one
/// which a callback made afterwards. Returning that would have the semaphore operation repeated, which
/// hangs the GPU.
fn outcome(submitted: Result<()>, is_left: bool) -> Result<()> {
    match submitted {
        Ok(()) if is_left => {
            let reason = "wgpu panicked before it had submitted a semaphore";
            Err(Error::graphics(
                "submitting to wgpu",
                ErrorKind::Other,
                reason,
            ))
        }
        Err(error) if !is_left && error.kind() != ErrorKind::DeviceLost => {
            log_failure("run wgpu's callbacks", Err(error));
            Ok(())
        }
        submitted => submitted,
    }
}

/// Whether the application has called `destroy` on a texture, which makes wgpu refuse a barrier for it.
fn is_destroyed(texture: &wgpu::Texture) -> bool {
    // SAFETY: the handle is not used.
    unsafe { texture.as_hal::<Vulkan>() }.is_none()
}
