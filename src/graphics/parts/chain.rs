//! An image that CUDA holds as one mipmapped array, through one mapping after another.

use crate::driver::{Context, Intent, Stream};
use crate::error::Result;
use crate::graphics::ImageArrays;
use crate::memory::Tracked;
use crate::memory::copy::{ArrayHandle, CopyRegion};
use crate::sys::CUmipmappedArray;
use crate::texture::{ImagePart, LayeredImage, MipChain};

/// A mipmapped array that also lends each layer as a 2D array of its own.
pub(crate) struct ChainImage {
    pub chain: MipChain,
    parts: LayeredImage,
    /// The record of the transport's own copies. The mapping's stream orders them against the
    /// user's work.
    tracked: Tracked,
}

impl ChainImage {
    /// Wraps a mipmapped array.
    ///
    /// # Safety
    /// `chain` is alive in `context` for as long as the result.
    pub unsafe fn new(context: &Context, chain: MipChain) -> Result<Self> {
        // SAFETY: the caller vouches for the chain, and these are its levels.
        let parts = unsafe {
            let levels = (0..chain.levels).map(|level| chain.level(context, level));
            LayeredImage::new(chain.shape, levels.collect::<Result<_>>()?)
        };
        Ok(Self {
            chain,
            parts,
            tracked: Tracked::new(context),
        })
    }

    /// A whole level, for a copy by the transport.
    pub fn level_region(&self, level: usize) -> CopyRegion<'_> {
        self.parts.level_region(level, &self.tracked)
    }

    /// Starts a mapping on `stream`. The renderer may have changed the image since the last one.
    pub fn begin_mapping(&mut self, stream: &Stream) -> Result<()> {
        if !self.parts.has_copies() {
            return Ok(());
        }
        self.parts.mark_outdated();
        // The last write-back may have been on another stream, after a forgotten guard.
        self.tracked.uses.order_after_all_uses(stream)
    }

    /// Queues the copy of every written layer into the mipmapped array.
    pub fn write_back(&mut self, stream: &Stream) -> Result<()> {
        self.parts.write_back(stream, &self.tracked)
    }
}

impl ImageArrays for ChainImage {
    fn array(&mut self, part: ImagePart, intent: Intent, tracked: &Tracked) -> Result<ArrayHandle> {
        self.parts.array(part, intent, tracked)
    }

    fn mipmapped(&mut self, tracked: &Tracked) -> Result<CUmipmappedArray> {
        self.parts.settle(tracked)?;
        Ok(self.chain.raw.0)
    }
}
