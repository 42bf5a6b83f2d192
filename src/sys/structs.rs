//! Structures that the driver reads or fills.

use super::*;
use std::ffi::c_void;

c_structs! {
    struct CUuuid {
        bytes: [u8; 16],
    }

    struct CUDA_MEMCPY3D {
        srcXInBytes: usize,
        srcY: usize,
        srcZ: usize,
        srcLOD: usize,
        srcMemoryType: u32,
        srcHost: *const c_void,
        srcDevice: CUdeviceptr,
        srcArray: CUarray,
        reserved0: *mut c_void,
        srcPitch: usize,
        srcHeight: usize,
        dstXInBytes: usize,
        dstY: usize,
        dstZ: usize,
        dstLOD: usize,
        dstMemoryType: u32,
        dstHost: *mut c_void,
        dstDevice: CUdeviceptr,
        dstArray: CUarray,
        reserved1: *mut c_void,
        dstPitch: usize,
        dstHeight: usize,
        WidthInBytes: usize,
        Height: usize,
        Depth: usize,
    }

    struct CUDA_ARRAY3D_DESCRIPTOR {
        Width: usize,
        Height: usize,
        Depth: usize,
        Format: u32,
        NumChannels: u32,
        Flags: u32,
    }

    /// What a texture or surface object reads. `resType` tells which member of `res` is set.
    struct CUDA_RESOURCE_DESC {
        resType: u32,
        res: ResourceUnion,
        flags: u32,
    }

    /// The type of `CUDA_RESOURCE_DESC.res`.
    union ResourceUnion as "MEMBER(CUDA_RESOURCE_DESC, res)" {
        array: ResourceArray,
        mipmap: ResourceMipmap,
        linear: ResourceLinear,
        pitch2D: ResourcePitch2D,
        reserved: [i32; 32],
    }

    /// The type of `CUDA_RESOURCE_DESC.res.array`.
    struct ResourceArray as "MEMBER(CUDA_RESOURCE_DESC, res.array)" {
        hArray: CUarray,
    }

    /// The type of `CUDA_RESOURCE_DESC.res.mipmap`.
    struct ResourceMipmap as "MEMBER(CUDA_RESOURCE_DESC, res.mipmap)" {
        hMipmappedArray: CUmipmappedArray,
    }

    /// The type of `CUDA_RESOURCE_DESC.res.linear`.
    struct ResourceLinear as "MEMBER(CUDA_RESOURCE_DESC, res.linear)" {
        devPtr: CUdeviceptr,
        format: u32,
        numChannels: u32,
        sizeInBytes: usize,
    }

    /// The type of `CUDA_RESOURCE_DESC.res.pitch2D`.
    struct ResourcePitch2D as "MEMBER(CUDA_RESOURCE_DESC, res.pitch2D)" {
        devPtr: CUdeviceptr,
        format: u32,
        numChannels: u32,
        width: usize,
        height: usize,
        pitchInBytes: usize,
    }

    /// `win32` is the handle, then its name.
    union ExternalHandle as "MEMBER(CUDA_EXTERNAL_MEMORY_HANDLE_DESC, handle)" {
        fd: i32,
        win32: [*mut c_void; 2],
    }

    struct CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
        r#type: u32,
        handle: ExternalHandle,
        size: u64,
        flags: u32,
        reserved: [u32; 16],
    }

    struct CUDA_EXTERNAL_MEMORY_BUFFER_DESC {
        offset: u64,
        size: u64,
        flags: u32,
        reserved: [u32; 16],
    }

    struct CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC {
        offset: u64,
        arrayDesc: CUDA_ARRAY3D_DESCRIPTOR,
        numLevels: u32,
        reserved: [u32; 16],
    }

    struct CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC {
        r#type: u32,
        handle: ExternalHandle,
        flags: u32,
        reserved: [u32; 16],
    }

    /// `params[0]` is `params.fence.value`.
    struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS {
        params: [u64; 9],
        flags: u32,
        reserved: [u32; 16],
    }

    /// `params[0]` is `params.fence.value`.
    struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS {
        params: [u64; 9],
        flags: u32,
        reserved: [u32; 16],
    }

    struct CUDA_TEXTURE_DESC {
        addressMode: [u32; 3],
        filterMode: u32,
        flags: u32,
        maxAnisotropy: u32,
        mipmapFilterMode: u32,
        mipmapLevelBias: f32,
        minMipmapLevelClamp: f32,
        maxMipmapLevelClamp: f32,
        borderColor: [f32; 4],
        reserved: [i32; 12],
    }
}
