//! A Vulkan object that other APIs can import, and its import into CUDA.

use super::create::{create_buffer, create_image};
use super::device::VulkanDevice;
use super::object::ObjectHandle;
use super::os_handles::{self, MEMORY_HANDLE_TYPE, SEMAPHORE_HANDLE_TYPE, duplicate};
use super::{VulkanObject, failed};
use crate::driver::Context;
use crate::error::Result;
use crate::external::handle::OsHandle;
use crate::external::{ExternalMemory, ExternalMemoryDesc, ExternalSemaphore};
use crate::shared::{CudaObject, ObjectDesc};
use crate::sys::refuse_forked_child;
use ash::vk;
use std::sync::Arc;

/// A buffer or an image, in exportable memory of its own.
///
/// Its drop does not wait, so its holder drops it only when the device has finished with it.
pub(crate) struct ExportedObject {
    vulkan: Arc<VulkanDevice>,
    pub object: VulkanObject,
    pub desc: ObjectDesc,
    /// What an image may be used for. It is empty for a buffer.
    pub image_usage: vk::ImageUsageFlags,
    /// The size of the allocation, which an importer must be told.
    pub memory_size: u64,
    memory: vk::DeviceMemory,
    /// Whether the drop destroys the object and its memory.
    is_owned: bool,
    /// This is `None` only while the object is being made.
    exported: Option<OsHandle>,
}

impl ExportedObject {
    /// Makes an object with unspecified contents. `cuda` is on the same GPU.
    pub(super) fn new(
        vulkan: &Arc<VulkanDevice>,
        cuda: &Context,
        desc: ObjectDesc,
    ) -> Result<Self> {
        let gpu = cuda.device();
        let (handle, image_usage) = match desc {
            ObjectDesc::Buffer { bytes } => (
                create_buffer(vulkan, gpu, bytes)?,
                vk::ImageUsageFlags::empty(),
            ),
            ObjectDesc::Image(image) => create_image(vulkan, gpu, image)?,
        };
        // From here on, the drop cleans up after a failure.
        let mut this = Self {
            vulkan: vulkan.clone(),
            object: VulkanObject(handle),
            desc,
            image_usage,
            memory_size: 0,
            memory: vk::DeviceMemory::null(),
            is_owned: true,
            exported: None,
        };
        this.allocate_and_bind()?;
        // SAFETY: the memory is new, and exportable.
        this.exported = Some(unsafe { os_handles::export_memory(vulkan, this.memory)? });
        Ok(this)
    }

    /// Gives the new object a dedicated, exportable allocation.
    fn allocate_and_bind(&mut self) -> Result<()> {
        let device = &self.vulkan.device;
        let mut dedicated = vk::MemoryDedicatedAllocateInfo::default();
        // SAFETY: the object is alive.
        let requirements = unsafe {
            match self.object.0 {
                ObjectHandle::Buffer(buffer) => {
                    dedicated.buffer = buffer;
                    device.get_buffer_memory_requirements(buffer)
                }
                ObjectHandle::Image(image, _) => {
                    dedicated.image = image;
                    device.get_image_memory_requirements(image)
                }
            }
        };
        let memory_type = self
            .vulkan
            .local_memory_type(requirements.memory_type_bits)?;
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(MEMORY_HANDLE_TYPE);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(requirements.size)
            .memory_type_index(memory_type)
            .push_next(&mut export)
            .push_next(&mut dedicated);
        // SAFETY: the allocation is made for the object, by its requirements.
        let allocated = unsafe { device.allocate_memory(&info, None) };
        self.memory = allocated.map_err(failed("vkAllocateMemory"))?;
        self.memory_size = requirements.size;
        // SAFETY: the object has no memory yet, and this was made for it.
        unsafe {
            match self.object.0 {
                ObjectHandle::Buffer(buffer) => device
                    .bind_buffer_memory(buffer, self.memory, 0)
                    .map_err(failed("vkBindBufferMemory")),
                ObjectHandle::Image(image, _) => device
                    .bind_image_memory(image, self.memory, 0)
                    .map_err(failed("vkBindImageMemory")),
            }
        }
    }

    /// A handle to its memory, for one importer.
    pub fn os_handle(&self) -> Result<OsHandle> {
        duplicate(self.exported.as_ref().expect("`new` has exported it"))
    }

    /// Makes CUDA's side of the object. `cuda` is on the same GPU.
    pub(super) fn import(&self, cuda: &Context) -> Result<CudaObject> {
        let handle = os_handles::MEMORY_FOR_CUDA(self.os_handle()?);
        let memory = ExternalMemoryDesc::new(handle, self.memory_size as usize).dedicated();
        let is_render_target = self
            .image_usage
            .contains(vk::ImageUsageFlags::COLOR_ATTACHMENT);
        // SAFETY: this describes the allocation and its one object, whose uses the hand-overs
        // order.
        unsafe {
            let memory = ExternalMemory::import(cuda, memory)?;
            CudaObject::import(&memory, self.desc, is_render_target)
        }
    }

    /// Leaves the destruction of the object, and of its memory, to the caller.
    #[cfg(any_wgpu)]
    pub fn disown(&mut self) -> vk::DeviceMemory {
        self.is_owned = false;
        self.memory
    }
}

impl Drop for ExportedObject {
    fn drop(&mut self) {
        if !self.is_owned || refuse_forked_child().is_err() {
            return;
        }
        let device = &self.vulkan.device;
        // SAFETY: `self` owns both, and the device has finished with them. Freeing null memory does
        // nothing.
        unsafe {
            match self.object.0 {
                ObjectHandle::Buffer(buffer) => device.destroy_buffer(buffer, None),
                ObjectHandle::Image(image, _) => device.destroy_image(image, None),
            }
            device.free_memory(self.memory, None);
        }
    }
}

/// An exportable binary semaphore. Like an [`ExportedObject`], it is dropped only when it is not in
/// use.
pub(crate) struct ExportedSemaphore {
    vulkan: Arc<VulkanDevice>,
    pub raw: vk::Semaphore,
    /// This is `None` only while the semaphore is being made.
    exported: Option<OsHandle>,
}

impl ExportedSemaphore {
    /// Makes a semaphore on a device that can export them.
    pub(super) fn new(vulkan: &Arc<VulkanDevice>) -> Result<Self> {
        let mut export =
            vk::ExportSemaphoreCreateInfo::default().handle_types(SEMAPHORE_HANDLE_TYPE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut export);
        // SAFETY: the device is alive, and has the extension.
        let created = unsafe { vulkan.device.create_semaphore(&info, None) };
        let mut this = Self {
            raw: created.map_err(failed("vkCreateSemaphore"))?,
            vulkan: vulkan.clone(),
            exported: None,
        };
        // SAFETY: the semaphore is new, and exportable.
        this.exported = Some(unsafe { os_handles::export_semaphore(vulkan, this.raw)? });
        Ok(this)
    }

    /// A handle to it, for one importer.
    pub fn os_handle(&self) -> Result<OsHandle> {
        duplicate(self.exported.as_ref().expect("`new` has exported it"))
    }

    /// Makes CUDA's side of the semaphore. `cuda` is on the same GPU.
    pub(super) fn import(&self, cuda: &Context) -> Result<ExternalSemaphore> {
        let handle = os_handles::SEMAPHORE_FOR_CUDA(self.os_handle()?);
        // SAFETY: the handle is of a binary semaphore on the same GPU.
        unsafe { ExternalSemaphore::import(cuda, handle) }
    }
}

impl Drop for ExportedSemaphore {
    fn drop(&mut self) {
        if refuse_forked_child().is_err() {
            return;
        }
        // SAFETY: `self` owns it, and the device has finished with it.
        unsafe { self.vulkan.device.destroy_semaphore(self.raw, None) };
    }
}
