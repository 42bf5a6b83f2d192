//! A ring of cloud around a star. Each frame, a kernel shapes and lights it in a 3D texture that
//! OpenGL ray-marches.

use std::process::ExitCode;

use cuda_interop::{
    Access, Function, GlInterop, GlTarget, GraphicsResource, ImageUse, LaunchConfig, Stream, kind,
};
use support::app::{self, Frame, Scene};
use support::args::{Args, CountFlag};
use support::gl_util::{self, FullScreenTriangle, uniform};
use support::{Fallible, Size};

const VOXELS: CountFlag = CountFlag {
    name: "voxels",
    help: "Voxels along each side of the volume",
    default: 192,
};

/// The scene: the 3D texture, the kernel that fills it, and the shader that marches through it.
struct Volume {
    stream: Stream,
    cloud: Function,
    side: u32,
    texture: u32,
    voxels: GraphicsResource<kind::Image<[u8; 4]>>,
    march: FullScreenTriangle,
}

impl Scene for Volume {
    const FLAGS: &[CountFlag] = &[VOXELS];

    fn new(gl: &GlInterop, _: Size, args: &Args) -> Fallible<Self> {
        let side = args.count(VOXELS);
        let texture = gl_util::rgba8_texture([side as usize; 3]);
        gl_util::check_error()
            .map_err(|error| format!("no room for {side} voxels a side: {error}"))?;
        Ok(Self {
            stream: gl.cuda().new_stream()?,
            cloud: gl
                .cuda()
                .load_ptx(include_str!("cloud.ptx"))?
                .function("cloud")?,
            side,
            texture,
            voxels: gl.register_image(
                GlTarget::Texture3D,
                texture,
                Access::WriteDiscard,
                ImageUse::SURFACE,
            )?,
            march: FullScreenTriangle::new(include_str!("march.frag"))?,
        })
    }

    fn resize(&mut self, _: Size) -> Fallible {
        Ok(())
    }

    fn frame(&mut self, frame: &Frame<'_>) -> Fallible {
        let mut mapped = self.voxels.map(&self.stream)?;
        let config = LaunchConfig::for_size([self.side as usize; 3]);
        // SAFETY: `cloud` takes (surface, unsigned, float), and the texture has `side` voxels on
        // each axis.
        unsafe {
            self.cloud.launch(
                &self.stream,
                config,
                (mapped.surface()?, self.side, frame.time),
            )?
        };
        mapped.unmap()?;

        let program = self.march.program();
        let size = frame.target.size();
        // SAFETY: no call takes a pointer.
        unsafe {
            gl::BindTexture(gl::TEXTURE_3D, self.texture);
            gl::UseProgram(program);
            gl::Uniform1f(uniform(program, c"time"), frame.time);
            gl::Uniform1f(
                uniform(program, c"aspect"),
                size.width as f32 / size.height as f32,
            );
        }
        self.march.draw();
        Ok(())
    }
}

fn main() -> ExitCode {
    app::run::<Volume>("cuda-interop volume")
}
