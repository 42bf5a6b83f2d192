//! A resource without its kind: a GL object, and the OpenCL memory object that follows its storage.

use super::call::{ClHandle, call};
use super::connection::Connection;
use super::object::{GlStorage, SharedGlObject};
use super::queue::{RetainedQueue, wait_for_event};
use crate::error::{Error, Result, log_drop};
use crate::graphics::Access;
use crate::opengl::context::CurrentGl;
use crate::opengl::format::format_name;
use opencl3::event::Event;
use opencl3::memory::{CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY};
use opencl3::types::cl_mem;
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// A GL object that is registered with OpenCL. It is all of a `ClResource` but its kind, so that
/// resources of different kinds fit in one list.
///
/// ```text
///              refresh               acquire
///   Detached ----------> With GL -------------> Acquired
///            <----------         <-------------
///              detach                release
/// ```
///
/// - **Detached:** there is no memory object, so GL may give the object new storage.
/// - **With GL:** there is a memory object, which OpenCL may not use. The release that led here may
///   still be in a queue.
/// - **Acquired:** OpenCL may use the memory object, and GL may not use the object.
///
/// Each acquire begins with [`refresh`](Self::refresh), which goes through Detached if the storage
/// has changed. Acquired normally lasts as long as a guard. If the guard is forgotten or its
/// release fails, the release stays owed, and the next `refresh`, `detach` or `close` makes it
/// first. `close` ends in Detached for good.
///
/// The type is `pub` because a hidden method of `ClResourceSet` names it, but it is not exported.
pub struct ClRegistration {
    pub(super) connection: Arc<Connection>,
    pub(super) access: Access,
    /// The GL object's storage when the latest memory object was made.
    pub(super) storage: GlStorage,
    /// The GL object, or `None` once the registration is closed.
    object: Option<SharedGlObject>,
    pub(super) state: ClMemoryState,
}

/// The OpenCL side of a [`ClRegistration`], whose fields say which state that is in. It is a struct
/// of its own so that `close` can hand it to the gate.
#[derive(Default)]
pub(super) struct ClMemoryState {
    /// The memory object, or `None` while it is detached.
    pub memory: Option<ClHandle>,
    /// The queue that has acquired the memory object, for as long as a release is owed.
    pub acquired_on: Option<Arc<RetainedQueue>>,
    /// The event of the last release, unless the host has waited for that.
    pub last_release: Option<Event>,
}

impl ClMemoryState {
    /// Makes the release that a forgotten guard or a failed release has left owing, and waits for
    /// it.
    fn release_if_owed(&mut self) -> Result<()> {
        if let (Some(queue), Some(memory)) = (&self.acquired_on, self.memory) {
            let event = queue.enqueue_release(&[memory.raw()], &[])?;
            self.acquired_on = None;
            wait_for_event(&event)?;
        }
        Ok(())
    }

    /// Waits until OpenCL has finished with the memory object, and frees it. After that GL may
    /// delete the object, or CUDA register it.
    ///
    /// Every step is tried even if an earlier one fails, and the first error is returned.
    fn detach(&mut self) -> Result<()> {
        let released = self.release_if_owed();
        let waited = match self.last_release.take() {
            Some(event) => wait_for_event(&event),
            None => Ok(()),
        };
        self.acquired_on = None;
        let freed = match self.memory.take() {
            Some(memory) => call!(clReleaseMemObject(memory.raw())),
            None => Ok(()),
        };
        released.and(waited).and(freed)
    }
}

impl ClRegistration {
    /// Registers `object`, and makes its first memory object.
    pub(super) fn new(
        connection: &Arc<Connection>,
        gl: CurrentGl<'_>,
        object: SharedGlObject,
        access: Access,
    ) -> Result<Self> {
        let storage = object.storage(gl, connection)?;
        let mut this = Self {
            connection: connection.clone(),
            access,
            storage,
            object: Some(object),
            state: ClMemoryState::default(),
        };
        this.refresh(gl)?;
        Ok(this)
    }

    /// Returns a memory object that is ready to be acquired: no release is owed, and it matches the
    /// GL object's storage as that is now. If the old one does not match, this makes a new one.
    pub(super) fn refresh(&mut self, gl: CurrentGl<'_>) -> Result<cl_mem> {
        let object = self
            .object
            .as_ref()
            .expect("only a registration that is being dropped has no object");
        self.state.release_if_owed()?;
        let storage = object.storage(gl, &self.connection);
        let is_unchanged = storage.as_ref().is_ok_and(|now| *now == self.storage);
        if let Some(memory) = self.state.memory.filter(|_| is_unchanged) {
            return Ok(memory.raw());
        }
        // The old memory object goes even if the query failed. Its storage is gone then, and stays
        // so if the GL object later gets the same size and format again.
        self.state.detach()?;
        let storage = storage?;
        if storage.format != self.storage.format {
            return Err(Error::FormatChanged {
                object: object.to_string(),
                registered: format_name(self.storage.format),
                now: format_name(storage.format),
            });
        }
        // The command that makes the storage may still be waiting in GL's command stream.
        // SAFETY: the context is current.
        unsafe { gl.Finish() };
        let flags = match self.access {
            Access::ReadWrite => CL_MEM_READ_WRITE,
            Access::ReadOnly => CL_MEM_READ_ONLY,
            Access::WriteDiscard => CL_MEM_WRITE_ONLY,
        };
        let memory = object.share(&self.connection, flags, storage)?;
        self.storage = storage;
        self.state.memory = Some(ClHandle::new(memory));
        Ok(memory)
    }

    /// Frees the memory object until the next `refresh`. It fails if the GL context is not current.
    pub(super) fn detach(&mut self) -> Result<()> {
        self.connection.current_gl()?;
        self.state.detach()
    }

    /// Frees the memory object and ends the claim on the GL object, for good. If the GL context is
    /// not current, this fails and leaves both to the gate.
    pub(super) fn close(&mut self) -> Result<()> {
        let Some(object) = self.object.take() else {
            return Ok(());
        };
        // The gate discards the job if the GL context is gone, and then no OpenCL call may be made.
        // So the state, whose drop makes some, stays in a `ManuallyDrop` until the job runs.
        let state = ManuallyDrop::new(std::mem::take(&mut self.state));
        self.connection.gate.run_or_defer(move || {
            let detached = ManuallyDrop::into_inner(state).detach();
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
