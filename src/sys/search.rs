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
#[cfg(feature = "nvrtc")]
use std::path::PathBuf;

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

#[cfg(any(windows, feature = "nvrtc"))]
fn is_bare(file: &Path) -> bool {
    file.parent() == Some(Path::new(""))
}

/// What to pass to [`open`], in turn, for a library of the CUDA toolkit.
///
/// On Windows, a bare name is followed by the files of that name on PATH and under CUDA_PATH. An
/// entry such as `.` is left out, since it leads to the working directory.
#[cfg(feature = "nvrtc")]
pub(super) fn toolkit_candidates(name: &Path) -> Vec<PathBuf> {
    use std::env;
    let mut candidates = vec![name.to_owned()];
    if cfg!(windows) && is_bare(name) {
        let mut folders =
            Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
        if let Some(toolkit) = env::var_os("CUDA_PATH") {
            // CUDA 13 has moved the libraries from the second to the first.
            folders.extend([r"bin\x64", "bin"].map(|folder| Path::new(&toolkit).join(folder)));
        }
        let files = folders.iter().map(|folder| folder.join(name));
        candidates.extend(files.filter(|file| file.is_absolute() && file.is_file()));
    }
    candidates
}

#[cfg(all(test, windows))]
mod tests;
