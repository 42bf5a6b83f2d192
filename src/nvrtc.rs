//! From CUDA C to PTX, with no GPU, no driver and no `nvcc`.
//!
//! With this crate and its feature `nvrtc` among the `[build-dependencies]`, this is a whole
//! `build.rs`:
//!
//! ```no_run
//! # #![allow(clippy::needless_doctest_main)]
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let ptx = cuda_interop::nvrtc::compile_file("src/paint.cu", &[])?;
//!     Ok(std::fs::write(std::env::var("OUT_DIR")? + "/paint.ptx", ptx)?)
//! }
//! ```
//!
//! The program then passes `include_str!(concat!(env!("OUT_DIR"), "/paint.ptx"))` to
//! [`load_ptx`](crate::Context::load_ptx), and needs only the driver. That must be at least as new as
//! the NVRTC, so where several major versions are installed, the oldest is used.
//! [`Context::compile`](crate::Context::compile) compiles at run time instead, with the newest that
//! suits the driver.
//!
//! # Where NVRTC is found
//!
//! It is a library of the CUDA toolkit, which pip and conda also offer. Where there is none, the error
//! gives the command that installs it. `CUDA_INTEROP_NVRTC` may name its file. Otherwise these are
//! searched, and never the working directory:
//!
//! 1. The system's library path; on Windows, the program's folder, System32, `PATH` and `CUDA_PATH`.
//!    Any version that is there comes before those in the other places.
//! 2. `CUDA_PATH`, `CUDA_HOME`, `CUDA_ROOT`, and the active conda or Python environment.
//! 3. The toolkits and environments whose `bin` or `Scripts` is on `PATH`.
//! 4. pip's packages of this user; on Linux also `/usr/local/cuda*`, `/opt/cuda` and `/usr/local`.
//!
//! The headers that were installed with it, such as `<cuda_fp16.h>`, can be included.

pub use crate::driver::{compile_file, compile_source};
