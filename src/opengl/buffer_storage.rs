//! What GL says about a buffer's storage, and what follows from that for sharing and copying it.

use super::context::{CurrentGl, GlContext};
use super::gl;
use super::state::Bound;
use super::storage::{ATTACHED_MEMORY_OFFSET_NV, MEMORY_OFFSET_REASON};
use crate::error::{Error, Result};
use std::fmt::{self, Display};

/// The size of the largest buffer. NVIDIA's driver takes a mapped size modulo 4 GiB, and its
/// `glBufferSubData` loses data beyond that, so a larger one can be neither shared nor staged.
const MAX_BUFFER_BYTES: usize = u32::MAX as usize;

/// Refuses a size that the driver would get wrong. `buffer` names the buffer in the error.
pub(super) fn check_buffer_size(buffer: impl Display, bytes: usize) -> Result<()> {
    if bytes <= MAX_BUFFER_BYTES {
        return Ok(());
    }
    Err(Error::TooLarge {
        what: format!("{buffer}, with {bytes} bytes (4 GiB or more),"),
        limit: MAX_BUFFER_BYTES,
    })
}

/// How a buffer was allocated, and whether the application has it mapped, at one moment.
#[derive(Clone, Copy)]
pub(super) struct BufferStorage {
    allocation: BufferAllocation,
    pub host_mapping: HostMapping,
    /// Whether it lies in a memory object, and not at its start.
    has_memory_offset: bool,
}

#[derive(Clone, Copy)]
enum BufferAllocation {
    /// From `glBufferData`, with a hint such as `GL_STREAM_DRAW`.
    Mutable { usage: u32 },
    /// From `glBufferStorage`, with flags such as `GL_MAP_READ_BIT`.
    Immutable { flags: u32 },
}

/// The application's `glMapBufferRange` of a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HostMapping {
    None,
    /// GL refuses every command on the buffer until it is unmapped.
    Exclusive,
    /// GL goes on using the buffer, and the application's pointer stays valid.
    Persistent,
}

impl BufferStorage {
    /// Asks GL about a buffer that exists.
    pub fn query(gl: CurrentGl<'_>, context: &GlContext, name: u32) -> Self {
        let bound = Bound::buffer(gl, gl::COPY_READ_BUFFER, name);
        let parameter = |name| bound.buffer_parameter(name) as u32;
        let is_immutable =
            context.features.has_immutable_buffers && parameter(gl::BUFFER_IMMUTABLE_STORAGE) != 0;
        let allocation = if is_immutable {
            BufferAllocation::Immutable {
                flags: parameter(gl::BUFFER_STORAGE_FLAGS),
            }
        } else {
            BufferAllocation::Mutable {
                usage: parameter(gl::BUFFER_USAGE),
            }
        };
        let host_mapping = if parameter(gl::BUFFER_MAPPED) == 0 {
            HostMapping::None
        } else if parameter(gl::BUFFER_ACCESS_FLAGS) & gl::MAP_PERSISTENT_BIT == 0 {
            HostMapping::Exclusive
        } else {
            HostMapping::Persistent
        };
        Self {
            allocation,
            host_mapping,
            has_memory_offset: is_immutable
                && context.features.tells_memory_offsets
                && parameter(ATTACHED_MEMORY_OFFSET_NV) != 0,
        }
    }

    pub fn is_mutable(self) -> bool {
        matches!(self.allocation, BufferAllocation::Mutable { .. })
    }

    /// Why the driver cannot share it rightly, and the cure.
    ///
    /// NVIDIA's GL keeps a buffer that the host is expected to read in host memory, and CUDA then
    /// gets a second copy, which the driver does not always keep up to date.
    pub fn reason_to_stage(self) -> Option<&'static str> {
        let flags = match self.allocation {
            // Once `glBufferData` has renewed such a buffer at the same size, the driver maps the
            // wrong memory, or crashes. GL does not tell when that has happened.
            BufferAllocation::Mutable {
                usage: gl::STREAM_READ | gl::STATIC_READ | gl::DYNAMIC_READ,
            } => {
                return Some(
                    "the driver cannot reliably share a buffer with a READ usage hint. Give it a \
                     DRAW or COPY hint, such as GL_STREAM_COPY",
                );
            }
            BufferAllocation::Mutable { .. } => return None,
            BufferAllocation::Immutable { flags } => flags,
        };
        let has = |flag| flags & flag != 0;
        if self.has_memory_offset {
            Some(MEMORY_OFFSET_REASON)
        } else if has(gl::SPARSE_STORAGE_BIT_ARB) {
            Some(
                "the driver cannot share sparse storage. Make the buffer without \
                 GL_SPARSE_STORAGE_BIT_ARB",
            )
        } else if has(gl::CLIENT_STORAGE_BIT) {
            Some(
                "the driver cannot reliably share client storage. Make the buffer without \
                 GL_CLIENT_STORAGE_BIT",
            )
        } else if has(gl::MAP_PERSISTENT_BIT) && has(gl::MAP_READ_BIT) {
            Some(
                "CUDA and a persistent mapping for reading would see two different copies of it. \
                 Make the buffer without GL_MAP_READ_BIT or GL_MAP_PERSISTENT_BIT",
            )
        } else if self.host_mapping == HostMapping::Persistent {
            Some(
                "sharing it would end its persistent mapping in GL. Call `glUnmapBuffer` before \
                 CUDA maps it, or copy from it into a buffer that is not mapped",
            )
        } else {
            None
        }
    }
}

/// Describes the buffer after the word "is", for an error.
impl Display for BufferStorage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.allocation {
            BufferAllocation::Mutable { usage } => {
                write!(f, "mutable, with the usage hint {usage:#x}")?;
            }
            BufferAllocation::Immutable { flags } => {
                write!(f, "immutable, with the storage flags {flags:#x}")?;
            }
        }
        f.write_str(match self.host_mapping {
            HostMapping::None => "",
            HostMapping::Exclusive => ", and mapped by GL until `glUnmapBuffer`",
            HostMapping::Persistent => ", and persistently mapped",
        })
    }
}
