//! The shortest program for wgpu: a CUDA kernel writes a vertex buffer, and wgpu draws it in a
//! window. This file opens the window, and renderer.rs has all that concerns CUDA.
//!
//! It runs until the window is closed, or for as many frames as its argument says. To start a
//! project from it, copy this folder's files into `src`, and add these dependencies:
//!
//! ```toml
//! [dependencies]
//! cuda-interop = { path = "path/to/checkout", features = ["wgpu-31"] }
//! pollster = "0.4"
//! wgpu = { version = "31", default-features = false, features = ["std", "vulkan", "wgsl"] }
//! winit = { version = "0.30", default-features = false, features = ["rwh_06", "x11"] }
//! ```

mod renderer;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use cuda_interop::wgpu_31::WgpuInterop;
use renderer::{Renderer, Result};
use wgpu::CurrentSurfaceTexture;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

/// A window and what draws in it.
struct View {
    renderer: Renderer,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    window: Arc<Window>,
}

impl View {
    fn open(events: &ActiveEventLoop) -> Result<Self> {
        let attributes = Window::default_attributes().with_title("hello_wgpu");
        let window = Arc::new(events.create_window(attributes)?);
        let instance = wgpu::Instance::default();
        let surface = instance.create_surface(window.clone())?;
        // wgpu's own choice might be another GPU, or a back end that CUDA cannot share with.
        let adapter = pollster::block_on(WgpuInterop::request_adapter(&instance, Some(&surface)))?;

        let size = window.inner_size();
        let config = surface
            .get_default_config(&adapter, size.width, size.height)
            .ok_or("the GPU cannot present to the window")?;
        let renderer = Renderer::new(&adapter, config.format)?;
        surface.configure(&renderer.device, &config);
        Ok(Self {
            renderer,
            surface,
            config,
            window,
        })
    }

    fn draw(&mut self, time: f32) -> Result {
        let size = self.window.inner_size();
        if size != (self.config.width, self.config.height).into() {
            // A minimised window has no size, and a surface must have one.
            self.config.width = size.width.max(1);
            self.config.height = size.height.max(1);
            self.surface.configure(&self.renderer.device, &self.config);
        }
        match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(target) | CurrentSurfaceTexture::Suboptimal(target) => {
                self.renderer.draw(&target.texture, time)?;
                self.renderer.queue.present(target);
            }
            CurrentSurfaceTexture::Outdated => {
                self.surface.configure(&self.renderer.device, &self.config);
            }
            CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Occluded => {}
            _ => return Err("the window's surface is lost".into()),
        }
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
        Some(count) => count.parse().map_err(|_| "usage: hello_wgpu [FRAMES]")?,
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
