//! Connects GL to OpenCL, so that a scene's kernels can run there, and builds such kernels.

use std::ffi::{CStr, c_void};

use cuda_interop::opencl::ClInterop;
use cuda_interop::opencl::opencl3::{kernel::Kernel, program::Program};

use crate::Fallible;
use crate::app::Link;
#[cfg(unix)]
use crate::context::HiddenContext;

impl Link for ClInterop {
    /// Prefers GLX, since NVIDIA's OpenCL refuses a context from EGL.
    #[cfg(unix)]
    fn hidden_context() -> Fallible<HiddenContext> {
        HiddenContext::glx().or_else(|why| {
            log::warn!("trying EGL: {why}");
            HiddenContext::new(crate::context::Api::Gl)
        })
    }

    fn connect(loader: impl Fn(&CStr) -> *const c_void) -> Fallible<Self> {
        // SAFETY: the loader is the current context's, and the programs built on this crate keep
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

/// Compiles `source`, and gives its kernel `name`.
pub fn kernel(cl: &ClInterop, source: &str, name: &str) -> Fallible<Kernel> {
    let program = Program::create_and_build_from_source(cl.context(), source, "")?;
    Ok(Kernel::create(&program, name)?)
}
