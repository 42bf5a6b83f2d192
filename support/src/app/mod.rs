//! Runs an OpenGL example, in a window or without one.

mod bare_window;
mod event_loop;
mod player;
mod resize_test;
mod window;

use std::ffi::{CStr, c_void};
use std::process::ExitCode;

use cuda_interop::{GlInterop, GlOptions, Staging};

use super::args::{Args, CountFlag, DEFAULT_FRAMES};
use super::context::{Api, HiddenContext};
use super::gl_util::Framebuffer;
use super::{Fallible, Size, exit_code, logger};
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

    /// `loader` is that of the current context.
    fn connect(loader: impl Fn(&CStr) -> *const c_void) -> Fallible<Self>;

    fn describe(&self) -> Fallible<String>;
}

impl Link for GlInterop {
    /// Where CUDA cannot share with GL, an example still runs, and the crate logs why it is slow.
    fn connect(loader: impl Fn(&CStr) -> *const c_void) -> Fallible<Self> {
        Ok(super::connect(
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

    fn new(gl: &L, size: Size, args: &Args) -> Fallible<Self>;

    /// Called between frames when the size has changed. It is never empty.
    fn resize(&mut self, size: Size) -> Fallible;

    fn frame(&mut self, frame: &Frame<'_>) -> Fallible;
}

pub struct Frame<'a> {
    /// Where the picture goes. It is bound on entry.
    pub target: &'a Framebuffer,
    /// Counts from 0.
    pub index: u32,
    /// Seconds of animation. In a run of a set length, it depends on `index` alone.
    pub time: f32,
    /// Seconds since the previous frame.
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
        if *args.frames.get_or_insert(DEFAULT_FRAMES) < MIN_FRAMES {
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
    let mut player = Player::<S, L>::new(
        &L::connect(|name| context.proc_address(name))?,
        args.size,
        args,
    )?;
    while !player.is_done() {
        player.draw()?;
    }
    player.finish(args)
}
