//! Gets rid of blocks that no work uses any more, without waiting for other work.
//!
//! `cuMemFree`, `cuMemFreeHost` and the calls that destroy arrays wait for everything in the
//! context, and block its other threads meanwhile. Device memory has a way round that:
//! `cuMemFreeAsync` on an empty stream. The other kinds have none, so they are kept for reuse.

use super::backlog::{Backlog, MAX_BYTES, MAX_OBJECTS};
use super::object::DriverObject;
use super::recipe::{Block, Recipe};
use crate::driver::Device;
use crate::error::Result;
use crate::sys::{self, CUdeviceptr, CUstream_st, Handle, output};
use std::collections::VecDeque;

/// The blocks of one context that no work uses, and the means to free them.
pub(super) struct IdleBlocks {
    /// The blocks that wait for an allocation with the same recipe, the oldest first.
    spares: VecDeque<Block>,
    spare_bytes: usize,
    device: Device,
    /// A stream that gets nothing but frees. It is created for the first one.
    freeing_stream: Option<Handle<CUstream_st>>,
}

impl IdleBlocks {
    pub fn new(device: Device) -> Self {
        Self {
            spares: VecDeque::new(),
            spare_bytes: 0,
            device,
            freeing_stream: None,
        }
    }

    /// Whether it holds nothing of the driver's.
    pub fn is_empty(&self) -> bool {
        self.spares.is_empty() && self.freeing_stream.is_none()
    }

    /// Frees `block`, or keeps it as a spare. The oldest spares move to `backlog` when there are
    /// too many.
    ///
    /// # Safety
    /// The caller owns the block, and no queued work uses it.
    pub unsafe fn add(&mut self, block: Block, backlog: &Backlog) -> Result<()> {
        let mut result = Ok(());
        if let DriverObject::Memory(address) = block.object {
            // SAFETY: the caller's promises are the same.
            match unsafe { self.queue_free(address) } {
                // The driver takes the memory back only when this very stream is waited for.
                // SAFETY: `self` owns the stream.
                Ok(Some(stream)) => return unsafe { sys::cuStreamSynchronize(stream.0) },
                Ok(None) => {}
                Err(error) => result = Err(error),
            }
        }
        if block.recipe.bytes > MAX_BYTES {
            backlog.add(block.object, block.recipe.bytes);
            return result;
        }
        self.spares.push_back(block);
        self.spare_bytes += block.recipe.bytes;
        while self.spare_bytes > MAX_BYTES || self.spares.len() > MAX_OBJECTS {
            if let Some(oldest) = self.remove(0) {
                backlog.add(oldest.object, oldest.recipe.bytes);
            }
        }
        result
    }

    /// Queues the free, and returns its stream. Returns `None` if the device cannot free that way.
    ///
    /// # Safety
    /// As for [`add`](Self::add).
    unsafe fn queue_free(&mut self, address: CUdeviceptr) -> Result<Option<Handle<CUstream_st>>> {
        let stream = match self.freeing_stream {
            Some(stream) => stream,
            None => {
                if self
                    .device
                    .attribute(sys::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)?
                    == 0
                {
                    return Ok(None);
                }
                // SAFETY: the pointer is to a live handle.
                let raw =
                    output(|raw| unsafe { sys::cuStreamCreate(raw, sys::CU_STREAM_NON_BLOCKING) })?;
                *self.freeing_stream.insert(Handle(raw))
            }
        };
        // SAFETY: `self` owns the stream, and the caller vouches for the memory.
        unsafe { sys::cuMemFreeAsync(address, stream.0)? };
        Ok(Some(stream))
    }

    /// Takes out the newest spare of this recipe.
    pub fn take(&mut self, recipe: Recipe) -> Option<Block> {
        let index = self
            .spares
            .iter()
            .rposition(|spare| spare.recipe == recipe)?;
        self.remove(index)
    }

    fn remove(&mut self, index: usize) -> Option<Block> {
        let block = self.spares.remove(index)?;
        self.spare_bytes -= block.recipe.bytes;
        Some(block)
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = Block> {
        self.spare_bytes = 0;
        self.spares.drain(..)
    }

    /// Destroys the stream, which must happen while its context is still there.
    pub fn destroy_stream(&mut self) -> Result<()> {
        match self.freeing_stream.take() {
            // SAFETY: `self` owned the stream.
            Some(stream) => unsafe { sys::cuStreamDestroy_v2(stream.0) },
            None => Ok(()),
        }
    }
}
