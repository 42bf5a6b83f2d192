//! The formats of the images that the crate makes for a renderer.

use super::{ChannelType, TexelFormat};

/// How a renderer reads the 8-bit or 16-bit integers of an image. CUDA sees the same bits with
/// each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// As floats from 0 to 1. The default for `u8` and `u16`.
    Normalized,
    /// As integers. The default for the other integer types.
    Integer,
    /// As sRGB colours. For `[u8; 4]` only.
    Srgb,
}

/// A texel's layout together with its encoding: what a graphics API needs to make an image.
///
/// Each API maps it with a `match` that has no catch-all arm, so a new format does not compile
/// until all of them know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PixelFormat {
    R8Unorm,
    Rg8Unorm,
    Rgba8Unorm,
    Rgba8Srgb,
    Bgra8Unorm,
    Bgra8Srgb,
    R8Uint,
    Rg8Uint,
    Rgba8Uint,
    R8Sint,
    Rg8Sint,
    Rgba8Sint,
    R16Unorm,
    Rg16Unorm,
    Rgba16Unorm,
    R16Uint,
    Rg16Uint,
    Rgba16Uint,
    R16Sint,
    Rg16Sint,
    Rgba16Sint,
    R16Float,
    Rg16Float,
    Rgba16Float,
    R32Uint,
    Rg32Uint,
    Rgba32Uint,
    R32Sint,
    Rg32Sint,
    Rgba32Sint,
    R32Float,
    Rg32Float,
    Rgba32Float,
}

impl PixelFormat {
    /// The format with this layout and encoding, if there is one. `None` asks for the default
    /// encoding.
    pub fn new(texel: TexelFormat, encoding: Option<Encoding>) -> Option<Self> {
        use ChannelType::*;
        use Encoding::*;
        Some(match (texel.channel(), texel.channels(), encoding) {
            (U8, 1, None | Some(Normalized)) => Self::R8Unorm,
            (U8, 2, None | Some(Normalized)) => Self::Rg8Unorm,
            (U8, 4, None | Some(Normalized)) => Self::Rgba8Unorm,
            (U8, 4, Some(Srgb)) => Self::Rgba8Srgb,
            (U8, 1, Some(Integer)) => Self::R8Uint,
            (U8, 2, Some(Integer)) => Self::Rg8Uint,
            (U8, 4, Some(Integer)) => Self::Rgba8Uint,
            (I8, 1, None | Some(Integer)) => Self::R8Sint,
            (I8, 2, None | Some(Integer)) => Self::Rg8Sint,
            (I8, 4, None | Some(Integer)) => Self::Rgba8Sint,
            (U16, 1, None | Some(Normalized)) => Self::R16Unorm,
            (U16, 2, None | Some(Normalized)) => Self::Rg16Unorm,
            (U16, 4, None | Some(Normalized)) => Self::Rgba16Unorm,
            (U16, 1, Some(Integer)) => Self::R16Uint,
            (U16, 2, Some(Integer)) => Self::Rg16Uint,
            (U16, 4, Some(Integer)) => Self::Rgba16Uint,
            (I16, 1, None | Some(Integer)) => Self::R16Sint,
            (I16, 2, None | Some(Integer)) => Self::Rg16Sint,
            (I16, 4, None | Some(Integer)) => Self::Rgba16Sint,
            (F16, 1, None) => Self::R16Float,
            (F16, 2, None) => Self::Rg16Float,
            (F16, 4, None) => Self::Rgba16Float,
            (U32, 1, None | Some(Integer)) => Self::R32Uint,
            (U32, 2, None | Some(Integer)) => Self::Rg32Uint,
            (U32, 4, None | Some(Integer)) => Self::Rgba32Uint,
            (I32, 1, None | Some(Integer)) => Self::R32Sint,
            (I32, 2, None | Some(Integer)) => Self::Rg32Sint,
            (I32, 4, None | Some(Integer)) => Self::Rgba32Sint,
            (F32, 1, None) => Self::R32Float,
            (F32, 2, None) => Self::Rg32Float,
            (F32, 4, None) => Self::Rgba32Float,
            _ => return None,
        })
    }

    /// The same format with red and blue exchanged, if there is one.
    pub fn to_bgra(self) -> Option<Self> {
        match self {
            Self::Rgba8Unorm => Some(Self::Bgra8Unorm),
            Self::Rgba8Srgb => Some(Self::Bgra8Srgb),
            _ => None,
        }
    }

    /// The format that reads the same bits as sRGB if this one does not, and the other way round.
    pub fn other_encoding(self) -> Option<Self> {
        match self {
            Self::Rgba8Unorm => Some(Self::Rgba8Srgb),
            Self::Rgba8Srgb => Some(Self::Rgba8Unorm),
            Self::Bgra8Unorm => Some(Self::Bgra8Srgb),
            Self::Bgra8Srgb => Some(Self::Bgra8Unorm),
            _ => None,
        }
    }

    /// Every format, found by asking `new` for each layout and encoding.
    #[cfg(any(test, feature = "vulkan"))]
    pub fn all() -> Vec<(TexelFormat, Option<Encoding>, Self)> {
        use ChannelType::*;
        use Encoding::*;
        let mut all = Vec::new();
        for channel in [U8, I8, U16, I16, U32, I32, F16, F32] {
            for channels in [1, 2, 4] {
                let texel = TexelFormat::new(channel, channels);
                for encoding in [None, Some(Normalized), Some(Integer), Some(Srgb)] {
                    let rgba = Self::new(texel, encoding);
                    let formats = rgba.into_iter().chain(rgba.and_then(Self::to_bgra));
                    all.extend(formats.map(|format| (texel, encoding, format)));
                }
            }
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_is_named_for_its_layout_and_encoding() {
        let all = PixelFormat::all();
        for &(texel, encoding, format) in &all {
            let channels = &"Rgba"[..texel.channels()];
            let bits = 8 * texel.channel().size();
            let suffix = match (texel.channel(), encoding) {
                (_, Some(Encoding::Srgb)) => "Srgb",
                (ChannelType::F16 | ChannelType::F32, _) => "Float",
                (ChannelType::I8 | ChannelType::I16 | ChannelType::I32, _) => "Sint",
                (ChannelType::U32, _) | (_, Some(Encoding::Integer)) => "Uint",
                _ => "Unorm",
            };
            assert_eq!(
                format!("{format:?}").replace("Bgra", "Rgba"),
                format!("{channels}{bits}{suffix}")
            );
        }
        let with_default_encoding = all.iter().filter(|(_, encoding, _)| encoding.is_none());
        assert_eq!(with_default_encoding.count(), 8 * 3 + 1);
    }

    #[test]
    fn an_encoding_that_does_not_suit_the_layout_has_no_format() {
        for (channel, channels, encoding) in [
            (ChannelType::F32, 4, Encoding::Integer),
            (ChannelType::I8, 1, Encoding::Normalized),
            (ChannelType::U32, 2, Encoding::Normalized),
            (ChannelType::U8, 2, Encoding::Srgb),
            (ChannelType::U16, 4, Encoding::Srgb),
        ] {
            let texel = TexelFormat::new(channel, channels);
            assert_eq!(PixelFormat::new(texel, Some(encoding)), None);
        }
    }
}
