//! The C declarations of the CUDA driver API, and the function table behind them.
//!
//! The crate builds without the CUDA toolkit and starts without a driver. So it declares what it
//! needs itself, and looks each function up at run time. Every name is spelled as in NVIDIA's
//! headers, and `scripts/check-headers` compares the declarations with those.
//!
//! `library.rs` loads the driver, from where `search.rs` allows. `constants.rs`, `handles.rs`,
//! `structs.rs` and `functions.rs` declare the API, and `d3d.rs`, `egl.rs` and `nvrtc.rs` its
//! optional parts, mostly through the macros of `declare.rs`. Each driver function becomes an
//! `unsafe fn` of the same name that returns a `Result`.
//!
//! Three files serve both the diagnosis and the layers above it: `query.rs` asks the driver about
//! itself, `window_system.rs` asks which GL context is current, and `history.rs` remembers
//! failures.
//!
//! NVIDIA's [reference](https://docs.nvidia.com/cuda/cuda-driver-api/) defines every item.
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
mod search;
mod structs;
#[cfg(feature = "nvrtc")]
mod toolkit;
pub(crate) mod window_system;

pub(crate) use constants::*;
pub(crate) use functions::*;
pub(crate) use handles::*;
#[cfg(feature = "cudarc-0_19")]
pub(crate) use library::failure;
pub(crate) use library::{driver_name, refuse_forked_child};
pub(crate) use structs::*;

/// A driver handle that may cross threads. A bare pointer would make every type that holds one
/// neither `Send` nor `Sync`.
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

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Handle<T> {}

impl<T> std::hash::Hash for Handle<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

/// Runs a C function that writes its result through a pointer, and returns that result.
pub(crate) fn output<T: Blank>(
    call: impl FnOnce(*mut T) -> crate::error::Result<()>,
) -> crate::error::Result<T> {
    let mut value = T::blank();
    call(&mut value)?;
    Ok(value)
}

/// A C type with an all-zero value, which is what the driver expects in unused fields.
///
/// It is not `bytemuck::Zeroable`, because that impl would become part of the public API of the
/// structs in `raw`.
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
