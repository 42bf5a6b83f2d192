//! The description of a shared object, from which each API makes its own side.

use crate::format::PixelFormat;
use crate::graphics::{ImageInfo, ObjectShape};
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
    /// A second format, in which the renderer may make views of it.
    pub view_format: Option<PixelFormat>,
}

impl ObjectDesc {
    /// The shape of a resource that holds it.
    #[cfg_attr(
        not(any_wgpu),
        allow(dead_code, reason = "only wgpu stages such an object")
    )]
    pub fn shape(&self) -> ObjectShape {
        match *self {
            Self::Buffer { bytes } => ObjectShape::Buffer { bytes },
            Self::Image(image) => ObjectShape::Image(ImageInfo {
                shape: image.shape,
                levels: image.levels,
                base_level: 0,
                has_unused_levels: false,
                native_format: 0,
            }),
        }
    }

    /// The number of parts in which it is copied: an image's mip levels, or 1 for a buffer.
    pub fn levels(&self) -> usize {
        match self {
            Self::Buffer { .. } => 1,
            Self::Image(image) => image.levels,
        }
    }
}

impl ImageDesc {
    /// The number of levels to allocate in memory that CUDA imports.
    ///
    /// CUDA and Vulkan agree on where the layers lie only with one level or all of them. The levels
    /// beyond `levels` are lent to nobody.
    pub fn levels_to_export(&self) -> usize {
        if self.shape.layers() > 1 && self.levels > 1 {
            self.shape.max_levels()
        } else {
            self.levels
        }
    }

    /// The width, height and depth of one layer of level 0.
    pub fn extent(&self) -> [usize; 3] {
        self.shape.layer().size
    }
}
