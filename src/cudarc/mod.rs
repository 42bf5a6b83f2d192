//! Contexts, streams and memory, shared with cudarc.
//!
//! Both libraries wrap the same driver objects, and each orders and frees only what it knows of.
//! `handles.rs` wraps cudarc's contexts and streams, and keeps them alive. `memory.rs` lends memory
//! in either direction for the length of a closure, and orders the two libraries' work at its start
//! and at its end.
//!
//! cudarc replaces the thread's current context wherever it finds another, and does not put it
//! back. So every call into cudarc is made with its context already pushed.

mod handles;
mod memory;

use crate::error::{Error, ErrorCode};
use cudarc::driver::DriverError;

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        crate::sys::failure("a call by cudarc", ErrorCode::from_raw(error.0 as u32))
    }
}
