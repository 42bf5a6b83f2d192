//! The size and format of an image.

use crate::format::TexelFormat;
use crate::texture::{ArrayKind, ArrayShape, ImageShape, ImageUse};

/// The size and format of a graphics API's image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageInfo {
    /// The shape of level 0, with all of its layers.
    pub(crate) shape: ArrayShape,
    pub(crate) levels: usize,
    /// The graphics API's number for our level 0.
    pub(crate) base_level: usize,
    /// Whether it is a GL array whose storage has several mip levels, even if `levels` is 1. The
    /// driver samples such an array wrongly, as `texture/lone_level.rs` explains.
    pub(crate) has_unused_levels: bool,
    /// The graphics API's constant for the format.
    pub(crate) native_format: u32,
}

impl ImageInfo {
    /// The width, height and depth of level 0. The depth is 1 unless the image is a volume.
    pub fn extent(&self) -> [usize; 3] {
        self.shape.layer().size
    }

    /// The width of level 0.
    pub fn width(&self) -> usize {
        self.extent()[0]
    }

    /// The height of level 0.
    pub fn height(&self) -> usize {
        self.extent()[1]
    }

    /// The number of layers: 6 for each cube, and 1 for a plain image or a volume.
    pub fn layers(&self) -> usize {
        self.shape.layers()
    }

    /// The number of mip levels. Level 0 is the graphics API's base level.
    pub fn levels(&self) -> usize {
        self.levels
    }

    /// The layout of its texels in CUDA.
    pub fn format(&self) -> TexelFormat {
        self.shape.format
    }

    /// Whether it is plain, layered or a cube.
    pub fn kind(&self) -> ArrayKind {
        self.shape.kind
    }

    /// The dimensions of its arrays. Layers and cube faces count as one more.
    pub fn dimensions(&self) -> usize {
        self.shape.dimensions
    }

    /// What kernels may do with it, besides sampling.
    pub fn uses(&self) -> ImageUse {
        self.shape.uses
    }

    /// Where each level lies, in bytes, if all are packed one after the other.
    pub(crate) fn level_ranges(self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let mut end = 0usize;
        (0..self.levels).map(move |level| {
            let start = end;
            end = start.saturating_add(self.shape.level(level).bytes());
            start..end
        })
    }

    /// What is needed to name its levels and layers.
    pub(crate) fn parts(&self) -> ImageShape {
        ImageShape {
            base: self.shape,
            levels: self.levels,
        }
    }
}
