//! wgpu's name for each pixel format.

use crate::format::PixelFormat;
use wgpu::TextureFormat;

pub(super) fn wgpu_format(format: PixelFormat) -> TextureFormat {
    match format {
        PixelFormat::R8Unorm => TextureFormat::R8Unorm,
        PixelFormat::Rg8Unorm => TextureFormat::Rg8Unorm,
        PixelFormat::Rgba8Unorm => TextureFormat::Rgba8Unorm,
        PixelFormat::Rgba8Srgb => TextureFormat::Rgba8UnormSrgb,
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
