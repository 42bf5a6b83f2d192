//! Structures that the driver reads or fills.

use super::*;
use std::ffi::c_void;

c_structs! {
    pub struct CUuuid {
        pub bytes: [u8; 16],
    }

    pub struct CUDA_MEMCPY3D {
        pub srcXInBytes: usize,
        pub srcY: usize,
        pub srcZ: usize,
        pub srcLOD: usize,
        pub srcMemoryType: u32,
        pub srcHost: *const c_void,
        pub srcDevice: CUdeviceptr,
        pub srcArray: CUarray,
        pub reserved0: *mut c_void,
        pub srcPitch: usize,
        pub srcHeight: usize,
        pub dstXInBytes: usize,
        pub dstY: usize,
        pub dstZ: usize,
        pub dstLOD: usize,
        pub dstMemoryType: u32,
        pub dstHost: *mut c_void,
        pub dstDevice: CUdeviceptr,
        pub dstArray: CUarray,
        pub reserved1: *mut c_void,
        pub dstPitch: usize,
        pub dstHeight: usize,
        pub WidthInBytes: usize,
        pub Height: usize,
        pub Depth: usize,
    }

    #[derive(Debug, PartialEq)]
    pub struct CUDA_ARRAY3D_DESCRIPTOR {
        pub Width: usize,
        pub Height: usize,
        pub Depth: usize,
        pub Format: u32,
        pub NumChannels: u32,
        pub Flags: u32,
    }

    /// What a texture or surface object reads. `resType` tells which member of `res` is set.
    pub struct CUDA_RESOURCE_DESC {
        pub resType: u32,
        pub res: ResourceUnion,
        pub flags: u32,
    }

    /// The type of `CUDA_RESOURCE_DESC.res`.
    pub union ResourceUnion as "MEMBER(CUDA_RESOURCE_DESC, res)" {
        pub array: ResourceArray,
        pub mipmap: ResourceMipmap,
        pub linear: ResourceLinear,
        pub pitch2D: ResourcePitch2D,
        pub reserved: [i32; 32],
    }

    /// The type of `CUDA_RESOURCE_DESC.res.array`.
    pub struct ResourceArray as "MEMBER(CUDA_RESOURCE_DESC, res.array)" {
        pub hArray: CUarray,
    }

    /// The type of `CUDA_RESOURCE_DESC.res.mipmap`.
    pub struct ResourceMipmap as "MEMBER(CUDA_RESOURCE_DESC, res.mipmap)" {
        pub hMipmappedArray: CUmipmappedArray,
    }

    /// The type of `CUDA_RESOURCE_DESC.res.linear`.
    pub struct ResourceLinear as "MEMBER(CUDA_RESOURCE_DESC, res.linear)" {
        pub devPtr: CUdeviceptr,
        pub format: u32,
        pub numChannels: u32,
        pub sizeInBytes: usize,
    }

    /// The type of `CUDA_RESOURCE_DESC.res.pitch2D`.
    pub struct ResourcePitch2D as "MEMBER(CUDA_RESOURCE_DESC, res.pitch2D)" {
        pub devPtr: CUdeviceptr,
        pub format: u32,
        pub numChannels: u32,
        pub width: usize,
        pub height: usize,
        pub pitchInBytes: usize,
    }

    /// `win32` is the handle, then its name.
    pub union ExternalHandle as "MEMBER(CUDA_EXTERNAL_MEMORY_HANDLE_DESC, handle)" {
        pub fd: i32,
        pub win32: [*mut c_void; 2],
    }

    pub struct CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
        pub r#type: u32,
        pub handle: ExternalHandle,
        pub size: u64,
        pub flags: u32,
        pub reserved: [u32; 16],
    }

    pub struct CUDA_EXTERNAL_MEMORY_BUFFER_DESC {
        pub offset: u64,
        pub size: u64,
        pub flags: u32,
        pub reserved: [u32; 16],
    }

    pub struct CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC {
        pub offset: u64,
        pub arrayDesc: CUDA_ARRAY3D_DESCRIPTOR,
        pub numLevels: u32,
        pub reserved: [u32; 16],
    }

    pub struct CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC {
        pub r#type: u32,
        pub handle: ExternalHandle,
        pub flags: u32,
        pub reserved: [u32; 16],
    }

    /// `params` is a struct in C: see [`FENCE_VALUE`].
    pub struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS {
        pub params: [u64; 9],
        pub flags: u32,
        pub reserved: [u32; 16],
    }

    /// `params` is a struct in C: see [`FENCE_VALUE`].
    pub struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS {
        pub params: [u64; 9],
        pub flags: u32,
        pub reserved: [u32; 16],
    }

    pub struct CUDA_TEXTURE_DESC {
        pub addressMode: [u32; 3],
        pub filterMode: u32,
        pub flags: u32,
        pub maxAnisotropy: u32,
        pub mipmapFilterMode: u32,
        pub mipmapLevelBias: f32,
        pub minMipmapLevelClamp: f32,
        pub maxMipmapLevelClamp: f32,
        pub borderColor: [f32; 4],
        pub reserved: [i32; 12],
    }
}

/// Every bit of a `CUDA_TEXTURE_DESC`. Unlike the struct, which has floats, it can be hashed.
pub(crate) type TextureDescBits = [u32; size_of::<CUDA_TEXTURE_DESC>() / size_of::<u32>()];

// SAFETY: the struct is `repr(C)`, and all of its fields are made of four-byte numbers, so it has
// no padding.
unsafe impl bytemuck::NoUninit for CUDA_TEXTURE_DESC {}

/// The position of `params.fence.value` in the `params` of a semaphore's wait or signal. The rest
/// of `params` is for kinds of semaphore that the crate does not import.
pub(crate) const FENCE_VALUE: usize = 0;
