//! The driver's own types, for passing objects to and from other CUDA libraries.
//!
//! Another binding's pointer types convert with
//! [`cast`](https://doc.rust-lang.org/std/primitive.pointer.html#method.cast-1).

/// The C structs to which handles point. Only the driver knows their contents.
mod opaque {
    macro_rules! opaque_structs {
        ($($name:ident,)*) => {$(
            #[repr(C)]
            #[derive(Debug)]
            pub struct $name([u8; 0]);
        )*};
    }

    opaque_structs! {
        CUctx_st,
        CUstream_st,
        CUevent_st,
        CUmod_st,
        CUfunc_st,
        CUarray_st,
        CUmipmappedArray_st,
        CUextMemory_st,
        CUextSemaphore_st,
        CUgraphicsResource_st,
    }
}
pub(crate) use opaque::*;

/// A context.
pub type CUcontext = *mut opaque::CUctx_st;
/// A stream.
pub type CUstream = *mut opaque::CUstream_st;
/// An event.
pub type CUevent = *mut opaque::CUevent_st;
/// A module.
pub type CUmodule = *mut opaque::CUmod_st;
/// A kernel.
pub type CUfunction = *mut opaque::CUfunc_st;
/// An array.
pub type CUarray = *mut opaque::CUarray_st;
/// A mipmapped array.
pub type CUmipmappedArray = *mut opaque::CUmipmappedArray_st;
/// Imported memory.
pub type CUexternalMemory = *mut opaque::CUextMemory_st;
/// An imported semaphore.
pub type CUexternalSemaphore = *mut opaque::CUextSemaphore_st;
/// A registered graphics object.
pub type CUgraphicsResource = *mut opaque::CUgraphicsResource_st;

/// A device.
pub type CUdevice = std::ffi::c_int;
/// An address in device memory.
pub type CUdeviceptr = u64;
/// A texture object.
pub type CUtexObject = u64;
/// A surface object.
pub type CUsurfObject = u64;

bitflags::bitflags! {
    /// The settings of a context, for
    /// [`set_primary_context_flags`](crate::Device::set_primary_context_flags). With no `SCHED` flag,
    /// the driver chooses how a thread waits for the GPU.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    #[doc(alias = "CUctx_flags")]
    pub struct ContextFlags: u32 {
        /// A thread that waits for the GPU spins.
        const SCHED_SPIN = super::CU_CTX_SCHED_SPIN;
        /// It spins, but lets other threads run.
        const SCHED_YIELD = super::CU_CTX_SCHED_YIELD;
        /// It sleeps.
        const SCHED_BLOCKING_SYNC = super::CU_CTX_SCHED_BLOCKING_SYNC;
        /// Local memory that has grown for one kernel does not shrink again.
        const LMEM_RESIZE_TO_MAX = super::CU_CTX_LMEM_RESIZE_TO_MAX;
    }
}

pub use super::structs::{
    CUDA_RESOURCE_DESC, ResourceArray, ResourceLinear, ResourceMipmap, ResourcePitch2D,
    ResourceUnion,
};
