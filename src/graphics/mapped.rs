use super::backing::Contents;
use super::mapping::{self, Core, log_drop};
use super::{Access, kind};
use crate::memory::Window;
use crate::sys::{CUdeviceptr, CUgraphicsResource};
use crate::{DeviceView, DeviceViewMut, Error, Result, Stream};
use bytemuck::Pod;
use std::marker::PhantomData;

/// A resource while CUDA holds it, and the only way to its memory. Dropping it unmaps.
///
/// It stays on the thread that mapped it, where the graphics context is. The views that it lends may go to other
/// threads and streams.
#[must_use = "dropping the guard unmaps the resource"]
pub struct MappedResource<'a, K> {
    pub(super) core: &'a mut Core,
    /// Where to unmap; none if a batch does that.
    stream: Option<Stream>,
    kind_on_this_thread: PhantomData<*const K>,
}

impl<'a, K> MappedResource<'a, K> {
    /// `core` is mapped, and stays so for `'a` unless this guard unmaps it.
    pub(super) fn new(core: &'a mut Core, stream: Option<Stream>) -> Self {
        Self { core, stream, kind_on_this_thread: PhantomData }
    }

    /// What CUDA may do with it.
    pub fn access(&self) -> Access {
        self.core.access
    }

    /// The driver's handle, if the resource is registered with the driver.
    pub fn as_raw(&self) -> Option<CUgraphicsResource> {
        self.core.raw()
    }

    /// Like dropping it, but returns the error. Later graphics commands run after all work queued on the resource.
    ///
    /// Without its GL context this is an error, and the next call that has the context unmaps. A member of a
    /// [`MappedBatch`](crate::MappedBatch) stays mapped until the batch ends.
    #[doc(alias = "cuGraphicsUnmapResources")]
    pub fn unmap(mut self) -> Result<()> {
        self.finish()
    }

    fn finish(&mut self) -> Result<()> {
        self.stream.take().map_or(Ok(()), |stream| mapping::unmap(self.core, &stream))
    }

    pub(super) fn check_writable(&self) -> Result<()> {
        if self.core.access == Access::ReadOnly { Err(Error::ReadOnly) } else { Ok(()) }
    }
}

impl<T: Pod> MappedResource<'_, kind::Buffer<T>> {
    /// The number of elements.
    #[expect(clippy::len_without_is_empty, reason = "a buffer without storage cannot be mapped")]
    pub fn len(&self) -> usize {
        self.size_in_bytes() / size_of::<T>()
    }

    /// The size of the buffer.
    pub fn size_in_bytes(&self) -> usize {
        self.core.shape.bytes()
    }

    /// The address of the first element, valid until the unmap. Only uses on the mapping's stream are ordered.
    #[doc(alias = "cuGraphicsResourceGetMappedPointer")]
    pub fn as_ptr(&self) -> CUdeviceptr {
        match self.core.contents {
            Some(Contents::Linear(address)) => address,
            _ => unreachable!("a mapped buffer has an address"),
        }
    }

    /// Lends the elements for reading.
    pub fn view(&self) -> DeviceView<'_, T> {
        // SAFETY: the window is the mapping, which lasts while `self` is borrowed. `map` checked its alignment.
        unsafe { DeviceView::wrap(self.window()) }
    }

    /// Lends the elements for writing, unless the access is read-only.
    pub fn view_mut(&mut self) -> Result<DeviceViewMut<'_, T>> {
        self.check_writable()?;
        // SAFETY: as in `view`; the borrow is exclusive, and the access allows writes.
        Ok(unsafe { DeviceViewMut::wrap(self.window()) })
    }

    fn window(&self) -> Window<'_, 1> {
        Window::line::<T>(self.as_ptr(), self.len(), Some(&self.core.owner))
    }
}

impl<K> Drop for MappedResource<'_, K> {
    fn drop(&mut self) {
        log_drop("unmap a resource", self.finish());
    }
}

impl<K> std::fmt::Debug for MappedResource<'_, K> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MappedResource").field("shape", &self.core.shape).field("access", &self.core.access).finish()
    }
}
