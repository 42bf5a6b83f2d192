//! A bare table of driver functions, so that the baseline runs none of the library's code.

use std::ffi::{OsString, c_void};

use cuda_interop::Context;
use libloading::Library;

use super::Fallible;

pub type Handle = *mut c_void;

/// `CUDA_RESOURCE_DESC`, as far as an array uses it.
#[repr(C)]
pub struct ArrayResource {
    /// The kind of resource. `CU_RESOURCE_TYPE_ARRAY` is 0.
    kind: u32,
    array: Handle,
    rest_of_union: [u64; 15],
    flags: u32,
}

impl ArrayResource {
    pub fn new(array: Handle) -> Self {
        Self {
            kind: 0,
            array,
            rest_of_union: [0; 15],
            flags: 0,
        }
    }
}

/// The driver that cuda-interop loads: the one that the environment names, or else NVIDIA's.
fn driver_name() -> OsString {
    match std::env::var_os("CUDA_INTEROP_DRIVER") {
        Some(name) if !name.is_empty() => name,
        _ if cfg!(windows) => "nvcuda.dll".into(),
        _ => "libcuda.so.1".into(),
    }
}

/// Declares `Driver`, with a pointer and a method that checks the result for each function.
macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Driver {
            $($name: unsafe extern "system" fn($($type),*) -> u32,)*
            _library: Library,
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Driver {
            /// Opens the driver that cuda-interop has loaded and started.
            pub fn load() -> Fallible<Self> {
                // SAFETY: the library is the CUDA driver, the signatures are its header's, and
                // `Self` keeps it open.
                unsafe {
                    let library = Library::new(driver_name())?;
                    Ok(Self {
                        $($name: *library.get(stringify!($name))?,)*
                        _library: library,
                    })
                }
            }

            $(
                /// # Safety
                /// The arguments meet the requirements of the C function of this name.
                pub unsafe fn $name(&self, $($argument: $type),*) -> Fallible {
                    // SAFETY: the caller vouches for the arguments.
                    match unsafe { (self.$name)($($argument),*) } {
                        0 => Ok(()),
                        code => {
                            Err(format!("{} failed with code {code}", stringify!($name)).into())
                        }
                    }
                }
            )*
        }
    };
}

impl Driver {
    /// Runs `work` with `context` current. It leaves none current afterwards, since that might
    /// flatter the other ways.
    pub fn in_context<T>(
        &self,
        context: &Context,
        work: impl FnOnce() -> Fallible<T>,
    ) -> Fallible<T> {
        // SAFETY: the borrow keeps the context alive.
        unsafe { self.cuCtxPushCurrent_v2(context.as_raw().cast())? };
        let result = work();
        // SAFETY: the pointer is to a live handle, and the context on top is the one pushed above.
        unsafe { self.cuCtxPopCurrent_v2(&mut std::ptr::null_mut())? };
        result
    }
}

functions! {
    cuCtxPushCurrent_v2(context: Handle);
    cuCtxPopCurrent_v2(context: *mut Handle);
    cuGraphicsGLRegisterBuffer(resource: *mut Handle, buffer: u32, flags: u32);
    cuGraphicsGLRegisterImage(resource: *mut Handle, image: u32, target: u32, flags: u32);
    cuGraphicsUnregisterResource(resource: Handle);
    cuGraphicsMapResources(count: u32, resources: *mut Handle, stream: Handle);
    cuGraphicsUnmapResources(count: u32, resources: *mut Handle, stream: Handle);
    cuGraphicsResourceGetMappedPointer_v2(address: *mut u64, bytes: *mut usize, resource: Handle);
    cuGraphicsSubResourceGetMappedArray(
        array: *mut Handle, resource: Handle, layer: u32, level: u32
    );
    cuSurfObjectCreate(surface: *mut u64, resource: *const ArrayResource);
    cuSurfObjectDestroy(surface: u64);
    cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32,
        block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: Handle, arguments: *mut *mut c_void, extra: *mut *mut c_void
    );
}
