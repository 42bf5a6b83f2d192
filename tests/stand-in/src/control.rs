//! The symbols through which tests steer and inspect the stand-in.

use crate::abi::{Text, write_text};
use crate::memory::BlockKind;
use crate::object::ObjectKind;
use crate::state::{State, VIOLATIONS, lock};

/// A failure that a test has planned.
pub struct Fault {
    /// The name of the call that fails, or the empty string for any call.
    call: String,
    /// How many such calls pass first.
    skip: usize,
    code: u32,
    /// Whether the calls after that one fail too.
    is_lasting: bool,
}

/// Whether a failure is planned for calls of just this name.
#[cfg(target_os = "linux")]
pub fn is_failure_planned_for(state: &State, call: &str) -> bool {
    state.fault.as_ref().is_some_and(|fault| fault.call == call)
}

/// Counts a call against the planned failure, and returns the code if this call is the one to fail.
pub fn injected_failure(state: &mut State, call: &str) -> Option<u32> {
    let fault = state
        .fault
        .as_mut()
        .filter(|fault| fault.call.is_empty() || fault.call == call)?;
    if fault.skip > 0 {
        fault.skip -= 1;
        return None;
    }
    let code = fault.code;
    state.fault.take_if(|fault| !fault.is_lasting);
    Some(code)
}

/// Lets `skip` calls of this name pass, and fails the next one with `code`. An empty name matches
/// every call.
#[unsafe(no_mangle)]
extern "C" fn stand_in_fail(call: Text, skip: usize, code: u32) {
    lock().fault = Some(Fault {
        call: call.read(),
        skip,
        code,
        is_lasting: false,
    });
}

/// Fails every call of this name with `code`, until the failure is cancelled.
#[unsafe(no_mangle)]
extern "C" fn stand_in_keep_failing(call: Text, code: u32) {
    lock().fault = Some(Fault {
        call: call.read(),
        skip: 0,
        code,
        is_lasting: true,
    });
}

/// Cancels the planned failure, and tells whether it had yet to happen.
#[unsafe(no_mangle)]
extern "C" fn stand_in_cancel_failure() -> bool {
    lock().fault.take().is_some()
}

/// Lists the live handles, as lines of `kind count`.
///
/// # Safety
/// `text` has room for `capacity` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn stand_in_live(text: *mut u8, capacity: usize) {
    #[cfg(windows)]
    crate::d3d::wait_for_probes();
    let state = lock();
    let blocks = |kind| {
        state
            .blocks
            .0
            .values()
            .filter(|block| block.kind == kind)
            .count()
    };
    let objects = |kind| {
        state
            .objects
            .0
            .values()
            .filter(|object| object.kind == kind)
            .count()
    };
    let counts = [
        (
            "context",
            state
                .contexts
                .0
                .values()
                .map(|context| context.references)
                .sum(),
        ),
        ("current-context", crate::context::stack_depth()),
        ("stream", state.streams.0.len()),
        ("event", state.events.0.len()),
        ("module", state.modules.0.len()),
        ("memory", blocks(BlockKind::Device)),
        ("pinned", blocks(BlockKind::Pinned)),
        (
            "array",
            state.arrays.0.values().filter(|array| !array.lent).count(),
        ),
        (
            "mipmapped-array",
            state
                .mipmapped
                .0
                .values()
                .filter(|array| !array.lent)
                .count(),
        ),
        ("texture", objects(ObjectKind::Texture)),
        ("surface", objects(ObjectKind::Surface)),
        ("mapping", blocks(BlockKind::Mapped)),
        ("resource", state.resources.0.len()),
        #[cfg(target_os = "linux")]
        ("external-memory", state.external_memory.0.len()),
        #[cfg(target_os = "linux")]
        ("semaphore", state.semaphores.0.len()),
        #[cfg(target_os = "linux")]
        ("vulkan-memory", state.vulkan.memory.len()),
        #[cfg(target_os = "linux")]
        ("vulkan-semaphore", state.vulkan.semaphores.len()),
        #[cfg(target_os = "linux")]
        ("vulkan-module", state.vulkan.kernels.modules.len()),
        #[cfg(target_os = "linux")]
        ("vulkan-kernel", state.vulkan.kernels.functions.len()),
        #[cfg(target_os = "linux")]
        ("vulkan-view", state.vulkan.kernels.view_handles.len()),
    ];
    let lines = counts
        .iter()
        .filter(|(_, count)| *count > 0)
        .map(|(kind, count)| format!("{kind} {count}\n"));
    // SAFETY: the caller vouches for the room.
    unsafe { write_text(&lines.collect::<String>(), text, capacity) };
}

/// Lists the violations, one a line, and forgets them.
///
/// # Safety
/// `text` has room for `capacity` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn stand_in_take_violations(text: *mut u8, capacity: usize) {
    let violations = std::mem::take(&mut *VIOLATIONS.lock().unwrap());
    // SAFETY: the caller vouches for the room.
    unsafe { write_text(&violations.join("\n"), text, capacity) };
}

/// Forgets every object, so that one test's leak does not fail the next.
#[unsafe(no_mangle)]
extern "C" fn stand_in_reset() {
    let mut state = lock();
    *state = State {
        initialised: state.initialised,
        ..State::default()
    };
    VIOLATIONS.lock().unwrap().clear();
    crate::context::clear_stack();
}
