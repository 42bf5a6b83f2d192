//! Steps a scene and checks its picture. The scene always draws offscreen, and a window only shows
//! a copy, so a run draws the same with a window and without.

use std::marker::PhantomData;
use std::time::Instant;

use super::{Frame, Link, Scene};
use crate::args::Args;
use crate::gl_util::{Framebuffer, check_error, gl_string};
use crate::{Fallible, Size};

/// The seconds that a frame lasts in a run of a set length.
const FIXED_STEP: f64 = 1.0 / 60.0;
/// The most seconds that a frame lasts otherwise, so that a stall does not become a jump.
const LONGEST_STEP: f64 = 0.1;

/// A scene, the framebuffer that it draws in, and its clock.
pub struct Player<S, L> {
    scene: S,
    link: PhantomData<L>,
    target: Framebuffer,
    /// The size of the next frame. It waits until then, so that `target` always holds the last
    /// picture.
    next_size: Size,
    /// The number of frames to draw, in a run of a set length.
    limit: Option<u32>,
    drawn: u32,
    time: f64,
    started: Instant,
    last_frame: Instant,
}

impl<S: Scene<L>, L: Link> Player<S, L> {
    pub fn new(gl: &L, size: Size, args: &Args) -> Fallible<Self> {
        println!("OpenGL: {}; {}", gl_string(gl::RENDERER), gl.describe()?);
        let target = Framebuffer::new(size, gl::RGBA8)?;
        let scene = S::new(gl, size, args)?;
        check_error()?;
        let now = Instant::now();
        Ok(Self {
            scene,
            link: PhantomData,
            target,
            next_size: size,
            limit: args.frames,
            drawn: 0,
            time: 0.0,
            started: now,
            last_frame: now,
        })
    }

    pub fn target(&self) -> &Framebuffer {
        &self.target
    }

    pub fn drawn(&self) -> u32 {
        self.drawn
    }

    pub fn is_done(&self) -> bool {
        self.limit.is_some_and(|limit| self.drawn >= limit)
    }

    /// Sets the size of the next frame. It ignores an empty size, which is how a minimised window
    /// reports itself.
    pub fn resize(&mut self, size: Size) {
        if !size.is_empty() {
            self.next_size = size;
        }
    }

    pub fn draw(&mut self) -> Fallible {
        if self.next_size != self.target.size() {
            self.target = Framebuffer::new(self.next_size, gl::RGBA8)?;
            self.scene.resize(self.next_size)?;
        }
        let now = Instant::now();
        let step = match self.limit {
            Some(_) => FIXED_STEP,
            None => (now - self.last_frame).as_secs_f64().min(LONGEST_STEP),
        };
        self.last_frame = now;
        self.time += step;

        self.target.bind();
        self.scene.frame(&Frame {
            target: &self.target,
            index: self.drawn,
            time: self.time as f32,
            step: step as f32,
        })?;
        self.drawn = self.drawn.saturating_add(1);
        check_error()
    }

    /// Prints the frame rate, then saves and checks the last picture.
    pub fn finish(self, args: &Args) -> Fallible {
        if self.drawn == 0 {
            return Err("the window was closed before the first frame".into());
        }
        // SAFETY: the call has no arguments.
        unsafe { gl::Finish() };
        let seconds = self.started.elapsed().as_secs_f64();
        let rate = f64::from(self.drawn) / seconds;
        println!(
            "{} frames of {} in {seconds:.2} s: {rate:.1} frames/s",
            self.drawn,
            self.target.size()
        );

        let picture = self.target.read();
        check_error()?;
        picture.save_and_check(args)
    }
}
