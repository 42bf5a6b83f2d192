//! Imports of memory and semaphores that another API has exported.

mod files;
#[cfg(feature = "vulkan")]
mod vulkan;
