//! Runs an OpenGL example of the gallery, in a window or without one. An example implements
//! [`Scene`], and so holds only what it is meant to show.

mod bare_window;
mod event_loop;
mod player;
mod resize_test;
mod window;

use std::ffi::{CStr, c_void};
use std::process::ExitCode;

use cuda_interop::{GlInterop, GlOptions, Staging};

use crate::args::{Args, CountFlag, DEFAULT_FRAMES};
use crate::context::{Api, HiddenContext};
use crate::gl_util::Framebuffer;
use crate::{Fallible, Size, exit_code, logger};
pub use bare_window::play_in_window;
pub use event_loop::open as open_display;
use player::Player;
use resize_test::MIN_FRAMES;

/// The link from GL to the API that runs an example's kernels.
pub trait Link: Sized {
    /// Makes a context for a run without a window.
    fn hidden_context() -> Fallible<HiddenContext> {
        HiddenContext::new(Api::Gl)
    }

    /// Connects the current GL context, whose functions `loader` gives.
    fn connect(loader: impl Fn(&CStr) -> *const c_void) -> Fallible<Self>;

    /// A line that names the device and the way of sharing.
    fn describe(&self) -> Fallible<String>;
}

impl Link for GlInterop {
    /// Where CUDA cannot share with GL, an example still runs, and the library logs why it is slow.
    fn connect(loader: impl Fn(&CStr) -> *const c_void) -> Fallible<Self> {
        Ok(crate::connect(
            loader,
            GlOptions::new().with_staging(Staging::Fallback),
        )?)
    }

    fn describe(&self) -> Fallible<String> {
        Ok(format!(
            "CUDA: {}; transport: {:?}",
            self.cuda().device().name()?,
            self.transport()
        ))
    }
}

/// What an example draws. Its GL context is current in every method, and when it is dropped.
pub trait Scene<L = GlInterop>: Sized {
    /// The example's own options; `Args::count` gives their values.
    const FLAGS: &[CountFlag] = &[];

    /// Makes the scene for pictures of `size`.
    fn new(gl: &L, size: Size, args: &Args) -> Fallible<Self>;

    /// Adapts the scene to a new size, between frames. The size is never empty.
    fn resize(&mut self, size: Size) -> Fallible;

    /// Draws one frame in `frame.target`.
    fn frame(&mut self, frame: &Frame<'_>) -> Fallible;
}

/// What a scene needs to know to draw one frame.
pub struct Frame<'a> {
    /// The framebuffer to draw in. It is bound on entry.
    pub target: &'a Framebuffer,
    /// The number of the frame, from 0.
    pub index: u32,
    /// The seconds of animation so far. In a run of a set length, it depends on `index` alone.
    pub time: f32,
    /// The seconds since the previous frame.
    pub step: f32,
}

/// The whole `main` of an example.
pub fn run<S: Scene>(title: &str) -> ExitCode {
    run_on::<S, GlInterop>(title)
}

/// Like `run`, for kernels of another API than CUDA.
pub fn run_on<S: Scene<L>, L: Link>(title: &str) -> ExitCode {
    logger::init();
    exit_code(try_run::<S, L>(title))
}

fn try_run<S: Scene<L>, L: Link>(title: &str) -> Fallible {
    let mut args = Args::from_env(title, S::FLAGS)?;
    if args.resize_test {
        if args.headless {
            return Err("--resize-test needs a window; leave out --headless".into());
        }
        let frames = *args.frames.get_or_insert(DEFAULT_FRAMES);
        if frames < MIN_FRAMES {
            return Err(format!("--resize-test needs at least {MIN_FRAMES} frames").into());
        }
    }
    if !args.headless {
        match open_display() {
            Ok(events) => return event_loop::run::<S, L>(events, title, &args),
            Err(why) if args.resize_test => {
                return Err(format!("--resize-test needs a window: {why}").into());
            }
            Err(why) => eprintln!("running headless: {why}"),
        }
    }
    args.frames.get_or_insert(DEFAULT_FRAMES);
    run_headless::<S, L>(&args)
}

fn run_headless<S: Scene<L>, L: Link>(args: &Args) -> Fallible {
    let context = L::hidden_context()?;
    let link = L::connect(|name| context.proc_address(name))?;
    let mut player = Player::<S, L>::new(&link, args.size, args)?;
    while !player.is_done() {
        player.draw()?;
    }
    player.finish(args)
}
