//! Passes tickets between the two ends of a ring, on the host.

use crate::error::{Error, Result};
use crate::graphics::Transport;
use crate::util::lock;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

/// The right to use one slot.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ticket {
    pub slot: usize,
    /// Of the frame in the slot, for a consumer.
    pub index: u64,
    /// Whether the other end's signal has been submitted, and not yet waited for.
    pub must_wait: bool,
}

struct State {
    /// The consumer's, then the producer's.
    inboxes: [VecDeque<Ticket>; 2],
    published: u64,
    is_closed: bool,
    sleepers: usize,
}

/// One end's side of the exchange.
pub(super) struct Port {
    shared: Arc<(Mutex<State>, Condvar)>,
    pub produces: bool,
    pub slots: usize,
    pub transport: Transport,
    pub waits_on_host: bool,
}

impl Port {
    /// The producer's port, which starts with every slot, and the consumer's.
    pub fn pair(slots: usize, transport: Transport, waits_on_host: bool) -> (Self, Self) {
        let free = (0..slots)
            .map(|slot| Ticket {
                slot,
                index: 0,
                must_wait: false,
            })
            .collect();
        let state = State {
            inboxes: [VecDeque::with_capacity(slots), free],
            published: 0,
            is_closed: false,
            sleepers: 0,
        };
        let shared = Arc::new((Mutex::new(state), Condvar::new()));
        let port = |produces| Self {
            shared: shared.clone(),
            produces,
            slots,
            transport,
            waits_on_host,
        };
        (port(true), port(false))
    }

    /// Whether a ticket waits. A consumer may still take its frames after the producer has gone.
    fn check(&self, state: &State) -> Result<bool> {
        let has_ticket = !state.inboxes[usize::from(self.produces)].is_empty();
        if state.is_closed && (self.produces || !has_ticket) {
            Err(Error::RingClosed)
        } else {
            Ok(has_ticket)
        }
    }

    pub fn take(&self) -> Result<Option<Ticket>> {
        let mut state = lock(&self.shared.0);
        self.check(&state)?;
        let ticket = state.inboxes[usize::from(self.produces)].pop_front();
        Ok(ticket.map(|ticket| Ticket {
            index: if self.produces {
                state.published
            } else {
                ticket.index
            },
            ..ticket
        }))
    }

    pub fn waiting(&self) -> usize {
        lock(&self.shared.0).inboxes[usize::from(self.produces)].len()
    }

    /// Hands a slot to the other end. This end's signal has been submitted.
    pub fn give(&self, ticket: Ticket) {
        let mut state = lock(&self.shared.0);
        state.published += u64::from(self.produces);
        state.inboxes[usize::from(!self.produces)].push_back(Ticket {
            must_wait: true,
            ..ticket
        });
        // Notifying costs a system call even when nobody waits.
        if state.sleepers > 0 {
            self.shared.1.notify_all();
        }
    }

    pub fn wait(&self, timeout: Duration) -> Result<bool> {
        let mut state = lock(&self.shared.0);
        state.sleepers += 1;
        let waited = self.shared.1.wait_timeout_while(state, timeout, |state| {
            matches!(self.check(state), Ok(false))
        });
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.sleepers -= 1;
        self.check(&state)
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.shared.0).is_closed
    }

    pub fn close(&self) {
        lock(&self.shared.0).is_closed = true;
        self.shared.1.notify_all();
    }
}
