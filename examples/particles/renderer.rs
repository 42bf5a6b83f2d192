//! The OpenGL half, which knows nothing of CUDA: adds up the particles' light, then develops it.

use support::gl_util::{self, Framebuffer, FullScreenTriangle, uniform};
use support::{Fallible, Size};

/// A particle as GL draws it, which is `Vertex` in particles.cu: position and radius, then light.
pub type Vertex = [[f32; 4]; 2];

/// The vertex buffer, and the two passes that turn it into a picture.
pub struct Renderer {
    count: u32,
    vertex_buffer: u32,
    vertex_array: u32,
    points: u32,
    /// The sum of the particles' linear light, which is far brighter in places than a screen can
    /// show.
    light: Framebuffer,
    develop: FullScreenTriangle,
}

impl Renderer {
    pub fn new(count: u32, size: Size) -> Fallible<Self> {
        let vertex_buffer = gl_util::buffer_for::<Vertex>(count as usize);
        gl_util::check_error()
            .map_err(|error| format!("no room for {count} particles: {error}"))?;
        Ok(Self {
            count,
            vertex_buffer,
            vertex_array: gl_util::vec4_vertex_array(vertex_buffer, 2),
            points: gl_util::program(include_str!("points.vert"), include_str!("points.frag"))?,
            light: Framebuffer::new(size, gl::RGBA16F)?,
            develop: FullScreenTriangle::new(include_str!("develop.frag"))?,
        })
    }

    pub fn vertex_buffer(&self) -> u32 {
        self.vertex_buffer
    }

    pub fn resize(&mut self, size: Size) -> Fallible {
        self.light = Framebuffer::new(size, gl::RGBA16F)?;
        Ok(())
    }

    pub fn draw(&self, time: f32, target: &Framebuffer) {
        let Size { width, height } = self.light.size();
        self.light.bind();
        // SAFETY: no call takes a pointer, and the vertex buffer holds `count` vertices.
        unsafe {
            gl::Clear(gl::COLOR_BUFFER_BIT);
            gl::Enable(gl::PROGRAM_POINT_SIZE);
            gl::Enable(gl::BLEND);
            gl::BlendFunc(gl::ONE, gl::ONE);
            gl::UseProgram(self.points);
            gl::Uniform1f(uniform(self.points, c"time"), time);
            gl::Uniform2f(
                uniform(self.points, c"viewport"),
                width as f32,
                height as f32,
            );
            gl::BindVertexArray(self.vertex_array);
            gl::DrawArrays(gl::POINTS, 0, self.count as i32);
            gl::Disable(gl::BLEND);

            // The mip levels are the blurred copies that make the glow.
            target.bind();
            gl::BindTexture(gl::TEXTURE_2D, self.light.texture());
            gl::TexParameteri(
                gl::TEXTURE_2D,
                gl::TEXTURE_MIN_FILTER,
                gl::LINEAR_MIPMAP_LINEAR as i32,
            );
            gl::GenerateMipmap(gl::TEXTURE_2D);
        }
        self.develop.draw();
    }
}
