//! Direct3D 10 and 11.
//!
//! The CUDA driver has the same calls for both versions under different names, and the two APIs
//! describe their resources alike. So [`D3dInterop`] is written once, over the trait [`D3dDevice`],
//! and `version` holds all that differs.
//!
//! Direct3D is simpler to share with than GL. No context has to be current, a reference keeps an
//! object alive, and a resource never changes its size or format. So a resource is described once,
//! when it is registered. `description` is what Direct3D says of it, `format` finds CUDA's texel
//! for its format, and `object` refuses what the driver cannot share and presents the rest to
//! `graphics`, which does the mapping.
//!
//! The one hazard is the device's immediate context, which the driver uses behind the application's
//! back. `lock` keeps the two apart.

mod description;
mod format;
mod interop;
mod lock;
mod object;
mod version;

pub use interop::D3dInterop;
pub use version::D3dDevice;

use crate::error::{Error, ErrorKind};
use windows::Win32::Foundation::{E_INVALIDARG, E_NOINTERFACE, E_OUTOFMEMORY};
use windows::Win32::Graphics::Dxgi::{
    DXGI_ERROR_DEVICE_HUNG, DXGI_ERROR_DEVICE_REMOVED, DXGI_ERROR_DEVICE_RESET,
    DXGI_ERROR_DRIVER_INTERNAL_ERROR, DXGI_ERROR_INVALID_CALL, DXGI_ERROR_UNSUPPORTED,
};
use windows::core::{HRESULT, IUnknown, Interface};

/// The link between a Direct3D 10 device and CUDA.
#[cfg(feature = "d3d10")]
pub type D3d10Interop = D3dInterop<windows::Win32::Graphics::Direct3D10::ID3D10Device>;

/// The link between a Direct3D 11 device and CUDA.
#[cfg(feature = "d3d11")]
pub type D3d11Interop = D3dInterop<windows::Win32::Graphics::Direct3D11::ID3D11Device>;

/// The address that identifies a COM object. Its interfaces may each have an address of their own,
/// but its `IUnknown` is always the same.
fn identity(object: &impl Interface) -> usize {
    object
        .cast::<IUnknown>()
        .map_or_else(|_| object.as_raw(), |unknown| unknown.as_raw())
        .addr()
}

/// Turns the error of the Direct3D call `call` into the crate's, for use in `map_err`.
fn d3d_failure(call: &'static str) -> impl FnOnce(windows::core::Error) -> Error {
    move |error| Error::graphics(call, kind_of(error.code()), error.to_string())
}

fn kind_of(code: HRESULT) -> ErrorKind {
    match code {
        DXGI_ERROR_DEVICE_HUNG
        | DXGI_ERROR_DEVICE_REMOVED
        | DXGI_ERROR_DEVICE_RESET
        | DXGI_ERROR_DRIVER_INTERNAL_ERROR => ErrorKind::DeviceLost,
        E_OUTOFMEMORY => ErrorKind::OutOfMemory,
        E_INVALIDARG | DXGI_ERROR_INVALID_CALL => ErrorKind::Misuse,
        E_NOINTERFACE | DXGI_ERROR_UNSUPPORTED => ErrorKind::Unsupported,
        _ => ErrorKind::Other,
    }
}
