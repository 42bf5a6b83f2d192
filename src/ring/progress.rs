//! Tells a ring's ends how far CUDA has come, and keeps a kernel fault from hanging the renderer.

use crate::driver::Context;
use crate::error::Result;
use crate::shared::{SharedGroup, SignalWatch};
use crate::sys::refuse_forked_child;
use crate::util::report;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// How often a thread that would otherwise sleep looks for a kernel fault.
pub(super) const FAULT_POLL: Duration = Duration::from_millis(250);

/// The watch on CUDA's signal for each slot of a ring. Both ends have a clone.
#[derive(Clone)]
pub(super) struct Progress(Arc<[SignalWatch]>);

impl Progress {
    pub fn new(context: &Context, slots: &[SharedGroup]) -> Result<Self> {
        let watch = |slot: &SharedGroup| SignalWatch::new(context, &slot.sync);
        slots.iter().map(watch).collect::<Result<_>>().map(Self)
    }

    pub fn slot(&self, slot: usize) -> &SignalWatch {
        &self.0[slot]
    }

    /// Fails if a kernel has faulted. Any event of the context shows that.
    pub fn check_for_fault(&self) -> Result<()> {
        self.slot(0).has_finished().map(drop)
    }

    /// Ends the waits that the renderer has queued, if a kernel has faulted.
    pub fn end_waits_after_fault(&self) {
        self.0.iter().for_each(SignalWatch::end_wait_after_fault);
    }
}

/// A thread that ends the renderer's waits after a kernel fault.
///
/// The program cannot do that itself: by the time of the fault, its only thread may be blocked in a
/// buffer swap, behind such a wait. The watchdog calls CUDA only while a wait is outstanding.
pub(super) struct Watchdog(Option<(Sender<()>, JoinHandle<()>)>);

impl Watchdog {
    /// Starts the thread, if the ring is one that can hang.
    pub fn start(progress: &Progress) -> Self {
        if !progress.slot(0).can_hang() {
            return Self(None);
        }
        let progress = progress.clone();
        let (stop, stopped) = mpsc::channel();
        let watch = move || {
            while stopped.recv_timeout(FAULT_POLL) == Err(RecvTimeoutError::Timeout) {
                progress.end_waits_after_fault();
            }
        };
        match thread::Builder::new()
            .name("ring watchdog".into())
            .spawn(watch)
        {
            Ok(thread) => Self(Some((stop, thread))),
            Err(error) => {
                report!(
                    warn,
                    "a kernel fault may hang the renderer: no thread started: {error}"
                );
                Self(None)
            }
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let Some((stop, thread)) = self.0.take() else {
            return;
        };
        if refuse_forked_child().is_err() {
            // The thread does not exist in a forked child.
            return std::mem::forget((stop, thread));
        }
        drop(stop);
        _ = thread.join();
    }
}
