//! wgpu, on its Vulkan back end.

mod interop;
mod object;
mod ring;

pub use interop::WgpuInterop;
pub use object::WgpuObject;
