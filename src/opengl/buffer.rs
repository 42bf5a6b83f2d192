//! A GL buffer as the object behind a resource.

use super::context::GlContext;
use super::gl;
use super::state::Bound;
use crate::error::{Error, Result};
use crate::graphics::{Access, Claim, GraphicsObject, ObjectShape};
use crate::sys::{self, CUgraphicsResource, output};
use std::fmt;
use std::sync::Arc;

/// One of the application's buffers. While this lives, no second resource can be made of it.
pub(crate) struct GlBuffer {
    pub context: Arc<GlContext>,
    pub name: u32,
    _claim: Claim,
}

impl GlBuffer {
    /// Reserves the buffer for one resource, or fails if it has one. Whether the buffer exists is
    /// not checked until its shape is asked for.
    pub fn claim(context: &Arc<GlContext>, name: u32) -> Result<Self> {
        let claims = &context.claims;
        let claim = claims.claim(gl::BUFFER, name as usize, format_args!("GL buffer {name}"))?;
        Ok(Self {
            context: context.clone(),
            name,
            _claim: claim,
        })
    }
}

impl fmt::Display for GlBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GL buffer {}", self.name)
    }
}

impl GraphicsObject for GlBuffer {
    fn shape(&self) -> Result<ObjectShape> {
        // SAFETY: an object's methods run only after its gate has found the context current.
        let gl = unsafe { self.context.assume_current() };
        // SAFETY: the context is current.
        if unsafe { gl.IsBuffer(self.name) } == gl::FALSE {
            return Err(Error::NoSuchObject {
                object: self.to_string(),
            });
        }
        let bound = Bound::buffer(gl, gl::COPY_READ_BUFFER, self.name);
        match bound.buffer_parameter(gl::BUFFER_SIZE) {
            0 => Err(Error::NoStorage {
                object: self.to_string(),
                cure: "glBufferData",
            }),
            bytes => Ok(ObjectShape::Buffer {
                bytes: bytes as usize,
            }),
        }
    }

    fn after_unmap(&self) {
        // If the unmap was deferred, the application may have deleted the buffer since.
        if self.shape().is_ok() {
            // SAFETY: an object's methods run only after its gate has found the context current.
            unsafe { mark_busy(&self.context, self.name) };
        }
    }

    fn register(&self, access: Access) -> Result<CUgraphicsResource> {
        // SAFETY: the pointer is to a live handle, and the driver checks the name.
        output(|raw| unsafe {
            sys::cuGraphicsGLRegisterBuffer(raw, self.name, access.register_flags())
        })
        .map_err(crate::diagnosis::explain_refusal)
    }
}

/// Makes later uploads to a buffer wait for CUDA's work on it.
///
/// NVIDIA's `glBufferSubData` writes at once, from the host, to a buffer that no GL command is
/// using, although CUDA may be. Copying one byte out of it is such a command.
///
/// # Safety
/// `context` is current.
pub(super) unsafe fn mark_busy(context: &GlContext, buffer: u32) {
    // SAFETY: the context is current, there is room for one name, and null data is not read.
    unsafe {
        let gl = context.assume_current();
        let scratch = *context.scratch_buffer.get_or_init(|| {
            let mut scratch = 0;
            gl.GenBuffers(1, &mut scratch);
            let _bound = Bound::buffer(gl, gl::COPY_WRITE_BUFFER, scratch);
            gl.BufferData(gl::COPY_WRITE_BUFFER, 1, std::ptr::null(), gl::STATIC_COPY);
            scratch
        });
        let _from = Bound::buffer(gl, gl::COPY_READ_BUFFER, buffer);
        let _to = Bound::buffer(gl, gl::COPY_WRITE_BUFFER, scratch);
        gl.CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, 0, 0, 1);
    }
}
