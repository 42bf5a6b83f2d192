//! An image that CUDA holds as one mipmapped array, and the copies of its single layers.

use super::Freshness;
use crate::driver::{Allocation, Context, Intent, Stream};
use crate::error::Result;
use crate::graphics::{ImageArrays, ImagePart};
use crate::memory::Tracked;
use crate::memory::copy::{ArrayHandle, CopyRegion, copy};
use crate::sys::CUmipmappedArray;
use crate::texture::MipChain;
use std::collections::hash_map::{Entry, HashMap};

/// A mipmapped array that also lends each layer as a 2D array of its own.
pub(crate) struct ChainImage {
    whole: WholeChain,
    /// The layers that have been asked for so far.
    layers: HashMap<LayerIndex, LayerCopy>,
    /// The record of the transport's own copies. The mapping's stream orders them against the
    /// user's work.
    tracked: Tracked,
    /// The default stream, for copies in the middle of a mapping, where no other is at hand. It is
    /// `None` until a layer is asked for.
    layer_stream: Option<Stream>,
}

/// The mipmapped array, with the array of each level at hand.
struct WholeChain {
    chain: MipChain,
    levels: Vec<ArrayHandle>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LayerIndex {
    layer: usize,
    level: usize,
}

struct LayerCopy {
    handle: ArrayHandle,
    freshness: Freshness,
    _allocation: Allocation,
}

impl ChainImage {
    /// Wraps a mipmapped array.
    ///
    /// # Safety
    /// `chain` is alive in `context` for as long as the result.
    pub unsafe fn new(context: &Context, chain: MipChain) -> Result<Self> {
        // SAFETY: the caller vouches for the chain.
        let level = |level| unsafe { chain.level(context, level) };
        let levels = (0..chain.levels).map(level).collect::<Result<_>>()?;
        Ok(Self {
            whole: WholeChain { chain, levels },
            layers: HashMap::new(),
            tracked: Tracked::new(context),
            layer_stream: None,
        })
    }

    /// A whole level, for a copy by the transport.
    pub fn level_region(&self, level: usize) -> CopyRegion<'_> {
        self.whole.level_region(level, &self.tracked)
    }

    /// Starts a mapping on `stream`. The renderer may have changed the image since the last one.
    pub fn begin_mapping(&mut self, stream: &Stream) -> Result<()> {
        if self.layers.is_empty() {
            return Ok(());
        }
        self.mark_layers_outdated();
        // The last write-back may have been on another stream, after a forgotten guard.
        self.tracked.uses.order_after_all_uses(stream)
    }

    /// Queues the copy of every written layer into the mipmapped array.
    pub fn write_back(&mut self, stream: &Stream) -> Result<()> {
        self.whole
            .take_written(&mut self.layers, stream, &self.tracked)
    }

    fn mark_layers_outdated(&mut self) {
        for layer in self.layers.values_mut() {
            layer.freshness = Freshness::Outdated;
        }
    }

    /// Brings the mipmapped array up to date in the middle of a mapping.
    fn before_use_of_whole(&mut self, tracked: &Tracked) -> Result<()> {
        match &self.layer_stream {
            Some(stream) => self.whole.take_written(&mut self.layers, stream, tracked),
            None => Ok(()),
        }
    }

    fn layer(
        &mut self,
        index: LayerIndex,
        intent: Intent,
        tracked: &Tracked,
    ) -> Result<ArrayHandle> {
        let context = tracked.context();
        let stream = self
            .layer_stream
            .get_or_insert_with(|| context.default_stream());
        let layer = match self.layers.entry(index) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let shape = self.whole.chain.shape.level(index.level).layer();
                let (allocation, handle) = shape.allocate(context)?;
                unknown.insert(LayerCopy {
                    handle,
                    freshness: Freshness::Outdated,
                    _allocation: allocation,
                })
            }
        };
        if layer.freshness == Freshness::Outdated {
            let (alone, in_chain) = self.whole.layer_regions(index, layer.handle, tracked);
            copy(stream, alone, in_chain)?;
            layer.freshness = Freshness::InStep;
        }
        if intent == Intent::Write {
            layer.freshness = Freshness::Written;
        }
        Ok(layer.handle)
    }
}

impl ImageArrays for ChainImage {
    fn array(&mut self, part: ImagePart, intent: Intent, tracked: &Tracked) -> Result<ArrayHandle> {
        match part {
            ImagePart::Layer { layer, level } => {
                self.layer(LayerIndex { layer, level }, intent, tracked)
            }
            ImagePart::Level(level) => {
                self.before_use_of_whole(tracked)?;
                if intent == Intent::Write {
                    self.mark_layers_outdated();
                }
                Ok(self.whole.levels[level])
            }
        }
    }

    fn mipmapped(&mut self, tracked: &Tracked) -> Result<CUmipmappedArray> {
        self.before_use_of_whole(tracked)?;
        Ok(self.whole.chain.raw.0)
    }
}

impl WholeChain {
    fn level_region<'a>(&self, level: usize, tracked: &'a Tracked) -> CopyRegion<'a> {
        self.chain
            .shape
            .level(level)
            .copy_region(self.levels[level], tracked)
    }

    /// A layer's own array, and the layer's place in the mipmapped array.
    fn layer_regions<'a>(
        &self,
        index: LayerIndex,
        alone: ArrayHandle,
        tracked: &'a Tracked,
    ) -> (CopyRegion<'a>, CopyRegion<'a>) {
        let shape = self.chain.shape.level(index.level).layer();
        // The layers follow each other along the axis after a layer's own.
        let mut offset = [0; 3];
        offset[shape.dimensions] = index.layer;
        let in_chain = self
            .level_region(index.level, tracked)
            .part(offset, shape.size);
        (shape.copy_region(alone, tracked), in_chain)
    }

    /// Queues the copy of every written layer to its place.
    fn take_written(
        &self,
        layers: &mut HashMap<LayerIndex, LayerCopy>,
        stream: &Stream,
        tracked: &Tracked,
    ) -> Result<()> {
        for (&index, layer) in layers {
            if layer.freshness == Freshness::Written {
                let (alone, in_chain) = self.layer_regions(index, layer.handle, tracked);
                copy(stream, in_chain, alone)?;
                layer.freshness = Freshness::InStep;
            }
        }
        Ok(())
    }
}
