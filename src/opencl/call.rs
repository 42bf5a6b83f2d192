//! Calls into OpenCL, and turns its codes into errors.

use crate::error::{Error, Result};
use cl3::error_codes::*;
use std::ffi::c_void;

/// The OpenCL library's entry points, as opencl3 loaded them.
///
/// The macros below call these directly, because opencl3's own wrappers lack some calls, and panic
/// when a release fails.
pub(super) fn library() -> Result<&'static cl3::OpenClRuntime> {
    cl3::load_library().as_ref().map_err(|reason| {
        Error::unsupported(format!(
            "cannot load OpenCL: {reason}. Install the OpenCL loader (ocl-icd-libopencl1 on \
             Debian) and the GPU's OpenCL driver, or name the library in OPENCL_DYLIB_PATH"
        ))
    })
}

/// Calls an OpenCL function that returns its error code, and gives a `Result<()>`.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        $crate::opencl::call::library().and_then(|library| {
            let code = library.$function($($argument),*);
            $crate::opencl::call::check_code(stringify!($function), code)
        })
    };
}

/// Calls an OpenCL function that returns a new handle, and gives a `Result` of that. Leave out the
/// last argument, through which the function reports its error code.
macro_rules! create {
    ($function:ident($($argument:expr),*)) => {
        $crate::opencl::call::library().and_then(|library| {
            let mut code = 0;
            let handle = library.$function($($argument,)* &mut code);
            $crate::opencl::call::check_code(stringify!($function), handle.map(|_| code))?;
            Ok(handle.unwrap_or(std::ptr::null_mut()))
        })
    };
}

/// Calls a `clGet*Info` function for one value, and gives a `Result` of that. `as` names the type
/// that the specification gives the value.
macro_rules! query {
    ($function:ident($object:expr, $name:expr) as $type:ty) => {{
        let mut value = <$type>::default();
        let size = size_of::<$type>();
        let pointer = (&raw mut value).cast();
        $crate::opencl::call::call!($function(
            $object,
            $name,
            size,
            pointer,
            std::ptr::null_mut()
        ))
        .map(|()| value)
    }};
}
pub(super) use call;
pub(super) use create;
pub(super) use query;

/// Turns the code that `call` returned into a result. The code is `None` if the library lacks the
/// function.
pub(super) fn check_code(call: &'static str, code: Option<i32>) -> Result<()> {
    match code.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
        CL_SUCCESS => Ok(()),
        code => Err(failure(call, code)),
    }
}

/// Turns the error of opencl3's wrapper for `call` into the crate's, for use in `map_err`.
pub(super) fn failed(call: &'static str) -> impl Fn(ClError) -> Error {
    move |error| failure(call, error.0)
}

/// The error for a code that `call` returned.
#[cold]
pub(super) fn failure(call: &'static str, code: i32) -> Error {
    let name = if code == DLOPEN_FUNCTION_NOT_AVAILABLE {
        "DLOPEN_FUNCTION_NOT_AVAILABLE"
    } else {
        error_text(code)
    };
    Error::OpenCl {
        call,
        code,
        name,
        advice: advice(call, code),
    }
}

/// The likely cause of an error and its cure, where one is known. Some codes mean different things
/// in different calls.
fn advice(call: &str, code: i32) -> Option<&'static str> {
    const BAD_FORMAT: &str = "The driver cannot share this format. Use one with 1, 2 or 4 \
                              channels, such as GL_RGBA8 or GL_RGBA32F";
    let is_connecting = matches!(call, "clCreateContext" | "clGetGLContextInfoKHR");
    Some(match code {
        DLOPEN_FUNCTION_NOT_AVAILABLE => {
            "The OpenCL library lacks this function. Update it and the GPU's driver"
        }
        CL_PLATFORM_NOT_FOUND_KHR => {
            "No OpenCL driver is installed. Install the one for the GPU that runs GL"
        }
        CL_DEVICE_NOT_FOUND => {
            "It has no device for this GL context. Use the platform of the GPU that runs GL"
        }
        CL_INVALID_PROPERTY | CL_INVALID_VALUE if is_connecting => {
            "This platform cannot share with GL. Use the platform of the GPU that runs GL"
        }
        CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR => {
            "The GL context belongs to another driver. Run GL on this platform's GPU, or use \
             another platform"
        }
        CL_INVALID_OPERATION if is_connecting => {
            "The device cannot share with this kind of GL context. Run GL on the same GPU, and \
             create the context through GLX or WGL: NVIDIA's OpenCL refuses one from EGL"
        }
        CL_INVALID_GL_OBJECT if call.starts_with("clCreateFromGLTexture") => {
            "The driver cannot share its format, or finds it incomplete. Use a format such as \
             GL_RGBA8 or GL_RGBA32F. Give it all of its mip levels, or a GL_TEXTURE_MIN_FILTER \
             that uses none; an integer format needs GL_NEAREST in both filters"
        }
        CL_INVALID_GL_OBJECT if call == "clCreateFromGLRenderbuffer" => BAD_FORMAT,
        CL_INVALID_GL_OBJECT => {
            "Pass an object of the connected GL context's share group, and keep it alive"
        }
        CL_INVALID_MIP_LEVEL => "This driver does not share that level. Use the base level",
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR | CL_IMAGE_FORMAT_NOT_SUPPORTED => BAD_FORMAT,
        CL_INVALID_CONTEXT | CL_INVALID_EVENT_WAIT_LIST | CL_INVALID_EVENT => {
            "Take the queue and every event from `ClInterop::context`. Only an acquire may wait \
             for a GL fence's event"
        }
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => {
            "An earlier command failed. Check the status of its event"
        }
        CL_OUT_OF_RESOURCES => {
            "The device is out of memory, or a kernel made a bad access. Check its bounds"
        }
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => {
            "Free some memory, or use smaller objects"
        }
        _ => return None,
    })
}

/// A raw OpenCL handle that any thread may hold.
///
/// Unlike opencl3's wrappers it releases nothing on drop, because no call may touch a shared object
/// once its GL context is gone.
#[derive(Clone, Copy, Debug)]
pub(super) struct ClHandle(*mut c_void);

// SAFETY: since OpenCL 1.1, every call that this module makes is thread-safe.
unsafe impl Send for ClHandle {}
// SAFETY: since OpenCL 1.1, every call that this module makes is thread-safe.
unsafe impl Sync for ClHandle {}

impl ClHandle {
    pub fn new(raw: *mut c_void) -> Self {
        Self(raw)
    }

    pub fn raw(self) -> *mut c_void {
        self.0
    }
}
