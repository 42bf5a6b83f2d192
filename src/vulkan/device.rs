//! A Vulkan device that can export memory, and the CUDA device that is the same GPU.

use super::KernelFunctions;
use super::os_handles::{
    EXPORT_MEMORY_COMMAND, EXPORT_SEMAPHORE_COMMAND, MEMORY_EXTENSION, SEMAPHORE_EXTENSION,
    SEMAPHORE_HANDLE_TYPE,
};
use crate::driver::Device;
use crate::error::{Error, ErrorKind, Result};
use ash::vk;
use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// The handles and functions of a device that is the application's, wgpu's or an `Exporter`'s.
///
/// It destroys nothing. Whoever holds one keeps the device and its instance alive.
pub(crate) struct VulkanDevice {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    /// The family of the one queue that uses the shared objects.
    pub queue_family: u32,
    /// Whether it can export semaphores too.
    pub has_semaphores: bool,
    /// The functions that run a kernel in its queue, if it has them.
    pub kernels: Option<KernelFunctions>,
    /// The bytes that each buffer gets after its end, for a renderer that needs them.
    pub buffer_padding: u64,
    /// The number of exported objects, each of which is one allocation.
    pub(super) live_objects: AtomicUsize,
    /// The number of samplers that have been made for kernels in the queue.
    pub live_samplers: AtomicUsize,
}

impl VulkanDevice {
    /// Wraps a device that can export memory.
    ///
    /// # Safety
    /// The handles belong together, are for Vulkan 1.1 or later, and outlive the result.
    pub unsafe fn new(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        device: &ash::Device,
        queue_family: u32,
    ) -> Result<Self> {
        // Vulkan does not tell which extensions are enabled, but a device has no command of one
        // that is not.
        let has_command = |name: &CStr| {
            // SAFETY: the caller vouches for the handles, and the name ends in NUL.
            unsafe { instance.get_device_proc_addr(device.handle(), name.as_ptr()) }.is_some()
        };
        if !has_command(EXPORT_MEMORY_COMMAND) {
            return Err(missing_extension(MEMORY_EXTENSION));
        }
        let mut vulkan = Self {
            instance: instance.clone(),
            physical,
            device: device.clone(),
            queue_family,
            has_semaphores: has_command(EXPORT_SEMAPHORE_COMMAND),
            // SAFETY: the caller vouches for the handles.
            kernels: unsafe { KernelFunctions::load(instance, physical, device, queue_family) },
            buffer_padding: 0,
            live_objects: AtomicUsize::new(0),
            live_samplers: AtomicUsize::new(0),
        };
        vulkan.has_semaphores &= vulkan.can_export_semaphores();
        Ok(vulkan)
    }

    /// Whether the GPU can export the kind of semaphore that CUDA imports. The extension alone does
    /// not promise that.
    fn can_export_semaphores(&self) -> bool {
        let info =
            vk::PhysicalDeviceExternalSemaphoreInfo::default().handle_type(SEMAPHORE_HANDLE_TYPE);
        let mut properties = vk::ExternalSemaphoreProperties::default();
        // SAFETY: the handles are alive.
        unsafe {
            self.instance
                .get_physical_device_external_semaphore_properties(
                    self.physical,
                    &info,
                    &mut properties,
                )
        };
        properties
            .external_semaphore_features
            .contains(vk::ExternalSemaphoreFeatureFlags::EXPORTABLE)
    }

    /// Fails unless it can export semaphores.
    pub(super) fn require_semaphores(&self) -> Result<()> {
        if self.has_semaphores {
            Ok(())
        } else if self.can_export_semaphores() {
            Err(missing_extension(SEMAPHORE_EXTENSION))
        } else {
            Err(Error::unsupported(
                "the Vulkan device cannot export semaphores. Use NVIDIA's own driver",
            ))
        }
    }

    /// Fails if one allocation cannot have this size. Vulkan need not refuse it by itself.
    pub(super) fn check_allocation_size(&self, bytes: u64) -> Result<()> {
        let mut limits = vk::PhysicalDeviceMaintenance3Properties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
        // SAFETY: the handles are alive.
        unsafe {
            self.instance
                .get_physical_device_properties2(self.physical, &mut properties)
        };
        if bytes > limits.max_memory_allocation_size {
            return Err(Error::TooLarge {
                what: format!("a Vulkan allocation of {bytes} bytes"),
                limit: limits.max_memory_allocation_size as usize,
            });
        }
        Ok(())
    }

    /// Fails if `more` allocations would exceed the number that the device allows, which is
    /// undefined. The application's own count too, but cannot be seen from here.
    pub(super) fn check_allocation_count(&self, more: usize) -> Result<()> {
        // SAFETY: the handles are alive.
        let properties = unsafe { self.instance.get_physical_device_properties(self.physical) };
        let limit = properties.limits.max_memory_allocation_count as usize;
        let live = self.live_objects.load(Relaxed);
        if live.saturating_add(more) > limit {
            let reason = format!(
                "each shared object, in each slot of a ring, takes an allocation. The device allows \
                 {limit}, others hold {live}, and this call needs {more}"
            );
            return Err(Error::graphics(
                "allocating a shared object",
                ErrorKind::OutOfHandles,
                reason,
            ));
        }
        Ok(())
    }

    /// The first type of memory on the GPU itself among those whose bits are set in `allowed`.
    pub(super) fn local_memory_type(&self, allowed: u32) -> Result<u32> {
        // SAFETY: the handles are alive.
        let memory = unsafe {
            self.instance
                .get_physical_device_memory_properties(self.physical)
        };
        for (index, memory_type) in (0..).zip(memory.memory_types_as_slice()) {
            let is_local = memory_type
                .property_flags
                .contains(vk::MemoryPropertyFlags::DEVICE_LOCAL);
            if is_local && allowed & (1 << index) != 0 {
                return Ok(index);
            }
        }
        Err(Error::unsupported(
            "the Vulkan device has no local memory that it can export. Use NVIDIA's own driver",
        ))
    }
}

/// The identifiers by which CUDA and GL know the same GPU and driver.
///
/// # Safety
/// `physical` is of `instance`, which is for Vulkan 1.1 or later.
pub(super) unsafe fn identifiers(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
) -> vk::PhysicalDeviceIDProperties<'static> {
    let mut id = vk::PhysicalDeviceIDProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut id);
    // SAFETY: the caller vouches for the handles.
    unsafe { instance.get_physical_device_properties2(physical, &mut properties) };
    id
}

/// The CUDA device that is the same GPU as `physical`.
///
/// # Safety
/// As for [`identifiers`].
pub(crate) unsafe fn cuda_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
) -> Result<Device> {
    // SAFETY: the caller vouches for the handles.
    let uuid = unsafe { identifiers(instance, physical) }.device_uuid;
    for device in Device::all()? {
        if device.uuid()? == uuid {
            return Ok(device);
        }
    }
    // SAFETY: as above.
    let properties = unsafe { instance.get_physical_device_properties(physical) };
    Err(Error::unsupported(format!(
        "the Vulkan device {:?} is none of CUDA's. Pick NVIDIA's adapter, and check that \
         CUDA_VISIBLE_DEVICES does not hide it",
        properties.device_name_as_c_str().unwrap_or_default()
    )))
}

fn missing_extension(extension: &CStr) -> Error {
    Error::unsupported(format!(
        "the Vulkan device lacks {extension:?}. Enable `VulkanInterop::DEVICE_EXTENSIONS` when \
         you create it"
    ))
}
