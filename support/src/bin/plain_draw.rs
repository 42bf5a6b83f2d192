//! Tells a faulty machine from a faulty library: it draws with plain OpenGL, loads no CUDA, and
//! verifies every pixel of every draw. A card that has gone bad can lose draws without any error,
//! and each test would then blame the hand-over.

use std::num::NonZeroU32;
use std::process::ExitCode;

use support::context::{Api, HiddenContext};
use support::gl_util::{self, Framebuffer, FullScreenTriangle};
use support::{Fallible, Size};

const ROUNDS: u32 = 128;
/// A round makes from one to this many draws, each in a square of its own, and then reads them all.
/// So a loss shows both where the host waits for each draw and where it does not.
const MAX_DRAWS_PER_ROUND: u32 = 16;
/// The side of a square, in pixels.
const SIDE: u32 = 64;

const FILL: &str = "#version 330 core
    uniform vec3 bytes;
    out vec4 colour;
    void main() { colour = vec4(bytes / 255.0, 1.0); }";

/// Checks that this machine draws correctly with plain OpenGL, without CUDA.
#[derive(clap::Parser)]
struct Options {
    /// Leave out every Nth draw, as a bad card would, to show that the check notices
    #[arg(long, value_name = "N")]
    lose_every: Option<NonZeroU32>,
}

/// The colour of the draw with this number. No two draws have the same, so a square that a lost
/// draw leaves as it was cannot pass.
fn colour(draw: u32) -> [u8; 3] {
    let [low, high, ..] = draw.to_le_bytes();
    [low, high, u8::MAX]
}

fn draw_square(fill: &FullScreenTriangle, square: u32, colour: [u8; 3]) {
    let [red, green, blue] = colour.map(f32::from);
    // SAFETY: a context is current, and no call takes a pointer.
    unsafe {
        gl::Viewport(0, (square * SIDE) as i32, SIDE as i32, SIDE as i32);
        gl::UseProgram(fill.program());
        gl::Uniform3f(gl_util::uniform(fill.program(), c"bytes"), red, green, blue);
    }
    fill.draw();
}

fn run() -> Fallible {
    let options: Options = support::cli::parse();
    let _context = HiddenContext::new(Api::Gl)?;
    let renderer = gl_util::gl_string(gl::RENDERER);
    let target = Framebuffer::new(Size::new(SIDE, SIDE * MAX_DRAWS_PER_ROUND), gl::RGBA8)?;
    let fill = FullScreenTriangle::new(FILL)?;

    let mut draws = 0;
    let mut wrong = 0;
    for round in 0..ROUNDS {
        let mut expected = Vec::new();
        for square in 0..=round % MAX_DRAWS_PER_ROUND {
            draws += 1;
            expected.push(colour(draws));
            if options.lose_every.is_none_or(|period| draws % period != 0) {
                draw_square(&fill, square, colour(draws));
            }
        }
        let picture = target.read();
        gl_util::check_error()?;
        // The picture starts at the top, and the squares at the bottom.
        let squares = picture.pixels().rchunks((SIDE * SIDE) as usize);
        for (pixels, colour) in squares.zip(expected) {
            if pixels.iter().any(|&pixel| pixel != colour) {
                wrong += 1;
            }
        }
    }
    if wrong > 0 {
        return Err(format!("{wrong} of {draws} plain draws are wrong on {renderer}").into());
    }
    println!("all {draws} plain draws are right on {renderer}");
    Ok(())
}

fn main() -> ExitCode {
    support::logger::init();
    support::exit_code(run())
}
