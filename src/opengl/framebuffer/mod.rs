//! Reads a framebuffer into a buffer, which is how depth reaches CUDA.

use super::context::CurrentGl;
use super::format::transfer_format;
use super::state::{Bound, ErrorScope, TightPixels, query_unsigned};
use super::target::TextureTarget;
use super::{GlInterop, gl};
use crate::error::{Error, Result};
use crate::format::Texel;
use crate::graphics::{GraphicsResource, kind};
use crate::memory::{PitchLayout, Region};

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
    ///
    /// The copy is a [`glReadPixels`], which defines the conversions. [`Attachment`] has an
    /// example.
    ///
    /// # Errors
    /// - [`Error::NoGlContext`] or [`Error::WrongGlContext`] if this GL context is not current.
    /// - [`Error::InvalidArgument`] if `target` belongs to another graphics context, if the
    ///   framebuffer is incomplete or lacks the attachment, or if depth is read as several
    ///   channels.
    /// - [`Error::NoSuchObject`] if the framebuffer or the buffer does not exist.
    /// - [`Error::SizeMismatch`] if the region has more texels than `target` has elements.
    /// - [`Error::OutOfBounds`] if the region reaches outside the attachment.
    /// - [`Error::Unsupported`] if GL refuses the read, as it does for a multisampled framebuffer.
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
        let is_es = self.context.version.is_es;
        let info = AttachmentInfo::query(gl, &errors, framebuffer, attachment, is_es)?;
        region.check_within(info.size)?;

        let (color_layout, scalar) = transfer_format(T::FORMAT, info.is_integer);
        let layout = match attachment {
            Attachment::Color(_) => color_layout,
            Attachment::Depth => gl::DEPTH_COMPONENT,
        };
        let [x, y] = region.offset().map(|n| n as i32);
        let [width, height] = region.size().map(|n| n as i32);
        let _buffer = Bound::buffer(gl, gl::PIXEL_PACK_BUFFER, buffer);
        let _packing = TightPixels::packing(gl, &self.context);
        let previous = gl.integer(gl::READ_BUFFER) as u32;
        // SAFETY: the context is current. With a pack buffer bound the pointer is an offset, and GL
        // checks the bounds.
        let error = unsafe {
            gl.ReadBuffer(info.read_buffer.unwrap_or(previous));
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
    /// What `glReadBuffer` takes to select it. Depth needs no selecting.
    read_buffer: Option<u32>,
    is_integer: bool,
    /// The width and height. Where GL does not tell them, as for a window, they are the largest
    /// that `glReadPixels` takes.
    size: [usize; 2],
}

impl AttachmentInfo {
    /// Asks GL about `attachment` of `framebuffer`, which is bound for reading. It fails if the
    /// framebuffer is incomplete or has no such attachment.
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
            // GL refuses each query of this point, so it is reported as missing below.
            _ => gl::NONE,
        };
        let parameter = |name| {
            // SAFETY: the context is current, and each attachment parameter is one value.
            query_unsigned(|value| unsafe {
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
                let width = bound.renderbuffer_parameter(gl::RENDERBUFFER_WIDTH);
                let height = bound.renderbuffer_parameter(gl::RENDERBUFFER_HEIGHT);
                Some([width, height])
            }
            gl::TEXTURE if gl.version().tells_texture_sizes() => {
                TextureTarget::bind_any(gl, errors, object()).map(|(target, bound)| {
                    let face = target.first_face();
                    let level = parameter(gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL) as usize;
                    let width = bound.level_parameter(face, level, gl::TEXTURE_WIDTH);
                    let height = bound.level_parameter(face, level, gl::TEXTURE_HEIGHT);
                    [width, height]
                })
            }
            _ => None,
        };
        let is_integer = matches!(
            parameter(gl::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE),
            gl::INT | gl::UNSIGNED_INT
        );
        // An error from one of these queries must not be taken for a failure of the read.
        errors.take();
        let read_buffer = (attachment != Attachment::Depth).then_some(point);
        Ok(Self {
            read_buffer,
            is_integer,
            size: size.unwrap_or([i32::MAX as usize; 2]),
        })
    }
}
