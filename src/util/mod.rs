//! Plumbing that knows nothing of GPUs: locks, logging, panics, sealing and tuples.

mod report;
mod sealed;
mod sync;
mod tuples;

pub(crate) use report::{contain_panic, report};
pub(crate) use sealed::{PRIVATE, Private};
pub(crate) use sync::{Registry, lock};
pub(crate) use tuples::for_tuples;
