//! The declarations of `cudaEGL.h`, which Windows lacks.

use super::*;
use std::ffi::c_void;

c_constants! {
    CU_EGL_FRAME_TYPE_ARRAY: u32 = 0;
}

c_structs! {
    struct CUeglFrame {
        frame: [CUarray; 3],
        width: u32,
        height: u32,
        depth: u32,
        pitch: u32,
        planeCount: u32,
        numChannels: u32,
        frameType: u32,
        eglColorFormat: u32,
        cuFormat: u32,
    }
}

c_functions! {
    fn cuGraphicsEGLRegisterImage(resource: *mut CUgraphicsResource, image: *mut c_void, flags: u32);
    fn cuGraphicsResourceGetMappedEglFrame(frame: *mut CUeglFrame, resource: CUgraphicsResource, face: u32, level: u32);
}
