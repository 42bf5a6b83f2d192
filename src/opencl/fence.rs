//! OpenCL events that follow GL sync objects.

use super::ClInterop;
use super::call::{call, check_code, create};
use crate::error::{Error, ErrorKind, Result};
use crate::opengl::context::CurrentGl;
use crate::opengl::gl;
use crate::opengl::gl::types::GLsync;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::types::{cl_context, cl_event};
use std::ffi::c_void;

/// The type of `clCreateEventFromGLsyncKHR`.
type CreateEventFromGlSync = unsafe extern "system" fn(cl_context, GLsync, *mut i32) -> cl_event;

impl ClInterop {
    /// An event that completes when the GL commands issued so far have. Of the commands that a
    /// queue takes, only an acquire may wait for it.
    ///
    /// Without `cl_khr_gl_event` the host waits for those commands, and the event is complete
    /// already.
    #[doc(alias = "clCreateEventFromGLsyncKHR", alias = "glFenceSync")]
    pub fn fence(&self) -> Result<Event> {
        let gl = self.connection.current_gl()?;
        // SAFETY: the context is current. The event has a reference of its own to the sync object.
        unsafe {
            let sync = gl.FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0);
            gl.Flush();
            let event = self.event_from_gl_sync(sync.cast());
            gl.DeleteSync(sync);
            event
        }
    }

    /// Like [`fence`](Self::fence), for a `GLsync` of the application's. An acquire that waits for
    /// it also follows the commands of another context in the share group.
    ///
    /// # Safety
    /// The context that made `sync` has been flushed since, and no thread deletes `sync` during
    /// this call.
    #[doc(alias = "clCreateEventFromGLsyncKHR")]
    pub unsafe fn event_from_gl_sync(&self, sync: *const c_void) -> Result<Event> {
        let gl = self.connection.current_gl()?;
        let sync: GLsync = sync.cast();
        let context = self.context().get();
        // SAFETY: the context is current, and GL takes any value here.
        if unsafe { gl.IsSync(sync) } == gl::FALSE {
            return Err(Error::invalid(format!(
                "{sync:p} is no sync object of this GL context's share group. Pass one from \
                 `glFenceSync`"
            )));
        }
        if !self.has_gl_event() {
            wait_on_host(gl, sync)?;
            let event = Event::new(create!(clCreateUserEvent(context))?);
            call!(clSetUserEventStatus(event.get(), CL_COMPLETE))?;
            return Ok(event);
        }
        // SAFETY: this is the function's type in cl_gl.h.
        let from_platform = unsafe {
            self.connection
                .platform
                .function::<CreateEventFromGlSync>(c"clCreateEventFromGLsyncKHR")
        };
        let Some(create_event) = from_platform else {
            // The platform gives no address, so the loader's export is the only one to try.
            return create!(clCreateEventFromGLsyncKHR(context, sync.cast_mut().cast()))
                .map(Event::new);
        };
        let mut code = 0;
        // SAFETY: the context shares with the sync object's group, and the pointer is to a live
        // integer.
        let event = unsafe { create_event(context, sync, &mut code) };
        check_code("clCreateEventFromGLsyncKHR", Some(code)).map(|()| Event::new(event))
    }
}

/// Blocks until GL has signalled `sync`. GL has no wait without a timeout, so this repeats one.
fn wait_on_host(gl: CurrentGl<'_>, sync: GLsync) -> Result<()> {
    const SECOND: u64 = 1_000_000_000;
    loop {
        // SAFETY: the context is current, and the caller has checked `sync`.
        match unsafe { gl.ClientWaitSync(sync, gl::SYNC_FLUSH_COMMANDS_BIT, SECOND) } {
            gl::TIMEOUT_EXPIRED => {}
            gl::WAIT_FAILED => {
                return Err(Error::graphics(
                    "glClientWaitSync",
                    ErrorKind::Other,
                    "GL_WAIT_FAILED",
                ));
            }
            _ => return Ok(()),
        }
    }
}
