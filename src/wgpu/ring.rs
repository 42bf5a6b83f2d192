//! wgpu's part in a ring: raw barriers and semaphores, submitted through its own queue.

use super::interop::not_vulkan;
use super::object::RESTING_STATE;
use super::{WgpuInterop, WgpuObject};
use crate::external::ring::{Item, Parts, Renderer};
use crate::vulkan::{Direction, SharedSlot, VulkanObject, record_transfer};
use crate::{Error, Result, Transport};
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
        items.iter().try_for_each(|item| WgpuObject::check(&self.device, item.0))?;
        let mut slots = SharedSlot::allocate(&self.vulkan, self.cuda(), items, count)?;
        let cuda = slots.iter().map(|slot| slot.import(self.cuda())).collect::<Result<_>>()?;
        // SAFETY: the objects are of this device, and each frame starts with a transfer to the resting state.
        let objects: Vec<Vec<_>> = unsafe {
            let hal = self.device.as_hal::<Vulkan>().ok_or_else(not_vulkan)?;
            let adopt = |slot: &mut SharedSlot| {
                slot.objects.iter_mut().map(|shared| WgpuObject::adopt(&self.device, &hal, shared)).collect()
            };
            slots.iter_mut().map(adopt).collect()
        };
        let handles = slots.iter().map(SharedSlot::handles).collect();
        let ring = WgpuRing { slots, handles, objects: objects.clone(), interop: self.clone() };
        self.queue
            .submit((0..count).map(|slot| ring.transfer(slot, Direction::Initialise)).collect::<Result<Vec<_>>>()?);
        ring.wait()?;
        let (context, waits_on_host) = (self.cuda().clone(), self.waits_on_host());
        Ok(Parts { context, transport: Transport::Shared, waits_on_host, cuda, renderer: Box::new(ring), objects })
    }
}

impl WgpuRing {
    fn encoder(&self) -> wgpu::CommandEncoder {
        self.interop.device.create_command_encoder(&Default::default())
    }

    /// wgpu allows no raw commands in an encoder that has its own.
    fn transfer(&self, slot: usize, direction: Direction) -> Result<wgpu::CommandBuffer> {
        let mut encoder = self.encoder();
        // SAFETY: the command buffer is being recorded, and dropping the ring waits for it before the objects go.
        unsafe {
            encoder.as_hal_mut::<Vulkan, _, _>(|hal| {
                hal.map(|hal| record_transfer(&self.interop.vulkan, hal.raw_handle(), &self.handles[slot], direction))
            })
        }
        .ok_or_else(|| Error::Graphics { call: "recording a barrier", reason: "the wgpu device is lost".into() })?;
        Ok(encoder.finish())
    }

    /// Has wgpu bring the slot's textures to the layout that the release starts from.
    fn rest(&self, slot: usize) -> Option<wgpu::CommandBuffer> {
        let mut textures = self.objects[slot].iter().filter_map(WgpuObject::texture).peekable();
        textures.peek()?;
        let mut encoder = self.encoder();
        let transitions =
            textures.map(|texture| wgpu::TextureTransition { texture, selector: None, state: RESTING_STATE });
        encoder.transition_resources(std::iter::empty(), transitions);
        Some(encoder.finish())
    }

    /// Submits `commands` with what `attach` adds to the submission.
    fn submit(
        &self,
        commands: [Option<wgpu::CommandBuffer>; 2],
        attach: impl FnOnce(&wgpu::hal::vulkan::Queue),
    ) -> Result<()> {
        // SAFETY: the queue is only told of semaphores, which outlive the submission.
        attach(&*unsafe { self.interop.queue.as_hal::<Vulkan>() }.ok_or_else(not_vulkan)?);
        self.interop.queue.submit(commands.into_iter().flatten());
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        let polled = self.interop.device.poll(wgpu::PollType::wait_indefinitely());
        polled.map(drop).map_err(|error| Error::Graphics { call: "waiting for wgpu", reason: error.to_string() })
    }
}

impl Renderer for WgpuRing {
    fn enter(&mut self, slot: usize, must_wait: bool, _: bool) -> Result<()> {
        let semaphore = self.slots[slot].semaphores.first().filter(|_| must_wait);
        self.submit([Some(self.transfer(slot, Direction::Acquire(RESTING_LAYOUT))?), None], |queue| {
            if let Some(semaphore) = semaphore {
                queue.add_wait_semaphore(semaphore.raw, None, vk::PipelineStageFlags::ALL_COMMANDS);
            }
        })
    }

    fn leave(&mut self, slot: usize, _: bool) -> Result<()> {
        let commands = [self.rest(slot), Some(self.transfer(slot, Direction::Release(RESTING_LAYOUT))?)];
        match self.slots[slot].semaphores.get(1) {
            Some(semaphore) => self.submit(commands, |queue| queue.add_signal_semaphore(semaphore.raw, None)),
            None => self.submit(commands, |_| ()).and_then(|()| self.wait()),
        }
    }
}

impl Drop for WgpuRing {
    fn drop(&mut self) {
        // wgpu does not know that the raw commands use the objects and the semaphores.
        crate::error::log_failure("wait for a ring's last frame", self.wait());
    }
}
