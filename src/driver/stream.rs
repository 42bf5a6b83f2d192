use super::context::CurrentContext;
use super::track::stream_state::{Lender, StreamState};
use super::{Context, Event, is_ready};
use crate::error::{Error, Result, log_failure};
use crate::sys::{self, CUstream, output};
use crate::util::lock;
use once_cell::sync::OnceCell;
use std::any::Any;
use std::sync::Arc;

/// A queue of GPU work that runs in order. Clones refer to the same stream.
///
/// Memory may be used on any stream of its context: the crate orders each use after the earlier
/// ones that it depends on. A program with one stream pays nothing for that.
///
/// ```no_run
/// # use cuda_interop::{Context, DeviceBuffer};
/// # fn run(context: &Context) -> cuda_interop::Result<()> {
/// let (first, second) = (context.new_stream()?, context.new_stream()?);
/// let mut buffer = DeviceBuffer::<u32>::zeroed(&first, 4)?;
/// buffer.fill(&first, 7)?;
/// assert_eq!(buffer.to_vec(&second)?, [7; 4]);
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[doc(alias = "CUstream")]
pub struct Stream(Arc<StreamInner>);

struct StreamInner {
    queue: Arc<StreamState>,
    owned: bool,
    lender: Option<Lender>,
    workspace: OnceCell<Box<dyn Any + Send + Sync>>,
    context: Context,
}

impl Context {
    /// Creates a stream that does not wait for the default stream.
    #[doc(alias = "cuStreamCreate")]
    pub fn new_stream(&self) -> Result<Stream> {
        let _current = self.make_current()?;
        // SAFETY: the pointer is to a live handle.
        let raw = output(|raw| unsafe { sys::cuStreamCreate(raw, sys::CU_STREAM_NON_BLOCKING) })?;
        Ok(Stream::wrap(self, raw, true, None))
    }

    /// The legacy default stream, which C code reaches with stream 0.
    #[doc(alias = "CU_STREAM_LEGACY")]
    pub fn default_stream(&self) -> Stream {
        Stream::wrap(self, std::ptr::null_mut(), false, None)
    }

    /// The default stream of whichever thread makes a call with it.
    #[doc(alias = "CU_STREAM_PER_THREAD")]
    pub fn per_thread_stream(&self) -> Stream {
        Stream::wrap(
            self,
            std::ptr::without_provenance_mut(sys::CU_STREAM_PER_THREAD),
            false,
            None,
        )
    }
}

impl Stream {
    fn wrap(context: &Context, raw: CUstream, owned: bool, lender: Option<Lender>) -> Self {
        let queue = Arc::new(StreamState::new(raw));
        let mut queues = lock(&context.0.queues);
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(&queue));
        Self(Arc::new(StreamInner {
            queue,
            owned,
            lender,
            workspace: OnceCell::new(),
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
        Ok(Self::wrap(context, raw, false, lender))
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// Waits until its work has finished.
    #[doc(alias = "cuStreamSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        let _current = self.context().make_current()?;
        self.refuse_capture("wait for a stream")?;
        // SAFETY: `self` keeps the stream alive.
        unsafe { sys::cuStreamSynchronize(self.as_raw())? };
        self.context().0.release_if_idle();
        Ok(())
    }

    /// Whether its work has finished.
    #[doc(alias = "cuStreamQuery")]
    pub fn is_idle(&self) -> Result<bool> {
        let _current = self.context().make_current()?;
        self.refuse_capture("query a stream")?;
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

    /// The driver's handle, valid while this value lives.
    pub fn as_raw(&self) -> CUstream {
        self.0.queue.raw()
    }

    /// Like dropping it, but returns the error. Queued work still runs. Does nothing while clones
    /// live.
    #[doc(alias = "cuStreamDestroy")]
    pub fn destroy(self) -> Result<()> {
        Arc::into_inner(self.0).map_or(Ok(()), |mut shared| shared.close())
    }

    pub(super) fn queue(&self) -> &Arc<StreamState> {
        &self.0.queue
    }

    /// What the copy code keeps with a stream. It is always of one type, which this layer does not
    /// know.
    pub(crate) fn workspace<W: Any + Default + Send + Sync>(&self) -> &W {
        self.0
            .workspace
            .get_or_init(|| Box::<W>::default())
            .downcast_ref()
            .expect("there is one workspace type")
    }

    /// Checks that the `what` of `context` may be used on this stream.
    pub(crate) fn check_context(&self, context: &Context, what: &'static str) -> Result<()> {
        if self.context() == context {
            Ok(())
        } else {
            Err(Error::WrongContext { what })
        }
    }

    /// Makes the context current, after checking that it is also that of the `what`.
    pub(crate) fn make_current_for(
        &self,
        context: &Context,
        what: &'static str,
    ) -> Result<CurrentContext> {
        self.check_context(context, what)?;
        context.make_current()
    }

    /// Waits for the stream's work, by way of the whole context if need be. The context must be
    /// current.
    pub(crate) fn wait_on_host(&self) -> Result<()> {
        // SAFETY: `self` keeps the stream alive.
        unsafe {
            sys::cuStreamSynchronize(self.as_raw())
                .or_else(|error| sys::cuCtxSynchronize().and(Err(error)))
        }
    }

    /// Fails before the driver would, as its refusal also spoils the capture. The context must be
    /// current.
    pub(crate) fn refuse_capture(&self, action: &'static str) -> Result<()> {
        if self.0.queue.is_capturing()? {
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
    fn close(&mut self) -> Result<()> {
        if self.queue.is_built_in() && self.lender.is_none() {
            return Ok(());
        }
        let current = self.context.make_current();
        // An event recorded now would join the graph, and not follow the work from before the
        // capture.
        if let Some(lender) = self
            .lender
            .take_if(|_| self.queue.is_needed_during_capture())
        {
            self.queue.keep(lender);
            return Ok(());
        }
        let retired = if self.queue.is_built_in() {
            Ok(())
        } else {
            self.queue.retire(current.is_ok())
        };
        // While the context is current, as the lender may otherwise make it so for good.
        self.lender = None;
        if !std::mem::take(&mut self.owned) {
            return retired;
        }
        // SAFETY: we created the stream, and a retired queue no longer uses its handle.
        retired.and(unsafe { sys::cuStreamDestroy_v2(self.queue.raw()) })
    }
}

impl Drop for StreamInner {
    fn drop(&mut self) {
        log_failure("destroy a stream", self.close());
    }
}
