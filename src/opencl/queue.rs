//! The commands that pass objects between GL and a command queue.

use super::call::{ClHandle, call, query};
use super::platforms::Platform;
use crate::error::{Result, log_failure};
use opencl3::command_queue::{
    CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROPERTIES,
    CommandQueue,
};
use opencl3::device::Device;
use opencl3::event::Event;
use opencl3::types::{cl_context, cl_device_id, cl_event, cl_mem};
use std::ptr::{null, null_mut};

/// A reference of the crate's own to the application's command queue.
///
/// The release goes to the queue of the acquire, and the application may have dropped its reference
/// to that by then.
pub(super) struct RetainedQueue {
    handle: ClHandle,
    is_out_of_order: bool,
}

impl RetainedQueue {
    pub fn retain(queue: &CommandQueue) -> Result<Self> {
        let properties = query!(clGetCommandQueueInfo(queue.get(), CL_QUEUE_PROPERTIES) as u64)?;
        call!(clRetainCommandQueue(queue.get()))?;
        let is_out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0;
        Ok(Self {
            handle: ClHandle::new(queue.get()),
            is_out_of_order,
        })
    }

    /// The OpenCL context that the queue belongs to.
    pub fn context(&self) -> Result<cl_context> {
        query!(clGetCommandQueueInfo(self.handle.raw(), CL_QUEUE_CONTEXT) as cl_context)
    }

    /// Queues the command that takes `memory` from GL, after the events in `wait_list`.
    pub fn enqueue_acquire(&self, memory: &[cl_mem], wait_list: &[cl_event]) -> Result<Event> {
        let (wait_count, waits) = count_and_pointer(wait_list);
        event_of(|event| {
            call!(clEnqueueAcquireGLObjects(
                self.handle.raw(),
                memory.len() as u32,
                memory.as_ptr(),
                wait_count,
                waits,
                event
            ))
        })
    }

    /// Queues the command that gives `memory` back to GL, after everything else in the queue and
    /// after the events in `wait_list`.
    pub fn enqueue_release(&self, memory: &[cl_mem], wait_list: &[cl_event]) -> Result<Event> {
        self.keep_order()?;
        let (wait_count, waits) = count_and_pointer(wait_list);
        event_of(|event| {
            call!(clEnqueueReleaseGLObjects(
                self.handle.raw(),
                memory.len() as u32,
                memory.as_ptr(),
                wait_count,
                waits,
                event
            ))
        })
    }

    /// Makes later commands wait for earlier ones, as an in-order queue does by itself.
    pub fn keep_order(&self) -> Result<()> {
        if !self.is_out_of_order {
            Ok(())
        } else if self.is_1_1()? {
            call!(clEnqueueBarrier(self.handle.raw()))
        } else {
            call!(clEnqueueBarrierWithWaitList(
                self.handle.raw(),
                0,
                null(),
                null_mut()
            ))
        }
    }

    /// Queues a command that does nothing but wait for `wait_list`. It stands in for an acquire or
    /// a release of no objects, for which OpenCL gives no event.
    pub fn enqueue_marker(&self, wait_list: &[cl_event]) -> Result<Event> {
        let queue = self.handle.raw();
        let (wait_count, waits) = count_and_pointer(wait_list);
        if !self.is_1_1()? {
            return event_of(|event| {
                call!(clEnqueueMarkerWithWaitList(queue, wait_count, waits, event))
            });
        }
        if wait_count > 0 {
            call!(clEnqueueWaitForEvents(queue, wait_count, waits.cast_mut()))?;
        }
        event_of(|event| call!(clEnqueueMarker(queue, event)))
    }

    pub fn flush(&self) -> Result<()> {
        call!(clFlush(self.handle.raw()))
    }

    /// Whether the queue's platform has only OpenCL 1.1, where barriers and markers are other
    /// calls.
    fn is_1_1(&self) -> Result<bool> {
        let device =
            query!(clGetCommandQueueInfo(self.handle.raw(), CL_QUEUE_DEVICE) as cl_device_id)?;
        Ok(Platform::of(Device::new(device))?.is_1_1)
    }
}

impl Drop for RetainedQueue {
    fn drop(&mut self) {
        log_failure(
            "release an OpenCL queue",
            call!(clReleaseCommandQueue(self.handle.raw())),
        );
    }
}

/// A wait list as the two arguments that OpenCL takes. It refuses an empty list unless the pointer
/// is null.
fn count_and_pointer(wait_list: &[cl_event]) -> (u32, *const cl_event) {
    if wait_list.is_empty() {
        (0, null())
    } else {
        (wait_list.len() as u32, wait_list.as_ptr())
    }
}

/// Runs a `clEnqueue*` call, and returns the event that it writes through the pointer.
fn event_of(command: impl FnOnce(*mut cl_event) -> Result<()>) -> Result<Event> {
    let mut event = null_mut();
    command(&mut event)?;
    Ok(Event::new(event))
}

/// Makes another reference to an event.
pub(super) fn retain_event(event: &Event) -> Result<Event> {
    call!(clRetainEvent(event.get()))?;
    Ok(Event::new(event.get()))
}

/// Blocks until the event's command has finished.
pub(super) fn wait_for_event(event: &Event) -> Result<()> {
    call!(clWaitForEvents(1, &event.get()))
}
