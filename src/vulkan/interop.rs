//! The connection between a Vulkan program and CUDA.

use super::commands::VulkanQueue;
use super::device::{self, VulkanDevice};
use super::os_handles::{MEMORY_EXTENSION, SEMAPHORE_EXTENSION};
use crate::driver::{Context, Device};
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use ash::vk;
use std::ffi::CStr;
use std::sync::Arc;

/// The link between one Vulkan queue and CUDA. Clones are cheap.
///
/// When a [`Frame`](crate::Frame) of its rings starts and ends, the semaphore operations and the
/// transfers of queue ownership are submitted to that queue. Submit the frame's own work to it in
/// between. The sharing rests on Khronos's
/// [`VK_KHR_external_memory`](https://registry.khronos.org/vulkan/specs/latest/man/html/VK_KHR_external_memory.html)
/// and
/// [`VK_KHR_external_semaphore`](https://registry.khronos.org/vulkan/specs/latest/man/html/VK_KHR_external_semaphore.html).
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
    pub(super) queue: Arc<VulkanQueue>,
    cuda: Context,
}

impl VulkanInterop {
    /// The extensions to enable on the device. The instance needs none, but Vulkan 1.1 or later.
    pub const DEVICE_EXTENSIONS: &[&CStr] = &[MEMORY_EXTENSION, SEMAPHORE_EXTENSION];

    /// The CUDA device with the same UUID. Use it to pick a physical device.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if it is none of CUDA's, and those of [`Device::all`].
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
    /// # Errors
    /// Those of [`cuda_device`](Self::cuda_device), and [`Error::Unsupported`] if the device lacks
    /// one of the [`DEVICE_EXTENSIONS`](Self::DEVICE_EXTENSIONS) or cannot export semaphores.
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
        let cuda = unsafe { device::cuda_device(instance, physical_device)? }.primary_context()?;
        // SAFETY: as above.
        let vulkan = unsafe { VulkanDevice::new(instance, physical_device, device, queue_family)? };
        vulkan.require_semaphores()?;
        Ok(Self {
            queue: VulkanQueue::new(vulkan, queue),
            cuda,
        })
    }

    /// The CUDA context of its rings.
    pub fn cuda(&self) -> &Context {
        &self.cuda
    }
}

impl std::fmt::Debug for VulkanInterop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("VulkanInterop")
            .field("cuda", &self.cuda)
            .finish_non_exhaustive()
    }
}
