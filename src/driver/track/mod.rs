//! The resource tracker: which streams use what, and when it may be released.
//!
//! A borrow ends when a call returns, but the GPU work that the call queued has hardly begun by
//! then. That leaves two things for the crate to keep track of.
//!
//! **Order.** Each piece of memory has a [`UseTracker`], a list of the streams that may still be
//! working on it. All work on such memory goes through `Stream::submit`, which makes the stream
//! wait for the earlier uses that conflict with it. An entry of the list is a `StreamUse`. It
//! refers to a `StreamState`, which can be waited for even after its stream has been dropped.
//!
//! **Release.** An [`Allocation`] owns one [`DriverObject`]. Dropping it does not destroy the
//! object, since the driver would then wait for the whole context. Memory goes to the context's
//! [`Recycler`], which frees or reuses it once its own work has ended. Everything else goes to the
//! [`Backlog`], which is emptied seldom, after a wait for the context. Texture and surface objects
//! are the exception: it destroys those in batches, without a wait.
//!
//! Functions here expect the CUDA context to be current, unless they make it so themselves.

mod allocation;
mod backlog;
mod descriptors;
mod fence;
mod idle;
mod lazy_event;
mod object;
mod recipe;
mod recycler;
mod stream_state;
mod stream_use;
mod uses;

pub(crate) use allocation::Allocation;
pub(crate) use object::DriverObject;
pub(crate) use recipe::Recipe;
pub(crate) use uses::{Intent, MemoryUse, UseTracker};

pub(super) use backlog::Backlog;
pub(super) use recycler::Recycler;
pub(super) use stream_state::{Lender, StreamState};
