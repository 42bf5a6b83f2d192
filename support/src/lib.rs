//! Set-up that the gallery's examples, the tests and the benchmarks of cuda-interop share: windows
//! and hidden contexts, devices of each graphics API, command lines and pictures. It is not
//! published, and the examples that are meant to be copied do not use it.

pub mod app;
pub mod args;
pub mod bench;
pub mod cli;
pub mod context;
#[cfg(all(windows, any(feature = "d3d10", feature = "d3d11")))]
pub mod d3d;
pub mod gl_util;
pub mod logger;
#[cfg(feature = "opencl")]
pub mod opencl;
pub mod picture;
pub mod pillars;
#[cfg(feature = "vulkan")]
pub mod vulkan;
#[cfg(feature = "wgpu-31")]
#[path = "wgpu/v31.rs"]
pub mod wgpu;
#[cfg(feature = "wgpu-30")]
#[path = "wgpu/v30.rs"]
pub mod wgpu_30;

use std::error::Error;
use std::ffi::{CStr, c_void};
use std::fmt;
use std::process::ExitCode;

use cuda_interop::{GlInterop, GlOptions};

/// A result whose error is only ever printed, so that `?` takes any kind.
pub type Fallible<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

/// A width and a height in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    /// The width and the height in the form that the library takes.
    pub fn extent(self) -> [usize; 2] {
        [self.width as usize, self.height as usize]
    }

    /// The number of pixels.
    pub fn area(self) -> usize {
        self.width as usize * self.height as usize
    }

    pub fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// Connects the GL context that is current on this thread to CUDA.
fn connect(
    loader: impl Fn(&CStr) -> *const c_void,
    options: GlOptions,
) -> cuda_interop::Result<GlInterop> {
    // SAFETY: both callers pass the loader of a context that they made, and the programs built on
    // this crate do not use a GL object while CUDA has it mapped.
    unsafe { GlInterop::with_options(loader, options) }
}

/// Ends a program. Returning the error from `main` would print its `Debug` form instead.
pub fn exit_code(result: Fallible) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
