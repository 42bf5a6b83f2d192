//! CUDA's side of one shared object.

use super::ObjectDesc;
use crate::driver::{Allocation, Stream};
use crate::error::Result;
use crate::external::ExternalMemory;
use crate::graphics::{ImageInfo, ObjectShape};
use crate::memory::copy::{ArrayHandle, CopyRegion, Space};
use crate::memory::{DeviceBuffer, Tracked, fill};
use crate::texture::MipChain;

/// A buffer or an image in CUDA, either imported from the renderer's memory or CUDA's own.
///
/// It does not order its uses. Each side that works on it brings its own [`Tracked`].
pub(crate) enum CudaObject {
    Buffer(DeviceBuffer<u8>),
    Image {
        chain: MipChain,
        /// The array of each level.
        levels: Vec<ArrayHandle>,
        _allocation: Allocation,
    },
}

impl CudaObject {
    /// Makes the object in CUDA's own memory, and queues its zeroing on `stream`.
    ///
    /// It is for a renderer that cannot share memory, and copies from this instead.
    pub fn allocate(stream: &Stream, desc: ObjectDesc, tracked: &Tracked) -> Result<Self> {
        let context = stream.context();
        match desc {
            ObjectDesc::Buffer { bytes } => {
                let object = Self::Buffer(DeviceBuffer::unwritten(context, bytes)?);
                fill(stream, &object.copy_region(0, tracked), &[0])?;
                Ok(object)
            }
            ObjectDesc::Image(image) => {
                let (allocation, chain) = MipChain::allocate(context, image.shape, image.levels)?;
                let zero_texel = vec![0; image.shape.format.size_in_bytes()];
                for level in 0..image.levels {
                    // SAFETY: the allocation keeps the chain alive.
                    let array = unsafe { chain.level(context, level)? };
                    let region = image.shape.level(level).copy_region(array, tracked);
                    fill(stream, &region, &zero_texel)?;
                }
                Self::from_chain(allocation, chain)
            }
        }
    }

    /// Finds the object at the start of imported memory.
    ///
    /// # Safety
    /// The exporter made an object by `desc` there, which it can render to if `is_render_target`.
    /// Its uses in CUDA will be ordered against the exporter's.
    pub unsafe fn import(
        memory: &ExternalMemory,
        desc: ObjectDesc,
        is_render_target: bool,
    ) -> Result<Self> {
        match desc {
            // SAFETY: the caller's promises are the same.
            ObjectDesc::Buffer { bytes } => unsafe { memory.buffer(0, bytes).map(Self::Buffer) },
            ObjectDesc::Image(image) => {
                let levels = image.levels_to_export();
                // SAFETY: as above.
                let (allocation, mut chain) =
                    unsafe { memory.chain(0, image.shape, levels, is_render_target)? };
                chain.levels = image.levels;
                Self::from_chain(allocation, chain)
            }
        }
    }

    fn from_chain(allocation: Allocation, chain: MipChain) -> Result<Self> {
        // SAFETY: both callers pass the allocation that keeps the chain alive.
        let level = |level| unsafe { chain.level(allocation.context(), level) };
        Ok(Self::Image {
            chain,
            levels: (0..chain.levels).map(level).collect::<Result<_>>()?,
            _allocation: allocation,
        })
    }

    pub(super) fn shape(&self) -> ObjectShape {
        match self {
            Self::Buffer(buffer) => ObjectShape::Buffer {
                bytes: buffer.len(),
            },
            Self::Image { chain, .. } => ObjectShape::Image(ImageInfo {
                shape: chain.shape,
                levels: chain.levels,
                base_level: 0,
                has_unused_levels: false,
                native_format: 0,
            }),
        }
    }

    /// The whole of a buffer, or one level of an image, for a copy that is recorded in `tracked`.
    pub fn copy_region<'a>(&'a self, level: usize, tracked: &'a Tracked) -> CopyRegion<'a> {
        match self {
            Self::Buffer(buffer) => CopyRegion {
                tracked: Some(tracked),
                ..CopyRegion::linear(buffer.raw_view(), Space::Device)
            },
            Self::Image { chain, levels, .. } => {
                chain.shape.level(level).copy_region(levels[level], tracked)
            }
        }
    }
}
