//! A Vulkan device that can export memory, and the CUDA device that is the same GPU.

use super::os_handles::{EXPORT_MEMORY_COMMAND, EXPORT_SEMAPHORE_COMMAND, MEMORY_EXTENSION};
use crate::driver::{Context, Device};
use crate::error::{Error, Result};
use ash::vk;
use std::ffi::CStr;

/// The handles and functions of a device that is the application's, wgpu's or an `Exporter`'s.
///
/// It destroys nothing. Whoever holds one keeps the device and its instance alive.
pub(crate) struct VulkanDevice {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    /// The family of the one queue that uses the shared objects.
    pub queue_family: u32,
    /// Whether it can export semaphores too.
    pub has_semaphores: bool,
}

impl VulkanDevice {
    /// Wraps a device, and finds the primary CUDA context of its GPU.
    ///
    /// # Safety
    /// The handles belong together, are for Vulkan 1.1 or later, and outlive the result.
    pub unsafe fn new(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        device: &ash::Device,
        queue_family: u32,
    ) -> Result<(Self, Context)> {
        // SAFETY: the caller vouches for the handles.
        let context = unsafe { cuda_device(instance, physical)? }.primary_context()?;
        // Vulkan does not tell which extensions are enabled, but a device has no command of one
        // that is not.
        let has_command = |name: &CStr| {
            // SAFETY: the caller vouches for the handles, and the name ends in NUL.
            unsafe { instance.get_device_proc_addr(device.handle(), name.as_ptr()) }.is_some()
        };
        if !has_command(EXPORT_MEMORY_COMMAND) {
            return Err(missing_extension(MEMORY_EXTENSION));
        }
        let vulkan = Self {
            instance: instance.clone(),
            physical,
            device: device.clone(),
            queue_family,
            has_semaphores: has_command(EXPORT_SEMAPHORE_COMMAND),
        };
        Ok((vulkan, context))
    }

    /// The first type of memory on the GPU itself among those whose bits are set in `allowed`.
    pub(super) fn local_memory_type(&self, allowed: u32) -> Result<u32> {
        // SAFETY: the handles are alive.
        let memory = unsafe {
            self.instance
                .get_physical_device_memory_properties(self.physical)
        };
        for (index, memory_type) in (0..).zip(memory.memory_types_as_slice()) {
            let is_local = memory_type
                .property_flags
                .contains(vk::MemoryPropertyFlags::DEVICE_LOCAL);
            if is_local && allowed & (1 << index) != 0 {
                return Ok(index);
            }
        }
        Err(Error::unsupported(
            "the Vulkan device has no local memory that it can export. Use NVIDIA's own driver",
        ))
    }
}

/// The identifier that a GPU has in both Vulkan and CUDA.
///
/// # Safety
/// `physical` is of `instance`, which is for Vulkan 1.1 or later.
pub(super) unsafe fn uuid(instance: &ash::Instance, physical: vk::PhysicalDevice) -> [u8; 16] {
    let mut id = vk::PhysicalDeviceIDProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut id);
    // SAFETY: the caller vouches for the handles.
    unsafe { instance.get_physical_device_properties2(physical, &mut properties) };
    id.device_uuid
}

/// The CUDA device that is the same GPU as `physical`.
///
/// # Safety
/// As for [`uuid`].
pub(super) unsafe fn cuda_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
) -> Result<Device> {
    // SAFETY: the caller vouches for the handles.
    let uuid = unsafe { uuid(instance, physical) };
    for device in Device::all()? {
        if device.uuid()? == uuid {
            return Ok(device);
        }
    }
    // SAFETY: as above.
    let properties = unsafe { instance.get_physical_device_properties(physical) };
    Err(Error::unsupported(format!(
        "the Vulkan device {:?} is none of CUDA's. Pick NVIDIA's adapter, and check that \
         CUDA_VISIBLE_DEVICES does not hide it",
        properties.device_name_as_c_str().unwrap_or_default()
    )))
}

pub(super) fn missing_extension(extension: &CStr) -> Error {
    Error::unsupported(format!(
        "the Vulkan device lacks {extension:?}. Enable `VulkanInterop::DEVICE_EXTENSIONS` when \
         you create it"
    ))
}
