//! A whole program on winit, glutin and glow: kernels write a texture and a vertex buffer, in a
//! window that resizes.
//!
//! renderer.rs has all that concerns CUDA. options.rs and screenshot.rs let a run end by itself and
//! leave its picture. To start a project from it, copy this folder's files into `src`, and add
//! these dependencies:
//!
//! ```toml
//! [dependencies]
//! clap = { version = "4.5", features = ["derive"] }
//! cuda-interop = { path = "path/to/checkout" }
//! env_logger = { version = "0.11", default-features = false }
//! glow = "0.18"
//! glutin = { version = "0.32", default-features = false }
//! glutin-winit = { version = "0.5", default-features = false, features = ["egl", "glx", "wgl"] }
//! png = "0.18"
//! winit = { version = "0.30", default-features = false }
//! ```

mod options;
mod renderer;
mod screenshot;

use std::error::Error;
use std::num::NonZeroU32;
use std::process::ExitCode;
use std::time::Instant;

use glutin::config::ConfigTemplateBuilder;
use glutin::context::{ContextAttributesBuilder, PossiblyCurrentContext};
use glutin::display::GetGlDisplay;
use glutin::prelude::*;
use glutin::surface::{Surface, SwapInterval, WindowSurface};
use glutin_winit::{DisplayBuilder, GlWindow};
use options::Options;
use renderer::Renderer;
use screenshot::Screenshot;
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::raw_window_handle::HasWindowHandle;
use winit::window::{Window, WindowId};

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const TITLE: &str = "A CUDA landscape in a glow window";

/// A window and what draws in it. The fields drop from the top, so CUDA lets go of the GL objects
/// while their context is still there.
struct View {
    renderer: Renderer,
    context: PossiblyCurrentContext,
    surface: Surface<WindowSurface>,
    window: Window,
}

impl View {
    fn open(events: &ActiveEventLoop, size: PhysicalSize<u32>) -> Result<Self> {
        let (window, config) = DisplayBuilder::new()
            .with_window_attributes(Some(
                Window::default_attributes()
                    .with_title(TITLE)
                    .with_inner_size(size),
            ))
            .build(events, ConfigTemplateBuilder::new(), |configs| {
                // The sky is blitted, and a blit cannot go to a multisampled window.
                configs
                    .min_by_key(GlConfig::num_samples)
                    .expect("the display has a GL configuration")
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
        // Not every display can wait for the vertical blank, and nothing depends on it.
        surface
            .set_swap_interval(&context, SwapInterval::Wait(NonZeroU32::MIN))
            .ok();
        // SAFETY: the context stays current on this thread, and outlives the renderer.
        let renderer = unsafe { Renderer::new(&display, size)? };
        Ok(Self {
            renderer,
            context,
            surface,
            window,
        })
    }

    fn draw(&mut self, time: f32) -> Result {
        let size = self.window.inner_size();
        // A minimised window has no pixels, and an empty texture cannot be mapped.
        if size != self.renderer.size() && size.width > 0 && size.height > 0 {
            self.window.resize_surface(&self.surface, &self.context);
            self.renderer.resize(size)?;
        }
        self.renderer.draw(time)
    }
}

/// The state that winit's events act on.
struct App {
    view: Option<View>,
    options: Options,
    started: Instant,
    frame: u32,
    outcome: Result,
}

impl App {
    /// Draws and shows a frame. The last one is saved and checked first, while it can be read.
    fn redraw(&mut self, events: &ActiveEventLoop, event: WindowEvent) -> Result {
        let Some(view) = &mut self.view else {
            return Ok(());
        };
        let options = &self.options;
        let time = match options.frames {
            // A fixed step makes the last picture the same in every run.
            Some(_) => self.frame as f32 / 60.0,
            None => self.started.elapsed().as_secs_f32(),
        };
        view.draw(time)?;
        self.frame += 1;

        let is_done = options.frames.is_some_and(|last| last.get() == self.frame);
        let test_size = PhysicalSize::new(options.size.width + 101, options.size.height + 33);
        if is_done || event == WindowEvent::CloseRequested {
            events.exit();
            let size = view.renderer.size();
            Screenshot::from_gl(size, &view.renderer.read_pixels()).save_and_check(options)?;
            if options.resize_test && size != test_size {
                return Err("--resize-test: the picture did not take the new size".into());
            }
        } else if options.resize_test && self.frame == 1 {
            let _ = view.window.request_inner_size(test_size);
        }
        view.surface.swap_buffers(&view.context)?;
        view.window.request_redraw();
        Ok(())
    }

    fn stop_on_error(&mut self, events: &ActiveEventLoop, result: Result) {
        if result.is_err() {
            self.outcome = result;
            events.exit();
        }
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.view.is_none() {
            let result = View::open(events, self.options.size).map(|view| self.view = Some(view));
            self.stop_on_error(events, result);
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let needs_frame = matches!(
            event,
            WindowEvent::RedrawRequested | WindowEvent::CloseRequested
        );
        if needs_frame && !events.exiting() {
            let result = self.redraw(events, event);
            self.stop_on_error(events, result);
        }
    }

    /// Closes the window while the connection to the display is still there.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.view = None;
    }
}

fn run() -> Result {
    let options = Options::from_env()?;
    let events =
        EventLoop::new().map_err(|error| format!("this example needs a display: {error}"))?;
    let mut app = App {
        view: None,
        options,
        started: Instant::now(),
        frame: 0,
        outcome: Ok(()),
    };
    events.run_app(&mut app)?;
    app.outcome
}

fn main() -> ExitCode {
    // The library warns of a fall back to staging, and of a failure in a drop.
    env_logger::init_from_env(env_logger::Env::default().default_filter_or("warn"));
    // Returning the error would print its `Debug` form, and not its message.
    if let Err(error) = run() {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
