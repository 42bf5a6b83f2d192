//! The kinds of driver object whose release has to wait for the GPU.

use crate::error::Result;
use crate::sys::{
    self, CUarray_st, CUdeviceptr, CUmipmappedArray_st, CUmod_st, CUsurfObject, CUtexObject, Handle,
};
use std::ffi::c_void;

/// The handle of something that queued work may refer to.
///
/// This lists the objects of later layers too. A closed enum lets a drop hand its object to the
/// backlog without allocating a closure.
#[derive(Clone, Copy, Debug)]
pub(crate) enum DriverObject {
    Memory(CUdeviceptr),
    PinnedMemory(Handle<c_void>),
    Module(Handle<CUmod_st>),
    Array(Handle<CUarray_st>),
    MipmappedArray(Handle<CUmipmappedArray_st>),
    ExternalMemory(Handle<sys::CUextMemory_st>),
    Semaphore(Handle<sys::CUextSemaphore_st>),
    Texture(CUtexObject),
    Surface(CUsurfObject),
}

impl DriverObject {
    /// The address or handle as a number, whose provenance is exposed.
    pub(super) fn to_bits(self) -> u64 {
        let pointer: *mut c_void = match self {
            Self::Memory(bits) | Self::Texture(bits) | Self::Surface(bits) => return bits,
            Self::PinnedMemory(address) => address.0,
            Self::Module(module) => module.0.cast(),
            Self::Array(array) => array.0.cast(),
            Self::MipmappedArray(array) => array.0.cast(),
            Self::ExternalMemory(memory) => memory.0.cast(),
            Self::Semaphore(semaphore) => semaphore.0.cast(),
        };
        pointer.expose_provenance() as u64
    }

    /// Whether it came from another API, and so holds a file descriptor or a handle of the system.
    pub(super) fn is_import(self) -> bool {
        matches!(self, Self::ExternalMemory(_) | Self::Semaphore(_))
    }

    /// Destroys the object at once.
    ///
    /// # Safety
    /// The caller owns the object, no queued work uses it, and it is not used again.
    unsafe fn destroy(self) -> Result<()> {
        // SAFETY: each call matches the kind of handle; the caller vouches for the rest.
        unsafe {
            match self {
                Self::Memory(address) => sys::cuMemFree_v2(address),
                Self::PinnedMemory(address) => sys::cuMemFreeHost(address.0),
                Self::Module(module) => sys::cuModuleUnload(module.0),
                Self::Array(array) => sys::cuArrayDestroy(array.0),
                Self::MipmappedArray(array) => sys::cuMipmappedArrayDestroy(array.0),
                Self::ExternalMemory(memory) => sys::cuDestroyExternalMemory(memory.0),
                Self::Semaphore(semaphore) => sys::cuDestroyExternalSemaphore(semaphore.0),
                Self::Texture(texture) => sys::cuTexObjectDestroy(texture),
                Self::Surface(surface) => sys::cuSurfObjectDestroy(surface),
            }
        }
    }
}

/// Destroys each object. It goes on after a failure, and returns the first.
///
/// # Safety
/// As for [`DriverObject::destroy`].
pub(super) unsafe fn destroy_all(objects: impl Iterator<Item = DriverObject>) -> Result<()> {
    let mut result = Ok(());
    for object in objects {
        // SAFETY: the caller vouches for each object.
        result = result.and(unsafe { object.destroy() });
    }
    result
}
