//! Creates buffers and images that can be bound to exportable memory.

use super::device::VulkanDevice;
use super::failed;
use super::format::vulkan_format;
use super::object::ObjectHandle;
use super::os_handles::MEMORY_HANDLE_TYPE;
use crate::driver::Device;
use crate::error::{Error, Result};
use crate::shared::ImageDesc;
use crate::texture::{ArrayKind, check_array};
use ash::vk::{self, BufferUsageFlags, FormatFeatureFlags, ImageUsageFlags};

const TILING: vk::ImageTiling = vk::ImageTiling::OPTIMAL;

/// Creates a buffer that allows every common use. `gpu` is the same GPU in CUDA.
pub(super) fn create_buffer(
    vulkan: &VulkanDevice,
    gpu: Device,
    bytes: usize,
) -> Result<ObjectHandle> {
    let limit = gpu.total_memory()?;
    if bytes > limit {
        return Err(Error::TooLarge {
            what: format!("a buffer of {bytes} bytes"),
            limit,
        });
    }
    let usage = BufferUsageFlags::TRANSFER_SRC
        | BufferUsageFlags::TRANSFER_DST
        | BufferUsageFlags::VERTEX_BUFFER
        | BufferUsageFlags::INDEX_BUFFER
        | BufferUsageFlags::UNIFORM_BUFFER
        | BufferUsageFlags::STORAGE_BUFFER
        | BufferUsageFlags::INDIRECT_BUFFER;
    // The size is rounded up because zeroing fills only whole words.
    let size = bytes.next_multiple_of(4) as u64;
    let mut external =
        vk::ExternalMemoryBufferCreateInfo::default().handle_types(MEMORY_HANDLE_TYPE);
    let info = vk::BufferCreateInfo::default()
        .size(size)
        .usage(usage)
        .push_next(&mut external);
    // SAFETY: the device is alive, and the size is not 0.
    let created = unsafe { vulkan.device.create_buffer(&info, None) };
    created
        .map(ObjectHandle::Buffer)
        .map_err(failed("vkCreateBuffer"))
}

/// Creates an image of any kind, and tells which uses it allows. `gpu` is the same GPU in CUDA.
pub(super) fn create_image(
    vulkan: &VulkanDevice,
    gpu: Device,
    desc: ImageDesc,
) -> Result<(ObjectHandle, ImageUsageFlags)> {
    check_array(gpu, &desc.shape, true)?;
    let format = vulkan_format(desc.format);
    let usage = image_usage(vulkan, format);
    let image_type = match desc.shape.spatial_axes() {
        1 => vk::ImageType::TYPE_1D,
        2 => vk::ImageType::TYPE_2D,
        _ => vk::ImageType::TYPE_3D,
    };
    let flags = match desc.shape.kind {
        ArrayKind::Plain | ArrayKind::Layered => vk::ImageCreateFlags::empty(),
        ArrayKind::Cube | ArrayKind::CubeLayered => vk::ImageCreateFlags::CUBE_COMPATIBLE,
    };
    // SAFETY: the handles are alive.
    let limits = unsafe {
        vulkan.instance.get_physical_device_image_format_properties(
            vulkan.physical,
            format,
            image_type,
            TILING,
            usage,
            flags,
        )
    };
    check_limits(
        desc,
        limits.map_err(failed("vkGetPhysicalDeviceImageFormatProperties"))?,
    )?;
    let [width, height, depth] = desc.extent().map(|length| length as u32);
    let mut external =
        vk::ExternalMemoryImageCreateInfo::default().handle_types(MEMORY_HANDLE_TYPE);
    let info = vk::ImageCreateInfo::default()
        .flags(flags)
        .image_type(image_type)
        .format(format)
        .extent(vk::Extent3D {
            width,
            height,
            depth,
        })
        .mip_levels(desc.levels as u32)
        .array_layers(desc.shape.layers() as u32)
        .samples(vk::SampleCountFlags::TYPE_1)
        .tiling(TILING)
        .usage(usage)
        .push_next(&mut external);
    // SAFETY: the device is alive, and allows this format, usage and size.
    let created = unsafe { vulkan.device.create_image(&info, None) };
    let image = created.map_err(failed("vkCreateImage"))?;
    Ok((ObjectHandle::Image(image, format), usage))
}

/// Every usage that `format` allows. GL lays an imported image out as if it had them all.
fn image_usage(vulkan: &VulkanDevice, format: vk::Format) -> ImageUsageFlags {
    // SAFETY: the handles are alive.
    let properties = unsafe {
        vulkan
            .instance
            .get_physical_device_format_properties(vulkan.physical, format)
    };
    let features = properties.optimal_tiling_features;
    let mut usage =
        ImageUsageFlags::TRANSFER_SRC | ImageUsageFlags::TRANSFER_DST | ImageUsageFlags::SAMPLED;
    if features.contains(FormatFeatureFlags::STORAGE_IMAGE) {
        usage |= ImageUsageFlags::STORAGE;
    }
    if features.contains(FormatFeatureFlags::COLOR_ATTACHMENT) {
        usage |= ImageUsageFlags::COLOR_ATTACHMENT;
    }
    usage
}

/// Vulkan does not check an image against its limits, and exceeding them is undefined.
fn check_limits(desc: ImageDesc, limits: vk::ImageFormatProperties) -> Result<()> {
    let extent = desc.extent();
    let vk::Extent3D {
        width,
        height,
        depth,
    } = limits.max_extent;
    for (length, limit) in extent.into_iter().zip([width, height, depth]) {
        if length > limit as usize {
            let lengths = extent.map(|length| length.to_string());
            let size = lengths[..desc.shape.spatial_axes()].join("x");
            return Err(Error::TooLarge {
                what: format!("an edge of the image {size}"),
                limit: limit as usize,
            });
        }
    }
    let max_levels = desc.shape.max_levels().min(limits.max_mip_levels as usize);
    for (what, count, limit) in [
        (
            "layers",
            desc.shape.layers(),
            limits.max_array_layers as usize,
        ),
        ("mip levels", desc.levels, max_levels),
    ] {
        if count > limit {
            return Err(Error::TooLarge {
                what: format!("an image with {count} {what}"),
                limit,
            });
        }
    }
    Ok(())
}
