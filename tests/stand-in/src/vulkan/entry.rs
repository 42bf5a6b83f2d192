//! The functions through which the Vulkan loader finds all the others.

use super::lavapipe::{self, Function};
use super::{device, kernels, memory, queue, semaphore};
use ash::vk;
use std::ffi::{CStr, c_char};

/// The last version of the loader's interface that needs no more exports than those here.
const INTERFACE_VERSION: u32 = 5;

/// Lists the functions that replace lavapipe's, and checks each one against Vulkan's type for it.
macro_rules! replacements {
    ($($module:ident::$name:ident: $type:ident,)*) => {
        fn replacement(name: &str) -> Option<Function> {
            match name {
                // SAFETY: the loader turns the pointer back into this type before it calls it.
                $(stringify!($name) => Some(unsafe {
                    std::mem::transmute::<vk::$type, Function>($module::$name)
                }),)*
                _ => None,
            }
        }
    };
}

replacements! {
    self::vkGetDeviceProcAddr: PFN_vkGetDeviceProcAddr,
    device::vkGetPhysicalDeviceProperties: PFN_vkGetPhysicalDeviceProperties,
    device::vkGetPhysicalDeviceProperties2: PFN_vkGetPhysicalDeviceProperties2,
    device::vkGetPhysicalDeviceExternalSemaphoreProperties:
        PFN_vkGetPhysicalDeviceExternalSemaphoreProperties,
    device::vkGetPhysicalDeviceExternalBufferProperties:
        PFN_vkGetPhysicalDeviceExternalBufferProperties,
    device::vkGetPhysicalDeviceImageFormatProperties2:
        PFN_vkGetPhysicalDeviceImageFormatProperties2,
    device::vkEnumerateDeviceExtensionProperties: PFN_vkEnumerateDeviceExtensionProperties,
    device::vkCreateDevice: PFN_vkCreateDevice,
    kernels::vkCreateCuModuleNVX: PFN_vkCreateCuModuleNVX,
    kernels::vkCreateCuFunctionNVX: PFN_vkCreateCuFunctionNVX,
    kernels::vkDestroyCuModuleNVX: PFN_vkDestroyCuModuleNVX,
    kernels::vkDestroyCuFunctionNVX: PFN_vkDestroyCuFunctionNVX,
    kernels::vkCmdCuLaunchKernelNVX: PFN_vkCmdCuLaunchKernelNVX,
    kernels::vkGetImageViewHandleNVX: PFN_vkGetImageViewHandleNVX,
    kernels::vkCreateImageView: PFN_vkCreateImageView,
    kernels::vkDestroyImageView: PFN_vkDestroyImageView,
    kernels::vkGetBufferDeviceAddress: PFN_vkGetBufferDeviceAddress,
    memory::vkAllocateMemory: PFN_vkAllocateMemory,
    memory::vkFreeMemory: PFN_vkFreeMemory,
    memory::vkGetMemoryFd: PFN_vkGetMemoryFdKHR,
    memory::vkCreateImage: PFN_vkCreateImage,
    memory::vkBindBufferMemory: PFN_vkBindBufferMemory,
    memory::vkBindImageMemory: PFN_vkBindImageMemory,
    semaphore::vkCreateSemaphore: PFN_vkCreateSemaphore,
    semaphore::vkDestroySemaphore: PFN_vkDestroySemaphore,
    semaphore::vkGetSemaphoreFd: PFN_vkGetSemaphoreFdKHR,
    semaphore::vkImportSemaphoreFd: PFN_vkImportSemaphoreFdKHR,
    semaphore::vkSignalSemaphore: PFN_vkSignalSemaphore,
    queue::vkBeginCommandBuffer: PFN_vkBeginCommandBuffer,
    queue::vkCmdPipelineBarrier: PFN_vkCmdPipelineBarrier,
    queue::vkQueueSubmit: PFN_vkQueueSubmit,
    queue::vkQueueWaitIdle: PFN_vkQueueWaitIdle,
    queue::vkDeviceWaitIdle: PFN_vkDeviceWaitIdle,
    queue::vkWaitForFences: PFN_vkWaitForFences,
    queue::vkWaitSemaphores: PFN_vkWaitSemaphores,
}

/// Chooses the answer to a request for a function, given lavapipe's. A function that lavapipe
/// withholds, as it does when its extension is not enabled, is withheld here too.
fn choose(name: &CStr, lavapipes: vk::PFN_vkVoidFunction) -> vk::PFN_vkVoidFunction {
    // An extension's function and its later core version are one function.
    let name = name.to_str().ok()?.trim_end_matches("KHR");
    lavapipe::remember(name, lavapipes);
    lavapipes.and(replacement(name).or(lavapipes))
}

/// # Safety
/// As Vulkan requires for this call.
#[unsafe(no_mangle)]
unsafe extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(
    version: &mut u32,
) -> vk::Result {
    type Negotiate = unsafe extern "system" fn(&mut u32) -> vk::Result;
    *version = INTERFACE_VERSION.min(*version);
    // SAFETY: the type is the one in `vk_icd.h`.
    unsafe {
        match lavapipe::symbol::<Negotiate>("vk_icdNegotiateLoaderICDInterfaceVersion") {
            Some(negotiate) => negotiate(version),
            None => vk::Result::ERROR_INCOMPATIBLE_DRIVER,
        }
    }
}

/// # Safety
/// As Vulkan requires for this call.
#[unsafe(no_mangle)]
unsafe extern "system" fn vk_icdGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the type is the one in `vk_icd.h`, and the loader passes a C string.
    unsafe {
        let find = lavapipe::symbol::<vk::PFN_vkGetInstanceProcAddr>("vk_icdGetInstanceProcAddr")?;
        choose(CStr::from_ptr(name), find(instance, name))
    }
}

/// # Safety
/// As Vulkan requires for this call.
unsafe extern "system" fn vkGetDeviceProcAddr(
    device: vk::Device,
    raw_name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a C string.
    let name = unsafe { CStr::from_ptr(raw_name) };
    if name == c"vkGetSemaphoreFdKHR" || name == c"vkImportSemaphoreFdKHR" {
        let state = crate::state::lock();
        let is_enabled = state.vulkan.devices_with_semaphores.contains(&device);
        return replacement(name.to_str().ok()?.trim_end_matches("KHR")).filter(|_| is_enabled);
    }
    if let Some(name) = name.to_str().ok().filter(|name| name.ends_with("NVX")) {
        let kernels = &crate::state::lock().vulkan.kernels;
        return replacement(name).filter(|_| kernels.devices.contains(&device));
    }
    // SAFETY: the arguments are the caller's.
    let lavapipes = unsafe { lavapipe!(PFN_vkGetDeviceProcAddr)(device, raw_name) };
    choose(name, lavapipes)
}
