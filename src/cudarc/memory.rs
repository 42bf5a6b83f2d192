//! Lends memory in either direction, for the length of a closure.
//!
//! cudarc's memory comes in like any other library's, through `with_raw_parts`. Ours goes out as a
//! `CudaSlice` that is made for the closure, and taken apart afterwards so that cudarc does not
//! free it.

use crate::driver::{Intent, MemoryUse, Stream};
use crate::error::{Result, log_failure};
use crate::memory::{DeviceView, DeviceViewMut};
use bytemuck::Pod;
use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice,
};
use std::sync::Arc;

impl<T: Pod> DeviceView<'_, T> {
    /// Lends cudarc's memory to `body`, for a copy or a launch on any stream of its context.
    ///
    /// That work runs after what cudarc has queued on the memory, and before what it queues later,
    /// its release included.
    ///
    /// ```no_run
    /// # use cuda_interop::{DeviceView, GraphicsResource, Result, Stream, kind};
    /// # fn show(stream: &Stream, image: &mut GraphicsResource<kind::Image<f32>>,
    /// #     depth: &cudarc::driver::CudaSlice<f32>) -> Result<()> {
    /// let mut mapped = image.map(stream)?;
    /// DeviceView::with_cudarc(&depth.as_view(), |depth| {
    ///     mapped.array_mut::<2>()?.copy_from(stream, depth)
    /// })?;
    /// mapped.unmap()
    /// # }
    /// ```
    ///
    /// # Errors
    /// The error of `body`, or [`Driver`](crate::Error::Driver) if the streams cannot be ordered,
    /// or if cudarc holds an error from an earlier call.
    // Not generic over `DevicePtr`: that trait is safe to implement, so it vouches for no address.
    pub fn with_cudarc<R>(
        memory: &CudaView<'_, T>,
        body: impl FnOnce(DeviceView<'_, T>) -> Result<R>,
    ) -> Result<R> {
        let theirs = memory.stream();
        let stream = ordering_stream(theirs)?;
        let len = memory.len();
        let _current = stream.context().make_current()?;
        let (address, _records_use_on_drop) = memory.device_ptr(theirs);
        theirs.context().check_err()?;
        // SAFETY: the memory is borrowed, cudarc has ordered its uses with this stream, and frees
        // it there.
        unsafe { DeviceView::with_raw_parts(&stream, address, [len], body) }
    }

    /// Lends this memory to `body` as cudarc's, for its copies, launches and libraries.
    ///
    /// Work on `stream` runs after the memory's earlier uses, and before its later ones, an unmap
    /// included. cudarc's other streams are ordered as far as it does that for its own memory.
    ///
    /// # Errors
    /// - [`WrongContext`](crate::Error::WrongContext) if `stream` is of another context than the
    ///   memory.
    /// - [`Capturing`](crate::Error::Capturing) if it is being captured into a graph.
    /// - The error of `body`, or [`Driver`](crate::Error::Driver) if the streams cannot be ordered,
    ///   or if cudarc holds an error from an earlier call.
    pub fn lend_to_cudarc<R>(
        self,
        stream: &Arc<CudaStream>,
        body: impl FnOnce(CudaView<'_, T>) -> Result<R>,
    ) -> Result<R> {
        let memory_use = self.tracked().uses.use_for(Intent::Read);
        // SAFETY: the view's memory stays borrowed, and `body` can only read it.
        unsafe {
            lend(stream, self.as_ptr(), self.len(), memory_use, |slice| {
                body(slice.as_view())
            })
        }
    }
}

impl<T: Pod> DeviceViewMut<'_, T> {
    /// Like [`DeviceView::with_cudarc`], for writing.
    ///
    /// # Errors
    /// As for [`DeviceView::with_cudarc`].
    pub fn with_cudarc<R>(
        memory: &mut CudaViewMut<'_, T>,
        body: impl FnOnce(DeviceViewMut<'_, T>) -> Result<R>,
    ) -> Result<R> {
        let theirs = memory.stream().clone();
        let stream = ordering_stream(&theirs)?;
        let len = memory.len();
        let _current = stream.context().make_current()?;
        let (address, _records_use_on_drop) = memory.device_ptr_mut(&theirs);
        theirs.context().check_err()?;
        // SAFETY: the memory is borrowed exclusively, cudarc has ordered its uses with this stream,
        // and frees it there.
        unsafe { DeviceViewMut::with_raw_parts(&stream, address, [len], body) }
    }

    /// Like [`DeviceView::lend_to_cudarc`], for writing.
    ///
    /// ```no_run
    /// # use cuda_interop::{GraphicsResource, Result, Stream, kind};
    /// # fn show(stream: &Stream, vertices: &mut GraphicsResource<kind::Buffer<f32>>,
    /// #     points: &cudarc::driver::CudaSlice<f32>) -> Result<()> {
    /// let theirs = points.stream();
    /// let mut mapped = vertices.map(stream)?;
    /// mapped.view_mut()?.lend_to_cudarc(theirs, |mut target| {
    ///     Ok(theirs.memcpy_dtod(points, &mut target)?)
    /// })?;
    /// mapped.unmap()
    /// # }
    /// ```
    ///
    /// # Errors
    /// As for [`DeviceView::lend_to_cudarc`].
    pub fn lend_to_cudarc<R>(
        self,
        stream: &Arc<CudaStream>,
        body: impl FnOnce(CudaViewMut<'_, T>) -> Result<R>,
    ) -> Result<R> {
        let memory_use = self.tracked().uses.use_for(Intent::Write);
        // SAFETY: the view's memory stays borrowed, exclusively.
        unsafe {
            lend(stream, self.as_ptr(), self.len(), memory_use, |slice| {
                body(slice.as_view_mut())
            })
        }
    }
}

/// The stream on which a loan is ordered against cudarc's work on `theirs`.
///
/// That is `theirs` itself, unless it is the per-thread stream. cudarc's memory may move between
/// threads, and that handle means another stream on each. The legacy default stream is ordered with
/// them all, so it is used in their place.
fn ordering_stream(theirs: &Arc<CudaStream>) -> Result<Stream> {
    if theirs.cu_stream().addr() == crate::sys::CU_STREAM_PER_THREAD {
        return Stream::from_cudarc(&theirs.context().default_stream());
    }
    Stream::from_cudarc(theirs)
}

/// Runs `body` with our memory as a `CudaSlice` on `theirs`, ordered after the memory's earlier
/// uses and before its later ones.
///
/// # Safety
/// `len` elements at `address` are the memory of `memory_use`. `body` writes them only if that use
/// is a write, and does not replace the slice.
unsafe fn lend<T, R>(
    theirs: &Arc<CudaStream>,
    address: u64,
    len: usize,
    memory_use: MemoryUse<'_>,
    body: impl FnOnce(&mut CudaSlice<T>) -> Result<R>,
) -> Result<R> {
    let stream = ordering_stream(theirs)?;
    let _current = stream.context().make_current()?;
    // Submitting no work orders the stream after the memory's earlier uses.
    stream.submit([memory_use], || Ok(()))?;
    // `upgrade_device_ptr` panics if it cannot create an event. Trying first gives an error
    // instead.
    theirs.context().new_event(None)?;
    let mut loan = OutgoingLoan {
        slice: None,
        stream: &stream,
        memory_use,
    };
    // SAFETY: the caller vouches for the memory, and the loan keeps cudarc from freeing it.
    let slice = loan
        .slice
        .insert(unsafe { theirs.upgrade_device_ptr::<T>(address, len) });
    // cudarc takes this for a write on the stream, and makes its other streams wait for it.
    drop(slice.device_ptr_mut(theirs));
    theirs.context().check_err()?;
    let result = body(slice);
    let returned = loan.take_back();
    result.and_then(|value| returned.map(|()| value))
}

/// Memory that this crate has lent to cudarc. If the closure panics, the drop still takes it back,
/// since dropping the `CudaSlice` would free it.
struct OutgoingLoan<'a, T> {
    /// The memory as cudarc sees it, until it has been taken back.
    slice: Option<CudaSlice<T>>,
    stream: &'a Stream,
    memory_use: MemoryUse<'a>,
}

impl<T> OutgoingLoan<'_, T> {
    /// Takes the slice apart without freeing it, and notes cudarc's work as a use of the memory. A
    /// second call does nothing.
    fn take_back(&mut self) -> Result<()> {
        let Some(slice) = self.slice.take() else {
            return Ok(());
        };
        let context = slice.context().clone();
        // This also makes the stream wait for cudarc's uses on other streams.
        slice.leak();
        let ordered = match context.check_err() {
            Ok(()) => Ok(()),
            // One of those waits may be what failed, so the host waits for all work instead.
            Err(error) => self.stream.context().synchronize().and(Err(error.into())),
        };
        let noted = self.stream.submit([self.memory_use], || Ok(()));
        ordered.and(noted)
    }
}

impl<T> Drop for OutgoingLoan<'_, T> {
    fn drop(&mut self) {
        log_failure("take memory back from cudarc", self.take_back());
    }
}
