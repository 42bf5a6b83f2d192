//! Why CUDA does not share with GL, or could not if a context were made.

use super::{code_or_message, finding};
use crate::diagnosis::observations::Observations;
use crate::diagnosis::system::{EglVendors, NVIDIA_EGL, NVIDIA_GLX, System, is_release};
use crate::diagnosis::{Cause, Finding};
use crate::error::{Error, ErrorCode};
use crate::sys::window_system::GlStrings;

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

/// Why CUDA does not share with the current GL context, given the error with which it refused.
pub(super) fn sharing_failure(seen: &Observations, gl: &GlStrings, error: &Error) -> Vec<Finding> {
    let system = &seen.system;
    if system.is_wsl {
        return vec![under_wsl(&format!("OpenGL (`{}`)", gl.renderer))];
    }
    if gl.vendor.starts_with("NVIDIA") {
        return vec![nvidia_gl_refused(seen, gl, error).or_staging(',')];
    }
    let library = if gl.is_egl { NVIDIA_EGL } else { NVIDIA_GLX };
    let obstacle = missing_libraries(system, &[library]).or_else(|| {
        let vendors = system.egl_vendors.as_ref().filter(|_| gl.is_egl)?;
        missing_vendor_file(vendors)
    });
    let wrong_gl = gl_is_not_nvidias(system, gl, obstacle.is_some());
    let mut findings = vec![wrong_gl.or_staging(';')];
    findings.extend(obstacle);
    findings
}

/// What would keep a context from NVIDIA's driver. Often it is also why none is current.
pub(super) fn obstacle_without_context(system: &System) -> Option<Finding> {
    if system.is_wsl {
        return Some(under_wsl("OpenGL"));
    }
    missing_libraries(system, &[NVIDIA_EGL, NVIDIA_GLX]).or_else(|| {
        let vendors = system.egl_vendors.as_ref()?;
        // Only beside NVIDIA's own installation is it known that its file should be there.
        let is_evidence = system.installation.is_some() || !vendors.has_any;
        missing_vendor_file(vendors).filter(|_| is_evidence)
    })
}

pub(super) fn under_wsl(api: &str) -> Finding {
    let explanation = format!("Under WSL2, {api} runs on Direct3D, and CUDA cannot share with it");
    finding(Cause::Wsl, explanation, "Run on Windows or Linux itself").or_staging(',')
}

/// Why CUDA refuses a context of NVIDIA's own GL driver.
fn nvidia_gl_refused(seen: &Observations, gl: &GlStrings, error: &Error) -> Finding {
    let renderer = &gl.renderer;
    let system = &seen.system;
    let installation = system.installation.as_ref();
    let visible = seen.devices.as_ref().map_or(0, Vec::len);
    let sees_every_gpu = installation.is_some_and(|it| it.gpus <= visible);
    if let Some(list) = system.variable("CUDA_VISIBLE_DEVICES")
        && !sees_every_gpu
    {
        return finding(
            Cause::HiddenDevice,
            format!(
                "OpenGL runs on `{renderer}`, which CUDA_VISIBLE_DEVICES={list} appears to hide \
                 from CUDA"
            ),
            "Unset it, create the GL context on a GPU that it lists",
        );
    }

    let gl_release = gl.version.split_whitespace().find(|word| is_release(word));
    let releases = gl_release.zip(installation.map(|it| it.release.as_str()));
    let cure = match releases {
        Some((of_gl, of_cuda)) if of_gl != of_cuda => format!(
            "GL is of release {of_gl} and CUDA of {of_cuda}: load both from one installation of \
             the driver"
        ),
        _ if system.is_windows => "Run GL on a GPU that CUDA lists".into(),
        // Once it has shared under EGL, the driver refuses a context of GLX with this code.
        _ if error.code() == Some(ErrorCode::INVALID_GRAPHICS_CONTEXT) => {
            "Keep to one of EGL and GLX in the whole process".into()
        }
        _ if gl.is_egl => "Create the context on the EGL device of a GPU that CUDA lists".into(),
        _ => "Use a display of this machine, on a GPU that CUDA lists, or EGL".into(),
    };
    let code = code_or_message(error);
    finding(
        Cause::SharingRefused,
        format!("CUDA refuses the GL context on `{renderer}` ({code})"),
        cure,
    )
}

/// What GL runs on in place of NVIDIA's driver, and how to choose that driver. While something
/// keeps it out of reach, no choice helps.
fn gl_is_not_nvidias(system: &System, gl: &GlStrings, is_out_of_reach: bool) -> Finding {
    let renderer = &gl.renderer;
    let description = format!("{} {renderer}", gl.vendor).to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| description.contains(word));
    let (cause, how) = if mentions(SOFTWARE_RENDERERS) {
        (Cause::SoftwareGl, "in software")
    } else if mentions(OTHER_GL_DRIVERS) {
        (Cause::OtherGlDriver, "through another driver than NVIDIA's")
    } else {
        (Cause::OtherGpu, "on an integrated or another vendor's GPU")
    };
    let cure = if is_out_of_reach {
        "Mend the next problem, which keeps GL from NVIDIA's driver"
    } else {
        how_to_choose_nvidia(system, gl, cause)
    };
    finding(
        cause,
        format!("OpenGL runs {how} (`{renderer}`), and CUDA shares only with NVIDIA's own"),
        cure,
    )
}

fn how_to_choose_nvidia(system: &System, gl: &GlStrings, cause: Cause) -> &'static str {
    let is_on = |name| {
        let value = system.variable(name).unwrap_or_default().to_lowercase();
        !["", "0", "n", "no", "f", "false"].contains(&value.as_str())
    };
    let glx_vendor = system.variable("__GLX_VENDOR_LIBRARY_NAME");
    match cause {
        Cause::OtherGlDriver if is_on("MESA_LOADER_DRIVER_OVERRIDE") => {
            "Unset MESA_LOADER_DRIVER_OVERRIDE, and create the context with NVIDIA's own EGL or GLX"
        }
        Cause::OtherGlDriver => "Create the context with NVIDIA's own EGL, GLX or WGL",
        Cause::SoftwareGl if system.is_windows => {
            "Remove any opengl32.dll beside the program, and use a GPU in WDDM mode; under Remote \
             Desktop, enable hardware graphics"
        }
        _ if system.is_windows => {
            "Export `NvOptimusEnablement` with the value 1 from the executable, or give it high \
             performance in Windows' graphics settings"
        }
        Cause::SoftwareGl if is_on("LIBGL_ALWAYS_SOFTWARE") => "Unset LIBGL_ALWAYS_SOFTWARE",
        _ if gl.is_egl && is_on("__NV_PRIME_RENDER_OFFLOAD") => "Pick NVIDIA's EGL device",
        _ if gl.is_egl => {
            "Pick NVIDIA's EGL device, or for a window run with __NV_PRIME_RENDER_OFFLOAD=1"
        }
        _ if glx_vendor == Some("nvidia") && is_on("__NV_PRIME_RENDER_OFFLOAD") => {
            "NVIDIA's GLX has been asked for, but does not serve this display: use one whose X \
             server runs NVIDIA's driver, or pick NVIDIA's EGL device"
        }
        _ => {
            "Run with __NV_PRIME_RENDER_OFFLOAD=1 __GLX_VENDOR_LIBRARY_NAME=nvidia, or pick \
             NVIDIA's EGL device"
        }
    }
}

/// Reports those of the `needed` GL libraries that are not installed.
pub(super) fn missing_libraries(system: &System, needed: &[&str]) -> Option<Finding> {
    let mut missing = system.installation.as_ref()?.missing_libraries.clone();
    missing.retain(|library| needed.contains(library));
    if missing.is_empty() {
        return None;
    }
    let capabilities = system.variable("NVIDIA_DRIVER_CAPABILITIES");
    let asks_for_graphics =
        capabilities.is_some_and(|list| list.split(',').any(|it| matches!(it, "graphics" | "all")));
    let cure = match (system.is_container, asks_for_graphics) {
        (true, false) => {
            "Start the container with NVIDIA_DRIVER_CAPABILITIES=graphics,compute,utility"
        }
        (true, true) => {
            "The container asks for graphics, so install that part of the driver on the host, such \
             as the package libnvidia-gl"
        }
        (false, _) => "Install the graphics part of the driver, such as the package libnvidia-gl",
    };
    Some(finding(
        Cause::NoGraphicsLibraries,
        format!(
            "NVIDIA's CUDA library is installed, but its GL is not: there is no {}",
            missing.join(" and no ")
        ),
        cure,
    ))
}

/// Reports that no vendor file leads EGL to NVIDIA's driver, if none does.
fn missing_vendor_file(vendors: &EglVendors) -> Option<Finding> {
    const CREATE: &str = "/usr/share/glvnd/egl_vendor.d/10_nvidia.json with {\"file_format_version\
                          \":\"1.0.0\",\"ICD\":{\"library_path\":\"libEGL_nvidia.so.0\"}}";
    if vendors.has_nvidias {
        return None;
    }
    let place = match vendors.variable {
        Some(variable) => format!(" where {variable} has it look"),
        None => String::new(),
    };
    let explanation = if vendors.has_any {
        format!("EGL finds no vendor file for NVIDIA's driver{place}, so it cannot use that driver")
    } else {
        format!("EGL finds no vendor file{place}, so no EGL context can be created")
    };
    let cure = match (&vendors.installed, vendors.variable) {
        (Some(file), _) => format!("Run with __EGL_VENDOR_LIBRARY_FILENAMES={file}"),
        (None, Some(variable)) => format!("Unset {variable}, and create {CREATE}"),
        (None, None) => format!("Create {CREATE}"),
    };
    Some(finding(Cause::NoEglVendorFile, explanation, cure))
}
