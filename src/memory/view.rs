//! Borrowed memory of 1 to 3 dimensions, on the device or on the host.
//!
//! The four views differ only in where their memory is and in whether they may write it. Each wraps
//! a [`RawView`], and the methods that they share are written once, in macros.

use super::copy::{CopyRegion, Space, readable, uploadable, writable};
use super::raw_view::RawView;
use super::{PitchLayout, Region, Tracked};
use crate::driver::{Elements, Intent, Stream, pointer_argument};
use crate::error::Result;
use crate::sys::CUdeviceptr;
use crate::util::Private;
use bytemuck::Pod;
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// Device memory, borrowed for reading: part of a buffer, of a mapped resource, or of another
/// library's memory.
///
/// It is the GPU's `&[T]`, in `D` dimensions. It is the source of a copy, or a kernel's argument,
/// which arrives as a pointer to the first element. Narrowing or reshaping it copies nothing.
///
/// ```no_run
/// # use cuda_interop::{DeviceBuffer, Region, Stream};
/// # fn run(stream: &Stream) -> cuda_interop::Result<()> {
/// let buffer = DeviceBuffer::from_slice(stream, &[1, 2, 3, 4, 5, 6])?;
/// let rows = buffer.view().reshape([3, 2])?;
/// let last_column = rows.sub_view(Region::new([2, 0], [1, 2]))?;
/// assert_eq!(last_column.to_vec(stream)?, [3, 6]);
/// # Ok(()) }
/// ```
#[derive(Clone, Copy)]
pub struct DeviceView<'a, T, const D: usize = 1> {
    pub(crate) raw_view: RawView<'a, D>,
    borrow: PhantomData<&'a [T]>,
}

/// Device memory, borrowed for writing.
///
/// It is the GPU's `&mut [T]`, in `D` dimensions: the target of a copy or a fill, or an argument
/// that a kernel may write through. The methods that narrow it consume it, so call
/// [`view_mut`](Self::view_mut) first to use it again afterwards.
///
/// ```no_run
/// # use cuda_interop::{DeviceBuffer, Stream};
/// # fn run(stream: &Stream) -> cuda_interop::Result<()> {
/// let mut buffer = DeviceBuffer::<u32>::zeroed(stream, 4)?;
/// let (mut front, mut back) = buffer.view_mut().split_at(0, 2)?;
/// front.copy_from(stream, [1, 2])?;
/// back.fill(stream, 9)?;
/// assert_eq!(buffer.to_vec(stream)?, [1, 2, 9, 9]);
/// # Ok(()) }
/// ```
pub struct DeviceViewMut<'a, T, const D: usize = 1> {
    pub(crate) raw_view: RawView<'a, D>,
    borrow: PhantomData<&'a mut [T]>,
}

/// Host memory with a shape or a region, as the source of a copy. A plain slice needs no such
/// wrapper.
///
/// ```
/// # use cuda_interop::{HostView, PitchLayout};
/// // A decoder's image of 3 by 2 bytes, in rows that are padded to 4.
/// let decoded: [u8; 8] = [1, 2, 3, 0, 4, 5, 6, 0];
/// let layout = PitchLayout::new([3, 2], [1, 4])?;
/// let image = HostView::new(&decoded).with_layout(layout)?;
///
/// // A copy from it skips the padding.
/// assert_eq!(image.len(), 6);
/// # Ok::<(), cuda_interop::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct HostView<'a, T, const D: usize = 1> {
    pub(crate) raw_view: RawView<'a, D>,
    borrow: PhantomData<&'a [T]>,
}

/// Host memory with a shape or a region, as the target of a copy. It is made like a [`HostView`].
pub struct HostViewMut<'a, T, const D: usize = 1> {
    pub(crate) raw_view: RawView<'a, D>,
    borrow: PhantomData<&'a mut [T]>,
}

/// The methods that all four views have. `$space` tells where the memory is.
macro_rules! view_methods {
    ($name:ident, $space:expr) => {
        impl<'a, T: Pod, const D: usize> $name<'a, T, D> {
            /// Gives a raw view its element type and its kind of borrow.
            ///
            /// # Safety
            /// For `'a`, `raw_view` holds well-aligned `T` in this kind of memory, borrowed as this
            /// kind of view.
            pub(crate) unsafe fn wrap(raw_view: RawView<'a, D>) -> Self {
                Self {
                    raw_view,
                    borrow: PhantomData,
                }
            }

            /// The number of elements along each axis.
            pub fn size(&self) -> [usize; D] {
                self.raw_view.layout.size()
            }

            /// The size and the pitches.
            pub fn layout(&self) -> PitchLayout<D> {
                self.raw_view.layout
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                self.raw_view.layout.len()
            }

            /// Whether it has no elements.
            pub fn is_empty(&self) -> bool {
                self.raw_view.layout.is_empty()
            }

            /// The region of interest: the part that copies and fills act on. At first it is the
            /// whole view.
            pub fn roi(&self) -> Region<D> {
                self.raw_view.roi
            }

            /// Replaces the region of interest.
            ///
            /// # Errors
            /// [`OutOfBounds`](crate::Error::OutOfBounds) if `roi` reaches outside the view.
            pub fn with_roi(self, roi: Region<D>) -> Result<Self> {
                let raw_view = self.raw_view.with_roi(roi)?;
                Ok(Self { raw_view, ..self })
            }

            /// A view of just the region of interest.
            #[must_use]
            pub fn crop(self) -> Self {
                let raw_view = self.raw_view.cropped();
                Self { raw_view, ..self }
            }

            /// A view of `region`. It keeps the part of the region of interest that lies inside it.
            ///
            /// # Errors
            /// [`OutOfBounds`](crate::Error::OutOfBounds) if `region` reaches outside the view.
            pub fn sub_view(self, region: Region<D>) -> Result<Self> {
                let raw_view = self.raw_view.sub_view(region)?;
                Ok(Self { raw_view, ..self })
            }

            /// Splits it in two on `axis`, where x is 0. The second part starts at position `at`.
            ///
            /// # Errors
            /// [`OutOfBounds`](crate::Error::OutOfBounds) if there is no such axis, or `at` is
            /// greater than its length.
            pub fn split_at(self, axis: usize, at: usize) -> Result<(Self, Self)> {
                let (first, second) = self.raw_view.split(axis, at)?;
                let part = |raw_view| Self { raw_view, ..self };
                Ok((part(first), part(second)))
            }

            /// The same bytes as another type.
            ///
            /// # Errors
            /// - [`ElementSize`](crate::Error::ElementSize) if a row, or an edge of the region of
            ///   interest, would cut through a `U`.
            /// - [`Misaligned`](crate::Error::Misaligned) if a row is not aligned for `U`.
            pub fn cast<U: Pod>(self) -> Result<$name<'a, U, D>> {
                Ok($name {
                    raw_view: self.raw_view.cast::<U>()?,
                    borrow: PhantomData,
                })
            }

            /// The same elements in another shape.
            ///
            /// # Errors
            /// - [`SizeMismatch`](crate::Error::SizeMismatch) if `size` has another number of
            ///   elements, or [`TooLarge`](crate::Error::TooLarge) if no memory could hold them.
            /// - [`InvalidArgument`](crate::Error::InvalidArgument) if the view has gaps, or a
            ///   region of interest that is not all of it.
            pub fn reshape<const E: usize>(self, size: [usize; E]) -> Result<$name<'a, T, E>> {
                Ok($name {
                    raw_view: self.raw_view.reshape::<T, E>(size)?,
                    borrow: PhantomData,
                })
            }

            fn copy_region(&self) -> CopyRegion<'_> {
                CopyRegion::linear(self.raw_view, $space)
            }
        }

        impl<'a, T: Pod> $name<'a, T, 1> {
            /// A view of a range of elements.
            ///
            /// # Errors
            /// [`OutOfBounds`](crate::Error::OutOfBounds) if the range runs backwards, or past the
            /// end.
            pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
                let raw_view = self.raw_view.slice(range)?;
                Ok(Self { raw_view, ..self })
            }

            /// Reads this memory, from its start, as rows and slices with the pitches of `layout`.
            ///
            /// # Errors
            /// - [`OutOfBounds`](crate::Error::OutOfBounds) if the layout spans more than the view.
            /// - [`Misaligned`](crate::Error::Misaligned) if a pitch is not aligned for `T`.
            /// - [`InvalidArgument`](crate::Error::InvalidArgument) if the layout's elements do not
            ///   have the size of `T`, or the region of interest is not the whole view.
            pub fn with_layout<const E: usize>(
                self,
                layout: PitchLayout<E>,
            ) -> Result<$name<'a, T, E>> {
                Ok($name {
                    raw_view: self.raw_view.with_layout::<T, E>(layout)?,
                    borrow: PhantomData,
                })
            }
        }

        impl<T, const D: usize> std::fmt::Debug for $name<'_, T, D> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("address", &format!("{:#x}", self.raw_view.address))
                    .field("layout", &self.raw_view.layout)
                    .field("roi", &self.raw_view.roi)
                    .finish()
            }
        }

        readable!([T: Pod, const D: usize] $name<'_, T, D>);
    };
}

view_methods!(DeviceView, Space::Device);
view_methods!(DeviceViewMut, Space::Device);
view_methods!(HostView, Space::Host);
view_methods!(HostViewMut, Space::Host);

/// The methods of the two views that may write. `$shared` is the read-only view of the same memory.
macro_rules! mutable_view_methods {
    ($name:ident, $shared:ident) => {
        impl<T: Pod, const D: usize> $name<'_, T, D> {
            /// Lends it for reading.
            pub fn view(&self) -> $shared<'_, T, D> {
                $shared {
                    raw_view: self.raw_view,
                    borrow: PhantomData,
                }
            }

            /// Lends it for writing, for a call that would otherwise consume it.
            pub fn view_mut(&mut self) -> $name<'_, T, D> {
                $name {
                    raw_view: self.raw_view,
                    borrow: PhantomData,
                }
            }
        }

        writable!([T: Pod, const D: usize] $name<'_, T, D>);
    };
}
mutable_view_methods!(DeviceViewMut, DeviceView);
mutable_view_methods!(HostViewMut, HostView);

impl<'a, T: Pod> HostView<'a, T> {
    /// A view of a slice.
    pub fn new(slice: &'a [T]) -> Self {
        let address = slice.as_ptr().expose_provenance() as u64;
        // SAFETY: the raw view covers exactly the slice, which is borrowed for `'a`.
        unsafe { Self::wrap(RawView::line::<T>(address, slice.len(), None)) }
    }
}

impl<'a, T: Pod> HostViewMut<'a, T> {
    /// A view of a slice.
    pub fn new(slice: &'a mut [T]) -> Self {
        let address = slice.as_mut_ptr().expose_provenance() as u64;
        // SAFETY: the raw view covers exactly the slice, which is borrowed exclusively for `'a`.
        unsafe { Self::wrap(RawView::line::<T>(address, slice.len(), None)) }
    }
}

/// The methods of the two views of device memory.
macro_rules! device_view_methods {
    ($name:ident) => {
        impl<'a, T: Pod, const D: usize> $name<'a, T, D> {
            /// The address of the first element, whatever the region of interest. Uses of it are
            /// not ordered for you, as those in [`lend`](Self::lend) are.
            pub fn as_ptr(&self) -> CUdeviceptr {
                self.tracked().uses.note_escape();
                self.raw_view.address
            }

            pub(crate) fn tracked(&self) -> &'a Tracked {
                self.raw_view
                    .tracked
                    .expect("device memory is always tracked")
            }
        }
    };
}
device_view_methods!(DeviceView);
device_view_methods!(DeviceViewMut);
uploadable!([T: Pod, const D: usize] DeviceViewMut<'_, T, D>);

/// Makes a view, or a reference to one, an argument through which a kernel may do what `$intent` says.
macro_rules! view_argument {
    ([$($view:tt)*], $intent:expr) => {
        pointer_argument!([T: Pod, const D: usize] $($view)*<'_, T, D>, |view| (
            view.raw_view.address,
            view.tracked().uses.use_for($intent)
        ));

        impl<T: Pod> Elements for $($view)*<'_, T, 1> {
            type Element = T;

            fn count(&self, _: Private) -> usize {
                self.len()
            }
        }
    };
}
view_argument!([DeviceView], Intent::Read);
view_argument!([DeviceViewMut], Intent::Write);
view_argument!([&mut DeviceViewMut], Intent::Write);

impl<T: Pod, const D: usize> DeviceViewMut<'_, T, D> {
    /// Queues a fill that sets every element in the region of interest to `value`.
    ///
    /// # Errors
    /// [`WrongContext`](crate::Error::WrongContext) if `stream` is of another context,
    /// [`Capturing`](crate::Error::Capturing) if it is being captured into a graph, and
    /// [`Driver`](crate::Error::Driver) if the driver fails.
    #[doc(alias = "cuMemsetD8Async", alias = "cuMemsetD32Async")]
    pub fn fill(&mut self, stream: &Stream, value: T) -> Result<()> {
        super::fill::fill(stream, &self.copy_region(), bytemuck::bytes_of(&value))
    }
}

impl<T: Pod, const D: usize> DeviceView<'_, T, D> {
    /// Like `as_ptr`, for a caller that declares every use of the address.
    pub(crate) fn address(&self) -> CUdeviceptr {
        self.raw_view.address
    }
}
