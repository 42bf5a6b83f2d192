//! Lends an array to foreign code, or borrows one from it, for the length of a closure.

use super::{ArrayShape, ArrayView, ArrayViewMut, MipmappedView};
use crate::driver::{Intent, Stream};
use crate::error::{Error, Result};
use crate::format::{Texel, TexelFormat};
use crate::memory::{Tracked, borrow_foreign};
use crate::sys::{self, CUarray, CUmipmappedArray, Handle, output};

impl<T: Texel, const D: usize> ArrayView<'_, T, D> {
    /// Like [`ArrayViewMut::lend`], for code that only reads the array.
    ///
    /// # Errors
    /// As for `ArrayViewMut::lend`.
    pub fn lend<R>(&self, stream: &Stream, body: impl FnOnce(CUarray) -> R) -> Result<R> {
        let memory_use = self.tracked.uses.use_for(Intent::Read);
        stream.lend(memory_use, || body(self.handle.0))
    }

    /// Like [`ArrayViewMut::with_raw`], for reading.
    ///
    /// # Errors
    /// As for `ArrayViewMut::with_raw`.
    ///
    /// # Safety
    /// As for `ArrayViewMut::with_raw`, except that others may read the array during the call.
    pub unsafe fn with_raw<R>(
        stream: &Stream,
        array: CUarray,
        body: impl FnOnce(ArrayView<'_, T, D>) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: the caller vouches for the array, whose shape has been checked against `T` and `D`.
        // The view cannot leave `body`.
        unsafe {
            borrow_array(stream, array, T::FORMAT, D, |shape, tracked| {
                body(ArrayView::wrap(Handle(array), shape, tracked))
            })
        }
    }
}

impl<T: Texel, const D: usize> ArrayViewMut<'_, T, D> {
    /// Lends the driver's handle to `body`, as [`DeviceViewMut::lend`](crate::DeviceViewMut::lend)
    /// does an address. It is null if the array is empty.
    ///
    /// # Errors
    /// As for `DeviceViewMut::lend`.
    pub fn lend<R>(&mut self, stream: &Stream, body: impl FnOnce(CUarray) -> R) -> Result<R> {
        let ArrayView {
            handle, tracked, ..
        } = self.view();
        stream.lend(tracked.uses.use_for(Intent::Write), || body(handle.0))
    }

    /// Lends another library's array to `body`, as a view. The two libraries' work is ordered through
    /// `stream`, as by [`DeviceViewMut::with_raw_layout`](crate::DeviceViewMut::with_raw_layout).
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] if `array` is null, or its texels are not `T`.
    /// - [`Error::DimensionMismatch`] unless it has `D` dimensions, counting that of its layers.
    /// - The error of `body`, or else a failure to order the streams.
    ///
    /// # Safety
    /// - `array` is null, or a live array of the stream's context.
    /// - All other uses of it are on `stream`, or ordered with it.
    /// - It lives until `stream` has finished the work that it holds when this call returns.
    /// - Nothing else reads or writes it during the call.
    pub unsafe fn with_raw<R>(
        stream: &Stream,
        array: CUarray,
        body: impl FnOnce(ArrayViewMut<'_, T, D>) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: as in `ArrayView::with_raw`, and the caller vouches that the borrow is exclusive.
        unsafe {
            borrow_array(stream, array, T::FORMAT, D, |shape, tracked| {
                body(ArrayViewMut::wrap(Handle(array), shape, tracked))
            })
        }
    }
}

impl<T: Texel, const D: usize> MipmappedView<'_, T, D> {
    /// Like [`ArrayView::lend`], for all levels.
    ///
    /// # Errors
    /// As for `ArrayView::lend`.
    pub fn lend<R>(&self, stream: &Stream, body: impl FnOnce(CUmipmappedArray) -> R) -> Result<R> {
        let memory_use = self.tracked.uses.use_for(Intent::Read);
        stream.lend(memory_use, || body(self.chain.raw.0))
    }
}

/// Checks that a foreign array has these texels and dimensions, and runs `body` with its shape.
///
/// # Safety
/// `array` is null, or a live array of the stream's context.
unsafe fn borrow_array<R>(
    stream: &Stream,
    array: CUarray,
    texel: TexelFormat,
    dimensions: usize,
    body: impl FnOnce(ArrayShape, &Tracked) -> Result<R>,
) -> Result<R> {
    if array.is_null() {
        return Err(Error::invalid(
            "the array handle is null. Pass a live `CUarray`",
        ));
    }
    let descriptor = stream.context().with_current(|| {
        // SAFETY: the caller vouches for the array, and the pointer is to a live struct.
        output(|descriptor| unsafe { sys::cuArray3DGetDescriptor_v2(descriptor, array) })
    })??;
    let Some(shape) = ArrayShape::from_raw(descriptor) else {
        return Err(Error::invalid(format!(
            "the array has the format {:#x}, which is planar, packed or compressed. Pass one of plain \
             texels, such as a plane from `cuArrayGetPlane`",
            descriptor.Format
        )));
    };
    if shape.format != texel {
        return Err(Error::invalid(format!(
            "the array has texels of `{0}`, not `{texel}`. Borrow it as `{0}`",
            shape.format
        )));
    }
    shape.check_dimensions(dimensions)?;
    borrow_foreign(stream, |tracked| body(shape, tracked))
}
