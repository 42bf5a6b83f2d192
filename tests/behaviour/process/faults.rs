//! What concerns the whole process: the driver library, forks and kernel faults.

use crate::harness::prelude::*;

tests! {
    [Gl, Process(&[("CUDA_INTEROP_DRIVER", "no-such-driver")])] connecting_without_a_driver_is_an_error;
    [Gpu, Process(&[])] a_kernel_fault_is_explained;
    [Process(&[])] #[cfg(unix)] a_forked_child_makes_no_driver_call;
}

fn connecting_without_a_driver_is_an_error() -> Fallible {
    assert_fails!(
        HiddenContext::new(Api::Gl)?.interop(),
        Error::DriverNotFound { .. }
    );
    Ok(())
}

fn a_kernel_fault_is_explained() -> Fallible {
    let stream = stream()?;
    let fault = stream.context().load_ptx(PTX)?.function("fault")?;
    let buffer = DeviceBuffer::<u32>::zeroed(&stream, 4)?;
    // Recorded, because each drop logs the fault too.
    record(move || {
        // SAFETY: the kernel has no parameters, and only traps.
        let finished =
            unsafe { fault.launch(&stream, ONE_THREAD, ()) }.and_then(|()| stream.synchronize());
        let message = assert_fails!(finished, Error::Driver { code, .. } if code.is_kernel_fault());
        assert!(message.contains("compute-sanitizer"), "{message}");
        assert_fails!(buffer.to_vec(&stream), Error::Driver { code, .. } if code.is_kernel_fault());
        Ok(())
    })?;
    Ok(())
}

#[cfg(unix)]
fn a_forked_child_makes_no_driver_call() -> Fallible {
    let stream = stream()?;
    let buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    let mut inherited = Some((buffer, stream));
    in_a_forked_child(|| {
        let log = record(|| {
            let (buffer, stream) = inherited.take().unwrap();
            assert_fails!(buffer.to_vec(&stream), Error::Forked);
            assert_fails!(Device::all(), Error::Forked);
            Ok(())
        })?;
        assert!(log.calls.is_empty() && log.errors().is_empty(), "{log:?}");
        Ok(())
    });
    let (buffer, stream) = inherited.unwrap();
    assert_eq!(buffer.to_vec(&stream)?, ramp(4));
    Ok(())
}
