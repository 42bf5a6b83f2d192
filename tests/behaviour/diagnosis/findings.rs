//! Failures name their cause and cure, and `diagnose` finds the same.

use crate::harness::prelude::*;
use support::gl_util::gl_string;

const NOT_A_DRIVER: &str = if cfg!(windows) {
    "kernel32.dll"
} else {
    "libm.so.6"
};

// A diagnosis remembers the failures of earlier tests, so each has a process of its own.
tests! {
    [Gl, Process(&[])]
        a_sound_system_has_no_findings;
    [Process(&[("CUDA_INTEROP_DRIVER", "no-such-driver")])]
        no_driver;
    [Process(&[("CUDA_INTEROP_DRIVER", NOT_A_DRIVER)])]
        a_library_that_lacks_a_symbol;
    [StandIn, Process(&[("CUDA_VISIBLE_DEVICES", "0")])]
        a_driver_that_cannot_start;
    [StandIn, Process(&[])]
        a_reported_kernel_fault;
    [Gl, StandIn, Process(&[])]
        gl_that_cuda_refuses,
        a_refused_registration;
    [Gl, StandIn, Process(&[("WSL_DISTRO_NAME", "Ubuntu")])]
        #[cfg(target_os = "linux")] wsl;
    [Gl, Gpu, Process(&[("CUDA_VISIBLE_DEVICES", "-1")])]
        a_hidden_gpu;
    [Process(&[("__EGL_VENDOR_LIBRARY_FILENAMES", "no-such-vendor.json")])]
        #[cfg(target_os = "linux")] no_egl_vendor_file;
    [Process(&[])]
        ptx_a_little_too_new,
        ptx_far_too_new,
        #[cfg(unix)] a_fork,
        #[cfg(target_os = "linux")] a_fork_after_another_librarys_start;
    [Gpu, Process(&[])]
        a_real_kernel_fault;
}

/// The findings but for those about Vulkan, which the machine need not have.
fn findings_without_vulkan() -> Vec<Finding> {
    let mut findings = diagnose().findings().to_vec();
    findings.retain(|finding| !finding.explanation().starts_with("Vulkan"));
    findings
}

/// Asserts that the first finding has this cause, and that it and the error's `message` both have
/// the words.
#[track_caller]
fn assert_diagnosed(message: &str, cause: Cause, words: &[&str]) -> Finding {
    let diagnosis = diagnose();
    let finding = diagnosis
        .findings()
        .first()
        .filter(|finding| finding.cause() == cause);
    let finding = finding.unwrap_or_else(|| panic!("not {cause:?}: {diagnosis}"));
    assert_mentions(
        &diagnosis.to_string(),
        &[finding.explanation(), finding.cure()],
    );
    assert_mentions(&finding.to_string(), words);
    assert_mentions(message, words);
    finding.clone()
}

/// Like `assert_diagnosed`, for an error that quotes the whole finding.
#[track_caller]
fn assert_quoted(message: &str, cause: Cause, words: &[&str]) {
    assert_mentions(
        message,
        &[&assert_diagnosed(message, cause, words).to_string()],
    );
}

fn a_sound_system_has_no_findings() -> Fallible {
    let gl = GlFixture::new()?;
    let diagnosis = diagnose();
    assert_eq!(findings_without_vulkan(), []);
    let device = gl.interop.cuda().device().name()?;
    let renderer = gl_string(gl::RENDERER);
    assert_mentions(&diagnosis.to_string(), &[&device, &renderer]);
    assert_leaves_gl_alone(&[], || {
        assert_eq!(findings_without_vulkan(), []);
        Ok(())
    })?;
    gl.context.release();
    assert_eq!(findings_without_vulkan(), []);
    let diagnosis = diagnose();
    let report = diagnosis.to_string();
    assert_mentions(&report, &[&device, "no context"]);
    assert_eq!(
        report.contains("No problem"),
        diagnosis.findings().is_empty()
    );
    Ok(())
}

fn no_driver() -> Fallible {
    for failed in [Device::all().map(drop), driver_version().map(drop)] {
        let message = assert_fails!(
            failed,
            Error::DriverNotFound { library, .. } if library == "no-such-driver"
        );
        assert_diagnosed(
            &message,
            Cause::NoDriver,
            &["no-such-driver", "CUDA_INTEROP_DRIVER"],
        );
    }
    Ok(())
}

fn a_library_that_lacks_a_symbol() -> Fallible {
    let message = assert_fails!(
        Device::all(),
        Error::MissingSymbol {
            symbol: "cuInit",
            ..
        }
    );
    assert_mentions(
        &assert_diagnosed(&message, Cause::DriverTooOld, &["`cuInit`"]).to_string(),
        &[NOT_A_DRIVER],
    );
    Ok(())
}

fn a_driver_that_cannot_start() -> Fallible {
    let library = std::env::var("CUDA_INTEROP_DRIVER").unwrap_or("nvcuda.dll".into());
    for (code, cause, words) in [
        (
            ErrorCode::STUB_LIBRARY,
            Cause::DriverCannotStart,
            &[&library, "`stubs` folder"][..],
        ),
        (
            ErrorCode::SYSTEM_DRIVER_MISMATCH,
            Cause::DriverCannotStart,
            &["kernel module", "Reboot"],
        ),
        (
            ErrorCode::NO_DEVICE,
            Cause::DriverCannotStart,
            &["no GPU", "nvidia-smi"],
        ),
        (
            ErrorCode::UNKNOWN,
            Cause::DriverCannotStart,
            &["no cause", "nvidia-smi"],
        ),
    ] {
        stand_in().unwrap().keep_failing("cuInit", code);
        let message =
            assert_fails!(Device::all(), Error::Driver { code: given, .. } if *given == code);
        assert_quoted(&message, cause, words);
    }
    stand_in().unwrap().cancel_failure();
    assert_eq!(
        (Device::all()?.len(), findings_without_vulkan()),
        (1, vec![])
    );
    Ok(())
}

/// What explains a refusal of the GL context that this machine makes.
fn cause_of_refusal() -> Cause {
    match gl_string(gl::VENDOR).starts_with("NVIDIA") {
        _ if std::env::var_os("WSL_DISTRO_NAME").is_some() => Cause::Wsl,
        true if std::env::var_os("CUDA_VISIBLE_DEVICES").is_some() => Cause::HiddenDevice,
        true => Cause::SharingRefused,
        false if gl_string(gl::RENDERER).contains("llvmpipe") => Cause::SoftwareGl,
        false => Cause::OtherGpu,
    }
}

fn gl_that_cuda_refuses() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    for code in [ErrorCode::UNKNOWN, ErrorCode::OPERATING_SYSTEM] {
        stand_in().unwrap().keep_failing("cuGLGetDevices_v2", code);
        let message =
            assert_fails!(context.interop(), Error::Driver { code: given, .. } if *given == code);
        assert_quoted(
            &message,
            cause_of_refusal(),
            &[&gl_string(gl::RENDERER), "Staging::Fallback"],
        );
    }
    Ok(())
}

fn a_refused_registration() -> Fallible {
    let gl = GlFixture::new()?;
    stand_in()
        .unwrap()
        .fail("cuGraphicsGLRegisterBuffer", ErrorCode::UNKNOWN);
    assert_mentions(
        &assert_fails!(gl.buffer(&ramp(4), Access::ReadWrite), Error::Driver { .. }),
        &["diagnose()"],
    );
    Ok(())
}

#[cfg(target_os = "linux")]
fn wsl() -> Fallible {
    stand_in()
        .unwrap()
        .keep_failing("cuGLGetDevices_v2", ErrorCode::OPERATING_SYSTEM);
    let context = HiddenContext::new(Api::Gl)?;
    assert_quoted(
        &assert_fails!(context.interop(), Error::Driver { .. }),
        Cause::Wsl,
        &["WSL2", "Staging::Fallback"],
    );
    Ok(())
}

fn a_hidden_gpu() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    let message = assert_fails!(context.interop(), Error::Driver { .. });
    assert_quoted(
        &message,
        Cause::HiddenDevice,
        &["CUDA_VISIBLE_DEVICES", "-1"],
    );
    Ok(())
}

#[cfg(target_os = "linux")]
fn no_egl_vendor_file() -> Fallible {
    assert!(HiddenContext::new(Api::Gl).is_err());
    let words = [
        "no EGL context",
        "__EGL_VENDOR_LIBRARY_FILENAMES",
        "nvidia.json",
    ];
    assert_diagnosed(&diagnose().to_string(), Cause::NoEglVendorFile, &words);
    Ok(())
}

fn ptx_too_new(version: &str) -> Fallible {
    let ptx = format!(
        ".version {version}\n.target sm_52\n.address_size 64\n.visible .entry empty() {{ ret; }}"
    );
    let message = assert_fails!(
        context()?.load_ptx(&ptx),
        Error::Jit {
            code: ErrorCode::UNSUPPORTED_PTX_VERSION,
            ..
        }
    );
    assert_diagnosed(
        &message,
        Cause::PtxTooNew,
        &["newer than the driver", "toolkit"],
    );
    Ok(())
}

fn ptx_a_little_too_new() -> Fallible {
    ptx_too_new("9.9")
}

fn ptx_far_too_new() -> Fallible {
    ptx_too_new("99.0")
}

#[cfg(unix)]
fn a_fork() -> Fallible {
    let _context = context()?;
    in_a_forked_child(|| {
        let log = record(|| {
            assert_diagnosed(
                &assert_fails!(Device::all(), Error::Forked),
                Cause::Forked,
                &["forked", "exec"],
            );
            Ok(())
        })?;
        assert_eq!(log.calls, [""; 0]);
        Ok(())
    });
    let causes = Vec::from_iter(diagnose().findings().iter().map(Finding::cause));
    assert!(!causes.contains(&Cause::Forked));
    Ok(())
}

#[cfg(target_os = "linux")]
fn a_fork_after_another_librarys_start() -> Fallible {
    type Init = unsafe extern "C" fn(u32) -> u32;
    // SAFETY: the signature is the header's, and the flags must be zero.
    let started = unsafe { crate::harness::driver::symbol::<Init>("cuInit").unwrap()(0) };
    assert_eq!(started, 0);
    in_a_forked_child(|| {
        let failed = Device::all();
        assert_eq!(failed.as_ref().map_err(Error::kind), Err(ErrorKind::Misuse));
        let message = assert_fails!(failed, Error::Driver { call: "cuInit", .. });
        assert_quoted(&message, Cause::Forked, &["another library", "exec"]);
        assert!(!message.to_lowercase().contains("reboot"), "{message}");
        Ok(())
    });
    Ok(())
}

fn assert_poisoned(finished: Result<()>) {
    let message = assert_fails!(finished, Error::Driver { code, .. } if code.is_kernel_fault());
    assert_diagnosed(
        &message,
        Cause::KernelFault,
        &["poisoned", "compute-sanitizer"],
    );
}

fn a_reported_kernel_fault() -> Fallible {
    let stream = stream()?;
    stand_in()
        .unwrap()
        .fail("cuStreamSynchronize", ErrorCode::ILLEGAL_ADDRESS);
    assert_poisoned(stream.synchronize());
    Ok(())
}

fn a_real_kernel_fault() -> Fallible {
    let stream = stream()?;
    let fault = stream.context().load_ptx(PTX)?.function("fault")?;
    // Recorded, because each drop logs the fault too.
    record(move || {
        // SAFETY: the kernel has no parameters, and only traps.
        assert_poisoned(
            unsafe { fault.launch(&stream, ONE_THREAD, ()) }.and_then(|()| stream.synchronize()),
        );
        assert_poisoned(DeviceBuffer::<u32>::zeroed(&stream, 4).map(drop));
        Ok(())
    })?;
    Ok(())
}
