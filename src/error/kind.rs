//! The broad classes of errors, which are the same for every API.

use super::ErrorCode;

/// What an [`Error`](super::Error) means for the program, whichever API reported it.
///
/// An error that is [`Other`](Self::Other) today may get a more exact kind later.
///
/// ```no_run
/// # use cuda_interop::{DeviceBuffer, ErrorKind, Stream};
/// # fn run(stream: &Stream) -> cuda_interop::Result<()> {
/// let particles = match DeviceBuffer::<f32>::zeroed(stream, 1 << 30) {
///     Err(error) if error.kind() == ErrorKind::OutOfMemory => {
///         DeviceBuffer::zeroed(stream, 1 << 20)?
///     }
///     other => other?,
/// };
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The device or context works no more, nor does anything that was made from it.
    ///
    /// A graphics device can be created again. CUDA, which has an [`ErrorCode`], needs a new
    /// process.
    DeviceLost,
    /// The GPU or the host lacks memory. The call may succeed with less, or after some is freed.
    OutOfMemory,
    /// The process has used up its file descriptors, or the device the number of objects that it
    /// allows. The call may succeed after some are dropped; a smaller size does not help.
    OutOfHandles,
    /// The program has made a mistake: a wrong argument, object, context or kernel source.
    Misuse,
    /// The request is sound, but this machine, driver or device cannot meet it.
    Unsupported,
    /// Anything else: a ring that is full or closed, or a failure whose API gives no cause.
    Other,
}

impl ErrorKind {
    /// What to do about a graphics API's failure of this kind, where the kind alone tells.
    pub(super) fn cure(self) -> Option<&'static str> {
        Some(match self {
            Self::DeviceLost => {
                "Create the graphics device or context again, and then its connection, resources \
                 and rings"
            }
            Self::OutOfMemory => "Ask for smaller objects or fewer slots, or free other memory",
            Self::OutOfHandles => {
                "The process has run out of file descriptors, or the device of objects. Ask for \
                 fewer slots or objects, drop rings that are not in use, or raise the limit on \
                 open files (`ulimit -n`)"
            }
            Self::Misuse | Self::Unsupported | Self::Other => return None,
        })
    }

    /// The kind that a driver's code has by itself.
    pub(super) fn of_cuda(code: ErrorCode) -> Self {
        // The codes that need no constant of their own are given by number, from `cuda.h`.
        match code {
            _ if code.is_kernel_fault() => Self::DeviceLost,
            ErrorCode::OUT_OF_MEMORY => Self::OutOfMemory,
            ErrorCode::INVALID_VALUE
            | ErrorCode::INVALID_DEVICE
            | ErrorCode::INVALID_IMAGE
            | ErrorCode::INVALID_CONTEXT
            | ErrorCode::ALREADY_MAPPED
            | ErrorCode::NOT_MAPPED
            | ErrorCode::INVALID_PTX
            | ErrorCode::INVALID_GRAPHICS_CONTEXT
            | ErrorCode::INVALID_HANDLE
            | ErrorCode::NOT_FOUND
            | ErrorCode::LAUNCH_OUT_OF_RESOURCES => Self::Misuse,
            ErrorCode::STUB_LIBRARY
            | ErrorCode::DEVICE_UNAVAILABLE
            | ErrorCode::NO_DEVICE
            | ErrorCode::NO_BINARY_FOR_GPU
            | ErrorCode::JIT_COMPILER_NOT_FOUND
            | ErrorCode::UNSUPPORTED_PTX_VERSION
            | ErrorCode::NOT_SUPPORTED
            | ErrorCode::SYSTEM_DRIVER_MISMATCH
            | ErrorCode::COMPAT_NOT_SUPPORTED_ON_DEVICE => Self::Unsupported,
            _ => match code.as_raw() {
                // An uncorrectable error of the memory or of NVLink, or a destroyed context.
                214 | 220 | 709 => Self::DeviceLost,
                // The wrong kind of mapping, or a broken rule of graph capture.
                212 | 213 | 900..=908 => Self::Misuse,
                // The driver is too old or has no licence, or compiling PTX is switched off.
                36 | 102 | 223 => Self::Unsupported,
                _ => Self::Other,
            },
        }
    }

    /// The kind of an OpenCL code. The numbers are those of `cl.h` and `cl_gl.h`.
    pub(super) fn of_opencl(code: i32) -> Self {
        match code {
            // CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES and CL_OUT_OF_HOST_MEMORY.
            // OpenCL has no code for a lost device.
            -6..=-4 => Self::OutOfMemory,
            // No device or compiler, a format that the device lacks, GL on another driver, no
            // platform, and opencl3's code for a missing function.
            -3..=-1 | -10 | -1000 | -1001 | -2001 => Self::Unsupported,
            // The CL_INVALID_* codes.
            -72..=-30 => Self::Misuse,
            _ => Self::Other,
        }
    }

    /// The kind of a value of `glGetError`.
    pub(crate) fn of_gl(error: u32) -> Self {
        const GL_OUT_OF_MEMORY: u32 = 0x0505;
        const GL_CONTEXT_LOST: u32 = 0x0507;
        match error {
            GL_OUT_OF_MEMORY => Self::OutOfMemory,
            GL_CONTEXT_LOST => Self::DeviceLost,
            _ => Self::Other,
        }
    }

    /// Corrects the kind of a failure that a lack of file descriptors may have caused. Drivers
    /// open files behind the scenes, and report that they could not as a lack of memory, or as an
    /// unknown error.
    pub(crate) fn or_out_of_files(self) -> Self {
        if matches!(self, Self::OutOfMemory | Self::Other) && is_out_of_files() {
            Self::OutOfHandles
        } else {
            self
        }
    }
}

/// Whether the process can open hardly any more files. A call that needed several has closed them
/// again by now, so a few may be free.
#[cfg(unix)]
fn is_out_of_files() -> bool {
    const FEW: usize = 8;
    // SAFETY: the call takes no pointer.
    let limit = unsafe { libc::sysconf(libc::_SC_OPEN_MAX) };
    let Ok(limit @ 1..) = libc::c_int::try_from(limit) else {
        return false;
    };
    // SAFETY: the call only reads the flags of a descriptor, and fails if there is none.
    let is_free = |fd: &libc::c_int| unsafe { libc::fcntl(*fd, libc::F_GETFD) } == -1;
    // The lowest free number is always used first, so the search ends soonest from the top.
    (0..limit).rev().filter(is_free).take(FEW).count() < FEW
}

/// Windows allows a process millions of handles.
#[cfg(not(unix))]
fn is_out_of_files() -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::ErrorKind;

    #[test]
    fn gls_errors_have_kinds() {
        assert_eq!(ErrorKind::of_gl(gl::OUT_OF_MEMORY), ErrorKind::OutOfMemory);
        assert_eq!(ErrorKind::of_gl(gl::CONTEXT_LOST), ErrorKind::DeviceLost);
        assert_eq!(ErrorKind::of_gl(gl::INVALID_VALUE), ErrorKind::Other);
    }

    #[test]
    #[cfg(feature = "opencl")]
    fn opencls_codes_have_kinds() {
        use cl3::error_codes::*;
        for (code, kind) in [
            (CL_MEM_OBJECT_ALLOCATION_FAILURE, ErrorKind::OutOfMemory),
            (CL_OUT_OF_HOST_MEMORY, ErrorKind::OutOfMemory),
            (CL_INVALID_VALUE, ErrorKind::Misuse),
            (CL_INVALID_GL_OBJECT, ErrorKind::Misuse),
            (CL_DEVICE_NOT_FOUND, ErrorKind::Unsupported),
            (CL_IMAGE_FORMAT_NOT_SUPPORTED, ErrorKind::Unsupported),
            (
                CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR,
                ErrorKind::Unsupported,
            ),
            (CL_PLATFORM_NOT_FOUND_KHR, ErrorKind::Unsupported),
            (DLOPEN_FUNCTION_NOT_AVAILABLE, ErrorKind::Unsupported),
            (CL_MAP_FAILURE, ErrorKind::Other),
        ] {
            assert_eq!(ErrorKind::of_opencl(code), kind, "{}", error_text(code));
        }
    }
}
