//! Releases driver objects after the work that may use them.

use super::descriptors::DroppedDescriptors;
use super::object::{DriverObject, destroy_all};
use super::stream_state::StreamState;
use crate::error::{Error, ErrorCode, Result, log_failure};
use crate::sys;
use crate::util::lock;
use std::sync::{Arc, Mutex, Weak};

const MAX_BYTES: usize = 256 << 20;
const MAX_OBJECTS: usize = 1024;

/// The objects of one context that were dropped, and that queued work may still use.
///
/// The driver's destroy calls promise no wait for such work, and those that do wait stall the whole
/// context. So a dropped object waits here until the context is idle anyway, or until the backlog
/// has grown too large.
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
    descriptors: DroppedDescriptors,
}

impl Backlog {
    /// Adds a stream to those that must be idle before anything is released.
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
    pub(super) fn is_full(&self) -> bool {
        let dropped = lock(&self.dropped);
        dropped.bytes > MAX_BYTES || dropped.objects.len() >= MAX_OBJECTS
    }

    /// Takes over an object that holds `bytes` of memory.
    pub fn add(&self, object: DriverObject, bytes: usize) {
        let mut dropped = lock(&self.dropped);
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
        log_failure("release texture objects", descriptors.advance());
        if descriptors.is_full() {
            drop(dropped);
            self.release_unless_capturing();
        }
    }

    /// Releases everything, if all known streams are idle.
    pub fn release_if_idle(&self) {
        let has_objects = !lock(&self.dropped).objects.is_empty();
        if has_objects && !self.any_stream(is_busy) {
            log_failure("release dropped objects", self.wait_and_release());
        }
    }

    /// Waits for the context and releases everything, except during a graph capture.
    ///
    /// The wait would spoil the capture, so the backlog may outgrow its bounds until that has
    /// ended.
    pub(super) fn release_unless_capturing(&self) {
        if !self.any_stream(|stream| stream.is_capturing().unwrap_or(false)) {
            log_failure("release dropped objects", self.wait_and_release());
        }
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
    match stream.is_idle() {
        Ok(is_idle) => !is_idle,
        Err(error) => !stops_all_work(&error),
    }
}

/// Whether `error` proves that the context runs nothing any more, as only a kernel fault does.
fn stops_all_work(error: &Error) -> bool {
    error.code().is_some_and(ErrorCode::is_kernel_fault)
}
