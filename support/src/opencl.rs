//! Connects GL to OpenCL, and builds kernels.

use std::ffi::{CStr, c_void};

use cuda_interop::opencl::ClInterop;
use cuda_interop::opencl::opencl3::{kernel::Kernel, program::Program};

use super::Fallible;
use super::app::Link;
#[cfg(unix)]
use super::context::HiddenContext;

impl Link for ClInterop {
    /// NVIDIA's OpenCL refuses a context from EGL.
    #[cfg(unix)]
    fn hidden_context() -> Fallible<HiddenContext> {
        HiddenContext::glx().or_else(|why| {
            log::warn!("trying EGL: {why}");
            HiddenContext::new(super::context::Api::Gl)
        })
    }

    fn connect(loader: impl Fn(&CStr) -> *const c_void) -> Fallible<Self> {
        // SAFETY: the loader is the current context's, and the programs built on this module keep
        // to the other rules.
        Ok(unsafe { ClInterop::new(loader)? })
    }

    fn describe(&self) -> Fallible<String> {
        Ok(format!(
            "OpenCL: {}; cl_khr_gl_event: {}",
            self.device().name()?,
            self.has_gl_event()
        ))
    }
}

pub fn kernel(cl: &ClInterop, source: &str, name: &str) -> Fallible<Kernel> {
    Ok(Kernel::create(
        &Program::create_and_build_from_source(cl.context(), source, "")?,
        name,
    )?)
}
