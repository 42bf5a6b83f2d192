//! Works out why CUDA does not load, or does not share with a renderer, from what the process can
//! see.
//!
//! The driver reports most of these failures with a code such as `CUDA_ERROR_UNKNOWN`, while the
//! cause lies in the machine: a laptop's other GPU, a container without graphics libraries, an
//! environment variable.
//!
//! A diagnosis has two steps. `observations.rs`, `system.rs` and `vulkan.rs` collect facts, and
//! judge nothing. `rules.rs` turns the facts into [`Finding`]s, and looks at nothing else, so that
//! its tests can describe any machine. [`diagnose`] returns the result, and `explain.rs` quotes it
//! in errors.

mod explain;
mod observations;
mod rules;
mod system;
#[cfg(feature = "vulkan")]
mod vulkan;

pub(crate) use explain::{explain, explain_refusal, without_staging_cure};

use observations::Observations;
use std::fmt;

/// Looks at the driver, the devices, the environment and the current GL context, if there is one.
///
/// With no context, it reports what would keep one from NVIDIA's driver. With the feature `vulkan`,
/// or one of wgpu's, it also lists Vulkan's devices, and reports last what keeps Vulkan or wgpu from
/// CUDA's GPU.
///
/// Errors from loading the driver, connecting to GL and registering quote the same findings.
///
/// ```
/// let diagnosis = cuda_interop::diagnose();
/// for finding in diagnosis.findings() {
///     eprintln!("{:?}: {finding}", finding.cause());
/// }
/// ```
pub fn diagnose() -> Diagnosis {
    let seen = Observations::observe();
    #[cfg(feature = "vulkan")]
    let seen = seen.with_vulkan();
    Diagnosis::of(seen)
}

/// What [`diagnose`] saw and concluded. It displays as a report, fit to paste into a request for
/// help.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    seen: Observations,
    findings: Vec<Finding>,
}

impl Diagnosis {
    fn of(seen: Observations) -> Self {
        Self {
            findings: rules::findings(&seen),
            seen,
        }
    }

    /// The problems, the likeliest cause first. If there are none, then nothing is known to be
    /// wrong.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.seen)?;
        if self.findings.is_empty() && self.seen.sharing_error.is_some() {
            return write!(f, "No other problem found.");
        }
        if self.findings.is_empty() {
            return write!(f, "No problem found.");
        }
        let problems: Vec<_> = self
            .findings
            .iter()
            .map(|finding| format!("Problem: {finding}."))
            .collect();
        f.write_str(&problems.join("\n"))
    }
}

/// One problem. It displays as its explanation and its cure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    cause: Cause,
    explanation: String,
    /// The whole cure, which may end by offering to stage through host memory.
    cure: String,
    /// The cure without that offer, for a program that stages already.
    cure_without_staging: String,
}

impl Finding {
    /// The kind of problem.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// What is wrong.
    pub fn explanation(&self) -> &str {
        &self.explanation
    }

    /// What to do.
    pub fn cure(&self) -> &str {
        &self.cure
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.explanation, self.cure)
    }
}

/// The kinds of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// The driver library does not load.
    NoDriver,
    /// The library loads, but cannot start.
    DriverCannotStart,
    /// The driver is older than this crate needs.
    DriverTooOld,
    /// `CUDA_VISIBLE_DEVICES` hides the GPU.
    HiddenDevice,
    /// The process runs under WSL2, where CUDA shares with no graphics API.
    Wsl,
    /// GL runs on a GPU of another vendor, such as a laptop's integrated one.
    OtherGpu,
    /// GL runs on the CPU.
    SoftwareGl,
    /// GL runs on NVIDIA's GPU, but through ANGLE, Zink or another driver than NVIDIA's.
    OtherGlDriver,
    /// NVIDIA's graphics libraries are missing, as in a container that has only the compute ones.
    NoGraphicsLibraries,
    /// EGL has no vendor file that leads to NVIDIA's driver.
    NoEglVendorFile,
    /// CUDA refuses NVIDIA's own GL context, for no reason that can be seen.
    SharingRefused,
    /// A module's PTX was newer than the driver.
    PtxTooNew,
    /// The process was forked after it, or another library in it, had loaded CUDA.
    Forked,
    /// A kernel has faulted, and poisoned its context.
    KernelFault,
    /// Vulkan's loader, libvulkan.so.1 or vulkan-1.dll, is missing.
    NoVulkanLoader,
    /// Vulkan lists none of CUDA's GPUs.
    NoVulkanDevice,
    /// An environment variable leads wgpu to another back end or GPU.
    OtherWgpuAdapter,
}
