//! What a piece of memory remembers of one stream that has used it.

use super::stream_state::{Progress, StreamState};
use crate::driver::RelaxedCapture;
use crate::error::{Error, Result};
use crate::sys;
use std::sync::Arc;
use std::thread::{self, ThreadId};

/// The use of one piece of memory by one stream.
///
/// The per-thread handle names a different stream on each thread, so a use of it also records its
/// thread.
pub(super) struct StreamUse {
    pub stream: Arc<StreamState>,
    /// The thread that made the use, if `stream` is the per-thread one.
    thread: Option<ThreadId>,
    /// The stream's number for the last use. It is `None` while more work may follow unseen.
    number: Option<u64>,
}

impl StreamUse {
    /// A use of `stream` from this thread.
    pub fn new(stream: &Arc<StreamState>) -> Self {
        Self {
            stream: stream.clone(),
            thread: stream.is_per_thread().then(|| thread::current().id()),
            number: None,
        }
    }

    /// Notes that work is about to follow, perhaps through a bare address, so that no wait made so
    /// far counts as covering this use.
    pub fn expect_work(&mut self) {
        self.number = None;
    }

    /// Notes that the work has been queued.
    pub fn note_queued(&mut self) {
        self.number = Some(self.stream.count_use());
    }

    /// Whether an earlier wait on the host, for whatever memory, has covered this use.
    pub fn has_ended(&self) -> bool {
        // The count of the per-thread handle mixes the streams of all threads.
        self.thread.is_none()
            && self
                .number
                .is_some_and(|number| self.stream.use_has_ended(number))
    }

    fn is_on_this_thread(&self) -> bool {
        self.thread.is_none_or(|id| id == thread::current().id())
    }

    /// Whether work that this thread sends to the live `stream` runs on the stream of this use.
    pub fn is_on(&self, stream: &Arc<StreamState>) -> bool {
        // One stream may be wrapped twice, and a destroyed stream's handle may be given to a new
        // one.
        let is_same = Arc::ptr_eq(&self.stream, stream)
            || (self.stream.raw() == stream.raw() && *self.stream.lock_liveness());
        is_same && self.is_on_this_thread()
    }

    /// Makes later work on the live stream `waiter` wait, on the GPU, for this use.
    pub fn order_before(&self, waiter: &StreamState) -> Result<()> {
        self.refuse_capture()?;
        match self.stream.event_after_all_work()?.get() {
            // SAFETY: `self` keeps the event alive, and the caller the stream.
            Some(event) => unsafe { sys::cuStreamWaitEvent(waiter.raw(), event, 0) },
            None => Ok(()),
        }
    }

    /// Asks, without waiting, how far this use has come.
    pub fn progress(&self) -> Result<Progress> {
        if self.has_ended() {
            return Ok(Progress::Ended);
        }
        self.stream.progress(self.is_on_this_thread())
    }

    /// Blocks until this use has ended.
    pub fn wait_on_host(&self) -> Result<()> {
        self.refuse_capture()?;
        let _relaxed = RelaxedCapture::enter();
        if self.is_on_this_thread() && self.stream.synchronize_if_live()? {
            return Ok(());
        }
        self.stream.event_after_all_work()?.wait()
    }

    /// Fails if the stream is being captured into a graph, which a wait for it would spoil.
    fn refuse_capture(&self) -> Result<()> {
        if self.stream.is_capturing()? {
            return Err(Error::Capturing {
                action: "wait for the stream that last used this memory",
            });
        }
        Ok(())
    }
}
