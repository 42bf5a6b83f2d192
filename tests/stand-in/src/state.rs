//! Everything that the driver remembers, and the path that each call takes.

use crate::abi::*;
use crate::{array, context, control, event, graphics, memory, module, object, stream, timeline};
use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, MutexGuard};

/// All the objects of the driver. One lock guards it, and each call holds that from start to end.
#[derive(Default)]
pub struct State {
    pub initialised: bool,
    /// The handle of the primary context, while that is retained.
    pub primary: Option<usize>,
    pub primary_flags: u32,
    pub contexts: Table<context::Context>,
    pub streams: Table<stream::Stream>,
    pub events: Table<event::Event>,
    pub modules: Table<module::Module>,
    pub functions: Table<module::Function>,
    pub resources: Table<graphics::Resource>,
    pub arrays: Table<array::Array>,
    pub mipmapped: Table<array::Mipmapped>,
    pub objects: Table<object::Object>,
    #[cfg(target_os = "linux")]
    pub external_memory: Table<crate::external::memory::ImportedMemory>,
    #[cfg(target_os = "linux")]
    pub semaphores: Table<crate::external::semaphore::ImportedSemaphore>,
    #[cfg(target_os = "linux")]
    pub vulkan: crate::vulkan::Vulkan,
    /// The memory of every kind, by its address.
    pub blocks: Table<memory::Block>,
    /// The streams whose last capture began in a mode that restricts other calls.
    pub strict_captures: Vec<usize>,
    pub timeline: timeline::Timeline,
    pub fault: Option<control::Fault>,
    pub kernel_fault: crate::kernel_fault::KernelFault,
}

/// What must hold before the body of a call runs.
#[derive(PartialEq)]
pub enum Needs {
    Nothing,
    /// `cuInit` has been called.
    Init,
    /// A context is current.
    Context,
    /// The call gives something up, and does so even if it is told to fail.
    Release,
}

thread_local! {
    /// The name of the call that this thread is in.
    static CALL: std::cell::Cell<&'static str> = const { std::cell::Cell::new("") };
}

/// The misuses that no test has taken yet.
pub static VIOLATIONS: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn lock() -> MutexGuard<'static, State> {
    static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
    STATE.lock().unwrap()
}

/// Locks the state for the call of this name, which any violation on this thread is then blamed on.
pub fn lock_for(name: &'static str) -> MutexGuard<'static, State> {
    CALL.set(name);
    lock()
}

/// Runs the body of a CUDA call, unless it is not ready to run or a test has planned its failure.
pub fn call(name: &'static str, needs: Needs, body: impl FnOnce(&mut State) -> Outcome) -> u32 {
    let state = &mut *lock_for(name);
    let after_fault = state.failure_after_fault(name, &needs);
    if let Some(code) = after_fault.or_else(|| control::injected_failure(state, name)) {
        if needs == Needs::Release {
            _ = body(state);
        }
        return code;
    }
    let ready = match needs {
        Needs::Nothing => Ok(()),
        Needs::Init | Needs::Release => require(state.initialised, NOT_INITIALIZED),
        Needs::Context => state.current_context().map(drop),
    };
    ready
        .and_then(|()| state.check_capture_mode(name))
        .and_then(|()| body(state))
        .err()
        .unwrap_or(0)
}

/// Records misuse, which a real driver may punish with anything from nothing to a crash.
pub fn violation(what: impl std::fmt::Display) {
    VIOLATIONS
        .lock()
        .unwrap()
        .push(format!("{}: {what}", CALL.get()));
}

/// Returns a handle that has never been used, so that a dead handle stays dead.
pub fn new_handle() -> usize {
    use std::sync::atomic::{AtomicUsize, Ordering};
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
    NEXT.fetch_add(0x10, Ordering::Relaxed)
}

/// The live objects of one kind, by handle. Asking for any other handle is a violation.
pub struct Table<T>(pub BTreeMap<usize, T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Table<T> {
    pub fn add(&mut self, object: T) -> usize {
        let handle = new_handle();
        self.0.insert(handle, object);
        handle
    }

    pub fn get(&mut self, handle: usize) -> Outcome<&mut T> {
        self.0
            .get_mut(&handle)
            .ok_or_else(|| Self::dead("use", handle))
    }

    pub fn remove(&mut self, handle: usize) -> Outcome<T> {
        self.0
            .remove(&handle)
            .ok_or_else(|| Self::dead("release", handle))
    }

    fn dead(action: &str, handle: usize) -> u32 {
        violation(format_args!(
            "{action} of the dead or unknown {} {handle:#x}",
            std::any::type_name::<T>()
        ));
        INVALID_HANDLE
    }
}
