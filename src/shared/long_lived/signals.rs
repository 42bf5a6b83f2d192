//! The semaphores that order one mapping, and their reuse.

use super::{Link, RendererQueue};
use crate::driver::Stream;
use crate::error::Result;
use crate::shared::{CudaSync, SignalWatch, Watchdog};
use crate::util::lock;
use std::sync::Arc;

/// A pair of binary semaphores, as both sides know it.
///
/// One mapping uses each once, and each operation runs after the one before. So after a complete
/// unmap the next mapping can have them at once, whichever objects and stream it is for. A pair
/// whose mapping went wrong may be left signalled, and is retired.
pub(super) struct Signals<Q: RendererQueue> {
    pub semaphores: Q::Semaphores,
    sync: CudaSync,
    /// The watchdog takes a list, which here has one entry.
    watches: Arc<[SignalWatch]>,
    _watchdog: Watchdog,
}

impl<Q: RendererQueue> Signals<Q> {
    /// Orders later work on `stream` after the renderer's signal.
    ///
    /// # Safety
    /// That signal has been submitted, and nothing has waited for it.
    pub unsafe fn wait_for_renderer(&self, stream: &Stream) -> Result<()> {
        self.watches[0].order_after_last_wait(stream)?;
        // SAFETY: the caller's promises are the same.
        unsafe { self.sync.wait_for_renderer(stream, true) }
    }

    /// Signals after the work on `stream`, for a wait that the renderer is about to queue. It fails
    /// if a kernel is known to have faulted, as the signal would then never come.
    ///
    /// # Safety
    /// `stream` has waited for the renderer, and has not signalled since.
    pub unsafe fn signal_renderer(&self, stream: &Stream) -> Result<()> {
        let watch = &self.watches[0];
        watch.forget_ended_waits();
        watch.note_signal(stream)?;
        // SAFETY: the renderer's signal came after its wait for the last of these.
        unsafe { self.sync.signal_renderer(stream)? };
        watch.note_wait()
    }
}

impl<Q: RendererQueue> Link<Q> {
    /// A pair for one mapping, unless the device has no semaphores.
    pub(super) fn take_signals(&self) -> Result<Option<Signals<Q>>> {
        if let Some(spare) = lock(&self.spare_signals).pop() {
            return Ok(Some(spare));
        }
        let Some((semaphores, sync)) = self.queue.new_semaphores(&self.cuda)? else {
            return Ok(None);
        };
        let watches = Arc::from([SignalWatch::new(&self.cuda, &sync)?]);
        Ok(Some(Signals {
            semaphores,
            sync,
            _watchdog: Watchdog::start(&watches),
            watches,
        }))
    }

    /// Takes back a pair whose mapping has ended as it should.
    pub(super) fn reuse_signals(&self, signals: Signals<Q>) {
        lock(&self.spare_signals).push(signals);
    }

    /// Takes back a pair that is in an unknown state.
    pub(super) fn retire_signals(&self, signals: Option<Signals<Q>>) {
        if let Some(signals) = signals {
            self.queue.retire(signals);
        }
    }
}

impl<Q: RendererQueue> Drop for Link<Q> {
    fn drop(&mut self) {
        let spares = std::mem::take(&mut *lock(&self.spare_signals));
        if !spares.is_empty() {
            self.queue.retire(spares);
        }
    }
}
