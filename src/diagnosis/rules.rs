//! The rules that turn observations into findings.
//!
//! They read nothing but their arguments, so the tests can describe machines that are not at hand.
//! A rule needs evidence for its cause, and leaves out a cure that the evidence rules out.
//! `start.rs` has the rules for a driver that does not start, `sharing.rs` those for GL, and
//! `vulkan.rs` those for Vulkan and wgpu.

mod sharing;
mod start;
#[cfg(feature = "vulkan")]
mod vulkan;

use super::observations::Observations;
use super::{Cause, Finding};
use crate::error::{Error, ErrorKind};

/// The oldest CUDA version, as major and minor, whose driver has all that the crate's core needs.
const OLDEST_DRIVER: (u32, u32) = (11, 4);

/// The last resort wherever CUDA runs but cannot share with GL.
const STAGING_CURE: &str = "connect with `Staging::Fallback`, which copies through host memory";

fn finding(cause: Cause, explanation: impl Into<String>, cure: impl Into<String>) -> Finding {
    let cure = cure.into();
    Finding {
        cause,
        explanation: explanation.into(),
        cure_without_staging: cure.clone(),
        cure,
    }
}

impl Finding {
    /// Offers staging as another cure, after `punctuation`.
    fn or_staging(self, punctuation: char) -> Self {
        Self {
            cure: format!("{}{punctuation} or {STAGING_CURE}", self.cure),
            ..self
        }
    }
}

/// Every problem that the observations show, the likeliest cause of a failure first.
pub(super) fn findings(seen: &Observations) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Err(error) = &seen.devices {
        findings.push(start::start_failure(seen, error));
    }
    let version = match seen.version {
        Some((major, minor)) => format!("CUDA {major}.{minor}"),
        None => "an unknown CUDA version".into(),
    };
    if seen.version.is_some_and(|version| version < OLDEST_DRIVER) {
        findings.push(finding(
            Cause::DriverTooOld,
            format!("The driver is for {version}"),
            "Update it to release 470, for CUDA 11.4, or later",
        ));
    }
    if let Some(code) = seen.kernel_fault {
        findings.push(finding(
            Cause::KernelFault,
            format!("The driver has reported {code}"),
            code.advice().unwrap_or_default(),
        ));
    }
    match (&seen.gl, &seen.sharing_error) {
        (Some(gl), Some(error)) if tells_of_gl(error) => {
            findings.extend(sharing::sharing_failure(seen, gl, error));
        }
        (None, _) if seen.devices.is_ok() => {
            findings.extend(sharing::obstacle_without_context(&seen.system));
        }
        _ => {}
    }
    if seen.ptx_too_new {
        findings.push(finding(
            Cause::PtxTooNew,
            format!("A module's PTX was newer than the driver, which is for {version}"),
            "Update the driver, or compile with a toolkit no newer than that",
        ));
    }
    #[cfg(feature = "vulkan")]
    if let (Some(devices), Ok(_)) = (&seen.vulkan, &seen.devices) {
        let is_new = |new: &Finding| findings.iter().all(|known| known.cause != new.cause);
        findings.extend(vulkan::obstacle(devices, &seen.system).filter(is_new));
    }
    findings
}

/// Whether CUDA's refusal of a context says something about GL. After a kernel fault, or with no
/// files left, it refuses every context.
fn tells_of_gl(error: &Error) -> bool {
    !matches!(
        error.kind(),
        ErrorKind::DeviceLost | ErrorKind::OutOfHandles
    )
}

/// The driver's code for an error, or the whole message if it has none.
fn code_or_message(error: &Error) -> String {
    match error.code() {
        Some(code) => code.to_string(),
        None => error.to_string(),
    }
}

#[cfg(test)]
mod tests;
