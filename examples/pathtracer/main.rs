//! A progressive path tracer on a worker thread, shown by OpenGL through a ring of textures.
//!
//! The window shows the newest frame that has finished, so it does not wait for a slow tracer.
//! With `--frames` it takes every frame in order, so each run ends on the same one.

mod worker;

use std::process::ExitCode;
use std::time::Duration;

use cuda_interop::{FrameConsumer, GlInterop, GlObject, ImageSpec, Module};
use support::app::{self, Frame, Scene};
use support::args::{Args, CountFlag};
use support::gl_util::FullScreenTriangle;
use support::{Fallible, Size};
use worker::Worker;

const SLOTS: CountFlag = CountFlag {
    name: "slots",
    help: "Textures in the ring",
    default: 4,
};
/// The longest wait for a frame from the worker.
const PATIENCE: Duration = Duration::from_secs(30);
const SHOW: &str = "#version 330 core
    uniform sampler2D picture;
    out vec4 colour;
    void main() { colour = texelFetch(picture, ivec2(gl_FragCoord.xy), 0); }";

/// A ring, and the thread that fills it, for one size of picture.
struct Tracing {
    // The consumer is dropped first. That closes the ring, which ends the worker.
    consumer: FrameConsumer<GlObject>,
    worker: Worker,
}

impl Tracing {
    fn start(gl: &GlInterop, module: &Module, size: Size, slots: usize) -> Fallible<Self> {
        let (producer, consumer) = gl.ring(ImageSpec::<[u8; 4]>::new(size.extent()), slots)?;
        Ok(Self {
            consumer,
            worker: Worker::spawn(module.clone(), producer, size)?,
        })
    }
}

/// The scene: it shows the frames that the worker publishes.
struct PathTracer {
    tracing: Tracing,
    gl: GlInterop,
    module: Module,
    show: FullScreenTriangle,
    /// Whether frames are taken in order, and none is skipped for a newer one.
    every_frame: bool,
}

impl PathTracer {
    /// Draws a frame from the ring, and says whether one came in time.
    fn show_frame(&mut self) -> cuda_interop::Result<bool> {
        let consumer = &mut self.tracing.consumer;
        if !self.every_frame
            && let Some(frame) = consumer.newest_finished()?
        {
            return draw(&self.show, frame).map(|()| true);
        }
        // Until the first frame has finished, there is nothing to show but the next one.
        consumer.wait(PATIENCE)?;
        let frame = if self.every_frame {
            consumer.take()?
        } else {
            consumer.newest()?
        };
        match frame {
            Some(frame) => draw(&self.show, frame).map(|()| true),
            None => Ok(false),
        }
    }
}

fn draw(
    show: &FullScreenTriangle,
    frame: cuda_interop::Frame<'_, GlObject>,
) -> cuda_interop::Result<()> {
    // SAFETY: neither call takes a pointer.
    unsafe {
        gl::BindTexture(gl::TEXTURE_2D, frame.object().name());
        gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MIN_FILTER, gl::NEAREST as i32);
    }
    show.draw();
    frame.finish()
}

impl Scene for PathTracer {
    const FLAGS: &[CountFlag] = &[SLOTS];

    fn new(gl: &GlInterop, size: Size, args: &Args) -> Fallible<Self> {
        let module = gl.cuda().load_ptx(include_str!("trace.ptx"))?;
        let show = FullScreenTriangle::new(SHOW)?;
        let tracing = Tracing::start(gl, &module, size, args.count(SLOTS) as usize)?;
        println!(
            "ring: {} slots; transport: {:?}",
            tracing.consumer.slots(),
            tracing.consumer.transport()
        );
        Ok(Self {
            tracing,
            gl: gl.clone(),
            module,
            show,
            every_frame: args.frames.is_some(),
        })
    }

    fn resize(&mut self, size: Size) -> Fallible {
        self.tracing = Tracing::start(&self.gl, &self.module, size, self.tracing.consumer.slots())?;
        Ok(())
    }

    fn frame(&mut self, _: &Frame<'_>) -> Fallible {
        let shown = self.show_frame();
        // Only a failure ends the worker early, and its error says more than that the ring is
        // closed.
        if self.tracing.consumer.is_closed() {
            self.tracing.worker.join()?;
        }
        if !shown? {
            return Err(format!("the tracer sent no frame in {PATIENCE:?}").into());
        }
        Ok(())
    }
}

fn main() -> ExitCode {
    app::run::<PathTracer>("cuda-interop pathtracer")
}
