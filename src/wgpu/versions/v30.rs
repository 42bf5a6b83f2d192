//! CUDA with wgpu 30, which Bevy 0.20 and egui 0.38 use. Start at [`WgpuInterop`].

/// This module's name, for the examples in the code that all versions share.
macro_rules! this_module {
    () => {
        "wgpu_30"
    };
}

/// Writes a texture descriptor of wgpu's or of its hal's. This version has no fields of its own.
macro_rules! texture_descriptor {
    ($descriptor:expr) => {
        $descriptor
    };
}

#[allow(clippy::duplicate_mod, reason = "it is compiled once for each version")]
#[path = "../mod.rs"]
mod common;

/// The version of wgpu that this module works with.
pub use ::wgpu30 as wgpu;
pub use common::{WgpuInterop, WgpuObject, WgpuOptions};

use crate::error::{ErrorKind, Result};
use crate::util::contain_panic;
use common::{RESTING_STATE, refused_descriptor};
use wgpu::hal::api::Vulkan;

/// Checks a descriptor, and fills in the limits that it implies. wgpu's own `request_device` does
/// that, `create_device_from_hal` does not, and this version offers no call for it.
fn normalise(adapter: &wgpu::Adapter, desc: &mut wgpu::DeviceDescriptor<'_>) -> Result<()> {
    let allowed = adapter.limits();
    let mut webgpu_only = allowed.clone();
    webgpu_only.zero_native_only();
    // Such an adapter is of an instance with `STRICT_WEBGPU_COMPLIANCE`.
    if allowed == webgpu_only {
        desc.required_limits.zero_native_only();
    }
    let missing = desc.required_features - adapter.features();
    if !missing.is_empty() {
        let problem = format!("the adapter lacks the features {missing}");
        return Err(refused_descriptor(ErrorKind::Unsupported, problem));
    }
    let experimental = desc.required_features & wgpu::Features::all_experimental_mask();
    if !experimental.is_empty() && !desc.experimental_features.is_enabled() {
        let problem = format!("the features {experimental} are experimental");
        return Err(refused_descriptor(ErrorKind::Misuse, problem));
    }
    let mut result = Ok(());
    let refuse = |name, asked, allowed| {
        let problem = format!("the limit {name} is {asked}, and the adapter's is {allowed}");
        result = Err(refused_descriptor(ErrorKind::Unsupported, problem));
    };
    desc.required_limits
        .check_limits_with_fail_fn(&allowed, true, refuse);
    result
}

/// Whether a Vulkan device is lost or destroyed, so that wgpu submits nothing more.
///
/// This version tells that only to the application's callback. But a lost device makes no encoder.
fn is_lost(device: &wgpu::Device) -> bool {
    // SAFETY: neither the device nor the encoder is used.
    let is_lost = || unsafe {
        let is_vulkan = device.as_hal::<Vulkan>().is_some();
        let mut encoder = device.create_command_encoder(&Default::default());
        is_vulkan && encoder.as_hal_mut::<Vulkan, _, _>(|hal| hal.is_none())
    };
    // The application's error handler panics if this is the very call that runs out of memory.
    contain_panic(is_lost).unwrap_or(true)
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
    // SAFETY: the caller's promises are the same.
    unsafe { device.create_texture_from_hal::<Vulkan>(texture, desc, RESTING_STATE) }
}

/// This version cannot be made to forget a `StoreOp::Discard`.
///
/// # Safety
/// It asks nothing, but has the signature of the other versions'.
unsafe fn forget_discards(_: &wgpu::Texture) {}
