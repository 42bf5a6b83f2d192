//! Finds the platforms and devices that can share with a GL context.

use super::call::{call, check_code, create, failed, failure, library};
use crate::error::{Error, Result};
use crate::opengl::context::CurrentGl;
use crate::opengl::gl;
use crate::opengl::state::{Bound, Temporary};
use crate::sys::window_system::NativeContext;
use cl3::error_codes::{CL_DEVICE_NOT_FOUND, CL_PLATFORM_NOT_FOUND_KHR};
use cl3::gl::*;
use opencl3::context::context::CL_CONTEXT_PLATFORM;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use opencl3::memory::CL_MEM_READ_WRITE;
use opencl3::types::cl_device_id;
use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

type GetGlContextInfo =
    unsafe extern "system" fn(*const isize, u32, usize, *mut c_void, *mut usize) -> i32;

#[derive(Clone, Copy)]
pub(super) struct Platform {
    inner: opencl3::platform::Platform,
    /// Whether it predates OpenCL 1.2. The loader exports the newer calls regardless, and crashes
    /// in them.
    pub is_1_1: bool,
}

impl Platform {
    fn new(inner: opencl3::platform::Platform) -> Result<Self> {
        let version = inner.version().map_err(failed("clGetPlatformInfo"))?;
        if version.starts_with("OpenCL 1.0") {
            return Err(Error::unsupported(
                "OpenCL 1.0 is too old. Update the driver to one for 1.1 or later",
            ));
        }
        Ok(Self {
            inner,
            is_1_1: version.starts_with("OpenCL 1.1"),
        })
    }

    pub fn of(device: Device) -> Result<Self> {
        Self::new(device.platform().map_err(failed("clGetDeviceInfo"))?.into())
    }

    pub fn vendor(self) -> Result<String> {
        self.inner.vendor().map_err(failed("clGetPlatformInfo"))
    }

    /// The extensions that the platform, or one of these devices, lists.
    pub fn extensions(self, devices: &[Device]) -> Result<Vec<String>> {
        let mut lists = vec![
            self.inner
                .extensions()
                .map_err(failed("clGetPlatformInfo"))?,
        ];
        for device in devices {
            lists.push(device.extensions().map_err(failed("clGetDeviceInfo"))?);
        }
        Ok(lists
            .iter()
            .flat_map(|list| list.split_whitespace())
            .map(String::from)
            .collect())
    }

    /// Refuses a platform that shows no sign of knowing GL. Trying it is no option: PoCL accepts a
    /// sharing context, and then ends the process in `clCreateFromGLBuffer`.
    pub fn check_knows_gl(self, gl: CurrentGl<'_>, extensions: &[String]) -> Result<()> {
        let (vendor, gl_vendor) = (self.vendor()?, gl.string(gl::VENDOR));
        let company = |vendor: &str| {
            vendor
                .split(|c: char| !c.is_alphanumeric())
                .next()
                .map(str::to_lowercase)
        };
        if extensions.iter().any(|name| name.starts_with("cl_khr_gl_"))
            || company(&vendor) == company(&gl_vendor)
        {
            return Ok(());
        }
        Err(Error::unsupported(format!(
            "the platform lists no cl_khr_gl_* extension, and is not from GL's vendor, \
             {gl_vendor}. Use the platform of the GPU that runs GL"
        )))
    }

    /// The platform's own address for an extension function, which not every loader exports.
    ///
    /// # Safety
    /// `F` is the function's pointer type.
    pub unsafe fn function<F: Copy>(self, name: &CStr) -> Option<F> {
        let library = library().ok().filter(|_| !self.is_1_1)?;
        let address =
            library.clGetExtensionFunctionAddressForPlatform(self.inner.id(), name.as_ptr())?;
        // SAFETY: the address is that of the function, and the caller vouches for its type.
        (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
    }

    fn properties(self) -> Result<[isize; 7]> {
        let NativeContext {
            context,
            display,
            is_egl,
        } = NativeContext::current().ok_or(Error::NoGlContext)?;
        let native = if cfg!(windows) {
            CL_WGL_HDC_KHR
        } else {
            CL_GLX_DISPLAY_KHR
        };
        let display_kind = if is_egl { CL_EGL_DISPLAY_KHR } else { native };
        let platform = self.inner.id() as isize;
        Ok([
            CL_CONTEXT_PLATFORM,
            platform,
            CL_GL_CONTEXT_KHR,
            context as isize,
            display_kind,
            display as isize,
            0,
        ])
    }

    /// Makes a context that has shared a buffer with the current GL context. The caller releases
    /// it.
    pub fn create_context(self, gl: CurrentGl<'_>, device: Device) -> Result<cl_context> {
        let properties = self.properties()?;
        let context = create!(clCreateContext(
            properties.as_ptr(),
            1,
            &device.id(),
            None,
            null_mut()
        ))?;
        // A platform may accept the properties and ignore them.
        let buffer = Temporary::buffer(gl);
        let bound = Bound::buffer(gl, gl::COPY_WRITE_BUFFER, buffer.name);
        // SAFETY: the context is current, and null data is not read.
        unsafe { gl.BufferData(gl::COPY_WRITE_BUFFER, 16, null(), gl::STATIC_COPY) };
        drop(bound);
        // SAFETY: the context is current.
        unsafe { gl.Finish() };
        let shared = create!(clCreateFromGLBuffer(
            context,
            CL_MEM_READ_WRITE,
            buffer.name
        ));
        match shared.and_then(|memory| call!(clReleaseMemObject(memory))) {
            Ok(()) => Ok(context),
            Err(error) => call!(clReleaseContext(context)).and(Err(error)),
        }
    }

    /// At least one. The one that runs the GL context comes first.
    pub fn sharing_devices(self, gl: CurrentGl<'_>) -> Result<Vec<Device>> {
        let all = self
            .inner
            .get_devices(CL_DEVICE_TYPE_ALL)
            .map_err(failed("clGetDeviceIDs"))?;
        let all = Vec::from_iter(all.into_iter().map(Device::new));
        let extensions = self.extensions(&all)?;
        if extensions.iter().any(|name| name == "cl_khr_gl_sharing") {
            return self.gl_context_devices();
        }
        // NVIDIA's data centre GPUs share without saying so. Only trying tells.
        self.check_knows_gl(gl, &extensions)?;
        let (mut accepted, mut refusal) =
            (Vec::new(), failure("clGetDeviceIDs", CL_DEVICE_NOT_FOUND));
        for device in all {
            match self
                .create_context(gl, device)
                .and_then(|context| call!(clReleaseContext(context)))
            {
                Ok(()) => accepted.push(device),
                Err(error) => refusal = error,
            }
        }
        if accepted.is_empty() {
            return Err(refusal);
        }
        let current = self
            .gl_context_devices()
            .ok()
            .map(|devices| devices[0].id());
        accepted.sort_by_key(|device| Some(device.id()) != current);
        Ok(accepted)
    }

    /// At least one, the current one first.
    fn gl_context_devices(self) -> Result<Vec<Device>> {
        const CALL: &str = "clGetGLContextInfoKHR";
        let (library, properties) = (library()?, self.properties()?);
        // SAFETY: this is the function's type in cl_gl.h.
        let own = unsafe { self.function::<GetGlContextInfo>(c"clGetGLContextInfoKHR") };
        let ask = |name| {
            let (mut devices, mut size): ([cl_device_id; 64], _) = ([null_mut(); 64], 0);
            let (capacity, list) = (size_of_val(&devices), devices.as_mut_ptr().cast());
            let code = match own {
                // SAFETY: the properties end in 0, and the capacity is the list's.
                Some(own) => {
                    Some(unsafe { own(properties.as_ptr(), name, capacity, list, &mut size) })
                }
                None => library.clGetGLContextInfoKHR(
                    properties.as_ptr(),
                    name,
                    capacity,
                    list,
                    &mut size,
                ),
            };
            let found = devices
                .into_iter()
                .take(size / size_of::<cl_device_id>())
                .filter(|id| !id.is_null());
            check_code(CALL, code).map(|()| Vec::from_iter(found))
        };
        // Some drivers answer only one of the two questions.
        let (mut devices, others) = match (
            ask(CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR),
            ask(CL_DEVICES_FOR_GL_CONTEXT_KHR),
        ) {
            (Err(error), Err(_)) => return Err(error),
            (current, others) => (current.unwrap_or_default(), others.unwrap_or_default()),
        };
        let current = devices.first().copied();
        devices.extend(others.into_iter().filter(|&id| Some(id) != current));
        if devices.is_empty() {
            return Err(failure(CALL, CL_DEVICE_NOT_FOUND));
        }
        Ok(devices.into_iter().map(Device::new).collect())
    }
}

/// Tries platforms until `wanted` of them have succeeded. If none does, the error has a line for
/// each.
pub(super) fn search<T>(
    wanted: usize,
    mut attempt: impl FnMut(Platform) -> Result<T>,
) -> Result<Vec<T>> {
    library()?;
    let platforms = opencl3::platform::get_platforms().map_err(failed("clGetPlatformIDs"))?;
    if platforms.is_empty() {
        return Err(failure("clGetPlatformIDs", CL_PLATFORM_NOT_FOUND_KHR));
    }
    let mut reasons = String::new();
    let successes = platforms.into_iter().filter_map(|platform| {
        let outcome = Platform::new(platform).and_then(&mut attempt);
        let name = || {
            platform
                .name()
                .unwrap_or_else(|_| "a platform without a name".into())
        };
        outcome
            .map_err(|error| reasons += &format!("\n- {}: {error}", name()))
            .ok()
    });
    let found = Vec::from_iter(successes.take(wanted));
    if found.is_empty() {
        return Err(Error::unsupported(format!(
            "no OpenCL platform can share with this GL context:{reasons}"
        )));
    }
    Ok(found)
}
