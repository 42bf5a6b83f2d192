//! What memory remembers of a stream: enough to wait for its work, also after the stream is gone.
//!
//! Every function here expects the stream's context to be current.

use crate::driver::is_ready;
use crate::error::{Error, ErrorCode, Result, log_failure};
use crate::sys::{self, CUevent, CUevent_st, CUstream, CUstream_st, Handle, output};
use once_cell::sync::OnceCell;
use std::any::Any;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};
use std::thread::ThreadId;

const LEGACY: CUstream = std::ptr::without_provenance_mut(sys::CU_STREAM_LEGACY);

/// A stream handle and the events that stand for its work. Whoever holds one also keeps its context
/// alive.
pub(in crate::driver) struct StreamState {
    raw: Handle<CUstream_st>,
    /// False once the handle is invalid; `marker` then follows all of its work. Locked while the
    /// handle is in use.
    live: RwLock<bool>,
    marker: LazyEvent,
    /// Unlike `marker`, it stays where it was put until it has been passed.
    fence: LazyEvent,
    /// Counts the uses that have been queued, and those known to have ended, so that a batch waits
    /// only once.
    queued: AtomicU64,
    ended: AtomicU64,
    /// Keeps the handle valid, for a borrowed stream that could not be retired.
    lender: OnceCell<Lender>,
}

/// What keeps a borrowed stream alive.
pub(in crate::driver) type Lender = Box<dyn Any + Send + Sync>;

impl StreamState {
    pub fn new(raw: CUstream) -> Self {
        let raw = Handle(if raw.is_null() { LEGACY } else { raw });
        Self {
            raw,
            live: RwLock::new(true),
            marker: LazyEvent::default(),
            fence: LazyEvent::default(),
            queued: 0.into(),
            ended: 0.into(),
            lender: OnceCell::new(),
        }
    }

    pub fn raw(&self) -> CUstream {
        self.raw.0
    }

    /// Whether this is one of the default streams, which last as long as their context.
    pub fn is_built_in(&self) -> bool {
        self.raw().addr() <= sys::CU_STREAM_PER_THREAD
    }

    fn is_per_thread(&self) -> bool {
        self.raw().addr() == sys::CU_STREAM_PER_THREAD
    }

    fn live(&self) -> RwLockReadGuard<'_, bool> {
        self.live.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// A stream on which an event follows this queue's work. Another thread's per-thread stream
    /// cannot be named, but the legacy stream waits for it.
    fn follower(&self) -> CUstream {
        if self.is_per_thread() {
            LEGACY
        } else {
            self.raw()
        }
    }

    /// An event that follows all work queued so far, or none if that has finished.
    fn mark(&self) -> Result<Option<CUevent>> {
        let live = self.live();
        if *live {
            // SAFETY: the lock keeps the stream alive.
            unsafe { self.marker.record(self.follower())? };
        }
        Ok(self.marker.get())
    }

    /// Stops all use of the handle, so that its owner may destroy it. Without the context, it waits
    /// for the stream.
    pub fn retire(self: &Arc<Self>, context_is_current: bool) -> Result<()> {
        let mut live = self.live.write().unwrap_or_else(PoisonError::into_inner);
        if !std::mem::take(&mut *live) || Arc::strong_count(self) == 1 {
            return Ok(());
        }
        // SAFETY: the stream lives until this returns.
        unsafe {
            let marked = context_is_current && self.marker.record(self.raw()).is_ok();
            if marked {
                Ok(())
            } else {
                sys::cuStreamSynchronize(self.raw())
            }
        }
    }

    /// Whether memory remembers it, and it is being captured into a graph.
    pub fn is_needed_during_capture(self: &Arc<Self>) -> bool {
        !self.is_built_in() && Arc::strong_count(self) > 1 && self.is_capturing().unwrap_or(false)
    }

    /// In place of `retire`: the handle stays in use for as long as memory remembers it.
    pub fn keep(&self, lender: Lender) {
        self.lender.get_or_init(|| lender);
    }

    pub fn is_capturing(&self) -> Result<bool> {
        let live = self.live();
        if !*live {
            return Ok(false);
        }
        // SAFETY: the lock keeps the stream alive, and the pointer is to a live integer.
        match output(|status| unsafe { sys::cuStreamIsCapturing(self.raw(), status) }) {
            Err(error) if error.code() == Some(ErrorCode::STREAM_CAPTURE_IMPLICIT) => Ok(true),
            status => Ok(status? != sys::CU_STREAM_CAPTURE_STATUS_NONE),
        }
    }

    pub fn set_fence(&self) -> Result<()> {
        let live = self.live();
        // SAFETY: the lock keeps the stream alive.
        if *live {
            unsafe { self.fence.record(self.follower()) }
        } else {
            Ok(())
        }
    }

    pub fn has_passed_fence(&self) -> Result<bool> {
        if *self.live() {
            self.fence.has_passed()
        } else {
            self.marker.has_passed()
        }
    }

    pub fn is_idle(&self) -> Result<bool> {
        let live = self.live();
        // SAFETY: the lock keeps the stream alive.
        if *live {
            is_ready(unsafe { sys::cuStreamQuery(self.follower()) })
        } else {
            self.marker.has_passed()
        }
    }
}

/// One sequence of GPU work. The per-thread handle stands for a different one on each thread.
#[derive(Clone)]
pub(in crate::driver) struct StreamUse {
    pub queue: Arc<StreamState>,
    thread: Option<ThreadId>,
    /// The queue's count at the last use, or the largest value while that is not known.
    position: u64,
}

impl StreamUse {
    /// The lane that `queue` means on this thread.
    pub fn here(queue: &Arc<StreamState>) -> Self {
        Self {
            queue: queue.clone(),
            thread: queue.is_per_thread().then(|| std::thread::current().id()),
            position: u64::MAX,
        }
    }

    pub fn reopen(&mut self) {
        self.position = u64::MAX;
    }

    /// Notes a use that has just been queued.
    pub fn advance(&mut self) {
        self.position = self.queue.queued.fetch_add(1, SeqCst) + 1;
    }

    /// Whether a wait for the same stream has already covered the last use.
    pub fn has_ended(&self) -> bool {
        self.thread.is_none() && self.position <= self.queue.ended.load(SeqCst)
    }

    fn is_on_this_thread(&self) -> bool {
        self.thread
            .is_none_or(|thread| thread == std::thread::current().id())
    }

    /// Whether work sent to the live `queue` from this thread joins this lane.
    pub fn is(&self, queue: &Arc<StreamState>) -> bool {
        let same = Arc::ptr_eq(&self.queue, queue)
            || (self.queue.raw() == queue.raw() && *self.queue.live());
        same && self.is_on_this_thread()
    }

    /// Makes later work on the live `queue` wait for this lane's work so far.
    pub fn order_before(&self, queue: &StreamState) -> Result<()> {
        self.refuse_capture()?;
        // SAFETY: `self` keeps the event alive, and the caller the stream.
        self.queue.mark()?.map_or(Ok(()), |event| unsafe {
            sys::cuStreamWaitEvent(queue.raw(), event, 0)
        })
    }

    fn refuse_capture(&self) -> Result<()> {
        if self.queue.is_capturing()? {
            Err(Error::Capturing {
                action: "wait for the stream that last used this memory",
            })
        } else {
            Ok(())
        }
    }

    pub fn wait_on_host(&self) -> Result<()> {
        self.refuse_capture()?;
        {
            let live = self.queue.live();
            if *live && self.is_on_this_thread() {
                let queued = self.queue.queued.load(SeqCst);
                // SAFETY: the lock keeps the stream alive.
                unsafe { sys::cuStreamSynchronize(self.queue.raw())? };
                self.queue.ended.fetch_max(queued, SeqCst);
                return Ok(());
            }
        }
        // SAFETY: `self` keeps the event alive.
        self.queue
            .mark()?
            .map_or(Ok(()), |event| unsafe { sys::cuEventSynchronize(event) })
    }
}

/// An event without timing, created when it is first recorded.
#[derive(Default)]
struct LazyEvent(OnceCell<Handle<CUevent_st>>);

impl LazyEvent {
    fn get(&self) -> Option<CUevent> {
        self.0.get().map(|event| event.0)
    }

    /// # Safety
    /// `stream` is a live stream of the current context.
    unsafe fn record(&self, stream: CUstream) -> Result<()> {
        // SAFETY: the pointer is to a live handle.
        let create = || {
            output(|event| unsafe { sys::cuEventCreate(event, sys::CU_EVENT_DISABLE_TIMING) })
                .map(Handle)
        };
        let event = self.0.get_or_try_init(create)?;
        // SAFETY: `self` owns the event, and the caller vouches for the stream.
        unsafe { sys::cuEventRecord(event.0, stream) }
    }

    fn has_passed(&self) -> Result<bool> {
        // SAFETY: `self` owns the event.
        self.get().map_or(Ok(true), |event| {
            is_ready(unsafe { sys::cuEventQuery(event) })
        })
    }
}

impl Drop for LazyEvent {
    fn drop(&mut self) {
        if let Some(event) = self.get() {
            // SAFETY: `self` owns the event, and the queue's holder keeps its context alive.
            log_failure("destroy an event", unsafe { sys::cuEventDestroy_v2(event) });
        }
    }
}
