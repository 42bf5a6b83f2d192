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

/// The type of `clGetGLContextInfoKHR`.
type GetGlContextInfo =
    unsafe extern "system" fn(*const isize, u32, usize, *mut c_void, *mut usize) -> i32;

/// One installed OpenCL driver, of version 1.1 or later.
///
/// What a platform lists is a poor guide to whether it shares with GL: some share without saying
/// so, and some accept a sharing context and then crash. The methods here find out without calling
/// one that would crash.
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

    /// The platform that `device` belongs to.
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
        let vendor = self.vendor()?;
        let gl_vendor = gl.string(gl::VENDOR);
        let lists_gl_extension = extensions.iter().any(|name| name.starts_with("cl_khr_gl_"));
        if lists_gl_extension || company(&vendor) == company(&gl_vendor) {
            return Ok(());
        }
        Err(Error::unsupported(format!(
            "the platform lists no cl_khr_gl_* extension, and is not from GL's vendor, \
             {gl_vendor}. Use the platform of the GPU that runs GL"
        )))
    }

    /// Looks up an extension function in the platform itself, since not every loader exports it.
    /// OpenCL 1.1 has no such look-up.
    ///
    /// # Safety
    /// `F` is the function's pointer type.
    pub unsafe fn function<F: Copy>(self, name: &CStr) -> Option<F> {
        if self.is_1_1 {
            return None;
        }
        let library = library().ok()?;
        let address =
            library.clGetExtensionFunctionAddressForPlatform(self.inner.id(), name.as_ptr())?;
        // SAFETY: the address is that of the function, and the caller vouches for its type.
        (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
    }

    /// The context properties that name this platform and the current GL context. They are pairs of
    /// a key and a value, and end in 0.
    fn properties(self) -> Result<[isize; 7]> {
        let NativeContext {
            context,
            display,
            is_egl,
        } = NativeContext::current().ok_or(Error::NoGlContext)?;
        let display_kind = if is_egl {
            CL_EGL_DISPLAY_KHR
        } else if cfg!(windows) {
            CL_WGL_HDC_KHR
        } else {
            CL_GLX_DISPLAY_KHR
        };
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

    /// Makes a context on `device` that shares with the current GL context. The caller has to free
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
        // A platform may accept the properties and ignore them, so sharing is tried on a small
        // buffer.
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

    /// The platform's devices that can share with the current GL context, beginning with the one
    /// that runs it. There is at least one, or it fails.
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
        let mut accepted = Vec::new();
        let mut refusal = failure("clGetDeviceIDs", CL_DEVICE_NOT_FOUND);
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
        // `false` sorts first, so the device that runs GL moves to the front.
        accepted.sort_by_key(|device| Some(device.id()) != current);
        Ok(accepted)
    }

    /// The devices that the platform names for the current GL context, beginning with the one that
    /// runs it. There is at least one, or it fails.
    fn gl_context_devices(self) -> Result<Vec<Device>> {
        const CALL: &str = "clGetGLContextInfoKHR";
        let library = library()?;
        let properties = self.properties()?;
        // SAFETY: this is the function's type in cl_gl.h.
        let from_platform = unsafe { self.function::<GetGlContextInfo>(c"clGetGLContextInfoKHR") };
        let ask = |name| -> Result<Vec<cl_device_id>> {
            let mut devices: [cl_device_id; 64] = [null_mut(); 64];
            let properties = properties.as_ptr();
            let capacity = size_of_val(&devices);
            let list = devices.as_mut_ptr().cast();
            let mut bytes = 0;
            let code = if let Some(get_info) = from_platform {
                // SAFETY: the properties end in 0, and the capacity is the list's.
                Some(unsafe { get_info(properties, name, capacity, list, &mut bytes) })
            } else {
                library.clGetGLContextInfoKHR(properties, name, capacity, list, &mut bytes)
            };
            check_code(CALL, code)?;
            let written = devices.into_iter().take(bytes / size_of::<cl_device_id>());
            Ok(written.filter(|id| !id.is_null()).collect())
        };
        let current = ask(CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR);
        let all = ask(CL_DEVICES_FOR_GL_CONTEXT_KHR);
        // Some drivers answer only one of the two questions, so one failure is no error.
        let mut devices = match current {
            Err(error) if all.is_err() => return Err(error),
            current => current.unwrap_or_default(),
        };
        let first = devices.first().copied();
        let all = all.unwrap_or_default();
        devices.extend(all.into_iter().filter(|&id| Some(id) != first));
        if devices.is_empty() {
            return Err(failure(CALL, CL_DEVICE_NOT_FOUND));
        }
        Ok(devices.into_iter().map(Device::new).collect())
    }
}

/// The company in a vendor string, which is its first word in lower case. GL and OpenCL may differ
/// in the rest, as in "Intel" and "Intel(R) Corporation".
fn company(vendor: &str) -> Option<String> {
    let first_word = vendor.split(|c: char| !c.is_alphanumeric()).next();
    first_word.map(str::to_lowercase)
}

/// Runs `attempt` on each installed platform until it has succeeded `wanted` times, and returns the
/// successes. If there is none, the error has a line for each platform.
pub(super) fn try_platforms<T>(
    wanted: usize,
    mut attempt: impl FnMut(Platform) -> Result<T>,
) -> Result<Vec<T>> {
    library()?;
    let platforms = opencl3::platform::get_platforms().map_err(failed("clGetPlatformIDs"))?;
    if platforms.is_empty() {
        return Err(failure("clGetPlatformIDs", CL_PLATFORM_NOT_FOUND_KHR));
    }
    let mut successes = Vec::new();
    let mut reasons = String::new();
    for platform in platforms {
        if successes.len() == wanted {
            break;
        }
        match Platform::new(platform).and_then(&mut attempt) {
            Ok(success) => successes.push(success),
            Err(error) => {
                let name = platform.name();
                let name = name.as_deref().unwrap_or("a platform without a name");
                reasons += &format!("\n- {name}: {error}");
            }
        }
    }
    if successes.is_empty() {
        return Err(Error::unsupported(format!(
            "no OpenCL platform can share with this GL context:{reasons}"
        )));
    }
    Ok(successes)
}
