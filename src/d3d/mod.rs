//! Direct3D 10 and 11. `version` holds all that differs between the two.

mod format;
mod interop;
mod lock;
mod object;
mod version;

pub use interop::D3dInterop;
pub use version::D3dDevice;

use crate::error::Error;
use windows::core::{IUnknown, Interface};

/// The link between a Direct3D 10 device and CUDA.
#[cfg(feature = "d3d10")]
pub type D3d10Interop = D3dInterop<windows::Win32::Graphics::Direct3D10::ID3D10Device>;

/// The link between a Direct3D 11 device and CUDA.
#[cfg(feature = "d3d11")]
pub type D3d11Interop = D3dInterop<windows::Win32::Graphics::Direct3D11::ID3D11Device>;

/// The address that all interfaces of one COM object have in common.
fn identity(object: &impl Interface) -> usize {
    object
        .cast::<IUnknown>()
        .map_or_else(|_| object.as_raw(), |unknown| unknown.as_raw())
        .addr()
}

fn failed(call: &'static str) -> impl FnOnce(windows::core::Error) -> Error {
    move |error| Error::Graphics {
        call,
        reason: error.to_string(),
    }
}
