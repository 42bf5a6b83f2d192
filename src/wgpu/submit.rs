//! Submits Vulkan's barriers and semaphores through wgpu's queue.
//!
//! wgpu reports most failures by a panic, and runs the application's callbacks. Neither may unwind
//! through a hand-over or a drop, so each call here contains them.

use super::interop::not_vulkan;
use super::object::RESTING_STATE;
use super::{WgpuInterop, WgpuObject};
use crate::error::{Error, ErrorKind, Result, log_failure};
use crate::sys::refuse_forked_child;
use crate::util::contain_panic;
use crate::vulkan::{OwnerChange, VulkanObject, record_owner_change};
use ash::vk;
use wgpu::hal::api::Vulkan;

impl WgpuInterop {
    /// Records a change of owner for `objects`, in an encoder of its own: wgpu allows no raw
    /// commands beside its own.
    ///
    /// # Safety
    /// The objects are of this device, and stay alive until the commands have run.
    pub(super) unsafe fn encode_owner_change(
        &self,
        objects: &[VulkanObject],
        change: OwnerChange,
    ) -> Result<wgpu::CommandBuffer> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        // SAFETY: the command buffer is being recorded, and the caller vouches for the objects.
        let recorded = unsafe {
            encoder.as_hal_mut::<Vulkan, _, _>(|hal| {
                hal.map(|hal| record_owner_change(&self.vulkan, hal.raw_handle(), objects, change))
            })
        };
        recorded.ok_or_else(|| device_lost("recording a barrier"))?;
        Ok(encoder.finish())
    }

    /// Has wgpu bring the textures among `objects`, if there are any, to the resting state.
    pub(super) fn encode_rest(&self, objects: &[WgpuObject]) -> Option<wgpu::CommandBuffer> {
        let mut textures = objects.iter().filter_map(WgpuObject::texture).peekable();
        textures.peek()?;
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let transitions = textures.map(|texture| wgpu::TextureTransition {
            texture,
            selector: None,
            state: RESTING_STATE,
        });
        encoder.transition_resources(std::iter::empty(), transitions);
        Some(encoder.finish())
    }

    /// Submits the commands that `encode` records between a wait and a signal, either of which may
    /// be left out. After an error, neither is to be counted on.
    ///
    /// # Safety
    /// The semaphores outlive the commands. The signal for `wait` has been submitted, and `signal`
    /// is not signalled.
    pub(super) unsafe fn submit<C: IntoIterator<Item = wgpu::CommandBuffer>>(
        &self,
        wait: Option<vk::Semaphore>,
        encode: impl FnOnce() -> Result<C>,
        signal: Option<vk::Semaphore>,
    ) -> Result<()> {
        const CALL: &str = "submitting to wgpu";
        let Some(commands) = contain_panic(encode).transpose()? else {
            return Err(self.failure(CALL));
        };
        // SAFETY: the queue is only told of semaphores, which the caller vouches for.
        let hal_queue = || unsafe { self.queue.as_hal::<Vulkan>() }.ok_or_else(not_vulkan);
        // wgpu's queue adds these to its next submission.
        let queue = hal_queue()?;
        if let Some(wait) = wait {
            queue.add_wait_semaphore(wait, None, vk::PipelineStageFlags::ALL_COMMANDS);
        }
        if let Some(signal) = signal {
            queue.add_signal_semaphore(signal, None);
        }
        drop(queue);
        let submitted = contain_panic(|| self.queue.submit(commands).is_some());

        // A submission that wgpu refuses leaves the semaphores with the queue.
        let queue = hal_queue()?;
        let wait_is_left = wait.is_some_and(|wait| queue.remove_wait_semaphore(wait));
        let signal_is_left = signal.is_some_and(|signal| queue.remove_signal_semaphore(signal));
        let has_failed = match submitted {
            Some(is_submitted) => !is_submitted,
            // wgpu's default error handler panics. So may a callback, after the submission: an
            // error would then make the ring repeat a semaphore operation, and hang the GPU. If
            // `vkQueueSubmit` has failed, the semaphores are gone, but wgpu has lost the device.
            None => wait_is_left || signal_is_left || self.is_lost(),
        };
        if has_failed {
            return Err(self.failure(CALL));
        }
        if submitted.is_none() {
            log_failure("run wgpu's callbacks", Err(panicked(CALL)));
        }
        Ok(())
    }

    /// Blocks until the device has finished all that was submitted.
    pub(super) fn wait_idle(&self) -> Result<()> {
        const CALL: &str = "waiting for wgpu";
        refuse_forked_child()?;
        match contain_panic(|| self.device.poll(wgpu::PollType::wait_indefinitely())) {
            Some(Ok(_)) => Ok(()),
            Some(Err(error)) => Err(Error::graphics(CALL, ErrorKind::Other, error.to_string())),
            None if self.is_lost() => Err(device_lost(CALL)),
            None => {
                // The callbacks run after the wait.
                log_failure("run wgpu's callbacks", Err(panicked(CALL)));
                Ok(())
            }
        }
    }

    /// Whether the device is lost or destroyed, so that wgpu submits nothing more.
    pub(super) fn is_lost(&self) -> bool {
        self.device.as_core().is_none_or(|core| !core.is_valid())
    }

    /// The error for a failure whose cause wgpu has told only to its own handlers.
    fn failure(&self, call: &'static str) -> Error {
        if self.is_lost() {
            return device_lost(call);
        }
        let reason = "wgpu refused it, and told its error handler why. Check that no object of a \
                      slot has been destroyed";
        Error::graphics(call, ErrorKind::Other, reason)
    }
}

pub(super) fn device_lost(call: &'static str) -> Error {
    let reason = "the wgpu device is lost or destroyed";
    Error::graphics(call, ErrorKind::DeviceLost, reason)
}

fn panicked(call: &'static str) -> Error {
    Error::graphics(call, ErrorKind::Other, "a callback that wgpu ran panicked")
}
