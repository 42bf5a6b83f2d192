//! Vulkan, which also allocates the shared slots of OpenGL and wgpu rings.

mod commands;
mod device;
mod exporter;
mod format;
mod interop;
mod object;
mod slot;

pub use interop::VulkanInterop;
pub use object::VulkanObject;

#[cfg(feature = "wgpu-31")]
pub(crate) use commands::{Direction, record_transfer};
#[cfg(feature = "wgpu-31")]
pub(crate) use device::{SEMAPHORE_EXTENSION, VulkanDevice};
pub(crate) use exporter::Exporter;
pub(crate) use slot::{SharedObject, SharedSlot};

use crate::error::Error;

fn failed(call: &'static str) -> impl Fn(ash::vk::Result) -> Error {
    move |result| Error::Graphics {
        call,
        reason: format!("{result:?}: {result}"),
    }
}
