//! Tests of what a user of the crate can see, on the real driver where there is one and on a
//! stand-in elsewhere.
//!
//! There is a folder for each area of the crate. A file of tests lists them with `tests!`, together
//! with what they need, and imports only from [`harness`] and [`fixtures`]. A test whose needs are
//! not met is ignored, with the reason; see [`harness`] for the variables that make it fail
//! instead.

#[macro_use]
mod harness;
#[macro_use]
mod fixtures;

#[cfg(feature = "convert")]
mod convert;
#[cfg(feature = "cudarc-0_19")]
mod cudarc;
#[cfg(d3d)]
mod d3d;
mod diagnosis;
mod driver;
mod error;
#[cfg(target_os = "linux")]
mod external;
mod graphics;
#[cfg(feature = "vulkan")]
mod in_queue;
mod kernel;
#[cfg(target_os = "linux")]
mod load;
#[cfg(feature = "vulkan")]
mod long_lived;
mod memory;
#[cfg(feature = "opencl")]
mod opencl;
mod opengl;
mod process;
mod ring;
mod texture;
#[cfg(feature = "vulkan")]
mod vulkan;
#[cfg(any_wgpu)]
mod wgpu;

fn main() -> std::process::ExitCode {
    harness::main()
}
