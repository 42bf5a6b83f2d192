//! Devices, contexts, streams, events and kernels, and the bookkeeping of work in flight.

mod arguments;
mod context;
mod device;
mod event;
mod launch;
mod module;
#[cfg(feature = "nvrtc")]
mod nvrtc;
mod stream;
mod track;

pub use arguments::{KernelArg, KernelArgs};
pub use context::Context;
pub use device::{Device, driver_version};
pub use event::Event;
pub use launch::{Function, LaunchConfig};
pub use module::Module;
pub use stream::Stream;

pub(crate) use arguments::Argument;
pub(crate) use arguments::sealed::Arg;
pub(crate) use device::initialise;
pub(crate) use track::backlog::{Allocation, DriverObject};
pub(crate) use track::uses::{Intent, MemoryUse, UseTracker};

/// Reads the answer of a query call, where "not ready" is no failure.
fn is_ready(query: crate::error::Result<()>) -> crate::error::Result<bool> {
    match query {
        Err(error) if error.code() == Some(crate::error::ErrorCode::NOT_READY) => Ok(false),
        other => other.map(|()| true),
    }
}
