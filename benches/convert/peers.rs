//! The same work, done by NPP and by the bare driver.

use crate::pictures::{HEIGHT, LEN, Nv12, SIZE, WIDTH};
use cuda_interop::raw::{CUdeviceptr, CUstream};
use cuda_interop::{ArrayViewMut, DeviceBuffer, Stream};
use cudarc::driver::sys::{self, CUmemorytype};
use libloading::Library;
use std::ptr::{null, null_mut};
use support::Fallible;

/// The library of NPP's colour conversions in CUDA 13, 12 and 11.
const NAMES: [&str; 3] = if cfg!(windows) {
    ["nppicc64_13.dll", "nppicc64_12.dll", "nppicc64_11.dll"]
} else {
    ["libnppicc.so.13", "libnppicc.so.12", "libnppicc.so.11"]
};

/// `NppStreamContext`.
#[repr(C)]
#[derive(Clone, Copy)]
struct StreamContext {
    stream: CUstream,
    device: i32,
    multiprocessors: i32,
    threads_per_multiprocessor: i32,
    threads_per_block: i32,
    shared_memory_per_block: usize,
    compute_capability: [i32; 2],
    stream_flags: u32,
    reserved: i32,
}

/// `NppiSize`.
#[repr(C)]
struct Size([i32; 2]);

type Nv12ToRgb = unsafe extern "system" fn(
    *const CUdeviceptr,
    i32,
    CUdeviceptr,
    i32,
    Size,
    StreamContext,
) -> i32;

pub struct Npp {
    nv12_to_rgb: Nv12ToRgb,
    context: StreamContext,
    stream: Stream,
}

impl Npp {
    /// Loads NPP, or says that it is not installed.
    pub fn load(stream: &Stream) -> Fallible<Option<Self>> {
        // SAFETY: the library is NVIDIA's NPP.
        let open = |name| unsafe { Library::new(name) }.ok();
        let Some(library) = NAMES.into_iter().find_map(open) else {
            eprintln!("The way `npp` is left out: none of {NAMES:?} is on the library path.");
            return Ok(None);
        };
        // It has handlers that run as the process ends, so it stays loaded.
        let library = Box::leak(Box::new(library));
        let device = stream.context().device();
        let (major, minor) = device.compute_capability()?;
        Ok(Some(Self {
            // SAFETY: the type is that in nppi_color_conversion.h.
            nv12_to_rgb: unsafe { *library.get("nppiNV12ToRGB_709CSC_8u_P2C3R_Ctx")? },
            context: StreamContext {
                stream: stream.as_raw(),
                device: device.ordinal()? as i32,
                multiprocessors: device.multiprocessors()? as i32,
                threads_per_multiprocessor: device.max_threads_per_multiprocessor()? as i32,
                threads_per_block: device.max_threads_per_block()? as i32,
                shared_memory_per_block: device.shared_memory_per_block()?,
                compute_capability: [major as i32, minor as i32],
                stream_flags: stream.flags()?,
                reserved: 0,
            },
            stream: stream.clone(),
        }))
    }

    pub fn convert(&self, frame: &Nv12, image: &mut DeviceBuffer<[u8; 3]>) -> Fallible {
        let (y, uv) = (frame.y.view(), frame.uv.view());
        let [_, pitch] = y.layout().strides();
        assert_eq!((uv.layout().strides()[1], image.len()), (pitch, LEN));
        let planes = [y.as_ptr(), uv.as_ptr()];
        let size = Size(SIZE.map(|edge| edge as i32));
        let status = image.view_mut().lend(&self.stream, |rgb| {
            // SAFETY: the planes and the image have this size and these pitches, and only this stream
            // uses them.
            unsafe {
                (self.nv12_to_rgb)(
                    planes.as_ptr(),
                    pitch as i32,
                    rgb,
                    3 * WIDTH as i32,
                    size,
                    self.context,
                )
            }
        })?;
        match status {
            0 => Ok(()),
            _ => Err(format!("NPP failed with the status {status}").into()),
        }
    }
}

/// Queues the driver's own copy of a whole picture to a texture.
pub fn driver_copy(
    stream: &Stream,
    texture: &mut ArrayViewMut<'_, [u8; 4], 2>,
    source: &DeviceBuffer<[u8; 4]>,
) -> Fallible {
    assert_eq!((texture.size(), source.len()), (SIZE, LEN));
    let queued = source.view().lend(stream, |address| {
        let copy = sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
            srcHost: null(),
            srcDevice: address,
            srcArray: null_mut(),
            srcPitch: 4 * WIDTH,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_ARRAY,
            dstHost: null_mut(),
            dstDevice: 0,
            dstArray: texture.as_raw().cast(),
            dstPitch: 0,
            WidthInBytes: 4 * WIDTH,
            Height: HEIGHT,
        };
        // SAFETY: both sides have this size, and the texture is mapped on this stream.
        unsafe { sys::cuMemcpy2DAsync_v2(&copy, stream.as_raw().cast()) }
    })?;
    Ok(queued.result()?)
}
