//! Borrowed memory of 1 to 3 dimensions, on the device or on the host.

use super::copy::{CopyRegion, Space, readable, writable};
use super::raw_view::RawView;
use super::{PitchLayout, Region, Tracked};
use crate::driver::{Arg, Argument, Intent, Stream};
use crate::error::Result;
use crate::sys::CUdeviceptr;
use crate::util::Private;
use bytemuck::Pod;
use std::marker::PhantomData;
use std::ops::RangeBounds;

macro_rules! view {
    ($(#[$attribute:meta])* $name:ident, $borrow:ty, $space:expr) => {
        $(#[$attribute])*
        pub struct $name<'a, T, const D: usize = 1> {
            pub(crate) raw_view: RawView<'a, D>,
            borrow: PhantomData<$borrow>,
        }

        impl<'a, T: Pod, const D: usize> $name<'a, T, D> {
            /// # Safety
            /// For `'a`, `raw_view` holds well-aligned `T` in this kind of memory, borrowed as this
            /// kind of view.
            pub(crate) unsafe fn wrap(raw_view: RawView<'a, D>) -> Self {
                Self { raw_view, borrow: PhantomData }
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
            pub fn with_roi(self, roi: Region<D>) -> Result<Self> {
                Ok(Self { raw_view: self.raw_view.with_roi(roi)?, ..self })
            }

            /// A view of just the region of interest.
            #[must_use]
            pub fn crop(self) -> Self {
                Self { raw_view: self.raw_view.cropped(), ..self }
            }

            /// A view of `region`. It keeps the part of the region of interest that lies inside it.
            pub fn sub_view(self, region: Region<D>) -> Result<Self> {
                Ok(Self { raw_view: self.raw_view.sub_view(region)?, ..self })
            }

            /// The disjoint parts before and from position `at` on `axis`, where x is 0.
            pub fn split_at(self, axis: usize, at: usize) -> Result<(Self, Self)> {
                let (first, second) = self.raw_view.split(axis, at)?;
                Ok((Self { raw_view: first, ..self }, Self { raw_view: second, ..self }))
            }

            /// The same bytes as another type. Each row must be a whole number of well-aligned `U`.
            pub fn cast<U: Pod>(self) -> Result<$name<'a, U, D>> {
                Ok($name { raw_view: self.raw_view.cast::<U>()?, borrow: PhantomData })
            }

            /// The same elements in another shape. The view must have no gaps.
            pub fn reshape<const E: usize>(self, size: [usize; E]) -> Result<$name<'a, T, E>> {
                Ok($name { raw_view: self.raw_view.reshape::<T, E>(size)?, borrow: PhantomData })
            }

            fn copy_region(&self) -> CopyRegion<'_> {
                CopyRegion::linear(self.raw_view, $space)
            }
        }

        impl<'a, T: Pod> $name<'a, T, 1> {
            /// A view of a range of elements.
            pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
                Ok(Self { raw_view: self.raw_view.slice(range)?, ..self })
            }

            /// The start of this memory as rows and slices with the given pitches.
            pub fn with_layout<const E: usize>(self, layout: PitchLayout<E>) -> Result<$name<'a, T, E>> {
                Ok($name { raw_view: self.raw_view.with_layout::<T, E>(layout)?, borrow: PhantomData })
            }
        }

        impl<T, const D: usize> std::fmt::Debug for $name<'_, T, D> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let RawView { address, layout, roi, .. } = &self.raw_view;
                let address = format_args!("{address:#x}").to_string();
                f.debug_struct(stringify!($name)).field("address", &address).field("layout", layout).field("roi", roi).finish()
            }
        }

        readable!([T: Pod, const D: usize] $name<'_, T, D>);
    };
}

view! {
    /// Device memory, borrowed for reading: part of a buffer, of a mapped resource, or of another
    /// library's memory.
    #[derive(Clone, Copy)]
    DeviceView, &'a [T], Space::Device
}
view! {
    /// Device memory, borrowed for writing.
    DeviceViewMut, &'a mut [T], Space::Device
}
view! {
    /// Host memory with a shape or a region, as the source of a copy. A plain slice needs no such
    /// wrapper.
    #[derive(Clone, Copy)]
    HostView, &'a [T], Space::Host
}
view! {
    /// Host memory with a shape or a region, as the target of a copy.
    HostViewMut, &'a mut [T], Space::Host
}

macro_rules! mutable_view {
    ($name:ident, $shared:ident) => {
        impl<T: Pod, const D: usize> $name<'_, T, D> {
            /// Lends it for reading.
            pub fn view(&self) -> $shared<'_, T, D> {
                $shared { raw_view: self.raw_view, borrow: PhantomData }
            }

            /// Lends it for writing, for a call that would otherwise consume it.
            pub fn view_mut(&mut self) -> $name<'_, T, D> {
                $name { raw_view: self.raw_view, borrow: PhantomData }
            }
        }

        writable!([T: Pod, const D: usize] $name<'_, T, D>);
    };
}
mutable_view!(DeviceViewMut, DeviceView);
mutable_view!(HostViewMut, HostView);

impl<'a, T: Pod> HostView<'a, T> {
    /// A view of a slice.
    pub fn new(slice: &'a [T]) -> Self {
        // SAFETY: the window is the slice.
        unsafe {
            Self::wrap(RawView::line::<T>(
                slice.as_ptr().expose_provenance() as u64,
                slice.len(),
                None,
            ))
        }
    }
}

impl<'a, T: Pod> HostViewMut<'a, T> {
    /// A view of a slice.
    pub fn new(slice: &'a mut [T]) -> Self {
        // SAFETY: the window is the slice.
        unsafe {
            Self::wrap(RawView::line::<T>(
                slice.as_mut_ptr().expose_provenance() as u64,
                slice.len(),
                None,
            ))
        }
    }
}

macro_rules! device_view {
    ($name:ident, $intent:expr) => {
        impl<'a, T: Pod, const D: usize> $name<'a, T, D> {
            /// The address of the first element, whatever the region of interest. Uses of it are
            /// not ordered for you.
            pub fn as_ptr(&self) -> CUdeviceptr {
                self.raw_view.address
            }

            pub(crate) fn tracked(&self) -> &'a Tracked {
                self.raw_view
                    .tracked
                    .expect("device memory always has an owner")
            }
        }

        impl<T: Pod, const D: usize> Arg for $name<'_, T, D> {
            fn argument(&self, _: Private) -> Argument<'_> {
                Argument::memory(&self.raw_view.address, self.tracked().uses.use_for($intent))
            }
        }
    };
}
device_view!(DeviceView, Intent::Read);
device_view!(DeviceViewMut, Intent::Write);

impl<T: Pod, const D: usize> Arg for &mut DeviceViewMut<'_, T, D> {
    fn argument(&self, private: Private) -> Argument<'_> {
        (**self).argument(private)
    }
}

impl<T: Pod, const D: usize> DeviceViewMut<'_, T, D> {
    /// Queues the setting of every element in the region of interest to `value`.
    #[doc(alias = "cuMemsetD8Async", alias = "cuMemsetD32Async")]
    pub fn fill(&mut self, stream: &Stream, value: T) -> Result<()> {
        super::fill::fill(stream, &self.copy_region(), bytemuck::bytes_of(&value))
    }
}
