//! Streams: making and borrowing them, waiting for them, and the checks before work is queued.

use super::context::CurrentContext;
use super::track::{Lender, StreamState};
use super::{Context, Event, RelaxedCapture, is_ready};
use crate::error::{Error, Result, log_failure};
use crate::sys::{self, CUstream, output};
use crate::util::lock;

use std::any::Any;
use std::sync::{Arc, Mutex};

/// A queue of GPU work that runs in order. Clones refer to the same stream.
///
/// Memory may be used on any stream of its context: the crate orders each use after the earlier
/// ones that it depends on. A program with one stream pays nothing for that. NVIDIA describes how
/// the default streams wait for others in
/// [stream synchronization behavior](https://docs.nvidia.com/cuda/cuda-driver-api/stream-sync-behavior.html).
///
/// ```no_run
/// # use cuda_interop::{Context, DeviceBuffer};
/// # fn run(context: &Context) -> cuda_interop::Result<()> {
/// let first = context.new_stream()?;
/// let second = context.new_stream()?;
/// let mut buffer = DeviceBuffer::<u32>::zeroed(&first, 4)?;
/// buffer.fill(&first, 7)?;
/// assert_eq!(buffer.to_vec(&second)?, [7; 4]);
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[doc(alias = "CUstream")]
pub struct Stream(Arc<StreamInner>);

/// What the clones of a [`Stream`] share. It is closed when the last of them is dropped.
struct StreamInner {
    state: Arc<StreamState>,
    origin: Origin,
    /// The values of [`Stream::attachment`], at most one of each type.
    attachments: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
    context: Context,
}

/// Where a stream came from, which decides what its drop does.
enum Origin {
    /// The crate created the stream, and destroys it.
    Created,
    /// Another library owns the stream, and this value of its own keeps it alive.
    Lent(Lender),
    /// It is a default stream, or the user vouches for it.
    Unowned,
    /// The stream has been closed already.
    Closed,
}

impl Context {
    /// Creates a stream that does not wait for the default stream.
    #[doc(alias = "cuStreamCreate")]
    pub fn new_stream(&self) -> Result<Stream> {
        let _current = self.make_current()?;
        // SAFETY: the pointer is to a live handle.
        let raw = output(|raw| unsafe { sys::cuStreamCreate(raw, sys::CU_STREAM_NON_BLOCKING) })?;
        Ok(Stream::wrap(self, raw, Origin::Created))
    }

    /// Like `new_stream`, for short work that is to overtake a long kernel on another stream.
    ///
    /// A copy within the GPU runs as a kernel. With the same priority, it would start only when the
    /// last block of a running kernel has.
    pub(crate) fn new_urgent_stream(&self) -> Result<Stream> {
        // Lower numbers go first, and the driver clamps this one to its range.
        const FIRST: i32 = -100;
        let _current = self.make_current()?;
        // SAFETY: the pointer is to a live handle.
        let raw = output(|raw| unsafe {
            sys::cuStreamCreateWithPriority(raw, sys::CU_STREAM_NON_BLOCKING, FIRST)
        })?;
        Ok(Stream::wrap(self, raw, Origin::Created))
    }

    /// The legacy default stream, which C code reaches with stream 0.
    #[doc(alias = "CU_STREAM_LEGACY")]
    pub fn default_stream(&self) -> Stream {
        Stream::wrap(self, std::ptr::null_mut(), Origin::Unowned)
    }

    /// The default stream of whichever thread makes a call with it.
    #[doc(alias = "CU_STREAM_PER_THREAD")]
    pub fn per_thread_stream(&self) -> Stream {
        Stream::wrap(
            self,
            std::ptr::without_provenance_mut(sys::CU_STREAM_PER_THREAD),
            Origin::Unowned,
        )
    }
}

impl Stream {
    fn wrap(context: &Context, raw: CUstream, origin: Origin) -> Self {
        let state = Arc::new(StreamState::new(raw));
        context.backlog().watch(&state);
        Self(Arc::new(StreamInner {
            state,
            origin,
            attachments: Mutex::default(),
            context: context.clone(),
        }))
    }

    /// Borrows another library's stream. It is never destroyed from here.
    ///
    /// # Safety
    /// `raw` is a live stream, null, or one of the two default handles. It is not destroyed until
    /// the returned value, its clones and the guards mapped on it have been dropped, and is not
    /// being captured into a graph at that time.
    pub unsafe fn borrow_raw(context: &Context, raw: CUstream) -> Result<Self> {
        // SAFETY: the caller's promises are the same.
        unsafe { Self::borrow_from(context, raw, None) }
    }

    /// Borrows a stream, and holds `lender` for as long as the handle is in use.
    ///
    /// # Safety
    /// As for `borrow_raw`; `lender` may be what keeps the promise.
    pub(crate) unsafe fn borrow_from(
        context: &Context,
        raw: CUstream,
        lender: Option<Lender>,
    ) -> Result<Self> {
        let _current = context.make_current()?;
        // SAFETY: the caller vouches for `raw`, and the pointer is to a live handle.
        if output(|home| unsafe { sys::cuStreamGetCtx(raw, home) })? != context.as_raw() {
            return Err(Error::WrongContext { what: "context" });
        }
        Ok(Self::wrap(
            context,
            raw,
            lender.map_or(Origin::Unowned, Origin::Lent),
        ))
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// Waits until its work has finished.
    ///
    /// # Errors
    /// [`Error::Driver`] if a kernel has faulted, and [`Error::Capturing`] during a graph capture.
    #[doc(alias = "cuStreamSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        let _current = self.context().make_current()?;
        self.refuse_capture("wait for a stream")?;
        let _relaxed = RelaxedCapture::enter();

        // SAFETY: `self` keeps the stream alive.
        unsafe { sys::cuStreamSynchronize(self.as_raw())? };
        let backlog = self.context().backlog();
        self.context().recycler().collect(backlog);
        backlog.release_if_full_and_idle();
        Ok(())
    }

    /// Whether its work has finished.
    #[doc(alias = "cuStreamQuery")]
    pub fn is_idle(&self) -> Result<bool> {
        let _current = self.context().make_current()?;
        self.refuse_capture("query a stream")?;
        let _relaxed = RelaxedCapture::enter();

        // SAFETY: `self` keeps the stream alive.
        is_ready(unsafe { sys::cuStreamQuery(self.as_raw()) })
    }

    /// Makes its later work wait, on the GPU, for the work that `event` was last recorded after.
    #[doc(alias = "cuStreamWaitEvent")]
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        let _current = self.context().make_current()?;
        // SAFETY: both handles are kept alive by their borrows. The event may be of another
        // context.
        unsafe { sys::cuStreamWaitEvent(self.as_raw(), event.as_raw(), 0) }
    }

    /// The flags that it was created with, as NPP asks for them: 1 if it does not wait for the default
    /// stream, and 0 if it does.
    #[doc(alias = "cuStreamGetFlags")]
    pub fn flags(&self) -> Result<u32> {
        let _current = self.context().make_current()?;
        // SAFETY: `self` keeps the stream alive, and the pointer is to a live integer.
        output(|flags| unsafe { sys::cuStreamGetFlags(self.as_raw(), flags) })
    }

    /// The driver's handle, valid while this value lives.
    pub fn as_raw(&self) -> CUstream {
        self.0.state.raw()
    }

    /// Like dropping it, but returns the error. Queued work still runs. Does nothing while clones
    /// live.
    #[doc(alias = "cuStreamDestroy")]
    pub fn destroy(self) -> Result<()> {
        Arc::into_inner(self.0).map_or(Ok(()), |mut inner| inner.close())
    }

    pub(super) fn state(&self) -> &Arc<StreamState> {
        &self.0.state
    }

    /// The stream's own value of type `A`, made at the first request. Later layers keep scratch
    /// memory there, which work on one stream can reuse without waiting.
    pub(crate) fn attachment<A: Any + Default + Send + Sync>(&self) -> Arc<A> {
        let mut attachments = lock(&self.0.attachments);
        let known = attachments
            .iter()
            .find_map(|attachment| attachment.clone().downcast().ok());
        known.unwrap_or_else(|| {
            let made = Arc::<A>::default();
            attachments.push(made.clone());
            made
        })
    }

    /// Fails unless `context` is this stream's. `what` names the object of that context, for the
    /// error.
    pub(crate) fn check_context(&self, context: &Context, what: &'static str) -> Result<()> {
        if self.context() == context {
            Ok(())
        } else {
            Err(Error::WrongContext { what })
        }
    }

    /// Does [`check_context`](Self::check_context), and makes the context current.
    pub(crate) fn make_current_for(
        &self,
        context: &Context,
        what: &'static str,
    ) -> Result<CurrentContext> {
        self.check_context(context, what)?;
        context.make_current()
    }

    /// Blocks until the stream's work has ended. The context must be current.
    ///
    /// Callers give memory back to the host afterwards. So if the stream cannot be waited for, this
    /// waits for the whole context before it returns the error.
    pub(crate) fn wait_on_host(&self) -> Result<()> {
        let _relaxed = RelaxedCapture::enter();

        // SAFETY: `self` keeps the stream alive.
        if let Err(error) = unsafe { sys::cuStreamSynchronize(self.as_raw()) } {
            // SAFETY: the call has no arguments.
            unsafe { sys::cuCtxSynchronize()? };
            return Err(error);
        }
        Ok(())
    }

    /// Fails if the stream is being captured into a graph. The context must be current.
    ///
    /// The driver would refuse `action` too, but its refusal also spoils the capture.
    pub(crate) fn refuse_capture(&self, action: &'static str) -> Result<()> {
        if self.0.state.is_capturing()? {
            Err(Error::Capturing { action })
        } else {
            Ok(())
        }
    }
}

impl std::fmt::Debug for Stream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Stream").field(&self.as_raw()).finish()
    }
}

impl StreamInner {
    /// Stops using the stream, and destroys it if it is ours. A second call does nothing.
    fn close(&mut self) -> Result<()> {
        let origin = match std::mem::replace(&mut self.origin, Origin::Closed) {
            Origin::Closed => return Ok(()),
            Origin::Unowned if self.state.is_default() => return Ok(()),
            origin => origin,
        };
        let current = self.context.make_current();
        let origin = match origin {
            Origin::Lent(lender) if self.state.capture_prevents_last_event() => {
                self.state.keep_alive(lender);
                return Ok(());
            }
            origin => origin,
        };
        let given_up = if self.state.is_default() {
            Ok(())
        } else {
            self.state.give_up_handle(current.is_ok())
        };
        match origin {
            // SAFETY: the crate created the stream, and the tracker no longer uses its handle.
            Origin::Created => given_up.and(unsafe { sys::cuStreamDestroy_v2(self.state.raw()) }),
            Origin::Lent(lender) => {
                // The lender is dropped while the context is current. Otherwise its drop may make
                // the context current, and leave it so.
                drop(lender);
                given_up
            }
            Origin::Unowned | Origin::Closed => given_up,
        }
    }
}

impl Drop for StreamInner {
    fn drop(&mut self) {
        log_failure("destroy a stream", self.close());
    }
}
