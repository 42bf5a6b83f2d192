//! Opens a Vulkan 1.3 device with one graphics queue. CUDA changes two things here: which GPU is
//! picked, and which extensions are enabled.

use ash::vk;
use cuda_interop::VulkanInterop;

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// An instance, a device and its queue. Destroy what was made on the device before dropping this.
pub struct Gpu {
    pub instance: ash::Instance,
    pub physical_device: vk::PhysicalDevice,
    pub device: ash::Device,
    pub queue_family: u32,
    pub queue: vk::Queue,
}

impl Gpu {
    /// Opens the first GPU that CUDA runs on too.
    pub fn open() -> Result<Self> {
        // SAFETY: the loader is never unloaded, and each handle comes from the one before it.
        unsafe {
            let entry = Box::leak(Box::new(ash::Entry::load()?));
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&info, None)?;
            let physical_device = instance
                .enumerate_physical_devices()?
                .into_iter()
                .find(|&device| VulkanInterop::cuda_device(&instance, device).is_ok())
                .ok_or("no GPU has both Vulkan and CUDA")?;
            let queue_family = instance
                .get_physical_device_queue_family_properties(physical_device)
                .iter()
                .position(|family| family.queue_flags.contains(vk::QueueFlags::GRAPHICS))
                .ok_or("the GPU has no graphics queue")? as u32;

            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(queue_family)
                .queue_priorities(&[1.0])];
            let extensions: Vec<_> = VulkanInterop::DEVICE_EXTENSIONS
                .iter()
                .map(|name| name.as_ptr())
                .collect();
            let mut features = vk::PhysicalDeviceVulkan13Features::default()
                .dynamic_rendering(true)
                .maintenance4(true)
                .synchronization2(true);
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .push_next(&mut features);
            let device = instance.create_device(physical_device, &info, None)?;
            Ok(Self {
                queue: device.get_device_queue(queue_family, 0),
                instance,
                physical_device,
                device,
                queue_family,
            })
        }
    }

    /// Allocates memory that meets an object's `needs` and has the `wanted` properties.
    pub fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        wanted: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        // SAFETY: the physical device is the instance's, and the memory type is one that it lists.
        unsafe {
            let memory = self
                .instance
                .get_physical_device_memory_properties(self.physical_device);
            let is_suitable = |&index: &u32| {
                let properties = memory.memory_types[index as usize].property_flags;
                needs.memory_type_bits & (1 << index) != 0 && properties.contains(wanted)
            };
            let memory_type = (0..memory.memory_type_count).find(is_suitable);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(memory_type.ok_or("the GPU has no suitable memory")?);
            Ok(self.device.allocate_memory(&info, None)?)
        }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: what was made on the device has been destroyed, and so has finished its work.
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
