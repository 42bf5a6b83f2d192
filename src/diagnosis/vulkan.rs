//! The GPUs that Vulkan lists, which are also those that wgpu can share with CUDA.

use crate::sys::query;
use ash::vk;
use std::fmt;

/// The vendor identifier of NVIDIA's GPUs, whichever driver runs them.
const NVIDIA: u32 = 0x10de;

/// Vulkan's devices in its own order, or why it has none.
#[derive(Clone, Debug)]
pub(super) enum VulkanDevices {
    NoLoader(String),
    /// No instance can be made, as when the loader finds no driver.
    NoInstance(vk::Result),
    Listed(Vec<ListedDevice>),
}

#[derive(Clone, Debug)]
pub(super) struct ListedDevice {
    pub name: String,
    pub is_nvidias: bool,
    pub is_discrete: bool,
    /// Whether CUDA lists the same GPU, and so can share with it.
    pub is_cudas: bool,
}

impl VulkanDevices {
    /// Starts Vulkan for a moment, and asks it.
    pub fn observe() -> Self {
        // SAFETY: the library is the system's Vulkan loader.
        let loader = match unsafe { ash::Entry::load() } {
            Ok(loader) => loader,
            Err(error) => return Self::NoLoader(error.to_string()),
        };
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the pointers are to live values, and nothing of the instance outlives it.
        let listed = unsafe {
            loader.create_instance(&info, None).and_then(|instance| {
                let listed = list(&instance);
                instance.destroy_instance(None);
                listed
            })
        };
        listed.map_or_else(Self::NoInstance, Self::Listed)
    }

    pub fn listed(&self) -> &[ListedDevice] {
        match self {
            Self::Listed(devices) => devices,
            _ => &[],
        }
    }
}

/// # Safety
/// `instance` is alive, and for Vulkan 1.1 or later.
unsafe fn list(instance: &ash::Instance) -> Result<Vec<ListedDevice>, vk::Result> {
    let in_cuda = query::devices().unwrap_or_default().into_iter();
    let in_cuda = Vec::from_iter(in_cuda.flat_map(query::device_uuid));
    let describe = |physical| {
        let mut id = vk::PhysicalDeviceIDProperties::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut id);
        // SAFETY: the device is the instance's, which the caller vouches for.
        unsafe { instance.get_physical_device_properties2(physical, &mut all) };
        let properties = all.properties;
        let name = properties.device_name_as_c_str().unwrap_or_default();
        ListedDevice {
            name: name.to_string_lossy().into_owned(),
            is_nvidias: properties.vendor_id == NVIDIA,
            is_discrete: properties.device_type == vk::PhysicalDeviceType::DISCRETE_GPU,
            is_cudas: in_cuda.contains(&id.device_uuid),
        }
    };
    // SAFETY: the caller vouches for the instance.
    let devices = unsafe { instance.enumerate_physical_devices()? };
    Ok(devices.into_iter().map(describe).collect())
}

impl fmt::Display for VulkanDevices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |device: &ListedDevice| match device.is_cudas {
            true => format!("{} (CUDA's)", device.name),
            false => device.name.clone(),
        };
        match self {
            Self::NoLoader(reason) => write!(f, "none ({reason})"),
            Self::NoInstance(code) => write!(f, "none ({code:?})"),
            Self::Listed(devices) if devices.is_empty() => f.write_str("none"),
            Self::Listed(devices) => {
                f.write_str(&Vec::from_iter(devices.iter().map(describe)).join(", "))
            }
        }
    }
}
