//! Finds the image that a read of a framebuffer takes its pixels from.

use super::Attachment;
use crate::error::{Error, Result};
use crate::opengl::context::{CurrentGl, GlContext};
use crate::opengl::gl::{self, Gl};
use crate::opengl::state::{AttachedImage, Bound, Temporary, attachment_parameter};
use crate::opengl::target::{GlTarget, TextureTarget};
use std::fmt;

/// The size of an image that GL does not tell: the largest that `glReadPixels` takes.
const UNKNOWN_SIZE: [usize; 2] = [i32::MAX as usize; 2];

/// The signed normalised formats, from `GL_RED_SNORM` on.
const SNORM_FORMATS: std::ops::RangeInclusive<u32> = 0x8F90..=gl::RGBA16_SNORM;

/// An attachment that `glReadPixels` reads from until this is dropped.
pub(super) struct Source<'a> {
    gl: CurrentGl<'a>,
    framebuffer: u32,
    pub attachment: Attachment,
    /// GL's name for the attachment. For depth and stencil together, it is the depth's.
    point: u32,
    /// The width and height, or [`UNKNOWN_SIZE`].
    pub size: [usize; 2],
    is_signed_normalized: bool,
    /// The application's choice of `glReadBuffer`, if that was changed.
    previous_read_buffer: Option<u32>,
    _bound: Bound<'a>,
    /// The framebuffer that is read in place of the application's, if one is needed.
    _substitute: Option<Temporary<'a>>,
}

/// An attachment of a framebuffer object, whose size GL has told.
#[derive(Clone, Copy)]
struct Measured {
    image: AttachedImage,
    size: [usize; 2],
    /// The internal format.
    format: u32,
}

impl<'a> Source<'a> {
    /// Binds `framebuffer` for reading, and selects the attachment. It fails if the framebuffer is
    /// incomplete or multisampled, or has no such attachment.
    pub fn select(
        gl: CurrentGl<'a>,
        context: &GlContext,
        framebuffer: u32,
        attachment: Attachment,
    ) -> Result<Self> {
        let bound = Bound::read_framebuffer(gl, framebuffer);
        check_readable(gl, context, framebuffer)?;
        let is_attached = |&point: &u32| {
            attachment_parameter(gl, point, gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) != gl::NONE
        };
        let (depth, stencil) = match framebuffer {
            0 => (gl::DEPTH, gl::STENCIL),
            _ => (gl::DEPTH_ATTACHMENT, gl::STENCIL_ATTACHMENT),
        };
        let read_buffer = gl.integer(gl::READ_BUFFER) as u32;
        let selected = point_of_read_buffer(context, read_buffer);
        let point = match attachment {
            Attachment::Color(index) | Attachment::PackedColor(index) => {
                color_point(gl, context, framebuffer, index, selected)
            }
            Attachment::SelectedColor => selected,
            Attachment::Depth => Some(depth),
            Attachment::Stencil => Some(stencil),
            Attachment::DepthStencil => is_attached(&stencil).then_some(depth),
        };
        let Some(point) = point.filter(is_attached) else {
            return Err(Error::invalid(format!(
                "GL framebuffer {framebuffer} has no attachment {attachment:?}. Attach one, or \
                 read another"
            )));
        };
        let measured = measure(gl, context, point);
        let is_color = point != depth && point != stencil;
        let is_clipped = measured.is_some_and(|it| has_smaller_attachment(gl, context, it.size));
        let substitute = match attachment {
            _ if !is_clipped => None,
            Attachment::DepthStencil => isolate(gl, context, &[depth, stencil], gl::NONE),
            _ => isolate(
                gl,
                context,
                &[point],
                if is_color { point } else { gl::NONE },
            ),
        };
        let must_select = is_color && selected != Some(point) && substitute.is_none();
        if must_select {
            // SAFETY: the context is current.
            unsafe { gl.ReadBuffer(point) };
        }
        Ok(Self {
            gl,
            framebuffer,
            attachment,
            point,
            size: measured.map_or(UNKNOWN_SIZE, |measured| measured.size),
            is_signed_normalized: measured.is_some_and(|it| SNORM_FORMATS.contains(&it.format)),
            previous_read_buffer: must_select.then_some(read_buffer),
            _bound: bound,
            _substitute: substitute,
        })
    }

    /// Reads one of the `GL_FRAMEBUFFER_ATTACHMENT_*` parameters.
    pub fn parameter(&self, name: u32) -> u32 {
        attachment_parameter(self.gl, self.point, name)
    }

    /// Whether it has several samples for each pixel, as a window may.
    pub fn is_multisampled(&self) -> bool {
        draw_setting(self.gl, self.framebuffer, gl::SAMPLE_BUFFERS) != 0
    }

    /// How the values are stored, such as `GL_FLOAT` or `GL_UNSIGNED_NORMALIZED`.
    pub fn component_type(&self) -> u32 {
        // NVIDIA raises an error when it is asked this of a signed normalised attachment.
        if self.is_signed_normalized {
            return gl::SIGNED_NORMALIZED;
        }
        self.parameter(gl::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE)
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.component_type(), gl::INT | gl::UNSIGNED_INT)
    }

    /// The bits of red, green, blue and alpha.
    pub fn color_bits(&self) -> [u32; 4] {
        [
            gl::FRAMEBUFFER_ATTACHMENT_RED_SIZE,
            gl::FRAMEBUFFER_ATTACHMENT_GREEN_SIZE,
            gl::FRAMEBUFFER_ATTACHMENT_BLUE_SIZE,
            gl::FRAMEBUFFER_ATTACHMENT_ALPHA_SIZE,
        ]
        .map(|name| self.parameter(name))
    }
}

impl fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} of GL framebuffer {}",
            self.attachment, self.framebuffer
        )
    }
}

impl Drop for Source<'_> {
    fn drop(&mut self) {
        if let Some(previous) = self.previous_read_buffer {
            // SAFETY: the context is current, and the framebuffer is still bound.
            unsafe { self.gl.ReadBuffer(previous) };
        }
    }
}

/// Refuses a framebuffer, which is bound for reading, if no attachment of it can be read.
fn check_readable(gl: CurrentGl<'_>, context: &GlContext, framebuffer: u32) -> Result<()> {
    // SAFETY: the context is current.
    match unsafe { gl.CheckFramebufferStatus(gl::READ_FRAMEBUFFER) } {
        // Before GL 4.1, a framebuffer is incomplete until an attachment that it has is selected.
        gl::FRAMEBUFFER_COMPLETE | gl::FRAMEBUFFER_INCOMPLETE_READ_BUFFER => {}
        gl::FRAMEBUFFER_UNDEFINED => {
            return Err(Error::invalid(
                "this GL context has no window or other surface, and so no framebuffer 0. Draw \
                 into a framebuffer object, and read that",
            ));
        }
        status => {
            return Err(Error::invalid(format!(
                "GL framebuffer {framebuffer} is incomplete (status {status:#06x}). Attach images \
                 with storage to it first"
            )));
        }
    }
    // GL resolves a window's samples as it reads them. Whether it does so for a framebuffer of
    // `EXT_multisampled_render_to_texture` shows only in the read.
    let features = context.features;
    let may_resolve = framebuffer == 0 || features.has_implicit_resolve && features.reports_errors;
    if !may_resolve && draw_setting(gl, framebuffer, gl::SAMPLE_BUFFERS) != 0 {
        return Err(Error::unsupported(format!(
            "GL framebuffer {framebuffer} is multisampled, which GL cannot read. Resolve it into \
             a plain one with `glBlitFramebuffer`, and read that"
        )));
    }
    Ok(())
}

/// Reads a property of a framebuffer that GL tells only while it is bound for drawing.
fn draw_setting(gl: CurrentGl<'_>, framebuffer: u32, name: u32) -> i32 {
    let _bound = Bound::draw_framebuffer(gl, framebuffer);
    gl.integer(name)
}

/// The attachment that a value of `glReadBuffer` selects. Desktop GL's queries take only the full
/// names of a window's buffers.
fn point_of_read_buffer(context: &GlContext, read_buffer: u32) -> Option<u32> {
    match read_buffer {
        gl::NONE => None,
        point if context.version.is_es => Some(point),
        gl::BACK => Some(gl::BACK_LEFT),
        gl::FRONT | gl::LEFT | gl::FRONT_AND_BACK => Some(gl::FRONT_LEFT),
        gl::RIGHT => Some(gl::FRONT_RIGHT),
        point => Some(point),
    }
}

/// GL's name for a colour attachment, if the framebuffer can have one of that number.
fn color_point(
    gl: CurrentGl<'_>,
    context: &GlContext,
    framebuffer: u32,
    index: u32,
    selected: Option<u32>,
) -> Option<u32> {
    if framebuffer != 0 {
        let count = gl.integer(gl::MAX_COLOR_ATTACHMENTS) as u32;
        return (index < count).then(|| gl::COLOR_ATTACHMENT0 + index);
    }
    if index != 0 {
        return None;
    }
    if context.version.is_es {
        return Some(gl::BACK);
    }
    // The only buffer of an EGL pbuffer is the back one with some drivers, and the front one with
    // others. Mesa claims both when asked for them.
    let has_back = selected == Some(gl::BACK_LEFT) || draw_setting(gl, 0, gl::DOUBLEBUFFER) != 0;
    Some(if has_back {
        gl::BACK_LEFT
    } else {
        gl::FRONT_LEFT
    })
}

/// Whether the bound framebuffer object has an attachment that does not cover `size`. NVIDIA reads
/// only the part that all attachments cover, and leaves the rest of the buffer as it was.
fn has_smaller_attachment(gl: CurrentGl<'_>, context: &GlContext, size: [usize; 2]) -> bool {
    let colors = gl.integer(gl::MAX_COLOR_ATTACHMENTS) as u32;
    (gl::COLOR_ATTACHMENT0..gl::COLOR_ATTACHMENT0 + colors)
        .chain([gl::DEPTH_ATTACHMENT, gl::STENCIL_ATTACHMENT])
        .filter_map(|point| measure(gl, context, point))
        .any(|other| std::iter::zip(other.size, size).any(|(other, own)| other < own))
}

/// Replaces the bound framebuffer with one that has only the images at `points`, and has
/// `read_buffer` selected. The caller's guard puts the application's binding back.
fn isolate<'a>(
    gl: CurrentGl<'a>,
    context: &GlContext,
    points: &[u32],
    read_buffer: u32,
) -> Option<Temporary<'a>> {
    let image_at = |&point| Some(measure(gl, context, point)?.image);
    let images: Vec<_> = points.iter().map(image_at).collect::<Option<_>>()?;
    let substitute = Temporary::framebuffer(gl);
    // SAFETY: the context is current.
    unsafe {
        gl.BindFramebuffer(gl::READ_FRAMEBUFFER, substitute.name);
        gl.ReadBuffer(read_buffer);
    }
    for (&point, image) in points.iter().zip(images) {
        image.attach(gl, point);
    }
    Some(substitute)
}

/// Finds the image at `point` of the bound framebuffer, if there is one and GL tells its size.
fn measure(gl: CurrentGl<'_>, context: &GlContext, point: u32) -> Option<Measured> {
    let parameter = |name| attachment_parameter(gl, point, name);
    let object = || parameter(gl::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME);
    // A deleted image stays attached to a framebuffer that was not bound at the time, but has no
    // name to be asked by.
    // SAFETY: the context is current.
    let exists = |is_object: unsafe fn(&Gl, u32) -> u8| unsafe { is_object(&gl, object()) } != 0;
    match parameter(gl::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) {
        gl::RENDERBUFFER if exists(Gl::IsRenderbuffer) => {
            let image = AttachedImage {
                face: gl::RENDERBUFFER,
                name: object(),
                level: 0,
                layer: 0,
            };
            let bound = Bound::renderbuffer(gl, image.name);
            let size = [gl::RENDERBUFFER_WIDTH, gl::RENDERBUFFER_HEIGHT]
                .map(|name| bound.renderbuffer_parameter(name));
            let format = bound.renderbuffer_parameter(gl::RENDERBUFFER_INTERNAL_FORMAT) as u32;
            Some(Measured {
                image,
                size,
                format,
            })
        }
        gl::TEXTURE if context.version.tells_texture_sizes() && exists(Gl::IsTexture) => {
            let name = object();
            let (target, face) = match parameter(gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_CUBE_MAP_FACE) {
                gl::NONE => {
                    let target = TextureTarget::find_attached(gl, context, name)?;
                    (target, target.first_face())
                }
                face => (TextureTarget::of(GlTarget::CubeMap), face),
            };
            let level = parameter(gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL);
            let bound = target.bind(gl, name);
            let of_level = |name| bound.level_parameter(face, level as usize, name);
            let height = match target.constant {
                // Its height counts the layers.
                gl::TEXTURE_1D_ARRAY => 1,
                _ => of_level(gl::TEXTURE_HEIGHT),
            };
            let image = AttachedImage {
                face,
                name,
                level: level as i32,
                layer: parameter(gl::FRAMEBUFFER_ATTACHMENT_TEXTURE_LAYER) as i32,
            };
            let size = [of_level(gl::TEXTURE_WIDTH), height];
            let format = of_level(gl::TEXTURE_INTERNAL_FORMAT) as u32;
            Some(Measured {
                image,
                size,
                format,
            })
        }
        _ => None,
    }
}
