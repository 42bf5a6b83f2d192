//! What a test can ask of the machine and of the harness.

/// One condition for running a test. If the machine does not meet it, the test is ignored with the
/// reason, unless an environment variable [requires](Self::is_required) it.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// A GL context that the driver in use can share with.
    Gl,
    /// Such a context of OpenGL ES 3.
    Gles,
    /// The real driver, which alone runs kernels.
    Gpu,
    /// NVIDIA's GL and the real driver. Mesa's software GL cannot import a semaphore, so beside the
    /// stand-in a GL ring has no shared slots.
    #[cfg(feature = "vulkan")]
    NvidiaGl,
    /// The stand-in. Beside a real driver, the test runs in a process of its own.
    StandIn,
    /// A Vulkan device that the driver in use can share with: NVIDIA's, or lavapipe.
    #[cfg(feature = "vulkan")]
    Vulkan,
    /// The stand-in, as the CUDA driver and as the Vulkan driver over lavapipe. Beside a real
    /// driver, the test runs in a process of its own.
    #[cfg(feature = "vulkan")]
    Lavapipe,
    /// Vulkan's validation layer.
    #[cfg(all(target_os = "linux", feature = "vulkan"))]
    Validation,
    /// A Direct3D device that the driver in use can share with.
    #[cfg(d3d)]
    D3d,
    /// A driver that cudarc finds too. The test gets a thread of its own, since cudarc leaves a
    /// context current.
    #[cfg(feature = "cudarc-0_19")]
    Cudarc,
    /// An X server.
    #[cfg_attr(windows, allow(dead_code))]
    Display,
    /// NVIDIA's run-time compiler.
    #[cfg(feature = "nvrtc")]
    Nvrtc,
    /// A real OpenCL driver that shares with GL.
    #[cfg(feature = "opencl")]
    OpenCl,
    /// The stand-in as the OpenCL library, in a process of its own.
    #[cfg(feature = "opencl")]
    OpenClStandIn,
    /// A process of its own, with these variables set.
    Process(&'static [(&'static str, &'static str)]),
    /// No repeat by `tests_also_staged!`: the test chooses its own transport, or holds only for the
    /// registered one.
    NotStaged,
}

/// The need of a test whose thread ends with work on its per-thread stream. After cudarc's
/// allocations in other tests, NVIDIA's driver would hang there.
pub const ENDS_A_BUSY_THREAD: Need = Need::Process(&[]);

/// The variables of a process that runs without Vulkan's validation layer.
#[cfg(feature = "vulkan")]
pub const WITHOUT_VALIDATION: &[(&str, &str)] = &[
    ("CUDA_INTEROP_VALIDATION_LAYER", ""),
    ("VK_INSTANCE_LAYERS", ""),
];

impl Need {
    /// Whether a test fails, and is not merely ignored, where this need is not met.
    pub fn is_required(self) -> bool {
        let variables: &[&str] = match self {
            Self::Gl | Self::Display => &["GPU", "GL"],
            // WGL need not offer OpenGL ES, so on Windows GL can be required without it.
            Self::Gles if cfg!(unix) => &["GPU", "GL"],
            #[cfg(d3d)]
            Self::D3d => &["GPU", "D3D"],
            #[cfg(feature = "vulkan")]
            Self::Vulkan => &["GPU", "VULKAN"],
            // A machine with a GPU is complete without these two.
            #[cfg(feature = "vulkan")]
            Self::Lavapipe => &["VULKAN"],
            #[cfg(all(target_os = "linux", feature = "vulkan"))]
            Self::Validation => &["VULKAN"],
            _ => &["GPU"],
        };
        variables.iter().any(|name| {
            let value = std::env::var(format!("CUDA_INTEROP_REQUIRE_{name}"));
            value.is_ok_and(|value| !value.is_empty() && value != "0")
        })
    }
}
