//! Owned linear memory on the device.

use super::copy::{CopyRegion, Space, readable, uploadable, writable};
use super::raw_view::RawView;
use super::{DeviceView, DeviceViewMut, Tracked, byte_count, check_alignment};
use crate::driver::{Allocation, Context, Elements, Intent, Recipe, Stream, pointer_argument};
use crate::error::Result;
use crate::sys::CUdeviceptr;
use crate::util::Private;
use bytemuck::Pod;
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// An owned sequence of `T` in device memory.
///
/// It may be dropped while the GPU still works on it: the memory is released when that work has
/// ended, and the drop does not wait.
///
/// ```no_run
/// # use cuda_interop::{DeviceBuffer, Stream};
/// # fn run(stream: &Stream) -> cuda_interop::Result<()> {
/// let mut buffer = DeviceBuffer::from_slice(stream, &[1, 2, 3, 4])?;
/// buffer.slice_mut(2..)?.fill(stream, 0)?;
/// assert_eq!(buffer.to_vec(stream)?, [1, 2, 0, 0]);
/// # Ok(()) }
/// ```
///
/// NVIDIA describes the driver's calls under
/// [Memory Management](https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__MEM.html).
#[doc(alias = "cuMemAlloc")]
pub struct DeviceBuffer<T> {
    tracked: Tracked,
    address: CUdeviceptr,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> DeviceBuffer<T> {
    /// Allocates `len` elements, and queues their zeroing on `stream`.
    ///
    /// # Errors
    /// - [`TooLarge`](crate::Error::TooLarge) if they would take more than `isize::MAX` bytes.
    /// - [`Driver`](crate::Error::Driver) with [`OUT_OF_MEMORY`](crate::ErrorCode::OUT_OF_MEMORY)
    ///   if the device has no room.
    /// - Those of [`fill`](Self::fill).
    pub fn zeroed(stream: &Stream, len: usize) -> Result<Self> {
        let mut buffer = Self::allocate(stream.context(), len)?;
        buffer.fill(stream, T::zeroed())?;
        Ok(buffer)
    }

    /// Allocates a copy of `data`.
    ///
    /// # Errors
    /// As for [`zeroed`](Self::zeroed).
    pub fn from_slice(stream: &Stream, data: &[T]) -> Result<Self> {
        let mut buffer = Self::allocate(stream.context(), data.len())?;
        buffer.copy_from(stream, data)?;
        Ok(buffer)
    }

    /// Allocates `len` elements, and leaves in them whatever the memory held before. The caller
    /// writes them all before a user can see the buffer. It may keep its own record of the uses, so
    /// the memory counts as escaped.
    pub(crate) fn unwritten(context: &Context, len: usize) -> Result<Self> {
        Self::allocate(context, len).inspect(|buffer| buffer.tracked.uses.note_escape())
    }

    /// Like `unwritten`, for a caller that declares every use to the buffer's own record.
    pub(super) fn allocate(context: &Context, len: usize) -> Result<Self> {
        let bytes = byte_count(len, size_of::<T>())?;

        let (allocation, address) = match bytes {
            0 => (Allocation::empty(context), 0),
            _ => Allocation::of(context, Recipe::device(bytes))?,
        };
        // SAFETY: the allocation has room for the elements.
        unsafe { Self::from_allocation(allocation, address, len) }
    }

    /// Makes a buffer of memory that is already allocated, or mapped from an import.
    ///
    /// # Safety
    /// `len` elements from `address` lie in `allocation`.
    pub(crate) unsafe fn from_allocation(
        allocation: Allocation,
        address: CUdeviceptr,
        len: usize,
    ) -> Result<Self> {
        check_alignment("address", address, align_of::<T>())?;
        Ok(Self {
            // SAFETY: views and kernel arguments declare their uses, and `as_ptr` notes an escape.
            tracked: unsafe { Tracked::owning(allocation) },
            address,
            len,
            element: PhantomData,
        })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.tracked.context()
    }

    /// The address of the first element, or 0 if there is none. Uses of it are not ordered for you.
    pub fn as_ptr(&self) -> CUdeviceptr {
        self.tracked.uses.note_escape();
        self.address
    }

    /// Lends it for reading.
    pub fn view(&self) -> DeviceView<'_, T> {
        // SAFETY: the raw view covers the allocation, which is borrowed with `self`.
        unsafe { DeviceView::wrap(self.raw_view()) }
    }

    /// Lends it for writing.
    pub fn view_mut(&mut self) -> DeviceViewMut<'_, T> {
        self.tracked.trim_descriptors();
        // SAFETY: the raw view covers the allocation, which is borrowed exclusively with `self`.
        unsafe { DeviceViewMut::wrap(self.raw_view()) }
    }

    /// Lends a range of it for reading.
    ///
    /// # Errors
    /// [`OutOfBounds`](crate::Error::OutOfBounds) if the range runs backwards, or past the end.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<DeviceView<'_, T>> {
        self.view().slice(range)
    }

    /// Lends a range of it for writing.
    ///
    /// # Errors
    /// As for [`slice`](Self::slice).
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<DeviceViewMut<'_, T>> {
        self.view_mut().slice(range)
    }

    /// Queues a fill that sets every element to `value`.
    ///
    /// # Errors
    /// As for [`DeviceViewMut::fill`].
    pub fn fill(&mut self, stream: &Stream, value: T) -> Result<()> {
        self.view_mut().fill(stream, value)
    }

    /// Waits for the context and frees the memory now.
    #[doc(alias = "cuMemFree")]
    pub fn destroy(self) -> Result<()> {
        self.tracked.destroy()
    }

    /// All of its elements, without their type.
    pub(crate) fn raw_view(&self) -> RawView<'_, 1> {
        RawView::line::<T>(self.address, self.len, Some(&self.tracked))
    }

    fn copy_region(&self) -> CopyRegion<'_> {
        CopyRegion::linear(self.raw_view(), Space::Device)
    }
}

readable!([T: Pod] DeviceBuffer<T>);
writable!([T: Pod] DeviceBuffer<T>);
uploadable!([T: Pod] DeviceBuffer<T>);

/// Makes a reference to a buffer an argument through which a kernel may do what `$intent` says.
macro_rules! buffer_argument {
    ($reference:ty, $intent:expr) => {
        pointer_argument!([T] $reference, |buffer| (
            buffer.address,
            buffer.tracked.uses.use_for($intent)
        ));

        impl<T> Elements for $reference {
            type Element = T;

            fn count(&self, _: Private) -> usize {
                self.len
            }
        }
    };
}
buffer_argument!(&DeviceBuffer<T>, Intent::Read);
buffer_argument!(&mut DeviceBuffer<T>, Intent::Write);

impl<T> std::fmt::Debug for DeviceBuffer<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "DeviceBuffer<{}>({} at {:#x})",
            std::any::type_name::<T>(),
            self.len,
            self.address
        )
    }
}
