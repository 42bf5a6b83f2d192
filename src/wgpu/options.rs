//! The settings with which a wgpu device is connected.

use crate::driver::Device;
use crate::graphics::Staging;

/// Settings for [`WgpuInterop::with_options`](super::WgpuInterop::with_options).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct WgpuOptions {
    pub(super) staging: Staging,
    pub(super) staging_device: Option<Device>,
}

impl WgpuOptions {
    /// The default settings: connecting fails where CUDA cannot share with the device.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets when the [staged](crate::Transport::Staged) transport is used.
    pub fn with_staging(self, staging: Staging) -> Self {
        Self { staging, ..self }
    }

    /// Sets the GPU of the staged transport. By default it is device 0.
    pub fn with_staging_device(self, device: Device) -> Self {
        Self {
            staging_device: Some(device),
            ..self
        }
    }
}
