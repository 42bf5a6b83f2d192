//! Lends each layer of an image as an array of its own, which the driver does not offer.
//!
//! A layer is a copy, which is filled when it is first asked for. If it is lent for writing, it is
//! copied back before its level is used again, and when the borrow of the image ends at the latest.

use super::{ArrayShape, ImagePart};
use crate::driver::{Allocation, Intent, Stream};
use crate::error::Result;
use crate::memory::Tracked;
use crate::memory::copy::{ArrayHandle, CopyRegion, copy};
use std::collections::hash_map::{Entry, HashMap};

/// How the copy of a part of an image compares with the original.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Freshness {
    /// The original may be newer.
    Outdated,
    /// The two are the same.
    InStep,
    /// The copy may be newer.
    Written,
}

/// The levels of an image, which it does not own, and the copies of their layers.
pub(crate) struct LayeredImage {
    whole: WholeImage,
    /// The layers that have been asked for so far.
    layers: HashMap<LayerIndex, LayerCopy>,
    /// The default stream, for copies in the middle of a borrow, where no other is at hand. It is
    /// `None` until a layer is asked for.
    layer_stream: Option<Stream>,
}

struct WholeImage {
    /// The shape of level 0.
    shape: ArrayShape,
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

impl LayeredImage {
    /// Wraps the array of each level.
    ///
    /// # Safety
    /// They are the levels of an image of `shape`, and are alive for as long as the result is used.
    pub unsafe fn new(shape: ArrayShape, levels: Vec<ArrayHandle>) -> Self {
        Self {
            whole: WholeImage { shape, levels },
            layers: HashMap::new(),
            layer_stream: None,
        }
    }

    pub fn has_copies(&self) -> bool {
        !self.layers.is_empty()
    }

    /// A whole level as it is now, without the layers that have yet to be copied back.
    pub fn level_region<'a>(&self, level: usize, tracked: &'a Tracked) -> CopyRegion<'a> {
        self.whole.level_region(level, tracked)
    }

    /// Notes that the image may have new contents.
    pub fn mark_outdated(&mut self) {
        for layer in self.layers.values_mut() {
            layer.freshness = Freshness::Outdated;
        }
    }

    /// Queues the copy of every written layer to its place.
    pub fn write_back(&mut self, stream: &Stream, tracked: &Tracked) -> Result<()> {
        for (&index, layer) in &mut self.layers {
            self.whole.take_if_written(index, layer, stream, tracked)?;
        }
        Ok(())
    }

    /// Like `write_back`, for a caller that has no stream.
    pub fn settle(&mut self, tracked: &Tracked) -> Result<()> {
        match self.layer_stream.clone() {
            Some(stream) => self.write_back(&stream, tracked),
            None => Ok(()),
        }
    }

    /// The array of a part, brought up to date. Other levels are left alone, as they may be lent.
    pub fn array(
        &mut self,
        part: ImagePart,
        intent: Intent,
        tracked: &Tracked,
    ) -> Result<ArrayHandle> {
        let level = match part {
            ImagePart::Level(level) => level,
            ImagePart::Layer { layer, level } => {
                return self.layer(LayerIndex { layer, level }, intent, tracked);
            }
        };
        if let Some(stream) = &self.layer_stream {
            let of_level = self.layers.iter_mut().filter(|(it, _)| it.level == level);
            for (&index, layer) in of_level {
                self.whole.take_if_written(index, layer, stream, tracked)?;
                if intent == Intent::Write {
                    layer.freshness = Freshness::Outdated;
                }
            }
        }
        Ok(self.whole.levels[level])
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
                let shape = self.whole.shape.level(index.level).layer();
                let (allocation, handle) = shape.allocate(context)?;
                unknown.insert(LayerCopy {
                    handle,
                    freshness: Freshness::Outdated,
                    _allocation: allocation,
                })
            }
        };
        if layer.freshness == Freshness::Outdated {
            let (alone, in_whole) = self.whole.layer_regions(index, layer.handle, tracked);
            copy(stream, alone, in_whole)?;
            layer.freshness = Freshness::InStep;
        }
        if intent == Intent::Write {
            layer.freshness = Freshness::Written;
        }
        Ok(layer.handle)
    }
}

impl WholeImage {
    fn level_region<'a>(&self, level: usize, tracked: &'a Tracked) -> CopyRegion<'a> {
        let shape = self.shape.level(level);
        shape.copy_region(self.levels[level], tracked)
    }

    /// A layer's own array, and the layer's place in its level.
    fn layer_regions<'a>(
        &self,
        index: LayerIndex,
        alone: ArrayHandle,
        tracked: &'a Tracked,
    ) -> (CopyRegion<'a>, CopyRegion<'a>) {
        let shape = self.shape.level(index.level).layer();
        // The layers follow each other along the axis after a layer's own.
        let mut offset = [0; 3];
        offset[shape.dimensions] = index.layer;
        let in_whole = self
            .level_region(index.level, tracked)
            .part(offset, shape.size);
        (shape.copy_region(alone, tracked), in_whole)
    }

    /// Queues the copy of a layer to its place, if it has been written.
    fn take_if_written(
        &self,
        index: LayerIndex,
        layer: &mut LayerCopy,
        stream: &Stream,
        tracked: &Tracked,
    ) -> Result<()> {
        if layer.freshness == Freshness::Written {
            let (alone, in_whole) = self.layer_regions(index, layer.handle, tracked);
            copy(stream, in_whole, alone)?;
            layer.freshness = Freshness::InStep;
        }
        Ok(())
    }
}
