//! FFmpeg decodes a clip with NVDEC, in a CUDA context of its own, and OpenGL shows the frames. They
//! never leave the GPU.
//!
//! It plays the file that the variable `CLIP` names, or else its own, one frame for each that it draws.

mod bridge;
mod nvdec;

use std::ffi::{CStr, c_void};
use std::path::PathBuf;
use std::process::ExitCode;

use cuda_interop::{
    Access, GlInterop, GlOptions, GlTarget, GraphicsResource, ImageUse, Staging, Stream, kind,
};
use ffmpeg_next::frame;
use nvdec::{Clip, CudaDevice};
use support::app::{self, Frame, Link, Scene};
use support::args::Args;
use support::gl_util::Framebuffer;
use support::{Fallible, Size};

/// GL, connected to FFmpeg's CUDA context.
struct Connection {
    gl: GlInterop,
    device: CudaDevice,
}

impl Link for Connection {
    fn connect(loader: impl Fn(&CStr) -> *const c_void) -> Fallible<Self> {
        let device = CudaDevice::new()?;
        let options = GlOptions::new().with_staging(Staging::Fallback);
        // SAFETY: this program does not use a GL object while CUDA has it mapped.
        let gl = unsafe { GlInterop::in_context(loader, options, device.stream.context())? };
        Ok(Self { gl, device })
    }

    fn describe(&self) -> Fallible<String> {
        self.gl.describe()
    }
}

struct Player {
    stream: Stream,
    clip: Clip,
    /// The last frame, which its conversion may still be reading.
    shown: frame::Video,
    image: GraphicsResource<kind::Image<[u8; 4]>>,
    picture: Framebuffer,
}

impl Scene<Connection> for Player {
    fn new(Connection { gl, device }: &Connection, _: Size, _: &Args) -> Fallible<Self> {
        let own = concat!(env!("CARGO_MANIFEST_DIR"), "/clip.mp4");
        let path = PathBuf::from(std::env::var_os("CLIP").unwrap_or(own.into()));
        let clip = Clip::open(&path, device)?;
        let [width, height] = clip.size();
        let picture = Framebuffer::new(Size::new(width, height), gl::RGBA8)?;
        let texture = picture.texture();
        Ok(Self {
            stream: device.stream.clone(),
            clip,
            shown: frame::Video::empty(),
            image: gl.register_image(
                GlTarget::Texture2D,
                texture,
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
        self.stream.synchronize()?;
        self.shown = self.clip.next_frame()?;
        let options = bridge::options_of(&self.shown).with_flip();

        let mut mapped = self.image.map(&self.stream)?;
        // SAFETY: the stream is that of the clip's device, and is waited for before the frame is dropped.
        unsafe {
            bridge::show(
                &self.stream,
                &self.shown,
                &mut mapped.array_mut()?,
                &options,
            )?
        };
        mapped.unmap()?;

        self.picture.copy_to(frame.target);
        Ok(())
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        if let Err(error) = self.stream.synchronize() {
            eprintln!("error: {error}");
        }
    }
}

fn main() -> ExitCode {
    app::run_on::<Player, Connection>("cuda-interop video")
}
