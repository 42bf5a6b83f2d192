//! Logging, and other calls into foreign code, that cannot unwind into the crate.
//!
//! A panic there could come between a driver call and the wait or the bookkeeping that belongs to
//! it, or in the middle of a drop.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Logs through the macro of `log` that `$level` names, and stops a panic of the logger.
macro_rules! report {
    ($level:ident, $($arguments:tt)+) => {
        _ = $crate::util::contain_panic(|| log::$level!($($arguments)+))
    };
}
pub(crate) use report;

/// Runs `body`, and returns `None` if it panics.
pub(crate) fn contain_panic<R>(body: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(body))
        .map_err(discard_payload)
        .ok()
}

/// Drops a panic's payload. That may panic too, and the second payload is leaked.
#[cold]
fn discard_payload(payload: Box<dyn std::any::Any + Send>) {
    if let Err(second) = catch_unwind(AssertUnwindSafe(|| drop(payload))) {
        std::mem::forget(second);
    }
}
