//! Creates buffers and images that can be bound to exportable memory.

use super::device::VulkanDevice;
use super::failed;
use super::format::vulkan_format;
use super::object::ObjectHandle;
use super::os_handles::MEMORY_HANDLE_TYPE;
use crate::driver::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::shared::ImageDesc;
use crate::texture::{ArrayKind, check_array};
use ash::vk::{self, BufferUsageFlags, FormatFeatureFlags, ImageUsageFlags};

const TILING: vk::ImageTiling = vk::ImageTiling::OPTIMAL;

/// Who will use an object besides CUDA.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Users {
    Renderer,
    /// Kernels in the renderer's queue need a buffer's address. Of an image they need storage views,
    /// and views in whichever format a sampler asks for.
    RendererAndItsKernels,
}

/// Creates a buffer that allows every common use. `gpu` is the same GPU in CUDA.
pub(super) fn create_buffer(
    vulkan: &VulkanDevice,
    gpu: Device,
    bytes: usize,
    users: Users,
) -> Result<ObjectHandle> {
    let limit = gpu.total_memory()?;
    if bytes > limit {
        return Err(Error::TooLarge {
            what: format!("a buffer of {bytes} bytes"),
            limit,
        });
    }
    let mut usage = BufferUsageFlags::TRANSFER_SRC
        | BufferUsageFlags::TRANSFER_DST
        | BufferUsageFlags::VERTEX_BUFFER
        | BufferUsageFlags::INDEX_BUFFER
        | BufferUsageFlags::UNIFORM_BUFFER
        | BufferUsageFlags::STORAGE_BUFFER
        | BufferUsageFlags::INDIRECT_BUFFER;
    if users == Users::RendererAndItsKernels {
        usage |= BufferUsageFlags::SHADER_DEVICE_ADDRESS;
    }
    // The size is rounded up because zeroing fills only whole words.
    let size = bytes.next_multiple_of(4) as u64 + vulkan.buffer_padding;
    vulkan.check_allocation_size(size)?;
    check_exportable(buffer_export(vulkan, usage), "a buffer")?;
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

/// Asks how the memory of a buffer with this usage can be shared.
fn buffer_export(vulkan: &VulkanDevice, usage: BufferUsageFlags) -> vk::ExternalMemoryProperties {
    let info = vk::PhysicalDeviceExternalBufferInfo::default()
        .usage(usage)
        .handle_type(MEMORY_HANDLE_TYPE);
    let mut properties = vk::ExternalBufferProperties::default();
    // SAFETY: the handles are alive.
    unsafe {
        vulkan
            .instance
            .get_physical_device_external_buffer_properties(vulkan.physical, &info, &mut properties)
    };
    properties.external_memory_properties
}

/// Vulkan does not check that an object can be exported, and asking for one that cannot is
/// undefined.
fn check_exportable(export: vk::ExternalMemoryProperties, object: &str) -> Result<()> {
    let features = export.external_memory_features;
    if features.contains(vk::ExternalMemoryFeatureFlags::EXPORTABLE) {
        return Ok(());
    }
    let reason = format!(
        "the Vulkan device cannot export {object}. Use another format or kind of object, and \
         check that the driver is NVIDIA's own"
    );
    Err(Error::graphics(
        "allocating a shared object",
        ErrorKind::Unsupported,
        reason,
    ))
}

/// Creates an image of any kind, and tells which uses it allows. `gpu` is the same GPU in CUDA.
pub(super) fn create_image(
    vulkan: &VulkanDevice,
    gpu: Device,
    desc: ImageDesc,
    users: Users,
) -> Result<(ObjectHandle, ImageUsageFlags)> {
    check_array(gpu, &desc.shape, true)?;
    let format = vulkan_format(desc.format);
    let mut usage = image_usage(vulkan, format);
    let image_type = match desc.shape.spatial_axes() {
        1 => vk::ImageType::TYPE_1D,
        2 => vk::ImageType::TYPE_2D,
        _ => vk::ImageType::TYPE_3D,
    };
    let mut flags = match desc.shape.kind {
        ArrayKind::Plain | ArrayKind::Layered => vk::ImageCreateFlags::empty(),
        ArrayKind::Cube | ArrayKind::CubeLayered => vk::ImageCreateFlags::CUBE_COMPATIBLE,
    };
    if let Some(view_format) = desc.view_format {
        flags |= vk::ImageCreateFlags::MUTABLE_FORMAT;
        // A view inherits the image's usage, which its format must allow too.
        usage &= image_usage(vulkan, vulkan_format(view_format));
    }
    if users == Users::RendererAndItsKernels {
        flags |= vk::ImageCreateFlags::MUTABLE_FORMAT;
        // An sRGB format allows no storage, but the integer format of a kernel's view does.
        if !usage.contains(ImageUsageFlags::STORAGE) {
            flags |= vk::ImageCreateFlags::EXTENDED_USAGE;
            usage |= ImageUsageFlags::STORAGE;
        }
    }
    let kind = vk::PhysicalDeviceImageFormatInfo2::default()
        .format(format)
        .ty(image_type)
        .tiling(TILING)
        .usage(usage)
        .flags(flags);
    check_limits(desc, exportable_image_limits(vulkan, kind)?)?;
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
        .mip_levels(desc.levels_to_export() as u32)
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

/// Gives the limits of an exportable image of this kind, or fails if there can be none.
fn exportable_image_limits(
    vulkan: &VulkanDevice,
    kind: vk::PhysicalDeviceImageFormatInfo2<'_>,
) -> Result<vk::ImageFormatProperties> {
    let mut external =
        vk::PhysicalDeviceExternalImageFormatInfo::default().handle_type(MEMORY_HANDLE_TYPE);
    let info = kind.push_next(&mut external);
    let mut export = vk::ExternalImageFormatProperties::default();
    let mut properties = vk::ImageFormatProperties2::default().push_next(&mut export);
    // SAFETY: the handles are alive.
    let answer = unsafe {
        vulkan
            .instance
            .get_physical_device_image_format_properties2(vulkan.physical, &info, &mut properties)
    };
    let limits = properties.image_format_properties;
    let export = match answer {
        Ok(()) => export.external_memory_properties,
        Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED) => vk::ExternalMemoryProperties::default(),
        Err(error) => return Err(failed("vkGetPhysicalDeviceImageFormatProperties2")(error)),
    };
    check_exportable(export, &format!("an image of the format {:?}", info.format))?;
    Ok(limits)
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
        ("mip levels", desc.levels_to_export(), max_levels),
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
