//! Downloads and uploads the contents of a GL buffer.

use super::check_copied;
use crate::error::Result;
use crate::graphics::{ObjectShape, Stageable};
use crate::opengl::buffer::GlBuffer;
use crate::opengl::gl;
use crate::opengl::state::{Bound, ErrorScope, Temporary};

/// The cure for the usual reason that GL refuses to copy a buffer.
const UNMAP_IT: &str = "If it is mapped with `glMapBuffer`, unmap it first";

impl Stageable for GlBuffer {
    fn download(&self, _: &ObjectShape, host: &mut [u8]) -> Result<()> {
        // SAFETY: an object's methods run only after its gate has found the context current.
        let gl = unsafe { self.context.assume_current() };
        let errors = ErrorScope::new(gl, &self.context);
        let bytes = host.len() as isize;
        let _bound = Bound::buffer(gl, gl::COPY_READ_BUFFER, self.name);
        if !self.context.version.is_es {
            // SAFETY: the context is current, and the size is the slice's.
            unsafe {
                gl.GetBufferSubData(gl::COPY_READ_BUFFER, 0, bytes, host.as_mut_ptr().cast())
            };
            return check_copied(&errors, self, UNMAP_IT);
        }
        // ES reads only by mapping, which the application's buffer may not allow. So the contents
        // are copied to a buffer that does.
        let relay = Temporary::buffer(gl);
        let _relay = Bound::buffer(gl, gl::COPY_WRITE_BUFFER, relay.name);
        // SAFETY: the context is current. A mapping that is not null has the slice's size.
        unsafe {
            gl.BufferData(
                gl::COPY_WRITE_BUFFER,
                bytes,
                std::ptr::null(),
                gl::STREAM_READ,
            );
            gl.CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, 0, 0, bytes);
            let mapping = gl.MapBufferRange(gl::COPY_WRITE_BUFFER, 0, bytes, gl::MAP_READ_BIT);
            if !mapping.is_null() {
                host.as_mut_ptr()
                    .copy_from_nonoverlapping(mapping.cast(), host.len());
                gl.UnmapBuffer(gl::COPY_WRITE_BUFFER);
            }
        }
        check_copied(&errors, self, UNMAP_IT)
    }

    fn upload(&self, _: &ObjectShape, host: &[u8]) -> Result<()> {
        // SAFETY: an object's methods run only after its gate has found the context current.
        let gl = unsafe { self.context.assume_current() };
        let errors = ErrorScope::new(gl, &self.context);
        let bytes = host.len() as isize;
        let target = Bound::buffer(gl, gl::COPY_WRITE_BUFFER, self.name);
        // Where GL cannot tell whether the buffer takes uploads, trying one shows it.
        let may_take_uploads = !self.context.version.tells_buffer_storage_flags() || {
            let flags = target.buffer_parameter(gl::BUFFER_STORAGE_FLAGS) as u32;
            flags & gl::DYNAMIC_STORAGE_BIT != 0
        };
        if may_take_uploads {
            // SAFETY: the context is current, and the size is the slice's.
            unsafe { gl.BufferSubData(gl::COPY_WRITE_BUFFER, 0, bytes, host.as_ptr().cast()) };
            if errors.take().is_none() {
                return Ok(());
            }
        }
        // Immutable storage takes a copy from another buffer, but no upload.
        let relay = Temporary::buffer(gl);
        let _relay = Bound::buffer(gl, gl::COPY_READ_BUFFER, relay.name);
        // SAFETY: the context is current, and the size is the slice's.
        unsafe {
            gl.BufferData(
                gl::COPY_READ_BUFFER,
                bytes,
                host.as_ptr().cast(),
                gl::STREAM_COPY,
            );
            gl.CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, 0, 0, bytes);
        }
        check_copied(&errors, self, UNMAP_IT)
    }
}
