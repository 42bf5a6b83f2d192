//! Lends memory in either direction, for the length of a closure.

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
    /// # fn show(stream: &Stream, image: &mut GraphicsResource<kind::Image<f32>>, depth: &cudarc::driver::CudaSlice<f32>) -> Result<()> {
    /// let mut mapped = image.map(stream)?;
    /// DeviceView::with_cudarc(&depth.as_view(), |depth| mapped.array_mut::<2>()?.copy_from(stream, depth))?;
    /// mapped.unmap()
    /// # }
    /// ```
    // Not generic over `DevicePtr`: that trait is safe to implement, so it vouches for no address.
    pub fn with_cudarc<R>(
        memory: &CudaView<'_, T>,
        body: impl FnOnce(DeviceView<'_, T>) -> Result<R>,
    ) -> Result<R> {
        let theirs = memory.stream();
        let (stream, len) = (ordering_stream(theirs)?, memory.len());
        let _current = stream.context().make_current()?;
        let (address, _notes_the_use) = memory.device_ptr(theirs);
        theirs.context().check_err()?;
        // SAFETY: the memory is borrowed, cudarc has ordered its uses with this stream, and frees
        // it there.
        unsafe { DeviceView::with_raw_parts(&stream, address, [len], body) }
    }

    /// Lends this memory to `body` as cudarc's, for its copies, launches and libraries.
    ///
    /// Work on `stream` runs after the memory's earlier uses, and before its later ones, an unmap
    /// included. cudarc's other streams are ordered as far as it does that for its own memory.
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
    pub fn with_cudarc<R>(
        memory: &mut CudaViewMut<'_, T>,
        body: impl FnOnce(DeviceViewMut<'_, T>) -> Result<R>,
    ) -> Result<R> {
        let theirs = memory.stream().clone();
        let (stream, len) = (ordering_stream(&theirs)?, memory.len());
        let _current = stream.context().make_current()?;
        let (address, _notes_the_use) = memory.device_ptr_mut(&theirs);
        theirs.context().check_err()?;
        // SAFETY: the memory is borrowed exclusively, cudarc has ordered its uses with this stream,
        // and frees it there.
        unsafe { DeviceViewMut::with_raw_parts(&stream, address, [len], body) }
    }

    /// Like [`DeviceView::lend_to_cudarc`], for writing.
    ///
    /// ```no_run
    /// # use cuda_interop::{GraphicsResource, Result, Stream, kind};
    /// # fn show(stream: &Stream, vertices: &mut GraphicsResource<kind::Buffer<f32>>, points: &cudarc::driver::CudaSlice<f32>) -> Result<()> {
    /// let (mut mapped, theirs) = (vertices.map(stream)?, points.stream());
    /// mapped.view_mut()?.lend_to_cudarc(theirs, |mut target| Ok(theirs.memcpy_dtod(points, &mut target)?))?;
    /// mapped.unmap()
    /// # }
    /// ```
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

/// The stream that stands for cudarc's in a loan. cudarc's memory may move between threads, and its
/// per-thread stream is another on each; the legacy stream is ordered with them all.
fn ordering_stream(theirs: &Arc<CudaStream>) -> Result<Stream> {
    if theirs.cu_stream().addr() == crate::sys::CU_STREAM_PER_THREAD {
        return Stream::from_cudarc(&theirs.context().default_stream());
    }
    Stream::from_cudarc(theirs)
}

/// # Safety
/// `len` elements at `address` are the memory of `memory_use`. `body` uses them as that says, and
/// leaves the slice in place.
unsafe fn lend<T, R>(
    theirs: &Arc<CudaStream>,
    address: u64,
    len: usize,
    memory_use: MemoryUse<'_>,
    body: impl FnOnce(&mut CudaSlice<T>) -> Result<R>,
) -> Result<R> {
    let stream = ordering_stream(theirs)?;
    let _current = stream.context().make_current()?;
    stream.submit([memory_use], || Ok(()))?;
    // `upgrade_device_ptr` panics where this fails.
    theirs.context().new_event(None)?;
    let mut loan = Loan {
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
    let returned = loan.end();
    result.and_then(|value| returned.map(|()| value))
}

struct Loan<'a, T> {
    slice: Option<CudaSlice<T>>,
    stream: &'a Stream,
    memory_use: MemoryUse<'a>,
}

impl<T> Loan<'_, T> {
    fn end(&mut self) -> Result<()> {
        let Some(slice) = self.slice.take() else {
            return Ok(());
        };
        let context = slice.context().clone();
        // This also makes the stream wait for cudarc's uses on other streams.
        slice.leak();
        let gathered = context
            .check_err()
            .or_else(|error| self.stream.context().synchronize().and(Err(error.into())));
        gathered.and(self.stream.submit([self.memory_use], || Ok(())))
    }
}

impl<T> Drop for Loan<'_, T> {
    fn drop(&mut self) {
        log_failure("take memory back from cudarc", self.end());
    }
}
