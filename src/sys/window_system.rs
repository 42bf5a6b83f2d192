//! Asks EGL, GLX or WGL which context is current.
//!
//! The application's loader cannot be used for this: GLX's returns a stub for any name at all.

use libloading::Library;
use std::ffi::{CStr, c_char, c_void};

const GL_VENDOR: u32 = 0x1F00;
const GL_RENDERER: u32 = 0x1F01;
const GL_VERSION: u32 = 0x1F02;
const EGL_BAD_ACCESS: i32 = 0x3002;
const EGL_NONE: i32 = 0x3038;
const EGL_GL_TEXTURE_2D: u32 = 0x30B1;
const EGL_IMAGE_PRESERVED: i32 = 0x30D2;

type GetCurrentContext = unsafe extern "system" fn() -> *mut c_void;

/// The libraries that may have made a context current, each with its function that returns that
/// context. The EGL libraries without a version are ANGLE's.
const CANDIDATES: &[(&str, &str)] = if cfg!(windows) {
    &[
        ("libEGL.dll", "eglGetCurrentContext"),
        ("opengl32.dll", "wglGetCurrentContext"),
    ]
} else {
    &[
        ("libEGL.so.1", "eglGetCurrentContext"),
        ("libEGL.so", "eglGetCurrentContext"),
        ("libGLX.so.0", "glXGetCurrentContext"),
        ("libGL.so.1", "glXGetCurrentContext"),
    ]
};

/// The window system's handle of one GL context, and the means to compare it with the current one.
pub(crate) struct ContextHandle {
    handle: usize,
    get_current: GetCurrentContext,
    is_egl: bool,
    /// Keeps `get_current` loaded.
    library: Library,
}

impl ContextHandle {
    /// The context that is current on this thread.
    pub fn current() -> Option<Self> {
        CANDIDATES.iter().find_map(|(library, function)| {
            let library = already_loaded(library)?;
            // SAFETY: all three functions have this signature, and `Self` keeps the library loaded.
            let get_current = *unsafe { library.get::<GetCurrentContext>(*function) }.ok()?;
            let mut this = Self {
                handle: 0,
                get_current,
                is_egl: function.starts_with("egl"),
                library,
            };
            this.handle = this.current_handle();
            (this.handle != 0).then_some(this)
        })
    }

    fn current_handle(&self) -> usize {
        // SAFETY: the function has no preconditions, and its library is loaded.
        unsafe { (self.get_current)() }.addr()
    }

    /// Whether the current context has this handle. A destroyed context's handle may be given to a
    /// new one.
    pub fn is_current(&self) -> bool {
        self.current_handle() == self.handle
    }

    /// Whether level 0 of a 2D texture shares its memory with an EGL image, as its source or as its
    /// target. GL has no query for this, but [EGL refuses] to make a second image of such a texture.
    ///
    /// [EGL refuses]: https://registry.khronos.org/EGL/extensions/KHR/EGL_KHR_image_base.txt
    ///
    /// # Safety
    /// This context is current.
    pub unsafe fn is_egl_image_sibling(&self, texture: u32) -> bool {
        // SAFETY: the caller vouches for the context.
        self.is_egl && unsafe { self.try_egl_image(texture) } == Some(EGL_BAD_ACCESS)
    }

    /// Makes an EGL image of a texture, destroys it, and returns EGL's error code. `None` means that
    /// this EGL has no images.
    ///
    /// # Safety
    /// This is an EGL context, and it is current.
    unsafe fn try_egl_image(&self, texture: u32) -> Option<i32> {
        type Pointer = *mut c_void;
        type FindCreate = unsafe extern "system" fn(*const c_char) -> Option<Create>;
        type FindDestroy = unsafe extern "system" fn(*const c_char) -> Option<Destroy>;
        type Create = unsafe extern "system" fn(Pointer, usize, u32, usize, *const i32) -> Pointer;
        type Destroy = unsafe extern "system" fn(Pointer, Pointer) -> u32;
        type GetError = unsafe extern "system" fn() -> i32;
        let library = &self.library;
        let attributes = [EGL_IMAGE_PRESERVED, 1, EGL_NONE];
        // SAFETY: the signatures are those of the specs, the display is the current context's, and
        // the list of attributes has its end. EGL checks the texture's name.
        unsafe {
            let find_create = library.get::<FindCreate>("eglGetProcAddress").ok()?;
            let find_destroy = library.get::<FindDestroy>("eglGetProcAddress").ok()?;
            let create = find_create(c"eglCreateImageKHR".as_ptr())?;
            let destroy = find_destroy(c"eglDestroyImageKHR".as_ptr())?;
            let get_error = library.get::<GetError>("eglGetError").ok()?;
            let get_display = library.get::<GetCurrentContext>("eglGetCurrentDisplay");
            let display = get_display.ok()?();
            let image = create(
                display,
                self.handle,
                EGL_GL_TEXTURE_2D,
                texture as usize,
                attributes.as_ptr(),
            );
            let code = get_error();
            if !image.is_null() {
                destroy(display, image);
            }
            Some(code)
        }
    }
}

/// A context and its display, as the window system knows them.
#[cfg(feature = "opencl")]
#[derive(Clone, Copy)]
pub(crate) struct NativeContext {
    pub context: usize,
    /// An `EGLDisplay`, an Xlib `Display*`, or an `HDC`.
    pub display: usize,
    pub is_egl: bool,
}

#[cfg(feature = "opencl")]
impl NativeContext {
    /// The context that is current on this thread, with its display.
    pub fn current() -> Option<Self> {
        let ContextHandle {
            handle,
            library,
            is_egl,
            ..
        } = ContextHandle::current()?;
        let native = if cfg!(windows) {
            "wglGetCurrentDC"
        } else {
            "glXGetCurrentDisplay"
        };
        let name = if is_egl {
            "eglGetCurrentDisplay"
        } else {
            native
        };
        // SAFETY: all three functions have this signature, and no preconditions.
        let display = unsafe { library.get::<GetCurrentContext>(name).ok()?() };
        Some(Self {
            context: handle,
            display: display.addr(),
            is_egl,
        })
    }
}

/// How a GL context describes itself, through `glGetString`.
#[derive(Clone, Debug)]
pub(crate) struct GlStrings {
    pub vendor: String,
    pub renderer: String,
    pub version: String,
    pub is_egl: bool,
}

impl GlStrings {
    /// The strings of the current context, found without the application's loader.
    pub fn current() -> Option<Self> {
        type GetString = unsafe extern "system" fn(u32) -> *const c_char;
        type GetProcAddress = unsafe extern "system" fn(*const c_char) -> Option<GetString>;
        let ContextHandle {
            library, is_egl, ..
        } = ContextHandle::current()?;
        let loader = if is_egl {
            "eglGetProcAddress"
        } else {
            "glXGetProcAddressARB"
        };
        // SAFETY: the signatures are those of the specs, a context is current, and GL returns null
        // or a static C string.
        let [vendor, renderer, version] = unsafe {
            let get_string = match library.get::<GetProcAddress>(loader) {
                Ok(find) => find(c"glGetString".as_ptr())?,
                // WGL's library has neither loader, and exports the function itself.
                Err(_) => *library.get::<GetString>("glGetString").ok()?,
            };
            [GL_VENDOR, GL_RENDERER, GL_VERSION].map(|name| match get_string(name) {
                text if text.is_null() => String::new(),
                text => CStr::from_ptr(text).to_string_lossy().into_owned(),
            })
        };
        Some(Self {
            vendor,
            renderer,
            version,
            is_egl,
        })
    }
}

/// Opens a library only if the process has loaded it. One that it has not cannot have a context.
#[cfg(unix)]
fn already_loaded(name: &str) -> Option<Library> {
    use libloading::os::unix::{Library, RTLD_LAZY};
    // SAFETY: nothing new is loaded, so no initialiser runs.
    unsafe { Library::open(Some(name), RTLD_LAZY | libc::RTLD_NOLOAD) }
        .ok()
        .map(Into::into)
}

/// Opens a library only if the process has loaded it. One that it has not cannot have a context.
#[cfg(windows)]
fn already_loaded(name: &str) -> Option<Library> {
    libloading::os::windows::Library::open_already_loaded(name)
        .ok()
        .map(Into::into)
}
