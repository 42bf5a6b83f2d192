//! The part of a stream that outlives it: enough to wait for its work.

use super::lazy_event::LazyEvent;
use crate::driver::is_ready;
use crate::error::{Error, ErrorCode, Result};
use crate::sys::{self, CUstream, CUstream_st, Handle, output};
use once_cell::sync::OnceCell;
use std::any::Any;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

const LEGACY_STREAM: CUstream = std::ptr::without_provenance_mut(sys::CU_STREAM_LEGACY);

/// A value of another library that keeps a borrowed stream alive.
pub(in crate::driver) type Lender = Box<dyn Any + Send + Sync>;

/// How far a stream has come with the work queued on it so far.
pub(super) enum Progress {
    Ended,
    /// The work has ended when this event has passed.
    EndsAt(LazyEvent),
    /// The work may still run, and no event can be recorded after it now.
    Unknown,
}

/// A stream's handle, and the events that stand for its work.
///
/// Memory must be able to wait for the stream that last used it, but must not keep that stream
/// alive: it may be another library's. Recording an event after every use would do, and would slow
/// down the many programs that have one stream. So memory holds this instead. While the stream
/// lives, an event is recorded only when somebody has to wait. When it is dropped, one last event
/// is recorded, and stands for it from then on.
///
/// Whoever holds one also keeps its context alive.
pub(in crate::driver) struct StreamState {
    raw: Handle<CUstream_st>,
    /// Whether `raw` is still valid. Each use of it holds the lock, so that the stream cannot be
    /// destroyed in the middle.
    is_live: RwLock<bool>,
    /// The event that others wait for. It is recorded anew for each wait.
    marker: LazyEvent,
    /// The event that a batch of dropped texture objects waits for. It needs one of its own,
    /// because `marker` keeps moving, and so might never be seen to have passed.
    fence: LazyEvent,
    /// The number of uses of memory that have been queued on the stream.
    uses_queued: AtomicU64,
    /// How many of those are known to have ended. It saves a batch from waiting once for each
    /// member.
    uses_ended: AtomicU64,
    /// Whether the stream was dropped with neither a last event nor a wait, since both failed.
    has_lost_its_work: AtomicBool,
    /// Keeps `raw` valid after a borrowed stream was dropped during a graph capture.
    lender: OnceCell<Lender>,
}

impl StreamState {
    /// Wraps a stream. A null handle means the legacy default stream.
    pub fn new(raw: CUstream) -> Self {
        Self {
            raw: Handle(if raw.is_null() { LEGACY_STREAM } else { raw }),
            is_live: RwLock::new(true),
            marker: LazyEvent::default(),
            fence: LazyEvent::default(),
            uses_queued: AtomicU64::new(0),
            uses_ended: AtomicU64::new(0),
            has_lost_its_work: AtomicBool::new(false),
            lender: OnceCell::new(),
        }
    }

    pub fn raw(&self) -> CUstream {
        self.raw.0
    }

    /// Whether this is one of the two default streams, which last as long as their context.
    pub fn is_default(&self) -> bool {
        self.raw().addr() <= sys::CU_STREAM_PER_THREAD
    }

    /// Whether this is the handle that names a different stream on each thread.
    pub(super) fn is_per_thread(&self) -> bool {
        self.raw().addr() == sys::CU_STREAM_PER_THREAD
    }

    /// Tells whether the handle is valid, and keeps it so while the result lives.
    pub(super) fn lock_liveness(&self) -> RwLockReadGuard<'_, bool> {
        self.is_live.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// The stream to record an event on, so that it follows this stream's work.
    ///
    /// Another thread's per-thread stream cannot be named, but the legacy stream waits for it.
    pub fn stream_for_events(&self) -> CUstream {
        if self.is_per_thread() {
            LEGACY_STREAM
        } else {
            self.raw()
        }
    }

    /// An event that follows all work queued so far. If that work is known to have ended, the event
    /// may never have been created.
    pub(super) fn event_after_all_work(&self) -> Result<&LazyEvent> {
        let is_live = self.lock_liveness();
        if !*is_live {
            return self.last_event();
        }
        // SAFETY: the lock keeps the stream alive.
        unsafe { self.marker.record(self.stream_for_events())? };
        Ok(&self.marker)
    }

    /// The event that stands for the work of a dropped stream. It fails if nothing does, so that no
    /// caller takes that work as ended.
    fn last_event(&self) -> Result<&LazyEvent> {
        if self.has_lost_its_work.load(SeqCst) {
            return Err(Error::invalid(
                "a stream that used this memory was dropped, and its work could not be waited \
                 for. The log has the driver's error. Drop the memory, and allocate it again",
            ));
        }
        Ok(&self.marker)
    }

    /// Stops all use of the handle, so that its owner may destroy the stream.
    ///
    /// If memory still refers to the stream, a last event takes its place. Where that cannot be
    /// recorded, this waits for the stream instead.
    pub fn give_up_handle(self: &Arc<Self>, context_is_current: bool) -> Result<()> {
        let mut is_live = self.is_live.write().unwrap_or_else(PoisonError::into_inner);
        let was_live = std::mem::replace(&mut *is_live, false);
        if !was_live || !self.is_referred_to() {
            return Ok(());
        }
        // SAFETY: the stream lives until this returns.
        if context_is_current && unsafe { self.marker.record(self.raw()) }.is_ok() {
            return Ok(());
        }
        // SAFETY: as above.
        let waited = unsafe { sys::cuStreamSynchronize(self.raw()) };
        self.has_lost_its_work.store(waited.is_err(), SeqCst);
        waited
    }

    /// Whether anything but the `Stream` itself holds this value, and so may have to wait for it.
    fn is_referred_to(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) > 1
    }

    /// Whether a graph capture keeps [`give_up_handle`](Self::give_up_handle) from working now.
    ///
    /// The last event would become part of the graph, and not follow the work from before it.
    pub fn capture_prevents_last_event(self: &Arc<Self>) -> bool {
        !self.is_default() && self.is_referred_to() && self.is_capturing().unwrap_or(false)
    }

    /// Keeps a borrowed stream alive for as long as this value, in place of giving up its handle.
    pub fn keep_alive(&self, lender: Lender) {
        self.lender.get_or_init(|| lender);
    }

    /// Whether work sent to the stream would be captured into a graph, or would spoil a capture.
    pub fn is_capturing(&self) -> Result<bool> {
        let is_live = self.lock_liveness();
        if !*is_live {
            return Ok(false);
        }
        // SAFETY: the lock keeps the stream alive.
        unsafe { is_captured(self.raw()) }
    }

    /// Asks how far the work has come, and marks its end if it is still running.
    ///
    /// `is_on_this_thread` says that the per-thread handle, if this is that, means the right stream
    /// here.
    pub(super) fn progress(&self, is_on_this_thread: bool) -> Result<Progress> {
        let is_live = self.lock_liveness();
        if !*is_live {
            return Ok(match self.last_event()?.has_passed()? {
                true => Progress::Ended,
                false => Progress::Unknown,
            });
        }
        let stream = match is_on_this_thread {
            true => self.raw(),
            false => self.stream_for_events(),
        };
        // SAFETY: the lock keeps the stream alive for all three calls.
        unsafe {
            if is_captured(stream)? {
                return Ok(Progress::Unknown);
            }
            // A query of the legacy stream is not known to cover the streams that it waits for.
            if is_on_this_thread && is_ready(sys::cuStreamQuery(stream))? {
                return Ok(Progress::Ended);
            }
            let event = LazyEvent::default();
            event.record(stream)?;
            Ok(Progress::EndsAt(event))
        }
    }

    /// Puts the fence after the work queued so far.
    pub(super) fn set_fence(&self) -> Result<()> {
        let is_live = self.lock_liveness();
        if !*is_live {
            return Ok(());
        }
        // SAFETY: the lock keeps the stream alive.
        unsafe { self.fence.record(self.stream_for_events()) }
    }

    /// Whether the work before the fence has ended. A dropped stream's last event serves as its
    /// fence.
    pub(super) fn has_passed_fence(&self) -> Result<bool> {
        if *self.lock_liveness() {
            self.fence.has_passed()
        } else {
            self.last_event()?.has_passed()
        }
    }

    /// Whether all of the stream's work has ended.
    pub(super) fn is_idle(&self) -> Result<bool> {
        let is_live = self.lock_liveness();
        if !*is_live {
            return self.last_event()?.has_passed();
        }
        // SAFETY: the lock keeps the stream alive.
        is_ready(unsafe { sys::cuStreamQuery(self.stream_for_events()) })
    }

    /// Counts a use that has just been queued, and returns its number.
    pub(super) fn count_use(&self) -> u64 {
        self.uses_queued.fetch_add(1, SeqCst) + 1
    }

    /// Whether a wait on the host has already covered the use with this number.
    pub(super) fn use_has_ended(&self, number: u64) -> bool {
        number <= self.uses_ended.load(SeqCst)
    }

    /// Waits on the host for the stream as this thread knows it. Returns false, without waiting, if
    /// the stream is gone.
    pub(super) fn synchronize_if_live(&self) -> Result<bool> {
        let is_live = self.lock_liveness();
        if *is_live {
            let queued = self.uses_queued.load(SeqCst);
            // SAFETY: the lock keeps the stream alive.
            unsafe { sys::cuStreamSynchronize(self.raw())? };
            self.uses_ended.fetch_max(queued, SeqCst);
        }
        Ok(*is_live)
    }
}

/// Whether work sent to `stream` would be captured into a graph, or would spoil a capture.
///
/// # Safety
/// `stream` is live.
unsafe fn is_captured(stream: CUstream) -> Result<bool> {
    // SAFETY: the caller vouches for the stream, and the pointer is to a live integer.
    match output(|status| unsafe { sys::cuStreamIsCapturing(stream, status) }) {
        Ok(status) => Ok(status != sys::CU_STREAM_CAPTURE_STATUS_NONE),
        // This is the legacy stream, and a stream that it would wait for is being captured.
        Err(error) if error.code() == Some(ErrorCode::STREAM_CAPTURE_IMPLICIT) => Ok(true),
        Err(error) => Err(error),
    }
}
