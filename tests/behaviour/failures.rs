//! Driver calls that fail.

use crate::harness::prelude::*;

tests! {
    [StandIn] an_error_names_the_call_and_the_code, a_drop_logs_what_destroy_returns,
        a_failed_wait_still_finishes_with_the_host_slice, any_cuda_call_may_fail;
    [Gl, StandIn] unmap_and_unregister_return_their_errors, any_graphics_call_may_fail;
}

fn an_error_names_the_call_and_the_code() -> Fallible {
    let (context, driver) = (context()?, stand_in().unwrap());
    for (code, text) in
        [(ErrorCode::OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY (2)"), (ErrorCode::from_raw(54_321), "(54321)")]
    {
        driver.fail("cuStreamCreate", code);
        let message = assert_fails!(context.new_stream(), error if error.code() == Some(code));
        assert!(message.contains("cuStreamCreate") && message.contains(text), "{message}");
    }
    Ok(())
}

fn a_drop_logs_what_destroy_returns() -> Fallible {
    let driver = stand_in().unwrap();
    driver.fail("cuStreamDestroy_v2", ErrorCode::UNKNOWN);
    assert_fails!(stream()?.destroy(), Error::Driver { call: "cuStreamDestroy_v2", .. });
    driver.fail("cuStreamDestroy_v2", ErrorCode::UNKNOWN);
    let log = record(|| stream().map(drop))?;
    assert!(matches!(log.errors()[..], [error] if error.contains("cuStreamDestroy_v2")), "{log:?}");
    Ok(())
}

fn a_failed_wait_still_finishes_with_the_host_slice() -> Fallible {
    let stream = stream()?;
    let buffer = DeviceBuffer::<u32>::zeroed(&stream, 4)?;
    stand_in().unwrap().fail("cuStreamSynchronize", ErrorCode::UNKNOWN);
    assert_fails!(buffer.to_vec(&stream), Error::Driver { .. });
    assert!(stream.is_idle()?);
    Ok(())
}

/// Runs `workflow` once for each driver call that it makes, failing that call. It may neither leak nor misuse a handle.
fn fail_each_call(workflow: impl Fn() -> Result<()>) -> Fallible {
    let driver = stand_in().unwrap();
    let calls = record(&workflow)?.calls;
    let mut problems = Vec::new();
    for (index, call) in calls.iter().enumerate() {
        driver.fail_after(index, ErrorCode::UNKNOWN);
        record(|| workflow().or(Ok(())))?;
        assert!(!driver.cancel_failure(), "call {index} was not reached");
        problems
            .extend(driver.problems().iter().map(|problem| format!("after failing call {index}, {call}: {problem}")));
        driver.reset();
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
}

fn any_cuda_call_may_fail() -> Fallible {
    fail_each_call(|| {
        let (first, second) = (stream()?, stream()?);
        let kernels = Kernels::new(first.context())?;
        let (source, mut target) = (DeviceBuffer::from_slice(&first, &ramp(4))?, DeviceBuffer::zeroed(&first, 4)?);
        let mut pinned = PinnedBuffer::zeroed(&second, 4)?;
        kernels.scale(&second, target.view_mut(), source.view(), 2)?;
        drop((source, second));
        target.copy_to(&first, &mut pinned)?;
        first.record_event()?.synchronize()?;
        pinned.as_slice().map(drop)
    })
}

fn unmap_and_unregister_return_their_errors() -> Fallible {
    let (gl, driver) = (GlFixture::new()?, stand_in().unwrap());
    let (_, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    for call in ["cuGraphicsMapResources", "cuGraphicsResourceGetMappedPointer_v2", "cuGraphicsUnmapResources"] {
        driver.fail(call, ErrorCode::UNKNOWN);
        assert_fails!(gl.read(&mut resource), Error::Driver { call: failed, .. } if *failed == call);
        assert_eq!(driver.live("mapping"), 0);
        assert_eq!(gl.read(&mut resource)?, ramp(4));
    }
    driver.fail("cuGraphicsUnregisterResource", ErrorCode::UNKNOWN);
    assert_fails!(resource.unregister(), Error::Driver { .. });
    Ok(())
}

fn any_graphics_call_may_fail() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    fail_each_call(|| {
        let (interop, names) = (context.interop()?, [buffer_with(&ramp(4)), buffer_with(&ramp(4))]);
        let (stream, other) = (interop.cuda().new_stream()?, interop.cuda().new_stream()?);
        let mut first = interop.register_buffer::<u32>(names[0], Access::ReadWrite)?;
        let mut second = interop.register_buffer::<u32>(names[1], Access::ReadOnly)?;
        first.map(&stream)?.view_mut()?.fill(&other, 7)?;
        second.set_access(Access::ReadWrite)?;
        gl_reallocate(names[0], &ramp(8));
        map_all(&stream, (&mut first, &mut second))?.unmap()?;
        std::mem::forget(second.map(&stream)?);
        first.unregister()
    })
}
