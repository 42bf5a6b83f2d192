//! Events. Recording one takes a copy of its stream's clock.

use crate::abi::*;
use crate::stream::check_context;
use crate::timeline::Clock;
use std::time::Instant;

const DISABLE_TIMING: u32 = 2;

/// An event, and its last recording.
pub struct Event {
    context: usize,
    timed: bool,
    /// The work that it comes after.
    pub after: Clock,
    recorded: Option<Instant>,
}

exports! { state;
    Context fn cuEventCreate(event: Out<usize>, flags: u32) {
        let context = state.current_context()?;
        let timed = flags & DISABLE_TIMING == 0;
        let created = Event { context, timed, after: Clock::default(), recorded: None };
        event.set(state.events.add(created))
    }
    Release fn cuEventDestroy_v2(event: usize) {
        let context = state.events.remove(event)?.context;
        state.contexts.get(context).map(drop)
    }
    Init fn cuEventRecord(event: usize, stream: usize) {
        let lane = state.lane(stream)?;
        let event = state.events.get(event)?;
        check_context(lane, event.context)?;
        event.after = state.timeline.before(lane).clone();
        event.recorded = Some(Instant::now());
        Ok(())
    }
    Init fn cuEventQuery(event: usize) {
        require(state.timeline.finished.covers(&state.events.get(event)?.after), NOT_READY)
    }
    Init fn cuEventSynchronize(event: usize) {
        state.timeline.finished.join(&state.events.get(event)?.after);
        Ok(())
    }
    Init fn cuEventElapsedTime(milliseconds: Out<f32>, start: usize, end: usize) {
        let mut time_of = |event| {
            let event = state.events.get(event)?;
            require(state.timeline.finished.covers(&event.after), NOT_READY)?;
            event.recorded.filter(|_| event.timed).ok_or(INVALID_HANDLE)
        };
        let start = time_of(start)?;
        let end = time_of(end)?;
        // One of the two differences saturates to zero.
        milliseconds.set(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
    }
}
