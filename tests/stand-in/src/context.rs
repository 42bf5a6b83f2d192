//! Contexts, and each thread's stack of current ones.

use crate::abi::*;
use crate::device;
use crate::state::{State, violation};
use std::cell::RefCell;

/// A context, which lives until its last reference is released.
#[derive(Default)]
pub struct Context {
    pub references: usize,
    /// The Direct3D device that it was made for, if any.
    #[cfg(windows)]
    pub d3d_device: Option<crate::d3d::Device>,
}

thread_local!(static STACK: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) });

pub fn stack_depth() -> usize {
    STACK.with_borrow(Vec::len)
}

pub fn clear_stack() {
    STACK.take();
}

fn top() -> Option<usize> {
    STACK.with_borrow(|stack| stack.last().copied())
}

impl State {
    /// Returns the context that is current on this thread. Having none is a violation.
    pub fn current_context(&mut self) -> Outcome<usize> {
        let Some(context) = top() else {
            violation("no context is current");
            return Err(INVALID_CONTEXT);
        };
        self.contexts
            .get(context)
            .map(|_| context)
            .map_err(|_| INVALID_CONTEXT)
    }

    /// Adds a context with one reference, and makes it current.
    pub fn create_context(&mut self, mut context: Context) -> usize {
        context.references = 1;
        let created = self.contexts.add(context);
        STACK.with_borrow_mut(|stack| stack.push(created));
        created
    }

    fn release_context(&mut self, handle: usize) -> Outcome {
        let context = self.contexts.get(handle)?;
        context.references -= 1;
        if context.references == 0 {
            self.contexts.remove(handle)?;
            self.primary.take_if(|primary| *primary == handle);
        }
        Ok(())
    }
}

exports! { state;
    Init fn cuDevicePrimaryCtxRetain(context: Out<usize>, device: i32) {
        device::check(device)?;
        let primary = *state.primary.get_or_insert_with(|| state.contexts.add(Context::default()));
        state.contexts.get(primary)?.references += 1;
        context.set(primary)
    }
    Release fn cuDevicePrimaryCtxRelease_v2(device: i32) {
        device::check(device)?;
        state.release_context(state.primary.unwrap_or(0))
    }
    Init fn cuDevicePrimaryCtxSetFlags_v2(device: i32, flags: u32) {
        device::check(device)?;
        state.primary_flags = flags;
        Ok(())
    }
    Init fn cuDevicePrimaryCtxGetState(device: i32, flags: Out<u32>, is_active: Out<i32>) {
        device::check(device)?;
        flags.set(state.primary_flags)?;
        is_active.set(state.primary.is_some().into())
    }
    Init fn cuCtxCreate_v2(context: Out<usize>, _flags: u32, device: i32) {
        device::check(device)?;
        context.set(state.create_context(Context::default()))
    }
    Release fn cuCtxDestroy_v2(context: usize) {
        STACK.with_borrow_mut(|stack| stack.pop_if(|top| *top == context));
        state.release_context(context)
    }
    Init fn cuCtxPushCurrent_v2(context: usize) {
        state.contexts.get(context).map_err(|_| INVALID_CONTEXT)?;
        STACK.with_borrow_mut(|stack| stack.push(context));
        Ok(())
    }
    Release fn cuCtxPopCurrent_v2(context: Out<usize>) {
        let Some(popped) = STACK.with_borrow_mut(Vec::pop) else {
            return state.current_context().map(drop);
        };
        // The caller may pass null.
        context.set(popped).or(Ok(()))
    }
    Init fn cuCtxSetCurrent(context: usize) {
        state.contexts.get(context).map_err(|_| INVALID_CONTEXT)?;
        STACK.with_borrow_mut(|stack| {
            stack.pop();
            stack.push(context);
        });
        Ok(())
    }
    Init fn cuCtxGetCurrent(context: Out<usize>) { context.set(top().unwrap_or(0)) }
    Context fn cuCtxGetDevice(device: Out<i32>) { device.set(0) }
    Context fn cuCtxSynchronize() {
        let context = state.current_context()?;
        let queued = state.all_work_of(context)?;
        state.timeline.finished.join(&queued);
        Ok(())
    }
    Init fn cuCtxRecordEvent(context: usize, event: usize) {
        state.events.get(event)?.after = state.all_work_of(context)?;
        Ok(())
    }
}
