//! The facts that a diagnosis rests on.

use super::system::System;
#[cfg(feature = "vulkan")]
use super::vulkan::VulkanDevices;
use crate::error::{Error, ErrorCode, Result};
use crate::sys;
use crate::sys::window_system::GlStrings;
use crate::sys::{history, query};
use std::fmt;

/// Everything that the rules may look at. It displays as the first part of a report.
#[derive(Clone, Debug)]
pub(super) struct Observations {
    /// The driver's file: the path that was loaded if that is known, or else the name that is
    /// tried.
    pub library: String,
    /// The newest CUDA version that the driver supports, as major and minor.
    pub version: Option<(u32, u32)>,
    /// The names of the CUDA devices, or why the driver did not start.
    pub devices: Result<Vec<String>>,
    /// The GL context that is current on this thread, if there is one.
    pub gl: Option<GlStrings>,
    /// Why CUDA does not share with that context, if it does not.
    pub sharing_error: Option<Error>,
    /// What Vulkan lists, if it was asked.
    #[cfg(feature = "vulkan")]
    pub vulkan: Option<VulkanDevices>,
    /// The last kernel fault in this process.
    pub kernel_fault: Option<ErrorCode>,
    /// Whether the driver has refused a module because its PTX was too new.
    pub ptx_too_new: bool,
    pub system: System,
}

impl Observations {
    /// Asks the driver, the window system and the operating system. A failure is one more fact.
    pub fn observe() -> Self {
        let devices = query::start_driver().and_then(|()| {
            query::devices()?
                .into_iter()
                .map(query::device_name)
                .collect()
        });
        let system = System::observe();
        let gl = match is_forked(&devices, &system) {
            true => None,
            false => GlStrings::current(),
        };
        Self {
            library: system
                .driver_path
                .clone()
                .unwrap_or_else(|| sys::driver_name().display().to_string()),
            version: query::driver_version().ok(),
            sharing_error: if gl.is_some() && devices.is_ok() {
                query::gl_devices(sys::CU_GL_DEVICE_LIST_ALL).err()
            } else {
                None
            },
            devices,
            gl,
            #[cfg(feature = "vulkan")]
            vulkan: None,
            kernel_fault: history::kernel_fault(),
            ptx_too_new: history::ptx_was_too_new(),
            system,
        }
    }

    /// Asks Vulkan too, which takes tens of milliseconds, and explains no error of CUDA's or GL's.
    #[cfg(feature = "vulkan")]
    pub fn with_vulkan(mut self) -> Self {
        if !is_forked(&self.devices, &self.system) {
            self.vulkan = Some(VulkanDevices::observe());
        }
        self
    }
}

/// Whether this is a forked child, which must not call into a graphics driver either.
fn is_forked(devices: &Result<Vec<String>>, system: &System) -> bool {
    let failure = devices.as_ref().err();
    failure.is_some_and(|error| matches!(error, Error::Forked) || system.inherited_cuda(error))
}

impl fmt::Display for Observations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Driver: {}", self.library)?;
        if let Some((major, minor)) = self.version {
            write!(f, ", CUDA {major}.{minor}")?;
        }
        writeln!(f)?;
        match &self.devices {
            Ok(names) => writeln!(f, "CUDA devices: {}", names.join(", "))?,
            Err(_) => writeln!(f, "CUDA devices: none")?,
        }
        match &self.gl {
            Some(GlStrings {
                vendor,
                renderer,
                version,
                ..
            }) => writeln!(f, "OpenGL: {renderer}, {version}, by {vendor}")?,
            None => writeln!(f, "OpenGL: no context is current, so sharing was not tried")?,
        }
        if let Some(error) = &self.sharing_error {
            writeln!(f, "Sharing: {error}")?;
        }
        #[cfg(feature = "vulkan")]
        if let Some(vulkan) = &self.vulkan {
            writeln!(f, "Vulkan devices: {vulkan}")?;
        }
        self.system
            .variables
            .iter()
            .try_for_each(|(name, value)| writeln!(f, "Environment: {name}={value}"))
    }
}
