//! Long-lived shared objects, on Vulkan and on each version and transport of wgpu.

mod failures;
mod lifecycle;
mod order;
mod trips;
