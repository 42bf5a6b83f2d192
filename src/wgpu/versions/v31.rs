//! CUDA with wgpu 31. Start at [`WgpuInterop`].

/// This module's name, for the examples in the code that all versions share.
macro_rules! this_module {
    () => {
        "wgpu_31"
    };
}

/// Writes a texture descriptor of wgpu's or of its hal's, with the fields that only this version has.
macro_rules! texture_descriptor {
    ($($name:ident)::+ { $($fields:tt)* }) => {
        $($name)::+ { texture_binding_view_dimension: None, $($fields)* }
    };
}

#[allow(clippy::duplicate_mod, reason = "it is compiled once for each version")]
#[path = "../mod.rs"]
mod common;

/// The version of wgpu that this module works with.
pub use ::wgpu;
pub use common::{WgpuInterop, WgpuObject, WgpuOptions};

use crate::error::{ErrorKind, Result};
use common::{RESTING_STATE, not_vulkan, refused_descriptor};
use std::borrow::Cow;
use wgpu::hal::api::Vulkan;
use wgpu::wgc::instance::RequestDeviceError;

/// Checks a descriptor, and fills in the features and limits that it implies. wgpu's own
/// `request_device` does that, and `create_device_from_hal` does not.
fn normalise(adapter: &wgpu::Adapter, desc: &mut wgpu::DeviceDescriptor<'_>) -> Result<()> {
    let mut normalised = desc.map_label(|label| label.map(Cow::Borrowed));
    let core = adapter.as_core().ok_or_else(not_vulkan)?;
    if let Err(error) = core.validate_device_descriptor(&mut normalised) {
        let kind = match error {
            RequestDeviceError::ExperimentalFeaturesNotEnabled(_) => ErrorKind::Misuse,
            _ => ErrorKind::Unsupported,
        };
        return Err(refused_descriptor(kind, error));
    }
    desc.required_features = normalised.required_features;
    desc.required_limits = normalised.required_limits;
    Ok(())
}

/// Whether the device is lost or destroyed, so that wgpu submits nothing more.
fn is_lost(device: &wgpu::Device) -> bool {
    device.as_core().is_some_and(|core| !core.is_valid())
}

/// Wraps a texture of the Vulkan back end.
///
/// # Safety
/// It is of this device and descriptor. Before wgpu uses it, it is zeroed and in the resting state.
unsafe fn texture_from_hal(
    device: &wgpu::Device,
    texture: wgpu::hal::vulkan::Texture,
    desc: &wgpu::TextureDescriptor<'_>,
) -> wgpu::Texture {
    // Otherwise wgpu would clear the texture at its first read.
    let is_initialised = true;
    // SAFETY: the caller's promises are the same.
    unsafe {
        device.create_texture_from_hal::<Vulkan>(texture, desc, RESTING_STATE, is_initialised)
    }
}

/// Has wgpu forget a `StoreOp::Discard`. It would clear the texture at its next read, and with it
/// CUDA's frame. As it cannot clear one that it has not made, it would lose the device instead.
///
/// # Safety
/// All of the texture has been written at some time.
unsafe fn forget_discards(texture: &wgpu::Texture) {
    // SAFETY: the caller's promise is the same.
    unsafe { texture.mark_externally_initialized() };
}
