//! Acquires and releases objects, in step with GL.
//!
//! With `cl_khr_gl_event`, OpenCL orders both commands with the GL context that is current on the
//! calling thread. Without it, `cl_khr_gl_sharing` asks for `glFinish` before an acquire, and for a
//! wait on the host after a release.

use super::call::ClHandle;
use super::connection::Connection;
use super::queue::{RetainedQueue, retain, wait};
use super::registration::ClRegistration;
use crate::error::{Error, Result};
use opencl3::command_queue::CommandQueue;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::types::{cl_event, cl_mem};
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// The registrations of a set of resources.
pub(super) type Registrations<'a> = Vec<&'a mut ClRegistration>;

pub(super) struct Acquisition {
    pub queue: Arc<RetainedQueue>,
    pub event: Event,
    /// `None` for an empty set.
    connection: Option<Arc<Connection>>,
}

impl Acquisition {
    pub fn new(
        queue: &CommandQueue,
        mut members: Registrations<'_>,
        wait_list: &[&Event],
    ) -> Result<Self> {
        let mut waits = raw(wait_list);
        let Some(connection) = members.first().map(|first| first.connection.clone()) else {
            let queue = Arc::new(RetainedQueue::retain(queue)?);
            return Ok(Self {
                event: queue.marker(&waits)?,
                queue,
                connection: None,
            });
        };
        let gl = connection.current_gl()?;
        let queue = Arc::new(RetainedQueue::retain(queue)?);
        let context = queue.context()?;
        if members
            .iter()
            .any(|member| member.connection.context.get() != context)
        {
            return Err(Error::invalid(
                "the resource and the queue belong to different OpenCL contexts. Make both from \
                 the same `ClInterop`",
            ));
        }
        let memory = members
            .iter_mut()
            .map(|member| member.refresh(gl))
            .collect::<Result<Vec<_>>>()?;
        // The last release may have been on another queue. One that failed would fail every later
        // acquire.
        let is_pending = |event: &&Event| {
            !event
                .command_execution_status()
                .is_ok_and(|status| status.0 <= CL_COMPLETE)
        };
        waits.extend(
            members
                .iter()
                .filter_map(|member| member.state.released.as_ref())
                .filter(is_pending)
                .map(Event::get),
        );

        // SAFETY: the context is current.
        unsafe {
            if connection.has_gl_event {
                gl.Flush()
            } else {
                gl.Finish()
            }
        };
        let event = queue.acquire(&memory, &waits)?;
        for member in members {
            (member.state.holder, member.state.released) = (Some(queue.clone()), None);
        }
        Ok(Self {
            queue,
            event,
            connection: Some(connection),
        })
    }

    /// If the release cannot be queued, the members stay acquired. Without the GL context, it is
    /// left to the gate.
    pub fn release(&self, mut members: Registrations<'_>, wait_list: &[&Event]) -> Result<Event> {
        let Some(connection) = &self.connection else {
            return self.queue.marker(&raw(wait_list));
        };
        let memory = Vec::from_iter(members.iter().filter_map(|member| member.state.memory));
        if let Err(error) = connection.current_gl() {
            self.defer_release(connection, memory, wait_list)?;
            members
                .iter_mut()
                .for_each(|member| member.state.holder = None);
            return Err(error);
        }
        let event = release_now(
            &self.queue,
            &Vec::from_iter(memory.into_iter().map(ClHandle::raw)),
            &raw(wait_list),
        )?;
        members
            .iter_mut()
            .for_each(|member| member.state.holder = None);
        let left_to_opencl = connection.has_gl_event
            && self.queue.flush().is_ok()
            && members.iter_mut().all(|member| {
                retain(&event)
                    .map(|own| member.state.released = Some(own))
                    .is_ok()
            });
        if !left_to_opencl {
            wait(&event)?;
        }
        Ok(event)
    }

    fn defer_release(
        &self,
        connection: &Connection,
        memory: Vec<ClHandle>,
        wait_list: &[&Event],
    ) -> Result<()> {
        let waits = wait_list
            .iter()
            .map(|event| retain(event))
            .collect::<Result<Vec<_>>>()?;
        // A job that is discarded, because the GL context is gone, must make no OpenCL call.
        let held = ManuallyDrop::new((self.queue.clone(), waits));
        connection.gate.defer(move || {
            let (queue, waits) = ManuallyDrop::into_inner(held);
            let memory = Vec::from_iter(memory.into_iter().map(ClHandle::raw));
            wait(&release_now(
                &queue,
                &memory,
                &Vec::from_iter(waits.iter().map(Event::get)),
            )?)
        });
        Ok(())
    }
}

/// Queues a release after everything else in the queue.
pub(super) fn release_now(
    queue: &RetainedQueue,
    memory: &[cl_mem],
    wait_list: &[cl_event],
) -> Result<Event> {
    queue.keep_order()?;
    queue.release(memory, wait_list)
}

fn raw(wait_list: &[&Event]) -> Vec<cl_event> {
    wait_list.iter().map(|event| event.get()).collect()
}
