//! A sea at sunset. Each frame, an OpenCL kernel moves the vertices of a mesh that OpenGL draws. It
//! needs no CUDA.

use std::process::ExitCode;

use cuda_interop::opencl::opencl3::command_queue::CommandQueue;
use cuda_interop::opencl::opencl3::kernel::{ExecuteKernel, Kernel};
use cuda_interop::opencl::{ClInterop, ClResource};
use cuda_interop::{Access, kind};
use support::app::{self, Frame, Scene};
use support::args::Args;
use support::gl_util::{self, FullScreenTriangle, uniform};
use support::{Fallible, Size};

/// The number of vertices along each side of the mesh.
const SIDE: u32 = 1024;

/// A point of the mesh, which is `Vertex` in wave.cl: position, then normal.
type Vertex = [[f32; 4]; 2];

/// The scene: the kernel, the mesh that it moves, and the programs that draw water and sky.
struct Sea {
    queue: CommandQueue,
    wave: Kernel,
    vertices: ClResource<kind::Buffer<Vertex>>,
    mesh: u32,
    index_count: usize,
    water: u32,
    sky: FullScreenTriangle,
}

/// The mesh's index buffer, with two triangles for each square. The far rows come first, so that
/// near waves hide them without a depth buffer.
fn indices() -> Vec<u32> {
    let corners =
        (0..SIDE - 1).flat_map(|row| (0..SIDE - 1).map(move |column| row * SIDE + column));
    corners
        .flat_map(|corner| [0, 1, SIDE, 1, SIDE + 1, SIDE].map(|step| corner + step))
        .collect()
}

/// The whole source of a shader: the version, view.glsl, and then `body`.
fn shader(body: &str) -> String {
    format!("#version 330 core\n{}\n{body}", include_str!("view.glsl"))
}

impl Scene<ClInterop> for Sea {
    fn new(cl: &ClInterop, _: Size, _: &Args) -> Fallible<Self> {
        let buffer = gl_util::buffer_for::<Vertex>((SIDE * SIDE) as usize);
        let indices = indices();
        let mesh = gl_util::vec4_vertex_array(buffer, 2);
        // SAFETY: the call takes no pointer.
        unsafe { gl::BindBuffer(gl::ELEMENT_ARRAY_BUFFER, gl_util::buffer_with(&indices)) };
        Ok(Self {
            queue: cl.new_queue()?,
            wave: support::opencl::kernel(cl, include_str!("wave.cl"), "wave")?,
            vertices: cl.register_buffer(buffer, Access::WriteDiscard)?,
            mesh,
            index_count: indices.len(),
            water: gl_util::program(
                &shader(include_str!("water.vert")),
                &shader(include_str!("water.frag")),
            )?,
            sky: FullScreenTriangle::new(&shader(include_str!("sky.frag")))?,
        })
    }

    fn resize(&mut self, _: Size) -> Fallible {
        Ok(())
    }

    fn frame(&mut self, frame: &Frame<'_>) -> Fallible {
        let acquired = self.vertices.acquire(&self.queue, &[])?;
        // SAFETY: `wave` takes (Vertex*, float), and writes one vertex for each work item.
        unsafe {
            ExecuteKernel::new(&self.wave)
                .set_arg(acquired.memory())
                .set_arg(&frame.time)
                .set_global_work_sizes(&[SIDE as usize; 2])
                .enqueue_nd_range(&self.queue)?
        };
        acquired.release(&[])?;

        let size = frame.target.size();
        // SAFETY: the mesh's index buffer holds `index_count` indices, all within its vertex
        // buffer.
        unsafe {
            for program in [self.sky.program(), self.water] {
                gl::UseProgram(program);
                gl::Uniform1f(
                    uniform(program, c"aspect"),
                    size.width as f32 / size.height as f32,
                );
            }
            self.sky.draw();
            gl::UseProgram(self.water);
            gl::BindVertexArray(self.mesh);
            gl::DrawElements(
                gl::TRIANGLES,
                self.index_count as i32,
                gl::UNSIGNED_INT,
                std::ptr::null(),
            );
        }
        Ok(())
    }
}

fn main() -> ExitCode {
    app::run_on::<Sea, ClInterop>("cuda-interop OpenCL wave")
}
