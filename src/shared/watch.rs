//! Follows CUDA's signals to the renderer from the host.

use super::sync::{BackupSignal, CudaSync};
use crate::driver::{Context, Event, Stream};
use crate::error::{ErrorKind, Result, log_failure};
use crate::memory::Tracked;
use crate::sys::refuse_forked_child;
use crate::util::lock;
use std::sync::{Arc, Mutex};

/// The host's view of CUDA's last signal for one group of shared objects.
///
/// A signal that has been submitted may still be far off, behind a long kernel. After a kernel
/// fault it never comes, and a renderer that waits for it hangs. The host cannot ask a binary
/// semaphore about either, so an event is recorded with each signal.
pub(crate) struct SignalWatch {
    event: Event,
    /// Whether the renderer has queued a wait whose signal has not been seen to come.
    is_awaited: Mutex<bool>,
    /// This is there if the renderer waits for a semaphore.
    backup: Option<BackupSignal>,
    /// This is there if the renderer copies the objects on a CUDA stream.
    tracked: Option<Arc<Tracked>>,
}

impl SignalWatch {
    pub fn new(context: &Context, sync: &CudaSync) -> Result<Self> {
        let mut watch = Self {
            event: Event::untimed(context)?,
            is_awaited: Mutex::new(false),
            backup: None,
            tracked: None,
        };
        match sync {
            CudaSync::Semaphores { backup, .. } => watch.backup = Some(backup.clone()),
            CudaSync::Streams(tracked) => watch.tracked = Some(tracked.clone()),
            CudaSync::Host => {}
        }
        Ok(watch)
    }

    /// Notes that CUDA is about to submit its signal on `stream`.
    pub fn note_signal(&self, stream: &Stream) -> Result<()> {
        self.event.record(stream)
    }

    /// Whether the work before the last signal has finished. It fails after a kernel fault,
    /// wherever in the context that was.
    pub fn has_finished(&self) -> Result<bool> {
        self.event.is_complete()
    }

    /// Notes that the renderer is about to wait for the last signal. It fails as
    /// [`has_finished`](Self::has_finished) does.
    pub fn note_wait(&self) -> Result<()> {
        let has_finished = self.has_finished()?;
        *lock(&self.is_awaited) = !has_finished && self.backup.is_some();
        if let Some(tracked) = &self.tracked
            && has_finished
        {
            // Otherwise the copy would wait for all that CUDA's stream holds by now, later frames
            // included.
            tracked.uses.forget_uses();
        }
        Ok(())
    }

    /// Whether the renderer waits for this group on the GPU, where a missing signal would hang it.
    pub fn can_hang(&self) -> bool {
        self.backup.is_some()
    }

    /// Ends the renderer's wait, if it has queued one and a kernel has faulted.
    pub fn end_wait_after_fault(&self) {
        // A forked child may have inherited the lock while it was held.
        let (Some(backup), Ok(())) = (&self.backup, refuse_forked_child()) else {
            return;
        };
        let mut is_awaited = lock(&self.is_awaited);
        if !*is_awaited {
            return;
        }
        match self.has_finished() {
            Ok(has_finished) => *is_awaited = !has_finished,
            Err(error) if error.kind() == ErrorKind::DeviceLost => {
                *is_awaited = false;
                log_failure("end the renderer's wait for a faulted kernel", backup());
            }
            // The signal may yet come, and the ring's own calls report the error.
            Err(_) => {}
        }
    }
}
