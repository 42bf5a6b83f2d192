//! The part that a training loop would keep: from an offscreen framebuffer to upright images in
//! CUDA memory.

use cuda_interop::{
    Access, Attachment, DeviceBuffer, Flipped, GlInterop, GlTarget, GraphicsResource, ImageUse,
    Region, Stream, kind, map_all,
};

use support::gl_util::{self, Framebuffer};
use support::{Fallible, Size};

/// A framebuffer to draw in, and the CUDA buffers that receive its colour and depth.
pub struct Camera {
    /// The colour as packed RGBA, top row first.
    pub colour: DeviceBuffer<[u8; 4]>,
    /// GL's depth from 0 to 1, laid out like `colour`.
    pub depth: DeviceBuffer<f32>,
    gl_colour: GraphicsResource<kind::Image<[u8; 4]>>,
    /// A GL buffer that receives the depth first, since CUDA refuses depth formats.
    gl_depth: GraphicsResource<kind::Buffer<f32>>,
    depth_buffer: u32,
    pub framebuffer: Framebuffer,
}

impl Camera {
    pub fn new(gl: &GlInterop, stream: &Stream, size: Size) -> Fallible<Self> {
        let len = size.area();
        let framebuffer = Framebuffer::new(size, gl::RGBA8)?;
        let depth_buffer = gl_util::buffer_for::<f32>(len);
        Ok(Self {
            colour: DeviceBuffer::zeroed(stream, len)?,
            depth: DeviceBuffer::zeroed(stream, len)?,
            gl_colour: gl.register_image(
                GlTarget::Texture2D,
                framebuffer.texture(),
                Access::ReadOnly,
                ImageUse::empty(),
            )?,
            gl_depth: gl.register_buffer(depth_buffer, Access::ReadOnly)?,
            depth_buffer,
            framebuffer,
        })
    }

    /// Queues the copy of what was drawn to `colour` and `depth`. Nothing crosses to the host.
    pub fn capture(&mut self, gl: &GlInterop, stream: &Stream) -> Fallible {
        let size = self.framebuffer.size().extent();
        gl.read_framebuffer(
            self.framebuffer.name(),
            Attachment::Depth,
            Region::new([0, 0], size),
            &mut self.gl_depth,
        )?;

        // The copies flip the images, since GL's row 0 is the bottom one.
        let mut batch = map_all(stream, (&mut self.gl_colour, &mut self.gl_depth))?;
        let (colour, depth) = batch.members();
        self.colour
            .view_mut()
            .reshape(size)?
            .copy_from(stream, Flipped(colour.array::<2>()?))?;
        self.depth
            .view_mut()
            .reshape(size)?
            .copy_from(stream, Flipped(depth.view().reshape(size)?))?;
        Ok(batch.unmap()?)
    }
}

impl Drop for Camera {
    fn drop(&mut self) {
        // SAFETY: the call reads one name. A registered object may be deleted before it is
        // unregistered.
        unsafe { gl::DeleteBuffers(1, &self.depth_buffer) }
    }
}
