//! Conversions between cudarc's contexts and streams and this crate's.

use crate::driver::{Context, Device, Stream};
use crate::error::{Error, Result};
use crate::util::Registry;
use cudarc::driver::{CudaContext, CudaStream};
use std::sync::Arc;

/// The `CudaContext` that `to_cudarc` has made for each device. It is handed out again, because
/// cudarc orders only the streams of one `CudaContext` with each other.
static CUDARC_CONTEXTS: Registry<Device, CudaContext> = Registry::new();

impl Context {
    /// The same context as cudarc's, which it keeps alive.
    ///
    /// # Errors
    /// [`Error::DriverNotFound`] if this crate cannot load the driver, and [`Error::Driver`] if the
    /// driver fails.
    pub fn from_cudarc(context: &Arc<CudaContext>) -> Result<Self> {
        crate::driver::initialise()?;
        if context.is_primary() {
            return Device(context.cu_device()).primary_context();
        }
        // SAFETY: cudarc destroys the context with its last `Arc`, and one is kept below.
        let ours = unsafe { Self::borrow_raw(context.cu_ctx().cast())? };
        let kept = context.clone();
        ours.keep_until_closed(move |raw| {
            let Some(last) = Arc::into_inner(kept) else {
                return Ok(());
            };
            // cudarc's drop would replace the caller's current context, unless it finds its own.
            // SAFETY: the context lives until the drop below, which also pops it.
            let pushed = unsafe { crate::sys::cuCtxPushCurrent_v2(raw) };
            drop(last);
            pushed
        });
        Ok(ours)
    }

    /// The same context for cudarc. It must be a primary one, as that of every connection to a
    /// graphics API is.
    ///
    /// While the result lives, later calls return it again, so that cudarc orders all of its
    /// streams with each other. To share a stream, make it there, and pass it to
    /// [`Stream::from_cudarc`].
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if the context is not primary, and [`Error::Driver`] if the
    /// driver fails.
    ///
    /// # Panics
    /// cudarc panics if it cannot find the driver. It does not read `CUDA_INTEROP_DRIVER`.
    pub fn to_cudarc(&self) -> Result<Arc<CudaContext>> {
        let device = self.device();
        let ordinal = Device::all()?.iter().position(|other| *other == device);
        let is_primary = || {
            device
                .primary_context()
                .is_ok_and(|primary| primary == *self)
        };
        let Some(ordinal) = ordinal.filter(|_| is_primary()) else {
            return Err(Error::invalid(
                "cudarc would destroy a context that is not primary. Use \
                 `Device::primary_context`, or make the context with cudarc and call \
                 `Context::from_cudarc`",
            ));
        };
        let _current = self.make_current()?;
        CUDARC_CONTEXTS.find_or_make(device, || Ok(CudaContext::new(ordinal)?))
    }
}

impl Stream {
    /// The same stream as cudarc's, which it keeps alive. That may be the default or the per-thread
    /// stream.
    ///
    /// ```no_run
    /// # fn run(gl: &cuda_interop::GlInterop) -> cuda_interop::Result<()> {
    /// let theirs = gl.cuda().to_cudarc()?.new_stream()?;
    /// let ours = cuda_interop::Stream::from_cudarc(&theirs)?;
    /// # Ok(()) }
    /// ```
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Self> {
        let context = Context::from_cudarc(stream.context())?;
        // SAFETY: cudarc destroys the stream with its last `Arc`, and one is kept.
        unsafe {
            Self::borrow_from(
                &context,
                stream.cu_stream().cast(),
                Some(Box::new(stream.clone())),
            )
        }
    }
}
