//! The symbols through which tests steer and inspect the OpenCL stand-in.

use super::platform::Platform;
use super::state::lock;
use crate::abi::{Text, write_text};

/// Sets the platforms, from lines of `name|version|extensions|behaviour`; see [`Platform`].
#[unsafe(no_mangle)]
extern "C" fn stand_in_cl_set_platforms(lines: Text) {
    lock().platforms = lines.read().lines().map(Platform::parse).collect();
}

/// Adds a call of another library to the list of calls.
#[unsafe(no_mangle)]
extern "C" fn stand_in_cl_note(call: Text) {
    lock().calls.push(call.read());
}

/// Lets `calls` calls pass, and fails the next.
#[unsafe(no_mangle)]
extern "C" fn stand_in_cl_fail_after(calls: usize) {
    lock().fault = Some(calls);
}

/// Cancels the planned failure, and tells whether it had yet to happen.
#[unsafe(no_mangle)]
extern "C" fn stand_in_cl_cancel_failure() -> bool {
    lock().fault.take().is_some()
}

/// Lists the calls so far, one a line, and forgets them.
///
/// # Safety
/// `text` has room for `capacity` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn stand_in_cl_take_calls(text: *mut u8, capacity: usize) {
    // SAFETY: the caller vouches for the room.
    unsafe {
        write_text(
            &std::mem::take(&mut lock().calls).join("\n"),
            text,
            capacity,
        )
    };
}

/// Lists the violations and the live handles.
///
/// # Safety
/// `text` has room for `capacity` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn stand_in_cl_problems(text: *mut u8, capacity: usize) {
    let state = lock();
    let live = state
        .objects
        .values()
        .map(|object| format!("alive: {:?}", object.kind));
    let lines = Vec::from_iter(state.violations.iter().cloned().chain(live));
    // SAFETY: the caller vouches for the room.
    unsafe { write_text(&lines.join("\n"), text, capacity) };
}
