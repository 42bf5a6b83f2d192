//! Finds and loads the driver library, and turns its result codes into errors.
//!
//! The library is loaded once and never unloaded, since any value may call it from a drop. Every
//! call passes through here, which is also where a forked child is turned away.

use super::search;
use crate::error::{Error, ErrorCode, Result};
use crate::util::report;
use libloading::Library;
use once_cell::sync::OnceCell;
use std::ffi::{CStr, OsString, c_char, c_uint};
use std::sync::atomic::{AtomicBool, Ordering};

const DEFAULT_NAME: &str = if cfg!(windows) {
    "nvcuda.dll"
} else {
    "libcuda.so.1"
};

static DRIVER: OnceCell<Driver> = OnceCell::new();
/// Set in the child of a process that forked after it had loaded the driver.
static FORKED: AtomicBool = AtomicBool::new(false);

/// The loaded driver library.
pub(super) struct Driver(Library);

impl Driver {
    /// Looks up a function by its exact name.
    ///
    /// # Safety
    /// `F` is the function pointer type of the symbol.
    pub(super) unsafe fn symbol<F: Copy>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller vouches for the type.
        unsafe { self.0.get::<F>(name) }.ok().map(|symbol| *symbol)
    }
}

/// The file that is, or would be, loaded as the driver.
pub(crate) fn driver_name() -> OsString {
    let chosen = std::env::var_os("CUDA_INTEROP_DRIVER").filter(|name| !name.is_empty());
    chosen.unwrap_or_else(|| DEFAULT_NAME.into())
}

/// Fails in a process that was forked after the driver was loaded. CUDA does not survive a fork.
pub(crate) fn refuse_forked_child() -> Result<()> {
    if FORKED.load(Ordering::Relaxed) {
        Err(Error::Forked)
    } else {
        Ok(())
    }
}

/// The driver, which the first call loads. After a failure, the next call tries again.
pub(super) fn driver() -> Result<&'static Driver> {
    refuse_forked_child()?;
    DRIVER.get_or_try_init(|| {
        let name = driver_name();
        // SAFETY: the library is the system's CUDA driver, or the one that the user named for it.
        let library = unsafe {
            if name == DEFAULT_NAME {
                search::open_installed(DEFAULT_NAME)
            } else {
                search::open(&name)
            }
        };
        let library = library.map_err(|error| Error::DriverNotFound {
            library: name.display().to_string(),
            reason: load_failure(&error),
            advice: None,
        })?;
        report!(debug, "loaded the CUDA driver from {}", name.display());
        watch_for_fork();
        ErrorCode::set_name_source(error_name);
        Ok(Driver(library))
    })
}

/// The system's own words for why a library did not load.
pub(crate) fn load_failure(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}

/// Logs the result code of the driver function `call`, and turns it into a `Result`.
pub(super) fn into_result(call: &'static str, code: c_uint) -> Result<()> {
    report!(trace, target: "cuda_interop::driver_call", "{call} -> {code}");
    match code {
        0 => Ok(()),
        _ => Err(failure(call, ErrorCode::from_raw(code))),
    }
}

/// The error for a driver call that has failed. It also notes the code for a later diagnosis.
#[cold]
pub(crate) fn failure(call: &'static str, code: ErrorCode) -> Error {
    super::history::note_failure(code);
    Error::driver(call, code)
}

/// The driver's name for a code, if it has one.
fn error_name(code: c_uint) -> Option<&'static str> {
    type GetErrorName = unsafe extern "system" fn(c_uint, *mut *const c_char) -> c_uint;
    let driver = DRIVER.get().filter(|_| !FORKED.load(Ordering::Relaxed))?;
    let mut name = std::ptr::null();
    // SAFETY: the signature is the header's. The name is a C string inside the driver, which stays
    // loaded.
    unsafe {
        let get_name = driver.symbol::<GetErrorName>("cuGetErrorName")?;
        if get_name(code, &mut name) != 0 || name.is_null() {
            return None;
        }
        CStr::from_ptr(name).to_str().ok()
    }
}

/// Has `FORKED` set in every child that this process forks from now on.
#[cfg(unix)]
fn watch_for_fork() {
    extern "C" fn in_child() {
        FORKED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only stores to an atomic, which is async-signal-safe.
    if unsafe { libc::pthread_atfork(None, None, Some(in_child)) } != 0 {
        report!(
            warn,
            "cannot watch for fork(): a forked child must not use CUDA"
        );
    }
}

#[cfg(not(unix))]
fn watch_for_fork() {}
