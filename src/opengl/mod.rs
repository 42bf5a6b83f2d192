//! OpenGL and OpenGL ES, under EGL, GLX and WGL.

pub(crate) mod buffer;
pub(crate) mod context;
#[cfg(unix)]
mod egl_image;
pub(crate) mod format;
mod framebuffer;
mod image;
mod interop;
mod options;
mod ring;
mod staging;
pub(crate) mod state;
pub(crate) mod storage;

pub use framebuffer::Attachment;
pub use image::GlTarget;
pub use interop::GlInterop;
pub use options::{GlOptions, Staging};
pub use ring::GlObject;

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
