//! The Vulkan extensions that the crate adds to a device of wgpu's.

use super::{WgpuInterop, wgpu};
use crate::vulkan::{KERNEL_EXTENSIONS, SEMAPHORE_EXTENSION, find_in_chain, supports_kernels};
use ash::{ext, khr, vk};
use std::cell::Cell;
use wgpu::hal::vulkan::CreateDeviceCallbackArgs;

impl WgpuInterop {
    /// Adds what [`request_device`](Self::request_device) does to a device that a framework opens
    /// on `adapter`. Call it from the callback of `open_with_callback`, which Bevy offers as
    /// `RawVulkanInitSettings::add_create_device_callback`.
    ///
    /// It removes nothing, and adds only what the adapter supports, as that callback must. It enables
    /// `bufferDeviceAddress`, so it should come after any other callback that does.
    pub fn enable_extensions(
        arguments: &mut CreateDeviceCallbackArgs<'_, '_, '_>,
        adapter: &wgpu::hal::vulkan::Adapter,
    ) {
        let capabilities = adapter.physical_device_capabilities();
        if !capabilities.supports_extension(SEMAPHORE_EXTENSION) {
            return;
        }
        let instance = adapter.shared_instance().raw_instance();
        // SAFETY: both handles are the adapter's.
        let has_kernels = unsafe { supports_kernels(instance, adapter.raw_physical_device()) };
        let has = |name| arguments.extensions.contains(&name);
        // Vulkan forbids this older extension beside the one that kernels need.
        let wants_kernels = has_kernels && !has(ext::buffer_device_address::NAME);
        // For ray tracing, wgpu enables the feature by itself, after this callback.
        if wants_kernels && !has(khr::acceleration_structure::NAME) {
            // SAFETY: these arguments exist only inside the callback, whose caller has promised that
            // they stay valid, and opens the device on this thread as soon as it returns.
            unsafe { enable_buffer_addresses(arguments.create_info) };
        }
        let for_kernels = KERNEL_EXTENSIONS.into_iter().filter(|_| wants_kernels);
        for name in for_kernels.chain([SEMAPHORE_EXTENSION]) {
            if !arguments.extensions.contains(&name) {
                arguments.extensions.push(name);
            }
        }
    }
}

/// Turns on the feature `bufferDeviceAddress`, in the structure of the chain that has it or else in a
/// new one. Vulkan forbids two.
///
/// # Safety
/// The chain is valid and writable. The device is created on this thread, before any other is.
unsafe fn enable_buffer_addresses(info: &mut vk::DeviceCreateInfo<'_>) {
    type Addresses = vk::PhysicalDeviceBufferDeviceAddressFeatures<'static>;
    thread_local! {
        /// The new structure has to outlive the callback, which can lend it no memory.
        static FEATURES: Cell<Addresses> = Cell::default();
    }
    // SAFETY: the caller vouches for the chain.
    unsafe {
        if let Some(features) = find_in_chain::<Addresses>(info.p_next) {
            (*features).buffer_device_address = vk::TRUE;
            return;
        }
        if let Some(core) = find_in_chain::<vk::PhysicalDeviceVulkan12Features<'_>>(info.p_next) {
            (*core).buffer_device_address = vk::TRUE;
            return;
        }
    }
    FEATURES.set(Addresses {
        p_next: info.p_next.cast_mut(),
        buffer_device_address: vk::TRUE,
        ..Default::default()
    });
    info.p_next = FEATURES.with(Cell::as_ptr).cast();
}
