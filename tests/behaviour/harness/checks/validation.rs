//! The validation layer is really on, and an error that it finds fails the test that caused it.

use crate::harness::case::run_watched;
use crate::harness::prelude::*;
use ash::vk;
use support::vulkan::Vulkan;

tests! {
    [Validation, Vulkan]
        an_error_fails_its_test,
        #[cfg(feature = "wgpu-31")] an_error_on_a_wgpu_device_fails_its_test;
}

/// Creates a semaphore with a flag that Vulkan reserves. That breaks a rule, and harms no driver.
fn break_a_rule(device: &ash::Device) -> Fallible {
    let info = vk::SemaphoreCreateInfo::default().flags(vk::SemaphoreCreateFlags::from_raw(1));
    // SAFETY: no flag of a semaphore has a meaning, so drivers do not read them.
    unsafe { device.destroy_semaphore(device.create_semaphore(&info, None)?, None) };
    Ok(())
}

#[track_caller]
fn assert_caught(test: impl FnOnce() -> Fallible) {
    let failure = run_watched(test).expect_err("the error went unnoticed");
    assert_mentions(
        &failure.to_string(),
        &["VUID-VkSemaphoreCreateInfo-flags-zerobitmask"],
    );
}

/// The instance does not ask for the layer, just as the one that the crate opens for GL rings.
fn an_error_fails_its_test() -> Fallible {
    assert_caught(|| {
        break_a_rule(&Vulkan::new()?.device)?;
        // A later instance opens the log anew, which must not lose the error.
        Vulkan::new().map(drop)
    });
    run_watched(|| Vulkan::new().map(drop))
}

#[cfg(feature = "wgpu-31")]
fn an_error_on_a_wgpu_device_fails_its_test() -> Fallible {
    assert_caught(|| {
        let wgpu = support::wgpu::Wgpu::new()?;
        // SAFETY: the device is not destroyed through this handle.
        let device = unsafe { wgpu.device.as_hal::<wgpu::hal::api::Vulkan>() };
        break_a_rule(device.ok_or("the device is not Vulkan's")?.raw_device())
    });
    Ok(())
}
