//! What CUDA's end and the renderer's end of a ring do alike.

use super::exchange::{Port, Ticket};
use super::progress::Progress;
use super::turn::Turn;
use crate::error::{Error, Result};
use crate::shared::FAULT_POLL;
use std::time::{Duration, Instant};

/// Either end of a ring.
pub(super) trait RingEnd {
    fn port(&self) -> &Port;

    fn progress(&self) -> &Progress;

    fn turn(&self) -> Turn;

    /// Deals with a loan that did not end well: one that was forgotten, or whose hand-over failed.
    ///
    /// Each call that lends a slot or waits for one starts with this. The call borrows the end
    /// mutably, which proves that no guard or `Frame` is alive.
    fn recover(&mut self) -> Result<()>;

    /// The number of slots that the next calls could lend without waiting.
    fn slots_available(&mut self) -> Result<usize> {
        self.recover()?;
        let in_hand = usize::from(self.turn().unused_ticket().is_some());
        Ok(in_hand + self.port().tickets_waiting())
    }

    /// Blocks until a slot can be lent, and returns false if `timeout` passes first.
    fn wait(&mut self, timeout: Duration) -> Result<bool> {
        self.recover()?;
        if self.turn().unused_ticket().is_some() {
            return Ok(true);
        }
        let start = Instant::now();
        loop {
            // Nothing announces a kernel fault, so the wait is interrupted to look for one.
            let left = timeout.saturating_sub(start.elapsed());
            let has_ticket = self.port().wait(left.min(FAULT_POLL));
            self.progress().check_for_fault()?;
            if has_ticket? {
                return Ok(true);
            }
            if left <= FAULT_POLL {
                return Ok(false);
            }
        }
    }

    /// Passes on the outcome of a claim. Where that is no ticket, a kernel fault is reported
    /// instead: it is why the ring is full, empty or closed, and nothing else would touch CUDA.
    fn ticket_or_fault(&self, claimed: Result<Option<Ticket>>) -> Result<Option<Ticket>> {
        if !matches!(claimed, Ok(Some(_))) {
            self.progress().check_for_fault()?;
        }
        claimed
    }

    /// The error for a call that finds the other end gone, perhaps because a kernel has faulted.
    fn closed_or_fault(&self) -> Error {
        let fault = self.progress().check_for_fault().err();
        fault.unwrap_or(Error::RingClosed)
    }

    /// Calls `skip` once for each of `available` frames but the last.
    ///
    /// Each signal must have its wait, so `skip` takes a whole turn with the frame and only leaves
    /// out the loan. The number is fixed beforehand, or a fast producer could keep this going for
    /// ever.
    fn skip_to_newest(
        &mut self,
        available: usize,
        mut skip: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        (1..available).try_for_each(|_| skip(self))
    }
}

/// The methods of all four public ends, each of which wraps a [`RingEnd`].
macro_rules! end_methods {
    ([$($generics:tt)*] $end:ty, $awaited:literal) => {
        impl<$($generics)*> $end {
            #[doc = concat!("Blocks until ", $awaited, ".")]
            /// It returns false if `timeout` passes first.
            ///
            /// # Errors
            /// - [`RingClosed`](crate::Error::RingClosed) once the other end is dropped and nothing
            ///   is left.
            /// - [`Driver`](crate::Error::Driver) after a kernel fault, and
            ///   [`Graphics`](crate::Error::Graphics) once the renderer's end has lost its device.
            pub fn wait(&mut self, timeout: std::time::Duration) -> $crate::error::Result<bool> {
                self.0.wait(timeout)
            }

            /// Whether the other end has been dropped.
            pub fn is_closed(&self) -> bool {
                self.0.port().is_closed()
            }

            /// The number of slots.
            pub fn slots(&self) -> usize {
                self.0.port().slots
            }

            /// How frames pass between CUDA and the renderer.
            pub fn transport(&self) -> $crate::graphics::Transport {
                self.0.port().transport
            }

            /// Whether a hand-over waits for the GPU on the host, for want of shared semaphores.
            pub fn waits_on_host(&self) -> bool {
                self.0.port().waits_on_host
            }
        }

        impl<$($generics)*> std::fmt::Debug for $end {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($end))
                    .field("slots", &self.slots())
                    .field("transport", &self.transport())
                    .finish()
            }
        }
    };
}
pub(super) use end_methods;
