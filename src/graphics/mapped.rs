//! The guards of a mapped resource: one that unmaps, and one that leaves that to its batch.

use super::{Access, ErasedResource, map};
use crate::error::{Error, Result, log_drop};
use crate::sys::CUgraphicsResource;
use std::marker::PhantomData;

/// A resource while CUDA holds it, and the only way to its memory. Dropping it unmaps.
///
/// It stays on the thread that mapped it, where the graphics context is. The views that it lends
/// may go to other threads and streams.
///
/// ```no_run
/// # use cuda_interop::{GraphicsResource, Stream, kind};
/// # fn run(stream: &Stream, image: &mut GraphicsResource<kind::Image<[u8; 4]>>) -> cuda_interop::Result<()> {
/// let mut mapped = image.map(stream)?;
/// let pixels = mapped.array::<2>()?.to_vec(stream)?;
/// mapped.level_mut::<2>(1)?.fill(stream, pixels[0])?;
/// mapped.unmap()?;
/// # Ok(()) }
/// ```
#[must_use = "dropping the guard unmaps the resource"]
pub struct MappedResource<'a, K> {
    pub(super) erased: &'a mut ErasedResource,
    kind_on_this_thread: PhantomData<*const K>,
}

impl<'a, K> MappedResource<'a, K> {
    /// Takes on the unmap of a resource that has just been mapped.
    pub(super) fn new(erased: &'a mut ErasedResource) -> Self {
        Self {
            erased,
            kind_on_this_thread: PhantomData,
        }
    }

    /// Like dropping it, but returns the error. Later graphics commands run after all work queued
    /// on the resource.
    /// # Errors
    /// - [`Error::NoGlContext`] or [`Error::WrongGlContext`] without its GL context. The next call
    ///   that has the context unmaps.
    /// - [`Error::Capturing`] while a stream that used it is being captured into a graph.
    /// - [`Error::Driver`] if the driver fails, as it does after a kernel fault.
    ///
    /// After an error, or if the guard is forgotten, the resource unmaps at the latest before it is
    /// next mapped, detached or unregistered.
    #[doc(alias = "cuGraphicsUnmapResources")]
    pub fn unmap(self) -> Result<()> {
        map::unmap(self.erased)
    }
}

impl<K> Drop for MappedResource<'_, K> {
    fn drop(&mut self) {
        log_drop("unmap a resource", map::unmap(self.erased));
    }
}

/// One resource of a [`MappedBatch`](crate::MappedBatch). It lends what a [`MappedResource`] does;
/// the batch unmaps it.
pub struct BatchMember<'a, K> {
    pub(super) erased: &'a mut ErasedResource,
    kind_on_this_thread: PhantomData<*const K>,
}

impl<'a, K> BatchMember<'a, K> {
    /// Wraps a resource that its batch keeps mapped for `'a`.
    pub(super) fn new(erased: &'a mut ErasedResource) -> Self {
        Self {
            erased,
            kind_on_this_thread: PhantomData,
        }
    }
}

/// The methods of both guards. They are inherent to each, since with `Deref` a member could be
/// swapped out of its batch.
macro_rules! common_methods {
    ($guard:ident) => {
        impl<K> $guard<'_, K> {
            /// What CUDA may do with it.
            pub fn access(&self) -> Access {
                self.erased.access
            }

            /// The driver's handle, if the resource is registered with the driver.
            pub fn as_raw(&self) -> Option<CUgraphicsResource> {
                self.erased.raw()
            }

            pub(super) fn check_writable(&self) -> Result<()> {
                if self.erased.access == Access::ReadOnly {
                    return Err(Error::ReadOnly);
                }
                Ok(())
            }
        }

        impl<K> std::fmt::Debug for $guard<'_, K> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($guard))
                    .field("shape", &self.erased.shape)
                    .field("access", &self.erased.access)
                    .finish()
            }
        }
    };
}
common_methods!(MappedResource);
common_methods!(BatchMember);
