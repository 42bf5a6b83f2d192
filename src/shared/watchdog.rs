//! Keeps a kernel fault from hanging the renderer.

use super::SignalWatch;
use crate::sys::refuse_forked_child;
use crate::util::report;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// How often a thread that would otherwise sleep looks for a kernel fault.
pub(crate) const FAULT_POLL: Duration = Duration::from_millis(250);

/// A thread that ends the renderer's waits after a kernel fault.
///
/// The program cannot do that itself: by the time of the fault, its only thread may be blocked in a
/// buffer swap, behind such a wait. The watchdog calls CUDA only while a wait is outstanding.
pub(crate) struct Watchdog(Option<(Sender<()>, JoinHandle<()>)>);

impl Watchdog {
    /// Starts the thread, if the renderer can hang on these signals.
    pub fn start(watches: &Arc<[SignalWatch]>) -> Self {
        if !watches.iter().any(SignalWatch::can_hang) {
            return Self(None);
        }
        let watches = watches.clone();
        let (stop, stopped) = mpsc::channel();
        let watch = move || {
            while stopped.recv_timeout(FAULT_POLL) == Err(RecvTimeoutError::Timeout) {
                watches.iter().for_each(SignalWatch::end_wait_after_fault);
            }
        };
        match thread::Builder::new()
            .name("CUDA watchdog".into())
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
