//! [`ClResource`], the application's handle on a GL object that is registered with OpenCL.

use super::registration::ClRegistration;
use super::{AcquiredResource, ClKind, GlObjectInfo, acquire_all};
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::graphics::{Access, kind};
use bytemuck::Pod;
use opencl3::command_queue::CommandQueue;
use opencl3::event::Event;
use std::marker::PhantomData;

/// A GL object that OpenCL can use. `K` is one of the types in [`kind`].
///
/// It belongs to GL, except between [`acquire`](Self::acquire) and the end of the guard. It may be
/// dropped on any thread: if its GL context is not current there, the next call that has the
/// context unregisters it.
///
/// A resource is registered once, and then acquired and released for each frame:
///
/// ```no_run
/// # use cuda_interop::{Access, opencl::ClInterop};
/// # fn draw() {}
/// # fn run(cl: &ClInterop, vbo: u32) -> cuda_interop::Result<()> {
/// let queue = cl.new_queue()?;
/// let mut vertices = cl.register_buffer::<[f32; 4]>(vbo, Access::ReadWrite)?;
/// for _ in 0..100 {
///     let acquired = vertices.acquire(&queue, &[])?;
///     // Queue kernels that take `acquired.memory()` here.
///     acquired.release(&[])?;
///     draw();
/// }
/// vertices.unregister()
/// # }
/// ```
pub struct ClResource<K> {
    pub(super) registration: ClRegistration,
    kind: PhantomData<K>,
}

impl<K: ClKind> ClResource<K> {
    pub(super) fn new(registration: ClRegistration) -> Self {
        Self {
            registration,
            kind: PhantomData,
        }
    }

    /// Hands the object to OpenCL. Later commands in `queue`, in order or not, run after the GL
    /// commands issued so far and after `wait_list`. Without `cl_khr_gl_event`, this calls
    /// `glFinish`.
    ///
    /// An object that was resized since the last acquire is registered again; one with a new format
    /// is refused.
    ///
    /// ```no_run
    /// # use cuda_interop::kind::Buffer;
    /// # use cuda_interop::opencl::{ClResource, opencl3::command_queue::CommandQueue};
    /// # type Outcome = Result<(), Box<dyn std::error::Error>>;
    /// # fn clear(queue: &CommandQueue, counts: &mut ClResource<Buffer<u32>>) -> Outcome {
    /// let mut acquired = counts.acquire(queue, &[])?;
    /// let bytes = acquired.len() * size_of::<u32>();
    /// // SAFETY: the range is the buffer's, and the call leaves the object where it is.
    /// unsafe { queue.enqueue_fill_buffer(acquired.memory_mut()?, &[0], 0, bytes, &[])? };
    /// acquired.release(&[])?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - [`Error::NoGlContext`] or [`Error::WrongGlContext`] if the GL context is not current.
    /// - [`Error::InvalidArgument`] if `queue` belongs to another OpenCL context.
    /// - [`Error::FormatChanged`] if the image has been given another format.
    /// - Any error of registering, if the object has been deleted, resized or detached.
    /// - [`Error::OpenCl`] if [`clEnqueueAcquireGLObjects`] fails, as it does for an event of
    ///   another context.
    ///
    /// [`clEnqueueAcquireGLObjects`]: https://registry.khronos.org/OpenCL/sdk/3.0/docs/man/html/clEnqueueAcquireGLObjects.html
    #[doc(alias = "clEnqueueAcquireGLObjects")]
    pub fn acquire(
        &mut self,
        queue: &CommandQueue,
        wait_list: &[&Event],
    ) -> Result<AcquiredResource<'_, K>> {
        acquire_all(queue, self, wait_list).map(AcquiredResource::new)
    }

    /// What kernels may do with it.
    pub fn access(&self) -> Access {
        self.registration.access
    }

    /// Changes the access. If it differs, the next acquire registers the object again.
    pub fn set_access(&mut self, access: Access) -> Result<()> {
        if access != self.registration.access {
            self.detach()?;
            self.registration.access = access;
        }
        Ok(())
    }

    /// Lets go of the GL object until the next acquire, which registers it again.
    ///
    /// Call this before giving the object new storage. OpenCL leaves a memory object undefined
    /// after that, and new storage of the same size cannot be noticed. `glBufferSubData` and
    /// `glTexSubImage2D` need no such step.
    pub fn detach(&mut self) -> Result<()> {
        self.registration.detach()
    }

    /// Asks OpenCL for the type and name of the GL object, and for a texture's target and level. An
    /// object that was detached or resized is registered again for this.
    #[doc(alias = "clGetGLObjectInfo", alias = "clGetGLTextureInfo")]
    pub fn gl_object(&mut self) -> Result<GlObjectInfo> {
        let connection = self.registration.connection.clone();
        let memory = self.registration.refresh(connection.current_gl()?)?;
        GlObjectInfo::of(memory)
    }

    /// Like dropping it, but returns the error. If its GL context is not current, this fails, and
    /// the next call that has the context unregisters it.
    #[doc(alias = "clReleaseMemObject")]
    pub fn unregister(mut self) -> Result<()> {
        self.registration.close()
    }
}

impl<T: Pod> ClResource<kind::Buffer<T>> {
    /// The number of elements when it was last registered or acquired.
    #[expect(
        clippy::len_without_is_empty,
        reason = "a buffer without storage cannot be registered"
    )]
    pub fn len(&self) -> usize {
        let [bytes, ..] = self.registration.storage.extent;
        bytes / size_of::<T>()
    }
}

impl<T> ClResource<kind::Image<T>> {
    /// The width, the height, and the depth or number of layers, when it was last registered or
    /// acquired.
    pub fn size(&self) -> [usize; 3] {
        self.registration.storage.extent
    }
}

impl<K> std::fmt::Debug for ClResource<K> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let ClRegistration {
            storage, access, ..
        } = &self.registration;
        f.debug_struct("ClResource")
            .field("shape", storage)
            .field("access", access)
            .finish()
    }
}
