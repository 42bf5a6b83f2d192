//! A Vulkan device of the crate's own, for a renderer that can import memory but not export it.

use super::commands::VulkanQueue;
use super::device::{VulkanDevice, identifiers};
use super::{ExportedGroup, SemaphoreKind, VulkanInterop, failed, os_handles};
use crate::driver::{Context, Device};
use crate::error::{Error, ErrorKind, Result};
use crate::external::handle::OsHandle;
use crate::shared::ObjectDesc;
use crate::util::lock;
use ash::vk;
use std::sync::{Arc, Mutex};

/// The exporter of each GPU. They are kept for good, because starting one takes about 80 ms, which
/// a resize should not pay again.
static EXPORTERS: Mutex<Vec<(Device, Exporter)>> = Mutex::new(Vec::new());

/// A Vulkan device that allocates and zeroes shared objects. After a kernel fault, it also signals
/// the semaphores that CUDA never will.
#[derive(Clone)]
pub(crate) struct Exporter {
    queue: Arc<VulkanQueue>,
    _loader: ash::Entry,
}

impl Exporter {
    /// The exporter on `gpu`, which is started at the first request.
    pub fn on(gpu: Device) -> Result<Self> {
        let mut exporters = lock(&EXPORTERS);
        if let Some((_, exporter)) = exporters.iter().find(|(known, _)| *known == gpu) {
            return Ok(exporter.clone());
        }
        let exporter = Self::start(gpu)?;
        exporters.push((gpu, exporter.clone()));
        Ok(exporter)
    }

    fn start(gpu: Device) -> Result<Self> {
        // SAFETY: the library is the system's Vulkan loader.
        let loader = unsafe { ash::Entry::load() }.map_err(|error| {
            Error::graphics("loading Vulkan", ErrorKind::Unsupported, error.to_string())
        })?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the pointers are to live values.
        let instance =
            unsafe { loader.create_instance(&info, None) }.map_err(failed("vkCreateInstance"))?;
        // SAFETY: the instance is for Vulkan 1.1, and is destroyed only if nothing was made from
        // it.
        let queue =
            unsafe { open_queue(&instance, gpu).inspect_err(|_| instance.destroy_instance(None))? };
        Ok(Self {
            queue,
            _loader: loader,
        })
    }

    /// The UUID of its driver, which an importer's must match.
    pub fn driver_uuid(&self) -> [u8; 16] {
        let vulkan = &self.queue.vulkan;
        // SAFETY: the instance is for Vulkan 1.1, and is never destroyed.
        unsafe { identifiers(&vulkan.instance, vulkan.physical) }.driver_uuid
    }

    /// Makes `count` groups of zeroed objects, which the Vulkan device never touches again.
    pub fn allocate(
        &self,
        cuda: &Context,
        descs: &[ObjectDesc],
        count: usize,
        semaphores: SemaphoreKind,
    ) -> Result<Vec<ExportedGroup>> {
        let groups = ExportedGroup::allocate(&self.queue.vulkan, cuda, descs, count, semaphores)?;
        self.queue.initialise(&groups)?;
        Ok(groups)
    }

    /// Signals a semaphore of any device on this GPU, and waits until that is done.
    ///
    /// # Safety
    /// `handle` is of a binary semaphore on this GPU.
    pub(super) unsafe fn signal(&self, handle: OsHandle) -> Result<()> {
        let vulkan = &self.queue.vulkan;
        // SAFETY: the semaphore is new, and is destroyed once the queue has finished with it. The
        // caller vouches for the handle.
        unsafe {
            let created = vulkan.device.create_semaphore(&Default::default(), None);
            let semaphore = created.map_err(failed("vkCreateSemaphore"))?;
            let submitted = os_handles::import_semaphore(vulkan, semaphore, handle)
                .and_then(|()| self.queue.submit(None, &[], Some(semaphore)));
            let waited = self.queue.wait_idle();
            vulkan.device.destroy_semaphore(semaphore, None);
            submitted.and(waited)
        }
    }
}

/// Opens a device with one graphics queue on `gpu`.
///
/// # Safety
/// `instance` is for Vulkan 1.1, and outlives the result.
unsafe fn open_queue(instance: &ash::Instance, gpu: Device) -> Result<Arc<VulkanQueue>> {
    let wanted = gpu.uuid()?;
    let not_listed =
        || Error::unsupported("Vulkan does not list CUDA's GPU. Install NVIDIA's Vulkan driver");
    // Each driver for CUDA 11.4 or later has timelines.
    let extensions = VulkanInterop::DEVICE_EXTENSIONS.iter();
    let extensions = extensions.chain([&ash::khr::timeline_semaphore::NAME]);
    let mut timelines =
        vk::PhysicalDeviceTimelineSemaphoreFeatures::default().timeline_semaphore(true);
    let extensions: Vec<_> = extensions.map(|name| name.as_ptr()).collect();
    // SAFETY: each handle comes from the one before, and the queue is the one that was asked for.
    unsafe {
        let all = instance
            .enumerate_physical_devices()
            .map_err(failed("vkEnumeratePhysicalDevices"))?;
        let physical = all
            .into_iter()
            .find(|&physical| identifiers(instance, physical).device_uuid == wanted)
            .ok_or_else(not_listed)?;
        let family = instance
            .get_physical_device_queue_family_properties(physical)
            .iter()
            .position(|family| family.queue_flags.contains(vk::QueueFlags::GRAPHICS))
            .ok_or_else(not_listed)? as u32;
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family)
            .queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut timelines);
        let device = instance
            .create_device(physical, &info, None)
            .map_err(failed("vkCreateDevice"))?;
        let vulkan = VulkanDevice::new(instance, physical, &device, family)
            .and_then(|vulkan| vulkan.require_semaphores().map(|()| vulkan))
            .inspect_err(|_| device.destroy_device(None))?;
        Ok(VulkanQueue::new(vulkan, device.get_device_queue(family, 0)))
    }
}

#[cfg(test)]
mod tests;
