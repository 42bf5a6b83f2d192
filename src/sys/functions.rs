//! The driver functions of every platform, by their exact versioned names.

use super::*;
use std::ffi::{c_char, c_int, c_void};

/// Only ever passed as null.
type CUDA_RESOURCE_VIEW_DESC = c_void;

c_functions! {
    fn cuInit(flags: u32);
    fn cuDriverGetVersion(version: *mut c_int);
    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    fn cuDeviceGetName(name: *mut c_char, length: c_int, device: CUdevice);
    fn cuDeviceGetUuid_v2(uuid: *mut CUuuid, device: CUdevice);
    fn cuDeviceGetLuid(luid: *mut c_char, node_mask: *mut u32, device: CUdevice);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: u32, device: CUdevice);

    fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    fn cuDevicePrimaryCtxRelease_v2(device: CUdevice);
    fn cuDevicePrimaryCtxSetFlags_v2(device: CUdevice, flags: u32);
    fn cuCtxPushCurrent_v2(context: CUcontext);
    fn cuCtxPopCurrent_v2(context: *mut CUcontext);
    fn cuCtxGetDevice(device: *mut CUdevice);
    fn cuCtxRecordEvent(context: CUcontext, event: CUevent) since "12.5";
    fn cuCtxSynchronize();

    fn cuStreamCreate(stream: *mut CUstream, flags: u32);
    fn cuStreamCreateWithPriority(stream: *mut CUstream, flags: u32, priority: c_int);
    fn cuStreamDestroy_v2(stream: CUstream);
    fn cuStreamGetCtx(stream: CUstream, context: *mut CUcontext);
    fn cuStreamGetFlags(stream: CUstream, flags: *mut u32);
    fn cuStreamQuery(stream: CUstream);
    fn cuStreamSynchronize(stream: CUstream);
    fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: u32);
    fn cuStreamIsCapturing(stream: CUstream, status: *mut u32);
    fn cuThreadExchangeStreamCaptureMode(mode: *mut u32);

    fn cuEventCreate(event: *mut CUevent, flags: u32);
    fn cuEventDestroy_v2(event: CUevent);
    fn cuEventRecord(event: CUevent, stream: CUstream);
    fn cuEventQuery(event: CUevent);
    fn cuEventSynchronize(event: CUevent);
    fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);

    fn cuModuleLoadDataEx(
        module: *mut CUmodule,
        image: *const c_void,
        count: u32,
        options: *mut u32,
        values: *mut *mut c_void,
    );
    fn cuModuleUnload(module: CUmodule);
    fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    fn cuModuleGetGlobal_v2(
        address: *mut CUdeviceptr,
        bytes: *mut usize,
        module: CUmodule,
        name: *const c_char,
    );
    fn cuModuleGetFunctionCount(count: *mut u32, module: CUmodule) since "12.4";
    fn cuModuleEnumerateFunctions(
        functions: *mut CUfunction,
        count: u32,
        module: CUmodule,
    ) since "12.4";
    fn cuFuncGetName(name: *mut *const c_char, function: CUfunction) since "12.3";
    fn cuFuncGetAttribute(value: *mut c_int, attribute: u32, function: CUfunction);
    fn cuFuncSetAttribute(function: CUfunction, attribute: u32, value: c_int);
    fn cuFuncGetParamInfo(
        function: CUfunction,
        index: usize,
        offset: *mut usize,
        size: *mut usize,
    ) since "12.4";
    fn cuLaunchKernel(
        function: CUfunction,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared_bytes: u32,
        stream: CUstream,
        arguments: *mut *mut c_void,
        extra: *mut *mut c_void,
    );

    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    fn cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    fn cuMemFree_v2(address: CUdeviceptr);
    fn cuMemFreeAsync(address: CUdeviceptr, stream: CUstream);
    fn cuMemHostAlloc(address: *mut *mut c_void, bytes: usize, flags: u32);
    fn cuMemFreeHost(address: *mut c_void);
    fn cuMemcpyHtoDAsync_v2(
        target: CUdeviceptr,
        source: *const c_void,
        bytes: usize,
        stream: CUstream,
    );
    fn cuMemcpyDtoHAsync_v2(
        target: *mut c_void,
        source: CUdeviceptr,
        bytes: usize,
        stream: CUstream,
    );
    fn cuMemcpyDtoDAsync_v2(
        target: CUdeviceptr,
        source: CUdeviceptr,
        bytes: usize,
        stream: CUstream,
    );
    fn cuMemcpy3DAsync_v2(copy: *const CUDA_MEMCPY3D, stream: CUstream);
    fn cuMemsetD8Async(target: CUdeviceptr, value: u8, count: usize, stream: CUstream);
    fn cuMemsetD32Async(target: CUdeviceptr, value: u32, count: usize, stream: CUstream);

    fn cuArray3DCreate_v2(array: *mut CUarray, descriptor: *const CUDA_ARRAY3D_DESCRIPTOR);
    fn cuArray3DGetDescriptor_v2(descriptor: *mut CUDA_ARRAY3D_DESCRIPTOR, array: CUarray);
    fn cuArrayDestroy(array: CUarray);
    fn cuMipmappedArrayCreate(
        array: *mut CUmipmappedArray,
        descriptor: *const CUDA_ARRAY3D_DESCRIPTOR,
        levels: u32,
    );
    fn cuMipmappedArrayGetLevel(array: *mut CUarray, mipmapped: CUmipmappedArray, level: u32);
    fn cuMipmappedArrayDestroy(array: CUmipmappedArray);
    fn cuTexObjectCreate(
        texture: *mut CUtexObject,
        resource: *const CUDA_RESOURCE_DESC,
        sampler: *const CUDA_TEXTURE_DESC,
        view: *const CUDA_RESOURCE_VIEW_DESC,
    );
    fn cuTexObjectDestroy(texture: CUtexObject);
    fn cuSurfObjectCreate(surface: *mut CUsurfObject, resource: *const CUDA_RESOURCE_DESC);
    fn cuSurfObjectDestroy(surface: CUsurfObject);

    fn cuGraphicsUnregisterResource(resource: CUgraphicsResource);
    fn cuGraphicsResourceSetMapFlags_v2(resource: CUgraphicsResource, flags: u32);
    fn cuGraphicsMapResources(count: u32, resources: *mut CUgraphicsResource, stream: CUstream);
    fn cuGraphicsUnmapResources(count: u32, resources: *mut CUgraphicsResource, stream: CUstream);
    fn cuGraphicsResourceGetMappedPointer_v2(
        address: *mut CUdeviceptr,
        bytes: *mut usize,
        resource: CUgraphicsResource,
    );
    fn cuGraphicsSubResourceGetMappedArray(
        array: *mut CUarray,
        resource: CUgraphicsResource,
        layer: u32,
        level: u32,
    );
    fn cuGraphicsResourceGetMappedMipmappedArray(
        array: *mut CUmipmappedArray,
        resource: CUgraphicsResource,
    );

    fn cuImportExternalMemory(
        memory: *mut CUexternalMemory,
        desc: *const CUDA_EXTERNAL_MEMORY_HANDLE_DESC,
    );
    fn cuExternalMemoryGetMappedBuffer(
        address: *mut CUdeviceptr,
        memory: CUexternalMemory,
        desc: *const CUDA_EXTERNAL_MEMORY_BUFFER_DESC,
    );
    fn cuExternalMemoryGetMappedMipmappedArray(
        array: *mut CUmipmappedArray,
        memory: CUexternalMemory,
        desc: *const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC,
    );
    fn cuDestroyExternalMemory(memory: CUexternalMemory);
    fn cuImportExternalSemaphore(
        semaphore: *mut CUexternalSemaphore,
        desc: *const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC,
    );
    fn cuSignalExternalSemaphoresAsync(
        semaphores: *const CUexternalSemaphore,
        parameters: *const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS,
        count: u32,
        stream: CUstream,
    );
    fn cuWaitExternalSemaphoresAsync(
        semaphores: *const CUexternalSemaphore,
        parameters: *const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS,
        count: u32,
        stream: CUstream,
    );
    fn cuDestroyExternalSemaphore(semaphore: CUexternalSemaphore);

    fn cuGLGetDevices_v2(count: *mut u32, devices: *mut CUdevice, capacity: u32, list: u32);
    fn cuGraphicsGLRegisterBuffer(resource: *mut CUgraphicsResource, buffer: u32, flags: u32);
    fn cuGraphicsGLRegisterImage(
        resource: *mut CUgraphicsResource,
        image: u32,
        target: u32,
        flags: u32,
    );
}
