use crate::format::{ChannelType, TexelFormat};
use crate::ring::Encoding;
use ash::vk;

/// A buffer or an image in a slot of a Vulkan ring. It lives as long as the ring's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VulkanObject(pub(crate) Raw);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Raw {
    Buffer(vk::Buffer),
    Image(vk::Image, vk::Format),
}

impl VulkanObject {
    /// The buffer, if it is one. It allows transfers, and use as vertex, index, uniform, storage
    /// and indirect buffer.
    pub fn buffer(&self) -> Option<vk::Buffer> {
        if let Raw::Buffer(buffer) = self.0 {
            Some(buffer)
        } else {
            None
        }
    }

    /// The image, if it is one. It allows transfers and sampling, and use as a storage image and as
    /// a colour attachment where its format does. A frame starts with it in the `GENERAL` layout,
    /// and must end so.
    pub fn image(&self) -> Option<vk::Image> {
        if let Raw::Image(image, _) = self.0 {
            Some(image)
        } else {
            None
        }
    }

    /// The image's format; `UNDEFINED` for a buffer.
    pub fn format(&self) -> vk::Format {
        if let Raw::Image(_, format) = self.0 {
            format
        } else {
            vk::Format::UNDEFINED
        }
    }
}

/// The encoding is one that an `ImageSpec` allows.
pub(super) fn format(texel: TexelFormat, encoding: Option<Encoding>) -> vk::Format {
    use ChannelType::*;
    use Encoding::*;
    use vk::Format as F;
    let by_channels = match (texel.channel(), encoding) {
        (U8, Some(Normalized)) => [F::R8_UNORM, F::R8G8_UNORM, F::R8G8B8A8_UNORM],
        (U8, Some(Integer)) => [F::R8_UINT, F::R8G8_UINT, F::R8G8B8A8_UINT],
        (I8, _) => [F::R8_SINT, F::R8G8_SINT, F::R8G8B8A8_SINT],
        (U16, Some(Normalized)) => [F::R16_UNORM, F::R16G16_UNORM, F::R16G16B16A16_UNORM],
        (U16, _) => [F::R16_UINT, F::R16G16_UINT, F::R16G16B16A16_UINT],
        (I16, _) => [F::R16_SINT, F::R16G16_SINT, F::R16G16B16A16_SINT],
        (F16, _) => [F::R16_SFLOAT, F::R16G16_SFLOAT, F::R16G16B16A16_SFLOAT],
        (U32, _) => [F::R32_UINT, F::R32G32_UINT, F::R32G32B32A32_UINT],
        (I32, _) => [F::R32_SINT, F::R32G32_SINT, F::R32G32B32A32_SINT],
        (F32, _) => [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32A32_SFLOAT],
        (U8, _) => [F::R8_SRGB, F::R8G8_SRGB, F::R8G8B8A8_SRGB],
    };
    by_channels[texel.channels() / 2]
}
