//! Machines on which Vulkan or wgpu cannot reach CUDA's GPU.

use super::*;
use crate::diagnosis::vulkan::{ListedDevice, VulkanDevices};

fn device(name: &str, is_cudas: bool) -> ListedDevice {
    ListedDevice {
        name: name.into(),
        is_nvidias: name.contains("NVIDIA"),
        is_discrete: name.contains("NVIDIA"),
        is_cudas,
    }
}

fn machine(vulkan: VulkanDevices, system: System) -> Observations {
    Observations {
        vulkan: Some(vulkan),
        system,
        ..healthy()
    }
}

fn listing(name: &str, system: System) -> Observations {
    machine(VulkanDevices::Listed(vec![device(name, false)]), system)
}

fn laptop(system: System) -> Observations {
    let devices = vec![device("Intel Xe", false), device("NVIDIA RTX A2000", true)];
    machine(VulkanDevices::Listed(devices), system)
}

#[test]
fn a_laptop_that_lists_cudas_gpu_is_sound() {
    let seen = laptop(installed());
    let line = "Vulkan devices: Intel Xe, NVIDIA RTX A2000 (CUDA's)\n";
    assert!(seen.to_string().contains(line), "{seen}");
    expect(seen, &[]);
}

#[test]
fn a_missing_loader() {
    let seen = machine(VulkanDevices::NoLoader("no file".into()), installed());
    expect(seen, &[(Cause::NoVulkanLoader, "libvulkan1")]);
}

#[test]
fn each_reason_for_a_missing_driver_has_its_cure() {
    let beside_cuda = System {
        vulkan_driver_file: Some("/opt/nvidia_icd.json".into()),
        ..installed()
    };
    for (system, cure) in [
        (
            installed(),
            "Create /usr/share/vulkan/icd.d/nvidia_icd.json",
        ),
        (beside_cuda, "VK_DRIVER_FILES=/opt/nvidia_icd.json"),
        (
            with_variable("VK_ICD_FILENAMES", "lvp.json"),
            "Unset VK_ICD_FILENAMES",
        ),
    ] {
        let no_driver = VulkanDevices::NoInstance(ash::vk::Result::ERROR_INCOMPATIBLE_DRIVER);
        expect(
            machine(no_driver, system.clone()),
            &[(Cause::NoVulkanDevice, cure)],
        );
        expect(
            listing("llvmpipe", system),
            &[(Cause::NoVulkanDevice, cure)],
        );
    }
}

#[test]
fn a_container_without_graphics_has_one_cure_for_both_apis() {
    let system = in_a_container(without(&[NVIDIA_EGL, NVIDIA_GLX]));
    let cure = "NVIDIA_DRIVER_CAPABILITIES=graphics";
    expect(
        listing("llvmpipe", system),
        &[
            (Cause::NoGraphicsLibraries, cure),
            (Cause::NoVulkanDevice, cure),
        ],
    );
}

#[test]
fn an_nvidia_gpu_that_is_not_cudas() {
    let hidden = || with_variable("CUDA_VISIBLE_DEVICES", "1");
    expect(
        listing("NVIDIA T4", hidden()),
        &[(Cause::HiddenDevice, "`NVIDIA T4`")],
    );
    expect(
        listing("NVIDIA T4 (NVK TU104)", hidden()),
        &[(Cause::NoVulkanDevice, "Mesa's")],
    );
    expect(
        listing("NVIDIA T4", installed()),
        &[(Cause::NoVulkanDevice, "MIG")],
    );
}

#[test]
fn wsl_is_reported_once() {
    let system = System {
        is_wsl: true,
        ..System::default()
    };
    expect(listing("llvmpipe", system), &[(Cause::Wsl, "WSL2")]);
}

#[test]
fn vulkan_is_not_blamed_while_cuda_does_not_start() {
    let seen = Observations {
        vulkan: Some(VulkanDevices::Listed(Vec::new())),
        ..failed_start(ErrorCode::STUB_LIBRARY)
    };
    expect(seen, &[(Cause::DriverCannotStart, "stub")]);
}

#[cfg(any_wgpu)]
#[test]
fn only_a_variable_that_misleads_wgpu_is_reported() {
    for (name, harmless, misleading) in [
        ("WGPU_BACKEND", "gl, Vulkan", "dx12,gl"),
        ("WGPU_ADAPTER_NAME", "rtx", "Intel"),
        ("WGPU_POWER_PREF", "high", "low"),
    ] {
        expect(laptop(with_variable(name, harmless)), &[]);
        let words = format!("{name}={misleading}");
        expect(
            laptop(with_variable(name, misleading)),
            &[(Cause::OtherWgpuAdapter, &words)],
        );
    }
}
