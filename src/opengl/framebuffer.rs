//! Reads a framebuffer into a buffer, which is how depth reaches CUDA.

use super::context::CurrentGl;
use super::format::transfer_format;
use super::image::TextureTarget;
use super::state::{Bound, ErrorScope, TightPixels, count};
use super::{GlInterop, gl};
use crate::error::{Error, Result};
use crate::format::Texel;
use crate::graphics::{GraphicsResource, kind};
use crate::memory::{PitchLayout, Region};

/// An image of a framebuffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attachment {
    /// `GL_COLOR_ATTACHMENT0` and so on. `Color(0)` of framebuffer 0 is the window's back buffer.
    Color(u32),
    /// The depth buffer, from 0 at the near plane to 1 at the far one.
    Depth,
}

impl GlInterop {
    /// Queues a copy, on the GPU, from a region of a framebuffer's attachment to the start of a
    /// registered buffer.
    ///
    /// Rows are packed, and the bottom one comes first. GL converts the values to `T`; depth needs
    /// a `T` of one channel. OpenGL ES reads no depth, and colour only as `[u8; 4]`, `[f32; 4]` or
    /// the like, as suits the attachment. GL does not tell a window's size, so for framebuffer 0
    /// the region is not checked; what lies outside is unspecified.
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
        if attachment == Attachment::Depth && T::FORMAT.channels() != 1 {
            return Err(Error::invalid(format!(
                "depth has one channel, unlike `{}`. Read it as `f32`",
                T::FORMAT
            )));
        }
        let gl = self.context.current()?;
        // SAFETY: the context is current.
        if framebuffer != 0 && unsafe { gl.IsFramebuffer(framebuffer) } == gl::FALSE {
            return Err(Error::NoSuchObject {
                object: format!("GL framebuffer {framebuffer}"),
            });
        }
        let errors = ErrorScope::new(gl, &self.context);
        let _framebuffer = Bound::read_framebuffer(gl, framebuffer);
        let found = AttachmentInfo::query(
            gl,
            &errors,
            framebuffer,
            attachment,
            self.context.version.is_es,
        )?;
        region.check_within(found.size)?;

        let (layout, scalar) = transfer_format(T::FORMAT, found.is_integer);
        let layout = if attachment == Attachment::Depth {
            gl::DEPTH_COMPONENT
        } else {
            layout
        };
        let ([x, y], [width, height]) = (
            region.offset().map(|n| n as i32),
            region.size().map(|n| n as i32),
        );
        let _buffer = Bound::buffer(gl, gl::PIXEL_PACK_BUFFER, buffer);
        let _packing = TightPixels::packing(gl, &self.context);
        let previous = gl.integer(gl::READ_BUFFER) as u32;
        // SAFETY: the context is current. With a pack buffer bound the pointer is an offset, and GL
        // checks the bounds.
        let error = unsafe {
            gl.ReadBuffer(found.read_buffer.unwrap_or(previous));
            gl.ReadPixels(x, y, width, height, layout, scalar, std::ptr::null_mut());
            let error = errors.take();
            gl.ReadBuffer(previous);
            error
        };
        error.map_or(Ok(()), |error| {
            Err(Error::unsupported(format!(
                "GL cannot read {attachment:?} of framebuffer {framebuffer} as `{}` (error \
                 {error:#06x}). Resolve a multisampled framebuffer with `glBlitFramebuffer` \
                 first, and read integers as an integer type; OpenGL ES reads no depth, and only \
                 four channels",
                T::FORMAT
            )))
        })
    }
}

/// What GL tells about an attachment of the bound read framebuffer.
struct AttachmentInfo {
    read_buffer: Option<u32>,
    is_integer: bool,
    /// GL's largest where it does not tell, as for a window.
    size: [usize; 2],
}

impl AttachmentInfo {
    fn query(
        gl: CurrentGl<'_>,
        errors: &ErrorScope<'_>,
        framebuffer: u32,
        attachment: Attachment,
        is_es: bool,
    ) -> Result<Self> {
        // SAFETY: the context is current.
        let status = unsafe { gl.CheckFramebufferStatus(gl::READ_FRAMEBUFFER) };
        if status != gl::FRAMEBUFFER_COMPLETE {
            return Err(Error::invalid(format!(
                "GL framebuffer {framebuffer} is incomplete (status {status:#06x}). Attach images \
                 with storage to it first"
            )));
        }
        let point = match (framebuffer, attachment) {
            (0, Attachment::Depth) => gl::DEPTH,
            (0, Attachment::Color(0)) if is_es => gl::BACK,
            (0, Attachment::Color(0)) => gl::BACK_LEFT,
            (1.., Attachment::Depth) => gl::DEPTH_ATTACHMENT,
            (1.., Attachment::Color(index @ ..32)) => gl::COLOR_ATTACHMENT0 + index,
            _ => gl::NONE,
        };
        let parameter = |name| {
            // SAFETY: the context is current, and each attachment parameter is one value.
            count(|value| unsafe {
                gl.GetFramebufferAttachmentParameteriv(gl::READ_FRAMEBUFFER, point, name, value)
            }) as u32
        };
        let object = || parameter(gl::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME);
        let size = match parameter(gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) {
            gl::NONE => {
                return Err(Error::invalid(format!(
                    "GL framebuffer {framebuffer} has no attachment {attachment:?}. Attach one, \
                     or read another"
                )));
            }
            gl::RENDERBUFFER => {
                let bound = Bound::renderbuffer(gl, object());
                Some(
                    [gl::RENDERBUFFER_WIDTH, gl::RENDERBUFFER_HEIGHT]
                        .map(|name| bound.renderbuffer_parameter(name)),
                )
            }
            gl::TEXTURE if gl.version().is_at_least((3, 3), (3, 1)) => {
                TextureTarget::bind_any(gl, errors, object()).map(|(target, bound)| {
                    let level = parameter(gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL) as usize;
                    [gl::TEXTURE_WIDTH, gl::TEXTURE_HEIGHT]
                        .map(|name| bound.level_parameter(*target.faces().start(), level, name))
                })
            }
            _ => None,
        };
        let is_integer = matches!(
            parameter(gl::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE),
            gl::INT | gl::UNSIGNED_INT
        );
        errors.take();
        let read_buffer = (attachment != Attachment::Depth).then_some(point);
        Ok(Self {
            read_buffer,
            is_integer,
            size: size.unwrap_or([i32::MAX as usize; 2]),
        })
    }
}
