//! OpenGL renders a scene, candle makes a batch of two pictures of it, and OpenGL shows the second.
//! The pixels stay on the GPU, and the program has no kernel of its own.
//!
//! Its only `unsafe` is the connection to GL, which the support crate makes.
#![forbid(unsafe_code)]

mod bridge;

use std::process::ExitCode;

use candle_core::{D, Device, Tensor};
use cuda_interop::convert::{ToImageOptions, ToTensorOptions};
use cuda_interop::{
    Access, GlInterop, GlTarget, GraphicsResource, ImageUse, Stream, kind, map_all,
};
use support::app::{self, Frame, Scene};
use support::args::Args;
use support::gl_util::Framebuffer;
use support::pillars::Pillars;
use support::{Fallible, Size};

const SIZE: Size = Size::new(1280, 720);

/// A stand-in for a network. Its batch holds the picture's edges, and the picture inked with them.
fn model(picture: &Tensor) -> candle_core::Result<Tensor> {
    let change_along = |axis: D| {
        let len = picture.dim(axis)?;
        let shifted = picture.pad_with_same(axis, 1, 0)?.narrow(axis, 0, len)?;
        (picture - shifted)?.abs()
    };
    let change = (change_along(D::Minus1)? + change_along(D::Minus2)?)?;
    let edges = (change.max_keepdim(0)? * 12.0)?.tanh()?;
    let inked = picture.sqrt()?.broadcast_mul(&(1.0 - &edges)?)?;
    Tensor::stack(&[edges.broadcast_as(picture.shape())?, inked], 0)
}

/// Fails unless GL's picture, upright, is `tensor`.
fn check_same(picture: &Framebuffer, tensor: &Tensor) -> Fallible {
    let numbers = tensor.permute([1, 2, 0])?.flatten_all()?.to_vec1::<f32>()?;
    let picture = picture.read();
    let pairs = picture.pixels().as_flattened().iter().zip(numbers);
    let right = pairs.filter(|&(&level, number)| (f32::from(level) - 255.0 * number).abs() < 0.51);
    match 3 * SIZE.area() - right.count() {
        0 => Ok(()),
        wrong => Err(format!("{wrong} values differ between GL and candle").into()),
    }
}

struct Viewer {
    device: Device,
    stream: Stream,
    pillars: Pillars,
    input: GraphicsResource<kind::Image<[u8; 4]>>,
    output: GraphicsResource<kind::Image<[u8; 4]>>,
    rendered: Framebuffer,
    shown: Framebuffer,
}

impl Scene for Viewer {
    fn new(gl: &GlInterop, _: Size, _: &Args) -> Fallible<Self> {
        let rendered = Framebuffer::new(SIZE, gl::RGBA8)?;
        let shown = Framebuffer::new(SIZE, gl::RGBA8)?;
        let register = |picture: &Framebuffer, access| {
            gl.register_image(
                GlTarget::Texture2D,
                picture.texture(),
                access,
                ImageUse::SURFACE,
            )
        };
        Ok(Self {
            // Both libraries use the primary context of this GPU.
            device: Device::new_cuda(gl.cuda().device().ordinal()?)?,
            stream: gl.cuda().new_stream()?,
            pillars: Pillars::new()?,
            input: register(&rendered, Access::ReadOnly)?,
            output: register(&shown, Access::WriteDiscard)?,
            rendered,
            shown,
        })
    }

    fn resize(&mut self, _: Size) -> Fallible {
        Ok(())
    }

    fn frame(&mut self, frame: &Frame<'_>) -> Fallible {
        self.pillars.draw(frame.time, &self.rendered);

        let stream = &self.stream;
        let mut mapped = map_all(stream, (&mut self.input, &mut self.output))?;
        let (input, mut output) = mapped.members();
        let picture = bridge::to_tensor(
            stream,
            input.array()?,
            &self.device,
            &ToTensorOptions::new().with_flip(),
        )?;
        let second = model(&picture)?.get(1)?;
        bridge::show(
            stream,
            &second,
            &mut output.array_mut()?,
            &ToImageOptions::new().with_flip(),
        )?;
        mapped.unmap()?;

        if frame.index == 1 {
            check_same(&self.rendered, &picture)?;
            check_same(&self.shown, &second)?;
            println!("both pictures match candle's tensors");
        }
        self.shown.copy_to(frame.target);
        Ok(())
    }
}

fn main() -> ExitCode {
    app::run::<Viewer>("cuda-interop candle_viewer")
}
