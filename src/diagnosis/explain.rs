//! Quotes a diagnosis in the errors of loading the driver, connecting to GL and registering.

use super::observations::Observations;
use super::{Cause, Diagnosis, Finding};
use crate::error::{Error, ErrorCode, ErrorKind};

/// The advice where the diagnosis finds nothing.
const NO_CAUSE: &str =
    "No cause is in sight: report this, with the output of `cuda_interop::diagnose()`";

/// Adds the findings to an error, as its advice. One that is not the driver's is returned as it is.
/// So is one whose code has advice of its own, unless it is from `cuInit`.
#[cold]
pub(crate) fn explain(error: Error) -> Error {
    add_findings(error, Finding::cure)
}

/// Explains a failure to register a GL object, but only if its code points to the GL context and
/// not to the object.
pub(crate) fn explain_refusal(error: Error) -> Error {
    match error.code() {
        Some(
            ErrorCode::UNKNOWN
            | ErrorCode::OPERATING_SYSTEM
            | ErrorCode::INVALID_GRAPHICS_CONTEXT
            | ErrorCode::NOT_SUPPORTED,
        ) => explain(error),
        _ => error,
    }
}

/// The explained message of an error from connecting, for a program that falls back to staging, and
/// so need not be told to.
#[cold]
pub(crate) fn without_staging_cure(error: &Error) -> String {
    add_findings(error.clone(), |finding| &finding.cure_without_staging).to_string()
}

/// Makes a diagnosis the advice of `error`. `cure_of` picks which cure of a finding is quoted.
fn add_findings(mut error: Error, cure_of: fn(&Finding) -> &str) -> Error {
    let advice = match &mut error {
        Error::DriverNotFound { advice, .. } => advice,
        // The usual advice for a code assumes that the driver has started.
        Error::Driver { call, advice, .. } if advice.is_none() || *call == "cuInit" => advice,
        _ => return error,
    };
    let mut sentences = Vec::new();
    let diagnosis = Diagnosis::of(Observations::observe());
    for finding in diagnosis.findings() {
        match finding.cause() {
            // These tell of earlier calls, not of the one that has failed.
            Cause::PtxTooNew | Cause::KernelFault => {}
            // The error itself already says that the driver did not load, and why.
            Cause::NoDriver => sentences.push(cure_of(finding)),
            _ => sentences.extend([finding.explanation(), cure_of(finding)]),
        }
    }
    if sentences.is_empty() {
        sentences.push(NO_CAUSE);
    }
    *advice = Some(sentences.join(". "));
    // A code such as `CUDA_ERROR_UNKNOWN` has no kind until its cause is known.
    if let Error::Driver {
        kind: kind @ ErrorKind::Other,
        ..
    } = &mut error
    {
        *kind = match diagnosis.findings().first().map(Finding::cause) {
            None | Some(Cause::PtxTooNew | Cause::KernelFault) => ErrorKind::Other,
            Some(Cause::Forked) => ErrorKind::Misuse,
            Some(_) => ErrorKind::Unsupported,
        };
    }
    error
}
