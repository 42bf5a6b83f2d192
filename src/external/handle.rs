//! The operating system's handles to exported objects, and who closes them.

use crate::error::{Error, ErrorKind, Result};
use crate::sys::{self, Blank, ExternalHandle};
#[cfg(unix)]
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd};
#[cfg(windows)]
use std::os::windows::io::{AsRawHandle, OwnedHandle};

/// An owned handle of the operating system, which closes when it is dropped.
#[cfg(unix)]
pub(crate) type OsHandle = OwnedFd;
/// An owned handle of the operating system, which closes when it is dropped.
#[cfg(windows)]
pub(crate) type OsHandle = OwnedHandle;

/// A handle to exported memory. An import takes it over, and closes it exactly once, also on
/// failure.
#[derive(Debug)]
#[non_exhaustive]
#[doc(alias = "CUexternalMemoryHandleType")]
pub enum MemoryHandle {
    /// From `vkGetMemoryFdKHR`.
    #[cfg(unix)]
    OpaqueFd(OwnedFd),
    /// From `vkGetMemoryWin32HandleKHR`.
    #[cfg(windows)]
    OpaqueWin32(OwnedHandle),
    /// From `CreateSharedHandle` on an `ID3D12Heap`.
    #[cfg(windows)]
    D3D12Heap(OwnedHandle),
    /// From `CreateSharedHandle` on a committed `ID3D12Resource`, which is always dedicated.
    #[cfg(windows)]
    D3D12Resource(OwnedHandle),
}

/// A handle to an exported semaphore. An import takes it over, and closes it exactly once, also on
/// failure.
#[derive(Debug)]
#[non_exhaustive]
#[doc(alias = "CUexternalSemaphoreHandleType")]
pub enum SemaphoreHandle {
    /// A binary semaphore, from `vkGetSemaphoreFdKHR`.
    #[cfg(unix)]
    OpaqueFd(OwnedFd),
    /// A timeline semaphore, from `vkGetSemaphoreFdKHR`.
    #[cfg(unix)]
    TimelineFd(OwnedFd),
    /// A binary semaphore, from `vkGetSemaphoreWin32HandleKHR`.
    #[cfg(windows)]
    OpaqueWin32(OwnedHandle),
    /// A timeline semaphore, from `vkGetSemaphoreWin32HandleKHR`.
    #[cfg(windows)]
    TimelineWin32(OwnedHandle),
    /// From `CreateSharedHandle` on an `ID3D12Fence`.
    #[cfg(windows)]
    D3D12Fence(OwnedHandle),
}

impl MemoryHandle {
    /// The driver's `CUexternalMemoryHandleType`, and the handle itself.
    pub(super) fn into_parts(self) -> (u32, OsHandle) {
        match self {
            #[cfg(unix)]
            Self::OpaqueFd(fd) => (sys::CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD, fd),
            #[cfg(windows)]
            Self::OpaqueWin32(handle) => (sys::CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32, handle),
            #[cfg(windows)]
            Self::D3D12Heap(handle) => (sys::CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP, handle),
            #[cfg(windows)]
            Self::D3D12Resource(handle) => {
                (sys::CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE, handle)
            }
        }
    }

    /// Whether the driver requires the dedicated flag for this type of handle.
    pub(super) fn is_always_dedicated(&self) -> bool {
        #[cfg(windows)]
        return matches!(self, Self::D3D12Resource(_));
        #[cfg(unix)]
        false
    }
}

impl SemaphoreHandle {
    /// The driver's `CUexternalSemaphoreHandleType`, and the handle itself.
    pub(super) fn into_parts(self) -> (u32, OsHandle) {
        match self {
            #[cfg(unix)]
            Self::OpaqueFd(fd) => (sys::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD, fd),
            #[cfg(unix)]
            Self::TimelineFd(fd) => (
                sys::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD,
                fd,
            ),
            #[cfg(windows)]
            Self::OpaqueWin32(handle) => {
                (sys::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32, handle)
            }
            #[cfg(windows)]
            Self::TimelineWin32(handle) => (
                sys::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_WIN32,
                handle,
            ),
            #[cfg(windows)]
            Self::D3D12Fence(handle) => {
                (sys::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE, handle)
            }
        }
    }
}

/// Makes a second handle to the same object.
pub(crate) fn duplicate(handle: &OsHandle) -> Result<OsHandle> {
    handle.try_clone().map_err(|error| {
        let kind = ErrorKind::Other.or_out_of_files();
        Error::graphics("duplicating a handle", kind, error.to_string())
    })
}

/// Passes `handle` to a call that imports it, and sees to it that the handle is closed exactly
/// once.
///
/// An import that succeeds takes over a file descriptor, which must then not be closed here. One
/// that fails takes over nothing, unless it is CUDA's [import of memory](import_memory).
pub(crate) fn import<R>(
    handle: OsHandle,
    import: impl FnOnce(ExternalHandle) -> Result<R>,
) -> Result<R> {
    let imported = import(as_raw(&handle))?;
    leave_to_driver(handle);
    Ok(imported)
}

/// Like [`import`], for `cuImportExternalMemory`, which closes the file descriptor when it fails.
pub(super) fn import_memory<R>(
    handle: OsHandle,
    import: impl FnOnce(ExternalHandle) -> Result<R>,
) -> Result<R> {
    let imported = import(as_raw(&handle));
    // Any other error, such as a missing symbol, means that the driver was not called.
    if matches!(imported, Ok(_) | Err(Error::Driver { .. })) {
        leave_to_driver(handle);
    }
    imported
}

fn as_raw(handle: &OsHandle) -> ExternalHandle {
    let mut raw = ExternalHandle::blank();
    #[cfg(unix)]
    {
        raw.fd = handle.as_raw_fd();
    }
    #[cfg(windows)]
    {
        raw.win32 = [handle.as_raw_handle(), std::ptr::null_mut()];
    }
    raw
}

/// Lets go of a handle that the driver has been given. The driver closes a file descriptor, but
/// never a Windows handle.
fn leave_to_driver(handle: OsHandle) {
    #[cfg(unix)]
    let _closed_by_driver = handle.into_raw_fd();
    #[cfg(windows)]
    drop(handle);
}
