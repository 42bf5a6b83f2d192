//! Lends several levels or layers of one image at the same time.

use super::{ArrayView, ArrayViewMut, ImagePart, ImageShape, LayeredImage, PartSource};
use crate::driver::Intent;
use crate::error::{Error, Result, log_failure};
use crate::format::Texel;
use crate::memory::Tracked;
use crate::memory::copy::ArrayHandle;
use crate::util::lock;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::Mutex;

/// An image that lends several levels or layers at once, so that one launch can read one of them and
/// write another. It comes from `split`, which mapped and owned images have.
///
/// A part may be lent many times for reading, or once for writing. It counts as lent until the split
/// ends, so split once for each launch.
///
/// The driver offers single layers only of a registered image. Those of any other are copies, which
/// go back to their place by themselves.
///
/// ```no_run
/// # use cuda_interop::{Function, LaunchConfig, MipmappedArray, Sampler, Stream};
/// # fn run(stream: &Stream, halve: &Function, image: &mut MipmappedArray<f32, 2>) -> cuda_interop::Result<()> {
/// for level in 1..image.levels() {
///     image.split(|parts| {
///         let source = parts.level::<2>(level - 1)?.texture(&Sampler::new())?;
///         let target = parts.level_mut::<2>(level)?;
///         let size = target.size();
///         let arguments = (source, target.surface()?, size.map(|length| length as u32));
///         // SAFETY: `halve` takes a texture, a surface and its size, and stays within that.
///         unsafe { halve.launch(stream, LaunchConfig::for_size(size), arguments) }
///     })?;
/// }
/// # Ok(()) }
/// ```
pub struct ImageParts<'a, T> {
    source: &'a dyn PartSource,
    shape: ImageShape,
    tracked: &'a Tracked,
    lent: RefCell<SmallVec<[(ImagePart, Intent); 16]>>,
    texel: PhantomData<&'a mut [T]>,
}

impl<'a, T: Texel> ImageParts<'a, T> {
    /// Takes over the borrow of an image.
    ///
    /// # Safety
    /// For `'a`, `source` finds the parts of an image of `shape`, with texels `T`, in the memory of
    /// `tracked`. The image may be written, and is borrowed exclusively.
    pub(crate) unsafe fn new(
        source: &'a dyn PartSource,
        shape: ImageShape,
        tracked: &'a Tracked,
    ) -> Self {
        Self {
            source,
            shape,
            tracked,
            lent: RefCell::default(),
            texel: PhantomData,
        }
    }

    /// Lends a mip level, with all of its layers, for reading.
    ///
    /// # Errors
    /// - [`Error::DimensionMismatch`] unless it has `D` dimensions, counting that of the layers.
    /// - [`Error::OutOfBounds`] if there is no such part.
    /// - [`Error::InvalidArgument`] if it overlaps a part that is lent, and either is for writing.
    pub fn level<const D: usize>(&self, level: usize) -> Result<ArrayView<'_, T, D>> {
        self.part(self.shape.level(D, level)?)
    }

    /// Lends a mip level, with all of its layers, for writing.
    ///
    /// # Errors
    /// As for [`level`](Self::level).
    pub fn level_mut<const D: usize>(&self, level: usize) -> Result<ArrayViewMut<'_, T, D>> {
        self.part_mut(self.shape.level(D, level)?)
    }

    /// Lends one 2D layer or cube face of a mip level for reading.
    ///
    /// # Errors
    /// As for [`level`](Self::level).
    pub fn layer(&self, layer: usize, level: usize) -> Result<ArrayView<'_, T, 2>> {
        self.part(self.shape.layer(2, layer, level)?)
    }

    /// Lends one 2D layer or cube face of a mip level for writing.
    ///
    /// # Errors
    /// As for [`level`](Self::level).
    pub fn layer_mut(&self, layer: usize, level: usize) -> Result<ArrayViewMut<'_, T, 2>> {
        self.part_mut(self.shape.layer(2, layer, level)?)
    }

    /// Like [`layer`](Self::layer), for an image of one dimension or an array of them.
    ///
    /// # Errors
    /// As for [`level`](Self::level).
    pub fn line(&self, layer: usize, level: usize) -> Result<ArrayView<'_, T, 1>> {
        self.part(self.shape.layer(1, layer, level)?)
    }

    /// Like [`layer_mut`](Self::layer_mut), for an image of one dimension or an array of them.
    ///
    /// # Errors
    /// As for [`level`](Self::level).
    pub fn line_mut(&self, layer: usize, level: usize) -> Result<ArrayViewMut<'_, T, 1>> {
        self.part_mut(self.shape.layer(1, layer, level)?)
    }

    /// Lends a part that has `D` dimensions for reading.
    fn part<const D: usize>(&self, part: ImagePart) -> Result<ArrayView<'_, T, D>> {
        let handle = self.reserve(part, Intent::Read)?;
        let shape = part.shape_in(self.shape.base);
        // SAFETY: the array has this shape, and nothing writes it while `self` lives.
        Ok(unsafe { ArrayView::wrap(handle, shape, self.tracked) })
    }

    /// Like `part`, for writing.
    fn part_mut<const D: usize>(&self, part: ImagePart) -> Result<ArrayViewMut<'_, T, D>> {
        let handle = self.reserve(part, Intent::Write)?;
        let shape = part.shape_in(self.shape.base);
        // SAFETY: the array has this shape, and nothing else gets it while `self` lives.
        Ok(unsafe { ArrayViewMut::wrap(handle, shape, self.tracked) })
    }

    /// Notes that a part is lent, unless that conflicts with an earlier loan, and finds its array.
    fn reserve(&self, part: ImagePart, intent: Intent) -> Result<ArrayHandle> {
        let mut lent = self.lent.borrow_mut();
        let conflict = lent.iter().find(|&&(other, other_intent)| {
            part.overlaps(other) && [intent, other_intent].contains(&Intent::Write)
        });
        if let Some((other, _)) = conflict {
            return Err(Error::invalid(format!(
                "{part} overlaps {other}, which this split has lent, and one of them is for \
                 writing. Keep the view that you have, or call `split` again for the next launch"
            )));
        }
        let handle = self.source.array_of(part, intent)?;
        lent.push((part, intent));
        Ok(handle)
    }
}

impl<T> std::fmt::Debug for ImageParts<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("ImageParts").field(&self.shape).finish()
    }
}

/// What an owned array keeps between its splits: the copies of its layers.
#[derive(Default)]
pub(super) struct OwnedParts(Option<Box<Mutex<LayeredImage>>>);

impl OwnedParts {
    /// Waits for the context, and frees the copies together with the array of `tracked`.
    pub fn destroy_with(self, mut tracked: Tracked) -> Result<()> {
        tracked.drop_descriptors();
        drop(self);
        tracked.destroy()
    }

    /// Runs `body` with the parts of the array, and then copies the written layers back.
    ///
    /// # Safety
    /// `level` gives the levels of an image of `shape`, with texels `T`, in the memory of `tracked`.
    /// It is the same image at each call.
    pub unsafe fn split<T: Texel, R>(
        &mut self,
        shape: ImageShape,
        tracked: &mut Tracked,
        level: impl FnMut(usize) -> Result<ArrayHandle>,
        body: impl FnOnce(&ImageParts<'_, T>) -> Result<R>,
    ) -> Result<R> {
        tracked.trim_descriptors();
        let image = match &mut self.0 {
            Some(image) => image,
            none => {
                let levels = (0..shape.levels).map(level).collect::<Result<_>>()?;
                // SAFETY: the caller vouches for the levels, at this call and at each later one.
                let image = unsafe { LayeredImage::new(shape.base, levels) };
                none.insert(Box::new(Mutex::new(image)))
            }
        };
        lock(image).mark_outdated();
        let split = OwnedSplit { image, tracked };
        // SAFETY: the caller vouches for the image, and `tracked` was borrowed exclusively.
        let result = body(&unsafe { ImageParts::new(&split, shape, tracked) });
        let settled = split.settle();
        result.and_then(|value| settled.map(|()| value))
    }
}

/// An owned array during a split. If the closure panics, the drop still copies its layers back.
struct OwnedSplit<'a> {
    image: &'a Mutex<LayeredImage>,
    tracked: &'a Tracked,
}

impl OwnedSplit<'_> {
    fn settle(&self) -> Result<()> {
        let mut image = lock(self.image);
        let settled = image.settle(self.tracked);
        image.mark_outdated();
        settled
    }
}

impl PartSource for OwnedSplit<'_> {
    fn array_of(&self, part: ImagePart, intent: Intent) -> Result<ArrayHandle> {
        lock(self.image).array(part, intent, self.tracked)
    }
}

impl Drop for OwnedSplit<'_> {
    fn drop(&mut self) {
        log_failure("copy the layers of a split back", self.settle());
    }
}
