//! A stand-in for the CUDA driver library, for tests on machines without a GPU.
//!
//! It gives the answers measured on a real driver, the lenient ones included. Device memory is host
//! memory, and no kernel runs. Work takes effect at once but counts as running until it is waited
//! for, so a missing wait is caught every time. Misuse is recorded as a violation; see `control`.
//!
//! The same library is also a Vulkan driver that shares with it (`vulkan`), and an OpenCL library
//! (`opencl`).
#![allow(non_snake_case)]

/// Exports driver functions. A body gets the locked state, under the name given first, and returns
/// an `Outcome`. Each function says what it [`Needs`](state::Needs).
macro_rules! exports {
    (
        $state:ident;
        $($needs:ident fn $name:ident($($argument:ident: $type:ty),*) $body:block)*
    ) => {$(
        /// # Safety
        /// The arguments meet the requirements of the driver function of this name.
        #[unsafe(no_mangle)]
        pub unsafe extern "system" fn $name($($argument: $type),*) -> u32 {
            let needs = crate::state::Needs::$needs;
            crate::state::call(stringify!($name), needs, |#[allow(unused)] $state| $body)
        }
    )*};
}

mod abi;
mod array;
mod context;
mod control;
mod copy;
#[cfg(windows)]
mod d3d;
mod device;
mod event;
#[cfg(target_os = "linux")]
mod external;
mod gl_buffer;
mod gl_context;
mod gl_format;
mod gl_image;
mod graphics;
mod image;
mod kernel_fault;
mod memory;
mod module;
mod object;
mod opencl;
mod state;
mod stream;
mod timeline;
#[cfg(target_os = "linux")]
mod vulkan;
