//! What the crate says about a machine on which sharing does not work.

mod findings;
#[cfg(feature = "vulkan")]
mod vulkan;
