//! Keeps the crate's own calls from spoiling another library's graph capture.

use crate::error::log_failure;
use crate::sys;
use std::marker::PhantomData;

/// Puts this thread into the relaxed capture mode until it is dropped.
///
/// While any stream of the process is captured in the default mode, the driver refuses allocations,
/// frees, queries and waits on every thread, and each refusal spoils the capture. In the relaxed
/// mode it refuses only what really involves the captured stream, such as a wait for the whole
/// context.
#[must_use]
pub(crate) struct RelaxedCapture {
    /// The mode to go back to, or `None` if the driver would not change it.
    previous: Option<u32>,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl RelaxedCapture {
    pub fn enter() -> Self {
        Self {
            previous: exchange_mode(sys::CU_STREAM_CAPTURE_MODE_RELAXED),
            stays_on_its_thread: PhantomData,
        }
    }
}

impl Drop for RelaxedCapture {
    fn drop(&mut self) {
        self.previous.and_then(exchange_mode);
    }
}

/// Sets this thread's mode, and returns the one before.
fn exchange_mode(mut mode: u32) -> Option<u32> {
    // SAFETY: the pointer is to a live mode.
    let exchanged = unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode) };
    let previous = exchanged.is_ok().then_some(mode);
    log_failure("change the capture mode", exchanged);
    previous
}
