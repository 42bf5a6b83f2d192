//! `diagnose` finds what keeps Vulkan and wgpu from CUDA's GPU.

use crate::harness::prelude::*;

tests! {
    [Vulkan, Process(&[])]
        cudas_gpu_is_listed;
    [Vulkan, Process(&[("VK_LOADER_DRIVERS_SELECT", "none"), ("VK_DRIVER_FILES", "none.json")])]
        a_variable_that_hides_the_driver;
    [Vulkan, Process(&[("WGPU_BACKEND", "gl")])]
        #[cfg(any_wgpu)] a_variable_that_picks_another_back_end;
}

fn cudas_gpu_is_listed() -> Fallible {
    let diagnosis = diagnose();
    assert_eq!(diagnosis.findings(), []);
    assert_mentions(
        &diagnosis.to_string(),
        &["Vulkan devices: ", "(CUDA's)", "No problem"],
    );
    Ok(())
}

/// Asserts that the last finding has this cause and these words.
fn assert_last_finding(cause: Cause, words: &[&str]) -> Fallible {
    let diagnosis = diagnose();
    let finding = diagnosis.findings().last().ok_or("nothing was found")?;
    assert_eq!(finding.cause(), cause, "{diagnosis}");
    assert_mentions(&finding.to_string(), words);
    Ok(())
}

fn a_variable_that_hides_the_driver() -> Fallible {
    assert_last_finding(Cause::NoVulkanDevice, &["Unset VK_DRIVER_FILES"])
}

#[cfg(any_wgpu)]
fn a_variable_that_picks_another_back_end() -> Fallible {
    assert_last_finding(
        Cause::OtherWgpuAdapter,
        &["WGPU_BACKEND=gl", "request_adapter"],
    )
}
