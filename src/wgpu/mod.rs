//! wgpu, of any version. Each file in `versions/` compiles this folder once, and supplies what
//! differs.
//!
//! wgpu cannot export memory, and has no semaphores of its own. So the crate reaches through to its
//! Vulkan device, allocates the shared objects there, and has wgpu adopt them (`object.rs`). The
//! barriers and semaphores of a hand-over are Vulkan's too, but are submitted through wgpu's queue,
//! so that they keep their place among the application's commands (`sharing.rs`).
//!
//! Three things are built on that: long-lived objects, twins of the application's own objects (both
//! in `long_lived.rs`), and rings (`ring.rs`). Where nothing can be shared, each is an ordinary object
//! of wgpu's (`ordinary.rs`) that is copied through the host (`staging.rs`).
//!
//! Kernels in wgpu's own queue need no hand-over (`passes.rs`).

mod adapter;
mod depth;
mod extensions;
mod format;
mod gpu;
mod initialiser;
mod interop;
mod long_lived;
mod object;
mod options;
mod ordinary;
mod passes;
mod resources;
mod ring;
mod ring_copies;
mod sharing;
mod staging;

pub use interop::WgpuInterop;
pub use object::WgpuObject;
pub use options::WgpuOptions;

#[allow(unused_imports, reason = "not every version needs each")]
pub(super) use adapter::{not_vulkan, refused_descriptor};
pub(super) use object::RESTING_STATE;

use super::{forget_discards, is_lost, normalise, texture_from_hal, wgpu};
