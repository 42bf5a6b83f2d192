//! Vulkan's name for each pixel format, and the texels that CUDA sees in each of Vulkan's.

use crate::format::{ChannelType, Encoding, PixelFormat, TexelFormat};
use ash::vk;

pub(crate) fn vulkan_format(format: PixelFormat) -> vk::Format {
    match format {
        PixelFormat::R8Unorm => vk::Format::R8_UNORM,
        PixelFormat::Rg8Unorm => vk::Format::R8G8_UNORM,
        PixelFormat::Rgba8Unorm => vk::Format::R8G8B8A8_UNORM,
        PixelFormat::Rgba8Srgb => vk::Format::R8G8B8A8_SRGB,
        PixelFormat::Bgra8Unorm => vk::Format::B8G8R8A8_UNORM,
        PixelFormat::Bgra8Srgb => vk::Format::B8G8R8A8_SRGB,
        PixelFormat::R8Uint => vk::Format::R8_UINT,
        PixelFormat::Rg8Uint => vk::Format::R8G8_UINT,
        PixelFormat::Rgba8Uint => vk::Format::R8G8B8A8_UINT,
        PixelFormat::R8Sint => vk::Format::R8_SINT,
        PixelFormat::Rg8Sint => vk::Format::R8G8_SINT,
        PixelFormat::Rgba8Sint => vk::Format::R8G8B8A8_SINT,
        PixelFormat::R16Unorm => vk::Format::R16_UNORM,
        PixelFormat::Rg16Unorm => vk::Format::R16G16_UNORM,
        PixelFormat::Rgba16Unorm => vk::Format::R16G16B16A16_UNORM,
        PixelFormat::R16Uint => vk::Format::R16_UINT,
        PixelFormat::Rg16Uint => vk::Format::R16G16_UINT,
        PixelFormat::Rgba16Uint => vk::Format::R16G16B16A16_UINT,
        PixelFormat::R16Sint => vk::Format::R16_SINT,
        PixelFormat::Rg16Sint => vk::Format::R16G16_SINT,
        PixelFormat::Rgba16Sint => vk::Format::R16G16B16A16_SINT,
        PixelFormat::R16Float => vk::Format::R16_SFLOAT,
        PixelFormat::Rg16Float => vk::Format::R16G16_SFLOAT,
        PixelFormat::Rgba16Float => vk::Format::R16G16B16A16_SFLOAT,
        PixelFormat::R32Uint => vk::Format::R32_UINT,
        PixelFormat::Rg32Uint => vk::Format::R32G32_UINT,
        PixelFormat::Rgba32Uint => vk::Format::R32G32B32A32_UINT,
        PixelFormat::R32Sint => vk::Format::R32_SINT,
        PixelFormat::Rg32Sint => vk::Format::R32G32_SINT,
        PixelFormat::Rgba32Sint => vk::Format::R32G32B32A32_SINT,
        PixelFormat::R32Float => vk::Format::R32_SFLOAT,
        PixelFormat::Rg32Float => vk::Format::R32G32_SFLOAT,
        PixelFormat::Rgba32Float => vk::Format::R32G32B32A32_SFLOAT,
    }
}

/// The format that gives a texel as it is stored.
pub(crate) fn stored_format(texel: TexelFormat) -> vk::Format {
    let encoding = (!texel.channel().is_float()).then_some(Encoding::Integer);
    vulkan_format(PixelFormat::new(texel, encoding).expect("each texel has such a format"))
}

/// The texels that a kernel sees in a colour format, if CUDA has any with the same bits.
pub(super) fn texel_format(format: vk::Format) -> Option<TexelFormat> {
    let mut known = PixelFormat::all().into_iter();
    if let Some((texel, ..)) = known.find(|&(_, _, ours)| vulkan_format(ours) == format) {
        return Some(texel);
    }
    let (channel, channels) = match format {
        vk::Format::R8_SNORM => (ChannelType::I8, 1),
        vk::Format::R8G8_SNORM => (ChannelType::I8, 2),
        vk::Format::R8G8B8A8_SNORM => (ChannelType::I8, 4),
        vk::Format::R16_SNORM => (ChannelType::I16, 1),
        vk::Format::R16G16_SNORM => (ChannelType::I16, 2),
        vk::Format::R16G16B16A16_SNORM => (ChannelType::I16, 4),
        vk::Format::A2R10G10B10_UNORM_PACK32
        | vk::Format::A2B10G10R10_UNORM_PACK32
        | vk::Format::A2B10G10R10_UINT_PACK32
        | vk::Format::B10G11R11_UFLOAT_PACK32
        | vk::Format::E5B9G9R9_UFLOAT_PACK32 => (ChannelType::U32, 1),
        _ => return None,
    };
    Some(TexelFormat::new(channel, channels))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_has_the_vulkan_format_of_the_same_name() {
        for (texel, _, format) in PixelFormat::all() {
            let bits = (8 * texel.channel().size()).to_string();
            let ours = format!("{format:?}")
                .to_uppercase()
                .replace("FLOAT", "SFLOAT");
            let (channels, encoding) = ours.split_once(&bits).unwrap();
            let channels: String = channels
                .chars()
                .map(|name| format!("{name}{bits}"))
                .collect();
            let theirs = format!("{:?}", vulkan_format(format));
            assert_eq!(theirs, format!("{channels}_{encoding}"));
        }
    }
}
