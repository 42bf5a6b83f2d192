//! The declarations of `cudaEGL.h`, which Windows lacks.

use super::*;
use std::ffi::c_void;

c_constants! {
    CU_EGL_FRAME_TYPE_ARRAY: u32 = 0;
}

c_structs! {
    pub struct CUeglFrame {
        pub frame: [CUarray; 3],
        pub width: u32,
        pub height: u32,
        pub depth: u32,
        pub pitch: u32,
        pub planeCount: u32,
        pub numChannels: u32,
        pub frameType: u32,
        pub eglColorFormat: u32,
        pub cuFormat: u32,
    }
}

c_functions! {
    fn cuGraphicsEGLRegisterImage(
        resource: *mut CUgraphicsResource,
        image: *mut c_void,
        flags: u32,
    );
    fn cuGraphicsResourceGetMappedEglFrame(
        frame: *mut CUeglFrame,
        resource: CUgraphicsResource,
        face: u32,
        level: u32,
    );
}
