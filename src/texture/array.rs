//! An owned array with one level.

use super::split::OwnedParts;
use super::{
    ArrayKind, ArrayShape, ArrayView, ArrayViewMut, ImageParts, ImageShape, ImageUse, Sampler,
    Surface, Texture, limits,
};
use crate::driver::{Allocation, Context, Recipe, Stream};
use crate::error::Result;
use crate::format::Texel;
use crate::memory::Tracked;
use crate::memory::copy::{ArrayHandle, CopyRegion, readable, uploadable, writable};
use crate::sys::{CUarray, Handle};
use std::marker::PhantomData;

/// An owned array: device memory in the opaque layout that textures and surfaces read fastest.
///
/// It keeps the texture and surface objects that it lends, so asking for one again creates nothing.
///
/// ```no_run
/// # use cuda_interop::{CudaArray2D, Filter, Sampler, Stream};
/// # fn run(stream: &Stream) -> cuda_interop::Result<()> {
/// let corners = CudaArray2D::from_slice(stream, [2, 2], &[0.0f32, 1.0, 1.0, 0.0])?;
/// let smooth = Sampler::new().with_filter(Filter::Linear);
/// let texture = corners.texture(&smooth)?; // a kernel's argument
/// # Ok(()) }
/// ```
#[doc(alias = "CUarray", alias = "cuArray3DCreate")]
pub struct CudaArray<T, const D: usize> {
    tracked: Tracked,
    handle: ArrayHandle,
    shape: ArrayShape,
    parts: OwnedParts,
    texel: PhantomData<T>,
}

/// A line of texels.
pub type CudaArray1D<T> = CudaArray<T, 1>;
/// An image, or layers of lines.
pub type CudaArray2D<T> = CudaArray<T, 2>;
/// A volume, layers of images, or cube faces.
pub type CudaArray3D<T> = CudaArray<T, 3>;

impl<T: Texel, const D: usize> CudaArray<T, D> {
    /// Allocates an array of any kind, and queues its zeroing on `stream`. Layers and faces are the
    /// last axis.
    ///
    /// # Errors
    /// - [`InvalidArgument`](crate::Error::InvalidArgument) if the size, the kind and the uses do
    ///   not fit together, as with a cube whose faces are not square.
    /// - [`TooLarge`](crate::Error::TooLarge) if an axis exceeds the device's limit.
    /// - [`Driver`](crate::Error::Driver) with [`OUT_OF_MEMORY`](crate::ErrorCode::OUT_OF_MEMORY)
    ///   if the device has no room.
    /// - Those of [`ArrayViewMut::fill`].
    pub fn new(stream: &Stream, size: [usize; D], kind: ArrayKind, uses: ImageUse) -> Result<Self> {
        let shape = ArrayShape::new(size, kind, T::FORMAT, uses);
        let mut array = Self::unwritten(stream.context(), shape)?;
        array.fill(stream, T::zeroed())?;
        Ok(array)
    }

    /// Allocates a plain array that allows surfaces, and queues its zeroing on `stream`.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn zeroed(stream: &Stream, size: [usize; D]) -> Result<Self> {
        Self::new(stream, size, ArrayKind::Plain, ImageUse::SURFACE)
    }

    /// Allocates a plain array that allows surfaces, with a copy of `data`, which holds packed
    /// rows.
    ///
    /// # Errors
    /// [`SizeMismatch`](crate::Error::SizeMismatch) if `data` has another number of texels than
    /// `size`, and those of [`new`](Self::new).
    pub fn from_slice(stream: &Stream, size: [usize; D], data: &[T]) -> Result<Self> {
        let shape = ArrayShape::new(size, ArrayKind::Plain, T::FORMAT, ImageUse::SURFACE);
        let mut array = Self::unwritten(stream.context(), shape)?;
        array.copy_from(stream, data)?;
        Ok(array)
    }

    /// Allocates an array that the caller must write before a user can see it.
    fn unwritten(context: &Context, shape: ArrayShape) -> Result<Self> {
        let (allocation, handle) = shape.allocate(context)?;
        Ok(Self {
            // SAFETY: views and kernel arguments declare their uses, and `as_raw` notes an escape.
            tracked: unsafe { Tracked::owning(allocation) },
            handle,
            shape,
            parts: OwnedParts::default(),
            texel: PhantomData,
        })
    }

    /// The number of texels along each axis.
    pub fn size(&self) -> [usize; D] {
        self.shape.size()
    }

    /// What the last axis means.
    pub fn kind(&self) -> ArrayKind {
        self.shape.kind
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.tracked.context()
    }

    /// The driver's handle, valid while this value lives; null if the array is empty.
    pub fn as_raw(&self) -> CUarray {
        self.view().as_raw()
    }

    /// Lends it for reading.
    pub fn view(&self) -> ArrayView<'_, T, D> {
        // SAFETY: the array was made with this shape, and is borrowed with `self`.
        unsafe { ArrayView::wrap(self.handle, self.shape, &self.tracked) }
    }

    /// Lends it for writing.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T, D> {
        self.tracked.trim_descriptors();
        // SAFETY: the array was made with this shape, and is borrowed exclusively with `self`.
        unsafe { ArrayViewMut::wrap(self.handle, self.shape, &self.tracked) }
    }

    /// Runs `body` with [`ImageParts`], which lends several of its layers at once.
    ///
    /// # Errors
    /// The error of `body`, or else that of the copy which puts a written layer back.
    pub fn split<R>(&mut self, body: impl FnOnce(&ImageParts<'_, T>) -> Result<R>) -> Result<R> {
        let shape = ImageShape {
            base: self.shape,
            levels: 1,
        };
        let level = |_| Ok(self.handle);
        // SAFETY: the array was made with this shape and with `T`, and is its own one level.
        unsafe { self.parts.split(shape, &mut self.tracked, level, body) }
    }

    /// Queues a fill that sets every texel to `value`.
    ///
    /// # Errors
    /// As for [`ArrayViewMut::fill`].
    pub fn fill(&mut self, stream: &Stream, value: T) -> Result<()> {
        self.view_mut().fill(stream, value)
    }

    /// Lends a texture object that samples it.
    ///
    /// # Errors
    /// As for [`ResourceDesc::texture`](crate::ResourceDesc::texture).
    pub fn texture(&self, sampler: &Sampler) -> Result<Texture<'_>> {
        self.view().texture(sampler)
    }

    /// Lends a surface object that reads and writes it.
    ///
    /// # Errors
    /// As for [`ArrayViewMut::surface`].
    pub fn surface(&mut self) -> Result<Surface<'_>> {
        self.view_mut().surface()
    }

    /// Waits for the context and frees the array now.
    #[doc(alias = "cuArrayDestroy")]
    pub fn destroy(self) -> Result<()> {
        self.parts.destroy_with(self.tracked)
    }

    fn copy_region(&self) -> CopyRegion<'_> {
        self.view().copy_region()
    }
}

readable!([T: Texel, const D: usize] CudaArray<T, D>);
writable!([T: Texel, const D: usize] CudaArray<T, D>);
uploadable!([T: Texel, const D: usize] CudaArray<T, D>);

impl<T, const D: usize> std::fmt::Debug for CudaArray<T, D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("CudaArray").field(&self.shape).finish()
    }
}

impl ArrayShape {
    /// Allocates an array of this shape, and leaves in it whatever the memory held before.
    ///
    /// An empty shape gets a null handle, since the driver has no empty arrays.
    pub(crate) fn allocate(&self, context: &Context) -> Result<(Allocation, ArrayHandle)> {
        limits::check_array(context.device(), self, false)?;
        if self.is_empty() {
            return Ok((Allocation::empty(context), Handle(std::ptr::null_mut())));
        }
        let (allocation, raw) =
            Allocation::of(context, Recipe::array(self.to_raw(), self.bytes()))?;
        Ok((
            allocation,
            Handle(std::ptr::with_exposed_provenance_mut(raw as usize)),
        ))
    }
}
