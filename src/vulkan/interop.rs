use super::commands::{Commands, Direction, Queue};
use super::device::{self, MEMORY_EXTENSION, SEMAPHORE_EXTENSION, VulkanDevice};
use super::{SharedSlot, VulkanObject};
use crate::driver::{Context, Device};
use crate::error::Result;
use crate::graphics::Transport;
use crate::ring::{Item, Parts, Renderer, ring_methods};
use ash::vk;
use std::ffi::CStr;
use std::sync::{Arc, Mutex};

/// The link between one Vulkan queue and CUDA. Clones are cheap.
///
/// When a [`Frame`](crate::Frame) of its rings starts and ends, the semaphore operations and the
/// transfers of queue ownership are submitted to that queue. Submit the frame's own work to it in
/// between.
///
/// ```no_run
/// # use cuda_interop::{BufferSpec, Stream, VulkanInterop};
/// # fn run(vulkan: &VulkanInterop, stream: &Stream, submit_draw: fn(Option<ash::vk::Buffer>)) -> cuda_interop::Result<()> {
/// let (mut producer, mut consumer) = vulkan.ring(BufferSpec::<f32>::new(1024), 3)?;
/// producer.map(stream)?.view_mut()?.fill(stream, 1.0)?;
/// if let Some(frame) = consumer.take()? {
///     submit_draw(frame.object().buffer());
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct VulkanInterop {
    queue: Arc<Queue>,
    cuda: Context,
}

impl VulkanInterop {
    /// The extensions to enable on the device. The instance needs none, but Vulkan 1.1 or later.
    pub const DEVICE_EXTENSIONS: &[&CStr] = &[MEMORY_EXTENSION, SEMAPHORE_EXTENSION];

    /// The CUDA device with the same UUID. Use it to pick a physical device.
    ///
    /// # Safety
    /// `physical_device` is of `instance`, which is alive and for Vulkan 1.1 or later.
    pub unsafe fn cuda_device(
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
    ) -> Result<Device> {
        // SAFETY: the caller's promises are the same.
        unsafe { device::cuda_device(instance, physical_device) }
    }

    /// Connects a queue to the primary CUDA context of its GPU.
    ///
    /// # Safety
    /// - The handles belong together, are for Vulkan 1.1 or later, and outlive this value, its
    ///   clones and the Vulkan ends of their rings. The queue can do graphics or compute work.
    /// - No other thread uses the queue during a call on those or on a `Frame`, or while one is
    ///   dropped.
    /// - A slot's objects are used only by work that is submitted to this queue during their
    ///   `Frame`, which leaves each image in the `GENERAL` layout. The program does not destroy
    ///   them.
    pub unsafe fn new(
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
        device: &ash::Device,
        queue_family: u32,
        queue: vk::Queue,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the handles.
        let (vulkan, cuda) =
            unsafe { VulkanDevice::new(instance, physical_device, device, queue_family)? };
        if !vulkan.has_semaphores {
            return Err(device::missing(SEMAPHORE_EXTENSION));
        }
        Ok(Self {
            queue: Arc::new(Queue {
                vulkan: Arc::new(vulkan),
                raw: Mutex::new(queue),
            }),
            cuda,
        })
    }

    /// The CUDA context of its rings.
    pub fn cuda(&self) -> &Context {
        &self.cuda
    }

    ring_methods!(VulkanObject);

    fn ring_parts(&self, items: &[Item], count: usize) -> Result<Parts<VulkanObject>> {
        let slots = SharedSlot::allocate(&self.queue.vulkan, &self.cuda, items, count)?;
        Commands::initialise(&self.queue, &slots)?;
        let mut ring = VulkanRing {
            commands: Commands::new(&self.queue)?,
            transfers: Vec::new(),
            slots,
        };
        for slot in &ring.slots {
            // SAFETY: the ring drops its commands before its slots.
            let mut record = |direction| unsafe { ring.commands.record(slot, direction) };
            ring.transfers.push([
                record(Direction::Acquire(vk::ImageLayout::GENERAL))?,
                record(Direction::Release(vk::ImageLayout::GENERAL))?,
            ]);
        }
        Ok(Parts {
            context: self.cuda.clone(),
            transport: Transport::Shared,
            waits_on_host: false,
            cuda: ring
                .slots
                .iter()
                .map(|slot| slot.import(&self.cuda))
                .collect::<Result<_>>()?,
            objects: ring.slots.iter().map(SharedSlot::handles).collect(),
            renderer: Box::new(ring),
        })
    }
}

impl std::fmt::Debug for VulkanInterop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("VulkanInterop")
            .field("cuda", &self.cuda)
            .finish_non_exhaustive()
    }
}

struct VulkanRing {
    // Declared first: dropping it waits until the queue has finished with the slots.
    commands: Commands,
    /// Each slot's acquire and release.
    transfers: Vec<[vk::CommandBuffer; 2]>,
    slots: Vec<SharedSlot>,
}

impl Renderer for VulkanRing {
    fn enter(&mut self, slot: usize, must_wait: bool, _: bool) -> Result<()> {
        let wait = must_wait.then_some(self.slots[slot].semaphores[0].raw);
        // SAFETY: `must_wait` says that CUDA's signal has been submitted.
        unsafe { self.commands.submit(wait, self.transfers[slot][0], None) }
    }

    fn leave(&mut self, slot: usize, _: bool) -> Result<()> {
        // SAFETY: CUDA waited for the last signal before it gave the slot to us.
        unsafe {
            self.commands.submit(
                None,
                self.transfers[slot][1],
                Some(self.slots[slot].semaphores[1].raw),
            )
        }
    }
}
