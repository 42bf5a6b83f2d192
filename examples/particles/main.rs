//! A galaxy of a million particles. A kernel moves them and writes a vertex buffer that OpenGL
//! draws, so no particle ever crosses to the host.

mod renderer;

use std::process::ExitCode;

use cuda_interop::{
    Access, DeviceBuffer, Function, GlInterop, GraphicsResource, LaunchConfig, Stream, kind,
};
use renderer::{Renderer, Vertex};
use support::app::{self, Frame, Scene};
use support::args::{Args, CountFlag};
use support::{Fallible, Size};

const PARTICLES: CountFlag = CountFlag {
    name: "particles",
    help: "Number of particles",
    default: 1_000_000,
};

/// The state of a particle, which is `Star` in particles.cu. Only the kernels look inside.
type Star = [f32; 12];

/// The scene: the stars in CUDA's own memory, and the vertex buffer that a kernel writes from them.
struct Galaxy {
    stream: Stream,
    advance: Function,
    count: u32,
    stars: DeviceBuffer<Star>,
    vertices: GraphicsResource<kind::Buffer<Vertex>>,
    renderer: Renderer,
}

impl Scene for Galaxy {
    const FLAGS: &[CountFlag] = &[PARTICLES];

    fn new(gl: &GlInterop, size: Size, args: &Args) -> Fallible<Self> {
        let count = args.count(PARTICLES);
        let renderer = Renderer::new(count, size)?;
        let vertices = gl.register_buffer(renderer.vertex_buffer(), Access::WriteDiscard)?;

        let stream = gl.cuda().new_stream()?;
        let module = gl.cuda().load_ptx(include_str!("particles.ptx"))?;
        let seed = module.function("seed")?;
        let advance = module.function("advance")?;
        let mut stars = DeviceBuffer::zeroed(&stream, count as usize)?;
        let config = LaunchConfig::for_len(count as usize);
        // SAFETY: `seed` takes (Star*, unsigned), and writes the buffer's `count` stars.
        unsafe { seed.launch(&stream, config, (&mut stars, count))? };

        Ok(Self {
            stream,
            advance,
            count,
            stars,
            vertices,
            renderer,
        })
    }

    fn resize(&mut self, size: Size) -> Fallible {
        self.renderer.resize(size)
    }

    fn frame(&mut self, frame: &Frame<'_>) -> Fallible {
        let mut mapped = self.vertices.map(&self.stream)?;
        let config = LaunchConfig::for_len(mapped.len());
        let args = (
            mapped.view_mut()?,
            &mut self.stars,
            self.count,
            frame.time,
            frame.step,
        );
        // SAFETY: `advance` takes (Vertex*, Star*, unsigned, float, float), and stays within the
        // `count` elements that both buffers hold.
        unsafe { self.advance.launch(&self.stream, config, args)? };
        mapped.unmap()?;

        self.renderer.draw(frame.time, frame.target);
        Ok(())
    }
}

fn main() -> ExitCode {
    app::run::<Galaxy>("cuda-interop particles")
}
