//! Orders the uses of one piece of memory across streams.

use super::fence::Fence;
use super::object::DriverObject;
use super::stream_state::{Progress, StreamState};
use super::stream_use::StreamUse;
use crate::driver::{Context, RelaxedCapture, Stream};
use crate::error::{Error, Result};
use crate::util::lock;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

/// The number of streams that one piece of memory remembers. The next one waits for them all, and
/// takes their place.
const MAX_STREAMS: usize = 16;
/// The same for a module, whose launches are meant to overlap. No GPU runs more kernels at once.
const MAX_LAUNCHING_STREAMS: usize = 128;

/// What an operation does with a piece of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intent {
    Read,
    /// It writes, and may read too.
    Write,
}

/// One operation's use of one piece of memory, as it is declared to [`Stream::submit`].
#[derive(Clone, Copy)]
pub(crate) struct MemoryUse<'a> {
    pub tracker: &'a UseTracker,
    pub intent: Intent,
}

impl Stream {
    /// Queues `work` after the earlier uses that it conflicts with, and records its own.
    ///
    /// Every copy, fill and launch on the GPU passes through here. The context must be current.
    pub(crate) fn submit<'a, R>(
        &self,
        uses: impl IntoIterator<Item = MemoryUse<'a>> + Clone,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        // A graph would use the memory at every replay, unseen and perhaps after its release.
        if uses.clone().into_iter().next().is_some() {
            self.refuse_capture("use a buffer, view or array (a graph must take bare addresses)")?;
        }
        for MemoryUse { tracker, intent } in uses.clone() {
            tracker.refuse_if_of_a_pass()?;
            self.check_context(&tracker.context, "memory")?;
            if let Some(home) = tracker.home_other_than(self) {
                home.refuse_capture("use another library's memory")?;
            }
            lock(&tracker.users).order(self.state(), intent)?;
        }
        let mut result = work();
        for MemoryUse { tracker, intent } in uses {
            // The use is recorded again, since another thread that works on a disjoint part of the
            // memory may have replaced its entry before the work was queued.
            lock(&tracker.users)
                .record(self.state(), intent)
                .stream_use
                .note_queued();
            // The owning library's stream is ordered now, and not when the loan ends. By then this
            // stream may be in a graph capture, during which nothing can wait for it.
            if let Some(home) = tracker.home_other_than(self) {
                let ordered = StreamUse::new(self.state())
                    .order_before(home.state())
                    .or_else(|_| self.wait_on_host());
                result = result.and_then(|value| ordered.map(|()| value));
            }
        }
        result
    }

    /// Runs foreign code that queues one use of memory on this stream, with the context current.
    pub(crate) fn lend<R>(&self, memory_use: MemoryUse<'_>, body: impl FnOnce() -> R) -> Result<R> {
        let _current = self.context().make_current()?;
        // The use has to be recorded after `body` has queued it, so a panic is held up until then.
        let mut panic = None;
        let run = || Ok(catch_unwind(AssertUnwindSafe(body)).map_err(|it| panic = Some(it)));
        let submitted = self.submit([memory_use], run);
        match panic {
            Some(panic) => resume_unwind(panic),
            None => submitted.map(|returned| returned.expect("`body` has not panicked")),
        }
    }
}

/// The streams that may still be working on one piece of memory.
///
/// A read waits for the writes on other streams, and a write for all uses on other streams. Work on
/// one stream is in order anyway, so a program with one stream never records an event for this.
pub(crate) struct UseTracker {
    // This is declared first because its events must be destroyed before the context is.
    users: Mutex<Users>,
    /// For another library's memory, the stream on which that library uses and frees it.
    home: Option<Stream>,
    /// Whether a bare address or handle has been given out, so that the list may lack a stream.
    has_escaped: AtomicBool,
    /// For a variable, the record of its module's launches, which has all of its uses too.
    module: Option<Arc<UseTracker>>,
    /// Whether the memory is lent by a pass of launches. Its address may then be Vulkan's, which
    /// means nothing to CUDA.
    is_of_a_pass: bool,
    context: Context,
}

impl UseTracker {
    /// A tracker for memory that nothing has used yet.
    pub fn new(context: &Context) -> Self {
        Self {
            users: Mutex::default(),
            home: None,
            has_escaped: AtomicBool::new(false),
            module: None,
            is_of_a_pass: false,
            context: context.clone(),
        }
    }

    /// A tracker for another library's memory. `home` is made to wait for each use.
    pub fn lent_on(home: &Stream) -> Self {
        Self {
            home: Some(home.clone()),
            ..Self::new(home.context())
        }
    }

    /// A tracker for the launches of a module, each of which is entered as a read. So they wait for
    /// the uses of its variables, and not for each other.
    pub fn of_launches(context: &Context) -> Self {
        let tracker = Self::new(context);
        lock(&tracker.users).are_launches = true;
        tracker
    }

    /// A tracker for a variable. A launch may read or write it, so each use of it is entered in
    /// `launches` as a write.
    pub fn of_variable(launches: &Arc<Self>) -> Self {
        Self {
            module: Some(launches.clone()),
            ..Self::new(&launches.context)
        }
    }

    /// A tracker that only identifies the memory which a pass lends. It refuses every use.
    #[cfg(feature = "vulkan")]
    pub fn of_a_pass(context: &Context) -> Self {
        Self {
            is_of_a_pass: true,
            ..Self::new(context)
        }
    }

    /// Fails if the memory is lent by a pass, and so is not for CUDA to use.
    pub fn refuse_if_of_a_pass(&self) -> Result<()> {
        if self.is_of_a_pass {
            return Err(Error::invalid(
                "a pass has lent this view, texture or surface, so it serves only as an argument \
                 of that pass's `launch`. For anything else, submit the pass and `map` the resource",
            ));
        }
        Ok(())
    }

    fn home_other_than(&self, stream: &Stream) -> Option<&Stream> {
        self.home
            .as_ref()
            .filter(|home| home.as_raw() != stream.as_raw())
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Notes that a bare address or handle of the memory is being given out. Any stream may use the
    /// memory from then on, unseen.
    pub fn note_escape(&self) {
        self.has_escaped.store(true, Ordering::Relaxed);
    }

    /// Whether streams that are not on the list may be using the memory.
    pub fn has_escaped(&self) -> bool {
        self.has_escaped.load(Ordering::Relaxed)
    }

    /// Gives up a fence for each stream that may still use the memory, or `None` if those streams
    /// are not all known.
    pub(super) fn take_fences(&mut self) -> Option<Vec<Fence>> {
        let fences = std::mem::take(&mut lock(&self.users).list).into_iter();
        let fences = fences.map(|user| Fence::Unset(user.stream_use));
        (!*self.has_escaped.get_mut()).then(|| fences.collect())
    }

    /// Describes a use of this memory, for [`Stream::submit`].
    pub fn use_for(&self, intent: Intent) -> MemoryUse<'_> {
        let (tracker, intent) = match &self.module {
            Some(launches) => (&**launches, Intent::Write),
            None => (self, intent),
        };
        MemoryUse { tracker, intent }
    }

    /// Orders `stream` after every use so far, and later uses after `stream`.
    ///
    /// It serves where memory passes to or from a graphics API or another library. That must not be
    /// left unordered, so if the GPU cannot be made to wait, the host waits for the whole context.
    pub fn order_after_all_uses(&self, stream: &Stream) -> Result<()> {
        let ordered = lock(&self.users).order(stream.state(), Intent::Write);
        match ordered {
            Ok(()) | Err(Error::Capturing { .. }) => ordered,
            Err(error) => self.context.synchronize().map_err(|_| error),
        }
    }

    /// Forgets every use so far. The caller has seen an event pass that follows them all.
    pub fn forget_uses(&self) {
        lock(&self.users).list.clear();
    }

    /// Has texture and surface objects of this memory destroyed after the work that uses them.
    pub fn destroy_after_uses(&self, descriptors: impl Iterator<Item = DriverObject>) {
        let current = self.context.make_current();
        let users = lock(&self.module.as_deref().unwrap_or(self).users);
        let streams = users.list.iter().map(|user| &user.stream_use.stream);
        self.context
            .backlog()
            .add_descriptors(descriptors, streams, current.is_ok());
    }

    /// Blocks until the host may use the memory as `intent` says.
    pub fn wait_on_host(&self, intent: Intent) -> Result<()> {
        // The driver's pinned pages need not be mapped in a forked child.
        crate::sys::refuse_forked_child()?;
        let users = &mut lock(&self.users).list;
        let conflicts = |user: &User| intent == Intent::Write || user.wrote;
        while let Some(index) = users.iter().position(conflicts) {
            let stream_use = &users[index].stream_use;
            if !stream_use.has_ended() {
                let _current = self.context.make_current()?;
                stream_use.wait_on_host()?;
            }
            users.swap_remove(index);
        }
        Ok(())
    }
}

/// The list inside a [`UseTracker`], with at most one entry for each stream.
#[derive(Default)]
struct Users {
    list: Vec<User>,
    /// Whether it is the list of a module's launches.
    are_launches: bool,
}

/// A stream that may still be working on the memory.
struct User {
    stream_use: StreamUse,
    /// Whether the stream wrote, or stands in for one that did. A reader has to wait for it then.
    wrote: bool,
    /// Whether the stream already waits for every write on the others, so that it can read at once.
    is_up_to_date: bool,
}

impl Users {
    /// Makes `stream` wait for the uses that conflict with `intent`, and enters it in the list.
    fn order(&mut self, stream: &Arc<StreamState>, intent: Intent) -> Result<()> {
        let is_own = |user: &User| user.stream_use.is_on(stream);
        // A stream that has waited for all the others can stand in for them.
        let replaces_all = intent == Intent::Write || self.is_full();
        let is_up_to_date = self
            .list
            .iter()
            .any(|user| user.is_up_to_date && is_own(user));
        for other in self.list.iter().filter(|user| !is_own(user)) {
            if replaces_all || (other.wrote && !is_up_to_date) {
                other.stream_use.order_before(stream)?;
            }
        }
        let mut counts_as = intent;
        if replaces_all {
            if self.list.iter().any(|user| user.wrote) {
                counts_as = Intent::Write;
            }
            self.list.retain(is_own);
        }
        let user = self.record(stream, counts_as);
        user.is_up_to_date = true;
        user.stream_use.expect_work();
        Ok(())
    }

    /// Whether the list has no room for another stream. A module first forgets those that are done.
    fn is_full(&mut self) -> bool {
        if !self.are_launches {
            return self.list.len() >= MAX_STREAMS;
        }
        if self.list.len() >= MAX_LAUNCHING_STREAMS {
            let _relaxed = RelaxedCapture::enter();
            let has_ended = |user: &User| matches!(user.stream_use.progress(), Ok(Progress::Ended));
            self.list.retain(|user| !has_ended(user));
        }
        self.list.len() >= MAX_LAUNCHING_STREAMS
    }

    /// Finds or makes the entry of `stream`. After a write, no other stream is up to date.
    fn record(&mut self, stream: &Arc<StreamState>, intent: Intent) -> &mut User {
        let known = self
            .list
            .iter()
            .position(|user| user.stream_use.is_on(stream));
        let own = known.unwrap_or_else(|| {
            self.list.push(User {
                stream_use: StreamUse::new(stream),
                wrote: false,
                is_up_to_date: false,
            });
            self.list.len() - 1
        });
        if intent == Intent::Write {
            for (index, user) in self.list.iter_mut().enumerate() {
                if index == own {
                    user.wrote = true;
                } else {
                    user.is_up_to_date = false;
                }
            }
        }
        &mut self.list[own]
    }
}
