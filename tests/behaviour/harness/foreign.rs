//! Plays another CUDA library in the same process, through bare driver calls.

use cuda_interop::{Context, Stream};
use std::ffi::c_void;
use std::ptr::null_mut;

type Handle = *mut c_void;

/// Calls the driver, and asserts success. Safe only with the header's types, and live handles.
macro_rules! call {
    ($name:ident($($argument:expr => $type:ty),*)) => {{
        let function = super::driver::symbol::<unsafe extern "system" fn($($type),*) -> u32>(stringify!($name));
        assert_eq!(function.unwrap()($($argument),*), 0, stringify!($name));
    }};
}

pub(super) fn retain_primary_context_for_good() {
    // SAFETY: the pointer is to a live handle.
    unsafe { call!(cuDevicePrimaryCtxRetain(&mut null_mut() => *mut Handle, 0 => i32)) };
}

/// Null if there is none.
pub fn current_context() -> Handle {
    let mut context = null_mut();
    // SAFETY: the pointer is to a live handle.
    unsafe { call!(cuCtxGetCurrent(&mut context => *mut Handle)) };
    context
}

/// A context that is not the primary one, with a stream. It is current on this thread until it
/// drops.
pub struct Foreign {
    pub context: Handle,
    pub stream: Handle,
}

impl Foreign {
    pub fn new() -> Self {
        let (mut context, mut stream) = (null_mut(), null_mut());
        // SAFETY: the pointers are to live handles.
        unsafe {
            call!(cuInit(0 => u32));
            call!(cuCtxCreate_v2(&mut context => *mut Handle, 0 => u32, 0 => i32));
            call!(cuStreamCreate(&mut stream => *mut Handle, 1 => u32));
        }
        Self { context, stream }
    }

    /// Gives the context away.
    #[cfg(feature = "cudarc-0_19")]
    pub fn into_context(self) -> Handle {
        let this = std::mem::ManuallyDrop::new(self);
        // SAFETY: `self` owned the stream.
        unsafe { call!(cuStreamDestroy_v2(this.stream => Handle)) };
        this.context
    }

    /// # Safety
    /// The result, and everything made from it, is dropped before `self`.
    pub unsafe fn lend(&self) -> cuda_interop::Result<Stream> {
        // SAFETY: `self` owns both handles, and the caller keeps it alive.
        unsafe {
            Stream::borrow_raw(
                &Context::borrow_raw(self.context.cast())?,
                self.stream.cast(),
            )
        }
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        // SAFETY: `self` owns both handles.
        unsafe {
            call!(cuStreamSynchronize(self.stream => Handle));
            call!(cuStreamDestroy_v2(self.stream => Handle));
            call!(cuCtxDestroy_v2(self.context => Handle));
        }
    }
}

/// Captures a stream into a graph until it drops, and then asserts that the capture has survived.
pub struct Capture<'a>(&'a Stream);

impl<'a> Capture<'a> {
    pub fn begin(stream: &'a Stream) -> Self {
        // SAFETY: `stream` keeps both handles alive, and the pointer is to a live handle.
        unsafe {
            call!(cuCtxPushCurrent_v2(stream.context().as_raw().cast() => Handle));
            call!(cuStreamBeginCapture_v2(stream.as_raw().cast() => Handle, 0 => u32));
            call!(cuCtxPopCurrent_v2(&mut null_mut() => *mut Handle));
        }
        Self(stream)
    }
}

impl Drop for Capture<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        let mut graph = null_mut();
        // SAFETY: the stream keeps both handles alive, the graph is ours, and the pointers are to
        // live handles.
        unsafe {
            call!(cuCtxPushCurrent_v2(self.0.context().as_raw().cast() => Handle));
            call!(cuStreamEndCapture(self.0.as_raw().cast() => Handle, &mut graph => *mut Handle));
            call!(cuGraphDestroy(graph => Handle));
            call!(cuCtxPopCurrent_v2(&mut null_mut() => *mut Handle));
        }
    }
}

/// Runs `body` during a [`Capture`].
pub fn while_capturing<R>(stream: &Stream, body: impl FnOnce() -> R) -> R {
    let _capture = Capture::begin(stream);
    body()
}

/// Zeroes a byte behind the crate's back.
pub fn unordered_memset(stream: &Stream, target: cuda_interop::DeviceView<'_, u32>) {
    assert!(!target.is_empty());
    // SAFETY: the borrows keep the handles and the byte alive, and the pointer is to a live handle.
    unsafe {
        call!(cuCtxPushCurrent_v2(stream.context().as_raw().cast() => Handle));
        call!(cuMemsetD8Async(target.as_ptr() => u64, 0 => u8, 1 => usize, stream.as_raw().cast() => Handle));
        call!(cuCtxPopCurrent_v2(&mut null_mut() => *mut Handle));
    }
}
