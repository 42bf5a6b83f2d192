//! Depth of field as a CUDA pass. OpenGL renders a scene to a texture, a kernel samples that and
//! writes a second one through a surface, and OpenGL shows the second.

use std::process::ExitCode;

use cuda_interop::{
    Access, Filter, Function, GlInterop, GlTarget, GraphicsResource, ImageUse, LaunchConfig,
    Sampler, Stream, kind, map_all,
};
use support::app::{self, Frame, Scene};
use support::args::Args;
use support::gl_util::Framebuffer;
use support::pillars::Pillars;
use support::{Fallible, Size};

/// A texture that GL uses through a framebuffer, and CUDA through a resource.
struct Image {
    resource: GraphicsResource<kind::Image<[u8; 4]>>,
    framebuffer: Framebuffer,
}

impl Image {
    fn new(gl: &GlInterop, size: Size, access: Access, uses: ImageUse) -> Fallible<Self> {
        let framebuffer = Framebuffer::new(size, gl::RGBA8)?;
        let resource =
            gl.register_image(GlTarget::Texture2D, framebuffer.texture(), access, uses)?;
        Ok(Self {
            resource,
            framebuffer,
        })
    }

    /// The sharp image, which the kernel reads, and the blurred one, which it writes.
    fn pair(gl: &GlInterop, size: Size) -> Fallible<(Self, Self)> {
        let sharp = Self::new(gl, size, Access::ReadOnly, ImageUse::empty())?;
        let blurred = Self::new(gl, size, Access::WriteDiscard, ImageUse::SURFACE)?;
        Ok((sharp, blurred))
    }
}

/// The scene: GL draws pillars in `sharp`, and the kernel blurs them into `blurred`.
struct Postprocess {
    gl: GlInterop,
    stream: Stream,
    blur: Function,
    pillars: Pillars,
    sharp: Image,
    blurred: Image,
}

impl Scene for Postprocess {
    fn new(gl: &GlInterop, size: Size, _: &Args) -> Fallible<Self> {
        let stream = gl.cuda().new_stream()?;
        let blur = gl
            .cuda()
            .load_ptx(include_str!("blur.ptx"))?
            .function("blur")?;
        let (sharp, blurred) = Image::pair(gl, size)?;
        Ok(Self {
            gl: gl.clone(),
            stream,
            blur,
            pillars: Pillars::new()?,
            sharp,
            blurred,
        })
    }

    fn resize(&mut self, size: Size) -> Fallible {
        (self.sharp, self.blurred) = Image::pair(&self.gl, size)?;
        Ok(())
    }

    fn frame(&mut self, frame: &Frame<'_>) -> Fallible {
        self.pillars.draw(frame.time, &self.sharp.framebuffer);

        let size = self.sharp.framebuffer.size();
        let focus = 0.23 + 0.04 * (0.6 * frame.time).sin();
        let sampler = Sampler::new()
            .with_filter(Filter::Linear)
            .with_normalized_values();
        // One batch costs about as much as mapping one of the two.
        let mut batch = map_all(
            &self.stream,
            (&mut self.sharp.resource, &mut self.blurred.resource),
        )?;
        let (sharp, mut blurred) = batch.members();
        let args = (
            blurred.surface()?,
            sharp.texture(&sampler)?,
            size.width,
            size.height,
            focus,
        );
        // SAFETY: `blur` takes (surface, texture, unsigned, unsigned, float), and both images have
        // this size.
        unsafe {
            self.blur
                .launch(&self.stream, LaunchConfig::for_size(size.extent()), args)?
        };
        batch.unmap()?;

        self.blurred.framebuffer.copy_to(frame.target);
        Ok(())
    }
}

fn main() -> ExitCode {
    app::run::<Postprocess>("cuda-interop postprocess")
}
