//! Queues, their commands, and events.

use super::abi::*;
use super::constants::*;
use super::state::{Kind, Object, State};

#[derive(PartialEq)]
enum HandOver {
    Acquire,
    Release,
}

impl State {
    fn check_wait_list(&mut self, queue: usize, waits: u32, list: &List) -> Outcome {
        let context = self.get(queue)?.context;
        for event in list.read(waits).map_err(|_| INVALID_EVENT_WAIT_LIST)? {
            if self.get(event)?.context != context {
                return Err(INVALID_CONTEXT);
            }
        }
        Ok(())
    }

    fn enqueue(&mut self, queue: usize, event: Output<usize>) -> Outcome {
        let context = self.get(queue)?.context;
        if event.is_wanted() {
            event.write(&[self.add(Kind::Event { is_complete: false }, Some(context))]);
        }
        Ok(())
    }

    fn hand_over(
        &mut self,
        hand_over: HandOver,
        queue: usize,
        objects: &[usize],
        waits: u32,
        list: &List,
    ) -> Outcome {
        let acquires = hand_over == HandOver::Acquire;
        *self.calls.last_mut().unwrap() += &format!(" {} {waits}", objects.len());
        self.check_wait_list(queue, waits, list)?;
        crate::gl_context::current().ok_or_else(|| self.violation("no GL context is current"))?;
        for &handle in objects {
            let memory = *self.memory(handle)?;
            if self.get(handle)?.context != self.get(queue)?.context {
                return Err(self.violation("the queue is of another context"));
            } else if memory.is_acquired == acquires {
                return Err(self.violation("it is in that state already"));
            } else if acquires && memory.is_stale() {
                return Err(self.violation("its GL object has new storage"));
            }
            self.memory(handle)?.is_acquired = acquires;
        }
        Ok(())
    }

    fn complete(&mut self, event: usize) -> Outcome {
        self.get(event)
            .map(|event| event.kind = Kind::Event { is_complete: true })
    }
}

pub fn event_from_gl_sync() -> *const () {
    clCreateEventFromGLsyncKHR as *const ()
}

cl_exports! { state;
    fn clCreateCommandQueue(context: usize, _device: usize, properties: u64) -> handle {
        Ok(state.add(Kind::Queue(properties), Some(context)))
    }

    fn clGetCommandQueueInfo(
        queue: usize, name: u32, capacity: usize, value: Output<u8>, size: Output<usize>
    ) {
        let bytes = match (name, *state.get(queue)?) {
            (CL_QUEUE_CONTEXT, queue) => word(queue.context),
            (CL_QUEUE_DEVICE, _) => word(state.device_of(queue)?),
            (CL_QUEUE_PROPERTIES, Object { kind: Kind::Queue(properties), .. }) => {
                properties.to_ne_bytes().into()
            }
            _ => return Err(INVALID_VALUE),
        };
        answer(&bytes, capacity, value, size)
    }

    fn clEnqueueAcquireGLObjects(
        queue: usize, count: u32, objects: List, waits: u32, list: List, event: Output<usize>
    ) {
        state.hand_over(HandOver::Acquire, queue, &objects.read(count)?, waits, &list)?;
        state.enqueue(queue, event)
    }

    fn clEnqueueReleaseGLObjects(
        queue: usize, count: u32, objects: List, waits: u32, list: List, event: Output<usize>
    ) {
        state.hand_over(HandOver::Release, queue, &objects.read(count)?, waits, &list)?;
        state.enqueue(queue, event)
    }

    fn clEnqueueBarrierWithWaitList(queue: usize, waits: u32, list: List, event: Output<usize>) {
        state.needs_1_2(queue)?;
        state.check_wait_list(queue, waits, &list)?;
        state.enqueue(queue, event)
    }

    fn clEnqueueMarkerWithWaitList(queue: usize, waits: u32, list: List, event: Output<usize>) {
        state.needs_1_2(queue)?;
        state.check_wait_list(queue, waits, &list)?;
        state.enqueue(queue, event)
    }

    fn clEnqueueBarrier(queue: usize) { state.get(queue).map(drop) }
    fn clEnqueueMarker(queue: usize, event: Output<usize>) { state.enqueue(queue, event) }
    fn clEnqueueWaitForEvents(queue: usize, waits: u32, list: List) {
        state.check_wait_list(queue, waits, &list)
    }
    fn clFlush(queue: usize) { state.get(queue).map(drop) }

    fn clCreateUserEvent(context: usize) -> handle {
        Ok(state.add(Kind::Event { is_complete: false }, Some(context)))
    }
    fn clSetUserEventStatus(event: usize, _status: i32) { state.complete(event) }

    fn clCreateEventFromGLsyncKHR(context: usize, sync: gl::types::GLsync) -> handle {
        if !state.platform_of(context)?.has_gl_event() {
            return Err(state.violation("the platform lacks cl_khr_gl_event"));
        }
        // SAFETY: a context is current, and GL takes any value here.
        if crate::gl_context::current().is_none() || unsafe { gl::IsSync(sync) } == gl::FALSE {
            return Err(INVALID_GL_OBJECT);
        }
        Ok(state.add(Kind::Event { is_complete: false }, Some(context)))
    }

    fn clWaitForEvents(count: u32, events: List) {
        events.read(count)?.into_iter().try_for_each(|event| state.complete(event))
    }

    fn clGetEventInfo(
        event: usize, name: u32, capacity: usize, value: Output<u8>, size: Output<usize>
    ) {
        let Kind::Event { is_complete } = state.get(event)?.kind else {
            return Err(INVALID_VALUE);
        };
        if name != CL_EVENT_COMMAND_EXECUTION_STATUS {
            return Err(INVALID_VALUE);
        }
        // `CL_COMPLETE` is 0, and `CL_RUNNING` is 1.
        answer(&integer(u32::from(!is_complete)), capacity, value, size)
    }
}
