//! The shortest program for OpenGL: a CUDA kernel writes a vertex buffer, and GL draws it in a
//! window. This file opens the window, and renderer.rs has all that concerns CUDA.
//!
//! It runs until the window is closed, or for as many frames as its argument says. To start a
//! project from it, copy this folder's files into `src`, and add these dependencies:
//!
//! ```toml
//! [dependencies]
//! cuda-interop = { path = "path/to/checkout" }
//! glow = "0.18"
//! glutin = { version = "0.32", default-features = false }
//! glutin-winit = { version = "0.5", default-features = false, features = ["egl", "glx", "wgl"] }
//! winit = { version = "0.30", default-features = false }
//! ```

mod renderer;

use std::process::ExitCode;
use std::time::Instant;

use glutin::config::ConfigTemplateBuilder;
use glutin::context::{ContextAttributesBuilder, PossiblyCurrentContext};
use glutin::display::GetGlDisplay;
use glutin::prelude::*;
use glutin::surface::{Surface, WindowSurface};
use glutin_winit::{DisplayBuilder, GlWindow};
use renderer::{Renderer, Result};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::raw_window_handle::HasWindowHandle;
use winit::window::{Window, WindowId};

/// A window and what draws in it. The fields drop from the top, so CUDA lets go of the buffer
/// while its GL context is still there.
struct View {
    renderer: Renderer,
    context: PossiblyCurrentContext,
    surface: Surface<WindowSurface>,
    window: Window,
}

impl View {
    fn open(events: &ActiveEventLoop) -> Result<Self> {
        let (window, config) = DisplayBuilder::new()
            .with_window_attributes(Some(Window::default_attributes().with_title("hello_gl")))
            .build(events, ConfigTemplateBuilder::new(), |configs| {
                let plainest = configs.min_by_key(GlConfig::num_samples);
                plainest.expect("the display has a GL configuration")
            })
            .map_err(|error| format!("cannot open an OpenGL window: {error}"))?;
        let window = window.ok_or("cannot open a window")?;
        let display = config.display();

        let handle = window.window_handle()?.as_raw();
        let attributes = ContextAttributesBuilder::new().build(Some(handle));
        // SAFETY: the window outlives the context, as it is the last field.
        let context = unsafe { display.create_context(&config, &attributes)? };
        let attributes = window.build_surface_attributes(Default::default())?;
        // SAFETY: the window outlives the surface too.
        let surface = unsafe { display.create_window_surface(&config, &attributes)? };
        let context = context.make_current(&surface)?;

        // SAFETY: the display's context stays current on this thread, and outlives the renderer.
        let renderer = unsafe { Renderer::new(|name| display.get_proc_address(name))? };
        Ok(Self {
            renderer,
            context,
            surface,
            window,
        })
    }

    fn draw(&mut self, time: f32) -> Result {
        self.renderer.draw(self.window.inner_size().into(), time)?;
        self.surface.swap_buffers(&self.context)?;
        self.window.request_redraw();
        Ok(())
    }
}

/// The state that winit's events act on.
struct App {
    view: Option<View>,
    started: Instant,
    frames_left: u64,
    outcome: Result,
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        match View::open(events) {
            Ok(view) => self.view = Some(view),
            Err(error) => {
                self.outcome = Err(error);
                events.exit();
            }
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(view) = &mut self.view else { return };
        if event == WindowEvent::RedrawRequested && !events.exiting() {
            self.outcome = view.draw(self.started.elapsed().as_secs_f32());
            self.frames_left = self.frames_left.saturating_sub(1);
        }
        if event == WindowEvent::CloseRequested || self.frames_left == 0 || self.outcome.is_err() {
            events.exit();
        }
    }

    /// Closes the window while the connection to the display is still there.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.view = None;
    }
}

fn run() -> Result {
    let frames_left = match std::env::args().nth(1) {
        Some(count) => count.parse().map_err(|_| "usage: hello_gl [FRAMES]")?,
        None => u64::MAX,
    };
    let mut app = App {
        view: None,
        started: Instant::now(),
        frames_left,
        outcome: Ok(()),
    };
    EventLoop::new()?.run_app(&mut app)?;
    app.outcome
}

fn main() -> ExitCode {
    // Returning the error would print its `Debug` form, and not its message.
    if let Err(error) = run() {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
