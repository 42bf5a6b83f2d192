//! Errors that have no caller to be returned to, as in a drop. They go to the log.

use super::{Error, Result};
use crate::util::report;

/// Logs the failure of a clean-up. `action` completes the words "could not".
///
/// A forked child can clean up nothing, so that is not worth a message.
pub(crate) fn log_failure(action: &str, result: Result<()>) {
    match result {
        Ok(()) | Err(Error::Forked) => {}
        Err(error) => report!(error, "could not {action}: {error}"),
    }
}

/// Like [`log_failure`], for a drop that needs a graphics context.
///
/// A value may be dropped on any thread. Without the context its work is put off, which is routine.
pub(crate) fn log_drop(action: &str, result: Result<()>) {
    match result {
        Err(Error::NoGlContext | Error::WrongGlContext) => {
            report!(debug, "will {action} once its GL context is current")
        }
        other => log_failure(action, other),
    }
}
