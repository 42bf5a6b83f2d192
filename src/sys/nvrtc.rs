//! The run-time compiler's functions, from a library of their own.

use super::library::load_failure;
use super::{search, toolkit};
use crate::error::{Error, Result};
use crate::util::report;
use libloading::Library;
use once_cell::sync::OnceCell;
use std::ffi::{c_char, c_int, c_void};
use std::path::{Path, PathBuf};

pub(crate) type nvrtcProgram = *mut c_void;

/// The library's file names, newest first, with the CUDA major version of each.
const NAMES: [(u32, &str); 3] = if cfg!(windows) {
    [
        (13, "nvrtc64_130_0.dll"),
        (12, "nvrtc64_120_0.dll"),
        (11, "nvrtc64_112_0.dll"),
    ]
} else {
    [
        (13, "libnvrtc.so.13"),
        (12, "libnvrtc.so.12"),
        (11, "libnvrtc.so.11.2"),
    ]
};

/// Declares the table of NVRTC's functions, and lists them for the header check.
macro_rules! nvrtc_functions {
    ($(fn $name:ident($($type:ty),* $(,)?);)*) => {
        /// The loaded library and its functions, which return NVRTC's own result codes.
        pub(crate) struct Nvrtc {
            $(pub $name: unsafe extern "C" fn($($type),*) -> u32,)*
            /// NVRTC itself, and then its builtins.
            libraries: Vec<Library>,
            /// The folders of the headers that were installed with it.
            pub include_folders: Vec<PathBuf>,
        }

        impl Nvrtc {
            fn open(file: &Path) -> Result<Self, libloading::Error> {
                // SAFETY: the library is NVRTC, the signatures are its header's, and `Self` keeps
                // it loaded.
                unsafe {
                    let library = search::open(file.as_os_str())?;
                    Ok(Self {
                        $($name: *library.get(stringify!($name))?,)*
                        libraries: vec![library],
                        include_folders: Vec::new(),
                    })
                }
            }
        }

        #[cfg(test)]
        pub(super) const DECLARED_FUNCTIONS: &[(&str, &[&str])] =
            &[$((stringify!($name), &[$(stringify!($type)),*])),*];
    };
}

nvrtc_functions! {
    fn nvrtcVersion(*mut c_int, *mut c_int);
    fn nvrtcCreateProgram(
        *mut nvrtcProgram,
        *const c_char,
        *const c_char,
        c_int,
        *const *const c_char,
        *const *const c_char,
    );
    fn nvrtcDestroyProgram(*mut nvrtcProgram);
    fn nvrtcCompileProgram(nvrtcProgram, c_int, *const *const c_char);
    fn nvrtcGetProgramLogSize(nvrtcProgram, *mut usize);
    fn nvrtcGetProgramLog(nvrtcProgram, *mut c_char);
    fn nvrtcGetPTXSize(nvrtcProgram, *mut usize);
    fn nvrtcGetPTX(nvrtcProgram, *mut c_char);
    fn nvrtcGetCUBINSize(nvrtcProgram, *mut usize);
    fn nvrtcGetCUBIN(nvrtcProgram, *mut c_char);
    fn nvrtcGetNumSupportedArchs(*mut c_int);
    fn nvrtcGetSupportedArchs(*mut c_int);
}

impl Nvrtc {
    /// The file that the system has found for `name`. Windows finds a bare name only beside the program
    /// and in System32, where there are no headers, so it is not asked.
    fn file(&self, name: &Path) -> PathBuf {
        #[cfg(unix)]
        // SAFETY: zero is valid for the struct's pointers, and the address is of a loaded library,
        // whose name is a C string that lives as long as it does.
        unsafe {
            use std::ffi::{CStr, OsStr};
            use std::os::unix::ffi::OsStrExt;
            let mut info: libc::Dl_info = std::mem::zeroed();
            let is_known = libc::dladdr(self.nvrtcVersion as *const c_void, &mut info) != 0;
            if is_known && !info.dli_fname.is_null() {
                return OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into();
            }
        }
        name.to_owned()
    }

    /// Loads the library of builtins that lies beside NVRTC's `file`.
    ///
    /// NVRTC opens it at the first compilation by its bare name, which does not search NVRTC's own
    /// folder, but does find a library that is loaded already.
    fn load_builtins(&mut self, file: &Path) {
        let [mut major, mut minor] = [0; 2];
        // SAFETY: the pointers are to live integers.
        unsafe { (self.nvrtcVersion)(&mut major, &mut minor) };
        let file = file.with_file_name(if cfg!(windows) {
            format!("nvrtc-builtins64_{major}{minor}.dll")
        } else {
            format!("libnvrtc-builtins.so.{major}.{minor}")
        });
        // SAFETY: the library is part of NVRTC.
        match unsafe { search::open(file.as_os_str()) } {
            Ok(builtins) => self.libraries.push(builtins),
            // NVRTC may yet find them elsewhere, and otherwise says so in its log.
            Err(error) => report!(debug, "{}", failure_at(&file, &error)),
        }
    }
}

/// Why `file` did not load. Windows' words for that do not name it.
fn failure_at(file: &Path, error: &libloading::Error) -> String {
    let reason = load_failure(error);
    if cfg!(windows) {
        format!("{}: {reason}", file.display())
    } else {
        reason
    }
}

/// Loads the newest NVRTC whose output a driver of this major version can run.
pub(crate) fn for_driver(driver_major: u32) -> Result<&'static Nvrtc> {
    static NVRTC: OnceCell<Nvrtc> = OnceCell::new();
    let suitable = NAMES.iter().filter(|(major, _)| *major <= driver_major);
    NVRTC.get_or_try_init(|| load_first(suitable.map(|(_, name)| *name)))
}

/// Loads the oldest NVRTC, whose PTX runs on the most drivers and GPUs.
pub(crate) fn oldest() -> Result<&'static Nvrtc> {
    static NVRTC: OnceCell<Nvrtc> = OnceCell::new();
    NVRTC.get_or_try_init(|| load_first(NAMES.iter().rev().map(|(_, name)| *name)))
}

/// Loads the file that the user has named, or else the first of `names` that can be found.
fn load_first<'a>(names: impl Iterator<Item = &'a str>) -> Result<Nvrtc> {
    let names: Vec<PathBuf> = match std::env::var_os("CUDA_INTEROP_NVRTC") {
        Some(name) if !name.is_empty() => vec![name.into()],
        _ => names.map(Into::into).collect(),
    };
    let mut reasons = Vec::new();
    for candidate in toolkit::library_candidates(&names) {
        match Nvrtc::open(&candidate) {
            Ok(mut nvrtc) => {
                let file = nvrtc.file(&candidate);
                report!(debug, "loaded NVRTC from {}", file.display());
                nvrtc.load_builtins(&file);
                nvrtc.include_folders = toolkit::include_folders(&file);
                return Ok(nvrtc);
            }
            Err(error) => reasons.push(failure_at(&candidate, &error)),
        }
    }
    Err(Error::NvrtcNotFound {
        reason: reasons.join("; "),
    })
}
