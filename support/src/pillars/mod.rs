//! A scene for the examples that need something to look at: waves in a field of pillars, under an
//! evening sky.

use crate::Fallible;
use crate::gl_util::{self, Framebuffer, FullScreenTriangle, uniform};

/// The number of pillars, which is `SIDE` in pillars.vert, squared.
const PILLARS: i32 = 36 * 36;
/// The vertices of a pillar. It has six sectors, each a triangle of the top and two of a wall.
const VERTICES: i32 = 6 * 9;

/// The programs that draw the scene. It needs no vertex buffer.
pub struct Pillars {
    sky: FullScreenTriangle,
    program: u32,
    vertex_array: u32,
}

impl Pillars {
    pub fn new() -> Fallible<Self> {
        Ok(Self {
            sky: FullScreenTriangle::new(&with_sky(include_str!("sky.frag")))?,
            program: gl_util::program(
                include_str!("pillars.vert"),
                &with_sky(include_str!("pillars.frag")),
            )?,
            vertex_array: gl_util::vec4_vertex_array(0, 0),
        })
    }

    /// Draws the scene as it is at `time`. Alpha grows with the distance. Alpha and depth are 1
    /// just where the sky is: in all of the top row, and in none of the bottom row, if there are at
    /// least 16 rows and the picture is not much wider than 2:1.
    pub fn draw(&self, time: f32, target: &Framebuffer) {
        let size = target.size();
        target.bind();
        self.sky.draw();
        // SAFETY: no call takes a pointer, and the vertex array has no attributes.
        unsafe {
            gl::Clear(gl::DEPTH_BUFFER_BIT);
            gl::Enable(gl::DEPTH_TEST);
            gl::Enable(gl::CULL_FACE);
            gl::UseProgram(self.program);
            gl::Uniform1f(uniform(self.program, c"time"), time);
            gl::Uniform1f(
                uniform(self.program, c"aspect"),
                size.width as f32 / size.height as f32,
            );
            gl::BindVertexArray(self.vertex_array);
            gl::DrawArraysInstanced(gl::TRIANGLES, 0, VERTICES, PILLARS);
            gl::Disable(gl::CULL_FACE);
            gl::Disable(gl::DEPTH_TEST);
        }
    }
}

fn with_sky(shader: &str) -> String {
    [include_str!("sky.glsl"), shader].concat()
}
