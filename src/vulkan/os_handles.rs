//! The operating system's handles to exported memory and semaphores: all that differs between Linux
//! and Windows.

pub(crate) use platform::*;

use crate::error::Result;
use crate::external::handle::OsHandle;

#[cfg(unix)]
mod platform {
    use super::{OsHandle, Result};
    use crate::external::{MemoryHandle, SemaphoreHandle, handle};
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
    pub const TIMELINE_FOR_CUDA: fn(OsHandle) -> SemaphoreHandle = SemaphoreHandle::TimelineFd;

    /// Gives each importer of one object a handle of its own, since an import uses its handle up.
    ///
    /// An object may be exported any number of times, so no file descriptor is kept open.
    #[derive(Default)]
    pub struct HandleSource {}

    impl HandleSource {
        pub fn next(&self, export: impl FnOnce() -> Result<OsHandle>) -> Result<OsHandle> {
            export()
        }
    }

    /// Exports an allocation.
    ///
    /// # Safety
    /// `memory` is alive and exportable.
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
    /// `semaphore` is alive and exportable.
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

    /// Makes `semaphore` another name for an exported one.
    ///
    /// # Safety
    /// `semaphore` is new, and `handle` is of a binary semaphore on the same GPU. The device has
    /// the extension.
    pub unsafe fn import_semaphore(
        vulkan: &VulkanDevice,
        semaphore: vk::Semaphore,
        handle: OsHandle,
    ) -> Result<()> {
        let extension = external_semaphore_fd::Device::new(&vulkan.instance, &vulkan.device);
        // SAFETY: the caller vouches for the arguments.
        handle::import(handle, |raw| unsafe {
            let info = vk::ImportSemaphoreFdInfoKHR::default()
                .semaphore(semaphore)
                .handle_type(SEMAPHORE_HANDLE_TYPE)
                .fd(raw.fd);
            extension
                .import_semaphore_fd(&info)
                .map_err(failed("vkImportSemaphoreFdKHR"))
        })
    }
}

#[cfg(windows)]
mod platform {
    use super::{OsHandle, Result};
    use crate::external::{MemoryHandle, SemaphoreHandle, handle};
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
    pub const TIMELINE_FOR_CUDA: fn(OsHandle) -> SemaphoreHandle = SemaphoreHandle::TimelineWin32;

    /// Gives each importer of one object a handle of its own, since an import uses its handle up.
    ///
    /// Windows allows only one export, so that is kept and duplicated.
    #[derive(Default)]
    pub struct HandleSource(once_cell::sync::OnceCell<OsHandle>);

    impl HandleSource {
        pub fn next(&self, export: impl FnOnce() -> Result<OsHandle>) -> Result<OsHandle> {
            handle::duplicate(self.0.get_or_try_init(export)?)
        }
    }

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

    /// Makes `semaphore` another name for an exported one.
    ///
    /// # Safety
    /// `semaphore` is new, and `handle` is of a binary semaphore on the same GPU. The device has
    /// the extension.
    pub unsafe fn import_semaphore(
        vulkan: &VulkanDevice,
        semaphore: vk::Semaphore,
        handle: OsHandle,
    ) -> Result<()> {
        let extension = external_semaphore_win32::Device::new(&vulkan.instance, &vulkan.device);
        // SAFETY: the caller vouches for the arguments.
        handle::import(handle, |raw| unsafe {
            let info = vk::ImportSemaphoreWin32HandleInfoKHR::default()
                .semaphore(semaphore)
                .handle_type(SEMAPHORE_HANDLE_TYPE)
                .handle(raw.win32[0] as _);
            extension
                .import_semaphore_win32_handle(&info)
                .map_err(failed("vkImportSemaphoreWin32HandleKHR"))
        })
    }
}
