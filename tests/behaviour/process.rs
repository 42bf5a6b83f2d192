//! What concerns the whole process: the driver library, forks and kernel faults.

use crate::harness::prelude::*;

const NOT_A_DRIVER: &str = if cfg!(windows) { "kernel32.dll" } else { "libm.so.6" };

tests! {
    [Process(&[("CUDA_INTEROP_DRIVER", "no-such-driver")])] a_missing_driver_is_an_error;
    [Gl, Process(&[("CUDA_INTEROP_DRIVER", "no-such-driver")])] connecting_without_a_driver_is_an_error;
    [Process(&[("CUDA_INTEROP_DRIVER", NOT_A_DRIVER)])] a_missing_symbol_is_an_error;
    [Gpu, Process(&[])] a_kernel_fault_is_explained;
    [Process(&[])] #[cfg(unix)] a_forked_child_makes_no_driver_call;
}

fn a_missing_driver_is_an_error() -> Fallible {
    assert_fails!(Device::all(), Error::DriverNotFound { library, .. } if library == "no-such-driver");
    assert_fails!(driver_version(), Error::DriverNotFound { .. });
    Ok(())
}

fn connecting_without_a_driver_is_an_error() -> Fallible {
    assert_fails!(HiddenContext::new(Api::Gl)?.interop(), Error::DriverNotFound { .. });
    Ok(())
}

fn a_missing_symbol_is_an_error() -> Fallible {
    assert_fails!(Device::all(), Error::MissingSymbol { symbol: "cuInit", .. });
    Ok(())
}

fn a_kernel_fault_is_explained() -> Fallible {
    let stream = stream()?;
    let fault = stream.context().load_ptx(PTX)?.function("fault")?;
    let buffer = DeviceBuffer::<u32>::zeroed(&stream, 4)?;
    // Recorded, because each drop logs the fault too.
    record(move || {
        // SAFETY: the kernel has no parameters, and only traps.
        let finished = unsafe { fault.launch(&stream, ONE_THREAD, ()) }.and_then(|()| stream.synchronize());
        let message = assert_fails!(finished, Error::Driver { code, .. } if code.is_kernel_fault());
        assert!(message.contains("compute-sanitizer"), "{message}");
        assert_fails!(buffer.to_vec(&stream), Error::Driver { code, .. } if code.is_kernel_fault());
        Ok(())
    })?;
    Ok(())
}

#[cfg(unix)]
fn a_forked_child_makes_no_driver_call() -> Fallible {
    unsafe extern "C" {
        fn fork() -> i32;
        fn waitpid(process: i32, status: &mut i32, options: i32) -> i32;
        safe fn _exit(status: i32) -> !;
    }
    let stream = stream()?;
    let buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    // SAFETY: the only other threads are the driver's, which the child does not call; libc keeps `malloc` usable.
    let child = unsafe { fork() };
    if child == 0 {
        let log = record(move || {
            assert_fails!(buffer.to_vec(&stream), Error::Forked);
            assert_fails!(Device::all(), Error::Forked);
            Ok(())
        })?;
        assert!(log.calls.is_empty() && log.errors().is_empty(), "{log:?}");
        _exit(0);
    }
    let mut status = -1;
    // SAFETY: the signature is libc's.
    assert_eq!((unsafe { waitpid(child, &mut status, 0) }, status), (child, 0));
    assert_eq!(buffer.to_vec(&stream)?, ramp(4));
    Ok(())
}
