//! wgpu, on its Vulkan back end.
//!
//! wgpu cannot export memory, and has no semaphores of its own. So the crate reaches through to its
//! Vulkan device, allocates the shared objects there, and has wgpu adopt them (`object.rs`). The
//! barriers and semaphores of a hand-over are Vulkan's too, but are submitted through wgpu's queue,
//! so that they keep their place among the application's commands (`submit.rs`).

mod format;
mod interop;
mod object;
mod ring;
mod submit;

pub use interop::WgpuInterop;
pub use object::WgpuObject;
