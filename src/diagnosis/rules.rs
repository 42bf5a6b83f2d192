//! From observations to findings.

use super::observations::Observations;
use super::system::System;
use super::{Cause, Finding};
use crate::error::{Error, ErrorCode};
use crate::sys::window_system::GlStrings;

const OLDEST_DRIVER: (u32, u32) = (11, 4);
pub(super) const OR_STAGE: &str =
    "connect with `Staging::Fallback`, which copies through host memory";

fn finding(cause: Cause, explanation: impl Into<String>, cure: impl Into<String>) -> Finding {
    Finding {
        cause,
        explanation: explanation.into(),
        cure: cure.into(),
    }
}

pub(super) fn findings(seen: &Observations) -> Vec<Finding> {
    let mut findings = Vec::from_iter(
        seen.devices
            .as_ref()
            .err()
            .map(|error| start_failure(seen, error)),
    );
    let version = seen
        .version
        .map_or("an unknown CUDA version".into(), |(major, minor)| {
            format!("CUDA {major}.{minor}")
        });
    if seen.version.is_some_and(|version| version < OLDEST_DRIVER) {
        let explanation = format!("The driver is for {version}");
        findings.push(finding(
            Cause::DriverTooOld,
            explanation,
            "Update it to release 470, for CUDA 11.4, or later",
        ));
    }
    if let Some(code) = seen.kernel_fault {
        findings.push(finding(
            Cause::KernelFault,
            format!("The driver has reported {code}"),
            code.advice().unwrap_or_default(),
        ));
    }
    if let (Some(gl), Some(error)) = (&seen.gl, &seen.sharing_error) {
        findings.extend(sharing_failure(&seen.system, gl, error));
    }
    if seen.ptx_too_new {
        let explanation =
            format!("A module's PTX was newer than the driver, which is for {version}");
        findings.push(finding(
            Cause::PtxTooNew,
            explanation,
            "Update the driver, or compile with a toolkit no newer than that",
        ));
    }
    findings
}

fn start_failure(seen: &Observations, error: &Error) -> Finding {
    let (system, library) = (&seen.system, &seen.library);
    let cannot_start = |why: &str, cure: &str| {
        let code = error
            .code()
            .map_or_else(|| error.to_string(), |code| code.to_string());
        finding(
            Cause::DriverCannotStart,
            format!("The driver `{library}` loads, but cannot start with {code}{why}"),
            cure,
        )
    };
    match (error, error.code(), system.variable("CUDA_VISIBLE_DEVICES")) {
        (Error::Forked, ..) => finding(
            Cause::Forked,
            "This process was forked after CUDA was loaded",
            "Fork before the first CUDA call, or start the child with exec",
        ),
        (Error::DriverNotFound { reason, .. }, ..) => {
            let cure = if system
                .variable("CUDA_INTEROP_DRIVER")
                .is_some_and(|name| !name.is_empty())
            {
                "Point CUDA_INTEROP_DRIVER at the driver library, or unset it"
            } else if system.is_wsl {
                "Under WSL2, install NVIDIA's driver in Windows, not in Linux, and keep \
                 /usr/lib/wsl/lib on the library path"
            } else if system.is_container {
                "Install NVIDIA's driver on the host, and start the container with `--gpus all -e \
                 NVIDIA_DRIVER_CAPABILITIES=all`"
            } else {
                "Install NVIDIA's driver (the CUDA toolkit is not needed), or name its library in \
                 CUDA_INTEROP_DRIVER"
            };
            finding(
                Cause::NoDriver,
                format!("The CUDA driver `{library}` does not load: {reason}"),
                cure,
            )
        }
        (Error::MissingSymbol { symbol, .. }, ..) => finding(
            Cause::DriverTooOld,
            format!("`{library}` has no `{symbol}`"),
            "Check that it is NVIDIA's driver library, and update it",
        ),
        (_, Some(ErrorCode::NO_DEVICE), Some(list)) => finding(
            Cause::HiddenDevice,
            format!("CUDA_VISIBLE_DEVICES is `{list}`, which leaves CUDA no GPU"),
            "Unset it, or list a GPU that `nvidia-smi -L` shows",
        ),
        (_, Some(ErrorCode::NO_DEVICE), None) => cannot_start(
            ": it finds no GPU",
            "Check that `nvidia-smi` lists one; a container needs `--gpus all`",
        ),
        (_, Some(ErrorCode::STUB_LIBRARY), _) => cannot_start(
            ": it is the CUDA toolkit's link stub",
            "Take the `stubs` folder off the library path, and install NVIDIA's driver",
        ),
        (
            _,
            Some(ErrorCode::SYSTEM_DRIVER_MISMATCH | ErrorCode::COMPAT_NOT_SUPPORTED_ON_DEVICE),
            _,
        ) => cannot_start(
            ": it does not match the kernel module",
            "Reboot after a driver update, and take any `cuda/compat` folder off the library path",
        ),
        _ => cannot_start(
            "",
            "Check that `nvidia-smi` works; after a suspend, reload the `nvidia_uvm` module, or \
             reboot",
        ),
    }
}

fn sharing_failure(system: &System, gl: &GlStrings, error: &Error) -> Vec<Finding> {
    let (renderer, text) = (
        &gl.renderer,
        format!("{} {}", gl.vendor, gl.renderer).to_lowercase(),
    );
    let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
    if system.is_wsl {
        let explanation = format!(
            "Under WSL2, OpenGL (`{renderer}`) runs on Direct3D, and CUDA cannot share with it"
        );
        return vec![finding(
            Cause::Wsl,
            explanation,
            format!("Run on Windows or Linux itself, or {OR_STAGE}"),
        )];
    }
    if gl.vendor.starts_with("NVIDIA") {
        return vec![match system.variable("CUDA_VISIBLE_DEVICES") {
            Some(list) => finding(
                Cause::HiddenDevice,
                format!(
                    "OpenGL runs on `{renderer}`, which CUDA_VISIBLE_DEVICES={list} appears to \
                     hide from CUDA"
                ),
                format!("Unset it, create the GL context on a GPU that it lists, or {OR_STAGE}"),
            ),
            None => finding(
                Cause::SharingRefused,
                format!(
                    "CUDA refuses the GL context on `{renderer}` ({})",
                    error
                        .code()
                        .map_or_else(|| error.to_string(), |code| code.to_string())
                ),
                format!(
                    "Use a local display or EGL, do not mix EGL and GLX in one process, check \
                     that GL and CUDA are of one driver version, or {OR_STAGE}"
                ),
            ),
        }];
    }
    let choose_nvidia = if system.is_windows {
        "Export `NvOptimusEnablement` with the value 1 from the executable, or give it high \
         performance in Windows' graphics settings"
    } else if system.variable("LIBGL_ALWAYS_SOFTWARE").is_some() {
        "Unset LIBGL_ALWAYS_SOFTWARE"
    } else {
        "Run with __NV_PRIME_RENDER_OFFLOAD=1 __GLX_VENDOR_LIBRARY_NAME=nvidia, or pick NVIDIA's \
         EGL device"
    };
    let (cause, runs, cure) = if mentions(&[
        "llvmpipe",
        "softpipe",
        "swrast",
        "swiftshader",
        "gdi generic",
        "basic render",
    ]) {
        (Cause::SoftwareGl, "in software", choose_nvidia)
    } else if mentions(&["angle (", "zink", "d3d12", "nouveau"]) {
        (
            Cause::OtherGlDriver,
            "through another driver than NVIDIA's",
            "Create the context with NVIDIA's own EGL, GLX or WGL",
        )
    } else {
        (
            Cause::OtherGpu,
            "on an integrated or another vendor's GPU",
            choose_nvidia,
        )
    };
    let mut findings = Vec::new();
    if system.lacks_graphics_libraries {
        let cure = if system.is_container {
            "Start the container with NVIDIA_DRIVER_CAPABILITIES=graphics,compute,utility"
        } else {
            "Install the graphics part of the driver, such as the package libnvidia-gl"
        };
        findings.push(finding(
            Cause::NoGraphicsLibraries,
            "NVIDIA's GL libraries are not installed beside its CUDA library",
            cure,
        ));
    } else if system.lacks_egl_vendor_file && gl.is_egl {
        findings.push(finding(
            Cause::NoEglVendorFile,
            "EGL has no vendor file that names NVIDIA's driver",
            "Create /usr/share/glvnd/egl_vendor.d/10_nvidia.json with \
             {\"file_format_version\":\"1.0.0\",\"ICD\":{\"library_path\":\"libEGL_nvidia.so.0\"}}",
        ));
    }
    let explanation =
        format!("OpenGL runs {runs} (`{renderer}`), and CUDA shares only with NVIDIA's own");
    findings.insert(
        0,
        finding(cause, explanation, format!("{cure}; or {OR_STAGE}")),
    );
    findings
}

#[cfg(test)]
mod tests;
