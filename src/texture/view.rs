//! Borrowed arrays: owned ones, mip levels, or parts of a mapped image.

use super::{ArrayKind, ArrayShape, ImageUse, ResourceDesc, Sampler, Surface, Texture};
use crate::driver::Stream;
use crate::error::{Error, Result};
use crate::format::Texel;
use crate::memory::copy::{ArrayHandle, CopyRegion, readable, writable};
use crate::memory::{Region, Tracked, fill, pad};
use crate::sys::CUarray;
use std::marker::PhantomData;

macro_rules! array_view {
    ($(#[$attribute:meta])* $name:ident, $borrow:ty) => {
        $(#[$attribute])*
        pub struct $name<'a, T, const D: usize> {
            handle: ArrayHandle,
            pub(super) shape: ArrayShape,
            roi: Region<D>,
            pub(super) tracked: &'a Tracked,
            borrow: PhantomData<$borrow>,
        }

        impl<'a, T: Texel, const D: usize> $name<'a, T, D> {
            /// # Safety
            /// For `'a`, `handle` is of an array of `tracked` that has `shape`, with `D` dimensions
            /// and texels `T`, and is borrowed as this kind of view. It is null if the shape is
            /// empty.
            pub(crate) unsafe fn wrap(handle: ArrayHandle, shape: ArrayShape, tracked: &'a Tracked) -> Self {
                Self { handle, shape, roi: Region::whole(shape.size()), tracked, borrow: PhantomData }
            }

            /// The number of texels along each axis. Layers and faces are the last axis.
            pub fn size(&self) -> [usize; D] {
                self.shape.size()
            }

            /// What the last axis means.
            pub fn kind(&self) -> ArrayKind {
                self.shape.kind
            }

            /// The region of interest: the part that copies and fills act on. Textures and surfaces
            /// cover the whole.
            pub fn roi(&self) -> Region<D> {
                self.roi
            }

            /// Replaces the region of interest.
            pub fn with_roi(self, roi: Region<D>) -> Result<Self> {
                roi.check_within(self.size())?;
                Ok(Self { roi, ..self })
            }

            /// The driver's handle, valid for this borrow; null if the array is empty.
            pub fn as_raw(&self) -> CUarray {
                self.handle.0
            }

            pub(crate) fn copy_region(&self) -> CopyRegion<'a> {
                self.shape.copy_region(self.handle, self.tracked).part(pad(self.roi.offset(), 0), pad(self.roi.size(), 1))
            }
        }

        impl<T, const D: usize> std::fmt::Debug for $name<'_, T, D> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).field("shape", &self.shape).field("roi", &self.roi).finish()
            }
        }

        readable!([T: Texel, const D: usize] $name<'_, T, D>);
    };
}

array_view! {
    /// An array, borrowed for reading.
    #[derive(Clone, Copy)]
    ArrayView, &'a [T]
}
array_view! {
    /// An array, borrowed for writing.
    ArrayViewMut, &'a mut [T]
}
writable!([T: Texel, const D: usize] ArrayViewMut<'_, T, D>);

impl<'a, T: Texel, const D: usize> ArrayView<'a, T, D> {
    /// Lends a texture object that samples it.
    pub fn texture(&self, sampler: &Sampler) -> Result<Texture<'a>> {
        ResourceDesc::array(*self).texture(sampler)
    }
}

impl<'a, T: Texel, const D: usize> ArrayViewMut<'a, T, D> {
    /// Lends it for reading.
    pub fn view(&self) -> ArrayView<'_, T, D> {
        ArrayView {
            handle: self.handle,
            shape: self.shape,
            roi: self.roi,
            tracked: self.tracked,
            borrow: PhantomData,
        }
    }

    /// Lends it for writing, for a call that would otherwise consume it.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T, D> {
        ArrayViewMut {
            borrow: PhantomData,
            ..*self
        }
    }

    /// Queues the setting of every texel in the region of interest to `value`.
    pub fn fill(&mut self, stream: &Stream, value: T) -> Result<()> {
        fill(stream, &self.copy_region(), bytemuck::bytes_of(&value))
    }

    /// Lends a texture object that samples it.
    pub fn texture(&self, sampler: &Sampler) -> Result<Texture<'_>> {
        self.view().texture(sampler)
    }

    /// Turns the borrow into a surface object that reads and writes the array. That needs
    /// [`ImageUse::SURFACE`].
    #[doc(alias = "cuSurfObjectCreate")]
    pub fn surface(self) -> Result<Surface<'a>> {
        // The driver hands out a surface without the flag too, and promises nothing of it.
        if !self.shape.uses.contains(ImageUse::SURFACE) {
            return Err(Error::MissingUse { flag: "SURFACE" });
        }
        super::resource_desc::refuse_empty(self.shape.is_empty())?;
        // SAFETY: the array is the owner's, and allows surfaces.
        Ok(Surface::new(
            unsafe { self.tracked.surface(self.as_raw())? },
            self.tracked,
        ))
    }
}
