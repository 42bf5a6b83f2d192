//! Each test describes a machine, and checks what the rules find on it.

use super::*;
use crate::diagnosis::system::{EglVendors, Installation, NVIDIA_EGL, NVIDIA_GLX, System};
use crate::error::ErrorCode;
use crate::sys::window_system::GlStrings;

#[cfg(feature = "vulkan")]
mod vulkan;

const RELEASE: &str = "580.65.06";

fn healthy() -> Observations {
    Observations {
        library: "libcuda.so.1".into(),
        version: Some((13, 0)),
        devices: Ok(vec!["NVIDIA RTX A2000".into()]),
        gl: None,
        sharing_error: None,
        #[cfg(feature = "vulkan")]
        vulkan: None,
        kernel_fault: None,
        ptx_too_new: false,
        system: System::default(),
    }
}

fn failed_start(code: ErrorCode) -> Observations {
    Observations {
        devices: Err(Error::driver("cuInit", code)),
        ..healthy()
    }
}

/// A machine on which CUDA starts, but does not share with this GL context.
fn refused(vendor: &str, renderer: &str, system: System) -> Observations {
    let gl = GlStrings {
        vendor: vendor.into(),
        renderer: renderer.into(),
        version: "4.6".into(),
        is_egl: true,
    };
    let error = Error::driver("cuGLGetDevices_v2", ErrorCode::UNKNOWN);
    Observations {
        gl: Some(gl),
        sharing_error: Some(error),
        system,
        ..healthy()
    }
}

fn with_variable(name: &'static str, value: &str) -> System {
    System {
        variables: vec![(name, value.into())],
        ..System::default()
    }
}

/// Linux with one GPU, and the whole of NVIDIA's driver.
fn installed() -> System {
    System {
        kernel_module: Some(RELEASE.into()),
        installation: Some(Installation {
            release: RELEASE.into(),
            gpus: 1,
            ..Installation::default()
        }),
        egl_vendors: Some(EglVendors {
            has_any: true,
            has_nvidias: true,
            ..EglVendors::default()
        }),
        ..System::default()
    }
}

fn with_installation(change: impl FnOnce(&mut Installation)) -> System {
    let mut system = installed();
    change(system.installation.as_mut().unwrap());
    system
}

fn without(libraries: &[&'static str]) -> System {
    with_installation(|it| it.missing_libraries = libraries.into())
}

fn with_vendors(vendors: EglVendors) -> System {
    System {
        egl_vendors: Some(vendors),
        ..installed()
    }
}

fn in_a_container(system: System) -> System {
    System {
        is_container: true,
        ..system
    }
}

/// Checks that the findings have these causes, in this order, and that each has the given words.
#[track_caller]
fn expect(seen: Observations, expected: &[(Cause, &str)]) {
    let found = findings(&seen);
    let fits = |(finding, (cause, words)): (&Finding, &(Cause, &str))| {
        finding.cause == *cause && finding.to_string().contains(words)
    };
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(fits),
        "{found:#?}"
    );
}

#[test]
fn a_healthy_system_has_no_findings() {
    expect(healthy(), &[]);
}

#[test]
fn a_missing_driver_gets_the_cure_for_its_surroundings() {
    let devices = Err(Error::DriverNotFound {
        library: "libcuda.so.1".into(),
        reason: "no such file".into(),
        advice: None,
    });
    for (system, cure) in [
        (System::default(), "Install NVIDIA's driver"),
        (
            System {
                is_wsl: true,
                ..System::default()
            },
            "/usr/lib/wsl/lib",
        ),
        (
            System {
                is_container: true,
                ..System::default()
            },
            "--gpus all",
        ),
        (with_variable("CUDA_INTEROP_DRIVER", "typo.so"), "unset it"),
    ] {
        expect(
            Observations {
                devices: devices.clone(),
                system,
                ..healthy()
            },
            &[(Cause::NoDriver, cure)],
        );
    }
}

#[test]
fn a_driver_that_cannot_start_is_explained_by_its_code() {
    expect(
        failed_start(ErrorCode::STUB_LIBRARY),
        &[(Cause::DriverCannotStart, "link stub")],
    );
    expect(
        failed_start(ErrorCode::SYSTEM_DRIVER_MISMATCH),
        &[(Cause::DriverCannotStart, "Reboot")],
    );
    expect(
        failed_start(ErrorCode::NO_DEVICE),
        &[(Cause::DriverCannotStart, "finds no GPU")],
    );
    expect(
        failed_start(ErrorCode::UNKNOWN),
        &[(Cause::DriverCannotStart, "nvidia_uvm")],
    );
    let system = with_variable("CUDA_VISIBLE_DEVICES", "7");
    expect(
        Observations {
            system,
            ..failed_start(ErrorCode::NO_DEVICE)
        },
        &[(Cause::HiddenDevice, "`7`")],
    );
}

#[test]
fn foreign_gl_is_told_apart_by_its_strings() {
    let plain = System::default;
    let intel = |system| refused("Intel", "Mesa Intel(R) Xe Graphics (TGL GT2)", system);
    expect(
        intel(plain()),
        &[(Cause::OtherGpu, "__NV_PRIME_RENDER_OFFLOAD=1")],
    );
    expect(
        intel(System {
            is_windows: true,
            ..plain()
        }),
        &[(Cause::OtherGpu, "NvOptimusEnablement")],
    );
    expect(
        refused(
            "Mesa",
            "llvmpipe (LLVM 15)",
            with_variable("LIBGL_ALWAYS_SOFTWARE", "1"),
        ),
        &[(Cause::SoftwareGl, "Unset LIBGL")],
    );
    expect(
        refused(
            "Google Inc. (NVIDIA)",
            "ANGLE (NVIDIA, RTX A2000 Direct3D11)",
            plain(),
        ),
        &[(Cause::OtherGlDriver, "own EGL")],
    );
    expect(
        refused(
            "Microsoft Corporation",
            "D3D12 (NVIDIA RTX A2000)",
            System {
                is_wsl: true,
                ..plain()
            },
        ),
        &[(Cause::Wsl, "Staging::Fallback")],
    );
}

#[test]
fn a_container_is_told_what_it_lacks() {
    let software = |system| refused("Mesa", "llvmpipe", in_a_container(system));
    let first = (Cause::SoftwareGl, "Mend the next problem");
    expect(
        software(without(&[NVIDIA_EGL])),
        &[first, (Cause::NoGraphicsLibraries, "CAPABILITIES=graphics")],
    );
    expect(
        software(System {
            variables: vec![("NVIDIA_DRIVER_CAPABILITIES", "all".into())],
            ..without(&[NVIDIA_EGL])
        }),
        &[first, (Cause::NoGraphicsLibraries, "on the host")],
    );
    expect(
        software(with_vendors(EglVendors::default())),
        &[first, (Cause::NoEglVendorFile, "10_nvidia.json")],
    );
    // The context is EGL's, which does not need GLX's library.
    expect(
        software(without(&[NVIDIA_GLX])),
        &[(Cause::SoftwareGl, "EGL device")],
    );
}

#[test]
fn what_keeps_a_context_from_opening_is_found_without_one() {
    let no_context = |system| Observations {
        system,
        ..healthy()
    };
    expect(no_context(installed()), &[]);
    expect(
        no_context(without(&[NVIDIA_EGL, NVIDIA_GLX])),
        &[(
            Cause::NoGraphicsLibraries,
            "libEGL_nvidia.so.0 and no libGLX",
        )],
    );
    let only_mesa = EglVendors {
        has_any: true,
        ..EglVendors::default()
    };
    let redirected = EglVendors {
        variable: Some("__EGL_VENDOR_LIBRARY_DIRS"),
        ..EglVendors::default()
    };
    let elsewhere = EglVendors {
        installed: Some("/opt/10_nvidia.json".into()),
        ..EglVendors::default()
    };
    for (vendors, words) in [
        (
            EglVendors::default(),
            "no EGL context can be created. Create /usr/share",
        ),
        (only_mesa, "cannot use that driver"),
        (redirected, "Unset __EGL_VENDOR_LIBRARY_DIRS"),
        (elsewhere, "FILENAMES=/opt/10_nvidia.json"),
    ] {
        expect(
            no_context(with_vendors(vendors)),
            &[(Cause::NoEglVendorFile, words)],
        );
    }
    expect(
        no_context(System {
            is_wsl: true,
            ..System::default()
        }),
        &[(Cause::Wsl, "WSL2")],
    );
}

#[test]
fn a_fork_is_blamed_unless_the_kernel_rules_it_out() {
    for (is_forked, code, expected) in [
        (
            Some(true),
            ErrorCode::NOT_INITIALIZED,
            (Cause::Forked, "exec"),
        ),
        (None, ErrorCode::NOT_INITIALIZED, (Cause::Forked, "exec")),
        (
            Some(false),
            ErrorCode::NOT_INITIALIZED,
            (Cause::DriverCannotStart, "no cause"),
        ),
        (
            Some(true),
            ErrorCode::NO_DEVICE,
            (Cause::DriverCannotStart, "no GPU"),
        ),
    ] {
        let system = System {
            is_forked,
            ..installed()
        };
        expect(
            Observations {
                system,
                ..failed_start(code)
            },
            &[expected],
        );
    }
}

#[test]
fn a_device_file_that_does_not_open_is_named() {
    use std::io::ErrorKind::{NotFound, Other, PermissionDenied};
    let unusable = |failure| with_installation(|it| it.unusable_device = Some(("/dev/x", failure)));
    for (system, words) in [
        (
            unusable(PermissionDenied),
            "/dev/x does not open (permission denied). Add the user",
        ),
        (unusable(NotFound), "nvidia-modprobe"),
        (unusable(Other), "Reload"),
        (
            System {
                kernel_module: None,
                ..unusable(NotFound)
            },
            "not loaded",
        ),
        (in_a_container(unusable(NotFound)), "--gpus all"),
    ] {
        let seen = Observations {
            system,
            ..failed_start(ErrorCode::UNKNOWN)
        };
        expect(seen, &[(Cause::DriverCannotStart, words)]);
    }
}

#[test]
fn a_variable_that_hides_nothing_is_not_blamed() {
    let listing = |list: &str, gpus| System {
        variables: vec![("CUDA_VISIBLE_DEVICES", list.into())],
        ..with_installation(|it| it.gpus = gpus)
    };
    for system in [listing("0,1", 1), listing("1", 0)] {
        let seen = Observations {
            system,
            ..failed_start(ErrorCode::NO_DEVICE)
        };
        expect(seen, &[(Cause::DriverCannotStart, "finds no GPU")]);
    }
    expect(
        refused("NVIDIA", "T4", listing("0", 1)),
        &[(Cause::SharingRefused, "999")],
    );
    expect(
        refused("NVIDIA", "T4", listing("0", 2)),
        &[(Cause::HiddenDevice, "=0")],
    );
    expect(
        refused(
            "Mesa",
            "llvmpipe",
            with_variable("LIBGL_ALWAYS_SOFTWARE", "0"),
        ),
        &[(Cause::SoftwareGl, "EGL device")],
    );
}

#[test]
fn a_cure_that_cannot_work_is_left_out() {
    let windows = System {
        is_windows: true,
        ..System::default()
    };
    let offloaded = with_variable("__NV_PRIME_RENDER_OFFLOAD", "1");
    let compat = Observations {
        library: "/usr/local/cuda/compat/libcuda.so.590.44.01".into(),
        ..failed_start(ErrorCode::SYSTEM_DRIVER_MISMATCH)
    };
    for (seen, word) in [
        (compat, "Reboot"),
        (
            Observations {
                system: windows.clone(),
                ..failed_start(ErrorCode::UNKNOWN)
            },
            "nvidia_uvm",
        ),
        (failed_start(ErrorCode::from_raw(802)), "nvidia_uvm"),
        (failed_start(ErrorCode::NO_DEVICE), "container"),
        (
            refused("Microsoft", "GDI Generic", windows.clone()),
            "Optimus",
        ),
        (refused("NVIDIA", "T4", windows), "EGL"),
        (refused("Intel", "Xe", offloaded), "OFFLOAD"),
        (refused("Intel", "Xe", System::default()), "GLX"),
    ] {
        let finding = &findings(&seen)[0];
        assert!(!finding.cure().contains(word), "{finding}");
    }
}

#[test]
fn a_refusal_of_nvidias_gl_is_explained_by_releases_and_codes() {
    let nvidia = |release: &str, code| {
        let mut seen = refused("NVIDIA", "T4", installed());
        seen.gl.as_mut().unwrap().version = format!("4.6.0 NVIDIA {release}");
        seen.sharing_error = Some(Error::driver("cuGLGetDevices_v2", code));
        seen
    };
    expect(
        nvidia("550.54", ErrorCode::UNKNOWN),
        &[(Cause::SharingRefused, "550.54 and CUDA of 580.65.06")],
    );
    expect(
        nvidia(RELEASE, ErrorCode::INVALID_GRAPHICS_CONTEXT),
        &[(Cause::SharingRefused, "one of EGL and GLX")],
    );
    let faulted = Observations {
        kernel_fault: Some(ErrorCode::ASSERT),
        ..nvidia(RELEASE, ErrorCode::ASSERT)
    };
    expect(faulted, &[(Cause::KernelFault, "710")]);
}

#[test]
fn nvidia_gl_that_is_refused_points_to_hidden_devices() {
    let nvidia = |system| refused("NVIDIA Corporation", "NVIDIA T4/PCIe/SSE2", system);
    expect(
        nvidia(with_variable("CUDA_VISIBLE_DEVICES", "1")),
        &[(Cause::HiddenDevice, "CUDA_VISIBLE_DEVICES=1")],
    );
    expect(nvidia(System::default()), &[(Cause::SharingRefused, "999")]);
}

#[test]
fn the_state_of_the_process_is_reported() {
    expect(
        Observations {
            version: Some((11, 2)),
            ..healthy()
        },
        &[(Cause::DriverTooOld, "CUDA 11.2")],
    );
    expect(
        Observations {
            ptx_too_new: true,
            ..healthy()
        },
        &[(Cause::PtxTooNew, "CUDA 13.0")],
    );
    expect(
        Observations {
            kernel_fault: Some(ErrorCode::ILLEGAL_ADDRESS),
            ..healthy()
        },
        &[(Cause::KernelFault, "compute-sanitizer")],
    );
    expect(
        Observations {
            devices: Err(Error::Forked),
            ..healthy()
        },
        &[(Cause::Forked, "exec")],
    );
}

#[test]
fn staging_is_offered_last_and_can_be_left_out() {
    let wsl = System {
        is_wsl: true,
        ..System::default()
    };
    let hidden = with_variable("CUDA_VISIBLE_DEVICES", "1");
    for (seen, joint) in [
        (refused("Microsoft Corporation", "D3D12", wsl), ", or "),
        (refused("NVIDIA", "T4", hidden), ", or "),
        (refused("NVIDIA", "T4", System::default()), ", or "),
        (refused("Mesa", "llvmpipe", System::default()), "; or "),
    ] {
        let finding = &findings(&seen)[0];
        let short = &finding.cure_without_staging;
        assert!(!short.contains("Staging"), "{short}");
        assert_eq!(finding.cure(), format!("{short}{joint}{STAGING_CURE}"));
    }
}
