//! Contexts, streams and memory, shared with cudarc.
//!
//! cudarc replaces the thread's current context wherever it finds another. So it is called with its
//! context pushed.

mod handles;
mod memory;

use crate::error::{Error, ErrorCode};
use cudarc::driver::DriverError;

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        crate::sys::failure("a call by cudarc", ErrorCode::from_raw(error.0 as u32))
    }
}
