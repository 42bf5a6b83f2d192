//! The driver's own types, for passing objects to and from other CUDA libraries.
//!
//! Another binding's pointer types convert with
//! [`cast`](https://doc.rust-lang.org/std/primitive.pointer.html#method.cast-1).

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident => $pointee:ident;)*) => {
        mod opaque {
            $(
                #[repr(C)]
                #[derive(Debug)]
                pub struct $pointee([u8; 0]);
            )*
        }
        pub(crate) use opaque::*;
        $($(#[$doc])* pub type $name = *mut opaque::$pointee;)*
    };
}

handles! {
    /// A context.
    CUcontext => CUctx_st;
    /// A stream.
    CUstream => CUstream_st;
    /// An event.
    CUevent => CUevent_st;
    /// A module.
    CUmodule => CUmod_st;
    /// A kernel.
    CUfunction => CUfunc_st;
    /// An array.
    CUarray => CUarray_st;
    /// A mipmapped array.
    CUmipmappedArray => CUmipmappedArray_st;
    /// Imported memory.
    CUexternalMemory => CUextMemory_st;
    /// An imported semaphore.
    CUexternalSemaphore => CUextSemaphore_st;
    /// A registered graphics object.
    CUgraphicsResource => CUgraphicsResource_st;
}

/// A device.
pub type CUdevice = std::ffi::c_int;
/// An address in device memory.
pub type CUdeviceptr = u64;
/// A texture object.
pub type CUtexObject = u64;
/// A surface object.
pub type CUsurfObject = u64;

pub use super::structs::{
    CUDA_RESOURCE_DESC, ResourceArray, ResourceLinear, ResourceMipmap, ResourcePitch2D,
    ResourceUnion,
};
