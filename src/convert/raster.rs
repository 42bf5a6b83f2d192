//! One description for a tensor, an image and a plane of a video frame.

use super::element::{ElementType, sealed::Channels};
use crate::error::{Error, Result};
use crate::memory::copy::CopyRegion;
use crate::memory::{CopySource, CopyTarget};
use crate::util::PRIVATE;

/// The largest width or height. It keeps the kernels' 32-bit coordinates from overflowing.
const MAX_EDGE: usize = 1 << 28;

/// A rectangle of borrowed pixels, with their type erased.
#[derive(Clone, Copy)]
pub(super) struct Raster<'a> {
    pub region: CopyRegion<'a>,
    pub element: ElementType,
    pub channels: usize,
    pub is_bgr: bool,
    /// The bytes from one column, row and channel to the next, for a tensor. They replace the
    /// strides of `region`, which is then in device memory and must not be copied.
    pub tensor_strides: Option<[isize; 3]>,
}

impl<'a> Raster<'a> {
    pub fn new<P: Channels>(region: CopyRegion<'a>) -> Self {
        Self {
            region,
            element: P::ELEMENT,
            channels: P::COUNT,
            is_bgr: false,
            tensor_strides: None,
        }
    }

    pub fn of_source<P: Channels>(source: &'a (impl CopySource<P> + ?Sized)) -> Self {
        Self::new::<P>(source.source(PRIVATE))
    }

    pub fn of_target<P: Channels>(target: &'a mut (impl CopyTarget<P> + ?Sized)) -> Self {
        Self::new::<P>(target.target(PRIVATE))
    }

    /// The width and the height.
    pub fn size(&self) -> [usize; 2] {
        let [width, height, _] = self.region.size;
        [width, height]
    }

    /// Fails unless the memory has a width and a height of its own, which the kernels can take.
    /// The message calls it `what`.
    pub fn check_is_rectangle(&self, what: &str) -> Result<()> {
        if self.region.dimensions != 2 {
            return Err(Error::invalid(format!(
                "{what} has the size {:?}, and needs a width and a height. Give it those with \
                 `reshape` or `with_layout`",
                self.region.visible_size()
            )));
        }
        if self.size().iter().any(|&edge| edge > MAX_EDGE) {
            return Err(Error::TooLarge {
                what: format!("an edge of {what}, whose size is {:?},", self.size()),
                limit: MAX_EDGE,
            });
        }
        Ok(())
    }

    /// Returns the raster if it has this size. Memory of one dimension with as many pixels is taken
    /// as packed rows of it.
    pub fn with_size(self, [width, height]: [usize; 2]) -> Option<Self> {
        let region = self.region.with_size([width, height, 1])?;
        Some(Self { region, ..self })
    }

    /// Gives the raster the size of `source` as `with_size` does, or fails with both sizes.
    pub fn as_target_of(self, source: &Self) -> Result<Self> {
        self.with_size(source.size())
            .ok_or_else(|| CopyRegion::size_mismatch(&source.region, &self.region))
    }

    /// Like `as_target_of`, for the raster that is read.
    pub fn as_source_of(self, target: &Self) -> Result<Self> {
        self.with_size(target.size())
            .ok_or_else(|| CopyRegion::size_mismatch(&self.region, &target.region))
    }

    /// Applies `with_flip` and `with_bgra`, which every conversion has for its image.
    pub fn arranged(mut self, flips: bool, is_bgr: bool) -> Self {
        self.region.flipped ^= flips;
        self.is_bgr = is_bgr && self.channels > 1;
        self
    }
}
