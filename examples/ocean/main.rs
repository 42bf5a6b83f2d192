//! A sea of 65,536 waves. A kernel writes their spectrum, cuFFT turns it into heights, and a second
//! kernel makes of those the mesh that OpenGL draws.
//!
//! It shows a parameter struct, a camera in `__constant__` memory, and a loan to another CUDA library.
//! It needs cuFFT at run time: `pip install nvidia-cufft-cu12`, or the toolkit's, on the library path.

mod cufft;
mod renderer;
mod waves;

use std::process::ExitCode;

use cuda_interop::kernel::{Float2, Float4, Readback, Variable};
use cuda_interop::{
    Access, DeviceBuffer, DeviceView, DeviceViewMut, Function, GlInterop, GraphicsResource,
    LaunchConfig, Stream, kind,
};
use cufft::InverseFft;
use renderer::{POINTS, Renderer, Vertex};
use support::app::{self, Frame, Scene};
use support::args::Args;
use support::{Fallible, Size};
use waves::{EDGE, METRES};

/// The frame whose heights are compared with a transform on the host.
const CHECKED_FRAME: u32 = 30;

cuda_interop::kernel_struct! {
    /// The struct of the same name in ocean.cu.
    #[repr(C)]
    struct Sea<'a> {
        amplitudes: DeviceView<'a, Float2>,
        waves: DeviceViewMut<'a, Float2>,
        edge: u32,
        metres: f32,
        time: f32,
    }
}

/// `Camera` in ocean.cu: the eye, and the directions right, up and forward.
type Camera = [Float4; 4];

struct Ocean {
    stream: Stream,
    evolve: Function,
    shade: Function,
    camera: Variable<Camera>,
    fft: InverseFft,
    amplitudes: DeviceBuffer<Float2>,
    waves: DeviceBuffer<Float2>,
    /// The heights of the checked frame on their way to the host, and that frame's time.
    to_check: Option<(Readback<Float2>, f32)>,
    mesh: GraphicsResource<kind::Buffer<Vertex>>,
    renderer: Renderer,
}

impl Scene for Ocean {
    fn new(gl: &GlInterop, size: Size, _: &Args) -> Fallible<Self> {
        let renderer = Renderer::new(size)?;
        let stream = gl.cuda().new_stream()?;
        let module = gl.cuda().load_ptx(include_str!("ocean.ptx"))?;
        Ok(Self {
            evolve: module.function("evolve")?,
            shade: module.function("shade")?,
            camera: module.variable("camera")?,
            fft: InverseFft::new(gl.cuda(), EDGE)?,
            amplitudes: DeviceBuffer::from_slice(&stream, &waves::amplitudes())?,
            waves: DeviceBuffer::zeroed(&stream, EDGE * EDGE)?,
            to_check: None,
            mesh: gl.register_buffer(renderer.vertex_buffer(), Access::WriteDiscard)?,
            stream,
            renderer,
        })
    }

    fn resize(&mut self, size: Size) -> Fallible {
        self.renderer.resize(size);
        Ok(())
    }

    fn frame(&mut self, frame: &Frame<'_>) -> Fallible {
        let stream = &self.stream;
        let camera = camera_at(frame.time, frame.target.size());
        self.camera.set(stream, &camera)?;
        let mut sea = Sea {
            amplitudes: self.amplitudes.view(),
            waves: self.waves.view_mut(),
            edge: EDGE as u32,
            metres: METRES,
            time: frame.time,
        };

        let config = LaunchConfig::for_size([EDGE; 2]);
        // SAFETY: `evolve` takes a Sea, and stays within the `edge` by `edge` elements of its buffers.
        unsafe { self.evolve.launch(stream, config, (&mut sea,))? };

        // cuFFT works on another stream. The loan puts it between the two kernels.
        self.fft.run(sea.waves.view_mut())?;

        let mut mapped = self.mesh.map(stream)?;
        let config = LaunchConfig::for_size([POINTS; 2]);
        let arguments = (sea, mapped.view_mut()?, POINTS as u32);
        // SAFETY: `shade` takes (Sea, Vertex*, unsigned), and writes `POINTS` by `POINTS` vertices.
        unsafe { self.shade.launch(stream, config, arguments)? };
        mapped.unmap()?;
        self.renderer.draw();

        if frame.index == CHECKED_FRAME {
            self.to_check = Some((Readback::new(stream, &self.waves)?, frame.time));
        }
        if let Some((readback, time)) = &self.to_check
            && let Some(heights) = readback.poll()?
        {
            waves::check(heights, *time)?;
            self.to_check = None;
        }
        Ok(())
    }
}

/// A camera some metres above the water, which looks slightly down and turns from side to side.
fn camera_at(time: f32, size: Size) -> Camera {
    let (sin_yaw, cos_yaw) = (0.3 * (0.15 * time).sin()).sin_cos();
    let (sin_tilt, cos_tilt) = 0.33f32.sin_cos();
    let zoom = 2.0;
    let sideways = zoom * size.height as f32 / size.width as f32;
    let scaled = |[x, y, z]: [f32; 3], by: f32| Float4([x * by, y * by, z * by, 0.0]);
    [
        Float4([0.0, 14.0, 0.0, 1.0]),
        scaled([cos_yaw, 0.0, -sin_yaw], sideways),
        scaled([sin_yaw * sin_tilt, cos_tilt, cos_yaw * sin_tilt], zoom),
        scaled([sin_yaw * cos_tilt, -sin_tilt, cos_yaw * cos_tilt], 1.0),
    ]
}

fn main() -> ExitCode {
    app::run::<Ocean>("cuda-interop ocean")
}
