//! A shared buffer or image, as a Vulkan program sees it.

use ash::vk;

/// A buffer or an image in a slot of a Vulkan ring. It lives as long as the ring's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VulkanObject(pub(crate) ObjectHandle);

/// What a [`VulkanObject`] is, kept private so that more kinds can be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ObjectHandle {
    Buffer(vk::Buffer),
    Image(vk::Image, vk::Format),
}

impl VulkanObject {
    /// The buffer, if it is one. It allows transfers, and use as vertex, index, uniform, storage
    /// and indirect buffer.
    pub fn buffer(&self) -> Option<vk::Buffer> {
        if let ObjectHandle::Buffer(buffer) = self.0 {
            Some(buffer)
        } else {
            None
        }
    }

    /// The image, if it is one. It allows transfers and sampling, and use as a storage image and as
    /// a colour attachment where its format does. A frame starts with it in the `GENERAL` layout,
    /// and must end so.
    pub fn image(&self) -> Option<vk::Image> {
        if let ObjectHandle::Image(image, _) = self.0 {
            Some(image)
        } else {
            None
        }
    }

    /// The image's format; `UNDEFINED` for a buffer.
    pub fn format(&self) -> vk::Format {
        if let ObjectHandle::Image(_, format) = self.0 {
            format
        } else {
            vk::Format::UNDEFINED
        }
    }
}
