//! The GL half of a frame: draws points from each object, and logs what the shader read.

use std::borrow::Borrow;

use crate::case::{Case, Kind};
use support::gl_util::{self, Framebuffer};
use support::{Fallible, Size};

/// The most frames that a log holds, and so the most between two checks.
pub const LOGGED_FRAMES: usize = 210;
/// The number of points that are drawn from each object: its first, middle and last element.
pub const POINTS: usize = 3;

/// The indices of the elements that are read from each object.
pub fn elements(case: Case) -> [i32; POINTS] {
    let last = case.len as i32 - 1;
    [0, last / 2, last]
}

const READ_BUFFER: &str = "#version 330 core
    layout(location = 0) in uint element;
    uint value() { return element; }";
const READ_TEXTURE: &str = "#version 330 core
    uniform sampler2D image;
    uint value() {
        int width = textureSize(image, 0).x;
        vec4 texel = texelFetch(image, ivec2(gl_VertexID % width, gl_VertexID / width), 0);
        uvec4 bytes = uvec4(texel * 255.0 + 0.5);
        return bytes.r | (bytes.g << 8) | (bytes.b << 16) | (bytes.a << 24);
    }";
// Each point has a pixel of its own: a row for each frame, and `POINTS` columns for each object.
const VERTEX: &str = "
    uniform ivec2 first_pixel;
    uniform vec2 log_size;
    uniform int last;
    flat out uint seen;
    void main() {
        int point = gl_VertexID == 0 ? 0 : gl_VertexID == last ? 2 : 1;
        vec2 centre = vec2(first_pixel + ivec2(point, 0)) + 0.5;
        gl_Position = vec4(centre / log_size * 2.0 - 1.0, 0.0, 1.0);
        seen = value();
    }";
const FRAGMENT: &str = "#version 330 core
    flat in uint seen;
    out uint logged;
    void main() { logged = seen; }";

/// The draw that ends each frame. It writes the values that it read to a log, so every frame can be
/// verified afterwards, with no wait while it is timed.
pub struct Probe {
    case: Case,
    log: Framebuffer,
    first_pixel: i32,
    elements: [i32; POINTS],
    /// The number of frames before this log, so that no stamp is used twice.
    earlier_frames: usize,
}

impl Probe {
    /// Makes an empty log. It sets up GL's state, which must then stay as it is.
    pub fn new(case: Case) -> Fallible<Self> {
        let size = Size::new((case.objects * POINTS) as u32, LOGGED_FRAMES as u32);
        let log = Framebuffer::new(size, gl::R32UI)?;
        let read = match case.kind {
            Kind::Buffer => READ_BUFFER,
            Kind::Texture => READ_TEXTURE,
        };
        let program = gl_util::program(&format!("{read}{VERTEX}"), FRAGMENT)?;
        let elements = elements(case);
        let mut vertex_array = 0;
        // SAFETY: the only pointer has room for its one name.
        unsafe {
            gl::GenVertexArrays(1, &mut vertex_array);
            gl::BindVertexArray(vertex_array);
            if case.kind == Kind::Buffer {
                gl::EnableVertexAttribArray(0);
            }
            gl::UseProgram(program);
            gl::Uniform2f(
                gl_util::uniform(program, c"log_size"),
                size.width as f32,
                size.height as f32,
            );
            gl::Uniform1i(gl_util::uniform(program, c"last"), elements[POINTS - 1]);
        }
        let first_pixel = gl_util::uniform(program, c"first_pixel");
        let probe = Self {
            case,
            log,
            first_pixel,
            elements,
            earlier_frames: 0,
        };
        probe.clear();
        Ok(probe)
    }

    /// The stamp that the kernel must be given for an object in a frame. It is never 0, which is
    /// what a cleared log holds.
    pub fn stamp(&self, frame: usize, object: usize) -> u32 {
        ((self.earlier_frames + frame) * self.case.objects + object + 1) as u32
    }

    /// Draws a frame from the case's objects, and flushes as presenting it would.
    ///
    /// # Safety
    /// Each of `objects` names a GL object of the case's kind and length, which CUDA does not have
    /// mapped.
    pub unsafe fn draw(&self, frame: usize, objects: impl IntoIterator<Item: Borrow<u32>>) {
        // SAFETY: the caller's contract is the same, and the flush takes no pointer.
        unsafe {
            self.draw_unflushed(frame, objects);
            gl::Flush();
        }
    }

    /// Like `draw` without the flush, for a hand-over that flushes by itself.
    ///
    /// # Safety
    /// As for `draw`.
    pub unsafe fn draw_unflushed(
        &self,
        frame: usize,
        objects: impl IntoIterator<Item: Borrow<u32>>,
    ) {
        // SAFETY: both arrays hold `POINTS` values, and the caller vouches that the objects have
        // those elements.
        unsafe {
            for (index, name) in objects.into_iter().enumerate() {
                let name = *name.borrow();
                match self.case.kind {
                    Kind::Buffer => {
                        gl::BindBuffer(gl::ARRAY_BUFFER, name);
                        gl::VertexAttribIPointer(0, 1, gl::UNSIGNED_INT, 0, std::ptr::null());
                    }
                    Kind::Texture => gl::BindTexture(gl::TEXTURE_2D, name),
                }
                gl::Uniform2i(self.first_pixel, (index * POINTS) as i32, frame as i32);
                gl::MultiDrawArrays(
                    gl::POINTS,
                    self.elements.as_ptr(),
                    [1; POINTS].as_ptr(),
                    POINTS as i32,
                );
            }
        }
    }

    /// Waits for the draws, and so for the kernels that they read.
    pub fn finish(&self) {
        // SAFETY: the call takes no pointer, and a context is current for as long as a probe lives.
        unsafe { gl::Finish() }
    }

    /// Counts those of `0..frames` in which a point was wrong or missing, and starts a new log.
    pub fn take_wrong(&mut self, frames: usize) -> Fallible<usize> {
        let width = self.log.size().width as usize;
        let mut seen = vec![0u32; width * frames];
        let pixels = seen.as_mut_ptr().cast();
        // SAFETY: `seen` holds the rectangle, since nothing here changes the pack state.
        unsafe {
            gl::ReadPixels(
                0,
                0,
                width as i32,
                frames as i32,
                gl::RED_INTEGER,
                gl::UNSIGNED_INT,
                pixels,
            )
        };
        gl_util::check_error()?;
        self.clear();
        Ok(self.count_wrong(&seen))
    }

    /// Counts the wrong frames in a log that has a row for each, and moves on to new stamps.
    pub fn count_wrong(&mut self, seen: &[u32]) -> usize {
        let width = self.case.objects * POINTS;
        let frames = seen.len() / width;
        let expected = |frame, x| self.stamp(frame, x / POINTS) + self.elements[x % POINTS] as u32;
        let is_wrong =
            |&frame: &usize| (0..width).any(|x| seen[frame * width + x] != expected(frame, x));
        let wrong = (0..frames).filter(is_wrong).count();
        self.earlier_frames += frames;
        wrong
    }

    fn clear(&self) {
        // SAFETY: a colour is four values.
        unsafe { gl::ClearBufferuiv(gl::COLOR, 0, [0; 4].as_ptr()) }
    }
}
