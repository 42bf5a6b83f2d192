//! Which work is known to come before which: a vector clock for each stream, and one for the host.

use std::collections::HashMap;
use std::thread::ThreadId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lane {
    pub context: usize,
    pub stream: Which,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Which {
    Legacy,
    PerThread(ThreadId),
    /// Always non-blocking.
    Created(usize),
}

/// One operation: its lane, and its number there.
#[derive(Clone, Copy)]
pub struct Work {
    pub lane: Lane,
    number: u64,
}

/// A set of work: all up to some number on each lane.
#[derive(Clone, Default)]
pub struct Clock(HashMap<Lane, u64>);

impl Clock {
    pub fn includes(&self, Work { lane, number }: Work) -> bool {
        self.0.get(&lane).is_some_and(|reached| *reached >= number)
    }

    pub fn covers(&self, other: &Self) -> bool {
        other
            .0
            .iter()
            .all(|(&lane, &number)| self.includes(Work { lane, number }))
    }

    pub fn join(&mut self, other: &Self) {
        for (lane, number) in &other.0 {
            let reached = self.0.entry(*lane).or_default();
            *reached = (*number).max(*reached);
        }
    }
}

#[derive(Default)]
pub struct Timeline {
    lanes: HashMap<Lane, Clock>,
    /// What the host has waited for.
    pub finished: Clock,
}

impl Timeline {
    /// The work that comes before whatever is queued on `lane` next.
    pub fn before(&mut self, lane: Lane) -> &mut Clock {
        let mut implied = Clock::default();
        for (other, clock) in self
            .lanes
            .iter()
            .filter(|(other, _)| other.context == lane.context)
        {
            if let (Which::Legacy, Which::PerThread(_)) | (Which::PerThread(_), Which::Legacy) =
                (lane.stream, other.stream)
            {
                implied.join(clock);
            }
        }
        let clock = self.lanes.entry(lane).or_default();
        clock.join(&implied);
        clock
    }

    pub fn queue(&mut self, lane: Lane) -> Work {
        let number = self.before(lane).0.entry(lane).or_default();
        *number += 1;
        Work {
            lane,
            number: *number,
        }
    }

    pub fn finish_context(&mut self, context: usize) {
        self.lanes
            .iter()
            .filter(|(lane, _)| lane.context == context)
            .for_each(|(_, clock)| self.finished.join(clock));
    }
}
