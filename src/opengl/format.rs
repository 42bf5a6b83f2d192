//! GL's internal formats, and what each is in CUDA.

use super::context::CurrentGl;
use super::gl;
use crate::error::{Error, Result};
use crate::format::{ChannelType, PixelFormat, TexelFormat};

/// The type of halves in `OES_texture_half_float`, which ES 3 gave another number.
pub(super) const HALF_FLOAT_OES: u32 = 0x8D61;

/// The constants of GL's formats, with those that only OpenGL ES has.
mod constants {
    pub use super::gl::*;

    pub const BGRA8_EXT: u32 = 0x93A1;
    pub const SR8_EXT: u32 = 0x8FBD;
}

/// An internal format that CUDA can use.
#[derive(Clone, Copy, Debug)]
pub(super) struct GlFormat {
    /// GL's constant, such as `GL_RGBA8`.
    pub constant: u32,
    /// The name of that constant, for messages.
    pub name: &'static str,
    channel: ChannelType,
    pub channels: Channels,
    /// Whether shaders read it as integers. Pixel transfers then need a `GL_*_INTEGER` format.
    pub is_integer: bool,
}

/// The channels that a format has in GL, in the order in which CUDA sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Channels {
    R,
    Rg,
    /// CUDA sees a fourth channel after these.
    Rgb,
    Rgba,
    Alpha,
    /// Luminance or intensity.
    Grey,
    LuminanceAlpha,
    Stencil,
}

impl Channels {
    pub fn count(self) -> usize {
        match self {
            Self::R | Self::Alpha | Self::Grey | Self::Stencil => 1,
            Self::Rg | Self::LuminanceAlpha => 2,
            Self::Rgb => 3,
            Self::Rgba => 4,
        }
    }
}

/// Builds a table of [`GlFormat`]s. Each row gives a channel type and whether shaders read it as
/// integers, and then each format with its channels.
macro_rules! formats {
    ($($channel:ident, is_integer = $is_integer:literal: $($name:ident $channels:ident),*;)*) => {
        &[$($(GlFormat {
            constant: constants::$name,
            name: concat!("GL_", stringify!($name)),
            channel: ChannelType::$channel,
            channels: Channels::$channels,
            is_integer: $is_integer,
        }),*),*]
    };
}

/// The sized formats that the driver registers.
const SIZED: &[GlFormat] = formats! {
    U8, is_integer = false: R8 R, RG8 Rg, RGB8 Rgb, RGBA8 Rgba, SRGB8 Rgb, SRGB8_ALPHA8 Rgba;
    U16, is_integer = false: R16 R, RG16 Rg, RGB16 Rgb, RGBA16 Rgba;
    F16, is_integer = false: R16F R, RG16F Rg, RGBA16F Rgba;
    F32, is_integer = false: R32F R, RG32F Rg, RGB32F Rgb, RGBA32F Rgba;
    U8, is_integer = true: R8UI R, RG8UI Rg, RGB8UI Rgb, RGBA8UI Rgba;
    U16, is_integer = true: R16UI R, RG16UI Rg, RGB16UI Rgb, RGBA16UI Rgba;
    U32, is_integer = true: R32UI R, RG32UI Rg, RGB32UI Rgb, RGBA32UI Rgba;
    I8, is_integer = true: R8I R, RG8I Rg, RGB8I Rgb, RGBA8I Rgba;
    I16, is_integer = true: R16I R, RG16I Rg, RGB16I Rgb, RGBA16I Rgba;
    I32, is_integer = true: R32I R, RG32I Rg, RGB32I Rgb, RGBA32I Rgba;
    U8, is_integer = false: SR8_EXT R;
    U8, is_integer = true: STENCIL_INDEX8 Stencil;
    // Those of the compatibility profile.
    U8, is_integer = false: ALPHA8 Alpha, LUMINANCE8 Grey, INTENSITY8 Grey,
        LUMINANCE8_ALPHA8 LuminanceAlpha;
    U16, is_integer = false: ALPHA16 Alpha, LUMINANCE16 Grey, INTENSITY16 Grey,
        LUMINANCE16_ALPHA16 LuminanceAlpha;
    F16, is_integer = false: ALPHA16F_ARB Alpha, LUMINANCE16F_ARB Grey, INTENSITY16F_ARB Grey,
        LUMINANCE_ALPHA16F_ARB LuminanceAlpha;
    F32, is_integer = false: ALPHA32F_ARB Alpha, LUMINANCE32F_ARB Grey, INTENSITY32F_ARB Grey,
        LUMINANCE_ALPHA32F_ARB LuminanceAlpha;
    U8, is_integer = true: ALPHA8UI_EXT Alpha, LUMINANCE8UI_EXT Grey, INTENSITY8UI_EXT Grey,
        LUMINANCE_ALPHA8UI_EXT LuminanceAlpha;
    U16, is_integer = true: ALPHA16UI_EXT Alpha, LUMINANCE16UI_EXT Grey, INTENSITY16UI_EXT Grey,
        LUMINANCE_ALPHA16UI_EXT LuminanceAlpha;
    U32, is_integer = true: ALPHA32UI_EXT Alpha, LUMINANCE32UI_EXT Grey, INTENSITY32UI_EXT Grey,
        LUMINANCE_ALPHA32UI_EXT LuminanceAlpha;
    I8, is_integer = true: ALPHA8I_EXT Alpha, LUMINANCE8I_EXT Grey, INTENSITY8I_EXT Grey,
        LUMINANCE_ALPHA8I_EXT LuminanceAlpha;
    I16, is_integer = true: ALPHA16I_EXT Alpha, LUMINANCE16I_EXT Grey, INTENSITY16I_EXT Grey,
        LUMINANCE_ALPHA16I_EXT LuminanceAlpha;
    I32, is_integer = true: ALPHA32I_EXT Alpha, LUMINANCE32I_EXT Grey, INTENSITY32I_EXT Grey,
        LUMINANCE_ALPHA32I_EXT LuminanceAlpha;
    U8, is_integer = false: SLUMINANCE8 Grey, SLUMINANCE8_ALPHA8 LuminanceAlpha;
    // Those that NVIDIA stores with 8 or 16 bits in each channel, whatever their names say.
    U8, is_integer = false: RGBA2 Rgba, RGBA4 Rgba, ALPHA4 Alpha, LUMINANCE4 Grey, INTENSITY4 Grey,
        LUMINANCE4_ALPHA4 LuminanceAlpha, LUMINANCE6_ALPHA2 LuminanceAlpha,
        LUMINANCE12_ALPHA4 LuminanceAlpha;
    U16, is_integer = false: RGB12 Rgb, RGBA12 Rgba, ALPHA12 Alpha, LUMINANCE12 Grey,
        INTENSITY12 Grey, LUMINANCE12_ALPHA12 LuminanceAlpha;
    // Those of `NV_float_buffer`, for rectangle textures.
    F16, is_integer = false: FLOAT_R16_NV R, FLOAT_RG16_NV Rg, FLOAT_RGB16_NV Rgb,
        FLOAT_RGBA16_NV Rgba;
    F32, is_integer = false: FLOAT_R32_NV R, FLOAT_RG32_NV Rg, FLOAT_RGB32_NV Rgb,
        FLOAT_RGBA32_NV Rgba, FLOAT_R_NV R, FLOAT_RG_NV Rg, FLOAT_RGB_NV Rgb, FLOAT_RGBA_NV Rgba;
};

/// The formats that leave the size of a channel to GL. It is usually 8 bits, but may follow the
/// data that the texture was made of.
const UNSIZED: &[GlFormat] = formats! {
    U8, is_integer = false: RED R, RG Rg, RGB Rgb, RGBA Rgba, SRGB Rgb, SRGB_ALPHA Rgba;
    U8, is_integer = false: ALPHA Alpha, LUMINANCE Grey, INTENSITY Grey,
        LUMINANCE_ALPHA LuminanceAlpha, SLUMINANCE Grey, SLUMINANCE_ALPHA LuminanceAlpha;
};

/// An internal format that CUDA refuses.
struct RefusedGlFormat {
    constant: u32,
    name: &'static str,
    /// What to use in its place.
    cure: &'static str,
}

/// Builds a table of [`RefusedGlFormat`]s. Each row gives some formats, and the cure for them.
macro_rules! refusals {
    ($($($name:ident)* => $cure:literal;)*) => {
        &[$($(RefusedGlFormat {
            constant: constants::$name,
            name: concat!("GL_", stringify!($name)),
            cure: $cure,
        }),*),*]
    };
}

/// The refused formats that an error can name, and for which it has a cure of their own.
const REFUSED: &[RefusedGlFormat] = refusals! {
    DEPTH_COMPONENT DEPTH_COMPONENT16 DEPTH_COMPONENT24 DEPTH_COMPONENT32 DEPTH_COMPONENT32F
    DEPTH_STENCIL DEPTH24_STENCIL8 DEPTH32F_STENCIL8
        => "Copy the depth into a registered buffer with `GlInterop::read_framebuffer`, or render \
            it to a GL_R32F attachment";
    RGB10_A2 RGB10 => "Use GL_RGBA16 or GL_RGBA16F";
    RGB10_A2UI => "Use GL_RGBA16UI";
    RGB16F R11F_G11F_B10F RGB9_E5 => "Use GL_RGBA16F";
    RGB565 RGB5_A1 RGB4 RGB5 R3_G3_B2 => "Use GL_RGBA8";
    BGR BGRA BGRA8_EXT
        => "Use GL_RGBA8. To keep blue first in memory, exchange red and blue with \
            GL_TEXTURE_SWIZZLE_R and GL_TEXTURE_SWIZZLE_B";
    R8_SNORM RG8_SNORM RGB8_SNORM RGBA8_SNORM R16_SNORM RG16_SNORM RGB16_SNORM RGBA16_SNORM
        => "Use a float format such as GL_RGBA16F, or a signed integer one such as GL_RGBA8I";
};

/// The cure for a format that is in neither table.
const GENERAL_CURE: &str =
    "Use an uncompressed format with 8, 16 or 32 bits in each channel, such as GL_RGBA8";

fn find_usable(constant: u32) -> Option<&'static GlFormat> {
    // GL 1.0 named a format by its number of channels, and the compatibility profile still may.
    let constant = match constant {
        1 => gl::LUMINANCE,
        2 => gl::LUMINANCE_ALPHA,
        3 => gl::RGB,
        4 => gl::RGBA,
        other => other,
    };
    let mut usable = SIZED.iter().chain(UNSIZED);
    usable.find(|format| format.constant == constant)
}

/// Whether GL chooses the size of an internal format's channels.
pub(super) fn is_unsized(constant: u32) -> bool {
    (1..=4).contains(&constant) || UNSIZED.iter().any(|format| format.constant == constant)
}

fn find_refused(constant: u32) -> Option<&'static RefusedGlFormat> {
    REFUSED.iter().find(|format| format.constant == constant)
}

impl GlFormat {
    /// Looks up the internal format of `object`. If CUDA cannot use it, the error names the object
    /// and a format that works.
    pub fn find(constant: u32, object: impl std::fmt::Display) -> Result<Self> {
        let refusal = || Error::UnsupportedFormat {
            object: object.to_string(),
            format: format_name(constant),
            cure: find_refused(constant).map_or(GENERAL_CURE, |refused| refused.cure),
        };
        find_usable(constant).copied().ok_or_else(refusal)
    }

    /// The sized internal format for an image that the crate makes, if GL has one.
    pub fn of(format: PixelFormat) -> Option<Self> {
        let constant = match format {
            PixelFormat::Bgra8Unorm | PixelFormat::Bgra8Srgb => return None,
            PixelFormat::R8Unorm => gl::R8,
            PixelFormat::Rg8Unorm => gl::RG8,
            PixelFormat::Rgba8Unorm => gl::RGBA8,
            PixelFormat::Rgba8Srgb => gl::SRGB8_ALPHA8,
            PixelFormat::R8Uint => gl::R8UI,
            PixelFormat::Rg8Uint => gl::RG8UI,
            PixelFormat::Rgba8Uint => gl::RGBA8UI,
            PixelFormat::R8Sint => gl::R8I,
            PixelFormat::Rg8Sint => gl::RG8I,
            PixelFormat::Rgba8Sint => gl::RGBA8I,
            PixelFormat::R16Unorm => gl::R16,
            PixelFormat::Rg16Unorm => gl::RG16,
            PixelFormat::Rgba16Unorm => gl::RGBA16,
            PixelFormat::R16Uint => gl::R16UI,
            PixelFormat::Rg16Uint => gl::RG16UI,
            PixelFormat::Rgba16Uint => gl::RGBA16UI,
            PixelFormat::R16Sint => gl::R16I,
            PixelFormat::Rg16Sint => gl::RG16I,
            PixelFormat::Rgba16Sint => gl::RGBA16I,
            PixelFormat::R16Float => gl::R16F,
            PixelFormat::Rg16Float => gl::RG16F,
            PixelFormat::Rgba16Float => gl::RGBA16F,
            PixelFormat::R32Uint => gl::R32UI,
            PixelFormat::Rg32Uint => gl::RG32UI,
            PixelFormat::Rgba32Uint => gl::RGBA32UI,
            PixelFormat::R32Sint => gl::R32I,
            PixelFormat::Rg32Sint => gl::RG32I,
            PixelFormat::Rgba32Sint => gl::RGBA32I,
            PixelFormat::R32Float => gl::R32F,
            PixelFormat::Rg32Float => gl::RG32F,
            PixelFormat::Rgba32Float => gl::RGBA32F,
        };
        find_usable(constant).copied()
    }

    /// The layout of a texel as CUDA sees it, with three channels padded to four.
    pub fn texel(self) -> TexelFormat {
        TexelFormat::new(self.channel, self.channels.count().next_power_of_two())
    }

    /// The layout of a texel without CUDA's padding.
    pub fn unpadded_texel(self) -> TexelFormat {
        TexelFormat::new(self.channel, self.channels.count())
    }

    /// An unsized format, with the channel type that it has turned out to have.
    pub fn with_channel(self, channel: ChannelType) -> Self {
        Self { channel, ..self }
    }

    pub fn is_srgb(self) -> bool {
        self.name.starts_with("GL_SR") || self.name.starts_with("GL_SL")
    }

    /// The `format` and `type` arguments, in that order, with which GL transfers an image of this
    /// format as `texel`. That has the format's own channels, or CUDA's padding too.
    pub fn transfer_as(self, texel: TexelFormat, is_es: bool) -> (u32, u32) {
        let (color_layout, mut scalar) = transfer_format(texel, self.is_integer);
        let layout = match (self.channels, self.is_integer) {
            (Channels::Stencil, _) => gl::STENCIL_INDEX,
            (Channels::Alpha, false) => gl::ALPHA,
            (Channels::Alpha, true) => gl::ALPHA_INTEGER,
            (Channels::LuminanceAlpha, false) => gl::LUMINANCE_ALPHA,
            (Channels::LuminanceAlpha, true) => gl::LUMINANCE_ALPHA_INTEGER_EXT,
            // ES insists on the texture's own layout. Desktop GL takes grey from red, which serves
            // for intensity too.
            (Channels::Grey, _) if is_es => gl::LUMINANCE,
            _ => color_layout,
        };
        let is_from_extension = is_unsized(self.constant)
            || matches!(layout, gl::ALPHA | gl::LUMINANCE | gl::LUMINANCE_ALPHA);
        if is_es && is_from_extension && scalar == gl::HALF_FLOAT {
            scalar = HALF_FLOAT_OES;
        }
        (layout, scalar)
    }
}

/// The name of an internal format, for a message. One that neither table has is shown as a number.
pub(crate) fn format_name(constant: u32) -> String {
    if let Some(usable) = find_usable(constant) {
        usable.name.into()
    } else if let Some(refused) = find_refused(constant) {
        refused.name.into()
    } else {
        format!("{constant:#06x}")
    }
}

/// The `format` and `type` arguments, in that order, with which a call such as `glReadPixels` moves
/// texels of this layout. `is_integer` says whether the image has an integer format.
pub(super) fn transfer_format(texel: TexelFormat, is_integer: bool) -> (u32, u32) {
    let layouts = if is_integer {
        [
            gl::RED_INTEGER,
            gl::RG_INTEGER,
            gl::RGB_INTEGER,
            gl::RGBA_INTEGER,
        ]
    } else {
        [gl::RED, gl::RG, gl::RGB, gl::RGBA]
    };
    let scalar = match texel.channel() {
        ChannelType::U8 => gl::UNSIGNED_BYTE,
        ChannelType::I8 => gl::BYTE,
        ChannelType::U16 => gl::UNSIGNED_SHORT,
        ChannelType::I16 => gl::SHORT,
        ChannelType::U32 => gl::UNSIGNED_INT,
        ChannelType::I32 => gl::INT,
        ChannelType::F16 => gl::HALF_FLOAT,
        ChannelType::F32 => gl::FLOAT,
    };
    (layouts[texel.channels() - 1], scalar)
}

/// The `format` and `type` arguments, in that order, with which the driver offers to read the
/// selected colour buffer. OpenGL ES allows few others.
pub(super) fn preferred_read(gl: CurrentGl<'_>) -> (u32, u32) {
    let layout = gl.integer(gl::IMPLEMENTATION_COLOR_READ_FORMAT);
    let scalar = gl.integer(gl::IMPLEMENTATION_COLOR_READ_TYPE);
    (layout as u32, scalar as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pixel_format_has_a_gl_format_with_its_layout_and_encoding() {
        for (texel, _, format) in PixelFormat::all() {
            let name = format!("{format:?}");
            let Some(gl_format) = GlFormat::of(format) else {
                assert!(name.starts_with("Bgra"), "{name}");
                continue;
            };
            assert_eq!(gl_format.texel(), texel, "{name}");
            assert_eq!(gl_format.channels.count(), texel.channels(), "{name}");
            assert_eq!(gl_format.is_integer, name.ends_with("int"), "{name}");
            assert_eq!(gl_format.is_srgb(), name.ends_with("Srgb"), "{name}");
        }
    }
}
