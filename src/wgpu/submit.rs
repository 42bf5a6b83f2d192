//! Submits Vulkan's barriers and semaphores through wgpu's queue.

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
        recorded.ok_or_else(|| {
            Error::graphics(
                "recording a barrier",
                ErrorKind::DeviceLost,
                "the wgpu device is lost",
            )
        })?;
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

    /// Submits `commands` between a wait and a signal, either of which may be left out.
    ///
    /// # Safety
    /// The semaphores outlive the commands. The signal for `wait` has been submitted, and `signal`
    /// is not signalled.
    pub(super) unsafe fn submit(
        &self,
        wait: Option<vk::Semaphore>,
        commands: impl IntoIterator<Item = wgpu::CommandBuffer>,
        signal: Option<vk::Semaphore>,
    ) -> Result<()> {
        const CALL: &str = "submitting to wgpu";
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
        let submitted = without_panic(CALL, || self.queue.submit(commands));

        // wgpu tells only its own handlers of a failed submission, which leaves the semaphores with
        // the queue.
        let queue = hal_queue()?;
        let wait_is_left = wait.is_some_and(|wait| queue.remove_wait_semaphore(wait));
        let signal_is_left = signal.is_some_and(|signal| queue.remove_signal_semaphore(signal));
        if wait_is_left || signal_is_left {
            return Err(Error::graphics(
                CALL,
                ErrorKind::DeviceLost,
                "the device is lost or destroyed",
            ));
        }
        // A panic was then a callback's, after the submission. An error would make the ring repeat
        // the semaphore operation, and hang the GPU.
        log_failure("run wgpu's callbacks", submitted.map(drop));
        Ok(())
    }

    /// Blocks until the device has finished all that was submitted.
    pub(super) fn wait_idle(&self) -> Result<()> {
        const CALL: &str = "waiting for wgpu";
        refuse_forked_child()?;
        let polled = without_panic(CALL, || {
            self.device.poll(wgpu::PollType::wait_indefinitely())
        })?;
        polled
            .map(drop)
            .map_err(|error| Error::graphics(CALL, ErrorKind::Other, error.to_string()))
    }
}

/// Turns a panic into an error. wgpu panics on a lost device, and runs the application's callbacks.
/// Neither may unwind through a hand-over or a drop.
fn without_panic<R>(call: &'static str, body: impl FnOnce() -> R) -> Result<R> {
    contain_panic(body).ok_or_else(|| {
        Error::graphics(
            call,
            ErrorKind::Other,
            "wgpu, or a callback that it ran, panicked",
        )
    })
}
