//! Opens GLX on a connection to the X server of its own, because winit allows a process only one
//! event loop.

use std::ffi::{c_char, c_int, c_void};
use std::num::NonZeroU32;
use std::ptr::{self, NonNull};
use std::sync::{LazyLock, OnceLock};

use glutin::config::{Config, ConfigSurfaceTypes};
use glutin::display::{Display, DisplayApiPreference, GetGlDisplay};
use glutin::prelude::*;
use glutin::surface::{PbufferSurface, Surface, SurfaceAttributesBuilder};
use libloading::Library;
use winit::platform::x11::XlibErrorHook;
use winit::raw_window_handle::XlibDisplayHandle;

use super::{Fallible, any_config};

type ErrorHandler = extern "C" fn(*mut c_void, *mut c_void) -> c_int;

static XLIB: OnceLock<Library> = OnceLock::new();
static GLUTIN_HOOK: OnceLock<XlibErrorHook> = OnceLock::new();
static DISPLAY: LazyLock<Result<Display, String>> =
    LazyLock::new(|| open().map_err(|error| error.to_string()));

/// A config for pbuffers on `$DISPLAY`, double-buffered if there is one.
pub fn config() -> Fallible<Config> {
    let display = DISPLAY.clone()?;
    [false, true]
        .into_iter()
        .find_map(|single_buffered| {
            let template = any_config()
                .with_surface_type(ConfigSurfaceTypes::PBUFFER)
                .with_single_buffering(single_buffered);
            // SAFETY: the template names no native window.
            unsafe { display.find_configs(template.build()) }
                .ok()?
                .next()
        })
        .ok_or_else(|| "the X server has no pbuffer config".into())
}

/// A pbuffer of one pixel, which is enough to make a context current on.
pub fn pbuffer(config: &Config) -> Fallible<Surface<PbufferSurface>> {
    let attributes =
        SurfaceAttributesBuilder::<PbufferSurface>::new().build(NonZeroU32::MIN, NonZeroU32::MIN);
    // SAFETY: a pbuffer refers to no native object.
    Ok(unsafe {
        config
            .display()
            .create_pbuffer_surface(config, &attributes)?
    })
}

fn open() -> Fallible<Display> {
    // SAFETY: the signatures are those of Xlib.h. The library is never unloaded and the connection
    // never closed, and `on_x_error` passes errors to the hook as glutin requires.
    unsafe {
        let xlib = Library::new("libX11.so.6")?;
        let xlib = XLIB.get_or_init(|| xlib);
        let init_threads = xlib.get::<unsafe extern "C" fn() -> c_int>("XInitThreads")?;
        let open_display =
            xlib.get::<unsafe extern "C" fn(*const c_char) -> *mut c_void>("XOpenDisplay")?;
        let default_screen =
            xlib.get::<unsafe extern "C" fn(*mut c_void) -> c_int>("XDefaultScreen")?;
        let set_error_handler =
            xlib.get::<unsafe extern "C" fn(ErrorHandler) -> *mut c_void>("XSetErrorHandler")?;

        init_threads();
        let connection =
            NonNull::new(open_display(ptr::null())).ok_or("no X server answers at $DISPLAY")?;
        set_error_handler(on_x_error);
        let handle = XlibDisplayHandle::new(Some(connection), default_screen(connection.as_ptr()));
        let register = Box::new(|hook| drop(GLUTIN_HOOK.set(hook)));
        Ok(Display::new(
            handle.into(),
            DisplayApiPreference::Glx(register),
        )?)
    }
}

/// Passes an X error to glutin, or else logs it. Xlib's own handler would end the process, even for
/// a GL version that was merely refused.
extern "C" fn on_x_error(connection: *mut c_void, event: *mut c_void) -> c_int {
    if !GLUTIN_HOOK
        .get()
        .is_some_and(|hook| hook(connection, event))
    {
        log::warn!("the X server reported an error");
    }
    0
}
