//! Tests of what a user of the crate can see, on the real driver where there is one and on a stand-in elsewhere.
//!
//! `CUDA_INTEROP_REQUIRE_GPU=1` fails every test that cannot run, and `CUDA_INTEROP_REQUIRE_GL=1` those that lack GL
//! or a display.

#[path = "../../examples/common/mod.rs"]
mod common;
#[macro_use]
mod harness;

mod batches;
mod contexts;
mod failures;
mod gl_buffers;
mod gl_contexts;
mod in_flight;
mod kernels;
mod memory;
#[cfg(feature = "nvrtc")]
mod nvrtc;
mod process;
mod stand_in;

fn main() -> std::process::ExitCode {
    harness::main(&[
        batches::TESTS,
        contexts::TESTS,
        failures::TESTS,
        gl_buffers::TESTS,
        gl_contexts::TESTS,
        in_flight::TESTS,
        kernels::TESTS,
        memory::TESTS,
        #[cfg(feature = "nvrtc")]
        nvrtc::TESTS,
        process::TESTS,
        stand_in::TESTS,
    ])
}
