//! Why the driver does not load or start.

use super::{code_or_message, finding};
use crate::diagnosis::observations::Observations;
use crate::diagnosis::system::{Installation, System};
use crate::diagnosis::{Cause, Finding};
use crate::error::{Error, ErrorCode, ErrorKind};
use std::io;

/// Explains the error with which loading or starting the driver failed.
pub(super) fn start_failure(seen: &Observations, error: &Error) -> Finding {
    let Observations {
        system, library, ..
    } = seen;
    match error {
        Error::Forked => finding(
            Cause::Forked,
            "This process was forked after CUDA was loaded",
            "Fork before the first CUDA call, or start the child with exec",
        ),
        _ if system.inherited_cuda(error) => finding(
            Cause::Forked,
            format!(
                "The driver fails with {}, as it does in a process that was forked after another \
                 library had started CUDA",
                code_or_message(error)
            ),
            "Fork before any library's first CUDA call, or start the child with exec",
        ),
        Error::DriverNotFound { reason, .. } => finding(
            Cause::NoDriver,
            format!("The CUDA driver `{library}` does not load: {reason}"),
            cure_for_no_driver(system, reason),
        ),
        Error::MissingSymbol { symbol, .. } => finding(
            Cause::DriverTooOld,
            format!("`{library}` has no `{symbol}`"),
            "Check that it is NVIDIA's driver library, and update it",
        ),
        _ => hidden_by_variable(system, error).unwrap_or_else(|| {
            let (why, cure) = why_it_cannot_start(seen, error);
            let code = code_or_message(error);
            finding(
                Cause::DriverCannotStart,
                format!("The driver `{library}` loads, but cannot start with {code}: {why}"),
                cure,
            )
        }),
    }
}

/// `reason` is what the system's loader said.
fn cure_for_no_driver(system: &System, reason: &str) -> &'static str {
    let named = system.variable("CUDA_INTEROP_DRIVER");
    if reason.contains("Too many open files") {
        "Close some files, or raise their limit with `ulimit -n`"
    } else if reason.contains("Dynamic loading not supported") {
        "A static program cannot load a library: build for a `-gnu` target, and link dynamically"
    } else if named.is_some_and(|name| !name.is_empty()) {
        "Point CUDA_INTEROP_DRIVER at the driver library, or unset it"
    } else if system.is_wsl {
        "Under WSL2, install NVIDIA's driver in Windows, not in Linux, and keep /usr/lib/wsl/lib \
         on the library path"
    } else if system.is_container {
        "Install NVIDIA's driver on the host, and start the container with `--gpus all -e \
         NVIDIA_DRIVER_CAPABILITIES=all`"
    } else if system.kernel_module.is_some() {
        "NVIDIA's kernel module is running, so only its CUDA library is missing: install that, \
         such as the package libcuda1 or libnvidia-compute, or name it in CUDA_INTEROP_DRIVER"
    } else {
        "Install NVIDIA's driver (the CUDA toolkit is not needed), or name its library in \
         CUDA_INTEROP_DRIVER"
    }
}

/// Blames `CUDA_VISIBLE_DEVICES`, unless CUDA would have no GPU without it either.
fn hidden_by_variable(system: &System, error: &Error) -> Option<Finding> {
    let list = system.variable("CUDA_VISIBLE_DEVICES")?;
    let has_no_gpu = system.installation.as_ref().is_some_and(|it| it.gpus == 0);
    let explanation = match error.code()? {
        ErrorCode::INVALID_DEVICE => "which names a GPU twice, or in a way that CUDA refuses",
        // A list that starts with 0 shows the first GPU, if there is any.
        ErrorCode::NO_DEVICE if !has_no_gpu && list.split(',').next() != Some("0") => {
            "which leaves CUDA no GPU"
        }
        _ => return None,
    };
    Some(finding(
        Cause::HiddenDevice,
        format!("CUDA_VISIBLE_DEVICES is `{list}`, {explanation}"),
        "Unset it, or list a GPU that `nvidia-smi -L` shows",
    ))
}

/// The reason that the code and the installation give, and its cure.
fn why_it_cannot_start(seen: &Observations, error: &Error) -> (String, &'static str) {
    const SYSTEM_NOT_READY: ErrorCode = ErrorCode::from_raw(802);
    const MPS_CODES: std::ops::RangeInclusive<u32> = 805..=809;
    let system = &seen.system;
    let code = error.code().unwrap_or(ErrorCode::UNKNOWN);
    let (why, cure) = match code {
        _ if error.kind() == ErrorKind::OutOfHandles => (
            "the process has run out of file descriptors",
            "Close some files, or raise their limit with `ulimit -n`",
        ),
        ErrorCode::OUT_OF_MEMORY => (
            "it cannot reserve memory",
            "Free some, and lift any limit on the address space, such as `ulimit -v`",
        ),
        ErrorCode::STUB_LIBRARY => (
            "it is the CUDA toolkit's link stub",
            "Take the `stubs` folder off the library path, and install NVIDIA's driver",
        ),
        ErrorCode::SYSTEM_DRIVER_MISMATCH | ErrorCode::COMPAT_NOT_SUPPORTED_ON_DEVICE => {
            return mismatch(seen, code);
        }
        SYSTEM_NOT_READY => (
            "a service that the GPUs need is not running",
            "On a machine with NVSwitch, start `nvidia-fabricmanager` of the driver's release",
        ),
        _ if MPS_CODES.contains(&code.as_raw()) => (
            "the MPS server does not take this process",
            "Read the server's log, and check CUDA_MPS_PIPE_DIRECTORY",
        ),
        _ => match system
            .installation
            .as_ref()
            .and_then(|it| unusable_device(system, it))
        {
            Some(found) => return found,
            None => guess_from_code(system, code),
        },
    };
    (why.into(), cure)
}

/// The last resort, where nothing on the machine is seen to be wrong.
fn guess_from_code(system: &System, code: ErrorCode) -> (&'static str, &'static str) {
    match code {
        ErrorCode::NO_DEVICE if system.is_container => (
            "it finds no GPU",
            "Check that `nvidia-smi` lists one; a container needs `--gpus all`",
        ),
        ErrorCode::NO_DEVICE => ("it finds no GPU", "Check that `nvidia-smi` lists one"),
        ErrorCode::UNKNOWN if !system.is_windows && !system.is_wsl => (
            "no cause is in sight",
            "Check that `nvidia-smi` works; if the machine has been suspended, reload the \
             `nvidia_uvm` module",
        ),
        _ => match code.advice() {
            Some(advice) => ("the code gives the cause", advice),
            None => ("no cause is in sight", "Check that `nvidia-smi` works"),
        },
    }
}

/// Tells apart the ways in which a library of another release than the kernel module's gets loaded.
fn mismatch(seen: &Observations, code: ErrorCode) -> (String, &'static str) {
    let system = &seen.system;
    let why = match &system.kernel_module {
        Some(release) => format!("it does not match the kernel module, of release {release}"),
        None => "it does not match the kernel module".into(),
    };
    let is_compat =
        code == ErrorCode::COMPAT_NOT_SUPPORTED_ON_DEVICE || seen.library.contains("/compat");
    let cure = if is_compat {
        "Take the `cuda/compat` folder off the library path"
    } else if system.is_container {
        "Remove any driver library from the container's image. Reboot the host if its driver has \
         been updated"
    } else {
        "Reboot if the driver has been updated; otherwise remove the library of the other release"
    };
    (why, cure)
}

/// What keeps the process from the kernel module, if something does.
fn unusable_device(system: &System, installed: &Installation) -> Option<(String, &'static str)> {
    let (device, failure) = installed.unusable_device?;
    let cure = match failure {
        _ if system.is_container => "Start the container again, with `--gpus all`",
        io::ErrorKind::PermissionDenied => "Add the user to the group that owns it, often `video`",
        _ if system.kernel_module.is_none() => {
            "NVIDIA's kernel module is not loaded: run `modprobe nvidia`, and see `dmesg` if that \
             fails"
        }
        io::ErrorKind::NotFound => "Run `nvidia-modprobe -u -c 0`, which creates it",
        _ => "Reload the `nvidia_uvm` module, which a suspend can break",
    };
    Some((format!("{device} does not open ({failure})"), cure))
}
