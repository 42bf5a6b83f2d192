//! A window without OpenGL, for the examples that bring their own graphics API.

use std::sync::Arc;

use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::keyboard::NamedKey;
use winit::window::{Window, WindowId};

use super::{Args, Fallible, open_display};

/// Opens a window, and calls the function that `open` returns once for each frame, until the window
/// is closed or `--frames` is reached. Does nothing with `--headless`, or where there is no
/// display. Says whether it played.
pub fn play_in_window<F: FnMut() -> Fallible>(
    title: &str,
    args: &Args,
    open: impl FnOnce(Arc<Window>) -> Fallible<F>,
) -> Fallible<bool> {
    if args.resize_test {
        return Err("--resize-test is only for the OpenGL examples".into());
    }
    if args.headless {
        return Ok(false);
    }
    let Ok(events) = open_display().inspect_err(|why| eprintln!("running headless: {why}")) else {
        return Ok(false);
    };
    let mut handler = Handler {
        title,
        args,
        open: Some(open),
        show: None,
        frames: 0,
        result: Ok(()),
    };
    events.set_control_flow(ControlFlow::Poll);
    events.run_app(&mut handler)?;
    handler.result.map(|()| true)
}

struct Handler<'a, O, F> {
    title: &'a str,
    args: &'a Args,
    open: Option<O>,
    show: Option<F>,
    frames: u32,
    result: Fallible,
}

impl<O: FnOnce(Arc<Window>) -> Fallible<F>, F: FnMut() -> Fallible> Handler<'_, O, F> {
    fn step(&mut self, events: &ActiveEventLoop) -> Fallible {
        if let Some(open) = self.open.take() {
            let size = PhysicalSize::new(self.args.size.width, self.args.size.height);
            let window = events.create_window(
                Window::default_attributes()
                    .with_title(self.title)
                    .with_inner_size(size),
            )?;
            let show = open(Arc::new(window));
            self.show =
                Some(show.map_err(|error| {
                    format!("cannot draw in a window: {error}; try --headless")
                })?);
        }
        self.frames += 1;
        self.show.as_mut().map_or(Ok(()), |show| show())
    }
}

impl<O: FnOnce(Arc<Window>) -> Fallible<F>, F: FnMut() -> Fallible> ApplicationHandler
    for Handler<'_, O, F>
{
    fn resumed(&mut self, _: &ActiveEventLoop) {}

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::KeyboardInput { event, .. } if event.logical_key == NamedKey::Escape => {
                events.exit()
            }
            _ => {}
        }
    }

    // Not `RedrawRequested`: a hidden window may get none, and `--frames` must still end.
    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        if events.exiting() {
            return;
        }
        self.result = self.step(events);
        if self.result.is_err() || self.args.frames.is_some_and(|frames| self.frames >= frames) {
            events.exit();
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.show = None;
    }
}
