//! Where NVIDIA's libraries are looked for.
//!
//! Linux's loader searches only folders that someone has configured. Windows' also searches the
//! working directory, which may be a folder of downloads, so there the crate says where to look.

use libloading::Library;
use std::ffi::OsStr;

#[cfg(windows)]
use libloading::os::windows::{
    LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR,
    LOAD_LIBRARY_SEARCH_SYSTEM32, Library as WindowsLibrary,
};
#[cfg(any(windows, feature = "nvrtc"))]
use std::path::Path;

/// Opens a library that NVIDIA's driver installs. On Windows that is always in System32.
///
/// # Safety
/// The library's initialisers are sound to run.
pub(super) unsafe fn open_installed(name: &str) -> Result<Library, libloading::Error> {
    // SAFETY: the caller vouches for the library.
    unsafe {
        #[cfg(windows)]
        return WindowsLibrary::load_with_flags(name, LOAD_LIBRARY_SEARCH_SYSTEM32).map(Into::into);
        #[cfg(not(windows))]
        Library::new(name)
    }
}

/// Opens a library by its path, or by its bare name. On Windows, neither it nor what it imports is
/// searched for in the working directory or on PATH.
///
/// # Safety
/// The library's initialisers are sound to run.
pub(super) unsafe fn open(file: &OsStr) -> Result<Library, libloading::Error> {
    #[cfg(windows)]
    {
        let mut file = Path::new(file).to_owned();
        let mut flags = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
        if !is_bare(&file) {
            // Windows takes only an absolute path with these flags.
            file = std::path::absolute(&file).unwrap_or(file);
            flags |= LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
        }
        // SAFETY: the caller vouches for the library.
        unsafe { WindowsLibrary::load_with_flags(&file, flags) }.map(Into::into)
    }
    #[cfg(not(windows))]
    // SAFETY: the caller vouches for the library.
    unsafe {
        Library::new(file)
    }
}

/// Whether `file` is only a name, which leaves the search to the system.
#[cfg(any(windows, feature = "nvrtc"))]
pub(super) fn is_bare(file: &Path) -> bool {
    file.parent() == Some(Path::new(""))
}

#[cfg(all(test, windows))]
mod tests;
