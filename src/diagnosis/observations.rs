//! The facts that a diagnosis rests on.

use super::system::System;
use crate::driver::Device;
use crate::error::{Error, ErrorCode, Result};
use crate::graphics::DeviceList;
use crate::opengl::gl_devices;
use crate::sys;
use crate::sys::window_system::GlStrings;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

static KERNEL_FAULT: AtomicU32 = AtomicU32::new(0);
static PTX_TOO_NEW: AtomicBool = AtomicBool::new(false);

/// Remembers the failures that no later look at the system would reveal.
pub(crate) fn note_failure(code: ErrorCode) {
    if code.is_kernel_fault() {
        KERNEL_FAULT.store(code.as_raw(), Relaxed);
    }
    PTX_TOO_NEW.fetch_or(code == ErrorCode::UNSUPPORTED_PTX_VERSION, Relaxed);
}

#[derive(Clone, Debug)]
pub(super) struct Observations {
    pub library: String,
    pub version: Option<(u32, u32)>,
    /// Their names, or why the driver did not start.
    pub devices: Result<Vec<String>>,
    pub gl: Option<GlStrings>,
    /// Why CUDA does not share with that context.
    pub sharing_error: Option<Error>,
    pub kernel_fault: Option<ErrorCode>,
    pub ptx_too_new: bool,
    pub system: System,
}

impl Observations {
    pub fn gather() -> Self {
        // Not through `initialise`, whose errors come back here to be explained.
        // SAFETY: the flags must be zero, and are.
        let started = unsafe { sys::cuInit(0) };
        let devices =
            started.and_then(|()| Device::enumerate()?.into_iter().map(Device::name).collect());
        let gl = sys::refuse_forked_child()
            .ok()
            .and_then(|()| GlStrings::current());
        let system = System::observe();
        Self {
            library: system
                .driver_path
                .clone()
                .unwrap_or_else(|| sys::driver_name().display().to_string()),
            version: crate::driver::raw_driver_version().ok(),
            sharing_error: (gl.is_some() && devices.is_ok())
                .then(|| gl_devices(DeviceList::All).err())
                .flatten(),
            devices,
            gl,
            kernel_fault: Some(ErrorCode::from_raw(KERNEL_FAULT.load(Relaxed)))
                .filter(|code| code.is_kernel_fault()),
            ptx_too_new: PTX_TOO_NEW.load(Relaxed),
            system,
        }
    }
}

impl fmt::Display for Observations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Driver: {}", self.library)?;
        if let Some((major, minor)) = self.version {
            write!(f, ", CUDA {major}.{minor}")?;
        }
        writeln!(
            f,
            "\nCUDA devices: {}",
            self.devices
                .as_ref()
                .map_or("none".into(), |names| names.join(", "))
        )?;
        match &self.gl {
            Some(GlStrings {
                vendor,
                renderer,
                version,
                ..
            }) => writeln!(f, "OpenGL: {renderer}, {version}, by {vendor}")?,
            None => writeln!(f, "OpenGL: no context is current")?,
        }
        self.system
            .variables
            .iter()
            .try_for_each(|(name, value)| writeln!(f, "Environment: {name}={value}"))
    }
}
