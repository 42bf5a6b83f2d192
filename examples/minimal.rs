//! The whole job in the fewest lines: a kernel writes a vertex buffer, and OpenGL draws it.

use cuda_interop::{Access, GlOptions, LaunchConfig, Staging};
use support::context::{Api, HiddenContext};
use support::{Fallible, Size, gl_util};

const POINTS: u32 = 1024;
const VERTEX: &str = "#version 330 core
    layout(location = 0) in vec4 position;
    void main() { gl_Position = position; }";
const FRAGMENT: &str = "#version 330 core
    out vec4 colour;
    void main() { colour = vec4(1.0); }";

fn main() -> std::process::ExitCode {
    support::logger::init();
    support::exit_code(run())
}

fn run() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    let vbo = gl_util::buffer_with(&[[0.0f32; 4]; POINTS as usize]);

    // Once: connect to CUDA (`GlInterop::with_options`), load the kernel and register the buffer.
    let gl = context.interop_with(GlOptions::new().with_staging(Staging::Fallback))?;
    let stream = gl.cuda().new_stream()?;
    let wave = gl
        .cuda()
        .load_ptx(include_str!("kernels/wave.ptx"))?
        .function("wave")?;
    let mut vertices = gl.register_buffer::<[f32; 4]>(vbo, Access::WriteDiscard)?;

    // Each frame: map, launch, unmap, draw.
    let mut mapped = vertices.map(&stream)?;
    let config = LaunchConfig::for_len(mapped.len());
    // SAFETY: `wave` takes (float4*, unsigned, float), and writes the buffer's `POINTS` vertices.
    unsafe { wave.launch(&stream, config, (mapped.view_mut()?, POINTS, 0.0f32))? };
    mapped.unmap()?;

    let target = gl_util::Framebuffer::new(Size::new(256, 256), gl::RGBA8)?;
    gl_util::vec4_vertex_array(vbo, 1);
    // SAFETY: the buffer is unmapped, and holds `POINTS` vertices.
    unsafe {
        gl::UseProgram(gl_util::program(VERTEX, FRAGMENT)?);
        gl::Clear(gl::COLOR_BUFFER_BIT);
        gl::DrawArrays(gl::POINTS, 0, POINTS as i32);
    }

    // The wave crosses every column; a buffer that stayed zero lights one pixel at most.
    let lit = target
        .read()
        .pixels()
        .iter()
        .filter(|rgb| rgb[0] > 0)
        .count();
    if lit < 256 {
        return Err(format!("the wave was not drawn: {lit} pixels are lit").into());
    }
    println!("CUDA wrote {POINTS} vertices, and OpenGL drew them on {lit} pixels");
    Ok(())
}
