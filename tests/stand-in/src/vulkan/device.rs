//! Presents lavapipe's device as the stand-in's GPU, with semaphores that can be exported.

use super::{call, find_in_chain, slice};
use ash::{ext, khr, nvx, vk};
use std::ffi::{CStr, c_char};

/// Programs pick NVIDIA's adapter by this number.
const NVIDIA_VENDOR_ID: u32 = 0x10de;

/// What a device allows of allocations.
#[derive(Clone, Copy)]
pub struct AllocationLimits {
    max_size: u64,
    max_count: u32,
}

/// Makes the device report these limits. It does not enforce them, and nor need a real one.
#[unsafe(no_mangle)]
extern "C" fn stand_in_limit_vulkan_allocations(max_size: u64, max_count: u32) {
    crate::state::lock().vulkan.limits = Some(AllocationLimits {
        max_size,
        max_count,
    });
}

fn adjust(properties: &mut vk::PhysicalDeviceProperties) {
    properties.vendor_id = NVIDIA_VENDOR_ID;
    // With NVIDIA's values, wgpu packs the layers of an upload tightly.
    properties.limits.optimal_buffer_copy_offset_alignment = 1;
    properties.limits.optimal_buffer_copy_row_pitch_alignment = 1;
    if let Some(limits) = crate::state::lock().vulkan.limits {
        properties.limits.max_memory_allocation_count = limits.max_count;
    }
}

/// Whether a test has planned the failure of this query, which then finds nothing exportable.
fn denies_export(query: &'static str) -> bool {
    call(query, |_| Ok(())) != vk::Result::SUCCESS
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkGetPhysicalDeviceProperties(
    physical: vk::PhysicalDevice,
    properties: *mut vk::PhysicalDeviceProperties,
) {
    // SAFETY: the arguments are the caller's.
    unsafe {
        lavapipe!(PFN_vkGetPhysicalDeviceProperties)(physical, properties);
        adjust(&mut *properties);
    }
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkGetPhysicalDeviceProperties2(
    physical: vk::PhysicalDevice,
    properties: *mut vk::PhysicalDeviceProperties2<'_>,
) {
    // SAFETY: the arguments are the caller's, and the chain is there to be written.
    unsafe {
        lavapipe!(PFN_vkGetPhysicalDeviceProperties2)(physical, properties);
        adjust(&mut (*properties).properties);
        let chain = (*properties).p_next;
        if let Some(id) = find_in_chain::<vk::PhysicalDeviceIDProperties<'_>>(chain) {
            (*id).device_uuid = crate::device::UUID;
        }
        if let Some(core) = find_in_chain::<vk::PhysicalDeviceVulkan11Properties<'_>>(chain) {
            (*core).device_uuid = crate::device::UUID;
        }
        if let Some(reported) = find_in_chain::<vk::PhysicalDeviceMaintenance3Properties<'_>>(chain)
            && let Some(limits) = crate::state::lock().vulkan.limits
        {
            (*reported).max_memory_allocation_size = limits.max_size;
        }
    }
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkGetPhysicalDeviceExternalBufferProperties(
    physical: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceExternalBufferInfo<'_>,
    properties: *mut vk::ExternalBufferProperties<'_>,
) {
    // SAFETY: the arguments are the caller's.
    unsafe {
        lavapipe!(PFN_vkGetPhysicalDeviceExternalBufferProperties)(physical, info, properties);
        if denies_export("vkGetPhysicalDeviceExternalBufferProperties") {
            (*properties).external_memory_properties = Default::default();
        }
    }
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkGetPhysicalDeviceImageFormatProperties2(
    physical: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceImageFormatInfo2<'_>,
    properties: *mut vk::ImageFormatProperties2<'_>,
) -> vk::Result {
    // SAFETY: the arguments are the caller's, and the chain is there to be written.
    unsafe {
        let query = lavapipe!(PFN_vkGetPhysicalDeviceImageFormatProperties2);
        let result = query(physical, info, properties);
        let chain = (*properties).p_next;
        if let Some(export) = find_in_chain::<vk::ExternalImageFormatProperties<'_>>(chain)
            && denies_export("vkGetPhysicalDeviceImageFormatProperties2")
        {
            (*export).external_memory_properties = Default::default();
        }
        result
    }
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkGetPhysicalDeviceExternalSemaphoreProperties(
    _physical: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceExternalSemaphoreInfo<'_>,
    properties: *mut vk::ExternalSemaphoreProperties<'_>,
) {
    // SAFETY: the caller vouches for both pointers.
    let (info, properties) = unsafe { (&*info, &mut *properties) };
    let supported = info.handle_type & vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;
    properties.compatible_handle_types = supported;
    properties.export_from_imported_handle_types = Default::default();
    let is_denied = denies_export("vkGetPhysicalDeviceExternalSemaphoreProperties");
    properties.external_semaphore_features = if supported.is_empty() || is_denied {
        vk::ExternalSemaphoreFeatureFlags::empty()
    } else {
        vk::ExternalSemaphoreFeatureFlags::EXPORTABLE
            | vk::ExternalSemaphoreFeatureFlags::IMPORTABLE
    };
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkEnumerateDeviceExtensionProperties(
    physical: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    properties: *mut vk::ExtensionProperties,
) -> vk::Result {
    let mut extensions = Vec::new();
    // SAFETY: the second call has room for as many extensions as the first one counted.
    unsafe {
        let list = lavapipe!(PFN_vkEnumerateDeviceExtensionProperties);
        let mut listed = 0;
        _ = list(physical, layer, &mut listed, std::ptr::null_mut());
        extensions.resize(listed as usize, vk::ExtensionProperties::default());
        _ = list(physical, layer, &mut listed, extensions.as_mut_ptr());
    }
    let semaphores = khr::external_semaphore_fd::NAME;
    extensions.retain(|extension| extension.extension_name_as_c_str() != Ok(semaphores));
    let kernels_revision = crate::state::lock().vulkan.kernels.revision();
    for (name, revision) in [
        (semaphores, 1),
        (nvx::binary_import::NAME, kernels_revision),
        (nvx::image_view_handle::NAME, 3),
    ] {
        let added = vk::ExtensionProperties::default().spec_version(revision);
        extensions.push(added.extension_name(name).unwrap());
    }

    // SAFETY: unless `properties` is null, it has room for `count` extensions.
    unsafe {
        if properties.is_null() {
            *count = extensions.len() as u32;
            return vk::Result::SUCCESS;
        }
        let written = extensions.len().min(*count as usize);
        properties.copy_from(extensions.as_ptr(), written);
        *count = written as u32;
        if written < extensions.len() {
            return vk::Result::INCOMPLETE;
        }
    }
    vk::Result::SUCCESS
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkCreateDevice(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    device: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the arguments are the caller's, but for a list of C strings that outlives the call.
    call("vkCreateDevice", |state| unsafe {
        let info = *info;
        let requested = slice(
            info.pp_enabled_extension_names,
            info.enabled_extension_count,
        );
        let mut names = requested.to_vec();
        names.retain(|&name| CStr::from_ptr(name) != khr::external_semaphore_fd::NAME);
        let has_semaphores = names.len() < requested.len();
        let without_kernels = |&name: &*const c_char| {
            ![nvx::binary_import::NAME, nvx::image_view_handle::NAME]
                .contains(&CStr::from_ptr(name))
        };
        let has_kernels = !names.iter().all(without_kernels);
        names.retain(without_kernels);
        // Exportable memory is our own, which lavapipe imports by its address.
        names.push(ext::external_memory_host::NAME.as_ptr());

        let info = info.enabled_extension_names(&names);
        lavapipe!(PFN_vkCreateDevice)(physical, &info, allocator, device).result()?;
        for (devices, has_it) in [
            (&mut state.vulkan.devices_with_semaphores, has_semaphores),
            (&mut state.vulkan.kernels.devices, has_kernels),
        ] {
            // The handle may be that of an earlier device.
            devices.remove(&*device);
            devices.extend(has_it.then_some(*device));
        }
        Ok(())
    })
}
