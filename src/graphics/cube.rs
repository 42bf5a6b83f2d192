//! The whole of a registered cube map.
//!
//! The driver's own array for it has no depth: copies are refused, textures read zeros and surfaces
//! write nothing. Its faces work, so a level is assembled from them when it is asked for, and taken
//! apart again after a write.

use super::ImageInfo;
use super::chain::State;
use crate::driver::{Allocation, Context, Stream};
use crate::error::Result;
use crate::memory::Tracked;
use crate::memory::copy::{ArrayHandle, copy};
use crate::sys::{CUarray, CUmipmappedArray, Handle};
use crate::texture::MipChain;

/// Finds a mapped face of a level.
pub(super) type Faces<'a> = &'a dyn Fn(usize, usize) -> Result<CUarray>;

pub(super) struct AssembledCube {
    chain: MipChain,
    levels: Vec<State>,
    /// For copies in the middle of a mapping, where no stream is at hand.
    side_stream: Stream,
    _allocation: Allocation,
}

impl AssembledCube {
    pub fn new(context: &Context, info: &ImageInfo) -> Result<Self> {
        let (allocation, chain) = MipChain::allocate(context, info.shape, info.levels)?;
        let levels = vec![State::Outdated; info.levels];
        Ok(Self {
            chain,
            levels,
            side_stream: context.default_stream(),
            _allocation: allocation,
        })
    }

    /// For when the faces have new contents.
    pub fn forget(&mut self) {
        self.levels.fill(State::Outdated);
    }

    pub fn level(
        &mut self,
        level: usize,
        writes: bool,
        faces: Faces<'_>,
        tracked: &Tracked,
    ) -> Result<ArrayHandle> {
        if self.levels[level] == State::Outdated {
            self.exchange(level, faces, &self.side_stream.clone(), tracked)?;
        }
        if writes {
            self.levels[level] = State::Written;
        }
        // SAFETY: `self` keeps the chain alive.
        unsafe { self.chain.level(tracked.context(), level) }
    }

    pub fn mipmapped(&mut self, faces: Faces<'_>, tracked: &Tracked) -> Result<CUmipmappedArray> {
        (0..self.levels.len())
            .try_for_each(|level| self.level(level, false, faces, tracked).map(drop))?;
        Ok(self.chain.raw.0)
    }

    pub fn before_use_of_face(
        &mut self,
        level: usize,
        writes: bool,
        faces: Faces<'_>,
        tracked: &Tracked,
    ) -> Result<()> {
        if self.levels[level] == State::Written {
            self.exchange(level, faces, &self.side_stream.clone(), tracked)?;
        }
        if writes {
            self.levels[level] = State::Outdated;
        }
        Ok(())
    }

    /// Queues the copy of every written level to its faces.
    pub fn take_apart(
        &mut self,
        faces: Faces<'_>,
        stream: &Stream,
        tracked: &Tracked,
    ) -> Result<()> {
        while let Some(level) = self
            .levels
            .iter()
            .position(|state| *state == State::Written)
        {
            self.exchange(level, faces, stream, tracked)?;
        }
        Ok(())
    }

    /// Copies between a level and its faces, from whichever is newer.
    fn exchange(
        &mut self,
        level: usize,
        faces: Faces<'_>,
        stream: &Stream,
        tracked: &Tracked,
    ) -> Result<()> {
        let shape = self.chain.shape.level(level);
        // SAFETY: `self` keeps the chain alive.
        let whole = shape.copy_region(
            unsafe { self.chain.level(tracked.context(), level)? },
            tracked,
        );
        for index in 0..shape.layers() {
            let face = shape
                .layer()
                .copy_region(Handle(faces(index, level)?), tracked);
            let part = whole.part([0, 0, index], face.size);
            if self.levels[level] == State::Written {
                copy(stream, face, part)
            } else {
                copy(stream, part, face)
            }?;
        }
        self.levels[level] = State::Current;
        Ok(())
    }
}
