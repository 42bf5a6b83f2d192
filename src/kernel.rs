//! What passes between a program and its kernels.
//!
//! | For | Use |
//! |---|---|
//! | A view, a texture, a surface or a plain value | Itself, as [`KernelArg`](crate::KernelArg) lists |
//! | A parameter struct that holds views, textures and surfaces | [`kernel_struct!`](crate::kernel_struct) |
//! | Memory that a kernel reaches through a table | [`Indirect`] |
//! | A kernel that is written in Rust | [`Slice`] |
//! | `float4` and the like | [`Float4`] and the like |
//! | A `__constant__` or `__device__` variable | [`Variable`] |
//! | A result that the host does not wait for | [`Readback`] |
//! | Two levels or layers of one image in one launch | [`ImageParts`] |
//!
//! # Vector types
//!
//! A `[f32; 4]` is aligned to 4 bytes, and a kernel faults on a `float4` that is not aligned to 16.
//! So use [`Float4`] as the element of a buffer, or the field of a struct, that a kernel takes as
//! `float4`. A view that is not aligned for it is then an error, and a struct gets C's padding.
//! `float3` and the other vectors of three are aligned as arrays are. The texels of an image have no
//! address, and stay arrays.

pub use crate::driver::{Indirect, LaunchArgs, Slice};
pub use crate::format::vector::*;
pub use crate::memory::{Readback, Variable};
pub use crate::texture::ImageParts;

/// What `kernel_struct!` expands to. It is no part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::driver::{Arg, Borrowed, Borrowing, Encoder};
}
