//! Vulkan, which also allocates the shared objects of OpenGL and wgpu.
//!
//! Of the three, only Vulkan can export memory and semaphores. So every shared object starts here,
//! as an [`ExportedObject`], and CUDA imports it. Objects that change hands together form an
//! [`ExportedGroup`] with two semaphores.
//!
//! - A Vulkan program uses the objects as they are, through [`VulkanInterop`]: as long-lived objects
//!   (`long_lived.rs`), as twins of its own images (`own_image.rs`), or in a ring (`ring.rs`).
//! - wgpu wraps them as its own, and records the same barriers (`barriers.rs`).
//! - OpenGL imports them as CUDA does, from a device that the crate opens: an [`Exporter`].

mod barriers;
mod commands;
mod create;
mod device;
mod exported;
mod exporter;
mod format;
mod group;
mod interop;
mod kernel_extensions;
mod long_lived;
mod object;
mod os_handles;
mod own_image;
mod ring;
mod semaphore;

pub use interop::VulkanInterop;
pub use object::VulkanObject;

pub(crate) use exported::ExportedObject;
pub(crate) use exporter::Exporter;
pub(crate) use group::ExportedGroup;
pub(crate) use semaphore::SemaphoreKind;
pub(crate) use {
    barriers::record_layout_change,
    commands::VulkanQueue,
    device::VulkanDevice,
    format::{stored_format, vulkan_format},
    kernel_extensions::KernelFunctions,
    long_lived::{LongLivedQueue, VulkanLabel},
};
#[cfg(any_wgpu)]
pub(crate) use {
    barriers::{OwnerChange, record_owner_change},
    device::cuda_device,
    kernel_extensions::{KERNEL_EXTENSIONS, supports_kernels},
    os_handles::SEMAPHORE_EXTENSION,
    semaphore::ExportedPair,
};

use crate::error::{Error, ErrorKind};

/// The function that turns a failure of the Vulkan command `call` into an error.
pub(crate) fn failed(call: &'static str) -> impl Fn(ash::vk::Result) -> Error {
    move |result| Error::graphics(call, kind_of(result), format!("{result:?}: {result}"))
}

fn kind_of(result: ash::vk::Result) -> ErrorKind {
    use ash::vk::Result as Vk;
    match result {
        Vk::ERROR_DEVICE_LOST => ErrorKind::DeviceLost,
        Vk::ERROR_TOO_MANY_OBJECTS => ErrorKind::OutOfHandles,
        Vk::ERROR_OUT_OF_HOST_MEMORY | Vk::ERROR_OUT_OF_DEVICE_MEMORY => {
            ErrorKind::OutOfMemory.or_out_of_files()
        }
        Vk::ERROR_INCOMPATIBLE_DRIVER
        | Vk::ERROR_EXTENSION_NOT_PRESENT
        | Vk::ERROR_FEATURE_NOT_PRESENT
        | Vk::ERROR_FORMAT_NOT_SUPPORTED => ErrorKind::Unsupported,
        _ => ErrorKind::Other.or_out_of_files(),
    }
}

/// Finds the structure of type `T` in a `pNext` chain.
///
/// # Safety
/// `next` is null or the start of a valid chain.
pub(crate) unsafe fn find_in_chain<T: ash::vk::TaggedStructure>(
    next: *const std::ffi::c_void,
) -> Option<*mut T> {
    let mut link = next.cast::<ash::vk::BaseInStructure<'_>>();
    // SAFETY: each structure of a chain starts with its type and the address of the next.
    while let Some(base) = unsafe { link.as_ref() } {
        if base.s_type == T::STRUCTURE_TYPE {
            return Some(link.cast_mut().cast());
        }
        link = base.p_next;
    }
    None
}
