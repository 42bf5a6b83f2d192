//! Chooses the format and type with which `glReadPixels` gives an attachment as a texel type.

use super::Attachment;
use super::source::Source;
use crate::error::{Error, Result};
use crate::format::{ChannelType, TexelFormat};
use crate::opengl::context::{CurrentGl, GlContext};
use crate::opengl::format::{HALF_FLOAT_OES, preferred_read, transfer_format};
use crate::opengl::gl;

/// The `format` and `type` arguments of `glReadPixels`.
#[derive(Clone, Copy)]
pub(super) struct PixelType {
    pub layout: u32,
    pub scalar: u32,
}

impl PixelType {
    /// Finds the arguments that give `source` as `texel`, or fails if GL has none.
    ///
    /// OpenGL ES may offer more than it [promises](Self::is_promised). Where an error would tell,
    /// such a read is left for GL to judge.
    pub fn choose(
        gl: CurrentGl<'_>,
        context: &GlContext,
        source: &Source<'_>,
        texel: TexelFormat,
    ) -> Result<Self> {
        let features = context.features;
        let (pixels, is_readable, extension) = match source.attachment {
            Attachment::Color(_) | Attachment::SelectedColor => {
                (Self::color(gl, context, source, texel)?, true, "")
            }
            Attachment::PackedColor(_) => (Self::packed(source, texel)?, true, ""),
            Attachment::Depth => (
                Self::one_channel(gl::DEPTH_COMPONENT, texel, "depth", "f32")?,
                features.reads_depth,
                "GL_NV_read_depth",
            ),
            Attachment::Stencil => (
                Self::one_channel(gl::STENCIL_INDEX, texel, "stencil", "u8")?,
                features.reads_stencil,
                "GL_NV_read_stencil",
            ),
            Attachment::DepthStencil => (
                Self::depth_stencil(texel)?,
                features.reads_depth_stencil,
                "GL_NV_read_depth_stencil",
            ),
        };
        if !is_readable {
            return Err(Error::unsupported(format!(
                "OpenGL ES cannot read {source} without {extension}, which this context lacks. \
                 Have a shader write the values to a colour attachment, and read that"
            )));
        }
        if !features.reports_errors && !pixels.is_promised(gl, context, source) {
            return Err(not_offered(source, texel));
        }
        Ok(pixels)
    }

    fn color(
        gl: CurrentGl<'_>,
        context: &GlContext,
        source: &Source<'_>,
        texel: TexelFormat,
    ) -> Result<Self> {
        let is_integer = source.is_integer();
        if is_integer && texel.channel().is_float() {
            return Err(Error::unsupported(format!(
                "{source} holds integers, which GL cannot read as `{texel}`. Read them as an \
                 integer type"
            )));
        }
        let (layout, mut scalar) = transfer_format(texel, is_integer);
        // ES has two constants for halves, and a driver may take only the one that it names.
        let is_es_half = context.version.is_es && scalar == gl::HALF_FLOAT;
        if is_es_half && preferred_read(gl) == (layout, HALF_FLOAT_OES) {
            scalar = HALF_FLOAT_OES;
        }
        Ok(Self { layout, scalar })
    }

    fn packed(source: &Source<'_>, texel: TexelFormat) -> Result<Self> {
        use ChannelType::{U16, U32};
        let (layout, scalar, word) = match source.color_bits() {
            [10, 10, 10, _] if source.is_integer() => {
                (gl::RGBA_INTEGER, gl::UNSIGNED_INT_2_10_10_10_REV, U32)
            }
            [10, 10, 10, _] => (gl::RGBA, gl::UNSIGNED_INT_2_10_10_10_REV, U32),
            [11, 11, 10, 0] => (gl::RGB, gl::UNSIGNED_INT_10F_11F_11F_REV, U32),
            [5, 6, 5, 0] => (gl::RGB, gl::UNSIGNED_SHORT_5_6_5, U16),
            [5, 5, 5, _] => (gl::RGBA, gl::UNSIGNED_SHORT_5_5_5_1, U16),
            [4, 4, 4, _] => (gl::RGBA, gl::UNSIGNED_SHORT_4_4_4_4, U16),
            bits => {
                return Err(Error::invalid(format!(
                    "{source} is not packed: GL gives its channels {bits:?} bits. Read it as \
                     `Attachment::Color`"
                )));
            }
        };
        let word = TexelFormat::new(word, 1);
        if texel != word {
            return Err(Error::invalid(format!(
                "{source} is packed into a `{word}`, unlike `{texel}`. Read it as that"
            )));
        }
        Ok(Self { layout, scalar })
    }

    /// Depth or stencil. The error names `what` it is, and the `usual` type for that.
    fn one_channel(layout: u32, texel: TexelFormat, what: &str, usual: &str) -> Result<Self> {
        if texel.channels() != 1 {
            return Err(Error::invalid(format!(
                "{what} has one channel, unlike `{texel}`. Read it as `{usual}`"
            )));
        }
        let (_, scalar) = transfer_format(texel, false);
        Ok(Self { layout, scalar })
    }

    fn depth_stencil(texel: TexelFormat) -> Result<Self> {
        let scalar = match (texel.channel(), texel.channels()) {
            (ChannelType::U32, 1) => gl::UNSIGNED_INT_24_8,
            (ChannelType::U32, 2) => gl::FLOAT_32_UNSIGNED_INT_24_8_REV,
            _ => {
                return Err(Error::invalid(format!(
                    "depth and stencil together do not fit `{texel}`. Read them as `u32` or \
                     `[u32; 2]`"
                )));
            }
        };
        let layout = gl::DEPTH_STENCIL;
        Ok(Self { layout, scalar })
    }

    /// Whether GL's specification allows this read. Desktop GL allows all that
    /// [`choose`](Self::choose) gives, and ES only a few for each format.
    pub fn is_promised(self, gl: CurrentGl<'_>, context: &GlContext, source: &Source<'_>) -> bool {
        if !context.version.is_es {
            return true;
        }
        if self.layout == gl::STENCIL_INDEX {
            return self.scalar == gl::UNSIGNED_BYTE;
        }
        match (self.layout, self.scalar, source.component_type()) {
            (gl::DEPTH_COMPONENT, gl::FLOAT, gl::FLOAT)
            | (gl::DEPTH_COMPONENT, gl::UNSIGNED_SHORT, gl::UNSIGNED_NORMALIZED)
            | (gl::DEPTH_COMPONENT, gl::UNSIGNED_INT, gl::UNSIGNED_NORMALIZED)
            | (gl::DEPTH_STENCIL, gl::FLOAT_32_UNSIGNED_INT_24_8_REV, gl::FLOAT)
            | (gl::DEPTH_STENCIL, gl::UNSIGNED_INT_24_8, gl::UNSIGNED_NORMALIZED)
            | (gl::RGBA, gl::UNSIGNED_BYTE, gl::UNSIGNED_NORMALIZED)
            | (gl::RGBA, gl::UNSIGNED_INT_2_10_10_10_REV, gl::UNSIGNED_NORMALIZED)
            | (gl::RGBA, gl::FLOAT, gl::FLOAT)
            | (gl::RGBA_INTEGER, gl::INT, gl::INT)
            | (gl::RGBA_INTEGER, gl::UNSIGNED_INT, gl::UNSIGNED_INT) => true,
            (gl::DEPTH_COMPONENT | gl::DEPTH_STENCIL, ..) => false,
            // These come with the extensions that make such formats renderable.
            (gl::RGBA, gl::UNSIGNED_SHORT, gl::UNSIGNED_NORMALIZED)
            | (gl::RGBA, gl::SHORT, gl::SIGNED_NORMALIZED) => source.color_bits()[0] == 16,
            (gl::RGBA, gl::BYTE, gl::SIGNED_NORMALIZED) => source.color_bits()[0] == 8,
            _ => (self.layout, self.scalar) == preferred_read(gl),
        }
    }
}

/// The error for a read that OpenGL ES does not offer. It names one that it does.
pub(super) fn not_offered(source: &Source<'_>, texel: TexelFormat) -> Error {
    let is_float = || source.component_type() == gl::FLOAT;
    let offered = match source.attachment {
        Attachment::Stencil => "`u8`",
        Attachment::Depth if is_float() => "`f32`",
        Attachment::DepthStencil if is_float() => "`[u32; 2]`",
        Attachment::Depth | Attachment::DepthStencil => "`u32`",
        _ => match source.component_type() {
            gl::FLOAT => "`Color` of `[f32; 4]`",
            gl::INT => "`Color` of `[i32; 4]`",
            gl::UNSIGNED_INT => "`Color` of `[u32; 4]`",
            gl::SIGNED_NORMALIZED if source.color_bits()[0] == 16 => "`Color` of `[i16; 4]`",
            gl::SIGNED_NORMALIZED => "`Color` of `[i8; 4]`",
            _ => "`Color` of `[u8; 4]`",
        },
    };
    Error::unsupported(format!(
        "OpenGL ES does not offer {source} as `{texel}`. Read it as {offered}"
    ))
}
