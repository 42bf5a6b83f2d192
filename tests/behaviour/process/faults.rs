//! Failures that affect the whole process: a missing driver library, and a kernel that faults.

use crate::harness::prelude::*;

tests! {
    [Gl, Process(&[("CUDA_INTEROP_DRIVER", "no-such-driver")])]
        connecting_without_a_driver_is_an_error;
    [Gpu, Process(&[])]
        a_kernel_fault_is_explained;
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
