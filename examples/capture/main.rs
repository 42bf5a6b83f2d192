//! Renders offscreen, and brings colour and depth into CUDA memory, upright, as a training loop
//! would want them. The picture is made from that memory alone.

mod camera;

use std::process::ExitCode;

use camera::Camera;
use cuda_interop::{
    Access, Function, GlInterop, GlTarget, GraphicsResource, ImageUse, LaunchConfig, Stream, kind,
};
use support::app::{self, Frame, Scene};
use support::args::Args;
use support::gl_util::Framebuffer;
use support::pillars::Pillars;
use support::{Fallible, Size};

/// The objects that depend on the size, and are made again when it changes.
struct Images {
    camera: Camera,
    screen: GraphicsResource<kind::Image<[u8; 4]>>,
    screen_framebuffer: Framebuffer,
    /// Whether `check_upright` has run for this size.
    checked: bool,
}

impl Images {
    fn new(gl: &GlInterop, stream: &Stream, window: Size) -> Fallible<Self> {
        // The camera takes half of the window. Its shape stays among those for which
        // `Pillars::draw` promises where the sky is.
        let height = window.height.max(16);
        let size = Size::new((window.width / 2).clamp(1, 2 * height), height);
        let screen_framebuffer = Framebuffer::new(Size::new(2 * size.width, height), gl::RGBA8)?;
        let texture = screen_framebuffer.texture();
        let screen = gl.register_image(
            GlTarget::Texture2D,
            texture,
            Access::WriteDiscard,
            ImageUse::SURFACE,
        )?;
        Ok(Self {
            camera: Camera::new(gl, stream, size)?,
            screen,
            screen_framebuffer,
            checked: false,
        })
    }
}

/// The scene: GL draws pillars, and a kernel shows their captured colour and depth side by side.
struct Capture {
    gl: GlInterop,
    stream: Stream,
    show: Function,
    pillars: Pillars,
    images: Images,
}

impl Scene for Capture {
    fn new(gl: &GlInterop, size: Size, _: &Args) -> Fallible<Self> {
        let stream = gl.cuda().new_stream()?;
        let show = gl
            .cuda()
            .load_ptx(include_str!("show.ptx"))?
            .function("show")?;
        let images = Images::new(gl, &stream, size)?;
        Ok(Self {
            gl: gl.clone(),
            stream,
            show,
            pillars: Pillars::new()?,
            images,
        })
    }

    fn resize(&mut self, size: Size) -> Fallible {
        self.images = Images::new(&self.gl, &self.stream, size)?;
        Ok(())
    }

    fn frame(&mut self, frame: &Frame<'_>) -> Fallible {
        let Images {
            camera,
            screen,
            screen_framebuffer,
            checked,
        } = &mut self.images;
        self.pillars.draw(frame.time, &camera.framebuffer);
        camera.capture(&self.gl, &self.stream)?;
        // The check waits for the GPU, so it runs once for each size.
        if !*checked {
            check_upright(camera, &self.stream)?;
            *checked = true;
        }

        let size = camera.framebuffer.size();
        let mut mapped = screen.map(&self.stream)?;
        let args = (
            mapped.surface()?,
            &camera.colour,
            &camera.depth,
            size.width,
            size.height,
        );
        // SAFETY: `show` takes (surface, const uchar4*, const float*, unsigned, unsigned). The
        // buffers have this size, and the screen twice the width.
        unsafe {
            self.show
                .launch(&self.stream, LaunchConfig::for_size(size.extent()), args)?
        };
        mapped.unmap()?;

        screen_framebuffer.copy_to(frame.target);
        Ok(())
    }
}

/// Fails unless the captured images are upright. The sky must fill the first row, be absent from
/// the last, and lie in the same pixels of both.
fn check_upright(camera: &Camera, stream: &Stream) -> Fallible {
    let width = camera.framebuffer.size().width as usize;
    let by_colour: Vec<bool> = camera
        .colour
        .to_vec(stream)?
        .iter()
        .map(|&[.., alpha]| alpha == u8::MAX)
        .collect();
    let by_depth: Vec<bool> = camera
        .depth
        .to_vec(stream)?
        .iter()
        .map(|&depth| depth > 0.9999)
        .collect();
    for (image, is_sky) in [("colour", &by_colour), ("depth", &by_depth)] {
        if is_sky[..width].contains(&false) || is_sky[is_sky.len() - width..].contains(&true) {
            return Err(format!(
                "the {image} in CUDA memory is not upright: it should have the sky on top"
            )
            .into());
        }
    }
    if by_colour != by_depth {
        return Err("the colour and the depth in CUDA memory disagree on where the sky is".into());
    }
    Ok(())
}

fn main() -> ExitCode {
    app::run::<Capture>("cuda-interop capture")
}
