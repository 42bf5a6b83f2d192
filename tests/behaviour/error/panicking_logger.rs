//! A logger is the application's code, and may panic. That must not cut a call or a drop short.

use crate::harness::prelude::*;

tests! {
    []
        a_panicking_logger_skips_no_wait;
    [StandIn]
        a_panicking_logger_does_not_unwind_from_a_drop;
    [Gl]
        a_panicking_logger_leaves_nothing_mapped;
}

fn a_panicking_logger_skips_no_wait() -> Fallible {
    let stream = stream()?;
    let mut host = [0; 4];
    let buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    let current = current_context();
    let log = record(|| with_a_panicking_logger(|| buffer.copy_to(&stream, &mut host)))?;
    assert_eq!(
        (log.count("cuStreamSynchronize"), host, current_context()),
        (1, [1, 2, 3, 4], current)
    );
    Ok(())
}

fn a_panicking_logger_does_not_unwind_from_a_drop() -> Fallible {
    let driver = stand_in().unwrap();
    let stream = stream()?;
    let event = stream.record_event()?;
    driver.fail("cuEventDestroy_v2", ErrorCode::UNKNOWN);
    let log = record(|| {
        with_a_panicking_logger(|| drop(event));
        Ok(())
    })?;
    assert_eq!(log.errors().len(), 1, "{log:?}");
    drop(stream);
    driver.reset();
    Ok(())
}

fn a_panicking_logger_leaves_nothing_mapped() -> Fallible {
    let gl = GlFixture::new()?;
    let name = with_a_panicking_logger(|| {
        let (name, mut words) = gl.buffer(&[0; 4], Access::ReadWrite)?;
        gl.write(&mut words, &ramp(4)).map(|()| name)
    })?;
    assert_eq!(read_buffer::<u32>(name), ramp(4));
    Ok(())
}
