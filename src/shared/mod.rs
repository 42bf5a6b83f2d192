//! Objects that CUDA and a renderer both hold all the time, and the signals between the two.
//!
//! A registered object has to be mapped before CUDA can reach it. A shared one is made by the
//! crate, usually in memory that Vulkan exports, and is always in reach of both sides. All that is
//! left of a hand-over is to order their work.
//!
//! - An [`ObjectDesc`] says what to make: a buffer, or an image of any kind with any number of
//!   levels.
//! - A [`CudaObject`] is CUDA's side of the result.
//! - A [`CudaSync`] is CUDA's side of the ordering. One serves a whole [`SharedGroup`] of objects.
//! - A [`SignalWatch`] tells whether the work before CUDA's last signal has finished, or faulted.
//! - [`erased_resources`] wraps a group's objects, so that they are mapped like any other resource.
//!
//! A [`HandOver`] decides whose turn it is. A ring supplies its own. A long-lived object has the one
//! in `long_lived/`, and belongs to the renderer whenever it is not mapped.
#![cfg_attr(
    not(feature = "vulkan"),
    allow(dead_code, reason = "only Vulkan exports memory and semaphores")
)]

mod backing;
mod desc;
mod detour;
#[cfg(feature = "vulkan")]
mod long_lived;
mod object;
mod spec;
mod sync;
mod watch;
mod watchdog;

pub use spec::{BufferSpec, ImageSpec};

pub(crate) use backing::{HandOver, erased_resources};
pub(crate) use desc::{ImageDesc, ObjectDesc};
pub(crate) use detour::HostDetour;
#[cfg(feature = "vulkan")]
pub(crate) use long_lived::{Link, RendererQueue};
pub(crate) use object::CudaObject;
pub(crate) use sync::CudaSync;
#[cfg(feature = "vulkan")]
pub(crate) use sync::{BackupSignal, SemaphorePair, Turns};
pub(crate) use watch::SignalWatch;
pub(crate) use watchdog::{FAULT_POLL, Watchdog};

use std::sync::Arc;

/// CUDA's side of the objects that change hands together.
pub(crate) struct SharedGroup {
    pub objects: Vec<Arc<CudaObject>>,
    pub sync: CudaSync,
}
