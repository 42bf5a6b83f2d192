//! A resource without its type: a GL object, and the memory object that follows its storage.

use super::call::{ClHandle, call};
use super::connection::Connection;
use super::handover::release_now;
use super::object::{GlStorage, SharedGlObject};
use super::queue::{RetainedQueue, wait};
use crate::error::{Error, Result, log_drop};
use crate::graphics::Access;
use crate::opengl::context::CurrentGl;
use crate::opengl::format::format_name;
use opencl3::event::Event;
use opencl3::memory::{CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY};
use opencl3::types::cl_mem;
use std::mem::ManuallyDrop;
use std::sync::Arc;

pub struct ClRegistration {
    pub(super) connection: Arc<Connection>,
    pub(super) access: Access,
    pub(super) shape: GlStorage,
    /// `None` once it is closed.
    object: Option<SharedGlObject>,
    pub(super) state: ClMemoryState,
}

/// The OpenCL side of a registration.
#[derive(Default)]
pub(super) struct ClMemoryState {
    /// `None` while it is detached.
    pub memory: Option<ClHandle>,
    /// The queue that has acquired it. Outside a guard, that guard was forgotten or its release
    /// failed.
    pub holder: Option<Arc<RetainedQueue>>,
    /// Its last release, unless the host has waited for that.
    pub released: Option<Event>,
}

impl ClMemoryState {
    /// Finishes a release that is owed.
    fn release_if_owed(&mut self) -> Result<()> {
        if let (Some(queue), Some(memory)) = (&self.holder, self.memory) {
            let released = release_now(queue, &[memory.raw()], &[])?;
            self.holder = None;
            wait(&released)?;
        }
        Ok(())
    }

    /// Releases the memory object, once OpenCL has finished with it: next, GL may delete it or CUDA
    /// register it.
    fn detach(&mut self) -> Result<()> {
        let settled = self.release_if_owed();
        let waited = self.released.take().map_or(Ok(()), |event| wait(&event));
        self.holder = None;
        let released = self
            .memory
            .take()
            .map_or(Ok(()), |memory| call!(clReleaseMemObject(memory.raw())));
        settled.and(waited).and(released)
    }
}

impl ClRegistration {
    pub(super) fn new(
        connection: &Arc<Connection>,
        gl: CurrentGl<'_>,
        object: SharedGlObject,
        access: Access,
    ) -> Result<Self> {
        let shape = object.shape(gl, connection)?;
        let mut this = Self {
            connection: connection.clone(),
            access,
            shape,
            object: Some(object),
            state: ClMemoryState::default(),
        };
        this.refresh(gl)?;
        Ok(this)
    }

    /// Gives a memory object that is not acquired, and that matches the GL object's storage as it
    /// is now.
    pub(super) fn refresh(&mut self, gl: CurrentGl<'_>) -> Result<cl_mem> {
        let object = self
            .object
            .as_ref()
            .expect("only a registration that is being dropped has no object");
        self.state.release_if_owed()?;
        let shape = object.shape(gl, &self.connection);
        if let Some(memory) = self
            .state
            .memory
            .filter(|_| shape.as_ref().is_ok_and(|now| *now == self.shape))
        {
            return Ok(memory.raw());
        }
        // Also on an error: the storage is another from now on, even if it gets its old shape back.
        self.state.detach()?;
        let shape = shape?;
        if shape.format != self.shape.format {
            let (registered, now) = (format_name(self.shape.format), format_name(shape.format));
            return Err(Error::FormatChanged {
                object: object.to_string(),
                registered,
                now,
            });
        }
        // The storage may still be waiting in GL's command stream.
        // SAFETY: the context is current.
        unsafe { gl.Finish() };
        let flags = match self.access {
            Access::ReadWrite => CL_MEM_READ_WRITE,
            Access::ReadOnly => CL_MEM_READ_ONLY,
            Access::WriteDiscard => CL_MEM_WRITE_ONLY,
        };
        let memory = object.share(&self.connection, flags, shape)?;
        (self.shape, self.state.memory) = (shape, Some(ClHandle::new(memory)));
        Ok(memory)
    }

    pub(super) fn detach(&mut self) -> Result<()> {
        self.connection.current_gl()?;
        self.state.detach()
    }

    pub(super) fn close(&mut self) -> Result<()> {
        let Some(object) = self.object.take() else {
            return Ok(());
        };
        // A job that is discarded, because the GL context is gone, must make no OpenCL call.
        let shared = ManuallyDrop::new(std::mem::take(&mut self.state));
        self.connection.gate.run_or_defer(move || {
            let detached = ManuallyDrop::into_inner(shared).detach();
            drop(object);
            detached
        })
    }
}

impl Drop for ClRegistration {
    fn drop(&mut self) {
        log_drop("unregister an OpenCL resource", self.close());
    }
}
