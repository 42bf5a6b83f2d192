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

/// A reference of our own to the application's queue, which may be dropped while objects are
/// acquired.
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

    pub fn context(&self) -> Result<cl_context> {
        query!(clGetCommandQueueInfo(self.handle.raw(), CL_QUEUE_CONTEXT) as cl_context)
    }

    pub fn acquire(&self, memory: &[cl_mem], wait_list: &[cl_event]) -> Result<Event> {
        let (queue, count, (waits, list)) =
            (self.handle.raw(), memory.len() as u32, as_c(wait_list));
        enqueue(|event| {
            call!(clEnqueueAcquireGLObjects(
                queue,
                count,
                memory.as_ptr(),
                waits,
                list,
                event
            ))
        })
    }

    pub fn release(&self, memory: &[cl_mem], wait_list: &[cl_event]) -> Result<Event> {
        let (queue, count, (waits, list)) =
            (self.handle.raw(), memory.len() as u32, as_c(wait_list));
        enqueue(|event| {
            call!(clEnqueueReleaseGLObjects(
                queue,
                count,
                memory.as_ptr(),
                waits,
                list,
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

    /// Stands in for an acquire or a release of no objects, which gives no event.
    pub fn marker(&self, wait_list: &[cl_event]) -> Result<Event> {
        let (queue, (waits, list)) = (self.handle.raw(), as_c(wait_list));
        if !self.is_1_1()? {
            return enqueue(|event| call!(clEnqueueMarkerWithWaitList(queue, waits, list, event)));
        }
        if waits > 0 {
            call!(clEnqueueWaitForEvents(queue, waits, list.cast_mut()))?;
        }
        enqueue(|event| call!(clEnqueueMarker(queue, event)))
    }

    pub fn flush(&self) -> Result<()> {
        call!(clFlush(self.handle.raw()))
    }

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

/// OpenCL refuses an empty list unless its pointer is null.
fn as_c(wait_list: &[cl_event]) -> (u32, *const cl_event) {
    (
        wait_list.len() as u32,
        if wait_list.is_empty() {
            null()
        } else {
            wait_list.as_ptr()
        },
    )
}

fn enqueue(command: impl FnOnce(*mut cl_event) -> Result<()>) -> Result<Event> {
    let mut event = null_mut();
    command(&mut event).map(|()| Event::new(event))
}

/// Another reference to an event.
pub(super) fn retain(event: &Event) -> Result<Event> {
    call!(clRetainEvent(event.get())).map(|()| Event::new(event.get()))
}

pub(super) fn wait(event: &Event) -> Result<()> {
    call!(clWaitForEvents(1, &event.get()))
}
