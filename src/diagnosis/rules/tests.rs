//! Each test describes a machine, and checks what the rules find on it.

use super::*;

fn healthy() -> Observations {
    Observations {
        library: "libcuda.so.1".into(),
        version: Some((13, 0)),
        devices: Ok(vec!["NVIDIA RTX A2000".into()]),
        gl: None,
        sharing_error: None,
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
    let software = |system| {
        refused(
            "Mesa",
            "llvmpipe",
            System {
                is_container: true,
                ..system
            },
        )
    };
    let first = (Cause::SoftwareGl, "llvmpipe");
    expect(
        software(System {
            lacks_graphics_libraries: true,
            ..System::default()
        }),
        &[first, (Cause::NoGraphicsLibraries, "CAPABILITIES=graphics")],
    );
    expect(
        software(System {
            lacks_egl_vendor_file: true,
            ..System::default()
        }),
        &[first, (Cause::NoEglVendorFile, "10_nvidia.json")],
    );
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
