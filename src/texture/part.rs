//! The names of an image's levels and layers.

use super::{ArrayKind, ArrayShape};
use crate::driver::Intent;
use crate::error::{Error, Result};
use crate::memory::copy::ArrayHandle;
use std::fmt;

/// A part of an image that CUDA sees as one array. Its indices have been checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ImagePart {
    /// A mip level with all of its layers.
    Level(usize),
    /// One layer or face of a layered or cube image.
    Layer { layer: usize, level: usize },
}

/// Finds the array of each part of an image.
///
/// Some parts are copies, which may have to be brought up to date first. So a view asks this, and not
/// the driver.
pub(crate) trait PartSource: Sync {
    fn array_of(&self, part: ImagePart, intent: Intent) -> Result<ArrayHandle>;
}

/// The shape of an image's level 0, and its number of levels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ImageShape {
    pub base: ArrayShape,
    pub levels: usize,
}

impl ImageShape {
    /// Names a whole level, after checking that it exists and has this many dimensions.
    pub fn level(self, dimensions: usize, level: usize) -> Result<ImagePart> {
        self.base.check_dimensions(dimensions)?;
        check_index("mip level", level, self.levels)?;
        Ok(ImagePart::Level(level))
    }

    /// Names a layer, after checking that it exists and has this many dimensions. The one layer of
    /// a plain image is its level.
    pub fn layer(self, dimensions: usize, layer: usize, level: usize) -> Result<ImagePart> {
        self.base.layer().check_dimensions(dimensions)?;
        let whole = self.level(self.base.dimensions, level)?;
        check_index("layer", layer, self.base.layers())?;
        Ok(match self.base.kind {
            ArrayKind::Plain => whole,
            _ => ImagePart::Layer { layer, level },
        })
    }
}

impl ImagePart {
    fn level(self) -> usize {
        match self {
            Self::Level(level) | Self::Layer { level, .. } => level,
        }
    }

    /// Its shape, in an image whose level 0 is `base`.
    pub fn shape_in(self, base: ArrayShape) -> ArrayShape {
        match self {
            Self::Level(level) => base.level(level),
            Self::Layer { level, .. } => base.level(level).layer(),
        }
    }

    /// Whether the two have texels in common.
    pub fn overlaps(self, other: Self) -> bool {
        match (self, other) {
            (Self::Layer { .. }, Self::Layer { .. }) => self == other,
            _ => self.level() == other.level(),
        }
    }
}

impl fmt::Display for ImagePart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Level(level) => write!(f, "level {level}"),
            Self::Layer { layer, level } => write!(f, "layer {layer} of level {level}"),
        }
    }
}

/// Fails unless `index` is less than `count`. `what` names the thing counted, such as "layer".
pub(crate) fn check_index(what: &str, index: usize, count: usize) -> Result<()> {
    if index < count {
        Ok(())
    } else {
        Err(Error::OutOfBounds {
            what: format!("{what} {index}"),
            size: vec![count],
        })
    }
}
