//! Makes wgpu's side of a buffer or a texture: around a shared Vulkan object, or as an ordinary one.

use super::adapter::not_vulkan;
use super::format::wgpu_format;
use super::gpu::Gpu;
use super::{texture_from_hal, wgpu};
use crate::error::{Error, Result};
use crate::shared::{ImageDesc, ObjectDesc};
use crate::vulkan::ExportedObject;
use ash::vk;
use std::sync::Arc;
use wgpu::hal::api::Vulkan;
use wgpu::{BufferUsages, TextureDimension, TextureUsages, TextureUses, hal};

/// The state that wgpu believes a texture to be in while CUDA has it.
///
/// wgpu does not see the crate's barriers. So a texture comes from CUDA in this state, behind
/// wgpu's back, and wgpu has to bring it there again before it goes to CUDA.
pub(crate) const RESTING_STATE: TextureUses = TextureUses::RESOURCE;
/// The Vulkan layout that wgpu uses for [`RESTING_STATE`].
pub(super) const RESTING_LAYOUT: vk::ImageLayout = vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL;

pub(super) const LABEL: Option<&str> = Some("cuda-interop");
const MAKING: &str = "making a wgpu buffer or texture";

/// What each texture of the crate's allows.
const BASIC_USAGE: TextureUsages = TextureUsages::TEXTURE_BINDING
    .union(TextureUsages::COPY_SRC)
    .union(TextureUsages::COPY_DST);

/// A buffer or a texture in a slot of a wgpu ring.
#[derive(Clone, Debug)]
pub struct WgpuObject(pub(super) BufferOrTexture);

#[derive(Clone, Debug)]
pub(super) enum BufferOrTexture {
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
    /// wgpu cannot clear it except in a render pass. So after `StoreOp::Discard` it must not be read
    /// until a pass has cleared and stored it or, from wgpu 31 on, until its next
    /// [`Frame`](crate::Frame).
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

    /// Makes an ordinary object of wgpu's, which allows what a shared one would.
    pub(super) fn create(gpu: &Gpu, desc: ObjectDesc) -> Result<Self> {
        let device = &gpu.device;
        let image = match desc {
            ObjectDesc::Image(image) => image,
            ObjectDesc::Buffer { bytes } => {
                let create = || Ok(device.create_buffer(&buffer_descriptor(bytes)));
                return Ok(Self(BufferOrTexture::Buffer(gpu.checked(MAKING, create)?)));
            }
        };
        let view_format = image.view_format.map(wgpu_format);
        let create = |usage| {
            let desc = texture_descriptor(image, usage, view_format.as_slice());
            gpu.checked(MAKING, || Ok(device.create_texture(&desc)))
        };
        // A back end such as OpenGL may allow less than WebGPU promises, and only trying tells.
        let usage = texture_usage(device, image);
        let texture = create(usage)
            .or_else(|_| create(usage - TextureUsages::STORAGE_BINDING))
            .or_else(|_| create(BASIC_USAGE));
        let without_view = ObjectDesc::Image(ImageDesc {
            view_format: None,
            ..image
        });
        if texture.is_err() && view_format.is_some() && Self::create(gpu, without_view).is_ok() {
            return Err(Error::unsupported(
                "this back end of wgpu cannot view a texture in a second format. In place of \
                 `with_srgb_view`, use `with_encoding(Encoding::Srgb)`, or neither",
            ));
        }
        Ok(Self(BufferOrTexture::Texture(texture?)))
    }

    /// Wraps a Vulkan object. wgpu holds on to `exported` until it has finished with it, also after a
    /// `destroy`. Any other holder can thus still name the object in a barrier.
    ///
    /// # Safety
    /// `exported` is of this device. Before wgpu uses it, it is zeroed, and an image is brought to
    /// the resting state.
    pub(super) unsafe fn adopt(gpu: &Gpu, exported: &Arc<ExportedObject>) -> Result<Self> {
        let device = &gpu.device;
        // SAFETY: the caller's promises are the same, and each function gets its own kind of
        // object.
        gpu.checked(MAKING, || unsafe {
            Ok(Self(match exported.desc {
                ObjectDesc::Buffer { bytes } => {
                    BufferOrTexture::Buffer(adopt_buffer(device, exported.clone(), bytes))
                }
                ObjectDesc::Image(image) => {
                    BufferOrTexture::Texture(adopt_image(device, exported.clone(), image)?)
                }
            }))
        })
    }
}

pub(super) fn check_limit(what: &str, size: usize, limit: u64) -> Result<()> {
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

fn buffer_descriptor(bytes: usize) -> wgpu::BufferDescriptor<'static> {
    wgpu::BufferDescriptor {
        label: LABEL,
        size: bytes as u64,
        usage: BufferUsages::VERTEX
            | BufferUsages::INDEX
            | BufferUsages::UNIFORM
            | BufferUsages::STORAGE
            | BufferUsages::INDIRECT
            | BufferUsages::COPY_SRC
            | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    }
}

pub(super) fn texture_descriptor(
    image: ImageDesc,
    usage: TextureUsages,
    view_formats: &[wgpu::TextureFormat],
) -> wgpu::TextureDescriptor<'_> {
    let [width, height, depth] = image.extent();
    texture_descriptor!(wgpu::TextureDescriptor {
        label: LABEL,
        size: wgpu::Extent3d {
            width: width as u32,
            height: height as u32,
            depth_or_array_layers: depth.max(image.shape.layers()) as u32,
        },
        mip_level_count: image.levels as u32,
        sample_count: 1,
        dimension: dimension(image),
        format: wgpu_format(image.format),
        usage,
        view_formats,
    })
}

/// All that wgpu promises for an image of this kind, in each of its formats.
fn texture_usage(device: &wgpu::Device, image: ImageDesc) -> TextureUsages {
    let mut optional = TextureUsages::STORAGE_BINDING;
    if dimension(image) == TextureDimension::D2 {
        optional |= TextureUsages::RENDER_ATTACHMENT;
    }
    for format in [image.format].into_iter().chain(image.view_format) {
        let features = wgpu_format(format).guaranteed_format_features(device.features());
        optional &= features.allowed_usages;
    }
    BASIC_USAGE | optional
}

/// Wraps a buffer.
///
/// # Safety
/// As for [`WgpuObject::adopt`], and `exported` is a buffer of this size.
unsafe fn adopt_buffer(
    device: &wgpu::Device,
    exported: Arc<ExportedObject>,
    bytes: usize,
) -> wgpu::Buffer {
    let raw = exported.object.buffer().expect("it is a buffer");
    let let_go = Box::new(move || drop(exported));
    // SAFETY: the buffer was made with these usages, and with this size padded as wgpu pads its
    // own. It lives until the callback, and the caller has it zeroed.
    unsafe {
        let buffer = hal::vulkan::Buffer::from_raw_externally_owned(raw, let_go);
        device.create_buffer_from_hal::<Vulkan>(buffer, &buffer_descriptor(bytes))
    }
}

/// Wraps an image.
///
/// # Safety
/// As for [`WgpuObject::adopt`], and `exported` was made by `image`.
unsafe fn adopt_image(
    device: &wgpu::Device,
    exported: Arc<ExportedObject>,
    image: ImageDesc,
) -> Result<wgpu::Texture> {
    // wgpu has one set of flags for its users, and another for its back ends.
    let mut usage = texture_usage(device, image);
    let mut hal_usage = TextureUses::RESOURCE | TextureUses::COPY_SRC | TextureUses::COPY_DST;
    let storage = TextureUses::STORAGE_READ_ONLY
        | TextureUses::STORAGE_WRITE_ONLY
        | TextureUses::STORAGE_READ_WRITE;
    for (in_vulkan, in_wgpu, in_hal) in [
        (
            vk::ImageUsageFlags::COLOR_ATTACHMENT,
            TextureUsages::RENDER_ATTACHMENT,
            TextureUses::COLOR_TARGET,
        ),
        (
            vk::ImageUsageFlags::STORAGE,
            TextureUsages::STORAGE_BINDING,
            storage,
        ),
    ] {
        if exported.image_usage.contains(in_vulkan) && usage.contains(in_wgpu) {
            hal_usage |= in_hal;
        } else {
            usage -= in_wgpu;
        }
    }
    let view_format = image.view_format.map(wgpu_format);
    let desc = texture_descriptor(image, usage, view_format.as_slice());
    let hal_desc = texture_descriptor!(hal::TextureDescriptor {
        label: LABEL,
        size: desc.size,
        mip_level_count: desc.mip_level_count,
        sample_count: desc.sample_count,
        dimension: desc.dimension,
        format: desc.format,
        usage: hal_usage,
        memory_flags: hal::MemoryFlags::empty(),
        view_formats: desc.view_formats.to_vec(),
    });
    let raw = exported.object.image().expect("it is an image");
    let let_go = Box::new(move || drop(exported));
    let memory = hal::vulkan::TextureMemory::External;
    // SAFETY: the image was made with this size, these formats and usages, and at least these levels.
    // It lives until the callback, and the caller has it zeroed.
    unsafe {
        let hal = device.as_hal::<Vulkan>().ok_or_else(not_vulkan)?;
        let texture = hal.texture_from_raw(raw, &hal_desc, Some(let_go), memory);
        drop(hal);
        Ok(texture_from_hal(device, texture, &desc))
    }
}
