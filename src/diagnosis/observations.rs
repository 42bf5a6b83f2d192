//! The facts that a diagnosis rests on.

use super::system::System;

use crate::error::{Error, ErrorCode, Result};
use crate::sys;
use crate::sys::window_system::GlStrings;
use crate::sys::{history, query};
use std::fmt;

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
        let devices = query::start_driver().and_then(|()| {
            query::devices()?
                .into_iter()
                .map(query::device_name)
                .collect()
        });
        let gl = sys::refuse_forked_child()
            .ok()
            .and_then(|()| GlStrings::current());
        let system = System::observe();
        Self {
            library: system
                .driver_path
                .clone()
                .unwrap_or_else(|| sys::driver_name().display().to_string()),
            version: query::driver_version().ok(),
            sharing_error: (gl.is_some() && devices.is_ok())
                .then(|| query::gl_devices(sys::CU_GL_DEVICE_LIST_ALL).err())
                .flatten(),
            devices,
            gl,
            kernel_fault: history::kernel_fault(),
            ptx_too_new: history::ptx_was_too_new(),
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
