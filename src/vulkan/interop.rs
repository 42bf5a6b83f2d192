//! The connection between a Vulkan program and CUDA.

use super::commands::VulkanQueue;
use super::device::{self, VulkanDevice};
use super::long_lived::LongLivedQueue;
use super::os_handles::{MEMORY_EXTENSION, SEMAPHORE_EXTENSION};
use crate::driver::{Context, Device};
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::graphics::Gate;
use crate::shared::Link;
use ash::vk;
use std::ffi::CStr;
use std::sync::Arc;

/// The link between one Vulkan queue and CUDA. Clones are cheap.
///
/// A map and an unmap submit the semaphore operations and the transfers of queue ownership to that
/// queue, and so do the start and the end of a ring's [`Frame`](crate::Frame). Submit your own work
/// on the objects to the same queue. The sharing rests on Khronos's
/// [`VK_KHR_external_memory`](https://registry.khronos.org/vulkan/specs/latest/man/html/VK_KHR_external_memory.html)
/// and
/// [`VK_KHR_external_semaphore`](https://registry.khronos.org/vulkan/specs/latest/man/html/VK_KHR_external_semaphore.html).
///
/// ```no_run
/// # use cuda_interop::{Access, BufferSpec, Stream, VulkanInterop};
/// # fn run(vulkan: &VulkanInterop, stream: &Stream, submit_draw: fn(ash::vk::Buffer)) -> cuda_interop::Result<()> {
/// let spec = BufferSpec::<f32>::new(1024);
/// let (mut heights, buffer) = vulkan.shared_buffer(spec, Access::WriteDiscard)?;
/// let mut mapped = heights.map(stream)?;
/// mapped.view_mut()?.fill(stream, 1.0)?;
/// mapped.unmap()?;
/// submit_draw(buffer);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct VulkanInterop {
    pub(crate) queue: Arc<VulkanQueue>,
    pub(crate) link: Arc<Link<LongLivedQueue>>,
    pub(crate) gate: Arc<Gate>,
    cuda: Context,
}

// A panic leaves no `VulkanInterop` half changed. The compiler cannot derive these two traits,
// because the link and the gate hold trait objects.
impl std::panic::UnwindSafe for VulkanInterop {}
impl std::panic::RefUnwindSafe for VulkanInterop {}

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
    ///   clones, their resources, the Vulkan ends of their rings, and their launchers with all that
    ///   those load. The queue can do graphics or compute work.
    /// - No other thread uses the queue during a call on those, on a guard, a pass or a `Frame`, or
    ///   while one is dropped.
    /// - If the device has the [`in_queue_extensions`](Self::in_queue_extensions), then it has the
    ///   feature `bufferDeviceAddress` too, or makes no long-lived object.
    /// - A long-lived object is used only by work that is submitted to this queue while its resource
    ///   lives and is not mapped. After a forgotten guard or a failed unmap, it counts as mapped
    ///   until the resource's next call. At each map and launch, an image is in the `GENERAL`
    ///   layout.
    /// - A slot's objects are used only by work that is submitted to this queue during their
    ///   `Frame`, which leaves each image in the `GENERAL` layout.
    /// - The program destroys none of these objects.
    pub unsafe fn new(
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
        device: &ash::Device,
        queue_family: u32,
        queue: vk::Queue,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the handles.
        let cuda = unsafe { device::cuda_device(instance, physical_device)? }.primary_context()?;
        // SAFETY: the caller's promises are the same.
        unsafe {
            Self::in_context(
                instance,
                physical_device,
                device,
                queue_family,
                queue,
                &cuda,
            )
        }
    }

    /// Like [`new`](Self::new), in a given CUDA context, such as the one that FFmpeg or GStreamer
    /// has made. The primary context is not started.
    ///
    /// # Errors
    /// As for `new`, and [`Error::InvalidArgument`] if `cuda` is on another GPU.
    ///
    /// # Safety
    /// As for `new`.
    pub unsafe fn in_context(
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
        device: &ash::Device,
        queue_family: u32,
        queue: vk::Queue,
        cuda: &Context,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the handles.
        let cuda_device = unsafe { device::cuda_device(instance, physical_device)? };
        let cuda = Context::for_sharing(Some(cuda), &[cuda_device])?;
        // SAFETY: as above.
        let vulkan = unsafe { VulkanDevice::new(instance, physical_device, device, queue_family)? };
        vulkan.require_semaphores()?;
        let queue = VulkanQueue::new(vulkan, queue);
        Ok(Self {
            link: Link::new(LongLivedQueue::new(&queue), &cuda),
            gate: Gate::of_borrowed_device(),
            queue,
            cuda,
        })
    }

    /// The CUDA context of its resources and rings.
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
