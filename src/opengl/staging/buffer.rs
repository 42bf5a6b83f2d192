//! Downloads and uploads the contents of a GL buffer.

use super::check_copied;
use crate::error::{Error, Result};
use crate::graphics::{ObjectShape, Stageable};
use crate::opengl::buffer::GlBuffer;
use crate::opengl::buffer_storage::{BufferStorage, HostMapping};
use crate::opengl::context::CurrentGl;
use crate::opengl::gl;
use crate::opengl::state::{Bound, ErrorScope, Temporary};

/// The cure for the one way in which a copy that was checked beforehand can still fail.
const FREE_MEMORY: &str = "GL may be out of memory: free some, or use a smaller buffer";

impl GlBuffer {
    /// Checks that GL can copy the buffer, and orders the copy after what shaders have stored in
    /// it, as the driver's own map would.
    fn begin_copy(&self, gl: CurrentGl<'_>) -> Result<BufferStorage> {
        let storage = self.storage();
        if storage.host_mapping == HostMapping::Exclusive {
            return Err(Error::unsupported(format!(
                "{self} is mapped with `glMapBuffer` or `glMapBufferRange`, so nothing else can \
                 use it. Call `glUnmapBuffer` first"
            )));
        }
        self.context
            .memory_barrier(gl, gl::BUFFER_UPDATE_BARRIER_BIT);
        Ok(storage)
    }
}

impl Stageable for GlBuffer {
    fn download(&self, _: &ObjectShape, host: &mut [u8]) -> Result<()> {
        // SAFETY: an object's methods run only after its gate has found the context current.
        let gl = unsafe { self.context.assume_current() };
        self.begin_copy(gl)?;
        let errors = ErrorScope::new(gl, &self.context);
        let bytes = host.len() as isize;
        let _bound = Bound::buffer(gl, gl::COPY_READ_BUFFER, self.name);
        if !self.context.version.is_es {
            // SAFETY: the context is current, and the size is the slice's.
            unsafe {
                gl.GetBufferSubData(gl::COPY_READ_BUFFER, 0, bytes, host.as_mut_ptr().cast())
            };
            return check_copied(&errors, self, FREE_MEMORY);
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
        check_copied(&errors, self, FREE_MEMORY)
    }

    fn upload(&self, _: &ObjectShape, host: &[u8]) -> Result<()> {
        // SAFETY: an object's methods run only after its gate has found the context current.
        let gl = unsafe { self.context.assume_current() };
        let storage = self.begin_copy(gl)?;
        let errors = ErrorScope::new(gl, &self.context);
        let bytes = host.len() as isize;
        let data = host.as_ptr().cast();
        let _bound = Bound::buffer(gl, gl::COPY_WRITE_BUFFER, self.name);
        // NVIDIA's GL lets an upload overtake a copy into the same buffer, and either of the two may
        // be the application's. Marking the buffer as busy would cure that too, but doubles the
        // time of the upload.
        let wait_for_copies = || {
            if self.context.features.is_nvidia {
                // SAFETY: the context is current.
                unsafe { gl.Finish() };
            }
        };
        if storage.is_mutable() {
            wait_for_copies();
            // SAFETY: the context is current, and the size is the slice's.
            unsafe { gl.BufferSubData(gl::COPY_WRITE_BUFFER, 0, bytes, data) };
        } else {
            // Immutable storage may forbid an upload, but always takes a copy.
            let relay = Temporary::buffer(gl);
            let _relay = Bound::buffer(gl, gl::COPY_READ_BUFFER, relay.name);
            // SAFETY: the context is current, and the size is the slice's.
            unsafe {
                gl.BufferData(gl::COPY_READ_BUFFER, bytes, data, gl::STREAM_COPY);
                gl.CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, 0, 0, bytes);
            }
            wait_for_copies();
        }
        // GL may only have queued the upload. The application's pointer would then read the old
        // contents, and what it writes next would be overwritten.
        if storage.host_mapping == HostMapping::Persistent {
            self.context
                .memory_barrier(gl, gl::CLIENT_MAPPED_BUFFER_BARRIER_BIT);
            // SAFETY: the context is current.
            unsafe { gl.Finish() };
        }
        check_copied(&errors, self, FREE_MEMORY)
    }
}
