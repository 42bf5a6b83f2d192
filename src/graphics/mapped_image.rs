//! What a mapped image lends.

use super::{BatchMember, Contents, ErasedResource, ImageInfo, MappedResource, kind};
use crate::driver::Intent;
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::format::Texel;
use crate::memory::RawView;
use crate::memory::copy::{ArrayHandle, CopyRegion, Space};
use crate::sys::Handle;
use crate::texture::{
    ArrayView, ArrayViewMut, ImagePart, ImageParts, MipChain, MipmappedView, PartSource, Sampler,
    Surface, Texture,
};
use crate::util::lock;

/// These methods are for a resource that is a mapped image.
impl ErasedResource {
    fn level_part(&self, dimensions: usize, level: usize) -> Result<ImagePart> {
        self.shape.image().parts().level(dimensions, level)
    }

    fn layer_part(&self, dimensions: usize, layer: usize, level: usize) -> Result<ImagePart> {
        self.shape.image().parts().layer(dimensions, layer, level)
    }

    /// Lends a part for reading. The caller has checked that it has `D` dimensions and texels `T`.
    fn array<T: Texel, const D: usize>(&self, part: ImagePart) -> Result<ArrayView<'_, T, D>> {
        // SAFETY: the array has this shape, and stays mapped while the guard is borrowed.
        Ok(unsafe {
            ArrayView::wrap(
                self.array_of(part, Intent::Read)?,
                part.shape_in(self.shape.image().shape),
                &self.tracked,
            )
        })
    }

    /// Like `array`, for writing. The caller has also checked that the access allows that.
    fn array_mut<T: Texel, const D: usize>(
        &mut self,
        part: ImagePart,
    ) -> Result<ArrayViewMut<'_, T, D>> {
        // SAFETY: as in `array`, and the borrow is exclusive.
        Ok(unsafe {
            ArrayViewMut::wrap(
                self.array_of(part, Intent::Write)?,
                part.shape_in(self.shape.image().shape),
                &self.tracked,
            )
        })
    }
}

impl PartSource for ErasedResource {
    fn array_of(&self, part: ImagePart, intent: Intent) -> Result<ArrayHandle> {
        let _current = self.tracked.context().make_current()?;
        lock(&self.backing)
            .arrays()
            .array(part, intent, &self.tracked)
    }
}

/// The methods that both guards have for an image.
macro_rules! image_methods {
    ($guard:ident) => {
        impl<T: Texel> $guard<'_, kind::Image<T>> {
            /// The image's size and format.
            #[doc(alias = "cuArray3DGetDescriptor")]
            pub fn info(&self) -> ImageInfo {
                *self.erased.shape.image()
            }

            /// Lends level 0 for reading. `D` is [`ImageInfo::dimensions`]: layers and cube faces
            /// count as one more.
            ///
            /// # Errors
            /// [`Error::DimensionMismatch`] if `D` is another number.
            pub fn array<const D: usize>(&self) -> Result<ArrayView<'_, T, D>> {
                self.level(0)
            }

            /// Lends level 0 for writing.
            ///
            /// # Errors
            /// As for [`array`](Self::array), and [`Error::ReadOnly`] if that is its access.
            pub fn array_mut<const D: usize>(&mut self) -> Result<ArrayViewMut<'_, T, D>> {
                self.level_mut(0)
            }

            /// Lends a mip level, with all of its layers, for reading.
            pub fn level<const D: usize>(&self, level: usize) -> Result<ArrayView<'_, T, D>> {
                self.erased.array(self.erased.level_part(D, level)?)
            }

            /// Lends a mip level, with all of its layers, for writing.
            pub fn level_mut<const D: usize>(
                &mut self,
                level: usize,
            ) -> Result<ArrayViewMut<'_, T, D>> {
                self.check_writable()?;
                self.erased.array_mut(self.erased.level_part(D, level)?)
            }

            /// Lends one layer or cube face of a mip level for reading.
            #[doc(alias = "cuGraphicsSubResourceGetMappedArray")]
            pub fn layer(&self, layer: usize, level: usize) -> Result<ArrayView<'_, T, 2>> {
                self.erased.array(self.erased.layer_part(2, layer, level)?)
            }

            /// Lends one layer or cube face of a mip level for writing.
            pub fn layer_mut(
                &mut self,
                layer: usize,
                level: usize,
            ) -> Result<ArrayViewMut<'_, T, 2>> {
                self.check_writable()?;
                self.erased
                    .array_mut(self.erased.layer_part(2, layer, level)?)
            }

            /// Like [`layer`](Self::layer), for a 1D texture or an array of them.
            pub fn line(&self, layer: usize, level: usize) -> Result<ArrayView<'_, T, 1>> {
                self.erased.array(self.erased.layer_part(1, layer, level)?)
            }

            /// Like [`layer_mut`](Self::layer_mut), for a 1D texture or an array of them.
            pub fn line_mut(
                &mut self,
                layer: usize,
                level: usize,
            ) -> Result<ArrayViewMut<'_, T, 1>> {
                self.check_writable()?;
                self.erased
                    .array_mut(self.erased.layer_part(1, layer, level)?)
            }

            /// Runs `body` with [`ImageParts`], which lends several of its levels or layers at once.
            ///
            /// # Errors
            /// [`Error::ReadOnly`] if that is its access, and the error of `body`.
            pub fn split<R>(
                &mut self,
                body: impl FnOnce(&ImageParts<'_, T>) -> Result<R>,
            ) -> Result<R> {
                self.check_writable()?;
                let erased = &*self.erased;
                // SAFETY: the image has this shape and `T`. It may be written, and stays mapped while
                // `self` is borrowed, which is exclusive.
                body(&unsafe { ImageParts::new(erased, self.info().parts(), &erased.tracked) })
            }

            /// Lends all mip levels for sampling.
            #[doc(alias = "cuGraphicsResourceGetMappedMipmappedArray")]
            pub fn mipmapped<const D: usize>(&self) -> Result<MipmappedView<'_, T, D>> {
                let erased = &*self.erased;
                let info = self.info();
                info.shape.check_dimensions(D)?;
                let _current = erased.tracked.context().make_current()?;
                let raw = Handle(lock(&erased.backing).arrays().mipmapped(&erased.tracked)?);
                let chain = MipChain {
                    raw,
                    shape: info.shape,
                    levels: info.levels,
                };
                // SAFETY: the chain has this shape, and stays mapped and unwritten while `self` is
                // borrowed.
                Ok(unsafe { MipmappedView::wrap(chain, &erased.tracked, Some(erased)) })
            }

            /// Lends a texture object that samples level 0, or all levels if the sampler has mip
            /// settings.
            pub fn texture(&self, sampler: &Sampler) -> Result<Texture<'_>> {
                match (self.info().dimensions(), sampler.wants_mipmaps()) {
                    (1, false) => self.array::<1>()?.texture(sampler),
                    (1, true) => self.mipmapped::<1>()?.texture(sampler),
                    (2, false) => self.array::<2>()?.texture(sampler),
                    (2, true) => self.mipmapped::<2>()?.texture(sampler),
                    (_, false) => self.array::<3>()?.texture(sampler),
                    (_, true) => self.mipmapped::<3>()?.texture(sampler),
                }
            }

            /// Lends a surface object on level 0. That needs
            /// [`ImageUse::SURFACE`](crate::ImageUse::SURFACE).
            pub fn surface(&mut self) -> Result<Surface<'_>> {
                match self.info().dimensions() {
                    1 => self.array_mut::<1>()?.surface(),
                    2 => self.array_mut::<2>()?.surface(),
                    _ => self.array_mut::<3>()?.surface(),
                }
            }
        }
    };
}
image_methods!(MappedResource);
image_methods!(BatchMember);

impl<K> BatchMember<'_, K> {
    /// The whole of a buffer, or one level of an image, for a copy that knows no element type.
    pub(crate) fn copy_region(&self, level: usize, intent: Intent) -> Result<CopyRegion<'_>> {
        let erased = &*self.erased;
        let tracked = &erased.tracked;
        Ok(match erased.contents() {
            Contents::Linear(address) => {
                let bytes = RawView::line::<u8>(address, erased.shape.bytes(), Some(tracked));
                CopyRegion::linear(bytes, Space::Device)
            }
            Contents::Arrays => {
                let array = erased.array_of(ImagePart::Level(level), intent)?;
                erased
                    .shape
                    .image()
                    .shape
                    .level(level)
                    .copy_region(array, tracked)
            }
        })
    }
}
