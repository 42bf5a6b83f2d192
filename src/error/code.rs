//! The driver's result codes.

use std::fmt;
use std::sync::OnceLock;

/// Asks the loaded driver for the name of a code. `sys` sets it when it loads the driver: this
/// module cannot call `sys`, which imports it.
static NAME_SOURCE: OnceLock<fn(u32) -> Option<&'static str>> = OnceLock::new();

/// A `CUresult` other than success. Any number is valid, as newer drivers add codes.
///
/// NVIDIA lists them all as `CUresult`, under [Data types used by CUDA driver][nvidia].
///
/// [nvidia]: https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__TYPES.html
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias = "CUresult")]
pub struct ErrorCode(u32);

/// Declares a constant for each code, and the table of their C names.
macro_rules! codes {
    ($($name:ident = $value:literal,)*) => {
        impl ErrorCode {
            $(
                #[doc = concat!("`CUDA_ERROR_", stringify!($name), "`, ", $value, ".")]
                pub const $name: Self = Self($value);
            )*

            /// The codes that this crate knows, with their C names.
            pub(crate) const NAMED: &[(Self, &str)] =
                &[$((Self::$name, concat!("CUDA_ERROR_", stringify!($name)))),*];
        }
    };
}

codes! {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    STUB_LIBRARY = 34,
    DEVICE_UNAVAILABLE = 46,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    ALREADY_MAPPED = 208,
    NO_BINARY_FOR_GPU = 209,
    NOT_MAPPED = 211,
    INVALID_PTX = 218,
    INVALID_GRAPHICS_CONTEXT = 219,
    JIT_COMPILER_NOT_FOUND = 221,
    UNSUPPORTED_PTX_VERSION = 222,
    CONTAINED = 226,
    OPERATING_SYSTEM = 304,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    LAUNCH_OUT_OF_RESOURCES = 701,
    LAUNCH_TIMEOUT = 702,
    ASSERT = 710,
    HARDWARE_STACK_ERROR = 714,
    ILLEGAL_INSTRUCTION = 715,
    MISALIGNED_ADDRESS = 716,
    INVALID_ADDRESS_SPACE = 717,
    INVALID_PC = 718,
    LAUNCH_FAILED = 719,
    TENSOR_MEMORY_LEAK = 721,
    NOT_SUPPORTED = 801,
    SYSTEM_DRIVER_MISMATCH = 803,
    COMPAT_NOT_SUPPORTED_ON_DEVICE = 804,
    MPS_CLIENT_TERMINATED = 810,
    STREAM_CAPTURE_IMPLICIT = 906,
    EXTERNAL_DEVICE = 911,
    UNKNOWN = 999,
}

impl ErrorCode {
    /// The code with this number.
    pub const fn from_raw(code: u32) -> Self {
        Self(code)
    }

    /// The number.
    pub const fn as_raw(self) -> u32 {
        self.0
    }

    /// The C name, such as `CUDA_ERROR_OUT_OF_MEMORY`, if this crate or the loaded driver knows it.
    #[doc(alias = "cuGetErrorName")]
    pub fn name(self) -> Option<&'static str> {
        let known = Self::NAMED.iter().find(|(code, _)| *code == self);
        known
            .map(|(_, name)| *name)
            .or_else(|| NAME_SOURCE.get()?(self.0))
    }

    /// Sets the function that names the codes which this crate does not know.
    pub(crate) fn set_name_source(source: fn(u32) -> Option<&'static str>) {
        NAME_SOURCE.get_or_init(|| source);
    }

    /// Whether a kernel has faulted, or the GPU's work was ended from outside. Every later call in
    /// the context fails with the same code, until the process restarts.
    pub const fn is_kernel_fault(self) -> bool {
        matches!(
            self,
            Self::ILLEGAL_ADDRESS
                | Self::LAUNCH_TIMEOUT
                | Self::ASSERT
                | Self::HARDWARE_STACK_ERROR
                | Self::ILLEGAL_INSTRUCTION
                | Self::MISALIGNED_ADDRESS
                | Self::INVALID_ADDRESS_SPACE
                | Self::INVALID_PC
                | Self::LAUNCH_FAILED
                | Self::CONTAINED
                | Self::TENSOR_MEMORY_LEAK
                | Self::MPS_CLIENT_TERMINATED
                | Self::EXTERNAL_DEVICE
        )
    }

    /// The usual cause and cure, where the code alone tells them.
    pub(crate) fn advice(self) -> Option<&'static str> {
        Some(match self {
            Self::LAUNCH_TIMEOUT => {
                "A kernel ran for longer than the display's watchdog allows, and has poisoned the \
                 CUDA context: nothing in it works until the process restarts. Split the work \
                 into shorter launches"
            }
            Self::CONTAINED => {
                "The GPU has contained a hardware error, or a bad access to another GPU's memory: \
                 nothing in CUDA works until the process restarts. Look for an Xid message in the \
                 system's log"
            }
            Self::MPS_CLIENT_TERMINATED => {
                "The MPS server has ended this client: nothing in CUDA works until the process \
                 restarts. The server's log says why"
            }
            Self::EXTERNAL_DEVICE => {
                "Another device that CUDA works with has reported an error, after which nothing \
                 in CUDA may work until the process restarts. Check the device that signals the \
                 shared data"
            }
            _ if self.is_kernel_fault() => {
                "A kernel faulted, possibly long before this call, and has poisoned the CUDA \
                 context: nothing in it works until the process restarts. Run under \
                 `compute-sanitizer`, or with CUDA_LAUNCH_BLOCKING=1, to find the kernel"
            }
            Self::OUT_OF_MEMORY => {
                "Ask for less, or free other memory; `Context::free_memory` tells what is left"
            }
            Self::LAUNCH_OUT_OF_RESOURCES => {
                "The block needs too many registers: use fewer threads per block"
            }
            Self::INVALID_PTX => {
                "Mend the PTX where the log says, or compile it again for this GPU"
            }
            Self::INVALID_IMAGE => {
                "The bytes are not PTX, a cubin or a fatbin: check which file was loaded"
            }
            Self::NO_BINARY_FOR_GPU => {
                "The module holds no code for this GPU: build it for this one, or ship PTX"
            }
            Self::UNSUPPORTED_PTX_VERSION => {
                "The PTX is newer than the driver: update the driver, or compile with an older \
                 CUDA toolkit"
            }
            Self::JIT_COMPILER_NOT_FOUND => {
                "The driver's PTX compiler (libnvidia-ptxjitcompiler) is missing: reinstall the \
                 driver"
            }
            Self::DEVICE_UNAVAILABLE => {
                "Another process holds the GPU in exclusive mode: end it, or change the compute \
                 mode with `nvidia-smi`"
            }
            _ => return None,
        })
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} ({})",
            self.name().unwrap_or("an unknown error code"),
            self.0
        )
    }
}

impl fmt::Debug for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
