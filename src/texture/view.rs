//! Borrowed arrays: owned ones, mip levels, or parts of a mapped image.
//!
//! The two views differ only in whether they may write. The methods that they share are written
//! once, in a macro.

use super::object::empty_memory_error;
use super::{ArrayKind, ArrayShape, ImageUse, ResourceDesc, Sampler, Surface, Texture};
use crate::driver::Stream;
use crate::error::{Error, Result};
use crate::format::Texel;
use crate::memory::copy::{ArrayHandle, CopyRegion, readable, uploadable, writable};
use crate::memory::{Region, Tracked, fill, pad};
use crate::sys::CUarray;
use std::marker::PhantomData;

/// An array, borrowed for reading: a [`CudaArray`](crate::CudaArray), a mip level, or part of a
/// mapped image.
///
/// It is the source of a copy, and lends the [`Texture`] through which a kernel samples it.
///
/// ```no_run
/// # use cuda_interop::{ArrayView, Region, Sampler, Stream};
/// # fn run(stream: &Stream, image: ArrayView<'_, [u8; 4], 2>) -> cuda_interop::Result<()> {
/// // Read back the pixel under the cursor.
/// let pixel = image.with_roi(Region::new([120, 80], [1, 1]))?;
/// let [red, green, blue, alpha] = pixel.to_vec(stream)?[0];
///
/// // Or pass the whole image to a kernel.
/// let texture = image.texture(&Sampler::new())?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy)]
pub struct ArrayView<'a, T, const D: usize> {
    pub(super) handle: ArrayHandle,
    pub(super) shape: ArrayShape,
    roi: Region<D>,
    pub(super) tracked: &'a Tracked,
    borrow: PhantomData<&'a [T]>,
}

/// An array, borrowed for writing.
///
/// It is the target of a copy or a fill, and turns into the [`Surface`] through which a kernel
/// writes it. [`with_roi`](Self::with_roi) and [`surface`](Self::surface) consume it, so call
/// [`view_mut`](Self::view_mut) first to use it again afterwards.
///
/// ```no_run
/// # use cuda_interop::{ArrayViewMut, Region, Stream};
/// # fn run(stream: &Stream, mut image: ArrayViewMut<'_, f32, 2>) -> cuda_interop::Result<()> {
/// image.fill(stream, 0.0)?;
///
/// let mut corner = image.view_mut().with_roi(Region::new([0, 0], [2, 2]))?;
/// corner.copy_from(stream, [0.25, 0.5, 0.75, 1.0])?;
///
/// let surface = image.surface()?; // a kernel's argument
/// # Ok(()) }
/// ```
pub struct ArrayViewMut<'a, T, const D: usize> {
    handle: ArrayHandle,
    shape: ArrayShape,
    roi: Region<D>,
    tracked: &'a Tracked,
    borrow: PhantomData<&'a mut [T]>,
}

/// The methods that both views have.
macro_rules! array_view_methods {
    ($name:ident) => {
        impl<'a, T: Texel, const D: usize> $name<'a, T, D> {
            /// Makes a view of a whole array.
            ///
            /// # Safety
            /// For `'a`, `handle` is an array in the memory of `tracked`, and is borrowed as this
            /// kind of view. It has `shape`, with `D` dimensions and texels `T`. It is null if the
            /// shape is empty.
            pub(crate) unsafe fn wrap(
                handle: ArrayHandle,
                shape: ArrayShape,
                tracked: &'a Tracked,
            ) -> Self {
                Self {
                    handle,
                    shape,
                    roi: Region::whole(shape.size()),
                    tracked,
                    borrow: PhantomData,
                }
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
            ///
            /// # Errors
            /// [`Error::OutOfBounds`] if `roi` reaches outside the array.
            pub fn with_roi(self, roi: Region<D>) -> Result<Self> {
                roi.check_within(self.size())?;
                Ok(Self { roi, ..self })
            }

            /// The driver's handle, valid for this borrow; null if the array is empty.
            pub fn as_raw(&self) -> CUarray {
                self.tracked.uses.note_escape();
                self.handle.0
            }

            /// The region of interest, as the source or the target of a copy.
            pub(crate) fn copy_region(&self) -> CopyRegion<'a> {
                let whole = self.shape.copy_region(self.handle, self.tracked);
                whole.part(pad(self.roi.offset(), 0), pad(self.roi.size(), 1))
            }
        }

        impl<T, const D: usize> std::fmt::Debug for $name<'_, T, D> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("shape", &self.shape)
                    .field("roi", &self.roi)
                    .finish()
            }
        }

        readable!([T: Texel, const D: usize] $name<'_, T, D>);
    };
}

array_view_methods!(ArrayView);
array_view_methods!(ArrayViewMut);
writable!([T: Texel, const D: usize] ArrayViewMut<'_, T, D>);
uploadable!([T: Texel, const D: usize] ArrayViewMut<'_, T, D>);

impl<'a, T: Texel, const D: usize> ArrayView<'a, T, D> {
    /// Lends a texture object that samples it.
    ///
    /// # Errors
    /// As for [`ResourceDesc::texture`].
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

    /// Queues a fill that sets every texel in the region of interest to `value`.
    ///
    /// # Errors
    /// [`Error::WrongContext`] if `stream` is of another context, [`Error::Capturing`] if it is
    /// being captured into a graph, and [`Error::Driver`] if the driver fails. An array is filled
    /// from scratch memory, for which the device may have no room.
    pub fn fill(&mut self, stream: &Stream, value: T) -> Result<()> {
        fill(stream, &self.copy_region(), bytemuck::bytes_of(&value))
    }

    /// Lends a texture object that samples it.
    ///
    /// # Errors
    /// As for [`ResourceDesc::texture`].
    pub fn texture(&self, sampler: &Sampler) -> Result<Texture<'_>> {
        self.view().texture(sampler)
    }

    /// Turns the borrow into a surface object that reads and writes the array. That needs
    /// [`ImageUse::SURFACE`].
    ///
    /// # Errors
    /// [`Error::MissingUse`] if the array was made or registered without that use,
    /// [`Error::InvalidArgument`] if it is empty, and [`Error::Driver`] if the driver refuses the
    /// object.
    #[doc(alias = "cuSurfObjectCreate")]
    pub fn surface(self) -> Result<Surface<'a>> {
        // The driver hands out a surface without the flag too, and promises nothing of it.
        if !self.shape.uses.contains(ImageUse::SURFACE) {
            return Err(Error::MissingUse { flag: "SURFACE" });
        }
        if self.shape.is_empty() {
            return Err(empty_memory_error());
        }
        // SAFETY: the array is part of the tracked memory and allows surfaces, and the surface
        // takes over this exclusive borrow.
        unsafe { Surface::new(self.handle.0, self.tracked) }
    }
}
