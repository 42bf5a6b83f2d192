//! [`GlInterop`], which connects a GL context to CUDA and registers its objects.

use super::buffer::GlBuffer;
use super::context::GlContext;
use super::image::GlImage;
use super::options::GlOptions;
use super::target::GlTarget;
use crate::diagnosis::{explain, without_staging_cure};
use crate::driver::{Context, Device};
#[cfg(doc)]
use crate::error::Error;
use crate::error::{ErrorCode, Result};
use crate::format::Texel;
use crate::graphics::kind::Requirements;
use crate::graphics::{
    Access, DeviceList, Gate, GraphicsResource, Registrable, Stageable, Staged, Staging, Switching,
    Transport, kind,
};
use crate::sys;
use crate::texture::ImageUse;
use crate::util::report;
use bytemuck::Pod;
use std::ffi::{CStr, c_void};
use std::sync::Arc;

/// The link between one OpenGL context and CUDA. Clones are cheap, and its resources and rings may
/// outlive it.
///
/// It works with OpenGL 3.3 and OpenGL ES 3.0 or later, under EGL, GLX and WGL. Each call checks
/// that its GL context is current, and leaves the GL state as it was. NVIDIA describes the
/// driver's side under [OpenGL Interoperability][nvidia].
///
/// ```no_run
/// # use cuda_interop::{Access, GlInterop, GlTarget, ImageUse};
/// # use glutin::display::{Display, GlDisplay};
/// # fn run(display: &Display, buffer: u32, texture: u32) -> cuda_interop::Result<()> {
/// // SAFETY: this program does not use a GL object while CUDA has it mapped.
/// let gl = unsafe { GlInterop::new(|name| display.get_proc_address(name))? };
/// let vertices = gl.register_buffer::<[f32; 4]>(buffer, Access::WriteDiscard)?;
/// let image = gl.register_image::<[u8; 4]>(
///     GlTarget::Texture2D,
///     texture,
///     Access::ReadWrite,
///     ImageUse::SURFACE,
/// )?;
/// # Ok(()) }
/// ```
///
/// [nvidia]: https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__GL.html
#[derive(Clone)]
pub struct GlInterop {
    pub(super) context: Arc<GlContext>,
    pub(super) gate: Arc<Gate>,
    cuda: Context,
    transport: Transport,
    #[cfg(feature = "vulkan")]
    pub(super) may_use_vulkan: bool,
}

impl GlInterop {
    /// Connects the current GL context to the primary CUDA context of the GPU that runs it.
    ///
    /// # Errors
    /// - [`Error::DriverNotFound`] if NVIDIA's driver does not load.
    /// - [`Error::NoGlContext`] if no GL context is current on this thread.
    /// - [`Error::Unsupported`] if the context is older than OpenGL 3.3 or OpenGL ES 3.0.
    /// - [`Error::InvalidArgument`] if `loader` misses a core function, or changes the current
    ///   context.
    /// - [`Error::Driver`] if the driver does not start, or CUDA cannot share with the context, as
    ///   when GL runs on another vendor's GPU. The message includes what
    ///   [`diagnose`](crate::diagnose) finds.
    ///
    /// # Safety
    /// - `loader` returns the functions of the current GL context, or null for those that it lacks.
    /// - The program does not use, resize or delete a GL object while CUDA has it mapped. After a
    ///   forgotten guard or a failed unmap, that lasts until the resource is next mapped, detached
    ///   or unregistered.
    /// - It reads and writes a ring's objects only during their [`Frame`](crate::Frame), and
    ///   neither resizes nor deletes them.
    /// - Its logger and its GL debug callback neither call this crate nor change the current GL or
    ///   CUDA context.
    pub unsafe fn new(loader: impl FnMut(&CStr) -> *const c_void) -> Result<Self> {
        // SAFETY: the caller's promises are the same.
        unsafe { Self::with_options(loader, GlOptions::new()) }
    }

    /// Like [`new`](Self::new), with settings. With [`Staging::Fallback`] the same program also
    /// runs where CUDA cannot share with GL.
    ///
    /// # Errors
    /// As for `new`, except that a context that CUDA cannot share with is an error only under
    /// [`Staging::Never`].
    ///
    /// # Safety
    /// As for `new`.
    pub unsafe fn with_options(
        loader: impl FnMut(&CStr) -> *const c_void,
        options: GlOptions,
    ) -> Result<Self> {
        // SAFETY: the caller's promises are the same.
        unsafe { Self::connect(loader, options, None) }
    }

    /// Like [`with_options`](Self::with_options), in a given CUDA context, such as the one that
    /// FFmpeg or GStreamer has made. The primary context is not started.
    ///
    /// # Errors
    /// As for `with_options`, and [`Error::InvalidArgument`] if GL runs on another of CUDA's GPUs
    /// than `cuda`, unless it is [always staged](Staging::Always).
    ///
    /// # Safety
    /// As for [`new`](Self::new).
    pub unsafe fn in_context(
        loader: impl FnMut(&CStr) -> *const c_void,
        options: GlOptions,
        cuda: &Context,
    ) -> Result<Self> {
        // SAFETY: the caller's promises are the same.
        unsafe { Self::connect(loader, options, Some(cuda)) }
    }

    /// Connects to the `given` context, or else to a primary one.
    ///
    /// # Safety
    /// As for `new`.
    unsafe fn connect(
        loader: impl FnMut(&CStr) -> *const c_void,
        options: GlOptions,
        given: Option<&Context>,
    ) -> Result<Self> {
        crate::driver::initialise()?;
        // SAFETY: the caller vouches for the loader.
        let (context, gate) = unsafe { GlContext::connect(loader)? };
        gate.admit()?;
        let (transport, cuda) = match sharing_devices(options.staging)? {
            Some(devices) => (
                Transport::Registered,
                Context::for_sharing(given, &devices)?,
            ),
            None => (
                Transport::Staged,
                Context::for_staging(given, options.staging_device)?,
            ),
        };
        Ok(Self {
            context,
            gate,
            cuda,
            transport,
            #[cfg(feature = "vulkan")]
            may_use_vulkan: !options.avoids_vulkan,
        })
    }

    /// How the resources that it registers reach CUDA. One that the driver cannot share rightly is
    /// staged all the same, as its own [`transport`](GraphicsResource::transport) tells.
    pub fn transport(&self) -> Transport {
        self.transport
    }

    /// The CUDA context that resources are registered with.
    pub fn cuda(&self) -> &Context {
        &self.cuda
    }

    /// The CUDA devices that run this GL context.
    #[doc(alias = "cuGLGetDevices")]
    pub fn devices(&self, list: DeviceList) -> Result<Vec<Device>> {
        self.gate.admit()?;
        gl_devices(list).map_err(explain)
    }

    /// Registers a GL buffer, given as a `u32` or a `NonZeroU32` (`.0` of glow's), whose size is a
    /// whole number of `T`.
    ///
    /// The driver cannot rightly share a buffer with a `READ` usage hint, client or sparse storage,
    /// persistent storage for reading, or a persistent mapping. Such a buffer is
    /// [staged](Transport::Staged), which is slower, and a warning is logged.
    ///
    /// Drop the resource before you delete the buffer: a new buffer may get its name, and cannot be
    /// told from it.
    ///
    /// # Errors
    /// - [`Error::NoGlContext`] or [`Error::WrongGlContext`] if this GL context is not current.
    /// - [`Error::AlreadyRegistered`] if the buffer has a resource already.
    /// - [`Error::NoSuchObject`] if there is no such buffer, and [`Error::NoStorage`] if it is
    ///   empty.
    /// - [`Error::ElementSize`] if its size is not a whole number of `T`.
    /// - [`Error::TooLarge`] if it has 4 GiB or more.
    /// - [`Error::Driver`] if the driver refuses it.
    #[doc(alias = "cuGraphicsGLRegisterBuffer")]
    pub fn register_buffer<T: Pod>(
        &self,
        name: impl Into<u32>,
        access: Access,
    ) -> Result<GraphicsResource<kind::Buffer<T>>> {
        let name = name.into();
        self.gate.admit()?;
        let buffer = GlBuffer::claim(&self.context, name)?;
        let resource = self.resource(buffer, kind::Buffer::<T>::REQUIREMENTS, access)?;
        Ok(resource.labelled(GlLabel { name, target: None }))
    }

    /// Registers a texture or a renderbuffer whose texels are `T` in CUDA. `name` is a `u32` or a
    /// `NonZeroU32`, as for a buffer.
    ///
    /// It may stay attached to a framebuffer. On OpenGL ES, textures need version 3.1.
    ///
    /// `GL_RGBA8` is `[u8; 4]`, `GL_R32F` is `f32`, and so on. CUDA has no three-channel images, so
    /// `GL_RGB8` is `[u8; 4]` too. Depth, packed, compressed and signed normalised formats are
    /// refused. A texture that the driver would map wrongly, such as a view of a later layer, is
    /// copied instead, as its [`transport`](GraphicsResource::transport) tells.
    ///
    /// To give the texture new storage later, first call [`GraphicsResource::detach`]. Drop the
    /// resource before you delete the object: a new one may get its name, and cannot be told from
    /// it.
    ///
    /// # Errors
    /// - [`Error::NoGlContext`] or [`Error::WrongGlContext`] if this GL context is not current.
    /// - [`Error::AlreadyRegistered`] if the image has a resource already.
    /// - [`Error::NoSuchObject`] if there is no such image, and [`Error::NoStorage`] if it is
    ///   empty.
    /// - [`Error::WrongTarget`] if the texture is not of `target`.
    /// - [`Error::UnsupportedFormat`] if CUDA cannot use its format, and [`Error::TexelMismatch`]
    ///   if its texels are not `T`.
    /// - [`Error::Unsupported`] for a multisampled renderbuffer, a texture with a border, and any
    ///   texture on OpenGL ES 3.0.
    /// - [`Error::InvalidArgument`] if the faces of a cube map differ, or if `uses` does not suit
    ///   the image.
    /// - [`Error::Driver`] if the driver refuses it.
    #[doc(alias = "cuGraphicsGLRegisterImage")]
    pub fn register_image<T: Texel>(
        &self,
        target: GlTarget,
        name: impl Into<u32>,
        access: Access,
        uses: ImageUse,
    ) -> Result<GraphicsResource<kind::Image<T>>> {
        let name = name.into();
        self.gate.admit()?;
        let image = GlImage::claim(&self.context, target, name, T::FORMAT, uses)?;
        let resource = self.resource(image, kind::Image::<T>::REQUIREMENTS, access)?;
        Ok(resource.labelled(GlLabel {
            name,
            target: Some(target),
        }))
    }

    /// Makes a resource of `object` on this connection's transport. The gate must have admitted the
    /// call.
    pub(super) fn resource<K>(
        &self,
        object: impl Registrable + Stageable + 'static,
        requirements: Requirements,
        access: Access,
    ) -> Result<GraphicsResource<K>> {
        let Self { cuda, gate, .. } = self;
        let object = Arc::new(object);
        match self.transport {
            Transport::Staged => {
                GraphicsResource::new(cuda, gate, Staged::new(cuda, object, requirements), access)
            }
            _ => GraphicsResource::new(
                cuda,
                gate,
                Switching::new(cuda, object, requirements),
                access,
            ),
        }
    }
}

/// How GL knows a resource's object. The resource carries it for the accessors below, since
/// `graphics` itself knows nothing of GL.
struct GlLabel {
    name: u32,
    /// `None` for a buffer.
    target: Option<GlTarget>,
}

impl<K> GraphicsResource<K> {
    /// The name of its GL object, if it has one.
    pub fn gl_name(&self) -> Option<u32> {
        self.label::<GlLabel>().map(|label| label.name)
    }
}

impl<T> GraphicsResource<kind::Image<T>> {
    /// The target of its GL object, if it has one.
    pub fn gl_target(&self) -> Option<GlTarget> {
        self.label::<GlLabel>()?.target
    }

    /// The internal format of its GL object, such as `GL_RGBA8`, if it has one.
    pub fn gl_format(&self) -> Option<u32> {
        self.gl_target().map(|_| self.info().native_format)
    }
}

/// The CUDA devices that share memory with the current GL context, or `None` if `staging` says to
/// copy through the host. The reason for that is logged.
fn sharing_devices(staging: Staging) -> Result<Option<Vec<Device>>> {
    if staging == Staging::Always {
        report!(
            info,
            "CUDA and GL exchange data through host memory, as `Staging::Always` asks"
        );
        return Ok(None);
    }
    let error = match gl_devices(DeviceList::All) {
        Ok(devices) => return Ok(Some(devices)),
        Err(error) => error,
    };
    // After a kernel's fault every CUDA call fails, so staging would not help.
    let is_kernel_fault = error.code().is_some_and(ErrorCode::is_kernel_fault);
    if staging != Staging::Fallback || is_kernel_fault {
        return Err(explain(error));
    }
    report!(
        warn,
        "CUDA and GL exchange data through host memory, which is slow, because {}",
        without_staging_cure(&error)
    );
    Ok(None)
}

/// The CUDA devices that run the current GL context. There is at least one, or it fails.
fn gl_devices(list: DeviceList) -> Result<Vec<Device>> {
    let list = match list {
        DeviceList::All => sys::CU_GL_DEVICE_LIST_ALL,
        DeviceList::CurrentFrame => sys::CU_GL_DEVICE_LIST_CURRENT_FRAME,
        DeviceList::NextFrame => sys::CU_GL_DEVICE_LIST_NEXT_FRAME,
    };
    Ok(sys::query::gl_devices(list)?
        .into_iter()
        .map(Device)
        .collect())
}

impl std::fmt::Debug for GlInterop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("GlInterop")
            .field("cuda", &self.cuda)
            .field("transport", &self.transport)
            .finish_non_exhaustive()
    }
}
