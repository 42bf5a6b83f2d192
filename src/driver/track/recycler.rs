//! Takes back dropped memory without waiting for work that has nothing to do with it.
//!
//! ```text
//! drop, streams known ───────────────────────► fenced ──► idle ──► freed, or reused
//! drop, address escaped ──► unfenced ──(full)────┘          └──(too many spares)──► backlog
//! ```

use super::backlog::{Backlog, MAX_BYTES, MAX_OBJECTS};
use super::fence::Fence;
use super::idle::IdleBlocks;
use super::lazy_event::LazyEvent;
use super::recipe::{Block, Recipe};
use crate::driver::{Context, Device, RelaxedCapture};
use crate::error::{Error, Result, log_failure};
use crate::util::lock;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// How many blocks a drop or an allocation finds still in use, before it stops looking.
const PATIENCE: usize = 8;

/// How much dropped memory may still be in use, before an allocation waits.
const MAX_BYTES_IN_USE: usize = 512 << 20;
const MAX_BLOCKS_IN_USE: usize = 2048;

/// The dropped memory of one context.
pub(in crate::driver) struct Recycler(Mutex<Blocks>);

struct Blocks {
    /// Blocks that any stream may be using, another library's included.
    unfenced: Vec<Block>,
    /// Blocks that become idle when their fences have passed, the oldest first.
    fenced: VecDeque<FencedBlock>,
    idle: IdleBlocks,
}

struct FencedBlock {
    block: Block,
    fences: Vec<Fence>,
}

impl Recycler {
    pub fn new(device: Device) -> Self {
        Self(Mutex::new(Blocks {
            unfenced: Vec::new(),
            fenced: VecDeque::new(),
            idle: IdleBlocks::new(device),
        }))
    }

    /// Whether it holds nothing of the driver's.
    pub fn is_empty(&self) -> bool {
        let blocks = lock(&self.0);
        blocks.unfenced.is_empty() && blocks.fenced.is_empty() && blocks.idle.is_empty()
    }

    /// Takes over a dropped block. It never waits, unless the backlog overflows.
    ///
    /// `fences` stand for all work that may use the block. They are `None` if that is not known.
    pub(super) fn add(&self, context: &Context, block: Block, fences: Option<Vec<Fence>>) {
        let backlog = context.backlog();
        let Ok(_current) = context.make_current() else {
            return backlog.add(block.object, block.recipe.bytes);
        };
        let _relaxed = RelaxedCapture::enter();
        backlog.keep_in_bounds_after(|| {
            let mut blocks = lock(&self.0);
            let collected = blocks.collect(PATIENCE, backlog);
            let added = match fences {
                Some(fences) => blocks.settle(FencedBlock { block, fences }, backlog),
                None => blocks.add_unfenced(block, context),
            };
            drop(blocks);
            log_failure("release dropped memory", collected.and(added));
        });
    }

    /// Frees or sets aside every block whose work has ended.
    pub fn collect(&self, backlog: &Backlog) {
        if lock(&self.0).fenced.is_empty() {
            return;
        }
        let _relaxed = RelaxedCapture::enter();
        backlog.keep_in_bounds_after(|| {
            let result = lock(&self.0).collect(usize::MAX, backlog);
            log_failure("release dropped memory", result);
        });
    }

    /// Prepares for an allocation, and returns a spare block that can serve in its place.
    ///
    /// A loop that allocates, queues and drops faster than the GPU works would pile up memory
    /// without end. So if too much is waiting, this waits for the work on the oldest block. The
    /// thread must be in the relaxed capture mode.
    pub(super) fn make_room_for(&self, recipe: Recipe, backlog: &Backlog) -> Option<Block> {
        let mut spare = None;
        backlog.keep_in_bounds_after(|| spare = self.collect_and_take(recipe, backlog));
        spare
    }

    fn collect_and_take(&self, recipe: Recipe, backlog: &Backlog) -> Option<Block> {
        let mut blocks = lock(&self.0);
        let mut result = blocks.collect(PATIENCE, backlog);
        if blocks.oldest_of_too_many(recipe).is_some() {
            result = result.and(blocks.collect(usize::MAX, backlog));
        }
        let oldest = blocks.oldest_of_too_many(recipe);
        if let Some(oldest) = oldest.and_then(|index| blocks.fenced.remove(index)) {
            // Other threads must be able to drop meanwhile.
            drop(blocks);
            result = result.and(
                oldest
                    .fences
                    .iter()
                    .try_for_each(Fence::wait_unless_captured),
            );
            blocks = lock(&self.0);
            blocks.fenced.push_front(oldest);
            result = result.and(blocks.collect(PATIENCE, backlog));
        }
        let spare = blocks.idle.take(recipe);
        drop(blocks);
        log_failure("release dropped memory", result);
        spare
    }

    /// Moves every block to `backlog`, for a caller that is about to wait for the whole context.
    pub fn empty_into(&self, backlog: &Backlog) {
        let blocks = &mut *lock(&self.0);
        let fenced = blocks.fenced.drain(..).map(|fenced| fenced.block);
        for block in fenced
            .chain(blocks.unfenced.drain(..))
            .chain(blocks.idle.take_all())
        {
            backlog.add(block.object, block.recipe.bytes);
        }
    }

    /// Ends its life, with the context current or not. What cannot be freed after a wait for its
    /// own work goes to `backlog`.
    pub fn close(&self, backlog: &Backlog, context_is_current: bool) -> Result<()> {
        let mut result = Ok(());
        if context_is_current {
            let _relaxed = RelaxedCapture::enter();
            let mut blocks = lock(&self.0);
            let mut fences = blocks.fenced.iter().flat_map(|fenced| &fenced.fences);
            result = fences.try_for_each(Fence::wait_unless_captured);
            result = result.and(blocks.collect(usize::MAX, backlog));
        }
        self.empty_into(backlog);
        result.and(lock(&self.0).idle.destroy_stream())
    }
}

impl Blocks {
    /// Makes `fenced` idle if its fences have passed, and otherwise puts it at the end of the
    /// queue.
    fn settle(&mut self, mut fenced: FencedBlock, backlog: &Backlog) -> Result<()> {
        let has_passed = fenced.has_passed();
        if let Ok(false) = has_passed {
            self.fenced.push_back(fenced);
            return Ok(());
        }
        self.finish(fenced.block, has_passed.map(drop), backlog)
    }

    /// Makes idle the blocks whose fences have passed. It stops at the `patience`-th that is in
    /// use.
    fn collect(&mut self, patience: usize, backlog: &Backlog) -> Result<()> {
        let mut result = Ok(());
        let mut in_use = 0;
        while in_use < patience
            && let Some(fenced) = self.fenced.get_mut(in_use)
        {
            let block = fenced.block;
            match fenced.has_passed() {
                Ok(false) => in_use += 1,
                has_passed => {
                    self.fenced.remove(in_use);
                    result = result.and(self.finish(block, has_passed.map(drop), backlog));
                }
            }
        }
        result
    }

    /// Makes `block` idle, given that its fences have passed. If asking for that failed, only a
    /// wait for the whole context can tell, so the block goes to the backlog.
    fn finish(&mut self, block: Block, passed: Result<()>, backlog: &Backlog) -> Result<()> {
        passed.inspect_err(|_| backlog.add(block.object, block.recipe.bytes))?;
        // SAFETY: the recycler owned the block, and the GPU is past all work that may use it.
        unsafe { self.idle.add(block, backlog) }
    }

    /// Keeps a block whose users are unknown. When there are many, they all get one fence, which
    /// follows all work in the context.
    ///
    /// That fence spoils any graph capture in the context, which is why it is set so seldom.
    fn add_unfenced(&mut self, block: Block, context: &Context) -> Result<()> {
        self.unfenced.push(block);
        let bytes: usize = self.unfenced.iter().map(|block| block.recipe.bytes).sum();
        // Half the bound leaves room for all of these blocks among the spares.
        let is_full = bytes > MAX_BYTES / 2 || self.unfenced.len() >= MAX_OBJECTS / 2;
        if !is_full || context.backlog().knows_of_a_capture() {
            return Ok(());
        }
        let event = Arc::new(LazyEvent::default());
        let recorded = event.record_after_context(context);
        for block in self.unfenced.drain(..) {
            if recorded.is_ok() {
                let fences = vec![Fence::Set(event.clone())];
                self.fenced.push_back(FencedBlock { block, fences });
            } else {
                context.backlog().add(block.object, block.recipe.bytes);
            }
        }
        match recorded {
            Err(Error::MissingSymbol { .. }) => Ok(()),
            recorded => recorded,
        }
    }

    /// If the fenced blocks exceed their bounds, the index of the oldest of them.
    ///
    /// Blocks far larger than `recipe` do not count, so that a small allocation does not pay for
    /// them. Nor does the newest, so that one large block alone causes no wait.
    fn oldest_of_too_many(&self, recipe: Recipe) -> Option<usize> {
        let sizes = self.fenced.iter().map(|fenced| fenced.block.recipe.bytes);
        let mut similar = sizes
            .enumerate()
            .filter(|&(_, bytes)| bytes / 4 <= recipe.bytes);
        similar.next_back();
        let (count, bytes) =
            (similar.clone()).fold((0, 0), |(count, sum), (_, bytes)| (count + 1, sum + bytes));
        let (oldest, _) = similar.next()?;

        (bytes > MAX_BYTES_IN_USE || count >= MAX_BLOCKS_IN_USE).then_some(oldest)
    }
}

impl FencedBlock {
    /// Whether all of its fences have passed. Each is asked, so that each gets set as early as it
    /// can.
    fn has_passed(&mut self) -> Result<bool> {
        let mut result = Ok(());
        self.fences.retain_mut(|fence| match fence.has_passed() {
            Ok(has_passed) => !has_passed,
            Err(error) => {
                result = Err(error);
                true
            }
        });
        result.map(|()| self.fences.is_empty())
    }
}
