//! GL's internal formats, and what each is in CUDA.

use super::gl;
use crate::error::{Error, Result};
use crate::format::{ChannelType, PixelFormat, TexelFormat};

/// An internal format that CUDA can use.
#[derive(Clone, Copy, Debug)]
pub(super) struct GlFormat {
    /// GL's constant, such as `GL_RGBA8`.
    pub constant: u32,
    /// The name of that constant, for messages.
    pub name: &'static str,
    channel: ChannelType,
    /// The number of channels in GL. Where that is three, CUDA sees four.
    pub channels: usize,
    /// Whether shaders read it as integers. Pixel transfers then need a `GL_*_INTEGER` format.
    pub is_integer: bool,
}

/// Builds a table of [`GlFormat`]s. Each row gives a channel type and whether shaders read it as
/// integers, and then each format with its number of channels.
macro_rules! formats {
    ($($channel:ident, is_integer = $is_integer:literal: $($name:ident $channels:literal),*;)*) => {
        &[$($(GlFormat {
            constant: gl::$name,
            name: concat!("GL_", stringify!($name)),
            channel: ChannelType::$channel,
            channels: $channels,
            is_integer: $is_integer,
        }),*),*]
    };
}

/// The formats that the driver registers.
const USABLE: &[GlFormat] = formats! {
    U8, is_integer = false: R8 1, RG8 2, RGB8 3, RGBA8 4;
    U16, is_integer = false: R16 1, RG16 2, RGB16 3, RGBA16 4;
    F16, is_integer = false: R16F 1, RG16F 2, RGBA16F 4;
    F32, is_integer = false: R32F 1, RG32F 2, RGB32F 3, RGBA32F 4;
    U8, is_integer = true: R8UI 1, RG8UI 2, RGB8UI 3, RGBA8UI 4;
    U16, is_integer = true: R16UI 1, RG16UI 2, RGB16UI 3, RGBA16UI 4;
    U32, is_integer = true: R32UI 1, RG32UI 2, RGB32UI 3, RGBA32UI 4;
    I8, is_integer = true: R8I 1, RG8I 2, RGB8I 3, RGBA8I 4;
    I16, is_integer = true: R16I 1, RG16I 2, RGB16I 3, RGBA16I 4;
    I32, is_integer = true: R32I 1, RG32I 2, RGB32I 3, RGBA32I 4;
    U8, is_integer = false: SRGB8 3, SRGB8_ALPHA8 4;
    // The unsized formats, which get 8 bits in each channel.
    U8, is_integer = false: RED 1, RG 2, RGB 3, RGBA 4, SRGB 3, SRGB_ALPHA 4;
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
            constant: gl::$name,
            name: concat!("GL_", stringify!($name)),
            cure: $cure,
        }),*),*]
    };
}

/// The refused formats that an error can name, and for which it has a cure of their own.
const REFUSED: &[RefusedGlFormat] = refusals! {
    DEPTH_COMPONENT DEPTH_COMPONENT16 DEPTH_COMPONENT24 DEPTH_COMPONENT32 DEPTH_COMPONENT32F
    DEPTH_STENCIL DEPTH24_STENCIL8 DEPTH32F_STENCIL8 STENCIL_INDEX8
        => "Copy the depth into a registered buffer with `GlInterop::read_framebuffer`, or render \
            it to a GL_R32F attachment";
    RGB10_A2 RGB10 RGB12 RGBA12 => "Use GL_RGBA16 or GL_RGBA16F";
    RGB10_A2UI => "Use GL_RGBA16UI";
    RGB16F R11F_G11F_B10F RGB9_E5 => "Use GL_RGBA16F";
    RGB565 RGB5_A1 RGBA4 RGB4 RGB5 R3_G3_B2 RGBA2 => "Use GL_RGBA8";
    R8_SNORM RG8_SNORM RGB8_SNORM RGBA8_SNORM R16_SNORM RG16_SNORM RGB16_SNORM RGBA16_SNORM
        => "Use a float format such as GL_RGBA16F, or a signed integer one such as GL_RGBA8I";
};

/// The cure for a format that is in neither table.
const GENERAL_CURE: &str =
    "Use an uncompressed format with 8, 16 or 32 bits in each channel, such as GL_RGBA8";

fn find_usable(constant: u32) -> Option<&'static GlFormat> {
    USABLE.iter().find(|format| format.constant == constant)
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

    /// The sized internal format for an image that the crate makes.
    pub fn of(format: PixelFormat) -> Self {
        let constant = match format {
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
        *find_usable(constant).expect("CUDA can use every pixel format")
    }

    /// The layout of a texel as CUDA sees it, with three channels padded to four.
    pub fn texel(self) -> TexelFormat {
        TexelFormat::new(self.channel, self.channels.next_power_of_two())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pixel_format_has_a_gl_format_with_its_layout_and_encoding() {
        for (texel, _, format) in PixelFormat::all() {
            let name = format!("{format:?}");
            let gl_format = GlFormat::of(format);
            assert_eq!(gl_format.texel(), texel, "{name}");
            assert_eq!(gl_format.channels, texel.channels(), "{name}");
            assert_eq!(gl_format.is_integer, name.ends_with("int"), "{name}");
            assert_eq!(
                gl_format.name.contains("SRGB"),
                name.ends_with("Srgb"),
                "{name}"
            );
        }
    }
}
