//! The events that the tracker records for itself.

use crate::driver::{Context, is_ready};
use crate::error::{Result, log_failure};
use crate::sys::{self, CUevent, CUevent_st, CUstream, Handle, output};
use once_cell::sync::OnceCell;

/// An event without timing that is created when it is first recorded.
///
/// Most streams never need one, so they do not pay for it. Whoever holds it keeps its context
/// alive.
#[derive(Default)]
pub(super) struct LazyEvent(OnceCell<Handle<CUevent_st>>);

impl LazyEvent {
    /// The driver's handle, if the event has been created.
    pub fn get(&self) -> Option<CUevent> {
        self.0.get().map(|event| event.0)
    }

    /// Moves the event to follow the work queued on `stream` so far.
    ///
    /// # Safety
    /// `stream` is a live stream of the current context.
    pub unsafe fn record(&self, stream: CUstream) -> Result<()> {
        // SAFETY: `self` owns the event, and the caller vouches for the stream.
        unsafe { sys::cuEventRecord(self.get_or_create()?, stream) }
    }

    /// Moves the event to follow all work queued so far in `context`, which is the current one.
    pub fn record_after_context(&self, context: &Context) -> Result<()> {
        // SAFETY: `self` owns the event, and the borrow keeps the context alive.
        unsafe { sys::cuCtxRecordEvent(context.as_raw(), self.get_or_create()?) }
    }

    fn get_or_create(&self) -> Result<CUevent> {
        let event = self.0.get_or_try_init(|| {
            // SAFETY: the pointer is to a live handle.
            output(|event| unsafe { sys::cuEventCreate(event, sys::CU_EVENT_DISABLE_TIMING) })
                .map(Handle)
        })?;
        Ok(event.0)
    }

    /// Whether the GPU has finished the work before the event. With no event, there is no such
    /// work.
    pub fn has_passed(&self) -> Result<bool> {
        match self.get() {
            // SAFETY: `self` owns the event.
            Some(event) => is_ready(unsafe { sys::cuEventQuery(event) }),
            None => Ok(true),
        }
    }

    /// Blocks until [`has_passed`](Self::has_passed) holds.
    pub fn wait(&self) -> Result<()> {
        match self.get() {
            // SAFETY: `self` owns the event.
            Some(event) => unsafe { sys::cuEventSynchronize(event) },
            None => Ok(()),
        }
    }
}

impl Drop for LazyEvent {
    fn drop(&mut self) {
        if let Some(event) = self.get() {
            // SAFETY: `self` owns the event, and its holder keeps the context alive.
            let destroyed = unsafe { sys::cuEventDestroy_v2(event) };
            log_failure("destroy an event", destroyed);
        }
    }
}
