//! An imported allocation, and the buffers and arrays that are mapped from it.

use super::{ExternalImageDesc, ExternalMemoryDesc, handle};
use crate::driver::{Allocation, Context, DriverObject};
use crate::error::{Error, Result};
use crate::format::Texel;
use crate::memory::{DeviceBuffer, byte_count, check_alignment};
use crate::sys::{self, Blank, CUextMemory_st, CUexternalMemory, Handle, output};
use crate::texture::{ArrayShape, MipChain, MipmappedArray};
use bytemuck::Pod;
use std::sync::Arc;

/// Memory of Vulkan or Direct3D 12, imported into CUDA. The buffers and arrays made from it keep it
/// alive.
///
/// A [ring](crate::FrameProducer) does the import and the synchronisation for you.
///
/// ```no_run
/// # use cuda_interop::{ExternalMemory, ExternalMemoryDesc, MemoryHandle, Stream};
/// # fn run(stream: &Stream, exported: MemoryHandle, bytes: usize) -> cuda_interop::Result<()> {
/// let desc = ExternalMemoryDesc::new(exported, bytes);
/// // SAFETY: Vulkan exported an allocation of this size, on the context's GPU.
/// let memory = unsafe { ExternalMemory::import(stream.context(), desc)? };
/// // SAFETY: Vulkan does not use the memory until the stream has been waited for.
/// let mut floats = unsafe { memory.buffer::<f32>(0, bytes / 4)? };
/// floats.fill(stream, 1.0)?;
/// stream.synchronize()?;
/// # Ok(()) }
/// ```
///
/// NVIDIA gives the rules under [External Resource Interoperability][nvidia], and Khronos those of
/// the export under [`VK_KHR_external_memory_fd`][khronos].
///
/// [nvidia]: https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__EXTRES__INTEROP.html
/// [khronos]:
///  https://registry.khronos.org/vulkan/specs/latest/man/html/VK_KHR_external_memory_fd.html
#[derive(Debug)]
#[doc(alias = "CUexternalMemory")]
pub struct ExternalMemory {
    raw: Handle<CUextMemory_st>,
    /// Shared with the buffers and arrays, so that the import is released after the last of them.
    allocation: Arc<Allocation>,
    size: usize,
    offset: usize,
}

impl ExternalMemory {
    /// Imports an allocation.
    ///
    /// # Errors
    /// - [`Error::OutOfBounds`] if the description's offset is not inside the allocation.
    /// - [`Error::Graphics`] if the process has no file descriptor to spare.
    /// - [`Error::Driver`] if the driver refuses the import.
    ///
    /// The handle is closed in each case.
    ///
    /// # Safety
    /// `desc` is true of the allocation, which is on the GPU of `context`.
    #[doc(alias = "cuImportExternalMemory")]
    pub unsafe fn import(context: &Context, desc: ExternalMemoryDesc) -> Result<Self> {
        let ExternalMemoryDesc {
            handle,
            size,
            offset,
            is_dedicated,
        } = desc;
        if offset >= size {
            return Err(Error::OutOfBounds {
                what: format!("the offset {offset}"),
                size: vec![size],
            });
        }
        let (r#type, handle) = handle.into_parts();
        let flags = if is_dedicated {
            sys::CUDA_EXTERNAL_MEMORY_DEDICATED
        } else {
            0
        };
        // This runs again after a lack of memory. A failure uses its handle up too, so each attempt
        // gets one of its own.
        let import = || {
            let raw = handle::import_memory(handle::duplicate(&handle)?, |handle| {
                let desc = sys::CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
                    r#type,
                    handle,
                    size: size as u64,
                    flags,
                    ..Blank::blank()
                };
                // SAFETY: the pointers are to live values, and the caller vouches for the
                // description.
                output(|raw| unsafe { sys::cuImportExternalMemory(raw, &desc) }).map(Handle)
            })?;
            Ok((DriverObject::ExternalMemory(raw), raw))
        };
        // SAFETY: `import` returns a new object.
        let (allocation, raw) = unsafe { Allocation::new(context, size, import)? };
        Ok(Self {
            raw,
            allocation: Arc::new(allocation),
            size,
            offset,
        })
    }

    /// The bytes from the description's offset to the end of the allocation.
    pub fn size_in_bytes(&self) -> usize {
        self.size - self.offset
    }

    /// The driver's handle, valid while this value lives.
    pub fn as_raw(&self) -> CUexternalMemory {
        self.raw.0
    }

    /// Turns an offset from the description's offset into one in the whole allocation. Fails unless
    /// `bytes` fit there.
    fn locate(&self, offset: usize, bytes: usize) -> Result<u64> {
        if offset
            .checked_add(bytes)
            .is_none_or(|end| end > self.size_in_bytes())
        {
            return Err(Error::OutOfBounds {
                what: format!("a part of {bytes} bytes at {offset}"),
                size: vec![self.size_in_bytes()],
            });
        }
        Ok((self.offset + offset) as u64)
    }

    /// A buffer of `len` elements, `offset` bytes after the description's offset.
    ///
    /// # Errors
    /// - [`Error::OutOfBounds`] or [`Error::TooLarge`] if the elements do not fit in the
    ///   allocation.
    /// - [`Error::Misaligned`] if they would not be aligned for `T`.
    /// - [`Error::Driver`] if the driver cannot map them.
    ///
    /// # Safety
    /// Its uses are ordered, by semaphores or waits, against all other uses of the same bytes.
    #[doc(alias = "cuExternalMemoryGetMappedBuffer")]
    pub unsafe fn buffer<T: Pod>(&self, offset: usize, len: usize) -> Result<DeviceBuffer<T>> {
        let context = self.allocation.context();
        let bytes = byte_count(len, size_of::<T>())?;
        let offset = self.locate(offset, bytes)?;
        check_alignment("offset", offset, align_of::<T>())?;
        if len == 0 {
            return DeviceBuffer::unwritten(context, 0);
        }
        // The driver maps only from an aligned offset. The start of the allocation is one, so the
        // mapping begins there, and the buffer begins inside the mapping.
        let desc = sys::CUDA_EXTERNAL_MEMORY_BUFFER_DESC {
            offset: 0,
            size: offset + bytes as u64,
            ..Blank::blank()
        };
        let map = || {
            // SAFETY: the memory is alive, the range lies inside it, and the pointers are to live
            // values.
            let address = output(|address| unsafe {
                sys::cuExternalMemoryGetMappedBuffer(address, self.raw.0, &desc)
            })?;
            Ok((DriverObject::Memory(address), address))
        };
        // SAFETY: `map` returns a new mapping, which holds the elements and is freed like any
        // memory.
        unsafe {
            let (allocation, start) = Allocation::new(context, 0, map)?;
            DeviceBuffer::from_allocation(allocation.inside(&self.allocation), start + offset, len)
        }
    }

    /// An image in the allocation.
    ///
    /// # Errors
    /// - [`Error::OutOfBounds`] if level 0 does not fit in the allocation.
    /// - [`Error::Unsupported`] if the image has several layers or faces, and some but not all of
    ///   its mip levels.
    /// - [`Error::InvalidArgument`] or [`Error::TooLarge`] for a shape that [`MipmappedArray::new`]
    ///   would refuse.
    /// - [`Error::Driver`] if the driver cannot map it.
    ///
    /// # Safety
    /// `desc` and `T` are true of an image of the exporter's, in optimal tiling. Its uses are
    /// ordered, by semaphores or waits, against all other uses of the same bytes.
    #[doc(alias = "cuExternalMemoryGetMappedMipmappedArray")]
    pub unsafe fn mipmapped_array<T: Texel, const D: usize>(
        &self,
        desc: ExternalImageDesc<D>,
    ) -> Result<MipmappedArray<T, D>> {
        let ExternalImageDesc {
            size,
            offset,
            kind,
            uses,
            levels,
            is_render_target,
        } = desc;
        let shape = ArrayShape::new(size, kind, T::FORMAT, uses);
        // SAFETY: the caller's promises are the same, and the shape is made of `T` and `D`.
        unsafe {
            let chain = self.chain(offset, shape, levels, is_render_target)?;
            Ok(MipmappedArray::from_chain(chain))
        }
    }

    /// Maps an image like `mipmapped_array`, for a caller that has its shape as a value and not as
    /// types.
    ///
    /// # Safety
    /// As for `mipmapped_array`.
    pub(crate) unsafe fn chain(
        &self,
        offset: usize,
        shape: ArrayShape,
        levels: usize,
        is_render_target: bool,
    ) -> Result<(Allocation, MipChain)> {
        // NVIDIA's Vulkan leaves room for a whole chain in each layer, and CUDA only for the levels
        // that it is told of.
        if shape.layers() > 1 && (2..shape.max_levels()).contains(&levels) {
            return Err(Error::unsupported(format!(
                "CUDA would find the layers of an image with {levels} of {all} mip levels in the \
                 wrong places. Create it with one level, or with all {all}",
                all = shape.max_levels()
            )));
        }
        let mut desc = sys::CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC {
            offset: self.locate(offset, shape.bytes())?,
            arrayDesc: shape.to_raw(),
            numLevels: levels as u32,
            ..Blank::blank()
        };
        if is_render_target {
            desc.arrayDesc.Flags |= sys::CUDA_ARRAY3D_COLOR_ATTACHMENT;
        }
        let map = || {
            // SAFETY: the memory is alive, the pointers are to live values, and the caller vouches
            // for the image.
            output(|raw| unsafe {
                sys::cuExternalMemoryGetMappedMipmappedArray(raw, self.raw.0, &desc)
            })
        };
        // SAFETY: `map` returns a new array of this shape.
        let (allocation, chain) =
            unsafe { MipChain::create(self.allocation.context(), shape, levels, map)? };
        Ok((allocation.inside(&self.allocation), chain))
    }

    /// Waits for the context and releases the import now. Does nothing while buffers or arrays of
    /// it live.
    #[doc(alias = "cuDestroyExternalMemory")]
    pub fn destroy(self) -> Result<()> {
        Arc::into_inner(self.allocation).map_or(Ok(()), Allocation::destroy)
    }
}
