//! A window without OpenGL, for the examples that bring their own graphics API.

use std::sync::Arc;

use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::keyboard::NamedKey;
use winit::window::{Window, WindowId};

use super::event_loop::open as open_display;
use crate::Fallible;
use crate::args::Args;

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
    let events = match open_display() {
        Ok(events) => events,
        Err(why) => {
            eprintln!("running headless: {why}");
            return Ok(false);
        }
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

/// The state that winit's events act on. `open` is called for the first frame, and gives `show`.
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
            let show = open(Arc::new(window))
                .map_err(|error| format!("cannot draw in a window: {error}; try --headless"))?;
            self.show = Some(show);
        }
        self.frames += 1;
        match &mut self.show {
            Some(show) => show(),
            None => Ok(()),
        }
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

    // Frames are drawn here and not on `RedrawRequested`. A hidden window may never get that event,
    // and a run with `--frames` must still end.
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
