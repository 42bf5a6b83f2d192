//! Runs an OpenGL example, in a window or without one.

mod event_loop;
mod player;
mod resize_test;
mod window;

use std::process::ExitCode;

use cuda_interop::{GlInterop, GlOptions, Staging};

use super::args::{Args, CountFlag, DEFAULT_FRAMES};
use super::context::{Api, HiddenContext};
use super::gl_util::Framebuffer;
use super::{Fallible, Size, exit_code, logger};
pub use event_loop::open as open_display;
use player::Player;
use resize_test::MIN_FRAMES;

/// What an example draws. Its GL context is current in every method, and when it is dropped.
pub trait Scene: Sized {
    /// The example's own options; `Args::count` gives their values.
    const FLAGS: &[CountFlag] = &[];

    fn new(gl: &GlInterop, size: Size, args: &Args) -> Fallible<Self>;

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
    logger::init();
    exit_code(try_run::<S>(title))
}

fn try_run<S: Scene>(title: &str) -> Fallible {
    let Some(mut args) = Args::from_env(title, S::FLAGS)? else {
        return Ok(());
    };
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
            Ok(events) => return event_loop::run::<S>(events, title, &args),
            Err(why) if args.resize_test => {
                return Err(format!("--resize-test needs a window: {why}").into());
            }
            Err(why) => eprintln!("running headless: {why}"),
        }
    }
    args.frames.get_or_insert(DEFAULT_FRAMES);
    run_headless::<S>(&args)
}

/// Where CUDA cannot share with GL, an example still runs, and the crate logs why it is slow.
fn gl_options() -> GlOptions {
    GlOptions::new().with_staging(Staging::Fallback)
}

fn run_headless<S: Scene>(args: &Args) -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    let mut player = Player::<S>::new(&context.interop_with(gl_options())?, args.size, args)?;
    while !player.is_done() {
        player.draw()?;
    }
    player.finish(args)
}
