//! A window with a current GL context, which shows a copy of each picture.

use std::ffi::{CStr, c_void};
use std::num::NonZeroU32;

use glutin::config::Config;
use glutin::context::PossiblyCurrentContext;
use glutin::display::{Display, DisplayApiPreference, GetGlDisplay};
use glutin::prelude::*;
use glutin::surface::{Surface, SurfaceAttributesBuilder, SwapInterval, WindowSurface};
use winit::dpi::PhysicalSize;
use winit::event_loop::ActiveEventLoop;
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::{Window, WindowAttributes};

use crate::context::{Api, any_config, create_context, load_gl};
use crate::gl_util::Framebuffer;
use crate::{Fallible, Size};

/// How fast a window shows its frames.
#[derive(Clone, Copy)]
pub enum Pace {
    /// One for each refresh of the display.
    Vsync,
    Unlimited,
}

/// A window and its GL context. The fields drop from the top, so that nothing outlives the window
/// that it refers to.
pub struct GlWindow {
    context: PossiblyCurrentContext,
    surface: Surface<WindowSurface>,
    window: Window,
    size: Size,
}

impl GlWindow {
    pub fn open(events: &ActiveEventLoop, title: &str, size: Size, pace: Pace) -> Fallible<Self> {
        let attributes = Window::default_attributes()
            .with_title(title)
            .with_inner_size(PhysicalSize::new(size.width, size.height));
        let (window, config) = create_window(events, attributes)?;
        let handle = window.window_handle()?.as_raw();
        let surface = SurfaceAttributesBuilder::<WindowSurface>::new().build(
            handle,
            non_zero(size.width),
            non_zero(size.height),
        );
        // SAFETY: the window outlives the context, here and in `Self`.
        let context = unsafe { create_context(&config, Api::Gl, Some(handle), None)? };
        // SAFETY: the window outlives the surface too.
        let surface = unsafe { config.display().create_window_surface(&config, &surface)? };
        context.make_current(&surface)?;
        load_gl(&config.display());

        let interval = match pace {
            Pace::Vsync => SwapInterval::Wait(NonZeroU32::MIN),
            Pace::Unlimited => SwapInterval::DontWait,
        };
        if let Err(error) = surface.set_swap_interval(&context, interval) {
            log::info!("cannot set the swap interval: {error}");
        }
        Ok(Self {
            context,
            surface,
            window,
            size,
        })
    }

    pub fn proc_address(&self, name: &CStr) -> *const c_void {
        self.context.display().get_proc_address(name)
    }

    pub fn window(&self) -> &Window {
        &self.window
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn resized(&mut self, size: Size) {
        self.size = size;
        self.surface
            .resize(&self.context, non_zero(size.width), non_zero(size.height));
    }

    /// Copies `picture` to the window, and presents it.
    pub fn show(&self, picture: &Framebuffer) -> Fallible {
        let [w, h] = picture.size().extent().map(|side| side as i32);
        // SAFETY: none of the calls takes a pointer.
        unsafe {
            gl::BindFramebuffer(gl::READ_FRAMEBUFFER, picture.name());
            gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, 0);
            gl::BlitFramebuffer(0, 0, w, h, 0, 0, w, h, gl::COLOR_BUFFER_BIT, gl::NEAREST);
            // Swapping does nothing to a single-buffered window.
            gl::Flush();
        }
        Ok(self.surface.swap_buffers(&self.context)?)
    }
}

/// Makes a window and picks its config. On X11 the config comes first, as it gives the window's
/// visual. GLX is preferred because NVIDIA's driver needs it on a virtual X server.
#[cfg(unix)]
fn create_window(
    events: &ActiveEventLoop,
    attributes: WindowAttributes,
) -> Fallible<(Window, Config)> {
    let hook = Box::new(winit::platform::x11::register_xlib_error_hook);
    // SAFETY: winit keeps its X connection open until the process ends, and calls the hook.
    let display = unsafe {
        Display::new(
            events.display_handle()?.as_raw(),
            DisplayApiPreference::GlxThenEgl(hook),
        )?
    };
    let config = plainest_config(&display, None)?;
    Ok((
        glutin_winit::finalize_window(events, attributes, &config)?,
        config,
    ))
}

/// Makes a window and picks its config. WGL can pick one only for a window that exists.
#[cfg(windows)]
fn create_window(
    events: &ActiveEventLoop,
    attributes: WindowAttributes,
) -> Fallible<(Window, Config)> {
    let window = events.create_window(attributes)?;
    let preference = DisplayApiPreference::Wgl(Some(window.window_handle()?.as_raw()));
    // SAFETY: the handle is that of a live winit window.
    let display = unsafe { Display::new(events.display_handle()?.as_raw(), preference)? };
    let config = plainest_config(&display, Some(&window))?;
    Ok((window, config))
}

/// Picks a config. It prefers double buffering, then no multisampling, then an opaque window, but
/// takes anything.
fn plainest_config(display: &Display, window: Option<&Window>) -> Fallible<Config> {
    let mut template = any_config();
    if let Some(window) = window {
        template = template.compatible_with_native_window(window.window_handle()?.as_raw());
    }
    [false, true]
        .into_iter()
        .find_map(|single_buffered| {
            let template = template
                .clone()
                .with_single_buffering(single_buffered)
                .build();
            // SAFETY: the only window that the template can name is borrowed for this call.
            let configs = unsafe { display.find_configs(template) }.ok()?;
            configs.min_by_key(|config| {
                (
                    config.num_samples(),
                    config.supports_transparency() != Some(false),
                )
            })
        })
        .ok_or_else(|| "the display has no OpenGL framebuffer config".into())
}

fn non_zero(side: u32) -> NonZeroU32 {
    NonZeroU32::new(side).unwrap_or(NonZeroU32::MIN)
}
