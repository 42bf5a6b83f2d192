//! Plays the fluid in a winit window.

use std::sync::Arc;

use wgpu::CurrentSurfaceTexture;
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::keyboard::NamedKey;
use winit::window::{Window, WindowId};

use crate::common::Fallible;
use crate::common::args::Args;
use crate::painter::Painter;
use crate::{Fluid, TITLE};

/// Returns once the window is closed, or `--frames` is reached.
pub fn play(events: EventLoop<()>, fluid: &mut Fluid, args: &Args) -> Fallible {
    let mut handler = Handler { fluid, args, screen: None, result: Ok(()) };
    events.set_control_flow(ControlFlow::Poll);
    events.run_app(&mut handler)?;
    handler.result
}

struct Handler<'a> {
    fluid: &'a mut Fluid,
    args: &'a Args,
    screen: Option<Screen>,
    result: Fallible,
}

impl Handler<'_> {
    fn step(&mut self, events: &ActiveEventLoop) -> Fallible {
        let screen = match &mut self.screen {
            Some(screen) => screen,
            none => none.insert(
                Screen::open(events, self.fluid, self.args)
                    .map_err(|error| format!("cannot open a wgpu window: {error}; try --headless"))?,
            ),
        };
        screen.show_next(self.fluid)
    }
}

impl ApplicationHandler for Handler<'_> {
    fn resumed(&mut self, _: &ActiveEventLoop) {}

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::KeyboardInput { event, .. } if event.logical_key == NamedKey::Escape => events.exit(),
            _ => {}
        }
    }

    // Not `RedrawRequested`: a hidden window may get none, and `--frames` must still end.
    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        if events.exiting() {
            return;
        }
        self.result = self.step(events);
        if self.result.is_err() || self.args.frames.is_some_and(|frames| self.fluid.simulation.steps() >= frames) {
            events.exit();
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.screen = None;
    }
}

struct Screen {
    surface: wgpu::Surface<'static>,
    window: Arc<Window>,
    config: wgpu::SurfaceConfiguration,
    needs_configuring: bool,
    painter: Painter,
}

impl Screen {
    fn open(events: &ActiveEventLoop, Fluid { gpu, ring, .. }: &Fluid, args: &Args) -> Fallible<Self> {
        let size = PhysicalSize::new(args.size.width, args.size.height);
        let window =
            Arc::new(events.create_window(Window::default_attributes().with_title(TITLE).with_inner_size(size))?);
        let surface = gpu.instance.create_surface(window.clone())?;
        let mut config =
            surface.get_default_config(&gpu.adapter, size.width, size.height).ok_or("the GPU cannot present to it")?;
        config.format = config.format.remove_srgb_suffix();
        config.present_mode = wgpu::PresentMode::AutoVsync;
        let painter = Painter::new(gpu, ring, config.format)?;
        Ok(Self { surface, window, config, needs_configuring: true, painter })
    }

    fn show_next(&mut self, Fluid { gpu, ring, simulation }: &mut Fluid) -> Fallible {
        // A minimised window has no size, and a surface must have one.
        let PhysicalSize { width, height } = self.window.inner_size();
        let size = (width.max(1), height.max(1));
        if std::mem::take(&mut self.needs_configuring) || size != (self.config.width, self.config.height) {
            (self.config.width, self.config.height) = size;
            self.surface.configure(&gpu.device, &self.config);
        }
        simulation.step()?;
        match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(target) | CurrentSurfaceTexture::Suboptimal(target) => {
                self.painter.draw(gpu, ring, &target.texture)?;
                gpu.queue.present(target);
                return Ok(());
            }
            CurrentSurfaceTexture::Outdated => self.needs_configuring = true,
            CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Occluded => {}
            CurrentSurfaceTexture::Lost | CurrentSurfaceTexture::Validation => {
                return Err("the window's surface is lost".into());
            }
        }
        // A frame that is not shown must still be taken, or the ring would fill up.
        ring.newest()?;
        Ok(())
    }
}
