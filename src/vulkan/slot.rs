//! The Vulkan objects of one slot, and their import into CUDA.

use super::device::{MEMORY_HANDLE, SEMAPHORE_HANDLE, VulkanDevice};
use super::object::Raw;
use super::{VulkanObject, failed};
use crate::driver::Context;
use crate::error::{Error, Result};
use crate::external::handle::OsHandle;
use crate::external::{
    ExternalMemory, ExternalMemoryDesc, ExternalSemaphore, MemoryHandle, SemaphoreHandle,
};
use crate::ring::{CudaSlot, Item, ItemKind, Memory, Pacing};
use crate::sys::refuse_forked_child;
use crate::texture::check_array;
use ash::vk;
use std::sync::Arc;

/// Dropped only when the device has finished with it.
pub(crate) struct SharedSlot {
    pub objects: Vec<SharedObject>,
    /// To the renderer, then from it. Empty if the device cannot export semaphores.
    pub semaphores: Vec<SharedSemaphore>,
}

impl SharedSlot {
    /// Allocates `count` slots, of unspecified contents.
    pub fn allocate(
        vulkan: &Arc<VulkanDevice>,
        cuda: &Context,
        items: &[Item],
        count: usize,
    ) -> Result<Vec<Self>> {
        let slot = || {
            let semaphores = (0..if vulkan.has_semaphores { 2 } else { 0 })
                .map(|_| SharedSemaphore::new(vulkan));
            let objects = items
                .iter()
                .map(|item| SharedObject::new(vulkan, cuda, item.0));
            Ok(Self {
                objects: objects.collect::<Result<_>>()?,
                semaphores: semaphores.collect::<Result<_>>()?,
            })
        };
        (0..count).map(|_| slot()).collect()
    }

    pub fn handles(&self) -> Vec<VulkanObject> {
        self.objects.iter().map(|shared| shared.object).collect()
    }

    /// `cuda` is on the same GPU.
    pub fn import(&self, cuda: &Context) -> Result<CudaSlot> {
        let pacing = match &self.semaphores[..] {
            [to, from] => Pacing::Semaphores {
                to_renderer: to.import(cuda)?,
                from_renderer: from.import(cuda)?,
            },
            _ => Pacing::Host,
        };
        Ok(CudaSlot {
            memories: self
                .objects
                .iter()
                .map(|shared| shared.import(cuda).map(Arc::new))
                .collect::<Result<_>>()?,
            pacing,
        })
    }
}

fn duplicate(handle: &Option<OsHandle>) -> Result<OsHandle> {
    let handle = handle.as_ref().expect("a shared object has been exported");
    handle.try_clone().map_err(|error| Error::Graphics {
        call: "duplicating a handle",
        reason: error.to_string(),
    })
}

/// A buffer or an image, in exportable memory of its own.
pub(crate) struct SharedObject {
    vulkan: Arc<VulkanDevice>,
    pub object: VulkanObject,
    pub item: ItemKind,
    pub image_usage: vk::ImageUsageFlags,
    pub memory_size: u64,
    memory: vk::DeviceMemory,
    is_owned: bool,
    /// Windows allows one export, so each importer gets a duplicate.
    exported: Option<OsHandle>,
}

impl SharedObject {
    fn new(vulkan: &Arc<VulkanDevice>, cuda: &Context, item: ItemKind) -> Result<Self> {
        let (object, image_usage) = match item {
            ItemKind::Buffer { bytes } => (
                create_buffer(vulkan, cuda, bytes)?,
                vk::ImageUsageFlags::empty(),
            ),
            ItemKind::Image { shape, format } => {
                check_array(cuda.device(), &shape, true)?;
                create_image(vulkan, shape.size(), super::format::vulkan_format(format))?
            }
        };
        let (memory, device) = (vk::DeviceMemory::null(), &vulkan.device);
        let mut this = Self {
            vulkan: vulkan.clone(),
            object: VulkanObject(object),
            item,
            image_usage,
            memory_size: 0,
            memory,
            is_owned: true,
            exported: None,
        };
        let dedicated = vk::MemoryDedicatedAllocateInfo::default();
        // SAFETY: the object is new and has no memory; the allocation is made for it, by its
        // requirements.
        unsafe {
            let (needs, mut dedicated) = match object {
                Raw::Buffer(buffer) => (
                    device.get_buffer_memory_requirements(buffer),
                    dedicated.buffer(buffer),
                ),
                Raw::Image(image, _) => (
                    device.get_image_memory_requirements(image),
                    dedicated.image(image),
                ),
            };
            let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(MEMORY_HANDLE);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(vulkan.local_memory_type(needs.memory_type_bits)?);
            this.memory = device
                .allocate_memory(&info.push_next(&mut export).push_next(&mut dedicated), None)
                .map_err(failed("vkAllocateMemory"))?;
            this.memory_size = needs.size;
            match object {
                Raw::Buffer(buffer) => device
                    .bind_buffer_memory(buffer, this.memory, 0)
                    .map_err(failed("vkBindBufferMemory")),
                Raw::Image(image, _) => device
                    .bind_image_memory(image, this.memory, 0)
                    .map_err(failed("vkBindImageMemory")),
            }?;
            this.exported = Some(vulkan.export_memory(this.memory)?);
        }
        Ok(this)
    }

    pub fn export(&self) -> Result<OsHandle> {
        duplicate(&self.exported)
    }

    fn import(&self, cuda: &Context) -> Result<Memory> {
        #[cfg(unix)]
        let handle = MemoryHandle::OpaqueFd(self.export()?);
        #[cfg(windows)]
        let handle = MemoryHandle::OpaqueWin32(self.export()?);
        // SAFETY: this describes the allocation and its one object, whose uses the ring orders.
        unsafe {
            let memory = ExternalMemory::import(
                cuda,
                ExternalMemoryDesc::new(handle, self.memory_size as usize).dedicated(),
            )?;
            match self.item {
                ItemKind::Buffer { bytes } => memory.buffer(0, bytes).map(Memory::Buffer),
                ItemKind::Image { shape, .. } => Memory::image(
                    memory.chain(
                        0,
                        shape,
                        1,
                        self.image_usage
                            .contains(vk::ImageUsageFlags::COLOR_ATTACHMENT),
                    )?,
                ),
            }
        }
    }

    /// Leaves the destruction of the object, and of its memory, to the caller.
    #[cfg(feature = "wgpu-31")]
    pub fn disown(&mut self) -> vk::DeviceMemory {
        self.is_owned = false;
        self.memory
    }
}

impl Drop for SharedObject {
    fn drop(&mut self) {
        if !self.is_owned || refuse_forked_child().is_err() {
            return;
        }
        // SAFETY: we own both, and the device has finished with them. Freeing null memory does
        // nothing.
        unsafe {
            match self.object.0 {
                Raw::Buffer(buffer) => self.vulkan.device.destroy_buffer(buffer, None),
                Raw::Image(image, _) => self.vulkan.device.destroy_image(image, None),
            }
            self.vulkan.device.free_memory(self.memory, None);
        }
    }
}

fn create_buffer(vulkan: &VulkanDevice, cuda: &Context, bytes: usize) -> Result<Raw> {
    use vk::BufferUsageFlags as U;
    let limit = cuda.device().total_memory()?;
    if bytes > limit {
        return Err(Error::TooLarge {
            what: format!("a buffer of {bytes} bytes"),
            limit,
        });
    }
    let usage = U::TRANSFER_SRC
        | U::TRANSFER_DST
        | U::VERTEX_BUFFER
        | U::INDEX_BUFFER
        | U::UNIFORM_BUFFER
        | U::STORAGE_BUFFER
        | U::INDIRECT_BUFFER;
    let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(MEMORY_HANDLE);
    // Zeroing fills whole words.
    let info = vk::BufferCreateInfo::default()
        .size(bytes.next_multiple_of(4) as u64)
        .usage(usage)
        .push_next(&mut external);
    // SAFETY: the device is alive, and the size is not 0.
    unsafe { vulkan.device.create_buffer(&info, None) }
        .map(Raw::Buffer)
        .map_err(failed("vkCreateBuffer"))
}

fn create_image(
    vulkan: &VulkanDevice,
    [width, height]: [usize; 2],
    format: vk::Format,
) -> Result<(Raw, vk::ImageUsageFlags)> {
    use vk::{FormatFeatureFlags as F, ImageUsageFlags as U};
    let (instance, physical, kind, tiling) = (
        &vulkan.instance,
        vulkan.physical,
        vk::ImageType::TYPE_2D,
        vk::ImageTiling::OPTIMAL,
    );
    // SAFETY: the handles are alive.
    let features = unsafe { instance.get_physical_device_format_properties(physical, format) }
        .optimal_tiling_features;
    // GL lays an imported image out as if it had every usage that its format allows.
    let optional = [
        (F::STORAGE_IMAGE, U::STORAGE),
        (F::COLOR_ATTACHMENT, U::COLOR_ATTACHMENT),
    ];
    let allowed = optional
        .into_iter()
        .filter(|(feature, _)| features.contains(*feature));
    let usage = allowed.fold(
        U::TRANSFER_SRC | U::TRANSFER_DST | U::SAMPLED,
        |all, (_, usage)| all | usage,
    );
    // SAFETY: the handles are alive.
    let limits = unsafe {
        instance.get_physical_device_image_format_properties(
            physical,
            format,
            kind,
            tiling,
            usage,
            vk::ImageCreateFlags::empty(),
        )
    };
    let max = limits
        .map_err(failed("vkGetPhysicalDeviceImageFormatProperties"))?
        .max_extent;
    let limit = max.width.min(max.height) as usize;
    if width.max(height) > limit {
        return Err(Error::TooLarge {
            what: format!("an edge of the image {width}x{height}"),
            limit,
        });
    }
    let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(MEMORY_HANDLE);
    let info = vk::ImageCreateInfo::default()
        .image_type(kind)
        .format(format)
        .extent(vk::Extent3D {
            width: width as u32,
            height: height as u32,
            depth: 1,
        })
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .tiling(tiling)
        .usage(usage)
        .push_next(&mut external);
    // SAFETY: the device is alive, and allows this format, usage and size.
    let image =
        unsafe { vulkan.device.create_image(&info, None) }.map_err(failed("vkCreateImage"))?;
    Ok((Raw::Image(image, format), usage))
}

/// An exportable binary semaphore.
pub(crate) struct SharedSemaphore {
    vulkan: Arc<VulkanDevice>,
    pub raw: vk::Semaphore,
    exported: Option<OsHandle>,
}

impl SharedSemaphore {
    fn new(vulkan: &Arc<VulkanDevice>) -> Result<Self> {
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(SEMAPHORE_HANDLE);
        // SAFETY: the device is alive, and has the extension.
        unsafe {
            let raw = vulkan.device.create_semaphore(
                &vk::SemaphoreCreateInfo::default().push_next(&mut export),
                None,
            );
            let mut this = Self {
                vulkan: vulkan.clone(),
                raw: raw.map_err(failed("vkCreateSemaphore"))?,
                exported: None,
            };
            this.exported = Some(vulkan.export_semaphore(this.raw)?);
            Ok(this)
        }
    }

    pub fn export(&self) -> Result<OsHandle> {
        duplicate(&self.exported)
    }

    fn import(&self, cuda: &Context) -> Result<ExternalSemaphore> {
        #[cfg(unix)]
        let handle = SemaphoreHandle::OpaqueFd(self.export()?);
        #[cfg(windows)]
        let handle = SemaphoreHandle::OpaqueWin32(self.export()?);
        // SAFETY: the handle is of a binary semaphore on the same GPU.
        unsafe { ExternalSemaphore::import(cuda, handle) }
    }
}

impl Drop for SharedSemaphore {
    fn drop(&mut self) {
        if refuse_forked_child().is_err() {
            return;
        }
        // SAFETY: we own it, and the device has finished with it.
        unsafe { self.vulkan.device.destroy_semaphore(self.raw, None) };
    }
}
