//! Passes tickets between the two ends of a ring, on the host.

use crate::error::{Error, ErrorKind, Result};
use crate::graphics::Transport;
use crate::util::lock;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

/// What an end does with the frames of its ring. CUDA and the renderer can each have either role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Producer,
    Consumer,
}

impl Role {
    fn opposite(self) -> Self {
        match self {
            Self::Producer => Self::Consumer,
            Self::Consumer => Self::Producer,
        }
    }
}

/// The right to use one slot. Each slot has one, which is in an inbox or in an end's `Turn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ticket {
    pub slot: usize,
    /// The number of the frame that is in the slot, or that the producer is to write there.
    pub frame: u64,
    /// Whether the other end submitted a signal before it passed the ticket on. Only a slot that
    /// has never been used comes without one. Where there are no semaphores, the signal is what
    /// stands in for them.
    pub is_signalled: bool,
}

/// What the two ends of a ring share.
struct Exchange {
    inboxes: Mutex<Inboxes>,
    /// Wakes an end that waits for a ticket.
    changed: Condvar,
}

struct Inboxes {
    /// The producer's inbox: the slots that it may write.
    free: VecDeque<Ticket>,
    /// The consumer's inbox: the frames that it has not taken, the oldest first.
    published: VecDeque<Ticket>,
    frames_published: u64,
    /// Whether either end has been dropped.
    is_closed: bool,
    /// The error with which the renderer's device was lost. Its signals may then never come, so no
    /// ticket is given out any more.
    device_loss: Option<Error>,
    /// The number of threads that wait on `Exchange::changed`.
    sleepers: usize,
}

impl Inboxes {
    fn of(&mut self, role: Role) -> &mut VecDeque<Ticket> {
        match role {
            Role::Producer => &mut self.free,
            Role::Consumer => &mut self.published,
        }
    }

    /// Whether a ticket waits for `role`, or an error if none ever will.
    ///
    /// A consumer may still take the frames of a producer that has gone.
    fn has_ticket(&mut self, role: Role) -> Result<bool> {
        let has_ticket = !self.of(role).is_empty();
        if self.is_closed && (role == Role::Producer || !has_ticket) {
            return Err(Error::RingClosed);
        }
        Ok(has_ticket)
    }

    fn check_device(&self) -> Result<()> {
        self.device_loss.clone().map_or(Ok(()), Err)
    }

    /// Like `has_ticket`, for an end that would wait for one.
    fn has_usable_ticket(&mut self, role: Role) -> Result<bool> {
        let has_ticket = self.has_ticket(role)?;
        self.check_device().map(|()| has_ticket)
    }
}

/// One end's access to the exchange, with the facts about the ring that both ends report.
#[derive(Clone)]
pub(super) struct Port {
    exchange: Arc<Exchange>,
    pub role: Role,
    pub slots: usize,
    pub transport: Transport,
    pub waits_on_host: bool,
}

impl Port {
    /// A port of a new exchange, in which the producer has every ticket.
    pub fn new(role: Role, slots: usize, transport: Transport, waits_on_host: bool) -> Self {
        let unused = |slot| Ticket {
            slot,
            frame: 0,
            is_signalled: false,
        };
        let inboxes = Inboxes {
            free: (0..slots).map(unused).collect(),
            published: VecDeque::with_capacity(slots),
            frames_published: 0,
            is_closed: false,
            device_loss: None,
            sleepers: 0,
        };
        let exchange = Arc::new(Exchange {
            inboxes: Mutex::new(inboxes),
            changed: Condvar::new(),
        });
        Self {
            exchange,
            role,
            slots,
            transport,
            waits_on_host,
        }
    }

    /// The port of the other end.
    pub fn opposite(&self) -> Self {
        Self {
            role: self.role.opposite(),
            ..self.clone()
        }
    }

    /// Takes the oldest ticket from this end's inbox, if there is one.
    pub fn take(&self) -> Result<Option<Ticket>> {
        let mut inboxes = lock(&self.exchange.inboxes);
        if inboxes.has_ticket(self.role)? {
            inboxes.check_device()?;
        }
        let Some(mut ticket) = inboxes.of(self.role).pop_front() else {
            return Ok(None);
        };
        if self.role == Role::Producer {
            ticket.frame = inboxes.frames_published;
        }
        Ok(Some(ticket))
    }

    /// The number of tickets in this end's inbox.
    pub fn tickets_waiting(&self) -> usize {
        lock(&self.exchange.inboxes).of(self.role).len()
    }

    /// The ticket that has `ahead` others before it in this end's inbox. It stays there.
    pub fn peek(&self, ahead: usize) -> Option<Ticket> {
        lock(&self.exchange.inboxes)
            .of(self.role)
            .get(ahead)
            .copied()
    }

    /// Puts a ticket in the other end's inbox. This end must have submitted its signal for the
    /// slot.
    pub fn give(&self, ticket: Ticket) {
        let mut inboxes = lock(&self.exchange.inboxes);
        if self.role == Role::Producer {
            inboxes.frames_published += 1;
        }
        let signalled = Ticket {
            is_signalled: true,
            ..ticket
        };
        inboxes.of(self.role.opposite()).push_back(signalled);
        // Notifying costs a system call even when nobody waits.
        if inboxes.sleepers > 0 {
            self.exchange.changed.notify_all();
        }
    }

    /// Blocks until a ticket is in this end's inbox, and returns false if `timeout` passes first.
    pub fn wait(&self, timeout: Duration) -> Result<bool> {
        let mut inboxes = lock(&self.exchange.inboxes);
        inboxes.sleepers += 1;
        let is_empty =
            |inboxes: &mut Inboxes| matches!(inboxes.has_usable_ticket(self.role), Ok(false));
        let waited = self
            .exchange
            .changed
            .wait_timeout_while(inboxes, timeout, is_empty);
        let (mut inboxes, _) = waited.unwrap_or_else(PoisonError::into_inner);
        inboxes.sleepers -= 1;
        inboxes.has_usable_ticket(self.role)
    }

    /// Tells both ends if `error` says that a device is lost.
    pub fn note_failure(&self, error: &Error) {
        if error.kind() == ErrorKind::DeviceLost {
            lock(&self.exchange.inboxes).device_loss = Some(error.clone());
            self.exchange.changed.notify_all();
        }
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.exchange.inboxes).is_closed
    }

    /// Tells the other end that this one is gone.
    pub fn close(&self) {
        lock(&self.exchange.inboxes).is_closed = true;
        self.exchange.changed.notify_all();
    }
}
