//! Why CUDA could not share with Vulkan, or with the adapter that wgpu would pick.

use super::{finding, sharing};
use crate::diagnosis::system::{NVIDIA_GLX, System, VULKAN_DRIVER_VARIABLES};
use crate::diagnosis::vulkan::{ListedDevice, VulkanDevices};
use crate::diagnosis::{Cause, Finding};

/// What keeps Vulkan or wgpu from CUDA's GPU, on a machine where CUDA starts.
pub(super) fn obstacle(vulkan: &VulkanDevices, system: &System) -> Option<Finding> {
    if vulkan.listed().iter().any(|device| device.is_cudas) {
        return other_wgpu_adapter(vulkan.listed(), system).filter(|_| cfg!(any_wgpu));
    }
    if system.is_wsl {
        return Some(sharing::under_wsl("Vulkan"));
    }
    if let VulkanDevices::NoLoader(_) = vulkan {
        let cure = match system.is_windows {
            true => "Install NVIDIA's driver again, which brings vulkan-1.dll",
            false => "Install it, as the package libvulkan1 or vulkan-loader",
        };
        let explanation = "Vulkan's loader is missing, so neither Vulkan nor wgpu can share";
        return Some(finding(Cause::NoVulkanLoader, explanation, cure));
    }
    if let Some(device) = vulkan.listed().iter().find(|device| device.is_nvidias) {
        return Some(nvidia_gpu_is_not_cudas(device, system));
    }
    // NVIDIA's Vulkan driver is in the same file as its GLX.
    let missing = sharing::missing_libraries(system, &[NVIDIA_GLX]);
    let cure = match missing {
        Some(missing) => missing.cure,
        None => how_to_load_nvidias_driver(system),
    };
    let explanation = format!("Vulkan does not list CUDA's GPU. It finds: {vulkan}");
    Some(finding(Cause::NoVulkanDevice, explanation, cure))
}

fn nvidia_gpu_is_not_cudas(device: &ListedDevice, system: &System) -> Finding {
    let name = &device.name;
    let cure = match system.variable("CUDA_VISIBLE_DEVICES") {
        _ if name.contains("NVK") => "That is Mesa's driver: use NVIDIA's own for Vulkan too",
        Some(list) => {
            return finding(
                Cause::HiddenDevice,
                format!(
                    "Vulkan lists `{name}`, which CUDA_VISIBLE_DEVICES={list} appears to hide from \
                     CUDA"
                ),
                "Unset it, or list that GPU in it",
            );
        }
        None => "Give CUDA a whole GPU that can draw, in neither MIG nor TCC mode",
    };
    let explanation = format!("Vulkan lists `{name}`, but none of CUDA's GPUs");
    finding(Cause::NoVulkanDevice, explanation, cure)
}

fn how_to_load_nvidias_driver(system: &System) -> String {
    const CREATE: &str = "Create /usr/share/vulkan/icd.d/nvidia_icd.json with \
                          {\"file_format_version\":\"1.0.0\",\"ICD\":{\"library_path\":\
                          \"libGLX_nvidia.so.0\",\"api_version\":\"1.3.0\"}}";
    let is_set = |name: &&str| system.variable(name).is_some();
    if let Some(variable) = VULKAN_DRIVER_VARIABLES.into_iter().find(is_set) {
        return format!("Unset {variable}, or have it admit NVIDIA's driver");
    }
    match &system.vulkan_driver_file {
        _ if system.is_windows => "Use a GPU in WDDM mode, with NVIDIA's whole driver".into(),
        Some(file) => format!(
            "Run with VK_DRIVER_FILES={file}. NVIDIA's driver also needs libEGL.so.1 and \
             libXext.so.6"
        ),
        None => CREATE.into(),
    }
}

/// Reports a variable that leads Bevy, eframe and other programs that obey wgpu's variables away
/// from CUDA's GPU.
fn other_wgpu_adapter(devices: &[ListedDevice], system: &System) -> Option<Finding> {
    let names_vulkan = |list: &str| {
        list.split(',')
            .any(|it| matches!(it.trim(), "vulkan" | "vk"))
    };
    let names_cudas_gpu = |part: &str| {
        let mut cudas = devices.iter().filter(|device| device.is_cudas);
        cudas.any(|device| device.name.to_lowercase().contains(part))
    };
    let has_weaker_gpu = devices.iter().any(|it| !it.is_cudas && !it.is_discrete);
    let (name, value) = system.variables.iter().find(|(name, value)| {
        let value = value.to_lowercase();
        match *name {
            "WGPU_BACKEND" => !names_vulkan(&value),
            "WGPU_ADAPTER_NAME" => !names_cudas_gpu(&value),
            "WGPU_POWER_PREF" => value == "low" && has_weaker_gpu,
            _ => false,
        }
    })?;
    let explanation = format!(
        "{name}={value} may lead wgpu to another adapter than CUDA's GPU on Vulkan, which alone \
         can share"
    );
    let cure = "Unset it, pick the adapter with `WgpuInterop::request_adapter`";
    Some(finding(Cause::OtherWgpuAdapter, explanation, cure).or_staging(','))
}
