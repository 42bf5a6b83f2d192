//! The OpenGL half, which knows nothing of CUDA: draws a mesh that is already lit and projected.

use cuda_interop::kernel::Float4;
use support::gl_util;
use support::{Fallible, Size};

/// The vertices along one side of the mesh.
pub const POINTS: usize = 1024;

/// `Vertex` in ocean.cu: the position in clip space, and the colour.
pub type Vertex = [Float4; 2];

const VERTEX_SHADER: &str = "#version 330 core
    layout(location = 0) in vec4 position;
    layout(location = 1) in vec4 colour;
    out vec4 shade;
    void main() { gl_Position = position; shade = colour; }";

const FRAGMENT_SHADER: &str = "#version 330 core
    in vec4 shade;
    out vec4 pixel;
    void main() { pixel = shade; }";

pub struct Renderer {
    vertex_buffer: u32,
    vertex_array: u32,
    indices: i32,
    program: u32,
    depth: u32,
}

impl Renderer {
    pub fn new(size: Size) -> Fallible<Self> {
        let row = POINTS as u32;
        let corners = (0..row - 1).flat_map(|y| (0..row - 1).map(move |x| y * row + x));
        let triangles = corners.flat_map(|at| [0, 1, row, 1, row + 1, row].map(|it| at + it));
        let indices = Vec::from_iter(triangles);
        let index_buffer = gl_util::buffer_with(&indices);
        let vertex_buffer = gl_util::buffer_for::<Vertex>(POINTS * POINTS);
        let mut renderer = Self {
            vertex_buffer,
            vertex_array: gl_util::vec4_vertex_array(vertex_buffer, 2),
            indices: indices.len() as i32,
            program: gl_util::program(VERTEX_SHADER, FRAGMENT_SHADER)?,
            depth: 0,
        };
        // SAFETY: the one pointer is to the one name that is written.
        unsafe {
            gl::BindVertexArray(renderer.vertex_array);
            gl::BindBuffer(gl::ELEMENT_ARRAY_BUFFER, index_buffer);
            gl::GenRenderbuffers(1, &mut renderer.depth);
        }
        renderer.resize(size);
        Ok(renderer)
    }

    pub fn vertex_buffer(&self) -> u32 {
        self.vertex_buffer
    }

    pub fn resize(&mut self, size: Size) {
        let [width, height] = [size.width as i32, size.height as i32];
        // SAFETY: no call takes a pointer.
        unsafe {
            gl::BindRenderbuffer(gl::RENDERBUFFER, self.depth);
            gl::RenderbufferStorage(gl::RENDERBUFFER, gl::DEPTH_COMPONENT24, width, height);
        }
    }

    /// Draws in the framebuffer that is bound.
    pub fn draw(&self) {
        let (attachment, first) = (gl::DEPTH_ATTACHMENT, std::ptr::null());
        // SAFETY: the pointer is an offset into the index buffer, whose indices name the vertices.
        unsafe {
            gl::FramebufferRenderbuffer(gl::FRAMEBUFFER, attachment, gl::RENDERBUFFER, self.depth);
            gl::ClearColor(0.80, 0.84, 0.88, 1.0);
            gl::Clear(gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT);
            gl::Enable(gl::DEPTH_TEST);
            gl::UseProgram(self.program);
            gl::BindVertexArray(self.vertex_array);
            gl::DrawElements(gl::TRIANGLES, self.indices, gl::UNSIGNED_INT, first);
            gl::Disable(gl::DEPTH_TEST);
        }
    }
}
