//! [`ClInterop`], which connects a GL context to OpenCL and registers its objects.

use super::call::{create, failed};
use super::connection::Connection;
use super::object::{ImageLevel, SharedGlObject};
use super::platforms::try_platforms;
use super::registration::ClRegistration;
use super::{ClResource, CubeFace};
use crate::error::{Error, Result};
use crate::format::Texel;
use crate::graphics::{Access, kind};
use crate::opengl::GlTarget;
use crate::opengl::buffer::GlBuffer;
use crate::opengl::context::GlContext;
use crate::opengl::storage::ImageName;
use bytemuck::Pod;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::Device;
use std::ffi::{CStr, c_void};
use std::sync::Arc;

/// The link between one OpenGL context and OpenCL. Clones are cheap.
///
/// It works with OpenGL 3.3 and OpenGL ES 3.0 or later, under GLX, WGL and EGL, as far as the
/// OpenCL driver does. Each call checks that its GL context is current, and leaves the GL state as
/// it was.
///
/// ```no_run
/// # use cuda_interop::{Access, GlTarget, opencl::ClInterop};
/// # use glutin::display::{Display, GlDisplay};
/// # fn run(display: &Display, buffer: u32, texture: u32) -> cuda_interop::Result<()> {
/// // SAFETY: this program keeps to the rules of `ClInterop::new`.
/// let cl = unsafe { ClInterop::new(|name| display.get_proc_address(name))? };
/// let queue = cl.new_queue()?;
/// let vertices = cl.register_buffer::<[f32; 4]>(buffer, Access::WriteDiscard)?;
/// let heights = cl.register_image::<f32>(GlTarget::Texture2D, texture, 0, Access::ReadOnly)?;
/// # Ok(()) }
/// ```
///
/// The [module's example](super) goes on to launch a kernel.
#[derive(Clone)]
pub struct ClInterop {
    pub(super) connection: Arc<Connection>,
}

impl ClInterop {
    /// Connects the current GL context to the first OpenCL device that shares with it. A platform
    /// that does not list `cl_khr_gl_sharing` is tried too, if it is from GL's vendor or lists
    /// another GL extension. If none shares, the error says for each why not.
    ///
    /// # Errors
    /// - [`Error::NoGlContext`] if no GL context is current on this thread.
    /// - [`Error::InvalidArgument`] if `loader` misses a core function, or changes the current
    ///   context.
    /// - [`Error::Unsupported`] if the GL context is too old, if the OpenCL library does not load,
    ///   or if no platform shares with the context.
    /// - [`Error::OpenCl`] if no platform is installed.
    ///
    /// # Safety
    /// - `loader` returns the functions of the current GL context, or null for those that it lacks.
    /// - The program does not use, resize or delete a GL object while OpenCL has acquired it.
    /// - It calls [`ClResource::detach`] before it gives a registered object new storage of the
    ///   same size.
    /// - It drops the queues, kernels and events of [`context`](Self::context) before it destroys
    ///   the GL context.
    /// - Its logger and its GL debug callback neither call this crate nor change the current GL
    ///   context.
    #[doc(alias = "clCreateContext")]
    pub unsafe fn new(loader: impl FnMut(&CStr) -> *const c_void) -> Result<Self> {
        // SAFETY: the caller vouches for the loader.
        let (gl, gate) = unsafe { GlContext::connect(loader)? };
        gate.admit()?;
        let mut found = try_platforms(1, |platform| {
            let devices = platform.sharing_devices(gl.current()?)?;
            Connection::on_any(&gl, &gate, devices)
        })?;
        Ok(Self {
            connection: Arc::new(found.remove(0)),
        })
    }

    /// The devices that can share with the current GL context, over all platforms. There is at
    /// least one: otherwise it fails as [`new`](Self::new) does.
    ///
    /// ```no_run
    /// # use cuda_interop::opencl::ClInterop;
    /// # use std::ffi::{CStr, c_void};
    /// # fn run(loader: fn(&CStr) -> *const c_void) -> cuda_interop::Result<()> {
    /// // SAFETY: this program keeps to the rules of `ClInterop::new`.
    /// let cl = unsafe {
    ///     let devices = ClInterop::find_devices(loader)?;
    ///     let largest = devices
    ///         .into_iter()
    ///         .max_by_key(|device| device.global_mem_size().unwrap_or(0));
    ///     ClInterop::with_device(loader, largest.unwrap())?
    /// };
    /// # Ok(()) }
    /// ```
    ///
    /// # Safety
    /// `loader` is as for `new`.
    #[doc(alias = "clGetGLContextInfoKHR")]
    pub unsafe fn find_devices(loader: impl FnMut(&CStr) -> *const c_void) -> Result<Vec<Device>> {
        // SAFETY: the caller vouches for the loader.
        let (gl, gate) = unsafe { GlContext::connect(loader)? };
        gate.admit()?;
        let by_platform = try_platforms(usize::MAX, |platform| {
            platform.sharing_devices(gl.current()?)
        })?;
        Ok(by_platform.concat())
    }

    /// Like [`new`](Self::new), on one of [`find_devices`](Self::find_devices).
    ///
    /// # Safety
    /// As for `new`, and `device` came from OpenCL.
    pub unsafe fn with_device(
        loader: impl FnMut(&CStr) -> *const c_void,
        device: Device,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the loader.
        let (gl, gate) = unsafe { GlContext::connect(loader)? };
        gate.admit()?;
        Ok(Self {
            connection: Arc::new(Connection::new(&gl, &gate, device)?),
        })
    }

    /// The OpenCL context that resources are registered with.
    pub fn context(&self) -> &Context {
        &self.connection.context
    }

    /// The context's one device.
    pub fn device(&self) -> Device {
        self.connection.device
    }

    /// Whether the driver has `cl_khr_gl_event`. Without it, the host waits in each acquire and
    /// release.
    pub fn has_gl_event(&self) -> bool {
        self.connection.has_gl_event
    }

    /// Makes an in-order queue. Any other queue of [`context`](Self::context) works as well.
    #[doc(alias = "clCreateCommandQueue")]
    pub fn new_queue(&self) -> Result<CommandQueue> {
        let dimensions = self
            .device()
            .max_work_item_dimensions()
            .map_err(failed("clGetDeviceInfo"))?;
        let queue = create!(clCreateCommandQueue(
            self.context().get(),
            self.device().id(),
            0
        ))?;
        Ok(CommandQueue::new(queue, dimensions))
    }

    /// Registers a GL buffer, given as a `u32` or a `NonZeroU32`, whose size is a whole number of
    /// `T`.
    ///
    /// A kernel may not write under [`Access::ReadOnly`], nor read under [`Access::WriteDiscard`].
    /// Drop the resource before you delete the buffer: a new buffer may get its name, and cannot be
    /// told from it.
    ///
    /// # Errors
    /// - [`Error::NoGlContext`] or [`Error::WrongGlContext`] if the GL context is not current.
    /// - [`Error::AlreadyRegistered`] if the buffer has a resource already, for OpenCL or for CUDA.
    /// - [`Error::NoSuchObject`] if there is no such buffer, and [`Error::NoStorage`] if it is
    ///   empty.
    /// - [`Error::ElementSize`] if its size is not a whole number of `T`.
    /// - [`Error::OpenCl`] if [`clCreateFromGLBuffer`] fails.
    /// - [`Error::Unsupported`] if OpenCL sees another size than GL does.
    ///
    /// [`clCreateFromGLBuffer`]: https://registry.khronos.org/OpenCL/sdk/3.0/docs/man/html/clCreateFromGLBuffer.html
    #[doc(alias = "clCreateFromGLBuffer")]
    pub fn register_buffer<T: Pod>(
        &self,
        name: impl Into<u32>,
        access: Access,
    ) -> Result<ClResource<kind::Buffer<T>>> {
        let name = name.into();
        let gl = self.connection.current_gl()?;
        let buffer = SharedGlObject::Buffer(
            GlBuffer::claim(&self.connection.gl, name)?,
            kind::Buffer::<T>::REQUIREMENTS,
        );
        ClRegistration::new(&self.connection, gl, buffer, access).map(ClResource::new)
    }

    /// Registers a renderbuffer, or one level of a texture, whose texels are `T`: `GL_RGBA8` is
    /// `[u8; 4]`, `GL_R32F` is `f32`, and so on. For a cube map, use
    /// [`register_cube_face`](Self::register_cube_face).
    ///
    /// `level` is GL's number for it, and 0 for a renderbuffer. Each level may have a resource of
    /// its own. The rules of [`register_buffer`](Self::register_buffer) hold here too. On NVIDIA's
    /// driver, an array texture must have just one level, the base level must be 0, and a view must
    /// start at the first layer and level.
    ///
    /// ```no_run
    /// # use cuda_interop::{Access, GlTarget, opencl::ClInterop};
    /// # fn run(cl: &ClInterop, texture: u32) -> cuda_interop::Result<()> {
    /// let full = cl.register_image::<[u8; 4]>(GlTarget::Texture2D, texture, 0, Access::ReadOnly)?;
    /// let half =
    ///     cl.register_image::<[u8; 4]>(GlTarget::Texture2D, texture, 1, Access::WriteDiscard)?;
    /// assert_eq!(half.size()[0], 1.max(full.size()[0] / 2));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - [`Error::NoGlContext`] or [`Error::WrongGlContext`] if the GL context is not current.
    /// - [`Error::InvalidArgument`] for a cube map, or a level that the image lacks.
    /// - [`Error::AlreadyRegistered`] if the level has a resource already, or if the image has one
    ///   for CUDA or for another connection.
    /// - [`Error::NoSuchObject`] if there is no such image, and [`Error::NoStorage`] if it is
    ///   empty.
    /// - [`Error::WrongTarget`] if the texture is not of `target`.
    /// - [`Error::TexelMismatch`] if its texels are not `T` in OpenCL.
    /// - [`Error::Unsupported`] for a multisampled renderbuffer, a texture on OpenGL ES 3.0, or an
    ///   array that the driver cannot share; or if OpenCL sees another size than GL does.
    /// - [`Error::OpenCl`] if the driver refuses the image. [`clCreateFromGLTexture`] lists the
    ///   reasons.
    ///
    /// [`clCreateFromGLTexture`]: https://registry.khronos.org/OpenCL/sdk/3.0/docs/man/html/clCreateFromGLTexture.html
    #[doc(alias = "clCreateFromGLTexture", alias = "clCreateFromGLRenderbuffer")]
    #[doc(alias = "clCreateFromGLTexture2D", alias = "clCreateFromGLTexture3D")]
    pub fn register_image<T: Texel>(
        &self,
        target: GlTarget,
        name: impl Into<u32>,
        level: usize,
        access: Access,
    ) -> Result<ClResource<kind::Image<T>>> {
        if target == GlTarget::CubeMap {
            return Err(Error::invalid(
                "OpenCL shares a cube map face by face. Use `ClInterop::register_cube_face`",
            ));
        }
        let image = ImageName {
            target,
            name: name.into(),
        };
        self.register_level(image, None, level, access)
    }

    /// Like [`register_image`](Self::register_image), for one face of a cube map, which OpenCL sees
    /// as a 2D image.
    #[doc(alias = "clCreateFromGLTexture", alias = "clCreateFromGLTexture2D")]
    pub fn register_cube_face<T: Texel>(
        &self,
        face: CubeFace,
        name: impl Into<u32>,
        level: usize,
        access: Access,
    ) -> Result<ClResource<kind::Image<T>>> {
        let image = ImageName {
            target: GlTarget::CubeMap,
            name: name.into(),
        };
        self.register_level(image, Some(face), level, access)
    }

    /// Registers one level of `image`, or of its `face` if it is a cube map.
    fn register_level<T: Texel>(
        &self,
        image: ImageName,
        face: Option<CubeFace>,
        level: usize,
        access: Access,
    ) -> Result<ClResource<kind::Image<T>>> {
        let gl = self.connection.current_gl()?;
        let part = ImageLevel::claim(&self.connection, image, face, level, T::FORMAT)?;
        ClRegistration::new(&self.connection, gl, SharedGlObject::Image(part), access)
            .map(ClResource::new)
    }
}

impl std::fmt::Debug for ClInterop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ClInterop")
            .field("device", &self.device())
            .field("has_gl_event", &self.has_gl_event())
            .finish_non_exhaustive()
    }
}
