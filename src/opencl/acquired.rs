//! The guards that lend a resource's memory object.

use super::registration::ClRegistration;
use super::{AcquiredBatch, ClResource};
use crate::error::{Error, Result};
use crate::graphics::{Access, kind};
use crate::util::{PRIVATE, Private};
use bytemuck::Pod;
use opencl3::event::Event;
use opencl3::memory::{Buffer, ClMem, Image};
use opencl3::types::cl_mem;
use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

/// The kinds of resource in [`kind`], each with the opencl3 type of its memory object.
///
/// The trait is sealed: its hidden method cannot be called or implemented elsewhere.
pub trait ClKind {
    /// What a guard lends.
    type Memory: ClMem;

    #[doc(hidden)]
    fn wrap(_: Private, memory: cl_mem) -> Self::Memory;
}

impl<T> ClKind for kind::Buffer<T> {
    type Memory = Buffer<T>;

    fn wrap(_: Private, memory: cl_mem) -> Buffer<T> {
        Buffer::new(memory)
    }
}

impl<T> ClKind for kind::Image<T> {
    type Memory = Image;

    fn wrap(_: Private, memory: cl_mem) -> Image {
        Image::new(memory)
    }
}

/// What both guards lend: the memory object as opencl3's type, and what they tell about it.
struct LentMemory<K: ClKind> {
    /// This is never dropped. opencl3 would release the memory object, whose only reference belongs
    /// to the registration.
    memory: ManuallyDrop<K::Memory>,
    access: Access,
    extent: [usize; 3],
}

impl<K: ClKind> LentMemory<K> {
    fn new(registration: &ClRegistration) -> Self {
        let memory = registration
            .state
            .memory
            .expect("an acquired resource has a memory object");
        Self {
            memory: ManuallyDrop::new(K::wrap(PRIVATE, memory.raw())),
            access: registration.access,
            extent: registration.storage.extent,
        }
    }
}

/// A resource that belongs to OpenCL for now, and the only way to its memory object. Dropping it
/// releases the resource.
///
/// It cannot be sent to another thread, because the release needs the GL context.
/// [`ClResource::acquire`] returns it, and has an example.
#[must_use = "dropping the guard releases the resource"]
pub struct AcquiredResource<'a, K: ClKind> {
    lent: LentMemory<K>,
    batch: AcquiredBatch<&'a mut ClResource<K>>,
}

impl<'a, K: ClKind> AcquiredResource<'a, K> {
    pub(super) fn new(batch: AcquiredBatch<&'a mut ClResource<K>>) -> Self {
        Self {
            lent: LentMemory::new(&batch.resources.registration),
            batch,
        }
    }

    /// The event of the acquire. Commands on other queues must wait for it.
    pub fn event(&self) -> &Event {
        self.batch.event()
    }

    /// Hands the object back to GL, after everything in the queue and after `wait_list`. Put the
    /// events of commands on other queues there. GL commands issued from now on see what OpenCL
    /// wrote.
    ///
    /// Without `cl_khr_gl_event` the host waits for the release, so a user event must be set
    /// before, or by another thread. If the wait list is refused, the object is still released,
    /// without it. If the GL context is not current, that is an error, and the next call that has
    /// it releases the object.
    ///
    /// # Errors
    /// - [`Error::NoGlContext`] or [`Error::WrongGlContext`] if the GL context is not current.
    /// - [`Error::OpenCl`] if [`clEnqueueReleaseGLObjects`] fails, or the wait for it does.
    ///
    /// [`clEnqueueReleaseGLObjects`]: https://registry.khronos.org/OpenCL/sdk/3.0/docs/man/html/clEnqueueReleaseGLObjects.html
    #[doc(alias = "clEnqueueReleaseGLObjects")]
    pub fn release(self, wait_list: &[&Event]) -> Result<Event> {
        self.batch.release(wait_list)
    }
}

/// One resource of an [`AcquiredBatch`]. It lends what an [`AcquiredResource`] does, and releases
/// nothing.
pub struct AcquiredMember<'a, K: ClKind> {
    lent: LentMemory<K>,
    /// Borrows the batch, and keeps the member on the batch's thread.
    batch: PhantomData<(&'a mut (), *const ())>,
}

impl<'a, K: ClKind> AcquiredMember<'a, K> {
    pub(super) fn new(registration: &'a ClRegistration) -> Self {
        Self {
            lent: LentMemory::new(registration),
            batch: PhantomData,
        }
    }
}

/// Gives each of these guards the methods that they have in common. Each has a field `lent`.
macro_rules! guard_methods {
    ($($guard:ident),*) => {$(
        impl<K: ClKind> $guard<'_, K> {
            /// The memory object, for kernel arguments and for commands that read it.
            ///
            /// A kernel remembers its arguments. Launching it again after the release, with this
            /// one still set, breaks the contract of that `unsafe` launch.
            pub fn memory(&self) -> &K::Memory {
                &self.lent.memory
            }

            /// The memory object, for opencl3's commands that write it. Refused under
            /// [`Access::ReadOnly`].
            ///
            /// # Safety
            /// The object is not moved out of the reference, as by `mem::swap`, nor assigned to.
            pub unsafe fn memory_mut(&mut self) -> Result<&mut K::Memory> {
                if self.lent.access == Access::ReadOnly {
                    return Err(Error::ReadOnly);
                }
                Ok(&mut self.lent.memory)
            }
        }

        impl<T: Pod> $guard<'_, kind::Buffer<T>> {
            /// The number of elements.
            #[allow(
                clippy::len_without_is_empty,
                reason = "a buffer without storage cannot be acquired"
            )]
            pub fn len(&self) -> usize {
                let [bytes, ..] = self.lent.extent;
                bytes / size_of::<T>()
            }
        }

        impl<T> $guard<'_, kind::Image<T>> {
            /// The width, the height, and the depth or number of layers.
            pub fn size(&self) -> [usize; 3] {
                self.lent.extent
            }
        }

        impl<K: ClKind> fmt::Debug for $guard<'_, K> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($guard))
                    .field("access", &self.lent.access)
                    .finish_non_exhaustive()
            }
        }
    )*};
}
guard_methods!(AcquiredResource, AcquiredMember);
