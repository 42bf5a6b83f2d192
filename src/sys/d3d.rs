//! The declarations of `cudaD3D10.h` and `cudaD3D11.h`. The header check reads them on every
//! platform.
#![allow(dead_code, reason = "each feature calls its own half")]

use super::*;
use std::ffi::c_void;

type IDXGIAdapter = c_void;
type ID3D10Device = c_void;
type ID3D10Resource = c_void;
type ID3D11Device = c_void;
type ID3D11Resource = c_void;

c_constants! {
    CU_D3D10_DEVICE_LIST_ALL: u32 = 1;
    CU_D3D10_DEVICE_LIST_CURRENT_FRAME: u32 = 2;
    CU_D3D10_DEVICE_LIST_NEXT_FRAME: u32 = 3;
    CU_D3D11_DEVICE_LIST_ALL: u32 = 1;
    CU_D3D11_DEVICE_LIST_CURRENT_FRAME: u32 = 2;
    CU_D3D11_DEVICE_LIST_NEXT_FRAME: u32 = 3;
}

c_functions! {
    fn cuD3D10GetDevice(device: *mut CUdevice, adapter: *mut IDXGIAdapter);
    fn cuD3D10GetDevices(
        count: *mut u32,
        devices: *mut CUdevice,
        capacity: u32,
        d3d: *mut ID3D10Device,
        list: u32,
    );
    fn cuGraphicsD3D10RegisterResource(
        resource: *mut CUgraphicsResource,
        object: *mut ID3D10Resource,
        flags: u32,
    );
    fn cuD3D10CtxCreate_v2(
        context: *mut CUcontext,
        device: *mut CUdevice,
        flags: u32,
        d3d: *mut ID3D10Device,
    );
    fn cuD3D10CtxCreateOnDevice(
        context: *mut CUcontext,
        flags: u32,
        d3d: *mut ID3D10Device,
        device: CUdevice,
    );
    fn cuD3D10GetDirect3DDevice(d3d: *mut *mut ID3D10Device);

    fn cuD3D11GetDevice(device: *mut CUdevice, adapter: *mut IDXGIAdapter);
    fn cuD3D11GetDevices(
        count: *mut u32,
        devices: *mut CUdevice,
        capacity: u32,
        d3d: *mut ID3D11Device,
        list: u32,
    );
    fn cuGraphicsD3D11RegisterResource(
        resource: *mut CUgraphicsResource,
        object: *mut ID3D11Resource,
        flags: u32,
    );
    fn cuD3D11CtxCreate_v2(
        context: *mut CUcontext,
        device: *mut CUdevice,
        flags: u32,
        d3d: *mut ID3D11Device,
    );
    fn cuD3D11CtxCreateOnDevice(
        context: *mut CUcontext,
        flags: u32,
        d3d: *mut ID3D11Device,
        device: CUdevice,
    );
    fn cuD3D11GetDirect3DDevice(d3d: *mut *mut ID3D11Device);

    fn cuCtxDestroy_v2(context: CUcontext);
}
