//! A CUDA context: what keeps it alive, and how a call makes it current.

use super::Device;
use super::built_in::BuiltInCache;
use super::track::{Backlog, Recycler};
use crate::error::{Error, Result, log_failure};
use crate::sys::{self, CUcontext, CUctx_st, Handle, output};
use crate::util::{Registry, lock};
use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

/// Every context in use. All `Context` values for one driver context share their `ContextInner`, so
/// that its backlog knows all of its streams.
static CONTEXTS: Registry<usize, ContextInner> = Registry::new();

/// A CUDA context: the home of streams, modules and memory.
///
/// Clones are cheap and refer to the same context, which everything made from it keeps alive. It
/// never has to be made current: each call does that for itself, and leaves the thread as it found
/// it. See NVIDIA's
/// [primary context management](https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__PRIMARY__CTX.html).
///
/// ```no_run
/// # use cuda_interop::{Device};
/// # fn run(ptx: &str) -> cuda_interop::Result<()> {
/// let context = Device::get(0)?.primary_context()?;
/// let stream = context.new_stream()?;
/// let kernel = context.load_ptx(ptx)?.function("wave")?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[doc(alias = "CUcontext")]
pub struct Context(Arc<ContextInner>);

/// What ends a context that is not primary, or lets go of the library that owns it.
type OnClose = Box<dyn FnOnce(CUcontext) -> Result<()> + Send>;

/// What the clones of a [`Context`] share. It is closed when the last of them is dropped.
struct ContextInner {
    raw: Handle<CUctx_st>,
    device: Device,
    /// Whether this holds one of the driver's references to a primary context.
    is_retained: AtomicBool,
    on_close: Mutex<Option<OnClose>>,
    recycler: Recycler,
    backlog: Backlog,
    built_ins: BuiltInCache,
}

impl Context {
    /// The primary context of `device`. All of its clones together retain it once.
    pub(super) fn primary(device: Device) -> Result<Self> {
        // SAFETY: the pointer is to a live handle.
        let raw = output(|raw| unsafe { sys::cuDevicePrimaryCtxRetain(raw, device.0) })?;
        let context = Self::find_or_insert(raw, device);
        if context.0.is_retained.swap(true, Ordering::Relaxed) {
            // SAFETY: this gives back the reference taken above; `context` holds another.
            unsafe { sys::cuDevicePrimaryCtxRelease_v2(device.0)? };
        }
        Ok(context)
    }

    /// Borrows another library's context. It is never destroyed from here.
    ///
    /// # Safety
    /// `raw` is a live context. It is neither destroyed nor reset until the returned value, its
    /// clones and everything made from them are dropped.
    pub unsafe fn borrow_raw(raw: CUcontext) -> Result<Self> {
        if raw.is_null() {
            return Err(Error::invalid(
                "the context handle is null. Pass a live context, or use `Device::primary_context`",
            ));
        }
        super::initialise()?;
        // SAFETY: the caller vouches for `raw`.
        let _current = unsafe { CurrentContext::push(raw)? };
        // SAFETY: the pointer is to a live integer.
        let device = output(|device| unsafe { sys::cuCtxGetDevice(device) })?;
        Ok(Self::find_or_insert(raw, Device(device)))
    }

    /// Takes over a context that the driver has just made, and made current.
    ///
    /// # Safety
    /// `raw` is on top of this thread's stack, and nothing else destroys it.
    #[cfg(d3d)]
    pub(crate) unsafe fn adopt_created(
        raw: CUcontext,
        device: Device,
        made_for: impl Send + 'static,
    ) -> Self {
        // Dropping this pops the context that the driver has pushed.
        drop(CurrentContext(raw));
        let context = Self::find_or_insert(raw, device);
        context.keep_until_closed(move |raw| {
            let _outlives_it = made_for;
            // SAFETY: this runs once, when the last object of the context is gone.
            unsafe { sys::d3d::cuCtxDestroy_v2(raw) }
        });
        context
    }

    /// Sets what keeps the context alive and ends it, unless something does that already.
    #[cfg(any(d3d, feature = "cudarc-0_19"))]
    pub(crate) fn keep_until_closed(
        &self,
        close: impl FnOnce(CUcontext) -> Result<()> + Send + 'static,
    ) {
        lock(&self.0.on_close).get_or_insert_with(|| Box::new(close));
    }

    fn find_or_insert(raw: CUcontext, device: Device) -> Self {
        let make = || ContextInner {
            raw: Handle(raw),
            device,
            is_retained: AtomicBool::new(false),
            on_close: Mutex::default(),
            recycler: Recycler::new(device),
            backlog: Backlog::default(),
            built_ins: BuiltInCache::default(),
        };
        let Ok(inner) = CONTEXTS.find_or_make(raw.addr(), || Ok::<_, Infallible>(Arc::new(make())));
        Self(inner)
    }

    /// The GPU that this context runs on.
    #[doc(alias = "cuCtxGetDevice")]
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// Waits for all work in the context, and releases everything that has been dropped.
    ///
    /// # Errors
    /// [`Error::Driver`] if a kernel has faulted, now or earlier.
    #[doc(alias = "cuCtxSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        let _current = self.make_current()?;
        self.recycler().empty_into(self.backlog());
        self.backlog().wait_and_release()
    }

    /// The bytes of device memory that are free now.
    #[doc(alias = "cuMemGetInfo")]
    pub fn free_memory(&self) -> Result<usize> {
        let _current = self.make_current()?;
        self.recycler().collect(self.backlog());
        let mut total = 0;
        // SAFETY: both pointers are to live integers.
        output(|free| unsafe { sys::cuMemGetInfo_v2(free, &mut total) })
    }

    /// Runs `body` with the context current on this thread, for a library that works in whichever one
    /// is, as cuFFT and NPP do. The one before is restored afterwards, also after a panic.
    ///
    /// # Errors
    /// [`Error::Driver`] if the driver refuses, and [`Error::Forked`] in a forked child.
    #[doc(alias = "cuCtxPushCurrent", alias = "cuCtxSetCurrent")]
    pub fn with_current<R>(&self, body: impl FnOnce() -> R) -> Result<R> {
        let _current = self.make_current()?;
        Ok(body())
    }

    /// The driver's handle, valid while this value lives.
    pub fn as_raw(&self) -> CUcontext {
        self.0.raw.0
    }

    /// Like dropping it, but returns the error. Does nothing while clones, or objects made from it,
    /// live.
    #[doc(alias = "cuDevicePrimaryCtxRelease", alias = "cuCtxDestroy")]
    pub fn destroy(self) -> Result<()> {
        Arc::into_inner(self.0).map_or(Ok(()), |mut inner| inner.close())
    }

    /// The context of a connection to a renderer that runs on `devices`, of which there is at least
    /// one: `given`, or else the primary context of the first.
    pub(crate) fn for_sharing(given: Option<&Self>, devices: &[Device]) -> Result<Self> {
        match given {
            None => devices[0].primary_context(),
            Some(given) if devices.contains(&given.device()) => Ok(given.clone()),
            Some(given) => Err(Error::invalid(format!(
                "the CUDA context is on device {}, but the renderer runs on device {}. Create the \
                 context on that one",
                given.device().ordinal()?,
                devices[0].ordinal()?
            ))),
        }
    }

    /// The context of a connection that copies through the host, and so can use any GPU.
    pub(crate) fn for_staging(given: Option<&Self>, device: Option<Device>) -> Result<Self> {
        match (given, device) {
            (Some(given), _) => Ok(given.clone()),
            (None, Some(device)) => device.primary_context(),
            (None, None) => Device::get(0)?.primary_context(),
        }
    }

    pub(super) fn recycler(&self) -> &Recycler {
        &self.0.recycler
    }

    pub(super) fn backlog(&self) -> &Backlog {
        &self.0.backlog
    }

    pub(super) fn built_ins(&self) -> &BuiltInCache {
        &self.0.built_ins
    }

    /// Makes the context current until the guard drops.
    pub(crate) fn make_current(&self) -> Result<CurrentContext> {
        // SAFETY: `self` keeps the context alive.
        unsafe { CurrentContext::push(self.as_raw()) }
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        self.as_raw() == other.as_raw()
    }
}

impl Eq for Context {}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context")
            .field("raw", &self.as_raw())
            .field("device", &self.device())
            .finish()
    }
}

impl ContextInner {
    /// Releases what is left in the context, and then lets go of it. A second call does nothing.
    fn close(&mut self) -> Result<()> {
        for module in self.built_ins.take_modules() {
            self.backlog.add(module, 0);
        }
        let mut result = Ok(());
        if !self.recycler.is_empty() {
            // SAFETY: this lets go of the context only further down.
            let current = unsafe { CurrentContext::push(self.raw.0) };
            result = self.recycler.close(&self.backlog, current.is_ok());
        }
        if !self.backlog.is_empty() {
            let mut released = self.release_backlog();
            if released.is_err() {
                // There is no later chance to release these objects, so this tries once more.
                released = self.release_backlog().and(released);
            }
            result = result.and(released);
            self.backlog.abandon();
        }
        if std::mem::take(self.is_retained.get_mut()) {
            // SAFETY: this is the one release of the reference that `is_retained` stood for.
            result = result.and(unsafe { sys::cuDevicePrimaryCtxRelease_v2(self.device.0) });
        }
        if let Some(on_close) = lock(&self.on_close).take() {
            result = result.and(on_close(self.raw.0));
        }
        result
    }

    fn release_backlog(&self) -> Result<()> {
        // SAFETY: `close` lets go of the context only after this.
        let _current = unsafe { CurrentContext::push(self.raw.0)? };
        self.backlog.wait_and_release()
    }
}

impl Drop for ContextInner {
    fn drop(&mut self) {
        log_failure("release a context", self.close());
    }
}

/// Keeps a context on top of this thread's stack of contexts. Dropping it restores the one before.
#[must_use]
pub(crate) struct CurrentContext(CUcontext);

impl CurrentContext {
    /// Makes `raw` current.
    ///
    /// # Safety
    /// `raw` is a live context.
    unsafe fn push(raw: CUcontext) -> Result<Self> {
        // SAFETY: the caller vouches for `raw`.
        unsafe { sys::cuCtxPushCurrent_v2(raw) }.map(|()| Self(raw))
    }
}

impl Drop for CurrentContext {
    fn drop(&mut self) {
        // SAFETY: this pops what `push` pushed on this thread.
        log_failure("restore the current context", unsafe {
            sys::cuCtxPopCurrent_v2(&mut self.0)
        });
    }
}
