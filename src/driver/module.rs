//! Loading compiled kernels into a context.

use super::{Allocation, Context, DriverObject, UseTracker, kernel_names, source_text};
use crate::error::{Error, ErrorCode, Result};
use crate::sys::query::text_before_nul;
use crate::sys::{self, CUdeviceptr, CUmod_st, CUmodule, Handle, output};
use std::ffi::{CString, c_void};
use std::sync::{Arc, Mutex};

/// The room for the PTX compiler's error log, in bytes.
const LOG_CAPACITY: usize = 16 << 10;

/// Compiled kernels. Clones, and each [`Function`](crate::Function), keep it loaded.
///
/// A module comes from PTX, which `nvcc --ptx` writes and the driver compiles for the GPU at hand,
/// or from a binary. See NVIDIA's
/// [module management](https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__MODULE.html).
///
/// ```no_run
/// # use cuda_interop::Context;
/// # fn run(context: &Context) -> Result<(), Box<dyn std::error::Error>> {
/// let module = context.load_ptx(&std::fs::read_to_string("particles.ptx")?)?;
/// let advance = module.function("advance")?;
/// let paint = module.function("paint")?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "CUmodule")]
pub struct Module {
    raw: Handle<CUmod_st>,
    allocation: Arc<Allocation>,
    /// The names of its kernels, if it came from PTX. An old driver cannot list them.
    pub(super) entries: Option<Arc<[String]>>,
    /// Whether its launches have to be recorded. Only PTX can show that they need not.
    pub(super) may_have_variables: bool,
    pub(super) variables: Arc<Variables>,
}

/// What a module keeps for the sake of its variables.
pub(super) struct Variables {
    /// The streams that have launched its kernels, or used a variable. It is kept from the start,
    /// since a variable may be looked up after a launch that writes it.
    launches: Arc<UseTracker>,
    /// The addresses of the variables that have a `Symbol`.
    pub claimed: Mutex<Vec<CUdeviceptr>>,
}

// A panic leaves neither list half changed. The compiler cannot derive these two traits, because a
// tracker may hold a stream, and that holds trait objects.
impl std::panic::UnwindSafe for Variables {}
impl std::panic::RefUnwindSafe for Variables {}

impl std::fmt::Debug for Variables {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.claimed.fmt(f)
    }
}

impl Context {
    /// Compiles and loads PTX. It may have a byte-order mark, any kind of line ends, and comments
    /// in any language.
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] if the text is not PTX at all.
    /// - [`Error::Jit`], with the compiler's log, if it is wrong or too new for the driver.
    #[doc(alias = "cuModuleLoadData", alias = "cuModuleLoadDataEx")]
    pub fn load_ptx(&self, ptx: &str) -> Result<Module> {
        let ptx = source_text::ascii_ptx(ptx);
        // The driver tells a binary by its first bytes, and then trusts the lengths inside it.
        let starts_as_text = ptx
            .bytes()
            .take(4)
            .all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
        if !starts_as_text || !ptx.contains(".version") {
            return Err(Error::invalid(
                "this is not PTX, which is text with a `.version` directive. Pass the \
                 contents of the file that `nvcc --ptx` writes, as UTF-8 and not UTF-16. \
                 A cubin or fatbin goes to `load_binary`",
            ));
        }
        let image = c_string(&ptx, "the PTX")?;
        // SAFETY: the image is text, which the driver reads up to its NUL.
        let module = unsafe { self.load_image(image.as_ptr().cast())? };
        Ok(Module {
            entries: Some(kernel_names::from_ptx(&ptx).into()),
            may_have_variables: names_a_state_space(&ptx),
            ..module
        })
    }

    /// Loads a cubin or a fatbin.
    ///
    /// # Errors
    /// [`Error::Jit`] if it holds no code for this GPU.
    ///
    /// # Safety
    /// `image` is a whole, well-formed cubin or fatbin. The driver takes no length, and trusts the
    /// ones inside.
    #[doc(alias = "cuModuleLoadFatBinary")]
    pub unsafe fn load_binary(&self, image: &[u8]) -> Result<Module> {
        // `include_bytes!` gives no alignment, and the driver reads the headers in place.
        let mut aligned = vec![0u64; image.len() / 8 + 1];
        bytemuck::cast_slice_mut(&mut aligned)[..image.len()].copy_from_slice(image);
        // SAFETY: the caller vouches for the image.
        unsafe { self.load_image(aligned.as_ptr().cast()) }
    }

    /// Loads a module of any kind, and turns a failure that is its fault into [`Error::Jit`].
    ///
    /// # Safety
    /// `image` points to NUL-terminated PTX, or to a well-formed binary.
    unsafe fn load_image(&self, image: *const c_void) -> Result<Module> {
        let mut log = vec![0u8; LOG_CAPACITY];
        let load = || {
            let mut options = [
                sys::CU_JIT_ERROR_LOG_BUFFER,
                sys::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
            ];
            let mut values = [
                log.as_mut_ptr().cast(),
                std::ptr::without_provenance_mut(LOG_CAPACITY),
            ];
            // SAFETY: the caller vouches for the image; both arrays have two entries, and describe
            // `log`.
            let raw = output(|raw| unsafe {
                sys::cuModuleLoadDataEx(raw, image, 2, options.as_mut_ptr(), values.as_mut_ptr())
            })?;
            Ok((DriverObject::Module(Handle(raw)), Handle(raw)))
        };
        // SAFETY: `load` returns a new module.
        match unsafe { Allocation::new(self, 0, load) } {
            Ok((allocation, raw)) => Ok(Module {
                raw,
                allocation: Arc::new(allocation),
                entries: None,
                may_have_variables: true,
                variables: Arc::new(Variables {
                    launches: Arc::new(UseTracker::of_launches(self)),
                    claimed: Mutex::default(),
                }),
            }),
            Err(Error::Driver { code, .. }) if log[0] != 0 || blames_the_module(code) => {
                Err(jit_error(code, text_before_nul(&log)))
            }
            Err(error) => Err(error),
        }
    }
}

/// Whether PTX has the directive `.global` or `.const`, without which it declares no variable. In an
/// instruction such as `ld.global`, the word does not start with the dot.
fn names_a_state_space(ptx: &str) -> bool {
    ptx.split(|it: char| !it.is_ascii_alphanumeric() && it != '.')
        .any(|word| word.starts_with('.') && (word.contains(".global") || word.contains(".const")))
}

fn jit_error(mut code: ErrorCode, log: String) -> Error {
    // A driver may call newer PTX merely invalid, and give the cause only in its log.
    if code == ErrorCode::INVALID_PTX && log.contains("Unsupported .version") {
        code = ErrorCode::UNSUPPORTED_PTX_VERSION;
        sys::history::note_failure(code);
    }
    Error::Jit { code, log }
}

/// Whether `code` says that the module is at fault, and not the context or the machine.
fn blames_the_module(code: ErrorCode) -> bool {
    matches!(
        code,
        ErrorCode::INVALID_PTX
            | ErrorCode::INVALID_IMAGE
            | ErrorCode::NO_BINARY_FOR_GPU
            | ErrorCode::UNSUPPORTED_PTX_VERSION
    )
}

impl Module {
    /// The context that it is loaded in.
    pub fn context(&self) -> &Context {
        self.allocation.context()
    }

    /// The driver's handle, valid while this value lives.
    pub fn as_raw(&self) -> CUmodule {
        self.raw.0
    }

    /// The record of its launches, against which the uses of its variables are ordered.
    pub(crate) fn launches(&self) -> &Arc<UseTracker> {
        &self.variables.launches
    }

    /// Leaves the unloading of a module that has no clones to the caller.
    pub(super) fn into_raw(self) -> Handle<CUmod_st> {
        let allocation = Arc::into_inner(self.allocation).expect("the module has no clones");
        allocation.disown();
        self.raw
    }

    /// Waits for the context and unloads the module now. Does nothing while clones, functions or
    /// variables of it live.
    #[doc(alias = "cuModuleUnload")]
    pub fn destroy(self) -> Result<()> {
        Arc::into_inner(self.allocation).map_or(Ok(()), Allocation::destroy)
    }
}

/// Makes a C string of `text`, which the error calls `what`.
pub(super) fn c_string(text: &str, what: &str) -> Result<CString> {
    CString::new(text).map_err(|error| {
        let before = &text[..error.nul_position()];
        let line = before.matches('\n').count() + 1;
        Error::invalid(format!(
            "{what} has a NUL in line {line}. Remove it; if the text was read from UTF-16, save \
             that file as UTF-8"
        ))
    })
}
