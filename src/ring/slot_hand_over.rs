//! Advances the turn of CUDA's end from inside the map and the unmap of a slot.

use super::exchange::{Port, Role};
use super::progress::Progress;
use super::turn::Turn;
use crate::driver::Stream;
use crate::error::Result;
use crate::shared::{CudaSync, HandOver};
use crate::util::lock;
use std::sync::{Arc, Mutex};

/// What mapping and unmapping one slot does.
///
/// CUDA's end lends a slot through an ordinary guard, which knows nothing of rings. So the end
/// itself only claims the ticket, and the guard's map and unmap take the other steps through this.
pub(super) struct SlotHandOver {
    pub sync: CudaSync,
    pub port: Port,
    pub progress: Progress,
    /// The end's turn, which all of its slots share. Only the slot that it has claimed is ever
    /// mapped.
    pub turn: Arc<Mutex<Turn>>,
}

impl HandOver for SlotHandOver {
    fn take(&self, stream: &Stream) -> Result<()> {
        let mut turn = lock(&self.turn);
        assert!(
            turn.unused_ticket().is_some(),
            "a slot is mapped only with its ticket"
        );
        // SAFETY: a ticket is signalled only after the signal's submission, and a turn waits once.
        turn.wait_for_other_end(|ticket| unsafe {
            self.progress
                .slot(ticket.slot)
                .order_after_last_wait(stream)?;
            self.sync.wait_for_renderer(stream, ticket.is_signalled)
        })?;
        turn.lend();
        Ok(())
    }

    fn cancel(&self) {
        lock(&self.turn).withdraw();
    }

    fn give(&self, stream: &Stream) -> Result<()> {
        let mut turn = lock(&self.turn);
        turn.finish_unless_panicking(self.port.role);
        let passed_on = turn.pass_on(&self.port, |ticket| {
            // This comes first because it can be repeated after a failure, and a signal cannot.
            self.progress.slot(ticket.slot).note_signal(stream)?;
            // SAFETY: the renderer's end waited for the last signal before it passed the ticket on.
            unsafe { self.sync.signal_renderer(stream) }
        });
        if passed_on.is_err() && self.port.role == Role::Producer {
            // The user is told that the unmap has failed, so the frame must not appear later.
            turn.withdraw();
        }
        passed_on
    }
}
