//! Plays a scene in a window, driven by winit's events.

use std::time::{Duration, Instant};

use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::keyboard::NamedKey;
use winit::window::WindowId;

use super::player::Player;
use super::resize_test::ResizeTest;
use super::window::{GlWindow, Pace};
use super::{Link, Scene};
use crate::args::Args;
use crate::{Fallible, Size};

/// The time between updates of the frame rate in the title.
const TITLE_PERIOD: Duration = Duration::from_millis(500);
/// The pause that keeps the loop from spinning while it has nothing to show.
const IDLE: Duration = Duration::from_millis(10);

/// Connects to the display, or says why there is none.
pub fn open() -> Fallible<EventLoop<()>> {
    #[cfg(unix)]
    {
        if std::env::var_os("DISPLAY").is_none_or(|display| display.is_empty()) {
            return Err("DISPLAY is not set".into());
        }
        // winit panics without this library.
        // SAFETY: loading it runs no initialiser that asks anything of the caller.
        unsafe { libloading::Library::new("libxkbcommon-x11.so.0") }
            .map_err(|_| "libxkbcommon-x11 is not installed")?;
    }
    EventLoop::new().map_err(|error| format!("cannot open the display ({error})").into())
}

/// Plays the scene `S` until its window is closed or `--frames` is reached.
pub fn run<S: Scene<L>, L: Link>(events: EventLoop<()>, title: &str, args: &Args) -> Fallible {
    let mut handler = Handler::<S, L> {
        title,
        args,
        running: None,
        result: Ok(()),
    };
    events.set_control_flow(ControlFlow::Poll);
    events.run_app(&mut handler)?;
    handler.result
}

/// The state that winit's events act on. winit lets a window open only once its loop runs.
struct Handler<'a, S, L> {
    title: &'a str,
    args: &'a Args,
    running: Option<Running<S, L>>,
    result: Fallible,
}

impl<S, L> Handler<'_, S, L> {
    fn fail(&mut self, events: &ActiveEventLoop, error: Box<dyn std::error::Error + Send + Sync>) {
        self.running = None;
        self.result = Err(error);
        events.exit();
    }
}

impl<S: Scene<L>, L: Link> ApplicationHandler for Handler<'_, S, L> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.running.is_none() && !events.exiting() {
            match Running::start(events, self.title, self.args) {
                Ok(running) => self.running = Some(running),
                Err(error) => self.fail(events, error),
            }
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match (event, &mut self.running) {
            (WindowEvent::CloseRequested, _) => events.exit(),
            (WindowEvent::KeyboardInput { event, .. }, _)
                if event.logical_key == NamedKey::Escape =>
            {
                events.exit()
            }
            (WindowEvent::Resized(size), Some(running)) => {
                let size = Size::new(size.width, size.height);
                running.window.resized(size);
                running.player.resize(size);
            }
            _ => {}
        }
    }

    // Frames are drawn here and not on `RedrawRequested`. A hidden window may never get that event,
    // and a run with `--frames` must still end.
    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        let Some(running) = &mut self.running else {
            return;
        };
        if running.player.is_done() {
            events.exit();
        } else if let Err(error) = running.step(self.title) {
            self.fail(events, error);
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        if let Some(running) = self.running.take() {
            self.result = running.finish(self.args);
        }
    }
}

/// An open window, and the scene that plays in it.
struct Running<S, L> {
    // The player is dropped first, while the window's context is still current.
    player: Player<S, L>,
    window: GlWindow,
    resize_test: Option<ResizeTest>,
    /// The moment when the title was last set.
    titled_at: Instant,
    /// The number of frames that had been drawn by then.
    drawn_when_titled: u32,
}

impl<S: Scene<L>, L: Link> Running<S, L> {
    fn start(events: &ActiveEventLoop, title: &str, args: &Args) -> Fallible<Self> {
        let pace = match args.frames {
            Some(_) => Pace::Unlimited,
            None => Pace::Vsync,
        };
        let window = GlWindow::open(events, title, args.size, pace)
            .map_err(|error| format!("cannot open an OpenGL window: {error}; try --headless"))?;
        let link = L::connect(|name| window.proc_address(name))?;
        let player = Player::new(&link, args.size, args)?;
        let resize_test = args
            .frames
            .filter(|_| args.resize_test)
            .map(|frames| ResizeTest::new(args.size, frames));
        Ok(Self {
            player,
            window,
            resize_test,
            titled_at: Instant::now(),
            drawn_when_titled: 0,
        })
    }

    fn step(&mut self, title: &str) -> Fallible {
        if let Some(test) = &mut self.resize_test
            && test.holds_back(
                self.player.drawn(),
                self.window.window(),
                self.window.size(),
            )
        {
            std::thread::sleep(IDLE);
            return Ok(());
        }
        self.player.draw()?;
        if let Some(test) = &mut self.resize_test {
            test.drew(self.player.target().size());
        }
        if self.window.size().is_empty() {
            std::thread::sleep(IDLE);
        } else {
            self.window.show(self.player.target())?;
        }
        self.show_frame_rate(title);
        Ok(())
    }

    fn show_frame_rate(&mut self, title: &str) {
        let elapsed = self.titled_at.elapsed();
        if elapsed < TITLE_PERIOD {
            return;
        }
        let frames = self.player.drawn() - self.drawn_when_titled;
        let rate = f64::from(frames) / elapsed.as_secs_f64();
        let window = self.window.window();
        window.set_title(&format!("{title} - {rate:.0} frames/s"));
        self.titled_at = Instant::now();
        self.drawn_when_titled = self.player.drawn();
    }

    fn finish(self, args: &Args) -> Fallible {
        self.player.finish(args)?;
        self.resize_test.map_or(Ok(()), ResizeTest::finish)
    }
}
