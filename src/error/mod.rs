//! The crate's one error type.
//!
//! [`Error`] has a variant for each kind of misuse, and a few that carry the failure of a call into
//! CUDA, OpenCL or a graphics API. Callers match on the variants, so a case never moves from one to
//! another. A message says what went wrong and then, where the crate knows it, what to do.
//!
//! `code.rs` has the driver's result codes, with the advice that a code alone allows. Advice that
//! depends on the machine is added further up, by `diagnosis/`. `kind.rs` sorts the failures of
//! every API into a few classes. `unreturned.rs` logs the errors that have no caller to go to.

mod code;
mod kind;
mod missing_kernel;
mod unreturned;

use crate::format::TexelFormat;
pub use code::ErrorCode;
pub use kind::ErrorKind;
use missing_kernel::MissingKernel;
use std::fmt;
pub(crate) use unreturned::{log_drop, log_failure};

/// The command that installs NVRTC and the headers that kernels include. Each driver for CUDA 12 or
/// later runs the PTX of this version.
pub(crate) const INSTALL_NVRTC: &str = "pip install nvidia-cuda-nvrtc-cu12==12.0.76 nvidia-cuda-runtime-cu12==12.0.146 \
     nvidia-cuda-cccl-cu12==12.0.140";

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
///
/// The message for a misuse gives the cause and the cure. A failure of the driver gives the call
/// and its code, and adds advice where the cause is known. [`Graphics`](Self::Graphics) passes on
/// what the graphics API reported. [`kind`](Self::kind) tells a lost device, a lack of memory and
/// misuse apart, on every API.
///
/// `Debug` prints the message too, so that `unwrap` and `?` in `main` show it.
///
/// Match on a variant with `..`, as it may gain fields:
///
/// ```
/// # use cuda_interop::{Error, HostView};
/// let error = HostView::new(&[0u8; 6]).reshape([4, 2]).unwrap_err();
/// assert!(matches!(&error, Error::SizeMismatch { from, .. } if from == &[6]));
/// assert_eq!(error.code(), None);
/// ```
///
/// For a failure of the driver, [`code`](Self::code) tells which:
///
/// ```no_run
/// # use cuda_interop::{DeviceBuffer, ErrorCode, Stream};
/// # fn run(stream: &Stream) -> cuda_interop::Result<()> {
/// let particles = match DeviceBuffer::<f32>::zeroed(stream, 1 << 30) {
///     Err(error) if error.code() == Some(ErrorCode::OUT_OF_MEMORY) => {
///         DeviceBuffer::zeroed(stream, 1 << 20)?
///     }
///     other => other?,
/// };
/// # Ok(()) }
/// ```
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The driver library did not load.
    #[error("cannot load the CUDA driver `{library}`: {reason}{}", Sentence(advice.as_deref()))]
    #[non_exhaustive]
    DriverNotFound {
        /// The file that was tried.
        library: String,
        /// What the system's loader said.
        reason: String,
        /// The cure.
        advice: Option<String>,
    },

    /// The driver lacks a function that this call needs.
    #[error(
        "the CUDA driver is too old: it has no `{symbol}`. Update it to one for CUDA {since} or \
         later"
    )]
    #[non_exhaustive]
    MissingSymbol {
        /// The function.
        symbol: &'static str,
        /// A CUDA version that has it.
        since: &'static str,
    },

    /// A driver call failed.
    #[error("{call} failed with {code}{}", Sentence(advice.as_deref()))]
    #[non_exhaustive]
    Driver {
        /// The C function.
        call: &'static str,
        /// Its result.
        code: ErrorCode,
        /// The likely cause and the cure, where they are known.
        advice: Option<String>,
        // What `kind` returns. It may rest on more than the code.
        #[doc(hidden)]
        kind: ErrorKind,
    },

    /// The process was forked after it had loaded the driver.
    #[error(
        "this process was forked after CUDA was loaded, and CUDA does not survive fork(). Fork \
         before the first CUDA call, or start the child with exec"
    )]
    Forked,

    /// There is no device with this ordinal.
    #[error(
        "there is no CUDA device {ordinal}: {count} are visible. Pick one of `Device::all`, and \
         check CUDA_VISIBLE_DEVICES"
    )]
    #[non_exhaustive]
    NoSuchDevice {
        /// The ordinal asked for.
        ordinal: usize,
        /// The number of devices.
        count: usize,
    },

    /// Objects of two CUDA contexts met in one call.
    #[error(
        "the {what} and the stream belong to different CUDA contexts. Make both from the same \
         `Context`. To work in another library's, pass it to the connection's `in_context`"
    )]
    #[non_exhaustive]
    WrongContext {
        /// The kind of object that did not fit the stream.
        what: &'static str,
    },

    /// The call cannot be part of a CUDA graph. The capture is still valid.
    #[error(
        "cannot {action} while the stream is being captured into a graph. Do so before the \
         capture begins or after it ends"
    )]
    #[non_exhaustive]
    Capturing {
        /// What was refused.
        action: &'static str,
    },

    /// The driver rejected a module.
    #[error("the module did not load: {code}{}\n{log}", Sentence(code.advice()))]
    #[non_exhaustive]
    Jit {
        /// The driver's result.
        code: ErrorCode,
        /// The just-in-time compiler's log.
        log: String,
    },

    /// NVRTC did not load.
    #[error(
        "cannot load NVRTC: {reason}. Install it with `{INSTALL_NVRTC}`, or name its file in \
         CUDA_INTEROP_NVRTC"
    )]
    #[non_exhaustive]
    NvrtcNotFound {
        /// What the system's loader said.
        reason: String,
    },

    /// CUDA C did not compile.
    #[error("the CUDA C source did not compile:\n{log}")]
    #[non_exhaustive]
    Compile {
        /// The compiler's log.
        log: String,
    },

    /// The module has no kernel of this name.
    #[error("{}", MissingKernel { name, kernels: kernels.as_deref() })]
    #[non_exhaustive]
    NoSuchKernel {
        /// The name asked for.
        name: String,
        /// The names that the module has, in order. It is `None` for a binary, if the driver is
        /// older than CUDA 12.4.
        kernels: Option<Vec<String>>,
    },

    /// A launch passed too few or too many arguments.
    #[error(
        "kernel `{kernel}` takes {expected} arguments, but {given} were passed. A buffer or view \
         counts as one pointer; pass its length separately"
    )]
    #[non_exhaustive]
    ArgumentCount {
        /// The kernel's name.
        kernel: String,
        /// The number of its parameters.
        expected: usize,
        /// The number of arguments.
        given: usize,
    },

    /// A launch passed an argument of the wrong size.
    #[error(
        "argument {index} of kernel `{kernel}` takes {expected} bytes, but `{type_name}` has \
         {given}. Pass the parameter's type: a bare `0.0` is an f64, `len()` is a usize, and a \
         `float4` in a struct is a `Float4`"
    )]
    #[non_exhaustive]
    ArgumentSize {
        /// The kernel's name.
        kernel: String,
        /// The argument's position, from 0.
        index: usize,
        /// The parameter's size in bytes.
        expected: usize,
        /// The argument's size in bytes.
        given: usize,
        /// The argument's Rust type.
        type_name: &'static str,
    },

    /// An argument makes no sense, in a way that has no variant of its own.
    #[error("{reason}")]
    #[non_exhaustive]
    InvalidArgument {
        /// The cause and the cure.
        reason: String,
    },

    /// A size exceeds what the device, or the address space, allows.
    #[error("{what} is too large: the limit is {limit}. Use a smaller size, or split the work")]
    #[non_exhaustive]
    TooLarge {
        /// The quantity and its value.
        what: String,
        /// The largest value allowed.
        limit: usize,
    },

    /// A range or region reaches outside its memory.
    #[error("{what} lies outside the size {size:?}. Keep it within that size")]
    #[non_exhaustive]
    OutOfBounds {
        /// The range or region.
        what: String,
        /// The size that it had to fit.
        size: Vec<usize>,
    },

    /// The source and the target of a copy or reshape differ in size.
    #[error(
        "the source has the size {from:?} and the target {to:?}. Slice one of them, or give it a \
         region, so that they match"
    )]
    #[non_exhaustive]
    SizeMismatch {
        /// The source's size.
        from: Vec<usize>,
        /// The target's size.
        to: Vec<usize>,
    },

    /// A number of bytes is not a whole number of elements.
    #[error(
        "{bytes} bytes are not a whole number of `{type_name}`, which has {element_size}. Change \
         the size or the element type"
    )]
    #[non_exhaustive]
    ElementSize {
        /// The size to divide.
        bytes: usize,
        /// The element type.
        type_name: &'static str,
        /// Its size in bytes.
        element_size: usize,
    },

    /// An address or pitch lacks the alignment that its use needs.
    #[error(
        "the {what} {value:#x} is not a multiple of {alignment} bytes. Choose an offset, pitch or \
         element type that keeps the alignment"
    )]
    #[non_exhaustive]
    Misaligned {
        /// Which address or pitch.
        what: &'static str,
        /// Its value.
        value: u64,
        /// The alignment needed.
        alignment: usize,
    },

    /// An image's texels are not of the type asked for.
    #[error(
        "{object} has the format {format}, whose texels are `{actual}` to a kernel{}, not \
         `{asked}`. Register it as `{actual}`",
        if *padded { " (three channels are padded to four)" } else { "" }
    )]
    #[non_exhaustive]
    TexelMismatch {
        /// The object's kind and name.
        object: String,
        /// Its format, as its graphics API names it.
        format: String,
        /// Its texels in CUDA.
        actual: TexelFormat,
        /// The texels asked for.
        asked: TexelFormat,
        // Whether CUDA sees a fourth channel that the format lacks. Only the message needs it.
        #[doc(hidden)]
        padded: bool,
    },

    /// An image has another number of dimensions than was asked for.
    #[error(
        "the image has {actual} dimensions, not {asked}. Ask for {actual}. In `array` and \
         `level`, layers and cube faces count as one; a single layer is a `layer` in 2D, and a \
         `line` in 1D"
    )]
    #[non_exhaustive]
    DimensionMismatch {
        /// The image's dimensions.
        actual: usize,
        /// The dimensions asked for.
        asked: usize,
    },

    /// CUDA cannot use an image of this format.
    #[error("CUDA cannot use {object}, which has the format {format}. {cure}")]
    #[non_exhaustive]
    UnsupportedFormat {
        /// The object's kind and name.
        object: String,
        /// Its format.
        format: String,
        /// What to use in its place.
        cure: &'static str,
    },

    /// An image was given another format after it was registered.
    #[error(
        "{object} was registered as {registered}, and is now {now}. Drop the resource, and \
         register the object again"
    )]
    #[non_exhaustive]
    FormatChanged {
        /// The object's kind and name.
        object: String,
        /// The format that it had.
        registered: String,
        /// The format that it has.
        now: String,
    },

    /// A texture is of another target than was named.
    #[error("GL texture {name} is a {actual}, not a {asked}. {cure}")]
    #[non_exhaustive]
    WrongTarget {
        /// The texture.
        name: u32,
        /// Its target.
        actual: &'static str,
        /// The target that was named.
        asked: &'static str,
        /// How such a texture can reach CUDA.
        cure: &'static str,
    },

    /// A surface was asked of an image that was not made for it.
    #[error("the image lacks `ImageUse::{flag}`. Pass that when you register or create it")]
    #[non_exhaustive]
    MissingUse {
        /// The flag's name.
        flag: &'static str,
    },

    /// Write access was asked of a read-only mapping.
    #[error(
        "the resource is mapped with `Access::ReadOnly`. Register it with write access, or call \
         `set_access` before mapping"
    )]
    ReadOnly,

    /// The other end of a ring holds every slot.
    #[error(
        "every slot of the ring is in use. Take a frame at the other end first, or call `wait`"
    )]
    RingFull,

    /// The other end of a ring has been dropped.
    #[error("the other end of the ring has been dropped. Stop, or make a new ring")]
    RingClosed,

    /// A call of a graphics API failed.
    #[error("{call} failed: {reason}{}", Sentence(kind.cure()))]
    #[non_exhaustive]
    Graphics {
        /// The function.
        call: &'static str,
        /// What the API reported.
        reason: String,
        // What `kind` returns.
        #[doc(hidden)]
        kind: ErrorKind,
    },

    /// An OpenCL call failed.
    #[error("{call} failed with {name} ({code}){}", Sentence(*advice))]
    #[non_exhaustive]
    OpenCl {
        /// The C function.
        call: &'static str,
        /// Its result.
        code: i32,
        /// The result's name in C.
        name: &'static str,
        /// The likely cause and the cure, where they are known.
        advice: Option<&'static str>,
    },

    /// No GL context is current on this thread.
    #[error("no OpenGL context is current on this thread. Make the context current first")]
    NoGlContext,

    /// A GL context is current, but not the one that was connected.
    #[error(
        "the current OpenGL context is not the one that this `GlInterop` or `ClInterop` was made \
         for. Make that one current; if it was destroyed, connect the new one and register the \
         objects again"
    )]
    WrongGlContext,

    /// The graphics API, or its device, lacks something that the call needs.
    #[error("{reason}")]
    #[non_exhaustive]
    Unsupported {
        /// What is missing, and what to do.
        reason: String,
    },

    /// The graphics object does not exist.
    #[error(
        "{object} does not exist in this context. Create and bind it before registering, and \
         delete it only after its resource is dropped"
    )]
    #[non_exhaustive]
    NoSuchObject {
        /// The object's kind and name.
        object: String,
    },

    /// The graphics object has no storage.
    #[error("{object} has no storage. Give it a non-zero size first, with `{cure}` for example")]
    #[non_exhaustive]
    NoStorage {
        /// The object's kind and name.
        object: String,
        /// A call that allocates storage.
        cure: &'static str,
    },

    /// The graphics object already has a resource.
    #[error(
        "{object} is already registered. Keep using that resource, which follows a resize by \
         itself, or drop it first"
    )]
    #[non_exhaustive]
    AlreadyRegistered {
        /// The object's kind and name.
        object: String,
    },
}

impl Error {
    /// The driver's code, if the driver reported this error.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Driver { code, .. } | Self::Jit { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// What the error means for the program, whichever API it came from.
    ///
    /// ```
    /// # use cuda_interop::{ErrorKind, HostView};
    /// let error = HostView::new(&[0u8; 6]).reshape([4, 2]).unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Misuse);
    /// ```
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Driver { kind, .. } | Self::Graphics { kind, .. } => *kind,
            Self::Jit { code, .. } => ErrorKind::of_cuda(*code),
            Self::OpenCl { code, .. } => ErrorKind::of_opencl(*code),
            Self::DriverNotFound { .. }
            | Self::MissingSymbol { .. }
            | Self::NoSuchDevice { .. }
            | Self::NvrtcNotFound { .. }
            | Self::TooLarge { .. }
            | Self::UnsupportedFormat { .. }
            | Self::Unsupported { .. } => ErrorKind::Unsupported,
            Self::Forked
            | Self::WrongContext { .. }
            | Self::Capturing { .. }
            | Self::Compile { .. }
            | Self::NoSuchKernel { .. }
            | Self::ArgumentCount { .. }
            | Self::ArgumentSize { .. }
            | Self::InvalidArgument { .. }
            | Self::OutOfBounds { .. }
            | Self::SizeMismatch { .. }
            | Self::ElementSize { .. }
            | Self::Misaligned { .. }
            | Self::TexelMismatch { .. }
            | Self::DimensionMismatch { .. }
            | Self::FormatChanged { .. }
            | Self::WrongTarget { .. }
            | Self::MissingUse { .. }
            | Self::ReadOnly
            | Self::NoGlContext
            | Self::WrongGlContext
            | Self::NoSuchObject { .. }
            | Self::NoStorage { .. }
            | Self::AlreadyRegistered { .. } => ErrorKind::Misuse,
            Self::RingFull | Self::RingClosed => ErrorKind::Other,
        }
    }

    /// The failure of a driver call, with the advice that needs no diagnosis.
    #[cold]
    pub(crate) fn driver(call: &'static str, code: ErrorCode) -> Self {
        let kind = ErrorKind::of_cuda(code);
        let kind = match code {
            ErrorCode::OUT_OF_MEMORY | ErrorCode::OPERATING_SYSTEM | ErrorCode::UNKNOWN => {
                kind.or_out_of_files()
            }
            _ => kind,
        };
        let advice = match kind {
            ErrorKind::OutOfHandles => kind.cure(),
            _ => code.advice(),
        };
        Self::Driver {
            call,
            code,
            advice: advice.map(String::from),
            kind,
        }
    }

    /// The failure of a graphics API's `call`. The message adds the cure for a lost device, and for
    /// a lack of memory or handles. For another kind, `reason` gives the cure if there is one.
    #[cold]
    pub(crate) fn graphics(call: &'static str, kind: ErrorKind, reason: impl Into<String>) -> Self {
        Self::Graphics {
            call,
            reason: reason.into(),
            kind,
        }
    }

    /// Replaces the advice of a driver's failure.
    #[cfg(d3d)]
    pub(crate) fn advised(mut self, text: impl Into<String>) -> Self {
        if let Self::Driver { advice, .. } = &mut self {
            *advice = Some(text.into());
        }
        self
    }

    /// An `InvalidArgument`. `reason` is the whole message: the cause, and then the cure.
    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        Self::InvalidArgument {
            reason: reason.into(),
        }
    }

    /// An `Unsupported`. `reason` is the whole message: what is missing, and then what to do.
    pub(crate) fn unsupported(reason: impl Into<String>) -> Self {
        Self::Unsupported {
            reason: reason.into(),
        }
    }
}

// The cudarc feature adds a conversion into `Error`. If it were the only one, code that relies on
// inference at a `?` could compile without the feature and break with it. This one is always there.
impl From<std::convert::Infallible> for Error {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Advice that follows a message as a further sentence. `None` displays as nothing.
struct Sentence<'a>(Option<&'a str>);

impl fmt::Display for Sentence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |text| write!(f, ". {text}"))
    }
}
