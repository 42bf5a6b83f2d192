//! Brings a conversion's memory within reach of the kernels, through scratch memory if need be.

use super::place::Place;
use super::raster::Raster;
use crate::driver::{Intent, Stream};
use crate::error::Result;
use crate::memory::DeviceBuffer;
use crate::memory::copy::{CopyRegion, Scratch, Space, copy};
use crate::util::lock;
use std::sync::Mutex;

/// The scratch memory that one stream keeps, so that a steady frame allocates nothing.
#[derive(Default)]
pub(super) struct Workspace {
    pub image: Scratch,
    /// One for each plane of a frame. A tensor uses the first.
    pub planes: [Scratch; 3],
    /// The two words that the kernel `find_range` writes.
    pub range: Option<DeviceBuffer<u32>>,
}

impl Workspace {
    /// Runs `convert` with the stream's workspace, unless the rasters are empty. It first refuses
    /// what would otherwise fail halfway.
    pub fn with<'a>(
        stream: &Stream,
        rasters: impl IntoIterator<Item = &'a Raster<'a>>,
        convert: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut is_empty = false;
        for raster in rasters {
            is_empty |= raster.region.len() == 0;
            if let Some(tracked) = raster.region.tracked {
                stream.check_context(tracked.context(), "memory")?;
            }
        }
        if is_empty {
            return Ok(());
        }
        let _current = stream.context().make_current()?;
        stream.refuse_capture("convert an image")?;
        convert(&mut lock(&stream.attachment::<Mutex<Self>>()))
    }
}

/// The memory that a kernel can reach.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    /// Device memory, and arrays that allow a surface.
    Pixels,
    /// Device memory that is aligned for whole samples, such as a pair of U and V.
    Samples,
}

impl Reach {
    fn covers(self, region: &CopyRegion<'_>) -> bool {
        match (self, region.space) {
            (Self::Pixels, Space::Device) => true,
            (Self::Pixels, Space::Array(array)) => array.allows_2d_surface,
            (Self::Samples, Space::Device) => region.widest_unit() >= region.strides[0],
            _ => false,
        }
    }
}

/// A raster as a kernel takes it, which may be a stand-in in scratch memory.
pub(super) struct Operand<'a> {
    reachable: Raster<'a>,
    /// The caller's memory, if the kernel cannot reach it.
    original: Option<CopyRegion<'a>>,
}

impl<'a> Operand<'a> {
    pub fn new(
        stream: &Stream,
        raster: Raster<'a>,
        reach: Reach,
        scratch: &'a mut Scratch,
    ) -> Result<Self> {
        let region = raster.region;
        let mut operand = Self {
            reachable: raster,
            original: None,
        };
        if !reach.covers(&region) {
            // The kernel does the flip, so the copy must not.
            let lent = scratch.lend(stream, region.size, region.strides[0])?;
            operand.reachable.region = lent.flipped_if(region.flipped);
            operand.original = Some(region.flipped_if(false));
        }
        Ok(operand)
    }

    /// Gives the place from which a kernel reads the pixels.
    pub fn input(&self, stream: &Stream) -> Result<Place<'a>> {
        if let Some(original) = self.original {
            copy(stream, self.reachable.region.flipped_if(false), original)?;
        }
        Place::new(self.reachable, Intent::Read)
    }

    /// Gives the place to which a kernel writes the pixels. [`deliver`](Self::deliver) must follow.
    pub fn output(&self) -> Result<Place<'a>> {
        Place::new(self.reachable, Intent::Write)
    }

    /// Brings what the kernel writes to the caller's memory, if it is not there.
    pub fn deliver(&self, stream: &Stream) -> Result<()> {
        let written = self.reachable.region.flipped_if(false);
        self.original
            .map_or(Ok(()), |original| copy(stream, original, written))
    }
}
