//! Tests of what a user of the crate can see, on the real driver where there is one and on a
//! stand-in elsewhere.
//!
//! `CUDA_INTEROP_REQUIRE_GPU=1` fails every test that cannot run, and `CUDA_INTEROP_REQUIRE_GL=1`
//! those that lack GL or a display.

#[macro_use]
mod harness;

#[cfg(d3d)]
#[macro_use]
mod d3d_fixture;

mod arrays;
mod arrays_descriptors;
mod batches;
mod chaos;
mod chaos_object;
mod contexts;
#[cfg(feature = "cudarc-0_19")]
mod cudarc_sharing;
#[cfg(d3d)]
mod d3d_devices;
#[cfg(d3d)]
mod d3d_refusals;
#[cfg(d3d)]
mod d3d_trips;
#[cfg(d3d)]
mod d3d_wine;
mod diagnosis;
#[cfg(unix)]
mod egl_images;
#[cfg(target_os = "linux")]
mod external;
#[cfg(all(target_os = "linux", feature = "vulkan"))]
mod external_vulkan;
mod failures;
mod gl_buffers;
mod gl_contexts;
mod gl_framebuffers;
mod gl_image_kernels;
mod gl_image_trips;
mod gl_images;
mod in_flight;
mod kernels;
#[cfg(target_os = "linux")]
mod load;
#[cfg(target_os = "linux")]
mod load_footprint;
mod memory;
#[cfg(feature = "nvrtc")]
mod nvrtc;
#[cfg(feature = "opencl")]
mod opencl;
#[cfg(feature = "opencl")]
mod opencl_fixture;
#[cfg(feature = "opencl")]
mod opencl_kernels;
#[cfg(feature = "opencl")]
mod opencl_platforms;
mod process;
mod regions;
mod regions_copies;
mod regions_foreign;
mod regions_memory;
mod regions_model;
mod ring;
mod ring_gl;
#[cfg(target_os = "linux")]
mod ring_load;
mod ring_order;
mod ring_renderer;
mod ring_trips;
#[cfg(feature = "vulkan")]
mod ring_vulkan;
#[cfg(feature = "wgpu-31")]
mod ring_wgpu;
mod sampling;
mod sampling_kernels;
mod sampling_settings;
mod sampling_texels;
mod soundness;
mod soundness_capture;
#[cfg(feature = "cudarc-0_19")]
mod soundness_cudarc;
#[cfg(feature = "vulkan")]
mod soundness_rings;
mod staged;
mod staged_images;
mod staged_repeats;
mod stand_in;
mod traps;

fn main() -> std::process::ExitCode {
    harness::main(&[
        arrays::TESTS,
        arrays_descriptors::TESTS,
        batches::TESTS,
        chaos::TESTS,
        contexts::TESTS,
        #[cfg(feature = "cudarc-0_19")]
        cudarc_sharing::TESTS,
        #[cfg(all(windows, feature = "d3d10"))]
        d3d_devices::v10::TESTS,
        #[cfg(all(windows, feature = "d3d11"))]
        d3d_devices::v11::TESTS,
        #[cfg(all(windows, feature = "d3d10"))]
        d3d_refusals::v10::TESTS,
        #[cfg(all(windows, feature = "d3d11"))]
        d3d_refusals::v11::TESTS,
        #[cfg(all(windows, feature = "d3d10"))]
        d3d_trips::v10::TESTS,
        #[cfg(all(windows, feature = "d3d11"))]
        d3d_trips::v11::TESTS,
        diagnosis::TESTS,
        #[cfg(unix)]
        egl_images::TESTS,
        #[cfg(target_os = "linux")]
        external::TESTS,
        #[cfg(all(target_os = "linux", feature = "vulkan"))]
        external_vulkan::TESTS,
        failures::TESTS,
        gl_buffers::TESTS,
        gl_contexts::TESTS,
        gl_framebuffers::TESTS,
        gl_image_kernels::TESTS,
        gl_image_trips::TESTS,
        gl_images::TESTS,
        in_flight::TESTS,
        kernels::TESTS,
        #[cfg(target_os = "linux")]
        load::TESTS,
        memory::TESTS,
        #[cfg(feature = "nvrtc")]
        nvrtc::TESTS,
        #[cfg(feature = "opencl")]
        opencl::TESTS,
        #[cfg(feature = "opencl")]
        opencl_kernels::TESTS,
        #[cfg(feature = "opencl")]
        opencl_platforms::TESTS,
        process::TESTS,
        regions::TESTS,
        regions_copies::TESTS,
        regions_foreign::TESTS,
        ring::TESTS,
        #[cfg(target_os = "linux")]
        ring_load::TESTS,
        ring_order::TESTS,
        ring_trips::TESTS,
        sampling::TESTS,
        sampling_settings::TESTS,
        soundness::TESTS,
        soundness_capture::TESTS,
        #[cfg(feature = "cudarc-0_19")]
        soundness_cudarc::TESTS,
        #[cfg(feature = "vulkan")]
        soundness_rings::TESTS,
        staged::TESTS,
        staged_images::TESTS,
        staged_repeats::TESTS,
        stand_in::TESTS,
        traps::TESTS,
    ])
}
