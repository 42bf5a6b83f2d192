//! Which work is known to come before which: a vector clock for each stream, and one for the host.
//!
//! The stand-in does all work at once, so a missing wait would never give a wrong value. These
//! clocks are how it finds one all the same: two uses of memory race unless one is in the other's
//! clock.

use std::collections::HashMap;
use std::thread::ThreadId;

/// One sequence of work that runs in order: a stream, or a Vulkan queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lane {
    pub context: usize,
    pub stream: StreamId,
}

/// Tells the streams of one context apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StreamId {
    Legacy,
    PerThread(ThreadId),
    /// A stream with a handle of its own. It never waits for the legacy stream.
    Created(usize),
}

/// One operation: its lane, and its number there.
#[derive(Clone, Copy)]
pub struct Work {
    pub lane: Lane,
    number: u64,
}

/// A set of work, which holds all the operations of each lane up to some number.
#[derive(Clone, Default)]
pub struct Clock(HashMap<Lane, u64>);

impl Clock {
    pub fn includes(&self, Work { lane, number }: Work) -> bool {
        self.0.get(&lane).is_some_and(|reached| *reached >= number)
    }

    /// Whether it includes all the work of `other`.
    pub fn covers(&self, other: &Self) -> bool {
        other
            .0
            .iter()
            .all(|(&lane, &number)| self.includes(Work { lane, number }))
    }

    /// Adds the work of `other`.
    pub fn join(&mut self, other: &Self) {
        for (lane, number) in &other.0 {
            let reached = self.0.entry(*lane).or_default();
            *reached = (*number).max(*reached);
        }
    }
}

/// The order of all the work that has been queued.
#[derive(Default)]
pub struct Timeline {
    lanes: HashMap<Lane, Clock>,
    /// What the host has waited for.
    pub finished: Clock,
}

impl Timeline {
    /// The work that comes before whatever is queued on `lane` next.
    pub fn before(&mut self, lane: Lane) -> &mut Clock {
        // The legacy stream and the per-thread streams of a context wait for each other.
        let mut implied = Clock::default();
        for (other, clock) in self
            .lanes
            .iter()
            .filter(|(other, _)| other.context == lane.context)
        {
            if let (StreamId::Legacy, StreamId::PerThread(_))
            | (StreamId::PerThread(_), StreamId::Legacy) = (lane.stream, other.stream)
            {
                implied.join(clock);
            }
        }
        let clock = self.lanes.entry(lane).or_default();
        clock.join(&implied);
        clock
    }

    /// Adds an operation to the end of a lane.
    pub fn queue(&mut self, lane: Lane) -> Work {
        let number = self.before(lane).0.entry(lane).or_default();
        *number += 1;
        Work {
            lane,
            number: *number,
        }
    }

    /// All the work of a context.
    pub fn of_context(&self, context: usize) -> Clock {
        let mut all = Clock::default();
        self.lanes
            .iter()
            .filter(|(lane, _)| lane.context == context)
            .for_each(|(_, clock)| all.join(clock));
        all
    }

    /// Notes that the host has waited for all the work of a context.
    pub fn finish_context(&mut self, context: usize) {
        self.finished.join(&self.of_context(context));
    }
}
