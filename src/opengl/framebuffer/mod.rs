//! Reads a framebuffer into a buffer, which is how depth reaches CUDA.
//!
//! The read is one `glReadPixels`. Before it, `source` finds the attachment and checks that it can
//! be read, and `pixels` chooses the call's format and type. Both ask GL and try nothing, since a
//! wrong call would reach the application's debug callback, or be undefined in a context without
//! errors. `depth` takes over where that call is too slow for floats, or refuses them.

mod depth;
mod pixels;
mod source;

use super::state::{Bound, Disabled, ErrorScope, TightPixels};
use super::{GlInterop, gl};
use crate::error::{Error, Result};
use crate::format::Texel;
use crate::graphics::{GraphicsResource, kind};
use crate::memory::{PitchLayout, Region};
use depth::DepthDetour;
use pixels::PixelType;
use source::Source;

/// An image of a framebuffer, for [`GlInterop::read_framebuffer`].
///
/// CUDA cannot register a depth texture, so this is how a kernel gets at depth:
///
/// ```no_run
/// # use cuda_interop::{Access, Attachment, GlInterop, Region, Result, Stream};
/// # fn run(gl: &GlInterop, stream: &Stream, framebuffer: u32, buffer: u32) -> Result<()> {
/// // `buffer` has room for 640 x 480 floats.
/// let mut depths = gl.register_buffer::<f32>(buffer, Access::ReadOnly)?;
///
/// // After each draw:
/// let region = Region::new([0, 0], [640, 480]);
/// gl.read_framebuffer(framebuffer, Attachment::Depth, region, &mut depths)?;
/// let mapped = depths.map(stream)?;
/// // Launch kernels that read `mapped.view()` here.
/// mapped.unmap()
/// # }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attachment {
    /// `GL_COLOR_ATTACHMENT0` and so on. `Color(0)` of framebuffer 0 is the window's back buffer,
    /// or its only one.
    Color(u32),
    /// The depth buffer, from 0 at the near plane to 1 at the far one.
    Depth,
    /// The stencil buffer, usually read as `u8`.
    Stencil,
    /// Depth and stencil together. A `u32` has the depth in its upper 24 bits, and the stencil in
    /// the rest. A `[u32; 2]` has the bits of an `f32` depth, and then the stencil in the lowest 8.
    DepthStencil,
    /// The colour buffer that `glReadBuffer` has selected, such as a window's front or right one.
    SelectedColor,
    /// A colour attachment of a packed format, with each texel's bits as they are: a `u32` for
    /// `GL_RGB10_A2`, `GL_RGB10_A2UI` and `GL_R11F_G11F_B10F`, with red lowest, and a `u16` for
    /// `GL_RGB565`, `GL_RGB5_A1` and `GL_RGBA4`, with red highest.
    PackedColor(u32),
}

impl GlInterop {
    /// Queues a copy, on the GPU, from a region of a framebuffer's attachment to the start of a
    /// registered buffer.
    ///
    /// Rows are packed, and the bottom one comes first. GL converts the values to `T`, but does not
    /// decode sRGB; depth and stencil each need a `T` of one channel. OpenGL ES reads colour as
    /// `[u8; 4]`, `[f32; 4]`, `[u32; 4]` or `[i32; 4]`, as suits the attachment, and usually in its
    /// own layout too. It reads depth and stencil only with NVIDIA's extensions, which Mesa has
    /// too.
    ///
    /// GL does not tell a window's size, so for framebuffer 0 the region is not checked; what lies
    /// outside is unspecified. On ES that also holds for a texture before version 3.1, and for a
    /// layer in a `KHR_no_error` context.
    ///
    /// The copy is a [`glReadPixels`], which defines the conversions. [`Attachment`] has an
    /// example.
    ///
    /// # Errors
    /// - [`Error::NoGlContext`] or [`Error::WrongGlContext`] if this GL context is not current.
    /// - [`Error::InvalidArgument`] if `target` belongs to another graphics context, if the
    ///   framebuffer is incomplete or lacks the attachment, or if `T` does not suit depth,
    ///   stencil or a packed format.
    /// - [`Error::NoSuchObject`] if the framebuffer or the buffer does not exist.
    /// - [`Error::SizeMismatch`] if the region has more texels than `target` has elements.
    /// - [`Error::OutOfBounds`] if the region reaches outside the attachment.
    /// - [`Error::Unsupported`] if GL has no such read: of a multisampled framebuffer object, of
    ///   integers as floats, or of a `T` that OpenGL ES does not offer.
    ///
    /// [`glReadPixels`]: https://registry.khronos.org/OpenGL-Refpages/gl4/html/glReadPixels.xhtml
    #[doc(alias = "glReadPixels")]
    pub fn read_framebuffer<T: Texel>(
        &self,
        framebuffer: impl Into<u32>,
        attachment: Attachment,
        region: Region<2>,
        target: &mut GraphicsResource<kind::Buffer<T>>,
    ) -> Result<()> {
        let framebuffer = framebuffer.into();
        let Some(buffer) = target.gl_name().filter(|_| target.is_behind(&self.gate)) else {
            return Err(Error::invalid(
                "the buffer belongs to another graphics context. Register it with this `GlInterop`",
            ));
        };
        target.refresh()?;
        if PitchLayout::packed::<T>(region.size())?.len() > target.len() {
            return Err(Error::SizeMismatch {
                from: region.size().into(),
                to: vec![target.len()],
            });
        }
        let gl = self.context.current()?;
        // SAFETY: the context is current.
        if framebuffer != 0 && unsafe { gl.IsFramebuffer(framebuffer) } == gl::FALSE {
            return Err(Error::NoSuchObject {
                object: format!("GL framebuffer {framebuffer}"),
            });
        }
        let context = &*self.context;
        let errors = ErrorScope::new(gl, context);
        let source = Source::select(gl, context, framebuffer, attachment)?;
        region.check_within(source.size)?;

        let [x, y] = region.offset().map(|n| n as i32);
        let [width, height] = region.size().map(|n| n as i32);
        let _buffer = Bound::buffer(gl, gl::PIXEL_PACK_BUFFER, buffer);
        let _packing = TightPixels::packing(gl, context);
        let _no_srgb = Disabled::srgb_conversion(gl, context);
        let detour = DepthDetour::choose(gl, context, &source, T::FORMAT, region.size(), buffer)?;
        let is_promised = if let Some(detour) = detour {
            // SAFETY: the buffer is bound, packing is tight, and the room was checked above.
            unsafe { detour.read([x, y], [width, height]) };
            true
        } else {
            let pixels = PixelType::choose(gl, context, &source, T::FORMAT)?;
            let is_promised = pixels.is_promised(gl, context, &source);
            // A driver's complaint about a query must not be taken for a failure of the read.
            errors.take();
            let PixelType { layout, scalar } = pixels;
            // SAFETY: the context is current. With a pack buffer bound the pointer is an offset,
            // and the buffer has room for the region.
            unsafe { gl.ReadPixels(x, y, width, height, layout, scalar, std::ptr::null_mut()) };
            is_promised
        };
        match errors.take() {
            None => Ok(()),
            Some(_) if !is_promised => Err(pixels::not_offered(&source, T::FORMAT)),
            Some(error) => Err(Error::unsupported(format!(
                "GL cannot read {source} into GL buffer {buffer} (error {error:#06x}). If the \
                 buffer is mapped with `glMapBuffer`, unmap it first. If the framebuffer is \
                 multisampled, resolve it with `glBlitFramebuffer`"
            ))),
        }
    }
}
