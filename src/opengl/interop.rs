use super::buffer::GlBuffer;
use super::context::GlContext;
use crate::graphics::{Gate, Registered};
use crate::sys::{self, output};
use crate::{Access, Context, Device, Error, ErrorCode, GraphicsResource, Result, kind};
use bytemuck::Pod;
use std::ffi::{CStr, c_void};
use std::sync::Arc;

/// The link between one OpenGL context and CUDA. Clones are cheap.
///
/// It works with OpenGL 3.3 and OpenGL ES 3.0 or later, under EGL, GLX and WGL. Each call checks that its GL context is
/// current, and leaves the GL state as it was.
#[derive(Clone)]
pub struct GlInterop {
    context: Arc<GlContext>,
    gate: Arc<Gate>,
    cuda: Context,
}

/// Which of a GL context's GPUs to list. They differ only when several GPUs render alternate frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "CUGLDeviceList")]
pub enum DeviceList {
    /// All that the context uses.
    All,
    /// Those that render the current frame.
    CurrentFrame,
    /// Those that will render the next frame.
    NextFrame,
}

impl GlInterop {
    /// Connects the current GL context to the primary CUDA context of the GPU that runs it.
    ///
    /// # Safety
    /// - `loader` returns the functions of the current GL context, or null for those that it lacks.
    /// - The program does not use, resize or delete a GL object while CUDA has it mapped.
    pub unsafe fn new(loader: impl FnMut(&CStr) -> *const c_void) -> Result<Self> {
        sys::initialise()?;
        // SAFETY: the caller vouches for the loader.
        let (context, gate) = unsafe { GlContext::connect(loader)? };
        gate.enter()?;
        let device = gl_devices(DeviceList::All)?.first().copied();
        let device = device.ok_or_else(|| Error::driver("cuGLGetDevices_v2", ErrorCode::NO_DEVICE))?;
        Ok(Self { context, gate, cuda: device.primary_context()? })
    }

    /// The CUDA context that resources are registered with.
    pub fn cuda(&self) -> &Context {
        &self.cuda
    }

    /// The CUDA devices that run this GL context.
    #[doc(alias = "cuGLGetDevices")]
    pub fn devices(&self, list: DeviceList) -> Result<Vec<Device>> {
        self.gate.enter()?;
        gl_devices(list)
    }

    /// Registers a GL buffer, given as a `u32` or a `NonZeroU32`, whose size is a whole number of `T`.
    #[doc(alias = "cuGraphicsGLRegisterBuffer")]
    pub fn register_buffer<T: Pod>(
        &self,
        name: impl Into<u32>,
        access: Access,
    ) -> Result<GraphicsResource<kind::Buffer<T>>> {
        let name = name.into();
        self.gate.enter()?;
        let backing = Registered::new(GlBuffer::claim(&self.context, name)?, kind::Buffer::<T>::REQUIREMENTS);
        GraphicsResource::new(&self.cuda, &self.gate, backing, access)
    }
}

fn gl_devices(list: DeviceList) -> Result<Vec<Device>> {
    let list = match list {
        DeviceList::All => sys::CU_GL_DEVICE_LIST_ALL,
        DeviceList::CurrentFrame => sys::CU_GL_DEVICE_LIST_CURRENT_FRAME,
        DeviceList::NextFrame => sys::CU_GL_DEVICE_LIST_NEXT_FRAME,
    };
    let mut devices = [0; 32];
    // SAFETY: the capacity is the array's, and the other pointer is to a live integer.
    let count =
        output(|count| unsafe { sys::cuGLGetDevices_v2(count, devices.as_mut_ptr(), devices.len() as u32, list) })?;
    Ok(devices.into_iter().take(count as usize).map(Device).collect())
}

impl std::fmt::Debug for GlInterop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("GlInterop").field("cuda", &self.cuda).finish_non_exhaustive()
    }
}
