use super::Access;
use super::mapping::{self, ErasedResource};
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
    /// `erased` has just been mapped.
    pub(super) fn new(erased: &'a mut ErasedResource) -> Self {
        Self {
            erased,
            kind_on_this_thread: PhantomData,
        }
    }

    /// Like dropping it, but returns the error. Later graphics commands run after all work queued
    /// on the resource.
    ///
    /// Without its GL context this is an error, and the next call that has the context unmaps.
    #[doc(alias = "cuGraphicsUnmapResources")]
    pub fn unmap(self) -> Result<()> {
        mapping::unmap(self.erased)
    }
}

impl<K> Drop for MappedResource<'_, K> {
    fn drop(&mut self) {
        log_drop("unmap a resource", mapping::unmap(self.erased));
    }
}

/// One resource of a [`MappedBatch`](crate::MappedBatch). It lends what a [`MappedResource`] does;
/// the batch unmaps it.
pub struct BatchMember<'a, K> {
    pub(super) erased: &'a mut ErasedResource,
    kind_on_this_thread: PhantomData<*const K>,
}

impl<'a, K> BatchMember<'a, K> {
    /// `erased` stays mapped for `'a`.
    pub(super) fn new(erased: &'a mut ErasedResource) -> Self {
        Self {
            erased,
            kind_on_this_thread: PhantomData,
        }
    }
}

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
                    Err(Error::ReadOnly)
                } else {
                    Ok(())
                }
            }
        }

        impl<K> std::fmt::Debug for $guard<'_, K> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let ErasedResource { shape, access, .. } = &self.erased;
                f.debug_struct(stringify!($guard))
                    .field("shape", shape)
                    .field("access", access)
                    .finish()
            }
        }
    };
}
common_methods!(MappedResource);
common_methods!(BatchMember);
