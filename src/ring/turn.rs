//! One end's turn with a slot, as a state machine that makes no GPU call. Both ends use it.

use super::exchange::{Port, Role, Ticket};
use crate::error::Result;

/// How far an end has come with the one slot that it can hold at a time.
///
/// ```text
///  ┌──────┐ claim  ┌─────────┐ wait_for_other_end  ┌───────┐  keep  ┌──────┐
///  │ Idle │ ─────▶ │ Claimed │ ──────────────────▶ │ Ready │ ─────▶ │ Kept │
///  └──────┘        └─────────┘                     └───────┘        └──────┘
///      ▲                                        lend │   ▲              │
///      │                                             ▼   │ withdraw     │
///      │   pass_on    ┌──────┐       finish        ┌──────┐             │
///      └───────────── │ Done │ ◀────────────────── │ Lent │             │
///                     └──────┘                     └──────┘             │
///                         ▲       give_up (from Ready too)              │
///                         └─────────────────────────────────────────────┘
/// ```
/// `withdraw` leads back from `Done` too.
///
/// Only `wait_for_other_end` and `pass_on` touch the GPU, through a function that the end supplies.
/// If that fails, the state stays as it was, so the step can be tried again. Each wait and each
/// signal therefore happens exactly once, which a binary semaphore demands.
///
/// A method does nothing in a state that has no arrow for it. So an end can call the steps in
/// order, without first asking where an earlier failure has left it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Turn {
    /// The end holds no slot.
    Idle,
    /// It has the ticket, but its GPU work is not yet ordered after the other end's.
    Claimed(Ticket),
    /// It has queued its wait, and may use the slot.
    Ready(Ticket),
    /// The user has the slot, through a guard or a `Frame` that is alive or was forgotten.
    Lent(Ticket),
    /// A consumer holds on to its newest frame, to lend it again until there is a newer one.
    Kept(Ticket),
    /// The end has finished with the slot, and owes the other one its signal and the ticket.
    Done(Ticket),
}

impl Turn {
    /// Takes a ticket unless one is in hand. It returns the ticket of the slot to use next, if any.
    pub fn claim(&mut self, port: &Port) -> Result<Option<Ticket>> {
        if *self == Self::Idle
            && let Some(ticket) = port.take()?
        {
            *self = Self::Claimed(ticket);
        }
        Ok(self.unused_ticket())
    }

    /// The ticket of a slot that is in hand, and is still to be lent.
    pub fn unused_ticket(&self) -> Option<Ticket> {
        match *self {
            Self::Claimed(ticket) | Self::Ready(ticket) => Some(ticket),
            _ => None,
        }
    }

    /// Has `wait` order this end's later GPU work after the other end's.
    pub fn wait_for_other_end(&mut self, wait: impl FnOnce(Ticket) -> Result<()>) -> Result<()> {
        if let Self::Claimed(ticket) = *self {
            wait(ticket)?;
            *self = Self::Ready(ticket);
        }
        Ok(())
    }

    /// Notes that the user gets the slot, and that it goes on when the loan ends.
    pub fn lend(&mut self) {
        if let Self::Ready(ticket) = *self {
            *self = Self::Lent(ticket);
        }
    }

    /// Notes that the user gets the slot, and that it stays when the loan ends.
    pub fn keep(&mut self) {
        if let Self::Ready(ticket) = *self {
            *self = Self::Kept(ticket);
        }
    }

    /// Ends a loan that the user has seen through.
    pub fn finish(&mut self) {
        if let Self::Lent(ticket) = *self {
            *self = Self::Done(ticket);
        }
    }

    /// Takes a loan back, even a finished one that has not been passed on. The slot will be lent
    /// again.
    pub fn withdraw(&mut self) {
        if let Self::Lent(ticket) | Self::Done(ticket) = *self {
            *self = Self::Ready(ticket);
        }
    }

    /// Ends a loan that a panic cut short, or whose guard was forgotten.
    ///
    /// A producer's frame may be half written, so it is withdrawn. A consumer's has done no harm,
    /// and is finished.
    pub fn interrupt(&mut self, role: Role) {
        match (*self, role) {
            (Self::Lent(_), Role::Producer) => self.withdraw(),
            _ => self.finish(),
        }
    }

    /// Ends a loan whose guard is going away: as finished, unless this thread is panicking.
    pub fn finish_unless_panicking(&mut self, role: Role) {
        if std::thread::panicking() {
            self.interrupt(role);
        } else {
            self.finish();
        }
    }

    /// Lets go of a frame that is not lent: a kept one, or one that is being skipped.
    pub fn give_up(&mut self) {
        if let Self::Ready(ticket) | Self::Kept(ticket) = *self {
            *self = Self::Done(ticket);
        }
    }

    /// Has `signal` submit this end's signal, and only then gives the ticket to the other end.
    pub fn pass_on(
        &mut self,
        port: &Port,
        signal: impl FnOnce(Ticket) -> Result<()>,
    ) -> Result<()> {
        if let Self::Done(ticket) = *self {
            signal(ticket)?;
            *self = Self::Idle;
            port.give(ticket);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
