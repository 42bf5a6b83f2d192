//! The operating system's handles to exported memory and semaphores: all that differs between Linux
//! and Windows.

pub(crate) use platform::*;

use crate::error::{Error, ErrorKind, Result};
use crate::external::handle::OsHandle;

/// A handle for one more importer. Windows allows only one export, and an import uses its handle
/// up.
pub(super) fn duplicate(handle: &OsHandle) -> Result<OsHandle> {
    handle.try_clone().map_err(|error| {
        Error::graphics(
            "duplicating a handle",
            ErrorKind::Other.or_out_of_files(),
            error.to_string(),
        )
    })
}

#[cfg(unix)]
mod platform {
    use super::{OsHandle, Result};
    use crate::external::{MemoryHandle, SemaphoreHandle};
    use crate::vulkan::device::VulkanDevice;
    use crate::vulkan::failed;
    use ash::khr::{external_memory_fd, external_semaphore_fd};
    use ash::vk;
    use std::ffi::CStr;
    use std::os::fd::FromRawFd;

    pub const MEMORY_EXTENSION: &CStr = external_memory_fd::NAME;
    pub const SEMAPHORE_EXTENSION: &CStr = external_semaphore_fd::NAME;
    pub const EXPORT_MEMORY_COMMAND: &CStr = c"vkGetMemoryFdKHR";
    pub const EXPORT_SEMAPHORE_COMMAND: &CStr = c"vkGetSemaphoreFdKHR";
    pub const MEMORY_HANDLE_TYPE: vk::ExternalMemoryHandleTypeFlags =
        vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
    pub const SEMAPHORE_HANDLE_TYPE: vk::ExternalSemaphoreHandleTypeFlags =
        vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;
    pub const MEMORY_FOR_CUDA: fn(OsHandle) -> MemoryHandle = MemoryHandle::OpaqueFd;
    pub const SEMAPHORE_FOR_CUDA: fn(OsHandle) -> SemaphoreHandle = SemaphoreHandle::OpaqueFd;

    /// Exports an allocation.
    ///
    /// # Safety
    /// `memory` is alive and exportable, and has not been exported before.
    pub unsafe fn export_memory(
        vulkan: &VulkanDevice,
        memory: vk::DeviceMemory,
    ) -> Result<OsHandle> {
        let extension = external_memory_fd::Device::new(&vulkan.instance, &vulkan.device);
        let info = vk::MemoryGetFdInfoKHR::default()
            .memory(memory)
            .handle_type(MEMORY_HANDLE_TYPE);
        // SAFETY: an exportable object implies the extension, and the handle that it returns is
        // ours.
        unsafe {
            let raw = extension
                .get_memory_fd(&info)
                .map_err(failed("vkGetMemoryFdKHR"))?;
            Ok(OsHandle::from_raw_fd(raw))
        }
    }

    /// Exports a semaphore.
    ///
    /// # Safety
    /// `semaphore` is alive and exportable, and has not been exported before.
    pub unsafe fn export_semaphore(
        vulkan: &VulkanDevice,
        semaphore: vk::Semaphore,
    ) -> Result<OsHandle> {
        let extension = external_semaphore_fd::Device::new(&vulkan.instance, &vulkan.device);
        let info = vk::SemaphoreGetFdInfoKHR::default()
            .semaphore(semaphore)
            .handle_type(SEMAPHORE_HANDLE_TYPE);
        // SAFETY: an exportable object implies the extension, and the handle that it returns is
        // ours.
        unsafe {
            let raw = extension
                .get_semaphore_fd(&info)
                .map_err(failed("vkGetSemaphoreFdKHR"))?;
            Ok(OsHandle::from_raw_fd(raw))
        }
    }
}

#[cfg(windows)]
mod platform {
    use super::{OsHandle, Result};
    use crate::external::{MemoryHandle, SemaphoreHandle};
    use crate::vulkan::device::VulkanDevice;
    use crate::vulkan::failed;
    use ash::khr::{external_memory_win32, external_semaphore_win32};
    use ash::vk;
    use std::ffi::CStr;
    use std::os::windows::io::FromRawHandle;

    pub const MEMORY_EXTENSION: &CStr = external_memory_win32::NAME;
    pub const SEMAPHORE_EXTENSION: &CStr = external_semaphore_win32::NAME;
    pub const EXPORT_MEMORY_COMMAND: &CStr = c"vkGetMemoryWin32HandleKHR";
    pub const EXPORT_SEMAPHORE_COMMAND: &CStr = c"vkGetSemaphoreWin32HandleKHR";
    pub const MEMORY_HANDLE_TYPE: vk::ExternalMemoryHandleTypeFlags =
        vk::ExternalMemoryHandleTypeFlags::OPAQUE_WIN32;
    pub const SEMAPHORE_HANDLE_TYPE: vk::ExternalSemaphoreHandleTypeFlags =
        vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_WIN32;
    pub const MEMORY_FOR_CUDA: fn(OsHandle) -> MemoryHandle = MemoryHandle::OpaqueWin32;
    pub const SEMAPHORE_FOR_CUDA: fn(OsHandle) -> SemaphoreHandle = SemaphoreHandle::OpaqueWin32;

    /// Exports an allocation.
    ///
    /// # Safety
    /// `memory` is alive and exportable, and has not been exported before.
    pub unsafe fn export_memory(
        vulkan: &VulkanDevice,
        memory: vk::DeviceMemory,
    ) -> Result<OsHandle> {
        let extension = external_memory_win32::Device::new(&vulkan.instance, &vulkan.device);
        let info = vk::MemoryGetWin32HandleInfoKHR::default()
            .memory(memory)
            .handle_type(MEMORY_HANDLE_TYPE);
        // SAFETY: an exportable object implies the extension, and the handle that it returns is
        // ours.
        unsafe {
            let raw = extension
                .get_memory_win32_handle(&info)
                .map_err(failed("vkGetMemoryWin32HandleKHR"))?;
            Ok(OsHandle::from_raw_handle(raw as _))
        }
    }

    /// Exports a semaphore.
    ///
    /// # Safety
    /// `semaphore` is alive and exportable, and has not been exported before.
    pub unsafe fn export_semaphore(
        vulkan: &VulkanDevice,
        semaphore: vk::Semaphore,
    ) -> Result<OsHandle> {
        let extension = external_semaphore_win32::Device::new(&vulkan.instance, &vulkan.device);
        let info = vk::SemaphoreGetWin32HandleInfoKHR::default()
            .semaphore(semaphore)
            .handle_type(SEMAPHORE_HANDLE_TYPE);
        // SAFETY: an exportable object implies the extension, and the handle that it returns is
        // ours.
        unsafe {
            let raw = extension
                .get_semaphore_win32_handle(&info)
                .map_err(failed("vkGetSemaphoreWin32HandleKHR"))?;
            Ok(OsHandle::from_raw_handle(raw as _))
        }
    }
}
