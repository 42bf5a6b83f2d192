//! wgpu, on its Vulkan back end.

mod format;
mod interop;
mod object;
mod ring;

pub use interop::WgpuInterop;
pub use object::WgpuObject;
