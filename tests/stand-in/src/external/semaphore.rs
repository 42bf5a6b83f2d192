//! Imported semaphores, and the rules that every signal and wait must keep, in CUDA and in Vulkan.

use super::{FileId, Handle, ImportedFd, OPAQUE_FD};
use crate::abi::*;
use crate::kernel_fault::KernelFault;
use crate::state::violation;
use crate::timeline::Clock;
use std::sync::{Arc, Mutex};

const TIMELINE_FD: u32 = 9;

/// The start of `CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC`.
#[repr(C)]
pub struct SemaphoreDesc {
    handle: Handle,
}

/// One import of a semaphore.
pub struct ImportedSemaphore {
    fd: ImportedFd,
    file: FileId,
    payload: Payload,
}

/// The state of a semaphore. Clones share it, as an exporter and its importers do.
#[derive(Clone)]
pub struct Payload {
    pub is_timeline: bool,
    /// The last signal, unless the semaphore is binary and a wait has used that up.
    signal: Arc<Mutex<Option<Signal>>>,
}

#[derive(Clone)]
struct Signal {
    value: u64,
    /// The work that a wait for this signal comes after.
    after: Clock,
}

impl Payload {
    pub fn new(is_timeline: bool) -> Self {
        Self {
            is_timeline,
            signal: Arc::default(),
        }
    }

    /// Records a signal that has been submitted after this work. A binary semaphore has no value.
    pub fn signal(&self, value: u64, after: Clock) {
        let earlier = self.signal.lock().unwrap().replace(Signal { value, after });
        match earlier {
            Some(_) if !self.is_timeline => {
                violation("the semaphore is signalled a second time with no wait between")
            }
            Some(earlier) if earlier.value >= value => {
                violation("the timeline semaphore's value does not rise")
            }
            _ => {}
        }
    }

    /// Returns the work that a wait comes after. If its signal has not been submitted, the wait
    /// could hang a real GPU, so that is a violation.
    pub fn wait(&self, value: u64) -> Option<Clock> {
        let mut signal = self.signal.lock().unwrap();
        let met = if self.is_timeline {
            signal.clone().filter(|signal| signal.value >= value)
        } else {
            signal.take()
        };
        if met.is_none() {
            violation("nothing has signalled the semaphore");
        }
        met.map(|signal| signal.after)
    }
}

exports! { state;
    Context fn cuImportExternalSemaphore(semaphore: Out<usize>, desc: &SemaphoreDesc) {
        let Handle { kind, fd, .. } = desc.handle;
        require([OPAQUE_FD, TIMELINE_FD].contains(&kind), INVALID_VALUE)?;
        let file = FileId::of(&*fd.file()?)?;
        let is_timeline = kind == TIMELINE_FD;
        let payload = match state.vulkan.exported_semaphore(file) {
            Some(exported) => exported.payload.clone(),
            None => Payload::new(is_timeline),
        };
        if payload.is_timeline != is_timeline {
            violation("the import and Vulkan differ on whether the semaphore is a timeline");
        }
        semaphore.set(state.semaphores.add(ImportedSemaphore { fd, file, payload }))
    }
    Release fn cuDestroyExternalSemaphore(semaphore: usize) {
        state.semaphores.remove(semaphore)?.fd.close();
        Ok(())
    }
    // The parameters of both calls start with the value.
    Context fn cuSignalExternalSemaphoresAsync(
        semaphore: &usize, value: &u64, count: u32, stream: usize
    ) {
        require(count == 1, INVALID_VALUE)?;
        let lane = state.queue(stream)?.lane;
        let semaphore = state.semaphores.get(*semaphore)?;
        semaphore.payload.signal(*value, state.timeline.before(lane).clone());
        if state.kernel_fault != KernelFault::None {
            state.vulkan.hangs.lose_signal(semaphore.file);
        }
        if let Some(exported) = state.vulkan.exported_semaphore(semaphore.file) {
            exported.advance_timeline(*value);
        }
        Ok(())
    }
    Context fn cuWaitExternalSemaphoresAsync(
        semaphore: &usize, value: &u64, count: u32, stream: usize
    ) {
        require(count == 1, INVALID_VALUE)?;
        let lane = state.queue(stream)?.lane;
        if let Some(after) = state.semaphores.get(*semaphore)?.payload.wait(*value) {
            state.timeline.before(lane).join(&after);
        }
        Ok(())
    }
}
