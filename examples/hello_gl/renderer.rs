//! Connects a GL context to CUDA, and draws a wave whose vertices a kernel writes in each frame.

use std::ffi::{CStr, c_void};

use cuda_interop::{Access, Function, GlInterop, GraphicsResource, LaunchConfig, Stream, kind};
use glow::HasContext;

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

type Vertex = [f32; 2];
const VERTICES: usize = 1024;

const VERTEX_SHADER: &str = "#version 330 core
    layout(location = 0) in vec2 position;
    void main() { gl_Position = vec4(position, 0.0, 1.0); }";
const FRAGMENT_SHADER: &str = "#version 330 core
    out vec4 colour;
    void main() { colour = vec4(0.2, 0.6, 1.0, 1.0); }";

/// The vertex buffer as CUDA sees it, the kernel that writes it, and the GL that draws it.
pub struct Renderer {
    vertices: GraphicsResource<kind::Buffer<Vertex>>,
    wave: Function,
    stream: Stream,
    gl: glow::Context,
}

impl Renderer {
    /// # Safety
    /// `loader` gives the functions of a GL context, which is current on this thread for as long
    /// as the renderer lives, and whose bindings nothing else changes.
    pub unsafe fn new(loader: impl Fn(&CStr) -> *const c_void) -> Result<Self> {
        // SAFETY: the loader is that of the current context.
        let gl = unsafe { glow::Context::from_loader_function_cstr(&loader) };
        // SAFETY: the context is current, and no call takes a pointer.
        let buffer = unsafe {
            let program = gl.create_program()?;
            for (stage, source) in [
                (glow::VERTEX_SHADER, VERTEX_SHADER),
                (glow::FRAGMENT_SHADER, FRAGMENT_SHADER),
            ] {
                let shader = gl.create_shader(stage)?;
                gl.shader_source(shader, source);
                gl.compile_shader(shader);
                gl.attach_shader(program, shader);
            }
            gl.link_program(program);
            if !gl.get_program_link_status(program) {
                return Err(gl.get_program_info_log(program).into());
            }
            gl.use_program(Some(program));

            let buffer = gl.create_buffer()?;
            let bytes = (VERTICES * size_of::<Vertex>()) as i32;
            gl.bind_vertex_array(Some(gl.create_vertex_array()?));
            gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
            gl.buffer_data_size(glow::ARRAY_BUFFER, bytes, glow::STREAM_DRAW);
            gl.vertex_attrib_pointer_f32(0, 2, glow::FLOAT, false, 0, 0);
            gl.enable_vertex_attrib_array(0);
            buffer
        };

        // SAFETY: the loader is that of the current context, and `draw` does not use the buffer
        // while CUDA has it mapped.
        let interop = unsafe { GlInterop::new(&loader)? };
        let module = interop.cuda().load_ptx(include_str!("wave.ptx"))?;
        Ok(Self {
            vertices: interop.register_buffer(buffer.0, Access::WriteDiscard)?,
            wave: module.function("wave")?,
            stream: interop.cuda().new_stream()?,
            gl,
        })
    }

    /// Draws the wave as it is at `time`, in the bound framebuffer.
    pub fn draw(&mut self, [width, height]: [i32; 2], time: f32) -> Result {
        let mut mapped = self.vertices.map(&self.stream)?;
        let config = LaunchConfig::for_len(VERTICES);
        let arguments = (mapped.view_mut()?, VERTICES as u32, time);
        // SAFETY: `wave` takes (float2*, unsigned, float), and writes `VERTICES` vertices.
        unsafe { self.wave.launch(&self.stream, config, arguments)? };
        // The host does not wait for the kernel. GL's commands from here on do.
        mapped.unmap()?;

        // SAFETY: the context is current, and the unmapped buffer holds `VERTICES` vertices.
        unsafe {
            self.gl.viewport(0, 0, width, height);
            self.gl.clear_color(0.0, 0.0, 0.0, 1.0);
            self.gl.clear(glow::COLOR_BUFFER_BIT);
            self.gl
                .draw_arrays(glow::TRIANGLE_STRIP, 0, VERTICES as i32);
        }
        Ok(())
    }
}
