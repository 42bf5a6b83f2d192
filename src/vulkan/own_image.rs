//! An image of the application's, which CUDA reaches through copies to and from a shared twin.

use super::commands::CommandPool;
use super::format::{stored_format, texel_format};
use super::{ExportedObject, VulkanDevice, VulkanInterop, find_in_chain, record_layout_change};
use crate::error::{Error, Result};
use crate::format::{PixelFormat, Texel, TexelFormat};
use crate::graphics::{Access, GraphicsResource, kind};
use crate::shared::{ImageDesc, ObjectDesc};
use crate::texture::{ArrayKind, ArrayShape, ImageUse};
use ash::vk::{self, ImageLayout, ImageUsageFlags};

impl VulkanInterop {
    /// Lets kernels use a colour image of your own, which was created with `info`.
    ///
    /// A map and an unmap [copy](crate::Transport::Copied) it on the GPU, so it needs `TRANSFER_SRC`
    /// unless `access` discards, and `TRANSFER_DST` unless that is read-only. A
    /// [kernel in the queue](crate::in_queue) uses the image itself, but the twin is allocated all the
    /// same.
    ///
    /// `T` has the format's channels in the format's order, or is `u32` for a format that is packed
    /// into 32 bits. A kernel sees a cube map as an array of layers.
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] if it lacks a usage that `access` needs, or `layout` is
    ///   `UNDEFINED` or `PREINITIALIZED`.
    /// - [`Error::Unsupported`] if it is multisampled, or an array of 1D images.
    /// - [`Error::UnsupportedFormat`] if its format is of depth, compressed or planar, and
    ///   [`Error::TexelMismatch`] if that does not hold `T`.
    /// - Those of [`shared_image`](Self::shared_image).
    ///
    /// # Safety
    /// - `image` was created on this device with `info`, whose chain is still valid, and is bound to
    ///   memory. It lives until the resource has been dropped, and the work submitted until then has ended.
    /// - It has no other resource.
    /// - At each map, unmap and launch, it belongs to this queue's family, and all of it is in
    ///   `layout`. The crate leaves it so.
    pub unsafe fn register_image<T: Texel>(
        &self,
        image: vk::Image,
        info: &vk::ImageCreateInfo<'_>,
        layout: ImageLayout,
        access: Access,
    ) -> Result<GraphicsResource<kind::Image<T>>> {
        if matches!(layout, ImageLayout::UNDEFINED | ImageLayout::PREINITIALIZED) {
            return Err(Error::invalid(format!(
                "an image cannot be returned to the layout {layout:?}. Bring it to another, such \
                 as `GENERAL`, and name that"
            )));
        }
        let twin = ObjectDesc::Image(describe_twin(info, T::FORMAT)?);
        let original = OwnImage {
            raw: image,
            format: info.format,
            usage: info.usage,
            // SAFETY: the caller vouches for `info`.
            storage_format: unsafe { storage_format(&self.queue.vulkan, info, T::FORMAT) },
            layout,
        };
        original.check_access(access)?;
        // SAFETY: the twin holds `T`, and the caller vouches for the image.
        Ok(unsafe { self.long_lived(twin, Some(original), access)? }.0)
    }
}

/// Describes a shared image with the same bits, if the original holds texels of the `asked` type.
fn describe_twin(info: &vk::ImageCreateInfo<'_>, asked: TexelFormat) -> Result<ImageDesc> {
    let vk::Extent3D {
        width,
        height,
        depth,
    } = info.extent;
    let object = format!("the {width}x{height} Vulkan image");
    let format = format!("{:?}", info.format);
    if info.samples != vk::SampleCountFlags::TYPE_1 {
        return Err(Error::unsupported(format!(
            "{object} is multisampled, which CUDA cannot use. Resolve it into an image of one \
             sample, and register that"
        )));
    }
    let Some(texel) = texel_format(info.format) else {
        return Err(Error::UnsupportedFormat {
            object,
            format,
            cure: "Use a colour format with 1, 2 or 4 channels, such as `R8G8B8A8_UNORM`. Depth \
                   can be copied to a shared buffer",
        });
    };
    if texel != asked {
        return Err(Error::TexelMismatch {
            object,
            format,
            actual: texel,
            asked,
            padded: false,
        });
    }
    let [width, height, depth, layers] =
        [width, height, depth, info.array_layers].map(|length| length as usize);
    let (plain, uses) = (ArrayKind::Plain, ImageUse::SURFACE);
    let shape = match (info.image_type, layers) {
        (vk::ImageType::TYPE_1D, 1) => ArrayShape::new([width], plain, texel, uses),
        (vk::ImageType::TYPE_2D, 1) => ArrayShape::new([width, height], plain, texel, uses),
        (vk::ImageType::TYPE_2D, _) => {
            ArrayShape::new([width, height, layers], ArrayKind::Layered, texel, uses)
        }
        (vk::ImageType::TYPE_3D, _) => ArrayShape::new([width, height, depth], plain, texel, uses),
        _ => {
            return Err(Error::unsupported(format!(
                "{object} is an array of 1D images, which cannot be shared. Use a 2D image with a \
                 row for each"
            )));
        }
    };
    Ok(ImageDesc {
        shape,
        levels: info.mip_levels as usize,
        format: PixelFormat::new(texel, None).expect("each texel has a default format"),
        view_format: None,
    })
}

/// A format in which an image can have a storage view. That of an sRGB image is not its own.
///
/// # Safety
/// The chain of `info` is valid.
unsafe fn storage_format(
    vulkan: &VulkanDevice,
    info: &vk::ImageCreateInfo<'_>,
    texel: TexelFormat,
) -> Option<vk::Format> {
    let mut formats = vec![info.format];
    if info.flags.contains(vk::ImageCreateFlags::MUTABLE_FORMAT) {
        // SAFETY: the caller vouches for the chain, and so for the list's array.
        unsafe {
            let list = find_in_chain::<vk::ImageFormatListCreateInfo<'_>>(info.p_next);
            match list.map(|it| *it).filter(|it| it.view_format_count > 0) {
                Some(list) => {
                    let count = list.view_format_count as usize;
                    formats.extend(std::slice::from_raw_parts(list.p_view_formats, count));
                }
                None => formats.push(stored_format(texel)),
            }
        }
    }
    let (instance, physical) = (&vulkan.instance, vulkan.physical);
    let allows_storage = |&format: &vk::Format| {
        // SAFETY: the handles are alive.
        let properties =
            unsafe { instance.get_physical_device_format_properties(physical, format) };
        let features = match info.tiling {
            vk::ImageTiling::LINEAR => properties.linear_tiling_features,
            _ => properties.optimal_tiling_features,
        };
        features.contains(vk::FormatFeatureFlags::STORAGE_IMAGE)
    };
    let has_usage = info.usage.contains(ImageUsageFlags::STORAGE);
    formats
        .into_iter()
        .find(allows_storage)
        .filter(|_| has_usage)
}

/// What the application has said of one of its images.
#[derive(Clone, Copy)]
pub(crate) struct OwnImage {
    pub raw: vk::Image,
    pub format: vk::Format,
    pub usage: ImageUsageFlags,
    /// The format of a storage view of it, if it can have one.
    pub storage_format: Option<vk::Format>,
    /// The layout in which the crate finds it and leaves it.
    pub layout: ImageLayout,
}

/// The copies between an image and its twin. Each is recorded once, if the image's usage allows it.
pub(super) struct TwinCopies {
    pub original: OwnImage,
    pub to_twin: Option<vk::CommandBuffer>,
    pub from_twin: Option<vk::CommandBuffer>,
}

impl OwnImage {
    /// Refuses an access that needs a copy which the image does not allow.
    pub(super) fn check_access(&self, access: Access) -> Result<()> {
        let needed = match access {
            Access::ReadWrite => ImageUsageFlags::TRANSFER_SRC | ImageUsageFlags::TRANSFER_DST,
            Access::ReadOnly => ImageUsageFlags::TRANSFER_SRC,
            Access::WriteDiscard => ImageUsageFlags::TRANSFER_DST,
        };
        if self.usage.contains(needed) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the Vulkan image lacks the usage `{:?}`, which `Access::{access:?}` needs. Create it \
             with that usage",
            needed & !self.usage
        )))
    }

    /// Records the copies to and from `twin`.
    ///
    /// # Safety
    /// `twin` was made by [`describe_twin`] for this image. Both live until the commands have run.
    pub(super) unsafe fn record_copies(
        self,
        pool: &mut CommandPool,
        twin: &ExportedObject,
    ) -> Result<TwinCopies> {
        const GENERAL: ImageLayout = ImageLayout::GENERAL;
        let (ObjectDesc::Image(desc), Some(twin)) = (twin.desc, twin.object.image()) else {
            unreachable!("an image's twin is an image");
        };
        let regions = Vec::from_iter((0..desc.levels).map(|level| whole_level(desc, level)));
        let mut record = |usage, source, target| {
            if !self.usage.contains(usage) {
                return Ok(None);
            }
            // SAFETY: the images have the same size and bits, and the usage allows the copy. The
            // barriers order it against all other commands, and the twin rests in this layout.
            let recorded = pool.record(|vulkan, commands| unsafe {
                record_layout_change(vulkan, commands, twin, GENERAL, GENERAL);
                record_layout_change(vulkan, commands, self.raw, self.layout, GENERAL);
                let device = &vulkan.device;
                device.cmd_copy_image(commands, source, GENERAL, target, GENERAL, &regions);
                record_layout_change(vulkan, commands, self.raw, GENERAL, self.layout);
            });
            recorded.map(Some)
        };
        Ok(TwinCopies {
            original: self,
            to_twin: record(ImageUsageFlags::TRANSFER_SRC, self.raw, twin)?,
            from_twin: record(ImageUsageFlags::TRANSFER_DST, twin, self.raw)?,
        })
    }
}

/// The copy of one mip level, with all of its layers.
fn whole_level(desc: ImageDesc, level: usize) -> vk::ImageCopy {
    let [width, height, depth] = desc.extent().map(|length| 1.max(length >> level) as u32);
    let layers = vk::ImageSubresourceLayers::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .mip_level(level as u32)
        .layer_count(desc.shape.layers() as u32);
    vk::ImageCopy::default()
        .src_subresource(layers)
        .dst_subresource(layers)
        .extent(vk::Extent3D {
            width,
            height,
            depth,
        })
}
