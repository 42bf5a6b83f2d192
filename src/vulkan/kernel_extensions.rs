//! The extensions with which NVIDIA's Vulkan driver runs a CUDA kernel in a command buffer.

use super::VulkanInterop;
use ash::{khr, nvx, vk};
use std::ffi::CStr;

/// The first loads and launches a kernel. The second gives it textures and surfaces, and the third
/// gives it pointers.
pub(crate) const KERNEL_EXTENSIONS: [&CStr; 3] = [
    nvx::binary_import::NAME,
    nvx::image_view_handle::NAME,
    khr::buffer_device_address::NAME,
];

/// `VK_NVX_binary_import` has no written specification, so only the revision that has been tested is
/// trusted.
const BINARY_IMPORT_REVISION: u32 = 2;

impl VulkanInterop {
    /// The extensions with which [kernels run in the queue](crate::in_queue) of this GPU, or none if
    /// they cannot. Enable them beside the [`DEVICE_EXTENSIONS`](Self::DEVICE_EXTENSIONS), and if
    /// there are any, the feature `bufferDeviceAddress` too.
    ///
    /// # Safety
    /// As for [`cuda_device`](Self::cuda_device).
    pub unsafe fn in_queue_extensions(
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
    ) -> &'static [&'static CStr] {
        // SAFETY: the caller's promises are the same.
        if unsafe { supports_kernels(instance, physical_device) } {
            &KERNEL_EXTENSIONS
        } else {
            &[]
        }
    }
}

/// Whether a GPU has the extensions, in a known revision. The third implies its feature.
///
/// # Safety
/// `physical` is of `instance`.
pub(crate) unsafe fn supports_kernels(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
) -> bool {
    // SAFETY: the caller vouches for the handles.
    let offered = unsafe { instance.enumerate_device_extension_properties(physical) };
    let offered = offered.unwrap_or_default();
    let [launches, handles, addresses] = KERNEL_EXTENSIONS.map(|name| {
        let is_it = |it: &&vk::ExtensionProperties| it.extension_name_as_c_str() == Ok(name);
        offered.iter().find(is_it).map(|it| it.spec_version)
    });
    launches == Some(BINARY_IMPORT_REVISION) && handles.is_some() && addresses.is_some()
}

/// The functions of the [`KERNEL_EXTENSIONS`] on one device.
#[derive(Clone)]
pub(crate) struct KernelFunctions {
    pub launches: nvx::binary_import::DeviceFn,
    pub handles: nvx::image_view_handle::DeviceFn,
    pub addresses: khr::buffer_device_address::Device,
}

impl KernelFunctions {
    /// Loads them, if the device has them all, and queues of this family can run kernels.
    ///
    /// # Safety
    /// The handles belong together.
    pub unsafe fn load(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        device: &ash::Device,
        queue_family: u32,
    ) -> Option<Self> {
        // A device has no command of an extension that is not enabled.
        let commands = [
            c"vkCmdCuLaunchKernelNVX",
            c"vkGetImageViewHandleNVX",
            c"vkGetBufferDeviceAddressKHR",
        ];
        // SAFETY: the caller vouches for the handles, and each name ends in NUL.
        let is_usable = unsafe {
            let find = |name: &CStr| instance.get_device_proc_addr(device.handle(), name.as_ptr());
            let families = instance.get_physical_device_queue_family_properties(physical);
            let abilities = families.get(queue_family as usize)?.queue_flags;
            commands.into_iter().all(|name| find(name).is_some())
                && abilities.contains(vk::QueueFlags::COMPUTE)
                && supports_kernels(instance, physical)
        };
        is_usable.then(|| Self {
            launches: nvx::binary_import::Device::new(instance, device)
                .fp()
                .clone(),
            handles: nvx::image_view_handle::Device::new(instance, device)
                .fp()
                .clone(),
            addresses: khr::buffer_device_address::Device::new(instance, device),
        })
    }
}
