//! Texture and surface objects: the handles through which a kernel reaches an array, or samples
//! linear memory.
//!
//! The memory's [`Tracked`] owns the driver's objects. The types here only borrow them, and tell a
//! launch which memory the kernel will use.

use super::ResourceDesc;
use super::lone_level::finish_copies;
use crate::driver::{Intent, pointer_argument};
use crate::error::{Error, Result, log_failure};
use crate::memory::{DescriptorKey, Tracked};
use crate::sys::{self, CUDA_TEXTURE_DESC, CUarray, CUsurfObject, CUtexObject, output};

/// A texture object, lent by the memory that it reads. A kernel takes it as `cudaTextureObject_t`.
///
/// It reads as its [`Sampler`](crate::Sampler) says. NVIDIA describes it under [Texture Object
/// Management][nvidia].
///
/// [nvidia]: https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__TEXOBJECT.html
#[derive(Clone, Copy)]
#[doc(alias = "CUtexObject")]
pub struct Texture<'a> {
    raw: CUtexObject,
    tracked: &'a Tracked,
}

/// A surface object, lent by the array that it reads and writes. A kernel takes it as
/// `cudaSurfaceObject_t`.
///
/// NVIDIA describes it under [Surface Object Management][nvidia].
///
/// [nvidia]: https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__SURFOBJECT.html
#[doc(alias = "CUsurfObject")]
pub struct Surface<'a> {
    raw: CUsurfObject,
    tracked: &'a Tracked,
}

impl<'a> Texture<'a> {
    /// Lends the texture object that reads `resource` with `sampler`. It is made at the first
    /// request.
    pub(super) fn new(resource: &ResourceDesc<'a>, sampler: CUDA_TEXTURE_DESC) -> Result<Self> {
        let key = DescriptorKey::Texture {
            source: resource.source,
            format: resource.format(),
            sampler: bytemuck::cast(sampler),
        };
        let create = || {
            // SAFETY: the pointers are to live values, the view is optional, and `resource` borrows
            // the memory that it describes.
            output(|raw| unsafe {
                sys::cuTexObjectCreate(raw, &resource.to_raw(), &sampler, std::ptr::null())
            })
        };
        let tracked = resource.tracked;
        // SAFETY: `create` returns a new texture of the tracked memory. The key holds the sampler,
        // and the two fields from which `to_raw` makes its struct.
        let raw = unsafe { tracked.descriptor(key, create)? };
        Ok(Self { raw, tracked })
    }
}

impl Texture<'_> {
    /// The driver's handle, valid for this borrow. Uses of it are not ordered for you.
    pub fn as_raw(&self) -> CUtexObject {
        log_failure("wait for the copy of a level", finish_copies(self.tracked));
        self.tracked.uses.note_escape();
        self.raw
    }
}

impl<'a> Surface<'a> {
    /// Lends the surface object of `array`. It is made at the first request.
    ///
    /// # Safety
    /// `array` is part of the memory of `tracked`, allows surfaces, and is borrowed exclusively for
    /// `'a`.
    pub(super) unsafe fn new(array: CUarray, tracked: &'a Tracked) -> Result<Self> {
        // SAFETY: the caller vouches for the array.
        let raw = unsafe { tracked.surface(array)? };
        Ok(Self { raw, tracked })
    }

    /// The driver's handle, valid for this borrow. Uses of it are not ordered for you.
    pub fn as_raw(&self) -> CUsurfObject {
        self.tracked.uses.note_escape();
        self.raw
    }
}

#[cfg(feature = "vulkan")]
impl<'a> Texture<'a> {
    /// Wraps a handle that a pass has made, and that `tracked` identifies.
    ///
    /// # Safety
    /// The handle is valid for `'a` in that pass's launches, and `tracked` refuses all other uses.
    pub(crate) unsafe fn of_a_pass(raw: CUtexObject, tracked: &'a Tracked) -> Self {
        Self { raw, tracked }
    }
}

#[cfg(feature = "vulkan")]
impl<'a> Surface<'a> {
    /// Like [`Texture::of_a_pass`].
    ///
    /// # Safety
    /// As there, and what it writes is borrowed exclusively for `'a`.
    pub(crate) unsafe fn of_a_pass(raw: CUsurfObject, tracked: &'a Tracked) -> Self {
        Self { raw, tracked }
    }
}

/// The error for a texture or surface of empty memory, which has no handle to make one from.
pub(super) fn empty_memory_error() -> Error {
    Error::invalid("empty memory has no texture or surface. Skip the launch, or give it a size")
}

pointer_argument!([] Texture<'_>, |it| (it.raw, it.tracked.uses.use_for(Intent::Read)));
pointer_argument!([] Surface<'_>, |it| (it.raw, it.tracked.uses.use_for(Intent::Write)));
pointer_argument!([] &mut Surface<'_>, |it| (it.raw, it.tracked.uses.use_for(Intent::Write)));

impl std::fmt::Debug for Texture<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Texture").field(&self.raw).finish()
    }
}

impl std::fmt::Debug for Surface<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Surface").field(&self.raw).finish()
    }
}
