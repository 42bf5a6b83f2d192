//! The C declarations of the CUDA driver API, and the function table behind them.
//!
//! Every name is spelled as in NVIDIA's headers, which `scripts/check-headers` compares them with.
#![allow(non_camel_case_types, non_snake_case, clippy::upper_case_acronyms)]

#[macro_use]
mod declare;
mod constants;
#[cfg(any(d3d, test))]
pub(crate) mod d3d;
#[cfg(unix)]
pub(crate) mod egl;
mod functions;
pub mod handles;
#[cfg(test)]
mod header_check;
pub(crate) mod history;
mod library;
#[cfg(feature = "nvrtc")]
pub(crate) mod nvrtc;
pub(crate) mod query;
mod structs;
pub(crate) mod window_system;

pub(crate) use constants::*;
pub(crate) use functions::*;
pub(crate) use handles::*;
pub(crate) use library::{driver_name, failure, refuse_forked_child};
pub(crate) use structs::*;

/// A driver handle that may cross threads.
#[derive(Debug)]
#[repr(transparent)]
pub(crate) struct Handle<T>(pub *mut T);

// SAFETY: the pointer is an opaque token that is never dereferenced, and the driver is thread-safe.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

/// Runs a C function that returns its result through a pointer.
pub(crate) fn output<T: Blank>(
    call: impl FnOnce(*mut T) -> crate::error::Result<()>,
) -> crate::error::Result<T> {
    let mut value = T::blank();
    call(&mut value)?;
    Ok(value)
}

/// A C type with an all-zero value, which is what the driver expects in unused fields.
pub(crate) trait Blank {
    fn blank() -> Self;
}

impl<T> Blank for *mut T {
    fn blank() -> Self {
        std::ptr::null_mut()
    }
}

macro_rules! blank_numbers {
    ($($number:ty)*) => {$(
        impl Blank for $number {
            fn blank() -> Self {
                Self::default()
            }
        }
    )*};
}
blank_numbers!(i32 u32 u64 usize f32);
