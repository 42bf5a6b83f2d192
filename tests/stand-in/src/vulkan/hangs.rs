//! Queues that wait for a signal that CUDA has submitted, but that a kernel fault has swallowed.
//!
//! Lavapipe runs their work all the same. Only the host's waits for them block, until another queue
//! signals the semaphore.

use crate::external::FileId;
use crate::state::{self, violation};
use ash::vk;
use std::time::{Duration, Instant};

/// How long a wait on the host blocks before it counts as a hang, and returns.
const PATIENCE: Duration = Duration::from_secs(10);

/// The signals that will never come, and who waits for them.
#[derive(Default)]
pub struct Hangs {
    lost_signals: Vec<FileId>,
    stuck: Vec<(vk::Queue, FileId)>,
}

impl Hangs {
    pub fn lose_signal(&mut self, semaphore: FileId) {
        self.lost_signals.push(semaphore);
    }

    pub(super) fn note_wait(&mut self, queue: vk::Queue, semaphore: FileId) {
        if self.lost_signals.contains(&semaphore) {
            self.stuck.push((queue, semaphore));
        }
    }

    /// Notes a signal from Vulkan's side. One on a queue that is stuck never runs.
    pub(super) fn note_signal(&mut self, queue: vk::Queue, semaphore: FileId) {
        if !self.holds_up(Some(queue)) {
            // One signal makes up for one that was lost, and ends one wait.
            if let Some(index) = self.lost_signals.iter().position(|lost| *lost == semaphore) {
                self.lost_signals.remove(index);
            }
            if let Some(index) = self
                .stuck
                .iter()
                .position(|(_, awaited)| *awaited == semaphore)
            {
                self.stuck.remove(index);
            }
        }
    }

    fn holds_up(&self, queue: Option<vk::Queue>) -> bool {
        let mut stuck_queues = self.stuck.iter().map(|(stuck, _)| *stuck);
        stuck_queues.any(|stuck| queue.is_none_or(|queue| queue == stuck))
    }
}

/// Blocks while this queue is stuck, or for `None` while any is.
pub(super) fn wait_until_unstuck(queue: Option<vk::Queue>) {
    let start = Instant::now();
    while state::lock().vulkan.hangs.holds_up(queue) {
        if start.elapsed() > PATIENCE {
            state::lock_for("waiting on the host")
                .vulkan
                .hangs
                .stuck
                .clear();
            return violation("a queue hangs on a semaphore that nothing signals");
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}
