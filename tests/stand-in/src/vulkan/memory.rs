//! Exportable memory, and the layout of the images in it.
//!
//! Lavapipe can export memory by itself, but in a file whose format is private to Mesa. So the
//! memory is a plain file here, which lavapipe imports as a host pointer.

use super::queue::Holder;
use super::{ExportFile, call, find_in_chain};
use ash::vk::{self, Handle};
use memmap2::MmapRaw;
use std::collections::BTreeMap;

/// The granularity of memory that lavapipe imports. Its vector loads may pass the end of an object,
/// so each allocation gets this much to spare as well.
const PAGE: u64 = 4096;

/// An allocation that can be exported.
pub struct ExportedMemory {
    pub size: u64,
    pub is_dedicated: bool,
    /// The images that are bound to it, by their offsets.
    pub images: BTreeMap<u64, BoundImage>,
    pub(super) holder: Holder,
    pub(super) file: ExportFile,
    /// Lavapipe's view of the file.
    _mapping: MmapRaw,
}

/// What an importer has to say about an image, for its layout to come out the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageShape {
    /// The last axis counts slices or layers.
    pub size: [usize; 3],
    pub texel_size: usize,
    pub levels: u32,
    pub is_render_target: bool,
}

/// An image in exportable memory.
pub struct BoundImage {
    pub shape: ImageShape,
    /// Where the rows of each level are. Lavapipe stores every image by rows, whatever its tiling.
    pub levels: Vec<vk::SubresourceLayout>,
}

/// The bytes in a texel, for the formats that CUDA's arrays have too.
fn texel_size(format: vk::Format) -> Option<usize> {
    use vk::Format as F;
    let families = [
        (F::R8_UNORM..=F::R8_SRGB, 1),
        (F::R8G8_UNORM..=F::R8G8_SRGB, 2),
        (F::R8G8B8A8_UNORM..=F::B8G8R8A8_SRGB, 4),
        (F::R16_UNORM..=F::R16_SFLOAT, 2),
        (F::R16G16_UNORM..=F::R16G16_SFLOAT, 4),
        (F::R16G16B16A16_UNORM..=F::R16G16B16A16_SFLOAT, 8),
        (F::R32_UINT..=F::R32_SFLOAT, 4),
        (F::R32G32_UINT..=F::R32G32_SFLOAT, 8),
        (F::R32G32B32A32_UINT..=F::R32G32B32A32_SFLOAT, 16),
    ];
    families
        .into_iter()
        .find_map(|(formats, size)| formats.contains(&format).then_some(size))
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkAllocateMemory(
    device: vk::Device,
    info: *const vk::MemoryAllocateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    memory: *mut vk::DeviceMemory,
) -> vk::Result {
    // SAFETY: the arguments are the caller's, and the mapping is kept until the memory is freed.
    call("vkAllocateMemory", |state| unsafe {
        let allocate = lavapipe!(PFN_vkAllocateMemory);
        let info = &*info;
        if find_in_chain::<vk::ExportMemoryAllocateInfo<'_>>(info.p_next).is_none() {
            return allocate(device, info, allocator, memory).result();
        }

        let out_of_memory = |_| vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        let padded_size = info.allocation_size.next_multiple_of(PAGE) + PAGE;
        let file = ExportFile::new()?;
        file.file.set_len(padded_size).map_err(out_of_memory)?;
        let mapping = MmapRaw::map_raw(&file.file).map_err(out_of_memory)?;
        // A new file is all zeroes, which would hide a failure to clear the memory.
        let start = mapping.as_mut_ptr();
        start.write_bytes(crate::memory::GARBAGE, mapping.len());

        let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
            .handle_type(vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT)
            .host_pointer(start.cast());
        let imported = vk::MemoryAllocateInfo::default()
            .allocation_size(padded_size)
            .memory_type_index(info.memory_type_index)
            .push_next(&mut import);
        allocate(device, &imported, allocator, memory).result()?;

        let dedicated = find_in_chain::<vk::MemoryDedicatedAllocateInfo<'_>>(info.p_next);
        let exported = ExportedMemory {
            size: info.allocation_size,
            is_dedicated: dedicated.is_some(),
            images: BTreeMap::new(),
            holder: Holder::Unknown,
            file,
            _mapping: mapping,
        };
        state.vulkan.memory.insert(*memory, exported);
        Ok(())
    })
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkFreeMemory(
    device: vk::Device,
    memory: vk::DeviceMemory,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // The lock keeps another thread from getting the same handle before this one is forgotten.
    let mut state = crate::state::lock();
    // SAFETY: the arguments are the caller's.
    unsafe { lavapipe!(PFN_vkFreeMemory)(device, memory, allocator) };
    state.vulkan.memory.remove(&memory);
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkGetMemoryFd(
    _device: vk::Device,
    info: *const vk::MemoryGetFdInfoKHR<'_>,
    fd: *mut i32,
) -> vk::Result {
    // SAFETY: the caller vouches for both pointers.
    call("vkGetMemoryFdKHR", |state| unsafe {
        let exported = state.vulkan.memory.get(&(*info).memory);
        *fd = exported.ok_or(vk::Result::ERROR_UNKNOWN)?.file.export()?;
        Ok(())
    })
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkCreateImage(
    device: vk::Device,
    info: *const vk::ImageCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    image: *mut vk::Image,
) -> vk::Result {
    // SAFETY: the arguments are the caller's.
    call("vkCreateImage", |state| unsafe {
        lavapipe!(PFN_vkCreateImage)(device, info, allocator, image).result()?;
        let info = &*info;
        let Some(texel_size) = texel_size(info.format) else {
            // The handle may be that of an earlier image.
            state.vulkan.image_shapes.remove(&*image);
            return Ok(());
        };
        let slices = info.extent.depth.max(info.array_layers);
        let shape = ImageShape {
            size: [info.extent.width, info.extent.height, slices].map(|length| length as usize),
            texel_size,
            levels: info.mip_levels,
            is_render_target: info.usage.contains(vk::ImageUsageFlags::COLOR_ATTACHMENT),
        };
        state.vulkan.image_shapes.insert(*image, shape);
        Ok(())
    })
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkBindBufferMemory(
    device: vk::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    offset: u64,
) -> vk::Result {
    // SAFETY: the arguments are the caller's.
    call("vkBindBufferMemory", |state| unsafe {
        state.vulkan.bindings.insert(buffer.as_raw(), memory);
        lavapipe!(PFN_vkBindBufferMemory)(device, buffer, memory, offset).result()
    })
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkBindImageMemory(
    device: vk::Device,
    image: vk::Image,
    memory: vk::DeviceMemory,
    offset: u64,
) -> vk::Result {
    // SAFETY: the arguments are the caller's, and the image has each level that is asked about.
    call("vkBindImageMemory", |state| unsafe {
        lavapipe!(PFN_vkBindImageMemory)(device, image, memory, offset).result()?;
        let vulkan = &mut state.vulkan;
        vulkan.bindings.insert(image.as_raw(), memory);
        if let Some(exported) = vulkan.memory.get_mut(&memory)
            && let Some(&shape) = vulkan.image_shapes.get(&image)
        {
            let query = lavapipe!(PFN_vkGetImageSubresourceLayout);
            let layout_of = |level| {
                let first_layer = vk::ImageSubresource::default()
                    .aspect_mask(vk::ImageAspectFlags::COLOR)
                    .mip_level(level);
                let mut layout = vk::SubresourceLayout::default();
                query(device, image, &first_layer, &mut layout);
                layout
            };
            let levels = (0..shape.levels).map(layout_of).collect();
            exported.images.insert(offset, BoundImage { shape, levels });
        }
        Ok(())
    })
}
