//! The kinds of memory that the crate allocates, and can therefore allocate again or reuse.

use super::object::DriverObject;
use crate::error::Result;
use crate::sys::{self, CUDA_ARRAY3D_DESCRIPTOR, Handle, output};

/// The size up to which pinned memory is rounded. A larger block is not worth the waste.
const MAX_ROUNDED: usize = 64 << 20;

/// How a block of memory is made. Blocks of equal recipes can stand in for each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Recipe {
    kind: MemoryKind,
    pub(super) bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum MemoryKind {
    Device,
    Pinned,
    Array(CUDA_ARRAY3D_DESCRIPTOR),
    Mipmapped(CUDA_ARRAY3D_DESCRIPTOR, u32),
}

/// Memory that the crate has allocated, with the recipe that made it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub object: DriverObject,
    pub recipe: Recipe,
}

impl Recipe {
    /// Linear memory on the device.
    pub fn device(bytes: usize) -> Self {
        let kind = MemoryKind::Device;
        Self { kind, bytes }
    }

    /// At least `bytes` of page-locked host memory.
    ///
    /// The size is rounded up by less than a quarter, so that a block can be reused by a program
    /// whose sizes change a little from frame to frame.
    pub fn pinned(bytes: usize) -> Self {
        let step = match bytes {
            0..=MAX_ROUNDED => (bytes.next_power_of_two() / 8).max(1),
            _ => 1,
        };
        Self {
            kind: MemoryKind::Pinned,
            bytes: bytes.next_multiple_of(step),
        }
    }

    /// An array that takes about `bytes`.
    pub fn array(descriptor: CUDA_ARRAY3D_DESCRIPTOR, bytes: usize) -> Self {
        let kind = MemoryKind::Array(descriptor);
        Self { kind, bytes }
    }

    /// A mipmapped array whose levels take about `bytes` together.
    pub fn mipmapped(descriptor: CUDA_ARRAY3D_DESCRIPTOR, levels: u32, bytes: usize) -> Self {
        let kind = MemoryKind::Mipmapped(descriptor, levels);
        Self { kind, bytes }
    }

    /// Asks the driver for a new block, which the caller then owns.
    pub(super) fn allocate(self) -> Result<DriverObject> {
        // SAFETY: every pointer is to a live value.
        unsafe {
            match self.kind {
                MemoryKind::Device => {
                    output(|raw| sys::cuMemAlloc_v2(raw, self.bytes)).map(DriverObject::Memory)
                }
                MemoryKind::Pinned => output(|raw| sys::cuMemHostAlloc(raw, self.bytes, 0))
                    .map(|raw| DriverObject::PinnedMemory(Handle(raw))),
                MemoryKind::Array(array) => output(|raw| sys::cuArray3DCreate_v2(raw, &array))
                    .map(|raw| DriverObject::Array(Handle(raw))),
                MemoryKind::Mipmapped(array, levels) => {
                    output(|raw| sys::cuMipmappedArrayCreate(raw, &array, levels))
                        .map(|raw| DriverObject::MipmappedArray(Handle(raw)))
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pinned_memory_is_rounded_up_by_less_than_a_quarter() {
        for (asked, given) in [(1, 1), (4096, 4096), (4097, 5120), (8_294_400, 8 << 20)] {
            assert_eq!(Recipe::pinned(asked).bytes, given);
        }
        assert_eq!(Recipe::pinned(MAX_ROUNDED + 1).bytes, MAX_ROUNDED + 1);
    }
}
