//! What a pass lends of each of its resources.

use super::Route;
use super::operand::Operand;
use crate::error::{Error, Result};
use crate::format::Texel;
use crate::graphics::{Access, ImageInfo, kind};
use crate::memory::{DeviceView, DeviceViewMut, RawView};
use crate::texture::{Sampler, Surface, Texture};
use bytemuck::Pod;
use std::marker::PhantomData;

/// A resource in a [`Pass`](super::Pass), from [`add`](super::Pass::add).
///
/// It lends the views, textures and surfaces that a mapped resource does, so the same parameter
/// structs serve both. But these are only for that pass's `launch`: a copy, a fill or a launch on a
/// stream refuses them. Their `as_ptr` and `as_raw` give what that pass's kernels know them by.
pub struct PassMember<'p, K> {
    operand: &'p Operand,
    access: Access,
    route: Route,
    kind: PhantomData<&'p mut K>,
}

impl<'p, K> PassMember<'p, K> {
    /// Wraps the operand of a resource of the kind `K`, which is borrowed exclusively for `'p`.
    pub(super) fn new(operand: &'p Operand, access: Access, route: Route) -> Self {
        Self {
            operand,
            access,
            route,
            kind: PhantomData,
        }
    }

    fn check_writable(&self) -> Result<()> {
        if self.access == Access::ReadOnly {
            return Err(Error::ReadOnly);
        }
        Ok(())
    }
}

impl<T: Pod> PassMember<'_, kind::Buffer<T>> {
    /// The number of elements.
    #[expect(
        clippy::len_without_is_empty,
        reason = "a shared buffer is never empty"
    )]
    pub fn len(&self) -> usize {
        self.operand.shape.bytes() / size_of::<T>()
    }

    /// Lends the elements for reading.
    pub fn view(&self) -> DeviceView<'_, T> {
        // SAFETY: the view covers the buffer, which starts an allocation and so is aligned. Its record
        // lets only this pass's launches use it.
        unsafe { DeviceView::wrap(self.raw_view()) }
    }

    /// Lends the elements for writing.
    ///
    /// # Errors
    /// [`Error::ReadOnly`] if that is its access.
    pub fn view_mut(&mut self) -> Result<DeviceViewMut<'_, T>> {
        self.check_writable()?;
        // SAFETY: as in `view`; the borrow is exclusive, and the access allows writes.
        Ok(unsafe { DeviceViewMut::wrap(self.raw_view()) })
    }

    fn raw_view(&self) -> RawView<'_, 1> {
        let address = self.operand.address(self.route);
        RawView::line::<T>(address, self.len(), Some(&self.operand.lent))
    }
}

impl<T: Texel> PassMember<'_, kind::Image<T>> {
    /// The image's size and format.
    pub fn info(&self) -> ImageInfo {
        *self.operand.shape.image()
    }

    /// Lends a texture object that samples level 0, or all levels if the sampler has mip settings.
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if the sampler does not suit the image, or asks for what Vulkan
    /// lacks: anisotropy, a border of another colour than black or white, coordinates in texels on
    /// any but a plain 2D image, or a 1D image at all. An image of your own must allow sampling, and
    /// is read only as its format says.
    pub fn texture(&self, sampler: &Sampler) -> Result<Texture<'_>> {
        let handle = self.operand.texture(self.route, sampler)?;
        // SAFETY: the operand keeps the handle while it is borrowed, and this is its record.
        Ok(unsafe { Texture::of_a_pass(handle, &self.operand.lent) })
    }

    /// Lends a surface object on level 0.
    ///
    /// # Errors
    /// [`Error::ReadOnly`] if that is its access, and [`Error::InvalidArgument`] if it is an image of
    /// your own that does not allow storage.
    pub fn surface(&mut self) -> Result<Surface<'_>> {
        let [surface] = self.level_surfaces([0])?;
        Ok(surface)
    }

    /// Lends a surface object on each of these mip levels, as for a kernel that reads one level and
    /// writes the next.
    ///
    /// # Errors
    /// As for [`surface`](Self::surface), [`Error::OutOfBounds`] if the image lacks a level, and
    /// [`Error::InvalidArgument`] if one is named twice.
    pub fn level_surfaces<const N: usize>(
        &mut self,
        levels: [usize; N],
    ) -> Result<[Surface<'_>; N]> {
        self.check_writable()?;
        let mut handles = [0; N];
        for (index, level) in levels.into_iter().enumerate() {
            if levels[..index].contains(&level) {
                return Err(Error::invalid(format!(
                    "level {level} is named twice, and can have only one surface. Name it once"
                )));
            }
            handles[index] = self.operand.surface(self.route, level)?;
        }
        // SAFETY: as in `texture`; the borrow is exclusive, and the levels differ.
        Ok(handles.map(|handle| unsafe { Surface::of_a_pass(handle, &self.operand.lent) }))
    }
}

impl<K> std::fmt::Debug for PassMember<'_, K> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PassMember")
            .field("shape", &self.operand.shape)
            .field("access", &self.access)
            .finish()
    }
}
