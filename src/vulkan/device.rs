//! A Vulkan device that can export memory and semaphores.

use super::failed;
use crate::driver::{Context, Device};
use crate::error::{Error, Result};
use crate::external::handle::OsHandle;
use ash::{khr, vk};
use std::ffi::CStr;

const UNIX: bool = cfg!(unix);
pub(super) const MEMORY_EXTENSION: &CStr = if UNIX {
    khr::external_memory_fd::NAME
} else {
    khr::external_memory_win32::NAME
};
pub(crate) const SEMAPHORE_EXTENSION: &CStr = if UNIX {
    khr::external_semaphore_fd::NAME
} else {
    khr::external_semaphore_win32::NAME
};
pub(super) const MEMORY_HANDLE: vk::ExternalMemoryHandleTypeFlags = if UNIX {
    vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD
} else {
    vk::ExternalMemoryHandleTypeFlags::OPAQUE_WIN32
};
pub(super) const SEMAPHORE_HANDLE: vk::ExternalSemaphoreHandleTypeFlags = if UNIX {
    vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD
} else {
    vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_WIN32
};

/// Borrows a device: whoever holds one keeps that device and its instance alive.
pub(crate) struct VulkanDevice {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub queue_family: u32,
    pub has_semaphores: bool,
}

/// # Safety
/// `physical` is of `instance`, which is for Vulkan 1.1 or later.
pub(super) unsafe fn uuid(instance: &ash::Instance, physical: vk::PhysicalDevice) -> [u8; 16] {
    let mut id = vk::PhysicalDeviceIDProperties::default();
    // SAFETY: the caller vouches for the handles.
    unsafe {
        instance.get_physical_device_properties2(
            physical,
            &mut vk::PhysicalDeviceProperties2::default().push_next(&mut id),
        )
    };
    id.device_uuid
}

/// # Safety
/// As for [`uuid`].
pub(super) unsafe fn cuda_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
) -> Result<Device> {
    // SAFETY: the caller vouches for the handles.
    let (uuid, properties) = unsafe {
        (
            uuid(instance, physical),
            instance.get_physical_device_properties(physical),
        )
    };
    for device in Device::all()? {
        if device.uuid()? == uuid {
            return Ok(device);
        }
    }
    Err(Error::unsupported(format!(
        "the Vulkan device {:?} is none of CUDA's. Pick NVIDIA's adapter, and check that \
         CUDA_VISIBLE_DEVICES does not hide it",
        properties.device_name_as_c_str().unwrap_or_default()
    )))
}

impl VulkanDevice {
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
        // SAFETY: as above. A device has no function of an extension that was not enabled.
        let has = |function: &CStr| {
            unsafe { instance.get_device_proc_addr(device.handle(), function.as_ptr()) }.is_some()
        };
        if !has(if UNIX {
            c"vkGetMemoryFdKHR"
        } else {
            c"vkGetMemoryWin32HandleKHR"
        }) {
            return Err(missing(MEMORY_EXTENSION));
        }
        let has_semaphores = has(if UNIX {
            c"vkGetSemaphoreFdKHR"
        } else {
            c"vkGetSemaphoreWin32HandleKHR"
        });
        Ok((
            Self {
                instance: instance.clone(),
                physical,
                device: device.clone(),
                queue_family,
                has_semaphores,
            },
            context,
        ))
    }

    pub(super) fn local_memory_type(&self, allowed: u32) -> Result<u32> {
        // SAFETY: the handles are alive.
        let memory = unsafe {
            self.instance
                .get_physical_device_memory_properties(self.physical)
        };
        let is_local = |index: u32| {
            memory.memory_types[index as usize]
                .property_flags
                .contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)
        };
        let found = (0..memory.memory_type_count)
            .find(|&index| allowed >> index & 1 == 1 && is_local(index));
        found.ok_or_else(|| {
            Error::unsupported(
                "the Vulkan device has no local memory that it can export. Use NVIDIA's own driver",
            )
        })
    }
}

pub(super) fn missing(extension: &CStr) -> Error {
    Error::unsupported(format!(
        "the Vulkan device lacks {extension:?}. Enable `VulkanInterop::DEVICE_EXTENSIONS` when \
         you create it"
    ))
}

#[cfg(unix)]
impl VulkanDevice {
    /// # Safety
    /// `memory` is alive, and exportable.
    pub(super) unsafe fn export_memory(&self, memory: vk::DeviceMemory) -> Result<OsHandle> {
        let info = vk::MemoryGetFdInfoKHR::default()
            .memory(memory)
            .handle_type(MEMORY_HANDLE);
        // SAFETY: the extension is enabled, and the fd that it returns is ours.
        unsafe {
            let fd = khr::external_memory_fd::Device::new(&self.instance, &self.device)
                .get_memory_fd(&info);
            Ok(std::os::fd::FromRawFd::from_raw_fd(
                fd.map_err(failed("vkGetMemoryFdKHR"))?,
            ))
        }
    }

    /// # Safety
    /// `semaphore` is alive, and exportable.
    pub(super) unsafe fn export_semaphore(&self, semaphore: vk::Semaphore) -> Result<OsHandle> {
        let info = vk::SemaphoreGetFdInfoKHR::default()
            .semaphore(semaphore)
            .handle_type(SEMAPHORE_HANDLE);
        // SAFETY: an exportable semaphore implies the extension, and the fd that it returns is
        // ours.
        unsafe {
            let fd = khr::external_semaphore_fd::Device::new(&self.instance, &self.device)
                .get_semaphore_fd(&info);
            Ok(std::os::fd::FromRawFd::from_raw_fd(
                fd.map_err(failed("vkGetSemaphoreFdKHR"))?,
            ))
        }
    }
}

#[cfg(windows)]
impl VulkanDevice {
    /// # Safety
    /// `memory` is alive, and exportable.
    pub(super) unsafe fn export_memory(&self, memory: vk::DeviceMemory) -> Result<OsHandle> {
        let info = vk::MemoryGetWin32HandleInfoKHR::default()
            .memory(memory)
            .handle_type(MEMORY_HANDLE);
        // SAFETY: the extension is enabled, and the handle that it returns is ours.
        unsafe {
            let handle = khr::external_memory_win32::Device::new(&self.instance, &self.device)
                .get_memory_win32_handle(&info);
            Ok(std::os::windows::io::FromRawHandle::from_raw_handle(
                handle.map_err(failed("vkGetMemoryWin32HandleKHR"))? as _,
            ))
        }
    }

    /// # Safety
    /// `semaphore` is alive, and exportable.
    pub(super) unsafe fn export_semaphore(&self, semaphore: vk::Semaphore) -> Result<OsHandle> {
        let info = vk::SemaphoreGetWin32HandleInfoKHR::default()
            .semaphore(semaphore)
            .handle_type(SEMAPHORE_HANDLE);
        // SAFETY: an exportable semaphore implies the extension, and the handle that it returns is
        // ours.
        unsafe {
            let handle = khr::external_semaphore_win32::Device::new(&self.instance, &self.device)
                .get_semaphore_win32_handle(&info);
            Ok(std::os::windows::io::FromRawHandle::from_raw_handle(
                handle.map_err(failed("vkGetSemaphoreWin32HandleKHR"))? as _,
            ))
        }
    }
}
