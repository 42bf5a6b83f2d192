//! Arrays with mip levels, owned and borrowed.

use super::split::OwnedParts;
use super::{
    ArrayKind, ArrayShape, ArrayView, ArrayViewMut, ImageParts, ImageShape, ImageUse, PartSource,
    ResourceDesc, Sampler, Texture, check_index, limits,
};
use crate::driver::{Allocation, Context, DriverObject, Intent, Recipe, Stream};
use crate::error::{Error, Result};
use crate::format::Texel;
use crate::memory::Tracked;
use crate::memory::copy::ArrayHandle;
use crate::sys::{self, CUmipmappedArray, CUmipmappedArray_st, Handle, output};
use std::marker::PhantomData;

/// An owned array with mip levels. Each level is half the one before, rounded down, on every axis
/// but the layers.
///
/// Each level is an array of its own, which copies and surfaces reach. Nothing computes the smaller
/// levels for you. A texture samples them all.
///
/// ```no_run
/// # use cuda_interop::{ArrayKind, Filter, ImageUse, MipmappedArray, Sampler, Stream};
/// # fn run(stream: &Stream) -> cuda_interop::Result<()> {
/// let mut image =
///     MipmappedArray::<f32, 2>::new(stream, [2, 2], ArrayKind::Plain, ImageUse::empty(), 2)?;
/// image.level_mut(0)?.copy_from(stream, [0.0, 1.0, 1.0, 0.0])?;
/// image.level_mut(1)?.fill(stream, 0.5)?;
///
/// let trilinear = Sampler::new()
///     .with_normalized_coordinates()
///     .with_filter(Filter::Linear)
///     .with_mipmaps(Filter::Linear);
/// let texture = image.texture(&trilinear)?; // for `tex2DLod`
/// # Ok(()) }
/// ```
#[doc(alias = "CUmipmappedArray", alias = "cuMipmappedArrayCreate")]
pub struct MipmappedArray<T, const D: usize> {
    tracked: Tracked,
    chain: MipChain,
    parts: OwnedParts,
    texel: PhantomData<T>,
}

/// A mipmapped array, borrowed for sampling.
#[derive(Clone, Copy)]
pub struct MipmappedView<'a, T, const D: usize> {
    pub(super) chain: MipChain,
    pub(super) tracked: &'a Tracked,
    /// Where the levels of a mapped image come from. Those of an owned array come from `chain`.
    levels: Option<&'a dyn PartSource>,
    borrow: PhantomData<&'a [T]>,
}

/// A mipmapped array without type parameters: its handle, the shape of its level 0, and its number
/// of levels. It does not own the array.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MipChain {
    pub raw: Handle<CUmipmappedArray_st>,
    pub shape: ArrayShape,
    pub levels: usize,
}

impl MipChain {
    /// Allocates a chain, and leaves in it whatever the memory held before.
    pub fn allocate(
        context: &Context,
        shape: ArrayShape,
        levels: usize,
    ) -> Result<(Allocation, Self)> {
        Self::checked(context, shape, levels, |bytes| {
            let recipe = Recipe::mipmapped(shape.to_raw(), levels as u32, bytes);
            let (allocation, raw) = Allocation::of(context, recipe)?;
            Ok((
                allocation,
                std::ptr::with_exposed_provenance_mut(raw as usize),
            ))
        })
    }

    /// Takes ownership of the array that `create` imports. For an empty shape, `create` is not
    /// called and the handle is null.
    ///
    /// # Safety
    /// `create` returns a new array with this shape and number of levels.
    pub unsafe fn create(
        context: &Context,
        shape: ArrayShape,
        levels: usize,
        create: impl Fn() -> Result<CUmipmappedArray>,
    ) -> Result<(Allocation, Self)> {
        let create = || create().map(|raw| (DriverObject::MipmappedArray(Handle(raw)), raw));
        // SAFETY: `create` returns a new array.
        Self::checked(context, shape, levels, |bytes| unsafe {
            Allocation::new(context, bytes, create)
        })
    }

    /// Checks the shape and the number of levels. Unless the shape is empty, `obtain` then gets the
    /// size of all levels in bytes, and returns the array.
    fn checked(
        context: &Context,
        shape: ArrayShape,
        levels: usize,
        obtain: impl FnOnce(usize) -> Result<(Allocation, CUmipmappedArray)>,
    ) -> Result<(Allocation, Self)> {
        limits::check_array(context.device(), &shape, true)?;
        // The driver would clamp the number in silence.
        if !(1..=shape.max_levels()).contains(&levels) {
            let size = &shape.size[..shape.dimensions];
            let max = shape.max_levels();
            return Err(Error::invalid(format!(
                "an array of the size {size:?} cannot have {levels} mip levels. Ask for 1 to \
                 {max}"
            )));
        }
        let chain = |raw| Self {
            raw: Handle(raw),
            shape,
            levels,
        };
        if shape.is_empty() {
            return Ok((Allocation::empty(context), chain(std::ptr::null_mut())));
        }

        let bytes = (0..levels).map(|level| shape.level(level).bytes()).sum();
        obtain(bytes).map(|(allocation, raw)| (allocation, chain(raw)))
    }

    fn image(&self) -> ImageShape {
        ImageShape {
            base: self.shape,
            levels: self.levels,
        }
    }

    /// Asks the driver for the array of one level, which belongs to the chain and is not destroyed
    /// by itself.
    ///
    /// # Safety
    /// The chain is alive in `context`.
    pub unsafe fn level(&self, context: &Context, level: usize) -> Result<ArrayHandle> {
        check_index("mip level", level, self.levels)?;
        if self.shape.is_empty() {
            return Ok(Handle(std::ptr::null_mut()));
        }
        let _current = context.make_current()?;
        // SAFETY: the caller vouches for the chain, and the pointer is to a live handle.
        output(|array| unsafe { sys::cuMipmappedArrayGetLevel(array, self.raw.0, level as u32) })
            .map(Handle)
    }
}

impl<T: Texel, const D: usize> MipmappedArray<T, D> {
    /// Allocates `levels` levels, the first of `size`, and queues their zeroing on `stream`.
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if `levels` is 0, or more than it takes to reach one texel.
    /// Otherwise as for [`CudaArray::new`](crate::CudaArray::new).
    pub fn new(
        stream: &Stream,
        size: [usize; D],
        kind: ArrayKind,
        uses: ImageUse,
        levels: usize,
    ) -> Result<Self> {
        let shape = ArrayShape::new(size, kind, T::FORMAT, uses);
        let chain = MipChain::allocate(stream.context(), shape, levels)?;
        // SAFETY: the shape is made of `T` and `D`.
        let mut array = unsafe { Self::from_chain(chain) };
        for level in 0..levels {
            array.level_mut(level)?.fill(stream, T::zeroed())?;
        }
        Ok(array)
    }

    /// Gives a chain, and the allocation that owns it, a texel type and a number of dimensions.
    ///
    /// # Safety
    /// The chain is the allocation's, with `D` dimensions and texels `T`.
    pub(crate) unsafe fn from_chain((allocation, chain): (Allocation, MipChain)) -> Self {
        // SAFETY: views and kernel arguments declare their uses, and `as_raw` notes an escape.
        let mut tracked = unsafe { Tracked::owning(allocation) };
        tracked.set_has_levels(chain.levels > 1);
        Self {
            tracked,
            chain,
            parts: OwnedParts::default(),
            texel: PhantomData,
        }
    }

    /// The size of level 0.
    pub fn size(&self) -> [usize; D] {
        self.chain.shape.size()
    }

    /// What the last axis means.
    pub fn kind(&self) -> ArrayKind {
        self.chain.shape.kind
    }

    /// The number of levels.
    pub fn levels(&self) -> usize {
        self.chain.levels
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.tracked.context()
    }

    /// The driver's handle, valid while this value lives; null if the array is empty.
    pub fn as_raw(&self) -> CUmipmappedArray {
        self.tracked.uses.note_escape();
        self.chain.raw.0
    }

    /// Lends all levels for sampling.
    pub fn view(&self) -> MipmappedView<'_, T, D> {
        // SAFETY: the chain was made with `D` and `T`, and is borrowed with `self`.
        unsafe { MipmappedView::wrap(self.chain, &self.tracked, None) }
    }

    /// Lends one level for reading.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] if there is no such level.
    #[doc(alias = "cuMipmappedArrayGetLevel")]
    pub fn level(&self, level: usize) -> Result<ArrayView<'_, T, D>> {
        self.view().level(level)
    }

    /// Lends one level for writing.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] if there is no such level.
    pub fn level_mut(&mut self, level: usize) -> Result<ArrayViewMut<'_, T, D>> {
        self.tracked.trim_descriptors();
        // SAFETY: the chain is alive, and the level is borrowed exclusively with `self`.
        unsafe {
            let handle = self.chain.level(self.context(), level)?;
            Ok(ArrayViewMut::wrap(
                handle,
                self.chain.shape.level(level),
                &self.tracked,
            ))
        }
    }

    /// Runs `body` with [`ImageParts`], which lends several of its levels or layers at once.
    ///
    /// # Errors
    /// The error of `body`, or else that of the copy which puts a written layer back.
    pub fn split<R>(&mut self, body: impl FnOnce(&ImageParts<'_, T>) -> Result<R>) -> Result<R> {
        let context = self.context().clone();
        let chain = self.chain;
        // SAFETY: `self` keeps the chain alive, which was made with this shape and with `T`.
        unsafe {
            let level = |level| chain.level(&context, level);
            self.parts
                .split(chain.image(), &mut self.tracked, level, body)
        }
    }

    /// Lends a texture object that samples all levels.
    ///
    /// # Errors
    /// As for [`ResourceDesc::texture`].
    pub fn texture(&self, sampler: &Sampler) -> Result<Texture<'_>> {
        self.view().texture(sampler)
    }

    /// Waits for the context and frees the array now.
    #[doc(alias = "cuMipmappedArrayDestroy")]
    pub fn destroy(self) -> Result<()> {
        self.parts.destroy_with(self.tracked)
    }
}

impl<'a, T: Texel, const D: usize> MipmappedView<'a, T, D> {
    /// Makes a view of a whole chain.
    ///
    /// # Safety
    /// For `'a`, `chain` is in the memory of `tracked`, has `D` dimensions and texels `T`, and is
    /// not written. `levels`, if given, finds its levels.
    pub(crate) unsafe fn wrap(
        chain: MipChain,
        tracked: &'a Tracked,
        levels: Option<&'a dyn PartSource>,
    ) -> Self {
        Self {
            chain,
            tracked,
            levels,
            borrow: PhantomData,
        }
    }

    /// The size of level 0.
    pub fn size(&self) -> [usize; D] {
        self.chain.shape.size()
    }

    /// What the last axis means.
    pub fn kind(&self) -> ArrayKind {
        self.chain.shape.kind
    }

    /// The number of levels.
    pub fn levels(&self) -> usize {
        self.chain.levels
    }

    /// The driver's handle, valid for this borrow.
    pub fn as_raw(&self) -> CUmipmappedArray {
        self.tracked.uses.note_escape();
        self.chain.raw.0
    }

    /// Lends one level for reading.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] if there is no such level.
    pub fn level(&self, level: usize) -> Result<ArrayView<'a, T, D>> {
        // SAFETY: the chain is borrowed for `'a`, and so is its level.
        unsafe {
            let handle = match self.levels {
                Some(levels) => levels.array_of(self.chain.image().level(D, level)?, Intent::Read),
                None => self.chain.level(self.tracked.context(), level),
            }?;
            Ok(ArrayView::wrap(
                handle,
                self.chain.shape.level(level),
                self.tracked,
            ))
        }
    }

    /// Lends a texture object that samples all levels. The sampler must have normalised
    /// coordinates.
    ///
    /// # Errors
    /// As for [`ResourceDesc::texture`].
    pub fn texture(&self, sampler: &Sampler) -> Result<Texture<'a>> {
        ResourceDesc::mipmapped(*self).texture(sampler)
    }
}

impl<T, const D: usize> std::fmt::Debug for MipmappedArray<T, D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("MipmappedArray").field(&self.chain).finish()
    }
}

impl<T, const D: usize> std::fmt::Debug for MipmappedView<'_, T, D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("MipmappedView").field(&self.chain).finish()
    }
}
