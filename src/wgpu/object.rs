//! Wraps shared Vulkan objects as wgpu's own.

use crate::error::{Error, Result};
use crate::ring::ItemKind;
use crate::vulkan::SharedObject;
use ash::vk;
use wgpu::hal::api::Vulkan;
use wgpu::hal::{self};
use wgpu::{BufferUsages, TextureUsages, TextureUses};

/// The state that textures rest in between frames. Its Vulkan layout is `SHADER_READ_ONLY_OPTIMAL`.
pub(super) const RESTING_STATE: TextureUses = TextureUses::RESOURCE;

/// A buffer or a texture in a slot of a wgpu ring.
#[derive(Clone, Debug)]
pub struct WgpuObject(Object);

#[derive(Clone, Debug)]
enum Object {
    Buffer(wgpu::Buffer),
    Texture(wgpu::Texture),
}

impl WgpuObject {
    /// The buffer, if it is one. It allows copies, and use as vertex, index, uniform, storage and
    /// indirect buffer.
    pub fn buffer(&self) -> Option<&wgpu::Buffer> {
        if let Object::Buffer(buffer) = &self.0 {
            Some(buffer)
        } else {
            None
        }
    }

    /// The texture, if it is one. It allows copies and sampling, and use as a storage texture and
    /// as a render attachment where its format does.
    pub fn texture(&self) -> Option<&wgpu::Texture> {
        if let Object::Texture(texture) = &self.0 {
            Some(texture)
        } else {
            None
        }
    }

    /// wgpu would report these by a panic.
    pub(super) fn check(device: &wgpu::Device, item: ItemKind) -> Result<()> {
        let (what, size, limit) = match item {
            ItemKind::Buffer { bytes } => (
                "buffer size",
                bytes,
                device.limits().max_buffer_size as usize,
            ),
            ItemKind::Image { shape, format } => {
                let format = super::format::wgpu_format(format);
                if !device.features().contains(format.required_features()) {
                    let features = format.required_features();
                    return Err(Error::unsupported(format!(
                        "{format:?} needs the wgpu features {features}. Request them, or use \
                         another format"
                    )));
                }
                (
                    "texture edge",
                    shape.size[0].max(shape.size[1]),
                    device.limits().max_texture_dimension_2d as usize,
                )
            }
        };
        if size <= limit {
            Ok(())
        } else {
            Err(Error::TooLarge {
                what: format!("the wgpu {what} {size}"),
                limit,
            })
        }
    }

    /// Gives the Vulkan object and its memory to wgpu, which destroys them after their last use.
    ///
    /// # Safety
    /// `shared` is of this device, and is used only after a transfer to the resting state.
    pub(super) unsafe fn adopt(
        device: &wgpu::Device,
        hal: &hal::vulkan::Device,
        shared: &mut SharedObject,
    ) -> Self {
        let (memory, label) = (shared.disown(), Some("cuda-interop ring slot"));
        let ItemKind::Image { shape, format } = shared.item else {
            let (buffer, size) = (
                shared.object.buffer().unwrap_or_default(),
                shared.item.bytes() as u64,
            );
            let usage = BufferUsages::VERTEX
                | BufferUsages::INDEX
                | BufferUsages::UNIFORM
                | BufferUsages::STORAGE
                | BufferUsages::INDIRECT
                | BufferUsages::COPY_SRC
                | BufferUsages::COPY_DST;
            let desc = wgpu::BufferDescriptor {
                label,
                size,
                usage,
                mapped_at_creation: false,
            };
            // SAFETY: the buffer was made with this size and these usages, and is zeroed before its
            // first frame.
            return Self(Object::Buffer(unsafe {
                device.create_buffer_from_hal::<Vulkan>(
                    hal::vulkan::Buffer::from_raw_managed(buffer, memory, 0, size),
                    &desc,
                )
            }));
        };
        let format = super::format::wgpu_format(format);
        let mut usage =
            TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
        let mut uses = TextureUses::RESOURCE | TextureUses::COPY_SRC | TextureUses::COPY_DST;
        for (vulkan, public, internal) in [
            (
                vk::ImageUsageFlags::COLOR_ATTACHMENT,
                TextureUsages::RENDER_ATTACHMENT,
                TextureUses::COLOR_TARGET,
            ),
            (
                vk::ImageUsageFlags::STORAGE,
                TextureUsages::STORAGE_BINDING,
                TextureUses::STORAGE_READ_ONLY
                    | TextureUses::STORAGE_WRITE_ONLY
                    | TextureUses::STORAGE_READ_WRITE,
            ),
        ] {
            if shared.image_usage.contains(vulkan)
                && format
                    .guaranteed_format_features(device.features())
                    .allowed_usages
                    .contains(public)
            {
                (usage, uses) = (usage | public, uses | internal);
            }
        }
        let size = wgpu::Extent3d {
            width: shape.size[0] as u32,
            height: shape.size[1] as u32,
            depth_or_array_layers: 1,
        };
        let (mip_level_count, sample_count, dimension) = (1, 1, wgpu::TextureDimension::D2);
        let desc = wgpu::TextureDescriptor {
            label,
            size,
            mip_level_count,
            sample_count,
            dimension,
            format,
            usage,
            view_formats: &[],
            texture_binding_view_dimension: None,
        };
        let hal_desc = hal::TextureDescriptor {
            label,
            size,
            mip_level_count,
            sample_count,
            dimension,
            format,
            usage: uses,
            memory_flags: hal::MemoryFlags::empty(),
            view_formats: Vec::new(),
            texture_binding_view_dimension: None,
        };
        // SAFETY: the image was made with this size, format and usages, and is zeroed before its
        // first frame.
        Self(Object::Texture(unsafe {
            let texture = hal.texture_from_raw(
                shared.object.image().unwrap_or_default(),
                &hal_desc,
                None,
                hal::vulkan::TextureMemory::Dedicated(memory),
            );
            device.create_texture_from_hal::<Vulkan>(texture, &desc, RESTING_STATE, true)
        }))
    }
}
