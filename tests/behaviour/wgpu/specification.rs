//! The crate's device behaves as wgpu's own does.

use super::version::{WgpuInterop, nvidia_adapter, wgpu};
use crate::harness::prelude::*;

tests! {
    [Vulkan]
        the_device_has_the_features_and_limits_of_wgpus_own;
}

fn the_device_has_the_features_and_limits_of_wgpus_own() -> Fallible {
    let uneven = wgpu::Limits {
        max_storage_buffers_per_shader_stage: 1,
        max_storage_textures_per_shader_stage: 2,
        ..wgpu::Limits::default()
    };
    for required_limits in [wgpu::Limits::downlevel_webgl2_defaults(), uneven] {
        let desc = wgpu::DeviceDescriptor {
            required_limits,
            ..Default::default()
        };
        for extra in [
            wgpu::InstanceFlags::empty(),
            wgpu::InstanceFlags::STRICT_WEBGPU_COMPLIANCE,
        ] {
            let mut settings = wgpu::InstanceDescriptor::new_without_display_handle();
            settings.backends = wgpu::Backends::VULKAN;
            settings.flags |= extra;
            let instance = wgpu::Instance::new(settings);
            let (own, _) = pollster::block_on(nvidia_adapter(&instance)?.request_device(&desc))?;
            let (ours, _) = WgpuInterop::request_device(&nvidia_adapter(&instance)?, &desc)?;
            assert_eq!(ours.features(), own.features());
            assert_eq!(ours.limits(), own.limits());
        }
    }
    Ok(())
}
