//! The stand-in catches the mistakes that the other tests rely on it to catch.

use crate::harness::prelude::*;

tests! {
    [StandIn]
        a_leak_is_reported,
        a_dead_handle_is_reported,
        a_race_is_reported;
}

fn a_leak_is_reported() -> Fallible {
    let stream = stream()?;
    let driver = stand_in().unwrap();
    assert_eq!(
        driver.problems(),
        ["leaked: 1 x context", "leaked: 1 x stream"]
    );
    Ok(stream.destroy()?)
}

fn a_dead_handle_is_reported() -> Fallible {
    let context = context()?;
    let dead = context.new_stream()?.as_raw();
    // SAFETY: the stand-in only looks a handle up.
    let borrowed = unsafe { Stream::borrow_raw(&context, dead) };
    assert_fails!(
        borrowed,
        Error::Driver {
            code: ErrorCode::INVALID_HANDLE,
            ..
        }
    );
    assert_eq!(stand_in().unwrap().take_violations().len(), 1);
    Ok(())
}

fn a_race_is_reported() -> Fallible {
    let first = stream()?;
    let second = stream()?;
    let buffer = DeviceBuffer::<u32>::zeroed(&first, 4)?;
    unordered_memset(&second, buffer.view());
    assert_eq!(
        stand_in().unwrap().take_violations(),
        ["cuMemsetD8Async: it races with work on another stream"]
    );
    Ok(second.synchronize()?)
}
