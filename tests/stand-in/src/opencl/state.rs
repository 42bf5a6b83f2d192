//! The platforms, the live handles, and what has happened.

use super::abi::*;
use super::memory::Memory;
use super::platform::Platform;
use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, MutexGuard};

/// What a handle stands for.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A context, with its device.
    Context(usize),
    /// A queue, with its properties.
    Queue(u64),
    Memory(Memory),
    Event {
        is_complete: bool,
    },
}

/// A live object, with its reference count.
#[derive(Clone, Copy)]
pub struct Object {
    pub kind: Kind,
    pub context: usize,
    references: usize,
}

/// All that the OpenCL library remembers. It shares nothing with the CUDA driver.
#[derive(Default)]
pub struct State {
    pub platforms: Vec<Platform>,
    pub objects: BTreeMap<usize, Object>,
    pub calls: Vec<String>,
    pub violations: Vec<String>,
    /// How many calls pass before one fails.
    pub fault: Option<usize>,
    call: &'static str,
    handles: usize,
}

pub fn lock() -> MutexGuard<'static, State> {
    static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
    STATE.lock().unwrap()
}

/// Runs the body of a call, unless a test has planned its failure, and notes the call.
pub fn call<T>(name: &'static str, body: impl FnOnce(&mut State) -> Outcome<T>) -> Outcome<T> {
    let mut state = lock();
    state.call = name;
    let is_bookkeeping = ["clGet", "clRetain", "clRelease"]
        .iter()
        .any(|prefix| name.starts_with(prefix));
    if !is_bookkeeping || name.contains("GLContext") {
        state.calls.push(name.into());
    }
    if let Some(passes) = state.fault.filter(|_| !name.starts_with("clRelease")) {
        state.fault = passes.checked_sub(1);
        if passes == 0 {
            return Err(OUT_OF_HOST_MEMORY);
        }
    }
    body(&mut state)
}

impl State {
    /// Records misuse that a real driver may answer with a crash.
    pub fn violation(&mut self, what: &str) -> i32 {
        self.violations.push(format!("{}: {what}", self.call));
        INVALID_OPERATION
    }

    /// Adds an object of `context`, and returns its handle. A context passes `None`, and is its
    /// own.
    pub fn add(&mut self, kind: Kind, context: Option<usize>) -> usize {
        self.handles += 1;
        let handle = 0x1000 + self.handles;
        self.objects.insert(
            handle,
            Object {
                kind,
                context: context.unwrap_or(handle),
                references: 1,
            },
        );
        handle
    }

    pub fn get(&mut self, handle: usize) -> Outcome<&mut Object> {
        if !self.objects.contains_key(&handle) {
            return Err(self.violation("a dead handle"));
        }
        Ok(self.objects.get_mut(&handle).unwrap())
    }

    fn release(&mut self, handle: usize) -> Outcome {
        let object = self.get(handle)?;
        object.references -= 1;
        if object.references == 0 {
            match self.objects.remove(&handle).unwrap().kind {
                Kind::Memory(memory) if memory.is_acquired => {
                    return Err(self.violation("it is still acquired"));
                }
                Kind::Memory(_) | Kind::Context(_) if crate::gl_context::current().is_none() => {
                    return Err(self.violation("no GL context is current"));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

cl_exports! { state;
    fn clRetainCommandQueue(queue: usize) { state.get(queue).map(|queue| queue.references += 1) }
    fn clRetainEvent(event: usize) { state.get(event).map(|event| event.references += 1) }
    fn clReleaseCommandQueue(queue: usize) { state.release(queue) }
    fn clReleaseContext(context: usize) { state.release(context) }
    fn clReleaseEvent(event: usize) { state.release(event) }
    fn clReleaseMemObject(memory: usize) { state.release(memory) }
}
