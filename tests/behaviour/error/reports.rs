//! A driver call that fails reaches the program: as an error that names it, or from a drop, in the
//! log.

use crate::harness::prelude::*;

tests! {
    [StandIn]
        an_error_names_the_call_and_the_code,
        a_drop_logs_what_destroy_returns,
        a_failed_wait_still_finishes_with_the_host_slice;
    [Gl, StandIn]
        unmap_and_unregister_return_their_errors;
}

fn an_error_names_the_call_and_the_code() -> Fallible {
    let context = context()?;
    let driver = stand_in().unwrap();
    for (code, text) in [
        (ErrorCode::OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY (2)"),
        (ErrorCode::from_raw(54_321), "(54321)"),
    ] {
        driver.fail("cuStreamCreate", code);
        let message = assert_fails!(context.new_stream(), error if error.code() == Some(code));
        assert!(
            message.contains("cuStreamCreate") && message.contains(text),
            "{message}"
        );
    }
    Ok(())
}

fn a_drop_logs_what_destroy_returns() -> Fallible {
    let driver = stand_in().unwrap();
    driver.fail("cuStreamDestroy_v2", ErrorCode::UNKNOWN);
    assert_fails!(
        stream()?.destroy(),
        Error::Driver {
            call: "cuStreamDestroy_v2",
            ..
        }
    );
    driver.fail("cuStreamDestroy_v2", ErrorCode::UNKNOWN);
    let log = record(|| stream().map(drop))?;
    assert!(
        matches!(log.errors()[..], [error] if error.contains("cuStreamDestroy_v2")),
        "{log:?}"
    );
    Ok(())
}

fn a_failed_wait_still_finishes_with_the_host_slice() -> Fallible {
    let stream = stream()?;
    let buffer = DeviceBuffer::<u32>::zeroed(&stream, 4)?;
    stand_in()
        .unwrap()
        .fail("cuStreamSynchronize", ErrorCode::UNKNOWN);
    assert_fails!(buffer.to_vec(&stream), Error::Driver { .. });
    assert!(stream.is_idle()?);
    Ok(())
}

fn unmap_and_unregister_return_their_errors() -> Fallible {
    let gl = GlFixture::new()?;
    let driver = stand_in().unwrap();
    let (_, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    for call in [
        "cuGraphicsMapResources",
        "cuGraphicsResourceGetMappedPointer_v2",
        "cuGraphicsUnmapResources",
    ] {
        driver.fail(call, ErrorCode::UNKNOWN);
        let read = gl.read(&mut resource);
        assert_fails!(read, Error::Driver { call: failed, .. } if *failed == call);
        assert_eq!(driver.live("mapping"), 0);
        assert_eq!(gl.read(&mut resource)?, ramp(4));
    }
    driver.fail("cuGraphicsUnregisterResource", ErrorCode::UNKNOWN);
    assert_fails!(resource.unregister(), Error::Driver { .. });
    Ok(())
}
