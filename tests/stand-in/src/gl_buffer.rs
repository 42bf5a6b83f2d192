//! Reads and writes a real GL buffer, with calls that GL 3.3 and GLES 3 share. It leaves the
//! bindings as they were, and neither raises nor takes an error. Bytes pass through a scratch
//! buffer, as immutable storage may forbid more.

use crate::state::violation;
use gl::{COPY_READ_BUFFER as SHARED, COPY_WRITE_BUFFER as SCRATCH};

/// A buffer that is bound until this drops.
pub struct BoundBuffer {
    saved_shared: i32,
    saved_scratch: i32,
    scratch: u32,
    pub size: usize,
}

impl BoundBuffer {
    /// Binds a buffer. Returns `None` if there is none of this name, or no current context.
    pub fn new(name: u32) -> Option<Self> {
        crate::gl_context::current()?;
        let mut saved_shared = 0;
        let mut saved_scratch = 0;
        let mut scratch = 0;
        let mut size = 0;
        // SAFETY: a context is current, and each pointer is to the one integer that is written.
        unsafe {
            if gl::IsBuffer(name) == gl::FALSE {
                return None;
            }
            // Each target has the value of its own binding query.
            gl::GetIntegerv(SHARED, &mut saved_shared);
            gl::GetIntegerv(SCRATCH, &mut saved_scratch);
            gl::GenBuffers(1, &mut scratch);
            gl::BindBuffer(SHARED, name);
            gl::BindBuffer(SCRATCH, scratch);
            gl::GetBufferParameteri64v(SHARED, gl::BUFFER_SIZE, &mut size);
        }
        Some(Self {
            saved_shared,
            saved_scratch,
            scratch,
            size: size as usize,
        })
    }

    /// Reports a buffer that NVIDIA's driver accepts, and then maps wrongly or crashes on.
    pub fn check_shareable(&self) {
        const PERSISTENT_READ: u32 = gl::MAP_PERSISTENT_BIT | gl::MAP_READ_BIT;
        let parameter = |name| {
            let mut value = 0;
            // SAFETY: the buffer is bound, and the query writes one integer. Mesa answers both
            // queries in every kind of context.
            unsafe { gl::GetBufferParameteriv(SHARED, name, &mut value) };
            value as u32
        };
        if let gl::STREAM_READ | gl::STATIC_READ | gl::DYNAMIC_READ = parameter(gl::BUFFER_USAGE) {
            violation("the buffer has a READ usage hint");
        }
        let flags = parameter(gl::BUFFER_STORAGE_FLAGS);
        if flags & PERSISTENT_READ == PERSISTENT_READ || flags & gl::CLIENT_STORAGE_BIT != 0 {
            violation("GL keeps the buffer on the host, and CUDA would see another copy");
        }
    }

    /// Fills as much of `bytes` as the buffer has.
    pub fn read(&self, bytes: &mut [u8]) {
        let size = self.size.min(bytes.len());
        if size == 0 {
            return;
        }
        // SAFETY: both buffers are bound, and they and the slice have at least `size` bytes.
        unsafe {
            gl::BufferData(SCRATCH, size as isize, std::ptr::null(), gl::STREAM_READ);
            gl::CopyBufferSubData(SHARED, SCRATCH, 0, 0, size as isize);
            let mapped = gl::MapBufferRange(SCRATCH, 0, size as isize, gl::MAP_READ_BIT);
            assert!(!mapped.is_null(), "GL cannot map the scratch buffer");
            bytes.as_mut_ptr().copy_from(mapped.cast(), size);
            gl::UnmapBuffer(SCRATCH);
        }
    }

    /// Writes as much of `bytes` as fits.
    pub fn write(&self, bytes: &[u8]) {
        let size = self.size.min(bytes.len()) as isize;
        // SAFETY: both buffers are bound, and they and the slice have at least `size` bytes.
        unsafe {
            gl::BufferData(SCRATCH, size, bytes.as_ptr().cast(), gl::STREAM_COPY);
            gl::CopyBufferSubData(SCRATCH, SHARED, 0, 0, size);
        }
    }
}

impl Drop for BoundBuffer {
    fn drop(&mut self) {
        // SAFETY: the context of `new` is still current, as a `BoundBuffer` lives within one driver
        // call.
        unsafe {
            gl::BindBuffer(SHARED, self.saved_shared as u32);
            gl::BindBuffer(SCRATCH, self.saved_scratch as u32);
            gl::DeleteBuffers(1, &self.scratch);
        }
    }
}
