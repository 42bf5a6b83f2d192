//! What a graphics API tells about one of the application's objects.

use super::{Access, ImageInfo};
use crate::error::Result;
use crate::sys::CUgraphicsResource;

/// The size of a buffer, or the size and format of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ObjectShape {
    Buffer { bytes: usize },
    Image(ImageInfo),
}

impl ObjectShape {
    /// The size of the contents, with every row and level packed.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Buffer { bytes } => *bytes,
            Self::Image(info) => info.level_ranges().last().map_or(0, |range| range.end),
        }
    }

    /// Whether it is an image whose storage has several mip levels.
    pub fn has_levels(&self) -> bool {
        matches!(self, Self::Image(info) if info.levels > 1 || info.has_unused_levels)
    }

    /// The shape of what the caller knows to be an image.
    pub fn image(&self) -> &ImageInfo {
        match self {
            Self::Image(info) => info,
            Self::Buffer { .. } => unreachable!("an image resource has an image's shape"),
        }
    }
}

/// A buffer or an image that the application made with its graphics API. `Display` names it in
/// errors.
///
/// Its methods are called only once its [`Gate`](super::Gate) has admitted the caller.
pub(crate) trait GraphicsObject: Send + Sync + std::fmt::Display {
    /// The shape as the graphics API knows it now. The driver's own answer goes stale after a
    /// resize.
    fn shape(&self) -> Result<ObjectShape>;
}

/// A graphics object of an API that the driver knows.
pub(crate) trait Registrable: GraphicsObject {
    /// Registers the object with the current CUDA context.
    fn register(&self, access: Access) -> Result<CUgraphicsResource>;

    /// Orders those later commands after CUDA's work that the driver's unmap leaves unordered.
    fn after_unmap(&self) {}

    /// Why the driver cannot share the object rightly as it is now, if it cannot. The text is
    /// logged after the word "because", and ends with a cure.
    ///
    /// It is asked at each map, just after the object has told its `shape`.
    fn reason_to_stage(&self) -> Option<&'static str> {
        None
    }
}
