//! A Vulkan device of our own. GL can import memory and semaphores, but not export them.

use super::commands::{Commands, Queue};
use super::device::{VulkanDevice, uuid};
use super::{SharedSlot, VulkanInterop, failed};
use crate::driver::{Context, Device};
use crate::error::{Error, Result};
use crate::ring::Item;
use crate::util::lock;
use ash::vk;
use std::sync::{Arc, Mutex};

/// One for each GPU, kept for good: starting one takes about 80 ms, which a resize should not pay
/// again.
static EXPORTERS: Mutex<Vec<(Device, Exporter)>> = Mutex::new(Vec::new());

#[derive(Clone)]
pub(crate) struct Exporter {
    queue: Arc<Queue>,
    _loader: ash::Entry,
}

impl Exporter {
    pub fn on(gpu: Device) -> Result<Self> {
        let mut exporters = lock(&EXPORTERS);
        if let Some((_, exporter)) = exporters.iter().find(|known| known.0 == gpu) {
            return Ok(exporter.clone());
        }
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
        // SAFETY: the library is the system's Vulkan loader. On failure nothing of the instance is
        // left in use.
        let exporter = unsafe {
            let loader = ash::Entry::load().map_err(|error| Error::Graphics {
                call: "loading Vulkan",
                reason: error.to_string(),
            })?;
            let instance = loader
                .create_instance(
                    &vk::InstanceCreateInfo::default().application_info(&application),
                    None,
                )
                .map_err(failed("vkCreateInstance"))?;
            Self {
                queue: Arc::new(
                    open(&instance, gpu).inspect_err(|_| instance.destroy_instance(None))?,
                ),
                _loader: loader,
            }
        };
        exporters.push((gpu, exporter.clone()));
        Ok(exporter)
    }

    /// Zeroed slots, which the Vulkan device never touches again.
    pub fn allocate(
        &self,
        cuda: &Context,
        items: &[Item],
        count: usize,
    ) -> Result<Vec<SharedSlot>> {
        let slots = SharedSlot::allocate(&self.queue.vulkan, cuda, items, count)?;
        Commands::initialise(&self.queue, &slots).map(|()| slots)
    }
}

/// # Safety
/// `instance` is for Vulkan 1.1, and outlives the result.
unsafe fn open(instance: &ash::Instance, gpu: Device) -> Result<Queue> {
    let (wanted, extensions) = (
        gpu.uuid()?,
        VulkanInterop::DEVICE_EXTENSIONS
            .iter()
            .map(|name| name.as_ptr()),
    );
    // SAFETY: each handle comes from the one before, and the queue is the one that was asked for.
    unsafe {
        let all = instance
            .enumerate_physical_devices()
            .map_err(failed("vkEnumeratePhysicalDevices"))?;
        let none = || {
            Error::unsupported("Vulkan does not list CUDA's GPU. Install NVIDIA's Vulkan driver")
        };
        let physical = all
            .into_iter()
            .find(|&physical| uuid(instance, physical) == wanted)
            .ok_or_else(none)?;
        let families = instance.get_physical_device_queue_family_properties(physical);
        let family = families
            .iter()
            .position(|family| family.queue_flags.contains(vk::QueueFlags::GRAPHICS))
            .ok_or_else(none)? as u32;
        let (queues, extensions) = (
            [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[1.0])],
            Vec::from_iter(extensions),
        );
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions);
        let device = instance
            .create_device(physical, &info, None)
            .map_err(failed("vkCreateDevice"))?;
        let (vulkan, _) = VulkanDevice::new(instance, physical, &device, family)
            .inspect_err(|_| device.destroy_device(None))?;
        Ok(Queue {
            vulkan: Arc::new(vulkan),
            raw: Mutex::new(device.get_device_queue(family, 0)),
        })
    }
}
