//! Shows a CHW float tensor that lives in cudarc's memory, as candle's tensors do, in a GL texture.

use std::process::ExitCode;

use cuda_interop::{
    Access, DeviceView, Function, GlInterop, GlTarget, GraphicsResource, ImageUse, LaunchConfig,
    Stream, kind,
};
use cudarc::driver::{CudaFunction, CudaSlice, PushKernelArg};
use support::app::{self, Frame, Scene};
use support::args::Args;
use support::gl_util::Framebuffer;
use support::{Fallible, Size};

const PTX: &str = include_str!("tensor.ptx");
const SIZE: Size = Size::new(1280, 720);

/// A stand-in for a network, which knows only cudarc.
struct Model {
    infer: CudaFunction,
    output: CudaSlice<f32>,
}

impl Model {
    fn run(&mut self, time: f32) -> Fallible {
        let stream = self.output.stream().clone();
        let Size { width, height } = SIZE;
        let grid_dim = (width.div_ceil(16), height.div_ceil(16), 1);
        let config = cudarc::driver::LaunchConfig {
            grid_dim,
            block_dim: (16, 16, 1),
            shared_mem_bytes: 0,
        };
        let mut launch = stream.launch_builder(&self.infer);
        // SAFETY: `infer` takes (float*, unsigned, unsigned, float), and the tensor has three
        // planes of this size.
        unsafe {
            launch
                .arg(&mut self.output)
                .arg(&width)
                .arg(&height)
                .arg(&time)
                .launch(config)?
        };
        Ok(())
    }
}

/// The scene: a kernel turns the model's output into a texture that GL shows.
struct Viewer {
    model: Model,
    stream: Stream,
    show: Function,
    image: GraphicsResource<kind::Image<[u8; 4]>>,
    picture: Framebuffer,
}

impl Scene for Viewer {
    fn new(gl: &GlInterop, _: Size, _: &Args) -> Fallible<Self> {
        let context = gl.cuda().to_cudarc()?;
        // The model works on the per-thread stream, as candle does.
        let model_stream = context.per_thread_stream();
        let model = Model {
            infer: context.load_module(PTX.into())?.load_function("infer")?,
            output: model_stream.alloc_zeros(3 * SIZE.area())?,
        };
        let picture = Framebuffer::new(SIZE, gl::RGBA8)?;
        Ok(Self {
            model,
            stream: Stream::from_cudarc(&model_stream)?,
            show: gl.cuda().load_ptx(PTX)?.function("show")?,
            image: gl.register_image(
                GlTarget::Texture2D,
                picture.texture(),
                Access::WriteDiscard,
                ImageUse::SURFACE,
            )?,
            picture,
        })
    }

    fn resize(&mut self, _: Size) -> Fallible {
        Ok(())
    }

    fn frame(&mut self, frame: &Frame<'_>) -> Fallible {
        self.model.run(frame.time)?;

        let mut mapped = self.image.map(&self.stream)?;
        DeviceView::with_cudarc(&self.model.output.as_view(), |tensor| {
            let arguments = (mapped.surface()?, tensor, SIZE.width, SIZE.height);
            // SAFETY: `show` takes (surface, const float*, unsigned, unsigned), and both have this
            // size.
            unsafe {
                self.show.launch(
                    &self.stream,
                    LaunchConfig::for_size(SIZE.extent()),
                    arguments,
                )
            }
        })?;
        mapped.unmap()?;

        self.picture.copy_to(frame.target);
        Ok(())
    }
}

fn main() -> ExitCode {
    app::run::<Viewer>("cuda-interop tensor_viewer")
}
