//! The settings with which a GL context is connected.

use crate::driver::Device;
use crate::graphics::Staging;

/// Settings for [`GlInterop::with_options`](crate::GlInterop::with_options).
///
/// This program shares memory with GL where it can, and still runs where it cannot:
///
/// ```no_run
/// # use cuda_interop::{GlInterop, GlOptions, Staging, Transport};
/// # use std::ffi::{CStr, c_void};
/// # fn run(loader: fn(&CStr) -> *const c_void) -> cuda_interop::Result<()> {
/// let options = GlOptions::new().with_staging(Staging::Fallback);
/// // SAFETY: this program keeps to the rules of `GlInterop::new`.
/// let gl = unsafe { GlInterop::with_options(loader, options)? };
/// if gl.transport() == Transport::Staged {
///     eprintln!("each frame is copied through host memory");
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct GlOptions {
    pub(super) staging: Staging,
    pub(super) staging_device: Option<Device>,
    pub(super) avoids_vulkan: bool,
}

impl GlOptions {
    /// The default settings: connecting fails where CUDA cannot share with the GL context, and
    /// rings may use Vulkan.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets when the [staged](crate::Transport::Staged) transport is used.
    pub fn with_staging(self, staging: Staging) -> Self {
        Self { staging, ..self }
    }

    /// Keeps rings from starting a Vulkan device to allocate shared slots. They then copy each
    /// frame, which is slower.
    pub fn without_vulkan(self) -> Self {
        Self {
            avoids_vulkan: true,
            ..self
        }
    }

    /// Sets the GPU of the staged transport. By default it is device 0.
    pub fn with_staging_device(self, device: Device) -> Self {
        Self {
            staging_device: Some(device),
            ..self
        }
    }
}
