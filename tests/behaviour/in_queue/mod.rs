//! Passes of launches, on both routes, on Vulkan and on each version and transport of wgpu.

mod arguments;
mod barriers;
mod images;
mod lifecycle;
mod order;
mod refusals;
