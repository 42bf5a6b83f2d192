//! What an exporter must tell about its memory.

use super::MemoryHandle;
use crate::texture::{ArrayKind, ImageUse};

/// An exported allocation, with what its exporter must tell about it.
#[derive(Debug)]
#[must_use]
#[doc(alias = "CUDA_EXTERNAL_MEMORY_HANDLE_DESC")]
pub struct ExternalMemoryDesc {
    pub(super) handle: MemoryHandle,
    pub(super) size: usize,
    pub(super) offset: usize,
    pub(super) is_dedicated: bool,
}

impl ExternalMemoryDesc {
    /// Describes the allocation behind `handle`. `size` is that of the whole allocation, in bytes,
    /// not that of an object in it.
    pub fn new(handle: MemoryHandle, size: usize) -> Self {
        Self {
            is_dedicated: handle.is_always_dedicated(),
            handle,
            size,
            offset: 0,
        }
    }

    /// Sets where the part to use starts, for an object that an allocator placed in a larger block.
    pub fn with_offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// Says that the allocation was made for one object, as with `VkMemoryDedicatedAllocateInfo`.
    pub fn dedicated(self) -> Self {
        Self {
            is_dedicated: true,
            ..self
        }
    }
}

/// An image in imported memory, as its exporter created it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[doc(alias = "CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC")]
pub struct ExternalImageDesc<const D: usize> {
    pub(super) size: [usize; D],
    pub(super) offset: usize,
    pub(super) kind: ArrayKind,
    pub(super) uses: ImageUse,
    pub(super) levels: usize,
    pub(super) is_render_target: bool,
}

impl<const D: usize> ExternalImageDesc<D> {
    /// A plain image with one level, at the start of the memory. Layers and cube faces are the last
    /// axis of `size`.
    pub const fn new(size: [usize; D]) -> Self {
        Self {
            size,
            offset: 0,
            kind: ArrayKind::Plain,
            uses: ImageUse::empty(),
            levels: 1,
            is_render_target: false,
        }
    }

    /// Sets where it starts, in bytes after the offset of the memory's own description.
    pub const fn with_offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// Sets what the last axis means.
    pub const fn with_kind(self, kind: ArrayKind) -> Self {
        Self { kind, ..self }
    }

    /// Sets what kernels may do with it, besides sampling.
    pub const fn with_uses(self, uses: ImageUse) -> Self {
        Self { uses, ..self }
    }

    /// Sets the number of mip levels. An image with layers or faces must have one level, or all.
    pub const fn with_levels(self, levels: usize) -> Self {
        Self { levels, ..self }
    }

    /// Says that the exporter can render to it.
    #[doc(alias = "CUDA_ARRAY3D_COLOR_ATTACHMENT")]
    pub const fn render_target(self) -> Self {
        Self {
            is_render_target: true,
            ..self
        }
    }
}
