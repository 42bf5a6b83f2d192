//! A graphics object that CUDA can use, as the user holds it between maps.

use super::backing::Backing;
use super::{Access, ErasedResource, Gate, ImageInfo, MappedResource, Transport, kind, map};
use crate::driver::{Context, Stream};
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::sys::CUgraphicsResource;
use bytemuck::Pod;
use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

/// A graphics object that CUDA can use. `K` is one of the types in [`kind`].
///
/// It belongs to the graphics API, except between [`map`](Self::map) and the end of the guard. It
/// is `Send` and `Sync`, and may be dropped on any thread: if its GL context is not current there,
/// the next call that has it unregisters. NVIDIA's
/// [graphics interoperability](https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__GRAPHICS.html)
/// defines what a map and an unmap order.
///
/// ```no_run
/// # use cuda_interop::{Access, GlInterop, Stream};
/// # fn run(gl: &GlInterop, stream: &Stream, buffer: u32) -> cuda_interop::Result<()> {
/// let mut counts = gl.register_buffer::<u32>(buffer, Access::WriteDiscard)?;
/// let mut mapped = counts.map(stream)?;
/// mapped.view_mut()?.fill(stream, 0)?;
/// mapped.unmap()?; // GL may use the buffer again.
///
/// # Ok(()) }
/// ```
#[doc(alias = "CUgraphicsResource")]
pub struct GraphicsResource<K> {
    /// What passes of launches keep for it. It lies beside `erased`, so that a pass can lend from it
    /// and still map the resource. It comes first because it refers to the resource's memory.
    pub(super) for_passes: Option<Box<dyn Any + Send + Sync>>,
    pub(super) erased: ErasedResource,
    kind: PhantomData<K>,
}

impl<K> GraphicsResource<K> {
    /// Makes a resource from a backing that refuses every shape that does not suit `K`. The caller
    /// has been admitted by `gate`.
    pub(crate) fn new(
        context: &Context,
        gate: &Arc<Gate>,
        backing: impl Backing + 'static,
        access: Access,
    ) -> Result<Self> {
        ErasedResource::new(context, gate, backing, access).map(Self::from_erased)
    }

    /// Gives a type to a resource whose shape is known to suit `K`.
    pub(crate) fn from_erased(erased: ErasedResource) -> Self {
        Self {
            for_passes: None,
            erased,
            kind: PhantomData,
        }
    }

    /// Attaches the graphics API's own name for the object, which that API's accessors read back.
    pub(crate) fn labelled(mut self, label: impl Any + Send + Sync) -> Self {
        self.erased.label = Some(Box::new(label));
        self
    }

    pub(crate) fn label<L: Any>(&self) -> Option<&L> {
        self.erased.label.as_ref()?.downcast_ref()
    }

    /// Whether it belongs to the graphics context of `gate`.
    pub(crate) fn is_behind(&self, gate: &Arc<Gate>) -> bool {
        self.erased.is_behind(gate)
    }

    /// Finishes an unmap that is owed and reads the object's size again, for a use by the graphics
    /// API.
    pub(crate) fn refresh(&mut self) -> Result<()> {
        self.erased.refresh(self.erased.access)
    }

    /// Hands the object to CUDA. Later work on it runs after the graphics commands issued so far.
    ///
    /// The host does not wait for those, unless the resource is [staged](Transport::Staged), an EGL
    /// image, or of a wgpu device that cannot export semaphores.
    ///
    /// An object that was resized since the last map is registered again. To map several resources,
    /// use [`map_all`](crate::map_all): a hand-over costs about the same for many as for one.
    ///
    /// # Errors
    /// - [`Error::NoGlContext`] or [`Error::WrongGlContext`] unless its GL context is current.
    /// - [`Error::WrongContext`] if `stream` is of another CUDA context.
    /// - [`Error::Capturing`] while `stream` is being captured into a graph.
    /// - [`Error::NoSuchObject`], [`Error::NoStorage`], [`Error::FormatChanged`],
    ///   [`Error::ElementSize`] or [`Error::TooLarge`] if the object was deleted, or given storage
    ///   that no longer suits the resource.
    /// - [`Error::Graphics`] if a submission to Vulkan or wgpu fails.
    /// - [`Error::Driver`] if the driver fails.
    #[doc(alias = "cuGraphicsMapResources")]
    pub fn map(&mut self, stream: &Stream) -> Result<MappedResource<'_, K>> {
        map::map(&mut self.erased, stream)?;
        Ok(MappedResource::new(&mut self.erased))
    }

    /// What CUDA may do with it while it is mapped.
    pub fn access(&self) -> Access {
        self.erased.access
    }

    /// Changes the access of later maps. Leaving the narrow access that it was registered with
    /// registers it again.
    #[doc(alias = "cuGraphicsResourceSetMapFlags")]
    pub fn set_access(&mut self, access: Access) -> Result<()> {
        self.erased.refresh(access)
    }

    /// Lets go of the graphics object until the next map, which registers it again at a cost of
    /// about a millisecond.
    ///
    /// Call this before giving a texture new storage: while one is registered, NVIDIA's GL refuses
    /// `glTexImage2D` and a new base level with `GL_INVALID_OPERATION`, and keeps the old size and
    /// pixels. `glTexSubImage2D`, `glBufferData` and `glRenderbufferStorage` need no such step.
    pub fn detach(&mut self) -> Result<()> {
        self.for_passes = None;
        self.erased.detach()
    }

    /// How its memory reached CUDA when it was last registered or mapped.
    ///
    /// A GL object is [staged](Transport::Staged) for as long as the driver cannot share it
    /// rightly, so new storage can change the answer.
    pub fn transport(&self) -> Transport {
        crate::util::lock(&self.erased.backing).transport()
    }

    /// The CUDA context that it belongs to.
    pub fn context(&self) -> &Context {
        self.erased.tracked.context()
    }

    /// The driver's handle, if it is registered with the driver. It changes when the object is
    /// registered again.
    pub fn as_raw(&self) -> Option<CUgraphicsResource> {
        self.erased.raw()
    }

    /// Like dropping it, but returns the error.
    ///
    /// # Errors
    /// Without its GL context, or while a stream that used it is being captured into a graph, it
    /// fails as [`map`](Self::map) does. A later call then finishes the work.
    #[doc(alias = "cuGraphicsUnregisterResource")]
    pub fn unregister(mut self) -> Result<()> {
        self.erased.close()
    }
}

impl<T: Pod> GraphicsResource<kind::Buffer<T>> {
    /// The number of elements when it was last registered or mapped.
    #[expect(
        clippy::len_without_is_empty,
        reason = "a buffer without storage cannot be registered"
    )]
    pub fn len(&self) -> usize {
        self.erased.shape.bytes() / size_of::<T>()
    }
}

impl<T> GraphicsResource<kind::Image<T>> {
    /// The image's size and format when it was last registered or mapped.
    pub fn info(&self) -> ImageInfo {
        *self.erased.shape.image()
    }
}

impl<K> std::fmt::Debug for GraphicsResource<K> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("GraphicsResource")
            .field("shape", &self.erased.shape)
            .field("access", &self.erased.access)
            .finish()
    }
}
