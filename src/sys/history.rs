//! The failures that leave nothing to look at afterwards, remembered for a later diagnosis.

use crate::error::ErrorCode;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

/// The code of the last kernel fault, or 0.
static KERNEL_FAULT: AtomicU32 = AtomicU32::new(0);
static PTX_TOO_NEW: AtomicBool = AtomicBool::new(false);

/// Remembers `code` if it is one of those failures.
pub(crate) fn note_failure(code: ErrorCode) {
    if code.is_kernel_fault() {
        KERNEL_FAULT.store(code.as_raw(), Relaxed);
    }
    if code == ErrorCode::UNSUPPORTED_PTX_VERSION {
        PTX_TOO_NEW.store(true, Relaxed);
    }
}

/// The last kernel fault in this process, if there has been one.
pub(crate) fn kernel_fault() -> Option<ErrorCode> {
    let code = ErrorCode::from_raw(KERNEL_FAULT.load(Relaxed));
    code.is_kernel_fault().then_some(code)
}

/// Whether the driver has refused a module because its PTX was too new.
pub(crate) fn ptx_was_too_new() -> bool {
    PTX_TOO_NEW.load(Relaxed)
}
