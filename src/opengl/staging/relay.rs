//! The pixel buffer through which a large image is uploaded to NVIDIA's GL.
//!
//! From host memory, that driver's `glTexSubImage2D` takes three times as long as `glBufferSubData`
//! does for the same bytes. From a buffer, the GPU does the work. A new buffer for each upload would
//! lose most of the gain, so an image keeps its own.

use crate::opengl::context::CurrentGl;
use crate::opengl::gl;
use crate::opengl::state::Bound;
use crate::util::lock;
use std::sync::Mutex;

/// A buffer that is made at its first use, and grows to the largest upload.
#[derive(Default)]
pub(in crate::opengl) struct UploadRelay(Mutex<Option<u32>>);

impl UploadRelay {
    /// The smallest upload that takes this way. Below it, the gain would not pay for `fill`'s wait.
    pub const MIN_BYTES: usize = 1 << 20;

    /// Copies `pixels` to the start of the buffer, and binds that as the source of uploads.
    pub fn fill<'a>(&self, gl: CurrentGl<'a>, pixels: &[u8]) -> Bound<'a> {
        const TARGET: u32 = gl::PIXEL_UNPACK_BUFFER;
        let name = *lock(&self.0).get_or_insert_with(|| {
            let mut name = 0;
            // SAFETY: the context is current, and there is room for one name.
            unsafe { gl.GenBuffers(1, &mut name) };
            name
        });
        let bound = Bound::buffer(gl, TARGET, name);
        let bytes = pixels.len() as isize;
        // SAFETY: the context is current, null data is not read, and the size is the slice's.
        unsafe {
            if bound.buffer_parameter(gl::BUFFER_SIZE) < bytes as i64 {
                gl.BufferData(TARGET, bytes, std::ptr::null(), gl::STREAM_DRAW);
            }
            // The last upload may still be reading the buffer.
            gl.Finish();
            gl.BufferSubData(TARGET, 0, bytes, pixels.as_ptr().cast());
        }
        bound
    }

    /// Deletes the buffer, if there is one.
    pub fn release(&self, gl: CurrentGl<'_>) {
        if let Some(name) = lock(&self.0).take() {
            // SAFETY: the context is current, and the pointer is to one name.
            unsafe { gl.DeleteBuffers(1, &name) };
        }
    }
}
