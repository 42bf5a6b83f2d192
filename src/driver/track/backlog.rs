//! Releases the driver objects that can go only after a wait for the whole context.

use super::descriptors::DroppedDescriptors;
use super::object::{DriverObject, destroy_all};
use super::stream_state::StreamState;
use crate::driver::RelaxedCapture;
use crate::error::{Error, ErrorCode, Result, log_failure};
use crate::sys;
use crate::util::lock;
use std::sync::{Arc, Mutex, Weak};

/// The memory, and the number of objects, that a list of dropped things may hold.
pub(super) const MAX_BYTES: usize = 256 << 20;
pub(super) const MAX_OBJECTS: usize = 1024;
/// Imports have a smaller limit, because each holds one of the process's few file descriptors.
const MAX_IMPORTS: usize = 64;

/// The dropped objects of one context that the recycler cannot take: modules, imports, and memory
/// for which it has no room.
///
/// Destroying one makes the driver wait for all work in the context, or is safe only after such a
/// wait, which also spoils any graph capture. So they stay here until the program waits for the
/// context anyway, until memory runs out, or until the backlog has grown too large.
///
/// It also holds dropped texture and surface objects, which it destroys in batches without a wait.
#[derive(Default)]
pub(in crate::driver) struct Backlog {
    /// Every stream of the context that the crate knows, to tell when it is idle.
    streams: Mutex<Vec<Weak<StreamState>>>,
    dropped: Mutex<Dropped>,
}

/// What a [`Backlog`] holds.
#[derive(Default)]
struct Dropped {
    /// The objects in the order of their drops, which is also the order of their release.
    objects: Vec<DriverObject>,
    /// The memory that they take.
    bytes: usize,
    /// How many of them are imports.
    imports: usize,
    descriptors: DroppedDescriptors,
}

impl Backlog {
    /// Adds a stream to those that are asked before a wait for the context.
    pub fn watch(&self, stream: &Arc<StreamState>) {
        let mut streams = lock(&self.streams);
        streams.retain(|known| known.strong_count() > 0);
        streams.push(Arc::downgrade(stream));
    }

    fn any_stream(&self, test: impl Fn(&StreamState) -> bool) -> bool {
        // The list is copied so that its lock is not held across driver calls.
        let streams: Vec<_> = lock(&self.streams)
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        streams.iter().any(|stream| test(stream))
    }

    pub fn is_empty(&self) -> bool {
        let dropped = lock(&self.dropped);
        dropped.objects.is_empty() && dropped.descriptors.is_empty()
    }

    /// Whether it holds so much that releasing it is worth a wait.
    fn is_full(&self) -> bool {
        let dropped = lock(&self.dropped);
        dropped.bytes > MAX_BYTES
            || dropped.objects.len() >= MAX_OBJECTS
            || dropped.imports >= MAX_IMPORTS
    }

    /// Runs `add`, which may add objects, and then releases everything if there is too much.
    ///
    /// One large object alone causes no wait for a known stream: the first overflow is released
    /// only if those are idle. It is forced when more is added.
    pub(super) fn keep_in_bounds_after(&self, add: impl FnOnce()) {
        let count = || lock(&self.dropped).objects.len();
        let count_before = count();
        let was_full = self.is_full();
        add();
        if count() == count_before {
            return;
        }
        if was_full {
            self.release_unless_capturing();
        } else {
            self.release_if_full_and_idle();
        }
    }

    /// Takes over an object that holds `bytes` of memory.
    pub fn add(&self, object: DriverObject, bytes: usize) {
        let mut dropped = lock(&self.dropped);
        dropped.imports += usize::from(object.is_import());
        dropped.objects.push(object);
        dropped.bytes = dropped.bytes.saturating_add(bytes);
    }

    /// Takes over texture and surface objects that `users` may still use, and destroys older ones
    /// that the GPU has finished with.
    pub(super) fn add_descriptors<'a>(
        &self,
        objects: impl Iterator<Item = DriverObject>,
        users: impl Iterator<Item = &'a Arc<StreamState>>,
        context_is_current: bool,
    ) {
        let mut dropped = lock(&self.dropped);
        let descriptors = &mut dropped.descriptors;
        descriptors.add(objects);
        for stream in users {
            descriptors.add_user(stream);
        }
        if !context_is_current || !descriptors.has_a_batch() {
            return;
        }
        // A handle may also have reached a kernel inside a struct, on any stream.
        for stream in lock(&self.streams).iter().filter_map(Weak::upgrade) {
            descriptors.add_user(&stream);
        }
        let _relaxed = RelaxedCapture::enter();
        log_failure("release texture objects", descriptors.advance());
        if descriptors.is_full() {
            drop(dropped);
            self.release_unless_capturing();
        }
    }

    /// Releases everything, if there is too much and all known streams are idle.
    pub fn release_if_full_and_idle(&self) {
        if self.is_full() && !self.any_stream(is_busy) {
            log_failure("release dropped objects", self.wait_and_release());
        }
    }

    /// Waits for the context and releases everything, except during a graph capture.
    ///
    /// The wait would spoil the capture, so the backlog may outgrow its bounds until that has
    /// ended.
    fn release_unless_capturing(&self) {
        if !self.knows_of_a_capture() {
            log_failure("release dropped objects", self.wait_and_release());
        }
    }

    /// Whether one of the streams that the crate knows is being captured into a graph.
    pub(super) fn knows_of_a_capture(&self) -> bool {
        self.any_stream(|stream| stream.is_capturing().unwrap_or(false))
    }

    /// Waits for the whole context, other libraries' streams included, and releases everything.
    pub fn wait_and_release(&self) -> Result<()> {
        let dropped = std::mem::take(&mut *lock(&self.dropped));
        // Descriptors go before the memory that they refer to.
        let mut objects = dropped.objects;
        objects.splice(..0, dropped.descriptors.into_objects());
        // SAFETY: the call has no arguments.
        let waited = unsafe { sys::cuCtxSynchronize() };
        let may_still_run = waited.as_ref().is_err_and(|error| !stops_all_work(error));
        if may_still_run {
            let mut kept = lock(&self.dropped);
            kept.objects.splice(..0, objects);
            kept.bytes = kept.bytes.saturating_add(dropped.bytes);
            kept.imports += dropped.imports;
            return waited;
        }
        // SAFETY: the backlog owned the objects, and all work queued before their drops has ended.
        waited.and(unsafe { destroy_all(objects.into_iter()) })
    }

    /// Leaks the objects that could not be released, and destroys the events that stood guard over
    /// them while their context is still there.
    pub fn abandon(&self) {
        *lock(&self.dropped) = Dropped::default();
    }
}

/// Whether a stream has work left, or is being captured. One that cannot be asked counts as busy.
fn is_busy(stream: &StreamState) -> bool {
    if stream.is_capturing().unwrap_or(false) {
        return true;
    }
    let _relaxed = RelaxedCapture::enter();
    match stream.is_idle() {
        Ok(is_idle) => !is_idle,
        Err(error) => !stops_all_work(&error),
    }
}

/// Whether `error` proves that the context runs nothing any more, as only a kernel fault does.
fn stops_all_work(error: &Error) -> bool {
    error.code().is_some_and(ErrorCode::is_kernel_fault)
}
