//! Vulkan, which also allocates the shared objects of OpenGL and wgpu.
//!
//! Of the three, only Vulkan can export memory and semaphores. So every shared object starts here,
//! as an [`ExportedObject`], and CUDA imports it. Objects that change hands together form an
//! [`ExportedGroup`] with two semaphores.
//!
//! - A Vulkan program uses the objects as they are, through [`VulkanInterop`].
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
mod object;
mod os_handles;
mod ring;

pub use interop::VulkanInterop;
pub use object::VulkanObject;

pub(crate) use exported::ExportedObject;
pub(crate) use exporter::Exporter;
pub(crate) use group::ExportedGroup;
#[cfg(any_wgpu)]
pub(crate) use {
    barriers::{OwnerChange, record_owner_change},
    device::VulkanDevice,
    os_handles::SEMAPHORE_EXTENSION,
};

use crate::error::Error;

/// The function that turns a failure of the Vulkan command `call` into an error.
fn failed(call: &'static str) -> impl Fn(ash::vk::Result) -> Error {
    move |result| Error::Graphics {
        call,
        reason: format!("{result:?}: {result}"),
    }
}
