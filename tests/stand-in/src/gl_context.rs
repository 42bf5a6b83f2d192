//! Finds the GL context that is current on this thread.

use libloading::Library;
use std::ffi::{CString, c_char, c_void};
use std::sync::{LazyLock, Once};

/// A library, its function for the current context, and its loader.
const WINDOW_SYSTEMS: &[[&str; 3]] = if cfg!(windows) {
    &[["opengl32.dll", "wglGetCurrentContext", "wglGetProcAddress"]]
} else {
    &[
        ["libEGL.so.1", "eglGetCurrentContext", "eglGetProcAddress"],
        ["libGL.so.1", "glXGetCurrentContext", "glXGetProcAddressARB"],
    ]
};

/// EGL, GLX or WGL.
struct WindowSystem {
    current: unsafe extern "system" fn() -> usize,
    loader: unsafe extern "system" fn(*const c_char) -> *const c_void,
    library: Library,
}

impl WindowSystem {
    fn open([file, current, loader]: &[&str; 3]) -> Option<Self> {
        // SAFETY: these are the system's GL libraries and their signatures, and `Self` keeps the
        // library loaded.
        unsafe {
            let library = Library::new(*file).ok()?;
            Some(Self {
                current: *library.get(*current).ok()?,
                loader: *library.get(*loader).ok()?,
                library,
            })
        }
    }

    /// Finds a GL function. WGL's loader does not know the functions of GL 1.1, which the library
    /// exports.
    fn address(&self, name: &str) -> *const c_void {
        let c_name = CString::new(name).unwrap();
        // SAFETY: the name ends in NUL, and the symbol is only read as an address.
        unsafe {
            let address = (self.loader)(c_name.as_ptr());
            if address.is_null() {
                self.library.get(name).map_or(address, |symbol| *symbol)
            } else {
                address
            }
        }
    }
}

/// Returns the current context's handle. If there is one, the `gl` functions have been loaded.
pub fn current() -> Option<usize> {
    static SYSTEMS: LazyLock<Vec<WindowSystem>> = LazyLock::new(|| {
        WINDOW_SYSTEMS
            .iter()
            .filter_map(WindowSystem::open)
            .collect()
    });
    static LOADED: Once = Once::new();
    // SAFETY: the function takes no arguments, and may be called at any time.
    let mut contexts = SYSTEMS
        .iter()
        .map(|system| (system, unsafe { (system.current)() }));
    let (system, context) = contexts.find(|(_, context)| *context != 0)?;
    // With glvnd, one table serves every context of EGL and GLX.
    LOADED.call_once(|| gl::load_with(|name| system.address(name)));
    Some(context)
}
