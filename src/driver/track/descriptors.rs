//! Releases texture and surface objects, the "descriptors", without waiting.
//!
//! They are made anew for each mapping, so a render loop drops some in every frame, and its streams
//! are never idle. Destroying one stalls nothing, though. So they go in batches: when a batch is
//! large enough, a fence is put after it on every stream, and it is destroyed once the GPU is past
//! those fences.

use super::object::{DriverObject, destroy_all};
use super::stream_state::StreamState;
use crate::error::Result;
use std::sync::Arc;

/// How many descriptors collect before they are fenced.
const BATCH_SIZE: usize = 64;
/// How many may collect behind a batch that the GPU has not passed, before the host waits.
const MAX_WAITING: usize = 4096;

/// The descriptors of one context that were dropped, and that queued work may still use.
#[derive(Default)]
pub(super) struct DroppedDescriptors {
    /// The batch that newly dropped descriptors join.
    open: DescriptorBatch,
    /// The batch before it, whose fences have been set.
    fenced: DescriptorBatch,
}

/// Descriptors, and the streams that may use them.
#[derive(Default)]
struct DescriptorBatch {
    objects: Vec<DriverObject>,
    streams: Vec<Arc<StreamState>>,
}

impl DroppedDescriptors {
    pub fn is_empty(&self) -> bool {
        self.open.objects.is_empty() && self.fenced.objects.is_empty()
    }

    /// Whether the open batch is large enough to be fenced.
    pub fn has_a_batch(&self) -> bool {
        self.open.objects.len() >= BATCH_SIZE
    }

    pub fn is_full(&self) -> bool {
        self.open.objects.len() >= MAX_WAITING
    }

    pub fn add(&mut self, descriptors: impl Iterator<Item = DriverObject>) {
        let objects = &mut self.open.objects;
        // All the room is reserved at once, so that no later frame allocates.
        objects.reserve(MAX_WAITING.saturating_sub(objects.len()));
        objects.extend(descriptors);
    }

    /// Notes that `stream` may use the descriptors of the open batch.
    pub fn add_user(&mut self, stream: &Arc<StreamState>) {
        let streams = &mut self.open.streams;
        if !streams.iter().any(|known| Arc::ptr_eq(known, stream)) {
            streams.push(stream.clone());
        }
    }

    /// Destroys the fenced batch if the GPU is past it, and fences the open one in its place.
    pub fn advance(&mut self) -> Result<()> {
        for stream in &self.open.streams {
            // A fence would become part of the graph.
            if stream.is_capturing()? {
                return Ok(());
            }
        }
        for stream in &self.fenced.streams {
            if !stream.has_passed_fence()? {
                return Ok(());
            }
        }
        self.fenced.streams.clear();
        // SAFETY: the batch owned the objects, and every stream has passed its last use of them.
        let destroyed = unsafe { destroy_all(self.fenced.objects.drain(..)) };
        for stream in &self.open.streams {
            stream.set_fence()?;
        }
        std::mem::swap(&mut self.open, &mut self.fenced);
        destroyed
    }

    /// Gives up all descriptors, the oldest first.
    pub fn into_objects(self) -> impl Iterator<Item = DriverObject> {
        self.fenced.objects.into_iter().chain(self.open.objects)
    }
}
