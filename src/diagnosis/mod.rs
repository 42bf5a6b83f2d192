//! Works out why CUDA does not load, or does not share with GL, from what the process can see.

mod observations;
mod rules;
mod system;

use crate::error::Error;
use observations::Observations;
use std::fmt;

/// Looks at the driver, the devices, the environment and the current GL context, if there is one.
///
/// Errors from loading, connecting and registering quote the same findings.
///
/// ```
/// let diagnosis = cuda_interop::diagnose();
/// for finding in diagnosis.findings() {
///     eprintln!("{:?}: {finding}", finding.cause());
/// }
/// ```
pub fn diagnose() -> Diagnosis {
    let seen = Observations::gather();
    Diagnosis {
        findings: rules::findings(&seen),
        seen,
    }
}

/// What [`diagnose`] saw and concluded. It displays as a report, fit to paste into a request for
/// help.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    seen: Observations,
    findings: Vec<Finding>,
}

impl Diagnosis {
    /// The problems, the likeliest cause first. None means that nothing is known to be wrong.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.seen)?;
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
    cure: String,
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
    /// The process was forked after it had loaded CUDA.
    Forked,
    /// A kernel has faulted, and poisoned its context.
    KernelFault,
}

/// The message of an error from connecting, for a program that already stages.
pub(crate) fn without_staging_cure(error: &Error) -> String {
    error
        .to_string()
        .replace(&format!(", or {}", rules::OR_STAGE), "")
        .replace(&format!("; or {}", rules::OR_STAGE), "")
}

/// Explains a failure to register a GL object, if its code says that the context is at fault, and
/// no more.
pub(crate) fn explain_refusal(error: Error) -> Error {
    use crate::error::ErrorCode as Code;
    match error.code() {
        Some(
            Code::UNKNOWN
            | Code::OPERATING_SYSTEM
            | Code::INVALID_GRAPHICS_CONTEXT
            | Code::NOT_SUPPORTED,
        ) => explain(error),
        _ => error,
    }
}

/// Adds the findings to an error from loading, connecting or registering.
#[cold]
pub(crate) fn explain(mut error: Error) -> Error {
    let advice = match &mut error {
        Error::DriverNotFound { advice, .. } => advice,
        Error::Driver {
            advice: advice @ None,
            ..
        } => advice,
        _ => return error,
    };
    let Diagnosis { findings, .. } = diagnose();
    // These two tell of earlier calls.
    let relevant = findings
        .iter()
        .filter(|finding| ![Cause::PtxTooNew, Cause::KernelFault].contains(&finding.cause));
    let sentences: Vec<_> = relevant
        .map(|finding| {
            if finding.cause == Cause::NoDriver {
                finding.cure.clone()
            } else {
                finding.to_string()
            }
        })
        .collect();
    if !sentences.is_empty() {
        *advice = Some(sentences.join(". "));
    } else {
        *advice = Some(
            "No cause is in sight: report this, with the output of `cuda_interop::diagnose()`"
                .into(),
        );
    }
    error
}
