//! What this machine can run.

use super::{Need, driver};
use crate::fixtures::foreign;
use std::fmt;
use support::context::{Api, HiddenContext};
use support::gl_util::gl_string;

/// Each field holds a name, or the reason that there is none.
pub struct Machine {
    pub gpu: Result<String, String>,
    renderer: Result<String, String>,
}

impl Machine {
    pub fn probe() -> Self {
        let gl = HiddenContext::new(Api::Gl)
            .map(|_current| [gl::VENDOR, gl::RENDERER, gl::VERSION].map(gl_string));
        let gpu = match &gl {
            _ if driver::stand_in().is_some() => {
                Err("needs a GPU; the driver is the stand-in".into())
            }
            Ok([vendor, ..]) if !vendor.contains("NVIDIA") => Err(format!("GL is from {vendor}")),
            _ => real_gpu().map_err(|error| error.to_string()),
        };
        Self {
            gpu,
            renderer: gl
                .map(|names| names[1..].join(", "))
                .map_err(|error| error.to_string()),
        }
    }

    /// Why the need is not met, if it is not.
    pub fn lacks(&self, need: Need) -> Option<String> {
        match need {
            Need::Gl => self.renderer.clone().err(),
            Need::Gles => HiddenContext::new(Api::Gles3)
                .err()
                .map(|error| error.to_string()),
            #[cfg(d3d)]
            Need::D3d => crate::fixtures::d3d::probe()
                .err()
                .map(|error| error.to_string()),
            #[cfg(feature = "cudarc-0_19")]
            Need::Cudarc => (cfg!(windows) && std::env::var_os(super::DRIVER_VARIABLE).is_some())
                .then(|| "cudarc loads only nvcuda.dll".into()),
            Need::Gpu => self.gpu.clone().err(),
            Need::Display if cfg!(windows) => Some("needs an X server".into()),
            Need::Display => match std::env::var_os("DISPLAY") {
                Some(display) if !display.is_empty() => self.renderer.clone().err(),
                _ => Some("needs an X server; DISPLAY is not set".into()),
            },
            #[cfg(feature = "nvrtc")]
            Need::Nvrtc => {
                let compiled = crate::fixtures::cuda::context()
                    .and_then(|context| context.compile("#error", &[]));
                let missing = compiled
                    .err()
                    .filter(|error| matches!(error, cuda_interop::Error::NvrtcNotFound { .. }));
                missing.map(|error| error.to_string())
            }
            #[cfg(feature = "opencl")]
            Need::OpenCl => crate::fixtures::opencl::lacks_real_driver(),
            #[cfg(feature = "opencl")]
            Need::OpenClStandIn => None,
            Need::StandIn | Need::Process(_) => None,
        }
    }
}

fn real_gpu() -> cuda_interop::Result<String> {
    let device = cuda_interop::Device::get(0)?;
    let _context = device.primary_context()?;
    // Starting the context anew for each test would take most of the run.
    foreign::retain_primary_context_for_good();
    let (major, minor) = cuda_interop::driver_version()?;
    Ok(format!("{}, CUDA {major}.{minor}", device.name()?))
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.gpu {
            Ok(name) => writeln!(f, "driver: real ({name})")?,
            Err(_) => writeln!(f, "driver: stand-in, which runs no kernels")?,
        }
        match &self.renderer {
            Ok(name) => write!(f, "GL: {name}"),
            Err(reason) => write!(f, "GL: none ({reason})"),
        }
    }
}
