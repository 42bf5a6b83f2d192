//! The rules that turn observations into findings.
//!
//! They read nothing but their arguments, so the tests can describe machines that are not at hand.

use super::observations::Observations;
use super::system::System;
use super::{Cause, Finding};
use crate::error::{Error, ErrorCode};
use crate::sys::window_system::GlStrings;

/// The oldest CUDA version, as major and minor, whose driver has all that the crate's core needs.
const OLDEST_DRIVER: (u32, u32) = (11, 4);

/// The last resort wherever CUDA runs but cannot share with GL.
const STAGING_CURE: &str = "connect with `Staging::Fallback`, which copies through host memory";

/// Words in a GL context's vendor or renderer, in lower case, that mean that it runs on the CPU.
const SOFTWARE_RENDERERS: &[&str] = &[
    "llvmpipe",
    "softpipe",
    "swrast",
    "swiftshader",
    "gdi generic",
    "basic render",
];

/// Such words for drivers that can run on NVIDIA's GPU, but are not NVIDIA's.
const OTHER_GL_DRIVERS: &[&str] = &["angle (", "zink", "d3d12", "nouveau"];

fn finding(cause: Cause, explanation: impl Into<String>, cure: impl Into<String>) -> Finding {
    let cure = cure.into();
    Finding {
        cause,
        explanation: explanation.into(),
        cure_without_staging: cure.clone(),
        cure,
    }
}

impl Finding {
    /// Offers staging as another cure, after `punctuation`.
    fn or_staging(self, punctuation: char) -> Self {
        Self {
            cure: format!("{}{punctuation} or {STAGING_CURE}", self.cure),
            ..self
        }
    }
}

/// Every problem that the observations show, the likeliest cause of a failure first.
pub(super) fn findings(seen: &Observations) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Err(error) = &seen.devices {
        findings.push(start_failure(seen, error));
    }
    let version = match seen.version {
        Some((major, minor)) => format!("CUDA {major}.{minor}"),
        None => "an unknown CUDA version".into(),
    };
    if seen.version.is_some_and(|version| version < OLDEST_DRIVER) {
        findings.push(finding(
            Cause::DriverTooOld,
            format!("The driver is for {version}"),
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
        findings.push(finding(
            Cause::PtxTooNew,
            format!("A module's PTX was newer than the driver, which is for {version}"),
            "Update the driver, or compile with a toolkit no newer than that",
        ));
    }
    findings
}

/// The driver's code for an error, or the whole message if it has none.
fn code_or_message(error: &Error) -> String {
    match error.code() {
        Some(code) => code.to_string(),
        None => error.to_string(),
    }
}

/// Why the driver did not load or start, given the error with which that failed.
fn start_failure(seen: &Observations, error: &Error) -> Finding {
    let Observations {
        system, library, ..
    } = seen;
    let cannot_start = |why: &str, cure: &str| {
        let code = code_or_message(error);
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

/// Why CUDA does not share with the current GL context, given the error with which it refused.
fn sharing_failure(system: &System, gl: &GlStrings, error: &Error) -> Vec<Finding> {
    if system.is_wsl {
        let explanation = format!(
            "Under WSL2, OpenGL (`{}`) runs on Direct3D, and CUDA cannot share with it",
            gl.renderer
        );
        let cure = "Run on Windows or Linux itself";
        return vec![finding(Cause::Wsl, explanation, cure).or_staging(',')];
    }
    if gl.vendor.starts_with("NVIDIA") {
        return vec![nvidia_gl_refused(system, gl, error).or_staging(',')];
    }
    let mut findings = vec![gl_is_not_nvidias(system, gl).or_staging(';')];
    findings.extend(nvidia_gl_is_missing(system, gl));
    findings
}

/// Why CUDA refuses a context of NVIDIA's own GL driver.
fn nvidia_gl_refused(system: &System, gl: &GlStrings, error: &Error) -> Finding {
    let renderer = &gl.renderer;
    match system.variable("CUDA_VISIBLE_DEVICES") {
        Some(list) => finding(
            Cause::HiddenDevice,
            format!(
                "OpenGL runs on `{renderer}`, which CUDA_VISIBLE_DEVICES={list} appears to hide \
                 from CUDA"
            ),
            "Unset it, create the GL context on a GPU that it lists",
        ),
        None => finding(
            Cause::SharingRefused,
            format!(
                "CUDA refuses the GL context on `{renderer}` ({})",
                code_or_message(error)
            ),
            "Use a local display or EGL, do not mix EGL and GLX in one process, check that GL and \
             CUDA are of one driver version",
        ),
    }
}

/// What GL runs on in place of NVIDIA's driver, and how to choose that driver.
fn gl_is_not_nvidias(system: &System, gl: &GlStrings) -> Finding {
    let renderer = &gl.renderer;
    let description = format!("{} {renderer}", gl.vendor).to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| description.contains(word));
    let runs = |how: &str| {
        format!("OpenGL runs {how} (`{renderer}`), and CUDA shares only with NVIDIA's own")
    };
    let choose_nvidia = if system.is_windows {
        "Export `NvOptimusEnablement` with the value 1 from the executable, or give it high \
         performance in Windows' graphics settings"
    } else if system.variable("LIBGL_ALWAYS_SOFTWARE").is_some() {
        "Unset LIBGL_ALWAYS_SOFTWARE"
    } else {
        "Run with __NV_PRIME_RENDER_OFFLOAD=1 __GLX_VENDOR_LIBRARY_NAME=nvidia, or pick NVIDIA's \
         EGL device"
    };
    if mentions(SOFTWARE_RENDERERS) {
        finding(Cause::SoftwareGl, runs("in software"), choose_nvidia)
    } else if mentions(OTHER_GL_DRIVERS) {
        finding(
            Cause::OtherGlDriver,
            runs("through another driver than NVIDIA's"),
            "Create the context with NVIDIA's own EGL, GLX or WGL",
        )
    } else {
        finding(
            Cause::OtherGpu,
            runs("on an integrated or another vendor's GPU"),
            choose_nvidia,
        )
    }
}

/// What keeps a program from choosing NVIDIA's GL driver at all, if anything does.
fn nvidia_gl_is_missing(system: &System, gl: &GlStrings) -> Option<Finding> {
    if system.lacks_graphics_libraries {
        let cure = if system.is_container {
            "Start the container with NVIDIA_DRIVER_CAPABILITIES=graphics,compute,utility"
        } else {
            "Install the graphics part of the driver, such as the package libnvidia-gl"
        };
        Some(finding(
            Cause::NoGraphicsLibraries,
            "NVIDIA's GL libraries are not installed beside its CUDA library",
            cure,
        ))
    } else if system.lacks_egl_vendor_file && gl.is_egl {
        Some(finding(
            Cause::NoEglVendorFile,
            "EGL has no vendor file that names NVIDIA's driver",
            "Create /usr/share/glvnd/egl_vendor.d/10_nvidia.json with \
             {\"file_format_version\":\"1.0.0\",\"ICD\":{\"library_path\":\"libEGL_nvidia.so.0\"}}",
        ))
    } else {
        None
    }
}

#[cfg(test)]
mod tests;
