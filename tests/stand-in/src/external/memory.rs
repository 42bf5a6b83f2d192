//! Imported memory, and the buffers and arrays that are mapped from it.

use super::{FileId, Handle, ImportedFd, OPAQUE_FD};
use crate::abi::*;
use crate::array::{self, Array, Descriptor, Mipmapped};
use crate::memory::{Block, BlockKind};
use crate::state::{self, Needs, State, violation};
use memmap2::MmapOptions;
use std::os::unix::fs::FileExt;
use std::ptr::with_exposed_provenance_mut;

/// `CUDA_EXTERNAL_MEMORY_DEDICATED`.
const DEDICATED: u32 = 1;

/// The start of `CUDA_EXTERNAL_MEMORY_HANDLE_DESC`.
#[repr(C)]
pub struct MemoryDesc {
    handle: Handle,
    size: u64,
    flags: u32,
}

/// The start of `CUDA_EXTERNAL_MEMORY_BUFFER_DESC`.
#[repr(C)]
pub struct BufferDesc {
    offset: u64,
    size: u64,
}

/// The start of `CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC`.
#[repr(C)]
pub struct ImageDesc {
    offset: u64,
    descriptor: Descriptor,
    levels: u32,
}

/// One import of memory.
pub struct ImportedMemory {
    fd: ImportedFd,
    file: FileId,
    size: u64,
}

/// Where a block was mapped from.
#[derive(Clone, Copy)]
pub struct Source {
    import: usize,
    pub file: FileId,
}

impl State {
    fn import_memory(&mut self, desc: &MemoryDesc) -> Outcome<usize> {
        require(
            desc.handle.kind == OPAQUE_FD && desc.size > 0,
            INVALID_VALUE,
        )?;
        let fd = desc.handle.fd;
        let file = FileId::of(&*fd.file()?)?;
        if let Some(exported) = self.vulkan.exported_memory(file) {
            if desc.size != exported.size {
                violation("the size is not that of Vulkan's allocation");
            }
            if (desc.flags & DEDICATED != 0) != exported.is_dedicated {
                violation("the import and the allocation differ on whether it is dedicated");
            }
        }
        let size = desc.size;
        Ok(self.external_memory.add(ImportedMemory { fd, file, size }))
    }

    /// Makes a block of these bytes of an import, and returns its address. The block shares its
    /// bytes with Vulkan if Vulkan exported them, and otherwise starts as a copy of the file's.
    fn map_import(
        &mut self,
        import: usize,
        kind: BlockKind,
        offset: u64,
        size: u64,
    ) -> Outcome<usize> {
        let memory = self.external_memory.get(import)?;
        let fits = offset.saturating_add(size) <= memory.size;
        require(size > 0 && fits, INVALID_VALUE)?;
        let file = memory.fd.file()?;
        let id = memory.file;
        let size = size as usize;

        let address = if self.vulkan.exported_memory(id).is_some() {
            let mapping = MmapOptions::new().offset(offset).len(size).map_raw(&*file);
            let mapping = mapping.map_err(|_| OUT_OF_MEMORY)?;
            let address = mapping.as_mut_ptr().expose_provenance();
            self.blocks
                .0
                .insert(address, Block::new(kind, size, mapping));
            address
        } else {
            let address = self.allocate(kind, size)?;
            let start = with_exposed_provenance_mut(address);
            // SAFETY: the block is new, initialised and of this size.
            let bytes = unsafe { std::slice::from_raw_parts_mut(start, size) };
            file.read_at(bytes, offset).map_err(|_| INVALID_VALUE)?;
            address
        };
        self.blocks.get(address)?.source = Some(Source { import, file: id });
        Ok(address)
    }

    /// Maps each level of the Vulkan image that `desc` describes. A real driver takes a wrong
    /// description in silence and then scrambles the texels, so one is a violation here.
    fn map_imported_image(&mut self, import: usize, desc: &ImageDesc) -> Outcome<Mipmapped> {
        let file = self.external_memory.get(import)?.file;
        let exported = self.vulkan.exported_memory(file);
        let Some(image) = exported.and_then(|memory| memory.images.get(&desc.offset)) else {
            violation("no Vulkan image is bound to the memory at this offset");
            return Err(INVALID_VALUE);
        };

        let mut descriptor = desc.descriptor;
        descriptor.flags &= !array::COLOR_ATTACHMENT;
        descriptor.check()?;
        let described = crate::vulkan::ImageShape {
            size: descriptor.size.map(|length| length.max(1)),
            texel_size: array::texel_size(descriptor.format, descriptor.channels)?,
            levels: desc.levels,
            is_render_target: desc.descriptor.flags & array::COLOR_ATTACHMENT != 0,
        };
        if described != image.shape {
            let actual = image.shape;
            violation(format_args!("the image is {actual:?}, not {described:?}"));
            return Err(INVALID_VALUE);
        }

        let mut levels = Vec::new();
        for (level, layout) in (0..).zip(image.levels.clone()) {
            let descriptor = descriptor.level(level);
            let row_pitch = layout.row_pitch as usize;
            let slice_pitch = layout.array_pitch.max(layout.depth_pitch) as usize;
            let [row_bytes, rows, slices] = descriptor.extent();
            let size = (slices - 1) * slice_pitch + (rows - 1) * row_pitch + row_bytes;
            let offset = desc.offset + layout.offset;
            let address = self.map_import(import, BlockKind::Array, offset, size as u64)?;
            levels.push(self.arrays.add(Array {
                descriptor,
                address,
                row_pitch,
                slice_pitch,
                lent: true,
            }));
        }
        Ok(Mipmapped {
            levels,
            lent: false,
        })
    }
}

/// Unlike the import of a semaphore, this closes the descriptor when it fails.
///
/// # Safety
/// The arguments meet the requirements of the driver function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn cuImportExternalMemory(memory: Out<usize>, desc: &MemoryDesc) -> u32 {
    let code = state::call("cuImportExternalMemory", Needs::Context, |state| {
        memory.set(state.import_memory(desc)?)
    });
    if code != 0 && desc.handle.kind == OPAQUE_FD {
        desc.handle.fd.close();
    }
    code
}

exports! { state;
    Context fn cuExternalMemoryGetMappedBuffer(
        address: Out<u64>, memory: usize, desc: &BufferDesc
    ) {
        address.set(state.map_import(memory, BlockKind::Device, desc.offset, desc.size)? as u64)
    }
    Context fn cuExternalMemoryGetMappedMipmappedArray(
        array: Out<usize>, memory: usize, desc: &ImageDesc
    ) {
        let mipmapped = state.map_imported_image(memory, desc)?;
        array.set(state.mipmapped.add(mipmapped))
    }
    Release fn cuDestroyExternalMemory(memory: usize) {
        state.external_memory.remove(memory)?.fd.close();
        let mut sources = state.blocks.0.values().filter_map(|block| block.source);
        if sources.any(|source| source.import == memory) {
            violation("a buffer or an array is still mapped from the memory");
        }
        Ok(())
    }
}
