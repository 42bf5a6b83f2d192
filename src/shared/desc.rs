//! The description of a shared object, from which each API makes its own side.

use crate::format::PixelFormat;
use crate::texture::ArrayShape;

/// A buffer or an image to make, with its element type erased. It is never empty.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ObjectDesc {
    Buffer { bytes: usize },
    Image(ImageDesc),
}

/// An image to make: a line, a plane or a volume, or layers or cubes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ImageDesc {
    /// Level 0 as CUDA sees it, with all of its layers.
    pub shape: ArrayShape,
    pub levels: usize,
    /// The format as the renderer sees it. Its layout is that of `shape`.
    pub format: PixelFormat,
}

impl ImageDesc {
    /// The width, height and depth of one layer of level 0.
    pub fn extent(&self) -> [usize; 3] {
        self.shape.layer().size
    }
}
