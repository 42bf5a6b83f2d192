//! A GL buffer as the object behind a resource.

use super::buffer_marks::mark_busy;
use super::buffer_storage::{BufferStorage, HostMapping, check_buffer_size};
use super::context::GlContext;
use super::gl;
use super::state::Bound;
use crate::error::{Error, Result};
use crate::graphics::{Access, Claim, GraphicsObject, ObjectShape, Registrable};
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

    /// Its size as GL knows it now. The gate must have admitted the call.
    pub fn bytes(&self) -> Result<usize> {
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
            bytes => Ok(bytes as usize),
        }
    }

    /// Its storage as GL knows it now, once [`bytes`](Self::bytes) has found that it has some.
    pub(super) fn storage(&self) -> BufferStorage {
        // SAFETY: an object's methods run only after its gate has found the context current.
        let gl = unsafe { self.context.assume_current() };
        BufferStorage::query(gl, &self.context, self.name)
    }

    /// Gives a refusal of the driver's a cause and a cure. If its code and the machine tell none,
    /// the buffer itself is the likely cause.
    #[cold]
    fn explain_refusal(&self, error: Error) -> Error {
        let mut error = crate::diagnosis::explain_refusal(error);
        if let Error::Driver {
            advice: advice @ None,
            ..
        } = &mut error
        {
            *advice = Some(format!(
                "The driver does not share {self}, which is {}. Use a buffer from `glBufferData` \
                 in its place, or connect with `Staging::Always`, which copies any buffer",
                self.storage()
            ));
        }
        error
    }
}

impl fmt::Display for GlBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GL buffer {}", self.name)
    }
}

impl GraphicsObject for GlBuffer {
    fn shape(&self) -> Result<ObjectShape> {
        let bytes = self.bytes()?;
        check_buffer_size(self, bytes)?;
        Ok(ObjectShape::Buffer { bytes })
    }
}

impl Registrable for GlBuffer {
    fn reason_to_stage(&self) -> Option<&'static str> {
        self.storage().reason_to_stage()
    }

    fn after_unmap(&self) {
        // If the unmap was deferred, the application may have deleted or mapped the buffer since.
        if self.bytes().is_ok() && self.storage().host_mapping != HostMapping::Exclusive {
            // SAFETY: an object's methods run only after its gate has found the context current.
            let gl = unsafe { self.context.assume_current() };
            mark_busy(gl, &self.context, self.name);
        }
    }

    fn register(&self, access: Access) -> Result<CUgraphicsResource> {
        // SAFETY: the pointer is to a live handle, and the driver checks the name.
        output(|raw| unsafe {
            sys::cuGraphicsGLRegisterBuffer(raw, self.name, access.register_flags())
        })
        .map_err(|error| self.explain_refusal(error))
    }
}
