//! Device, pinned and mapped memory, and the checks on each use of it.

use crate::abi::*;
use crate::device::{TEXTURE_ALIGNMENT as ALIGNMENT, TOTAL_MEMORY};
use crate::state::{State, violation};
use crate::timeline::{Clock, Work};
use std::ops::Range;

/// What new memory is filled with, so that a failure to clear it shows.
pub const GARBAGE: u8 = 0xCD;

/// How a block was made, which decides the call that frees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BlockKind {
    Device,
    Array,
    Pinned,
    Mapped,
    Variable,
}

/// One allocation of any kind, and the work that may still be using it.
pub struct Block {
    pub kind: BlockKind,
    pub size: usize,
    pub read_only: bool,
    uses: Vec<Use>,
    /// The import that it was mapped from, if any.
    #[cfg(target_os = "linux")]
    pub source: Option<crate::external::memory::Source>,
    /// Keeps the bytes alive. They are reached only by their address.
    _storage: Box<dyn Send>,
}

/// What an operation does to memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

/// One operation's use of a part of a block.
struct Use {
    work: Work,
    bytes: Range<usize>,
    writes: bool,
}

impl Block {
    pub fn new(kind: BlockKind, size: usize, storage: impl Send + 'static) -> Self {
        Self {
            kind,
            size,
            read_only: false,
            uses: Vec::new(),
            #[cfg(target_os = "linux")]
            source: None,
            _storage: Box::new(storage),
        }
    }

    /// Whether some use is not among `finished`.
    pub fn is_in_use(&self, finished: &Clock) -> bool {
        self.uses
            .iter()
            .any(|earlier| !finished.includes(earlier.work))
    }
}

impl State {
    pub fn free_memory(&self) -> usize {
        TOTAL_MEMORY.saturating_sub(self.blocks.0.values().map(|block| block.size).sum())
    }

    pub fn allocate(&mut self, kind: BlockKind, size: usize) -> Outcome<usize> {
        require(size <= self.free_memory(), OUT_OF_MEMORY)?;
        let mut storage = vec![GARBAGE; size + ALIGNMENT];
        let address = storage
            .as_mut_ptr()
            .expose_provenance()
            .next_multiple_of(ALIGNMENT);
        self.blocks
            .0
            .insert(address, Block::new(kind, size, storage));
        Ok(address)
    }

    pub fn free(&mut self, kind: BlockKind, address: usize) -> Outcome {
        self.free_after(kind, address, &self.timeline.finished.clone())
    }

    /// Frees a block that only the work in `earlier` may have used.
    fn free_after(&mut self, kind: BlockKind, address: usize, earlier: &Clock) -> Outcome {
        let block = self.blocks.remove(address).map_err(|_| INVALID_VALUE)?;
        if block.kind != kind {
            violation(format_args!("the memory is {:?}", block.kind));
        }
        if block.is_in_use(earlier) {
            violation("queued work still uses the memory");
        }
        Ok(())
    }

    /// The start of the block that holds `address`.
    pub fn block_at(&self, address: usize) -> Option<usize> {
        let (start, block) = self.blocks.0.range(..=address).next_back()?;
        (address - start < block.size).then_some(*start)
    }

    /// The start of the block that holds all these bytes, which must exist.
    pub fn block_holding(&self, address: usize, length: usize) -> Outcome<usize> {
        let bytes = address..address.saturating_add(length);
        self.block_at(address)
            .filter(|start| bytes.end <= start + self.blocks.0[start].size)
            .ok_or_else(|| {
                violation(format_args!(
                    "{bytes:#x?} is out of bounds, or no longer allocated"
                ));
                INVALID_VALUE
            })
    }

    /// Checks that `work` may use these bytes, and remembers that it does. A length of 0 stands for
    /// an unknown part.
    pub fn touch(&mut self, work: Work, address: usize, length: usize, access: Access) -> Outcome {
        let writes = access == Access::Write;
        let start = self.block_holding(address, length)?;
        let bytes = address..address + length;
        #[cfg(target_os = "linux")]
        if let Some(source) = self.blocks.get(start)?.source {
            let before = self.timeline.before(work.lane).clone();
            self.check_cuda_holds(source.file, &before);
        }
        let block = self.blocks.get(start)?;
        if writes && block.read_only {
            violation("a write to a read-only mapping");
        }
        block
            .uses
            .retain(|earlier| !self.timeline.finished.includes(earlier.work));
        let before = self.timeline.before(work.lane);
        let races = |earlier: &Use| {
            let overlaps = earlier.bytes.start.max(bytes.start) < earlier.bytes.end.min(bytes.end);
            overlaps && (writes || earlier.writes) && !before.includes(earlier.work)
        };
        if block.uses.iter().any(races) {
            violation("it races with work on another stream");
        }
        // The same use on the same lane replaces the earlier one, which keeps the list short.
        block.uses.retain(|earlier| {
            earlier.work.lane != work.lane || earlier.bytes != bytes || earlier.writes != writes
        });
        block.uses.push(Use {
            work,
            bytes,
            writes,
        });
        Ok(())
    }
}

exports! { state;
    Context fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) {
        free.set(state.free_memory()).and(total.set(TOTAL_MEMORY))
    }
    Context fn cuMemAlloc_v2(address: Out<u64>, bytes: usize) {
        require(bytes > 0, INVALID_VALUE)?;
        address.set(state.allocate(BlockKind::Device, bytes)? as u64)
    }
    Context fn cuMemAllocPitch_v2(
        address: Out<u64>, pitch: Out<usize>, width: usize, height: usize, access: u32
    ) {
        require(width > 0 && height > 0 && [4, 8, 16].contains(&access), INVALID_VALUE)?;
        let padded = width.checked_next_multiple_of(ALIGNMENT).ok_or(OUT_OF_MEMORY)?;
        address.set(state.allocate(BlockKind::Device, padded.saturating_mul(height))? as u64)?;
        pitch.set(padded)
    }
    Release fn cuMemFree_v2(address: u64) { state.free(BlockKind::Device, address as usize) }
    Context fn cuMemAllocAsync(address: Out<u64>, bytes: usize, stream: usize) {
        state.lane(stream)?;
        address.set(if bytes == 0 { 0 } else { state.allocate(BlockKind::Device, bytes)? as u64 })
    }
    Context fn cuMemFreeAsync(address: u64, stream: usize) {
        let lane = state.lane(stream)?;
        let mut earlier = state.timeline.before(lane).clone();
        earlier.join(&state.timeline.finished);
        state.free_after(BlockKind::Device, address as usize, &earlier)
    }
    Context fn cuMemHostAlloc(address: Out<usize>, bytes: usize, _flags: u32) {
        address.set(if bytes == 0 { 0 } else { state.allocate(BlockKind::Pinned, bytes)? })
    }
    Release fn cuMemFreeHost(address: usize) { state.free(BlockKind::Pinned, address) }
}
