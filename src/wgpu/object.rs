//! Wraps shared Vulkan objects as wgpu's own.

use super::format::wgpu_format;
use crate::error::{Error, Result};
use crate::shared::{ImageDesc, ObjectDesc};
use crate::vulkan::ExportedObject;
use ash::vk;
use wgpu::hal::api::Vulkan;
use wgpu::{BufferUsages, TextureDimension, TextureUsages, TextureUses, hal};

/// The state that wgpu believes a texture to be in while CUDA has it.
///
/// wgpu does not see the crate's barriers. So each turn starts by bringing a texture into this
/// state behind wgpu's back, and ends by having wgpu bring it there again.
pub(super) const RESTING_STATE: TextureUses = TextureUses::RESOURCE;
/// The Vulkan layout that wgpu uses for [`RESTING_STATE`].
pub(super) const RESTING_LAYOUT: vk::ImageLayout = vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL;

const LABEL: Option<&str> = Some("cuda-interop ring slot");

/// A buffer or a texture in a slot of a wgpu ring.
#[derive(Clone, Debug)]
pub struct WgpuObject(BufferOrTexture);

#[derive(Clone, Debug)]
enum BufferOrTexture {
    Buffer(wgpu::Buffer),
    Texture(wgpu::Texture),
}

impl WgpuObject {
    /// The buffer, if it is one. It allows copies, and use as vertex, index, uniform, storage and
    /// indirect buffer.
    pub fn buffer(&self) -> Option<&wgpu::Buffer> {
        if let BufferOrTexture::Buffer(buffer) = &self.0 {
            Some(buffer)
        } else {
            None
        }
    }

    /// The texture, if it is one. It allows copies and sampling, and use as a storage texture and
    /// as a render attachment where its format does.
    ///
    /// wgpu cannot clear it except in a render pass. So after `StoreOp::Discard` its contents are
    /// unspecified, and it must not be read again in that [`Frame`](crate::Frame) unless a pass has
    /// cleared and stored it.
    pub fn texture(&self) -> Option<&wgpu::Texture> {
        if let BufferOrTexture::Texture(texture) = &self.0 {
            Some(texture)
        } else {
            None
        }
    }

    /// Refuses an object that the device cannot have. wgpu itself would report that by a panic.
    pub(super) fn check_desc(device: &wgpu::Device, desc: ObjectDesc) -> Result<()> {
        let limits = device.limits();
        let image = match desc {
            ObjectDesc::Buffer { bytes } => {
                return check_limit("buffer size", bytes, limits.max_buffer_size);
            }
            ObjectDesc::Image(image) => image,
        };
        let format = wgpu_format(image.format);
        let features = format.required_features();
        if !device.features().contains(features) {
            return Err(Error::unsupported(format!(
                "{format:?} needs the wgpu features {features}. Request them, or use another format"
            )));
        }
        let max_edge = match dimension(image) {
            TextureDimension::D1 => limits.max_texture_dimension_1d,
            TextureDimension::D2 => limits.max_texture_dimension_2d,
            TextureDimension::D3 => limits.max_texture_dimension_3d,
        };
        let longest_edge = image.extent().into_iter().fold(0, usize::max);
        check_limit("texture edge", longest_edge, max_edge.into())?;
        check_limit(
            "layer count",
            image.shape.layers(),
            limits.max_texture_array_layers.into(),
        )
    }

    /// Gives the Vulkan object and its memory to wgpu, which destroys them after their last use.
    ///
    /// # Safety
    /// `exported` is of this device. Before wgpu uses it, it is zeroed, and an image is brought to
    /// the resting state.
    pub(super) unsafe fn adopt(
        device: &wgpu::Device,
        hal: &hal::vulkan::Device,
        exported: &mut ExportedObject,
    ) -> Self {
        // SAFETY: the caller's promises are the same, and each function gets its own kind of
        // object.
        Self(unsafe {
            match exported.desc {
                ObjectDesc::Buffer { bytes } => {
                    BufferOrTexture::Buffer(adopt_buffer(device, exported, bytes as u64))
                }
                ObjectDesc::Image(image) => {
                    BufferOrTexture::Texture(adopt_image(device, hal, exported, image))
                }
            }
        })
    }
}

fn check_limit(what: &str, size: usize, limit: u64) -> Result<()> {
    if size as u64 > limit {
        return Err(Error::TooLarge {
            what: format!("the wgpu {what} {size}"),
            limit: limit as usize,
        });
    }
    Ok(())
}

fn dimension(image: ImageDesc) -> TextureDimension {
    match image.shape.spatial_axes() {
        1 => TextureDimension::D1,
        2 => TextureDimension::D2,
        _ => TextureDimension::D3,
    }
}

/// Wraps a buffer.
///
/// # Safety
/// As for [`WgpuObject::adopt`], and `exported` is a buffer of this size.
unsafe fn adopt_buffer(
    device: &wgpu::Device,
    exported: &mut ExportedObject,
    size: u64,
) -> wgpu::Buffer {
    let raw = exported.object.buffer().expect("it is a buffer");
    let usage = BufferUsages::VERTEX
        | BufferUsages::INDEX
        | BufferUsages::UNIFORM
        | BufferUsages::STORAGE
        | BufferUsages::INDIRECT
        | BufferUsages::COPY_SRC
        | BufferUsages::COPY_DST;
    let desc = wgpu::BufferDescriptor {
        label: LABEL,
        size,
        usage,
        mapped_at_creation: false,
    };
    let memory_size = exported.memory_size;
    // SAFETY: the buffer was made with these usages, and with this size padded as wgpu pads its
    // own. The caller has it zeroed.
    unsafe {
        let buffer = hal::vulkan::Buffer::from_raw_managed(raw, exported.disown(), 0, memory_size);
        device.create_buffer_from_hal::<Vulkan>(buffer, &desc)
    }
}

/// Wraps an image.
///
/// # Safety
/// As for [`WgpuObject::adopt`], and `exported` was made by `image`.
unsafe fn adopt_image(
    device: &wgpu::Device,
    hal: &hal::vulkan::Device,
    exported: &mut ExportedObject,
    image: ImageDesc,
) -> wgpu::Texture {
    let raw = exported.object.image().expect("it is an image");
    let format = wgpu_format(image.format);
    // wgpu has one set of flags for its users, and another for its back ends.
    let mut usage =
        TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
    let mut hal_usage = TextureUses::RESOURCE | TextureUses::COPY_SRC | TextureUses::COPY_DST;
    let wgpu_allows = format
        .guaranteed_format_features(device.features())
        .allowed_usages;
    let both_allow =
        |vulkan, wgpu| exported.image_usage.contains(vulkan) && wgpu_allows.contains(wgpu);
    if both_allow(
        vk::ImageUsageFlags::COLOR_ATTACHMENT,
        TextureUsages::RENDER_ATTACHMENT,
    ) {
        usage |= TextureUsages::RENDER_ATTACHMENT;
        hal_usage |= TextureUses::COLOR_TARGET;
    }
    if both_allow(vk::ImageUsageFlags::STORAGE, TextureUsages::STORAGE_BINDING) {
        usage |= TextureUsages::STORAGE_BINDING;
        hal_usage |= TextureUses::STORAGE_READ_ONLY
            | TextureUses::STORAGE_WRITE_ONLY
            | TextureUses::STORAGE_READ_WRITE;
    }
    let [width, height, depth] = image.extent();
    let desc = wgpu::TextureDescriptor {
        label: LABEL,
        size: wgpu::Extent3d {
            width: width as u32,
            height: height as u32,
            depth_or_array_layers: depth.max(image.shape.layers()) as u32,
        },
        mip_level_count: image.levels as u32,
        sample_count: 1,
        dimension: dimension(image),
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let hal_desc = hal::TextureDescriptor {
        label: LABEL,
        size: desc.size,
        mip_level_count: desc.mip_level_count,
        sample_count: desc.sample_count,
        dimension: desc.dimension,
        format,
        usage: hal_usage,
        memory_flags: hal::MemoryFlags::empty(),
        view_formats: Vec::new(),
        texture_binding_view_dimension: None,
    };
    let memory = hal::vulkan::TextureMemory::Dedicated(exported.disown());
    // Otherwise wgpu would clear the texture at its first read.
    let is_initialised = true;
    // SAFETY: the image was made with this size, format and usages, and the caller has it zeroed.
    unsafe {
        let texture = hal.texture_from_raw(raw, &hal_desc, None, memory);
        device.create_texture_from_hal::<Vulkan>(texture, &desc, RESTING_STATE, is_initialised)
    }
}
