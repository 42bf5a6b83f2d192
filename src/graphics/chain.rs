//! An image that CUDA holds as one mipmapped array.
//!
//! Only a registered image lends a layer as a 2D array of its own. To lend the same here, a layer
//! is copied to a 2D array when it is asked for, and copied back before the whole is used again.

use super::ImagePart;
use crate::driver::{Allocation, Context, Stream};
use crate::error::Result;
use crate::memory::Tracked;
use crate::memory::copy::{ArrayHandle, CopyRegion, copy};
use crate::sys::CUmipmappedArray;
use crate::texture::MipChain;
use std::collections::hash_map::{Entry, HashMap};

pub(crate) struct ChainImage {
    chain: MipChain,
    /// By layer and level.
    layers: HashMap<(usize, usize), Layer>,
    /// Tracks the transport's own copies, which the mapping's stream orders against the user's
    /// work.
    tracked: Tracked,
    /// For copies in the middle of a mapping, where no stream is at hand.
    side_stream: Stream,
}

struct Layer {
    handle: ArrayHandle,
    state: State,
    _allocation: Allocation,
}

/// How a copy of a part of an image compares with the original.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Outdated,
    Current,
    Written,
}

impl ChainImage {
    /// # Safety
    /// `chain` is alive in `context` for as long as the result.
    pub unsafe fn new(context: &Context, chain: MipChain) -> Self {
        Self {
            chain,
            layers: HashMap::new(),
            tracked: Tracked::new(context),
            side_stream: context.default_stream(),
        }
    }

    pub fn level_region(&self, level: usize) -> Result<CopyRegion<'_>> {
        level_region(&self.chain, level, &self.tracked)
    }

    /// For when the chain has new contents.
    pub fn forget_layers(&mut self) {
        self.layers
            .values_mut()
            .for_each(|layer| layer.state = State::Outdated);
    }

    /// Queues the copy of every written layer into the chain.
    pub fn merge_layers(&mut self, stream: &Stream) -> Result<()> {
        merge(&self.chain, &mut self.layers, stream, &self.tracked)
    }

    pub fn array(
        &mut self,
        part: ImagePart,
        writes: bool,
        tracked: &Tracked,
    ) -> Result<ArrayHandle> {
        let (index, level) = match part {
            ImagePart::Layer { layer, level } => (layer, level),
            ImagePart::Level(level) => {
                self.mipmapped(tracked)?;
                if writes {
                    self.forget_layers();
                }
                // SAFETY: `new` was promised a live chain.
                return unsafe { self.chain.level(tracked.context(), level) };
            }
        };
        let layer = match self.layers.entry((index, level)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let (allocation, handle) = self
                    .chain
                    .shape
                    .level(level)
                    .layer()
                    .allocate(tracked.context())?;
                unknown.insert(Layer {
                    handle,
                    state: State::Outdated,
                    _allocation: allocation,
                })
            }
        };
        if layer.state == State::Outdated {
            let (alone, in_chain) = layer.sides(&self.chain, index, level, tracked)?;
            copy(&self.side_stream, alone, in_chain)?;
            layer.state = State::Current;
        }
        if writes {
            layer.state = State::Written;
        }
        Ok(layer.handle)
    }

    pub fn mipmapped(&mut self, tracked: &Tracked) -> Result<CUmipmappedArray> {
        merge(&self.chain, &mut self.layers, &self.side_stream, tracked)?;
        Ok(self.chain.raw.0)
    }
}

impl Layer {
    fn sides<'a>(
        &self,
        chain: &MipChain,
        index: usize,
        level: usize,
        tracked: &'a Tracked,
    ) -> Result<(CopyRegion<'a>, CopyRegion<'a>)> {
        let alone = chain
            .shape
            .level(level)
            .layer()
            .copy_region(self.handle, tracked);
        Ok((
            alone,
            level_region(chain, level, tracked)?.part([0, 0, index], alone.size),
        ))
    }
}

fn level_region<'a>(
    chain: &MipChain,
    level: usize,
    tracked: &'a Tracked,
) -> Result<CopyRegion<'a>> {
    // SAFETY: the chain is that of a `ChainImage`, so it is alive.
    Ok(chain
        .shape
        .level(level)
        .copy_region(unsafe { chain.level(tracked.context(), level)? }, tracked))
}

fn merge(
    chain: &MipChain,
    layers: &mut HashMap<(usize, usize), Layer>,
    stream: &Stream,
    tracked: &Tracked,
) -> Result<()> {
    for (&(index, level), layer) in layers
        .iter_mut()
        .filter(|(_, layer)| layer.state == State::Written)
    {
        let (alone, in_chain) = layer.sides(chain, index, level, tracked)?;
        copy(stream, in_chain, alone)?;
        layer.state = State::Current;
    }
    Ok(())
}
