//! What each graphics API tells about one of its objects.

use super::{Access, ImageInfo, ImagePart};
use crate::error::{Error, Result};
use crate::sys::CUgraphicsResource;
use crate::util::lock;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

/// An object's storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ObjectShape {
    Buffer { bytes: usize },
    Image(ImageInfo),
}

impl ObjectShape {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Buffer { bytes } => *bytes,
            Self::Image(info) => info.level_ranges().last().map_or(0, |range| range.end),
        }
    }

    pub fn image(&self) -> &ImageInfo {
        match self {
            Self::Image(info) => info,
            Self::Buffer { .. } => unreachable!("an image resource has an image's shape"),
        }
    }
}

/// How a graphics API knows an object. That API's module adds the accessors to the resource.
pub(crate) type Label = Option<Box<dyn std::any::Any + Send + Sync>>;

/// A renderer's object; `Display` names it. Its methods are called only inside its
/// [`Gate`](super::Gate).
pub(crate) trait GraphicsObject: Send + std::fmt::Display {
    /// The storage as the graphics API knows it now. The driver's own answers go stale.
    fn shape(&self) -> Result<ObjectShape>;

    /// Refuses a part of the image that the driver would map wrongly.
    fn check_part(&self, _info: &ImageInfo, _part: ImagePart) -> Result<()> {
        Ok(())
    }

    /// Does what the driver's unmap leaves undone.
    fn after_unmap(&self) {}

    /// Registers the object with the current CUDA context.
    fn register(&self, access: Access) -> Result<CUgraphicsResource>;
}

/// The objects that have a resource, by namespace and name. Two resources of one object would
/// alias.
#[derive(Default)]
pub(crate) struct Claims(Mutex<HashSet<(u32, usize)>>);

/// An entry in [`Claims`], removed on drop.
pub(crate) struct Claim {
    claims: Arc<Claims>,
    key: (u32, usize),
}

impl Claims {
    pub fn claim(
        self: &Arc<Self>,
        namespace: u32,
        name: usize,
        object: impl std::fmt::Display,
    ) -> Result<Claim> {
        let key = (namespace, name);
        if !lock(&self.0).insert(key) {
            return Err(Error::AlreadyRegistered {
                object: object.to_string(),
            });
        }
        Ok(Claim {
            claims: self.clone(),
            key,
        })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        lock(&self.claims.0).remove(&self.key);
    }
}
