//! A whole program on winit, glutin and glow: kernels write a texture and a vertex buffer, in a
//! window that resizes.
//!
//! Start by copying this folder. `common` only reads the command line, prints the log and saves the
//! picture.

mod renderer;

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
use renderer::Renderer;
use support::args::{Args, DEFAULT_FRAMES};
use support::picture::Picture;
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::raw_window_handle::HasWindowHandle;
use winit::window::{Window, WindowId};

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const TITLE: &str = "A CUDA landscape in a glow window";

/// Fields drop from the top, so CUDA lets go of the GL objects while their context is still there.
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
        let for_context =
            ContextAttributesBuilder::new().build(Some(window.window_handle()?.as_raw()));
        let for_surface = window.build_surface_attributes(Default::default())?;
        // SAFETY: the window outlives both, as it is the last field.
        let (context, surface) = unsafe {
            (
                display.create_context(&config, &for_context)?,
                display.create_window_surface(&config, &for_surface)?,
            )
        };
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

struct App {
    view: Option<View>,
    args: Args,
    started: Instant,
    frame: u32,
    outcome: Result,
}

impl App {
    fn redraw(&mut self, events: &ActiveEventLoop, closing: bool) -> Result {
        let Some(view) = &mut self.view else {
            return Ok(());
        };
        // With `--frames`, a fixed step makes the last picture the same in every run.
        view.draw(
            self.args
                .frames
                .map_or(self.started.elapsed().as_secs_f32(), |_| {
                    self.frame as f32 / 60.0
                }),
        )?;
        self.frame += 1;

        let test_size = PhysicalSize::new(self.args.size.width + 101, self.args.size.height + 33);
        if closing || self.args.frames == Some(self.frame) {
            events.exit();
            let size = view.renderer.size();
            Picture::from_bottom_up(
                support::Size::new(size.width, size.height),
                &view.renderer.read_pixels(),
            )
            .save_and_check(&self.args)?;
            if self.args.resize_test && size != test_size {
                return Err("--resize-test: the picture did not take the new size".into());
            }
        } else if self.args.resize_test && self.frame == 1 {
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
            let size = PhysicalSize::new(self.args.size.width, self.args.size.height);
            let result = View::open(events, size).map(|view| self.view = Some(view));
            self.stop_on_error(events, result);
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let closing = event == WindowEvent::CloseRequested;
        if (closing || event == WindowEvent::RedrawRequested) && !events.exiting() {
            let result = self.redraw(events, closing);
            self.stop_on_error(events, result);
        }
    }

    /// Tears down while the event loop, and so its connection to the display, is still there.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.view = None;
    }
}

fn run() -> Result {
    let Some(mut args) = Args::from_env(TITLE, &[])? else {
        return Ok(());
    };
    let events =
        EventLoop::new().map_err(|error| format!("this example needs a display: {error}"))?;
    if args.headless {
        eprintln!("note: this example always opens a window, even with --headless");
    }
    if args.headless || args.resize_test {
        args.frames.get_or_insert(DEFAULT_FRAMES);
    }
    let mut app = App {
        view: None,
        args,
        started: Instant::now(),
        frame: 0,
        outcome: Ok(()),
    };
    events.run_app(&mut app)?;
    app.outcome
}

fn main() -> ExitCode {
    // The crate logs a fall back to staging, and a failure in a drop.
    support::logger::init();
    support::exit_code(run())
}
