//! Orders the uses of one piece of memory across streams.

use super::backlog::DriverObject;
use super::stream_state::StreamUse;
use crate::driver::{Context, Stream};
use crate::error::{Error, Result};
use crate::util::lock;
use std::sync::Mutex;

/// Beyond this many readers, the next one waits for them all and takes their place.
const MAX_LANES: usize = 16;

/// The streams that may still be working on one piece of memory.
///
/// Methods that reach the driver expect the context to be current.
pub(crate) struct UseTracker {
    // Declared first, as lanes must not outlive the context.
    users: Mutex<Vec<User>>,
    /// The stream of the library that owns the memory, if that is not this one.
    home: Option<Stream>,
    context: Context,
}

struct User {
    lane: StreamUse,
    wrote: bool,
    /// Whether the lane already waits for every write on the others.
    up_to_date: bool,
}

/// What an operation does with a piece of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intent {
    Read,
    /// It writes, and may read too.
    Write,
}

/// One operation's use of one piece of memory.
#[derive(Clone, Copy)]
pub(crate) struct MemoryUse<'a> {
    pub tracker: &'a UseTracker,
    pub intent: Intent,
}

impl Stream {
    /// Queues `work` after the earlier uses that it conflicts with. The context must be current.
    pub(crate) fn submit<'a, R>(
        &self,
        memory_uses: impl IntoIterator<Item = MemoryUse<'a>> + Clone,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        // A graph would use the memory at every replay, unseen and perhaps after its release.
        if memory_uses.clone().into_iter().next().is_some() {
            self.refuse_capture("use a buffer, view or array (a graph must take bare addresses)")?;
        }
        for memory_use in memory_uses.clone() {
            self.check_context(&memory_use.tracker.context, "memory")?;
            if let Some(home) = memory_use.tracker.home_besides(self) {
                home.refuse_capture("use another library's memory")?;
            }
            memory_use
                .tracker
                .order(self, memory_use.intent == Intent::Write)?;
        }
        let mut result = work();
        // Another thread, working on a disjoint part, may have replaced our entry before the work
        // was queued.
        for memory_use in memory_uses {
            note(
                &mut lock(&memory_use.tracker.users),
                self,
                memory_use.intent == Intent::Write,
            )
            .lane
            .advance();
            // Not left to the end of the loan: a capture may have begun by then, and nothing can
            // wait for that stream.
            if let Some(home) = memory_use.tracker.home_besides(self) {
                let ordered = StreamUse::here(self.queue())
                    .order_before(home.queue())
                    .or_else(|_| self.wait_on_host());
                result = result.and_then(|value| ordered.map(|()| value));
            }
        }
        result
    }
}

impl UseTracker {
    pub fn new(context: &Context) -> Self {
        Self {
            users: Mutex::default(),
            home: None,
            context: context.clone(),
        }
    }

    /// For another library's memory, which it frees on `home`.
    pub fn lent_on(home: &Stream) -> Self {
        Self {
            home: Some(home.clone()),
            ..Self::new(home.context())
        }
    }

    fn home_besides(&self, stream: &Stream) -> Option<&Stream> {
        self.home
            .as_ref()
            .filter(|home| home.as_raw() != stream.as_raw())
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn use_for(&self, intent: Intent) -> MemoryUse<'_> {
        MemoryUse {
            tracker: self,
            intent,
        }
    }

    fn order(&self, stream: &Stream, writes: bool) -> Result<()> {
        let queue = stream.queue();
        let mut users = lock(&self.users);
        let takes_over = writes || users.len() >= MAX_LANES;
        let up_to_date = users
            .iter()
            .any(|user| user.up_to_date && user.lane.is(queue));
        for user in users.iter().filter(|user| !user.lane.is(queue)) {
            if takes_over || (user.wrote && !up_to_date) {
                user.lane.order_before(queue)?;
            }
        }
        let stands_for_write = writes || (takes_over && users.iter().any(|user| user.wrote));
        if takes_over {
            users.retain(|user| user.lane.is(queue));
        }
        let user = note(&mut users, stream, stands_for_write);
        user.up_to_date = true;
        // Work is about to follow, perhaps through a bare address, and no wait so far covers it.
        user.lane.reopen();
        Ok(())
    }

    /// Orders `stream` after every use so far, and later uses after `stream`. If that cannot be
    /// done on the GPU, it waits on the host: the memory is about to leave our hands.
    pub fn order_after_all_uses(&self, stream: &Stream) -> Result<()> {
        self.order(stream, true).or_else(|error| match error {
            Error::Capturing { .. } => Err(error),
            _ => self.context.synchronize().map_err(|_| error),
        })
    }

    /// Has texture and surface objects of this memory destroyed after the work that uses them.
    pub fn retire(&self, objects: impl Iterator<Item = DriverObject>) {
        let current = self.context.make_current();
        let users = lock(&self.users);
        self.context.0.retire_descriptors(
            objects,
            users.iter().map(|user| &user.lane.queue),
            current.is_ok(),
        );
    }

    /// Waits until the host may read the memory, or write it too.
    pub fn wait_on_host(&self, intent: Intent) -> Result<()> {
        let writes = intent == Intent::Write;
        // The driver's pinned pages need not be mapped in a child.
        crate::sys::refuse_forked_child()?;
        let mut users = lock(&self.users);
        while let Some(index) = users.iter().position(|user| writes || user.wrote) {
            if !users[index].lane.has_ended() {
                let _current = self.context.make_current()?;
                users[index].lane.wait_on_host()?;
            }
            users.swap_remove(index);
        }
        Ok(())
    }
}

fn note<'a>(users: &'a mut Vec<User>, stream: &Stream, writes: bool) -> &'a mut User {
    let index = users
        .iter()
        .position(|user| user.lane.is(stream.queue()))
        .unwrap_or_else(|| {
            users.push(User {
                lane: StreamUse::here(stream.queue()),
                wrote: false,
                up_to_date: false,
            });
            users.len() - 1
        });
    if writes {
        for (other, user) in users.iter_mut().enumerate() {
            user.up_to_date &= other == index;
        }
        users[index].wrote = true;
    }
    &mut users[index]
}
