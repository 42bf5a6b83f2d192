//! Opens WGL on a window that is never shown. The window is made with user32, because winit allows
//! a process only one event loop.

use std::ffi::{c_char, c_void};
use std::num::{NonZeroIsize, NonZeroU32};
use std::{io, ptr};

use glutin::config::Config;
use glutin::display::{Display, DisplayApiPreference, GetGlDisplay};
use glutin::prelude::*;
use glutin::surface::{Surface, SurfaceAttributesBuilder, WindowSurface};
use winit::raw_window_handle::{RawWindowHandle, Win32WindowHandle, WindowsDisplayHandle};

use super::{Fallible, any_config};

#[link(name = "user32")]
unsafe extern "system" {
    fn CreateWindowExA(
        ex_style: u32,
        class: *const c_char,
        title: *const c_char,
        style: u32,
        x: i32,
        y: i32,
        width: i32,
        height: i32,
        parent: isize,
        menu: isize,
        instance: isize,
        param: *const c_void,
    ) -> isize;
    fn DestroyWindow(window: isize) -> i32;
}

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetModuleHandleA(name: *const c_char) -> isize;
}

/// Picks a config, which WGL can only do for an existing window.
pub fn open() -> Fallible<(Config, HiddenSurface)> {
    let window = Window::new()?;
    let preference = DisplayApiPreference::Wgl(Some(window.handle()));
    let template = any_config().compatible_with_native_window(window.handle());
    // SAFETY: the window is alive, and its handle carries the module instance.
    let config = unsafe {
        let display = Display::new(WindowsDisplayHandle::new().into(), preference)?;
        display.find_configs(template.build())?.next()
    };
    let config = config.ok_or("WGL has no suitable pixel format")?;
    let surface = HiddenSurface::on(window, &config)?;
    Ok((config, surface))
}

/// A surface to make a context current on, and the hidden window that it belongs to.
pub struct HiddenSurface {
    surface: Surface<WindowSurface>,
    window: Window,
}

impl HiddenSurface {
    pub fn new(config: &Config) -> Fallible<Self> {
        Self::on(Window::new()?, config)
    }

    fn on(window: Window, config: &Config) -> Fallible<Self> {
        let side = NonZeroU32::MIN;
        let attributes =
            SurfaceAttributesBuilder::<WindowSurface>::new().build(window.handle(), side, side);
        // SAFETY: the window is declared after the surface, so it is dropped later.
        let surface = unsafe {
            config
                .display()
                .create_window_surface(config, &attributes)?
        };
        Ok(Self { surface, window })
    }

    pub fn surface(&self) -> &Surface<WindowSurface> {
        &self.surface
    }

    pub fn window_handle(&self) -> RawWindowHandle {
        self.window.handle()
    }
}

/// A window of one pixel, which is destroyed on drop.
struct Window(Win32WindowHandle);

impl Window {
    fn new() -> io::Result<Self> {
        // WS_POPUP, with the WS_CLIPSIBLINGS and WS_CLIPCHILDREN that OpenGL asks for.
        const STYLE: u32 = 0x8000_0000 | 0x0400_0000 | 0x0200_0000;
        let class = c"STATIC".as_ptr();
        let title = c"".as_ptr();
        // SAFETY: a null name asks for the program's own module.
        let instance = unsafe { GetModuleHandleA(ptr::null()) };
        // SAFETY: the strings are NUL-terminated, the class is predefined, and the rest may be
        // null.
        let window = unsafe {
            CreateWindowExA(
                0,
                class,
                title,
                STYLE,
                0,
                0,
                1,
                1,
                0,
                0,
                instance,
                ptr::null(),
            )
        };
        let window = NonZeroIsize::new(window).ok_or_else(io::Error::last_os_error)?;
        let mut handle = Win32WindowHandle::new(window);
        handle.hinstance = NonZeroIsize::new(instance);
        Ok(Self(handle))
    }

    fn handle(&self) -> RawWindowHandle {
        self.0.into()
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: this value owns the window.
        unsafe { DestroyWindow(self.0.hwnd.get()) };
    }
}
