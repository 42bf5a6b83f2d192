//! What CUDA promises to do with a mapped resource.

use crate::sys;

/// What CUDA does with a resource while it is mapped. A narrower access lets a transport skip work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(
    alias = "CUgraphicsRegisterFlags",
    alias = "CUgraphicsMapResourceFlags"
)]
pub enum Access {
    /// It reads and writes.
    #[default]
    ReadWrite,
    /// It only reads. The mapping lends nothing writable.
    ReadOnly,
    /// It overwrites everything. What it reads before that, or leaves unwritten, is unspecified.
    WriteDiscard,
}

impl Access {
    /// The driver's `CUgraphicsRegisterFlags`.
    pub(crate) fn register_flags(self) -> u32 {
        match self {
            Self::ReadWrite => sys::CU_GRAPHICS_REGISTER_FLAGS_NONE,
            Self::ReadOnly => sys::CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY,
            Self::WriteDiscard => sys::CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD,
        }
    }

    /// The driver's `CUgraphicsMapResourceFlags`.
    pub(crate) fn map_flags(self) -> u32 {
        match self {
            Self::ReadWrite => sys::CU_GRAPHICS_MAP_RESOURCE_FLAGS_NONE,
            Self::ReadOnly => sys::CU_GRAPHICS_MAP_RESOURCE_FLAGS_READ_ONLY,
            Self::WriteDiscard => sys::CU_GRAPHICS_MAP_RESOURCE_FLAGS_WRITE_DISCARD,
        }
    }
}
