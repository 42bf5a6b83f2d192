//! Finds out what this machine can run.

use super::{Need, driver};
use crate::fixtures::foreign;
use std::fmt;
use support::context::{Api, HiddenContext};
use support::gl_util::gl_string;

/// The drivers of this process. Each field holds a name, or the reason that there is none.
pub struct Machine {
    pub gpu: Result<String, String>,
    gl: Result<String, String>,
}

impl Machine {
    pub fn probe() -> Self {
        let mut gl_vendor = None;
        let gl = HiddenContext::new(Api::Gl).map(|_current| {
            gl_vendor = Some(gl_string(gl::VENDOR));
            format!("{}, {}", gl_string(gl::RENDERER), gl_string(gl::VERSION))
        });
        let gpu = if driver::stand_in().is_some() {
            Err("needs a GPU; the driver is the stand-in".into())
        } else if let Some(vendor) = gl_vendor.filter(|vendor| !vendor.contains("NVIDIA")) {
            Err(format!("GL is from {vendor}"))
        } else {
            real_gpu().map_err(|error| error.to_string())
        };
        Self {
            gpu,
            gl: gl.map_err(|error| error.to_string()),
        }
    }

    /// Why the need is not met, if it is not.
    pub fn lacks(&self, need: Need) -> Option<String> {
        match need {
            Need::Gl => self.gl.clone().err(),
            Need::Gles => failure_of(HiddenContext::new(Api::Gles3)),
            Need::Gpu => self.gpu.clone().err(),
            #[cfg(feature = "vulkan")]
            Need::NvidiaGl if self.gpu.is_err() => {
                Some("needs NVIDIA's GL, for a ring's shared slots".into())
            }
            #[cfg(feature = "vulkan")]
            Need::NvidiaGl => self.gl.clone().err(),
            #[cfg(feature = "vulkan")]
            Need::Vulkan => lacks_vulkan(),
            #[cfg(feature = "vulkan")]
            Need::Lavapipe if self.gpu.is_ok() => driver::lacks_lavapipe(),
            #[cfg(feature = "vulkan")]
            Need::Lavapipe => lacks_vulkan(),
            #[cfg(all(target_os = "linux", feature = "vulkan"))]
            Need::Validation => super::validation::why_absent(),
            #[cfg(d3d)]
            Need::D3d => failure_of(crate::fixtures::d3d::probe()),
            #[cfg(feature = "cudarc-0_19")]
            Need::Cudarc => {
                let is_other_driver = std::env::var_os(driver::DRIVER_VARIABLE).is_some();
                (cfg!(windows) && is_other_driver).then(|| "cudarc loads only nvcuda.dll".into())
            }
            Need::Display if cfg!(windows) => Some("needs an X server".into()),
            Need::Display => match std::env::var_os("DISPLAY") {
                Some(display) if !display.is_empty() => self.gl.clone().err(),
                _ => Some("needs an X server; DISPLAY is not set".into()),
            },
            #[cfg(feature = "nvrtc")]
            Need::Nvrtc => lacks_nvrtc(),
            #[cfg(feature = "opencl")]
            Need::OpenCl => crate::fixtures::opencl::lacks_real_driver(),
            #[cfg(feature = "opencl")]
            Need::OpenClStandIn => None,
            Need::StandIn | Need::Process(_) | Need::NotStaged => None,
        }
    }
}

fn failure_of<T>(result: Result<T, impl fmt::Display>) -> Option<String> {
    result.err().map(|error| error.to_string())
}

/// Opens a device to find out. That is slow, so the answer is kept.
#[cfg(feature = "vulkan")]
fn lacks_vulkan() -> Option<String> {
    static REASON: std::sync::LazyLock<Option<String>> = std::sync::LazyLock::new(|| {
        let missing_lavapipe = driver::stand_in().and_then(|_| driver::lacks_lavapipe());
        missing_lavapipe.or_else(|| failure_of(support::vulkan::Vulkan::new()))
    });
    REASON.clone()
}

#[cfg(feature = "nvrtc")]
fn lacks_nvrtc() -> Option<String> {
    match crate::fixtures::cuda::context().and_then(|context| context.compile("#error", &[])) {
        Err(error @ cuda_interop::Error::NvrtcNotFound { .. }) => Some(error.to_string()),
        _ => None,
    }
}

/// Starts the real driver, and returns the names of its GPU and its version.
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
        match &self.gl {
            Ok(name) => write!(f, "GL: {name}"),
            Err(reason) => write!(f, "GL: none ({reason})"),
        }
    }
}
