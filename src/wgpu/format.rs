//! wgpu's name for each pixel format, and the texels that CUDA sees in each of wgpu's.

use super::wgpu::{TextureAspect, TextureFormat};
use crate::format::{ChannelType, Encoding, PixelFormat, TexelFormat};
use crate::vulkan::vulkan_format;
use ash::vk;

pub(super) fn wgpu_format(format: PixelFormat) -> TextureFormat {
    match format {
        PixelFormat::R8Unorm => TextureFormat::R8Unorm,
        PixelFormat::Rg8Unorm => TextureFormat::Rg8Unorm,
        PixelFormat::Rgba8Unorm => TextureFormat::Rgba8Unorm,
        PixelFormat::Rgba8Srgb => TextureFormat::Rgba8UnormSrgb,
        PixelFormat::Bgra8Unorm => TextureFormat::Bgra8Unorm,
        PixelFormat::Bgra8Srgb => TextureFormat::Bgra8UnormSrgb,
        PixelFormat::R8Uint => TextureFormat::R8Uint,
        PixelFormat::Rg8Uint => TextureFormat::Rg8Uint,
        PixelFormat::Rgba8Uint => TextureFormat::Rgba8Uint,
        PixelFormat::R8Sint => TextureFormat::R8Sint,
        PixelFormat::Rg8Sint => TextureFormat::Rg8Sint,
        PixelFormat::Rgba8Sint => TextureFormat::Rgba8Sint,
        PixelFormat::R16Unorm => TextureFormat::R16Unorm,
        PixelFormat::Rg16Unorm => TextureFormat::Rg16Unorm,
        PixelFormat::Rgba16Unorm => TextureFormat::Rgba16Unorm,
        PixelFormat::R16Uint => TextureFormat::R16Uint,
        PixelFormat::Rg16Uint => TextureFormat::Rg16Uint,
        PixelFormat::Rgba16Uint => TextureFormat::Rgba16Uint,
        PixelFormat::R16Sint => TextureFormat::R16Sint,
        PixelFormat::Rg16Sint => TextureFormat::Rg16Sint,
        PixelFormat::Rgba16Sint => TextureFormat::Rgba16Sint,
        PixelFormat::R16Float => TextureFormat::R16Float,
        PixelFormat::Rg16Float => TextureFormat::Rg16Float,
        PixelFormat::Rgba16Float => TextureFormat::Rgba16Float,
        PixelFormat::R32Uint => TextureFormat::R32Uint,
        PixelFormat::Rg32Uint => TextureFormat::Rg32Uint,
        PixelFormat::Rgba32Uint => TextureFormat::Rgba32Uint,
        PixelFormat::R32Sint => TextureFormat::R32Sint,
        PixelFormat::Rg32Sint => TextureFormat::Rg32Sint,
        PixelFormat::Rgba32Sint => TextureFormat::Rgba32Sint,
        PixelFormat::R32Float => TextureFormat::R32Float,
        PixelFormat::Rg32Float => TextureFormat::Rg32Float,
        PixelFormat::Rgba32Float => TextureFormat::Rgba32Float,
    }
}

/// The format that wgpu's Vulkan back end gives a texture that CUDA can use. That of `Stencil8`
/// depends on the device, and is given as `UNDEFINED`.
pub(super) fn own_vulkan_format(format: TextureFormat) -> vk::Format {
    let mut known = PixelFormat::all().into_iter().map(|(_, _, ours)| ours);
    if let Some(ours) = known.find(|&ours| wgpu_format(ours) == format) {
        return vulkan_format(ours);
    }
    match format {
        TextureFormat::R8Snorm => vk::Format::R8_SNORM,
        TextureFormat::Rg8Snorm => vk::Format::R8G8_SNORM,
        TextureFormat::Rgba8Snorm => vk::Format::R8G8B8A8_SNORM,
        TextureFormat::R16Snorm => vk::Format::R16_SNORM,
        TextureFormat::Rg16Snorm => vk::Format::R16G16_SNORM,
        TextureFormat::Rgba16Snorm => vk::Format::R16G16B16A16_SNORM,
        TextureFormat::Rgb10a2Unorm => vk::Format::A2B10G10R10_UNORM_PACK32,
        TextureFormat::Rgb10a2Uint => vk::Format::A2B10G10R10_UINT_PACK32,
        TextureFormat::Rg11b10Ufloat => vk::Format::B10G11R11_UFLOAT_PACK32,
        TextureFormat::Rgb9e5Ufloat => vk::Format::E5B9G9R9_UFLOAT_PACK32,
        TextureFormat::R64Uint => vk::Format::R64_UINT,
        TextureFormat::Depth16Unorm => vk::Format::D16_UNORM,
        TextureFormat::Depth32Float => vk::Format::D32_SFLOAT,
        TextureFormat::Depth32FloatStencil8 => vk::Format::D32_SFLOAT_S8_UINT,
        _ => vk::Format::UNDEFINED,
    }
}

/// How CUDA sees an application's texture of one format.
#[derive(Clone, Copy)]
pub(super) struct CudaFormat {
    pub texel: TexelFormat,
    /// The format of its shared twin. It is the texture's own if the crate can make that, and
    /// otherwise one with the same bits.
    pub twin: PixelFormat,
    /// The part of each texel that is copied.
    pub aspect: TextureAspect,
}

impl CudaFormat {
    /// How CUDA sees `format`, or what to use in its place.
    pub fn of(format: TextureFormat) -> Result<Self, &'static str> {
        use ChannelType::{F32, I8, I16, U8, U16, U32};
        use TextureFormat::*;
        let mut known = PixelFormat::all().into_iter();
        if let Some((texel, _, twin)) = known.find(|&(_, _, ours)| wgpu_format(ours) == format) {
            let aspect = TextureAspect::All;
            return Ok(Self {
                texel,
                twin,
                aspect,
            });
        }
        let (channel, channels) = match format {
            R8Snorm | Rg8Snorm | Rgba8Snorm => (I8, format.components()),
            R16Snorm | Rg16Snorm | Rgba16Snorm => (I16, format.components()),
            Rgb10a2Unorm | Rgb10a2Uint | Rg11b10Ufloat | Rgb9e5Ufloat => (U32, 1),
            R64Uint => (U32, 2),
            Stencil8 => (U8, 1),
            Depth16Unorm => (U16, 1),
            Depth32Float | Depth32FloatStencil8 => (F32, 1),
            Depth24Plus | Depth24PlusStencil8 => {
                return Err("wgpu cannot copy that. Use `Depth32Float`");
            }
            _ => return Err("Use one that is neither compressed nor planar, such as `Rgba8Unorm`"),
        };
        let texel = TexelFormat::new(channel, channels.into());
        // A normalised format of 16 bits would need a feature.
        let encoding = (channel != F32).then_some(Encoding::Integer);
        Ok(Self {
            texel,
            twin: PixelFormat::new(texel, encoding).expect("each texel has such a format"),
            aspect: match format {
                Depth32FloatStencil8 => TextureAspect::DepthOnly,
                _ => TextureAspect::All,
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_has_the_wgpu_format_of_the_same_name() {
        for (_, _, format) in PixelFormat::all() {
            let ours = format!("{format:?}").replace("Srgb", "UnormSrgb");
            assert_eq!(format!("{:?}", wgpu_format(format)), ours);
        }
    }
}
