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
    /// How many waits the renderer has queued whose signals have not been seen to come. There are
    /// several if the host is more than a lap of the ring ahead of the GPU.
    open_waits: Mutex<usize>,
    /// This is there if the renderer waits for a semaphore.
    backup: Option<BackupSignal>,
    /// This is there if the renderer copies the objects on a CUDA stream.
    tracked: Option<Arc<Tracked>>,
}

impl SignalWatch {
    pub fn new(context: &Context, sync: &CudaSync) -> Result<Self> {
        let mut watch = Self {
            event: Event::untimed(context)?,
            open_waits: Mutex::new(0),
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

    /// Forgets the renderer's waits if the last signal has come. A program that reuses one
    /// semaphore for each frame would otherwise count them all.
    pub fn forget_ended_waits(&self) {
        let mut open_waits = lock(&self.open_waits);
        if *open_waits > 0 && matches!(self.has_finished(), Ok(true)) {
            *open_waits = 0;
        }
    }

    /// Orders `stream` after the last signal's work, before it waits for the renderer. The wait before
    /// that signal may still be queued on another stream, and two waits for one binary semaphore could
    /// take each other's signals.
    pub fn order_after_last_wait(&self, stream: &Stream) -> Result<()> {
        match self.backup {
            Some(_) => stream.wait_for(&self.event),
            None => Ok(()),
        }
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
        let mut open_waits = lock(&self.open_waits);
        *open_waits = if has_finished { 0 } else { *open_waits + 1 };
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

    /// Ends one of the renderer's waits, if it has queued any and a kernel has faulted.
    ///
    /// A binary semaphore holds one signal, so the renderer needs time to take it before the next.
    pub fn end_wait_after_fault(&self) {
        // A forked child may have inherited the lock while it was held.
        let (Some(backup), Ok(())) = (&self.backup, refuse_forked_child()) else {
            return;
        };
        let mut open_waits = lock(&self.open_waits);
        if *open_waits == 0 {
            return;
        }
        match self.has_finished() {
            Ok(true) => *open_waits = 0,
            Ok(false) => {}
            Err(error) if error.kind() == ErrorKind::DeviceLost => {
                *open_waits -= 1;
                log_failure("end the renderer's wait for a faulted kernel", backup());
            }
            // The signal may yet come, and the program's own calls report the error.
            Err(_) => {}
        }
    }
}
