//! OpenGL and OpenGL ES, under EGL, GLX and WGL.
//!
//! GL makes sharing hard in three ways. Its calls go to whichever context is current on the thread,
//! and that may be the wrong one. Its objects are bare numbers, whose storage the application can
//! replace at any time. And nearly every query needs a binding, which is the application's state
//! too.
//!
//! [`GlInterop`] is the entry point. It holds a [`context::GlContext`], which has the GL functions
//! and can tell whether its context is current. The gate of `graphics` asks it that before each
//! register, map, unmap and unregister. The guards in [`state`] put back whatever a call changes.
//!
//! `buffer` and `image` describe one GL object each to `graphics`, which does the mapping. They ask
//! GL for the object's storage at each map, with the help of `storage`, `target` and `format`,
//! because the driver's own answers go stale. Where CUDA cannot share with the context, `staging`
//! copies the same objects through host memory.
//!
//! The rest builds on these: `framebuffer` reads an attachment into a registered buffer,
//! `egl_image` registers EGL images, and `ring` makes the GL end of a ring. The `opencl` module
//! borrows the context, the guards and the queries. `features` tells them all what the context
//! offers, so that a correct call provokes no GL error.

pub(crate) mod buffer;
mod buffer_marks;
mod buffer_storage;
pub(crate) mod context;
#[cfg(unix)]
mod egl_image;
mod features;
pub(crate) mod format;
mod framebuffer;
mod image;
mod interop;
mod options;
mod ring;
mod staging;
pub(crate) mod state;
pub(crate) mod storage;
mod target;
mod version;

pub use framebuffer::Attachment;
pub use interop::GlInterop;
pub use options::GlOptions;
pub use ring::GlObject;
pub use target::GlTarget;

/// The GL functions and constants that the crate uses, as `build.rs` generates them.
#[allow(
    warnings,
    unsafe_op_in_unsafe_fn,
    clippy::all,
    clippy::undocumented_unsafe_blocks,
    clippy::missing_safety_doc
)]
pub(crate) mod gl {
    include!(concat!(env!("OUT_DIR"), "/gl.rs"));
}
