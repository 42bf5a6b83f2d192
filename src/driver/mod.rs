//! Devices, contexts, streams, events and kernels: the part of CUDA that has nothing to do with
//! graphics.
//!
//! A [`Device`] gives a [`Context`], which makes each [`Stream`] and [`Module`]. A module's
//! [`Function`]s are launched on a stream. Every value keeps its context alive, and makes it
//! current for the length of each call, so the thread's own current context never matters.
//!
//! GPU work runs long after the call that queued it has returned, which Rust's borrows cannot
//! express. [`track`] closes that gap: it orders the uses of memory between streams, and delays the
//! release of whatever queued work may still use.

mod arguments;
mod built_in;
mod context;
mod device;
mod event;
mod function;
mod kernel;
mod kernel_names;
mod launch_config;
mod module;
#[cfg(feature = "nvrtc")]
mod nvrtc;
mod relaxed_capture;
mod source_text;
#[cfg(feature = "vulkan")]
mod stored_launch;
mod stream;
mod symbol;
mod track;

pub use arguments::{
    Arg, Borrowed, Borrowing, Encoder, Indirect, KernelArg, KernelArgs, LaunchArgs, Slice,
};
pub use context::Context;
pub use device::{Device, driver_version};
pub use event::Event;
pub use function::Function;
pub use launch_config::LaunchConfig;
pub use module::Module;
#[cfg(feature = "nvrtc")]
pub use nvrtc::{compile_file, compile_source};
pub use stream::Stream;

pub(crate) use arguments::{Elements, Pointer, Role, TrackedPointer, pointer_argument};
pub(crate) use built_in::BuiltInModule;
pub(crate) use device::initialise;
pub(crate) use relaxed_capture::RelaxedCapture;
#[cfg(feature = "vulkan")]
pub(crate) use source_text::ascii_ptx;
#[cfg(feature = "vulkan")]
pub(crate) use stored_launch::{ArgumentStore, StoredArguments};
pub(crate) use symbol::Symbol;
pub(crate) use track::{Allocation, DriverObject, Intent, MemoryUse, Recipe, UseTracker};

use crate::error::{ErrorCode, Result};

/// Reads the answer of `cuStreamQuery` or `cuEventQuery`, for which "not ready" is no failure.
fn is_ready(query: Result<()>) -> Result<bool> {
    match query {
        Ok(()) => Ok(true),
        Err(error) if error.code() == Some(ErrorCode::NOT_READY) => Ok(false),
        Err(error) => Err(error),
    }
}
