//! A Vulkan object that other APIs can import, and its import into CUDA.

use super::create::{Users, create_buffer, create_image};
use super::device::VulkanDevice;
use super::object::ObjectHandle;
use super::os_handles::{self, HandleSource, MEMORY_HANDLE_TYPE};
use super::{VulkanObject, failed};
use crate::driver::Context;
use crate::error::Result;
use crate::external::handle::OsHandle;
use crate::external::{ExternalMemory, ExternalMemoryDesc};
use crate::shared::{CudaObject, ObjectDesc};
use crate::sys::refuse_forked_child;
use ash::vk;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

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
    /// The buffer's address for kernels in the queue. It is 0 for an image, for a ring's slot, and on
    /// a device that runs no kernels.
    pub address: vk::DeviceAddress,
    memory: vk::DeviceMemory,
    handles: HandleSource,
}

impl ExportedObject {
    /// Makes an object with unspecified contents that is in no group, and CUDA's side of it. `cuda`
    /// is on the same GPU.
    pub fn shared_with(
        vulkan: &Arc<VulkanDevice>,
        cuda: &Context,
        desc: ObjectDesc,
    ) -> Result<(Self, CudaObject)> {
        vulkan.check_allocation_count(1)?;
        let users = match vulkan.kernels {
            Some(_) => Users::RendererAndItsKernels,
            None => Users::Renderer,
        };
        let exported = Self::new(vulkan, cuda, desc, users)?;
        let in_cuda = exported.import(cuda)?;
        Ok((exported, in_cuda))
    }

    /// Makes an object with unspecified contents. `cuda` is on the same GPU.
    pub(super) fn new(
        vulkan: &Arc<VulkanDevice>,
        cuda: &Context,
        desc: ObjectDesc,
        users: Users,
    ) -> Result<Self> {
        let gpu = cuda.device();
        let (handle, image_usage) = match desc {
            ObjectDesc::Buffer { bytes } => (
                create_buffer(vulkan, gpu, bytes, users)?,
                vk::ImageUsageFlags::empty(),
            ),
            ObjectDesc::Image(image) => create_image(vulkan, gpu, image, users)?,
        };
        vulkan.live_objects.fetch_add(1, Relaxed);
        // From here on, the drop cleans up after a failure.
        let mut this = Self {
            vulkan: vulkan.clone(),
            object: VulkanObject(handle),
            desc,
            image_usage,
            memory_size: 0,
            address: 0,
            memory: vk::DeviceMemory::null(),
            handles: HandleSource::default(),
        };
        let addressed = match (handle, users) {
            (ObjectHandle::Buffer(buffer), Users::RendererAndItsKernels) => Some(buffer),
            _ => None,
        };
        this.allocate_and_bind(addressed.is_some())?;
        if let Some((buffer, kernels)) = addressed.zip(vulkan.kernels.as_ref()) {
            let info = vk::BufferDeviceAddressInfo::default().buffer(buffer);
            // SAFETY: the buffer and its memory were made to have an address.
            this.address = unsafe { kernels.addresses.get_buffer_device_address(&info) };
        }
        Ok(this)
    }

    /// Gives the new object a dedicated, exportable allocation.
    fn allocate_and_bind(&mut self, has_address: bool) -> Result<()> {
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
        self.vulkan.check_allocation_size(requirements.size)?;
        let memory_type = self
            .vulkan
            .local_memory_type(requirements.memory_type_bits)?;
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(MEMORY_HANDLE_TYPE);
        let mut addressable =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut info = vk::MemoryAllocateInfo::default()
            .allocation_size(requirements.size)
            .memory_type_index(memory_type)
            .push_next(&mut export)
            .push_next(&mut dedicated);
        if has_address {
            info = info.push_next(&mut addressable);
        }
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
        // SAFETY: the memory is alive and exportable, and `handles` exports it no more often than
        // the system allows.
        let export = || unsafe { os_handles::export_memory(&self.vulkan, self.memory) };
        self.handles.next(export)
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
}

impl Drop for ExportedObject {
    fn drop(&mut self) {
        self.vulkan.live_objects.fetch_sub(1, Relaxed);
        if refuse_forked_child().is_err() {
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
