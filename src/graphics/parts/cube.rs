//! The whole of a registered cube map, assembled from its faces.

use crate::driver::{Allocation, Context, Intent, Stream};
use crate::error::Result;
use crate::graphics::ImageInfo;
use crate::memory::Tracked;
use crate::memory::copy::{ArrayHandle, copy};
use crate::sys::{CUarray, CUmipmappedArray, Handle};
use crate::texture::{Freshness, MipChain};

/// A function that finds the mapped array of a face, given the face and the level.
type FindFace<'a> = &'a dyn Fn(usize, usize) -> Result<CUarray>;

/// A copy of a registered cube map, in an array of CUDA's own.
///
/// The driver's array for a whole cube has no depth: copies are refused, textures read zeros and
/// surfaces write nothing. Only its faces work.
pub(in crate::graphics) struct AssembledCube {
    chain: MipChain,
    /// How each level compares with its faces.
    levels: Vec<Freshness>,
    /// The default stream, for copies in the middle of a mapping, where no other is at hand.
    face_stream: Stream,
    _allocation: Allocation,
}

impl AssembledCube {
    pub fn new(context: &Context, info: &ImageInfo) -> Result<Self> {
        let (allocation, chain) = MipChain::allocate(context, info.shape, info.levels)?;
        Ok(Self {
            chain,
            levels: vec![Freshness::Outdated; info.levels],
            face_stream: context.default_stream(),
            _allocation: allocation,
        })
    }

    /// Notes that the faces may have new contents, as at the start of a mapping.
    pub fn mark_outdated(&mut self) {
        self.levels.fill(Freshness::Outdated);
    }

    /// The array of one level, with all of its faces.
    pub fn level(
        &mut self,
        level: usize,
        intent: Intent,
        faces: FindFace<'_>,
        tracked: &Tracked,
    ) -> Result<ArrayHandle> {
        if self.levels[level] == Freshness::Outdated {
            self.bring_in_step(level, faces, &self.face_stream.clone(), tracked)?;
        }
        if intent == Intent::Write {
            self.levels[level] = Freshness::Written;
        }
        // SAFETY: `self` keeps the chain alive.
        unsafe { self.chain.level(tracked.context(), level) }
    }

    /// All levels, to read.
    pub fn mipmapped(
        &mut self,
        faces: FindFace<'_>,
        tracked: &Tracked,
    ) -> Result<CUmipmappedArray> {
        for level in 0..self.levels.len() {
            self.level(level, Intent::Read, faces, tracked)?;
        }
        Ok(self.chain.raw.0)
    }

    /// Brings the faces of a level up to date before one of them is lent.
    pub fn before_use_of_face(
        &mut self,
        level: usize,
        intent: Intent,
        faces: FindFace<'_>,
        tracked: &Tracked,
    ) -> Result<()> {
        if self.levels[level] == Freshness::Written {
            self.bring_in_step(level, faces, &self.face_stream.clone(), tracked)?;
        }
        if intent == Intent::Write {
            self.levels[level] = Freshness::Outdated;
        }
        Ok(())
    }

    /// Queues the copy of every written level to its faces.
    pub fn write_back(
        &mut self,
        faces: FindFace<'_>,
        stream: &Stream,
        tracked: &Tracked,
    ) -> Result<()> {
        for level in 0..self.levels.len() {
            if self.levels[level] == Freshness::Written {
                self.bring_in_step(level, faces, stream, tracked)?;
            }
        }
        Ok(())
    }

    /// Queues the copies between a level and its faces, from whichever is newer.
    fn bring_in_step(
        &mut self,
        level: usize,
        faces: FindFace<'_>,
        stream: &Stream,
        tracked: &Tracked,
    ) -> Result<()> {
        let shape = self.chain.shape.level(level);
        // SAFETY: `self` keeps the chain alive.
        let array = unsafe { self.chain.level(tracked.context(), level)? };
        let whole = shape.copy_region(array, tracked);
        for index in 0..shape.layers() {
            let face = shape
                .layer()
                .copy_region(Handle(faces(index, level)?), tracked);
            let in_whole = whole.part([0, 0, index], face.size);
            if self.levels[level] == Freshness::Written {
                copy(stream, face, in_whole)?;
            } else {
                copy(stream, in_whole, face)?;
            }
        }
        self.levels[level] = Freshness::InStep;
        Ok(())
    }
}
