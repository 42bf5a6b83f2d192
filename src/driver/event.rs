//! Events, for the user to wait for and to time.

use super::{Context, RelaxedCapture, Stream, is_ready};
use crate::error::{Error, Result, log_failure};
use crate::sys::{self, CUevent, CUevent_st, Handle, output};
use std::time::Duration;

/// A point in a stream, to wait for or to time.
///
/// See NVIDIA's
/// [event management](https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__EVENT.html).
///
/// ```no_run
/// # use cuda_interop::{DeviceBuffer, Stream};
/// # fn run(stream: &Stream, values: &mut DeviceBuffer<f32>) -> cuda_interop::Result<()> {
/// let start = stream.record_event()?;
/// values.fill(stream, 1.0)?;
/// let end = stream.record_event()?;
/// println!("the fill took {:?}", end.elapsed_since(&start)?);
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[doc(alias = "CUevent")]
pub struct Event {
    raw: Handle<CUevent_st>,
    /// Whether the drop destroys the event.
    is_owned: bool,
    context: Context,
}

impl Stream {
    /// Creates an event that follows the work queued so far.
    #[doc(alias = "cuEventCreate")]
    pub fn record_event(&self) -> Result<Event> {
        let _current = self.context().make_current()?;
        // SAFETY: the pointer is to a live handle.
        let raw = output(|raw| unsafe { sys::cuEventCreate(raw, sys::CU_EVENT_DEFAULT) })?;
        let event = Event {
            raw: Handle(raw),
            is_owned: true,
            context: self.context().clone(),
        };
        event.record(self)?;
        Ok(event)
    }
}

impl Event {
    /// Creates an event that has not been recorded, and that cannot be timed. That makes recording
    /// it cheaper.
    pub(crate) fn untimed(context: &Context) -> Result<Self> {
        let _current = context.make_current()?;
        // SAFETY: the pointer is to a live handle.
        let raw = output(|raw| unsafe { sys::cuEventCreate(raw, sys::CU_EVENT_DISABLE_TIMING) })?;
        Ok(Self {
            raw: Handle(raw),
            is_owned: true,
            context: context.clone(),
        })
    }

    /// Borrows another library's event. It is never destroyed from here.
    ///
    /// # Safety
    /// `raw` is an event of `context`, and outlives the returned value.
    pub unsafe fn borrow_raw(context: &Context, raw: CUevent) -> Self {
        Self {
            raw: Handle(raw),
            is_owned: false,
            context: context.clone(),
        }
    }

    /// Moves the event to follow the work queued on `stream` so far.
    #[doc(alias = "cuEventRecord")]
    pub fn record(&self, stream: &Stream) -> Result<()> {
        let _current = stream.make_current_for(&self.context, "event")?;
        // SAFETY: both handles are alive, and of one context.
        unsafe { sys::cuEventRecord(self.as_raw(), stream.as_raw()) }
    }

    /// Like `record`, but on the per-thread stream it follows the work of every thread.
    pub(crate) fn record_for_all_threads(&self, stream: &Stream) -> Result<()> {
        let _current = stream.make_current_for(&self.context, "event")?;
        // SAFETY: both handles are alive, and of one context.
        unsafe { sys::cuEventRecord(self.as_raw(), stream.state().stream_for_events()) }
    }

    /// Whether the work before it has finished.
    #[doc(alias = "cuEventQuery")]
    pub fn is_complete(&self) -> Result<bool> {
        let _current = self.context.make_current()?;
        let _relaxed = RelaxedCapture::enter();
        // SAFETY: `self` keeps the event alive.
        is_ready(unsafe { sys::cuEventQuery(self.as_raw()) })
    }

    /// Waits until the work before it has finished.
    #[doc(alias = "cuEventSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        let _current = self.context.make_current()?;
        let _relaxed = RelaxedCapture::enter();
        // SAFETY: `self` keeps the event alive.
        unsafe { sys::cuEventSynchronize(self.as_raw()) }
    }

    /// Waits for both events, and returns the GPU time from `earlier` to this one; zero if this one
    /// came first.
    #[doc(alias = "cuEventElapsedTime")]
    pub fn elapsed_since(&self, earlier: &Event) -> Result<Duration> {
        if self.context != earlier.context {
            return Err(Error::invalid(
                "the two events belong to different CUDA contexts. Record both in one `Context`",
            ));
        }
        earlier.synchronize()?;
        self.synchronize()?;
        let _current = self.context.make_current()?;
        // SAFETY: both events are alive, and the pointer is to a live float.
        let milliseconds = output(|time| unsafe {
            sys::cuEventElapsedTime(time, earlier.as_raw(), self.as_raw())
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    /// The driver's handle, valid while this value lives.
    pub fn as_raw(&self) -> CUevent {
        self.raw.0
    }

    /// Like dropping it, but returns the error.
    #[doc(alias = "cuEventDestroy")]
    pub fn destroy(mut self) -> Result<()> {
        self.close()
    }

    fn close(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.is_owned) {
            return Ok(());
        }
        let _current = self.context.make_current();
        // SAFETY: we created the event, and this is its last use. The driver lets pending waits on
        // it finish.
        unsafe { sys::cuEventDestroy_v2(self.as_raw()) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        log_failure("destroy an event", self.close());
    }
}
