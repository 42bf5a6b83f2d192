//! Acquires and releases objects, in step with GL.
//!
//! With `cl_khr_gl_event`, OpenCL orders both commands with the GL context that is current on the
//! calling thread. Without it, `cl_khr_gl_sharing` asks for `glFinish` before an acquire, and for a
//! wait on the host after a release.

use super::call::ClHandle;
use super::connection::Connection;
use super::queue::{RetainedQueue, retain_event, wait_for_event};
use super::registration::ClRegistration;
use crate::error::{Error, Result};
use opencl3::command_queue::CommandQueue;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::types::{cl_event, cl_mem};
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// The registrations of a set of resources.
pub(super) type Registrations<'a> = Vec<&'a mut ClRegistration>;

/// One acquire of a set of resources, with what the matching release needs.
pub(super) struct Acquisition {
    pub queue: Arc<RetainedQueue>,
    /// The event of the acquire command.
    pub event: Event,
    /// The members' connection, or `None` if the set is empty.
    connection: Option<Arc<Connection>>,
}

impl Acquisition {
    /// Acquires `members` on `queue`, after the GL commands issued so far and after `wait_list`. On
    /// an error none of them is acquired.
    pub fn new(
        queue: &CommandQueue,
        mut members: Registrations<'_>,
        wait_list: &[&Event],
    ) -> Result<Self> {
        let mut waits = raw_events(wait_list);
        let Some(connection) = members.first().map(|first| first.connection.clone()) else {
            let queue = Arc::new(RetainedQueue::retain(queue)?);
            return Ok(Self {
                event: queue.enqueue_marker(&waits)?,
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
        // A member's last release may have been on another queue, so the acquire waits for it.
        let last_releases = members
            .iter()
            .filter_map(|member| member.state.last_release.as_ref());
        waits.extend(
            last_releases
                .filter(|event| is_pending(event))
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
        let event = queue.enqueue_acquire(&memory, &waits)?;
        for member in members {
            member.state.acquired_on = Some(queue.clone());
            member.state.last_release = None;
        }
        Ok(Self {
            queue,
            event,
            connection: Some(connection),
        })
    }

    /// Releases `members`, after everything in the queue and after `wait_list`.
    ///
    /// If the release cannot be queued, the members stay acquired. If the GL context is not
    /// current, this fails and leaves the release to the gate.
    pub fn release_to_gl(
        &self,
        mut members: Registrations<'_>,
        wait_list: &[&Event],
    ) -> Result<Event> {
        let Some(connection) = &self.connection else {
            return self.queue.enqueue_marker(&raw_events(wait_list));
        };
        let memory = Vec::from_iter(members.iter().filter_map(|member| member.state.memory));
        if let Err(error) = connection.current_gl() {
            self.defer_release(connection, memory, wait_list)?;
            mark_released(&mut members);
            return Err(error);
        }
        let event = self
            .queue
            .enqueue_release(&raw_memory(memory), &raw_events(wait_list))?;
        mark_released(&mut members);

        // The host need not wait if OpenCL orders GL after the release, the release is on its way,
        // and each member has its event for later. If any of that fails, waiting is always right.
        let may_skip_wait = connection.has_gl_event
            && self.queue.flush().is_ok()
            && remember_release(&mut members, &event).is_ok();
        if !may_skip_wait {
            wait_for_event(&event)?;
        }
        Ok(event)
    }

    /// Leaves the release to the next call that has the GL context, which also waits for it.
    fn defer_release(
        &self,
        connection: &Connection,
        memory: Vec<ClHandle>,
        wait_list: &[&Event],
    ) -> Result<()> {
        let waits = wait_list
            .iter()
            .map(|event| retain_event(event))
            .collect::<Result<Vec<_>>>()?;
        // The gate discards the job if the GL context is gone, and then no OpenCL call may be made.
        // So these two, whose drops make one, stay in a `ManuallyDrop` until the job runs.
        let queue = ManuallyDrop::new(self.queue.clone());
        let waits = ManuallyDrop::new(waits);
        connection.gate.defer(move || {
            let queue = ManuallyDrop::into_inner(queue);
            let waits = ManuallyDrop::into_inner(waits);
            let wait_list = Vec::from_iter(waits.iter().map(Event::get));
            let event = queue.enqueue_release(&raw_memory(memory), &wait_list)?;
            wait_for_event(&event)
        });
        Ok(())
    }
}

/// Whether the event's command may still have to run.
///
/// A command that has failed, and so has a negative status, is not pending. Waiting for it would
/// fail every later acquire.
fn is_pending(event: &Event) -> bool {
    match event.command_execution_status() {
        Ok(status) => status.0 > CL_COMPLETE,
        Err(_) => true,
    }
}

/// Notes that the members are owed no release any more.
fn mark_released(members: &mut Registrations<'_>) {
    for member in members {
        member.state.acquired_on = None;
    }
}

/// Gives each member a reference to the event of its release, for its next acquire or detach to
/// wait for.
fn remember_release(members: &mut Registrations<'_>, event: &Event) -> Result<()> {
    for member in members {
        member.state.last_release = Some(retain_event(event)?);
    }
    Ok(())
}

fn raw_events(wait_list: &[&Event]) -> Vec<cl_event> {
    wait_list.iter().map(|event| event.get()).collect()
}

fn raw_memory(memory: Vec<ClHandle>) -> Vec<cl_mem> {
    memory.into_iter().map(ClHandle::raw).collect()
}
