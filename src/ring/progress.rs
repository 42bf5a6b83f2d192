//! Tells a ring's ends how far CUDA has come, and keeps a kernel fault from hanging the renderer.

use crate::driver::Context;
use crate::error::Result;
use crate::shared::{SharedGroup, SignalWatch, Watchdog};
use std::sync::Arc;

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

    /// Starts the thread that ends the renderer's waits on any slot after a kernel fault.
    pub fn start_watchdog(&self) -> Watchdog {
        Watchdog::start(&self.0)
    }
}
