//! wgpu's part in a ring: raw barriers and semaphores, submitted through its own queue.

use super::interop::not_vulkan;
use super::object::RESTING_STATE;
use super::{WgpuInterop, WgpuObject};
use crate::error::{Error, Result, log_failure};
use crate::graphics::Transport;
use crate::ring::{Item, Parts, Renderer};
use crate::sys::refuse_forked_child;
use crate::vulkan::{Direction, SharedSlot, VulkanObject, record_transfer};
use ash::vk;
use wgpu::hal::api::Vulkan;

const RESTING_LAYOUT: vk::ImageLayout = vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL;

struct WgpuRing {
    slots: Vec<SharedSlot>,
    handles: Vec<Vec<VulkanObject>>,
    objects: Vec<Vec<WgpuObject>>,
    // Declared last, as it keeps the device alive.
    interop: WgpuInterop,
}

impl WgpuInterop {
    pub(super) fn ring_parts(&self, items: &[Item], count: usize) -> Result<Parts<WgpuObject>> {
        items
            .iter()
            .try_for_each(|item| WgpuObject::check(&self.device, item.0))?;
        let mut slots = SharedSlot::allocate(&self.vulkan, self.cuda(), items, count)?;
        let cuda = slots
            .iter()
            .map(|slot| slot.import(self.cuda()))
            .collect::<Result<_>>()?;
        // SAFETY: the objects are of this device, and each frame starts with a transfer to the
        // resting state.
        let objects: Vec<Vec<_>> = unsafe {
            let hal = self.device.as_hal::<Vulkan>().ok_or_else(not_vulkan)?;
            let adopt = |slot: &mut SharedSlot| {
                slot.objects
                    .iter_mut()
                    .map(|shared| WgpuObject::adopt(&self.device, &hal, shared))
                    .collect()
            };
            slots.iter_mut().map(adopt).collect()
        };
        let handles = slots.iter().map(SharedSlot::handles).collect();
        let ring = WgpuRing {
            slots,
            handles,
            objects: objects.clone(),
            interop: self.clone(),
        };
        self.queue.submit(
            (0..count)
                .map(|slot| ring.transfer(slot, Direction::Initialise))
                .collect::<Result<Vec<_>>>()?,
        );
        ring.wait()?;
        let (context, waits_on_host) = (self.cuda().clone(), self.waits_on_host());
        Ok(Parts {
            context,
            transport: Transport::Shared,
            waits_on_host,
            cuda,
            renderer: Box::new(ring),
            objects,
        })
    }
}

impl WgpuRing {
    fn encoder(&self) -> wgpu::CommandEncoder {
        self.interop
            .device
            .create_command_encoder(&Default::default())
    }

    /// wgpu allows no raw commands in an encoder that has its own.
    fn transfer(&self, slot: usize, direction: Direction) -> Result<wgpu::CommandBuffer> {
        let mut encoder = self.encoder();
        // SAFETY: the command buffer is being recorded, and dropping the ring waits for it before
        // the objects go.
        unsafe {
            encoder.as_hal_mut::<Vulkan, _, _>(|hal| {
                hal.map(|hal| {
                    record_transfer(
                        &self.interop.vulkan,
                        hal.raw_handle(),
                        &self.handles[slot],
                        direction,
                    )
                })
            })
        }
        .ok_or_else(|| Error::Graphics {
            call: "recording a barrier",
            reason: "the wgpu device is lost".into(),
        })?;
        Ok(encoder.finish())
    }

    /// Has wgpu bring the slot's textures to the layout that the release starts from.
    fn rest(&self, slot: usize) -> Option<wgpu::CommandBuffer> {
        let mut textures = self.objects[slot]
            .iter()
            .filter_map(WgpuObject::texture)
            .peekable();
        textures.peek()?;
        let mut encoder = self.encoder();
        let transitions = textures.map(|texture| wgpu::TextureTransition {
            texture,
            selector: None,
            state: RESTING_STATE,
        });
        encoder.transition_resources(std::iter::empty(), transitions);
        Some(encoder.finish())
    }

    fn hal_queue(&self) -> Result<impl std::ops::Deref<Target = wgpu::hal::vulkan::Queue> + '_> {
        // SAFETY: the queue is only told of semaphores, which outlive the submission.
        unsafe { self.interop.queue.as_hal::<Vulkan>() }.ok_or_else(not_vulkan)
    }

    /// Submits `commands` between a wait and a signal. On success both have reached the GPU.
    fn submit(
        &self,
        wait: Option<vk::Semaphore>,
        commands: [Option<wgpu::CommandBuffer>; 2],
        signal: Option<vk::Semaphore>,
    ) -> Result<()> {
        let queue = self.hal_queue()?;
        wait.inspect(|&wait| {
            queue.add_wait_semaphore(wait, None, vk::PipelineStageFlags::ALL_COMMANDS)
        });
        signal.inspect(|&signal| queue.add_signal_semaphore(signal, None));
        drop(queue);
        let submitted = contain("submitting to wgpu", || {
            self.interop.queue.submit(commands.into_iter().flatten())
        });
        // wgpu tells only its own handlers of a failed submission, which leaves the semaphores with
        // the queue.
        let queue = self.hal_queue()?;
        if wait.is_some_and(|wait| queue.remove_wait_semaphore(wait))
            | signal.is_some_and(|signal| queue.remove_signal_semaphore(signal))
        {
            return Err(Error::Graphics {
                call: "submitting to wgpu",
                reason: "the device is lost or destroyed".into(),
            });
        }
        // The panic was a callback's, after the submission. Repeating the semaphore operation would
        // hang the GPU.
        log_failure("run wgpu's callbacks", submitted.map(drop));
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        refuse_forked_child()?;
        let polled = contain("waiting for wgpu", || {
            self.interop
                .device
                .poll(wgpu::PollType::wait_indefinitely())
        })?;
        polled.map(drop).map_err(|error| Error::Graphics {
            call: "waiting for wgpu",
            reason: error.to_string(),
        })
    }
}

/// wgpu panics on a lost device, and runs the application's callbacks; neither may unwind through a
/// hand-over or a drop.
fn contain<R>(call: &'static str, body: impl FnOnce() -> R) -> Result<R> {
    crate::util::contain_panic(body).ok_or_else(|| Error::Graphics {
        call,
        reason: "wgpu, or a callback that it ran, panicked".into(),
    })
}

impl Renderer for WgpuRing {
    fn enter(&mut self, slot: usize, must_wait: bool, _: bool) -> Result<()> {
        let wait = self.slots[slot]
            .semaphores
            .first()
            .filter(|_| must_wait)
            .map(|semaphore| semaphore.raw);
        self.submit(
            wait,
            [
                Some(self.transfer(slot, Direction::Acquire(RESTING_LAYOUT))?),
                None,
            ],
            None,
        )
    }

    fn leave(&mut self, slot: usize, _: bool) -> Result<()> {
        let signal = self.slots[slot]
            .semaphores
            .get(1)
            .map(|semaphore| semaphore.raw);
        self.submit(
            None,
            [
                self.rest(slot),
                Some(self.transfer(slot, Direction::Release(RESTING_LAYOUT))?),
            ],
            signal,
        )?;
        if signal.is_some() {
            Ok(())
        } else {
            self.wait()
        }
    }
}

impl Drop for WgpuRing {
    fn drop(&mut self) {
        // wgpu does not know that the raw commands use the objects and the semaphores.
        log_failure("wait for a ring's last frame", self.wait());
    }
}
