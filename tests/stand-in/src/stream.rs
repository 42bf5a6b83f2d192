//! Streams, and as much of graph capture as tells whether one was spoiled.

use crate::abi::*;
use crate::state::{State, violation};
use crate::timeline::{Clock, Lane, StreamId};

const LEGACY: usize = 1;
const PER_THREAD: usize = 2;
const RELAXED: u32 = 2;

/// The calls that spoil every capture in the default mode, unless their thread is relaxed.
const UNSAFE_DURING_CAPTURE: [&str; 10] = [
    "cuTexObjectCreate",
    "cuSurfObjectCreate",
    "cuMemAlloc_v2",
    "cuMemHostAlloc",
    "cuArray3DCreate_v2",
    "cuMipmappedArrayCreate",
    "cuStreamQuery",
    "cuStreamSynchronize",
    "cuEventQuery",
    "cuEventSynchronize",
];

thread_local! {
    /// This thread's `CUstreamCaptureMode`.
    static MODE: std::cell::Cell<u32> = const { std::cell::Cell::new(0) };
}

/// A stream that was created, as opposed to the legacy and per-thread streams.
pub struct Stream {
    pub context: usize,
    capture: Capture,
}

/// Whether a stream is being captured into a graph, numbered as `CUstreamCaptureStatus`.
#[derive(Clone, Copy, PartialEq)]
enum Capture {
    None,
    Active,
    Invalidated,
}

impl Stream {
    /// Fails if the stream is being captured, and spoils the capture, as the driver does.
    pub fn refuse_capture(&mut self) -> Outcome {
        if self.capture == Capture::None {
            return Ok(());
        }
        self.capture = Capture::Invalidated;
        Err(STREAM_CAPTURE_UNSUPPORTED)
    }
}

impl State {
    /// Fails, and spoils the capture, if this thread may not make `call` while one is going on.
    pub fn check_capture_mode(&mut self, call: &str) -> Outcome {
        if MODE.get() == RELAXED || !UNSAFE_DURING_CAPTURE.contains(&call) {
            return Ok(());
        }
        let mut strict = self.strict_captures.iter();
        strict.try_for_each(|handle| {
            self.streams
                .0
                .get_mut(handle)
                .map_or(Ok(()), Stream::refuse_capture)
        })
    }

    /// The work queued in `context`. Asking for it spoils every capture there.
    pub fn all_work_of(&mut self, context: usize) -> Outcome<Clock> {
        let streams = self.streams.0.values_mut();
        streams
            .filter(|stream| stream.context == context)
            .try_for_each(Stream::refuse_capture)?;
        Ok(self.timeline.of_context(context))
    }

    /// What a stream handle means on this thread.
    pub fn lane(&mut self, handle: usize) -> Outcome<Lane> {
        Ok(match handle {
            0 | LEGACY => Lane {
                context: self.current_context()?,
                stream: StreamId::Legacy,
            },
            PER_THREAD => Lane {
                context: self.current_context()?,
                stream: StreamId::PerThread(std::thread::current().id()),
            },
            _ => Lane {
                context: self.streams.get(handle)?.context,
                stream: StreamId::Created(handle),
            },
        })
    }

    /// Like [`lane`](Self::lane), for a call that is not allowed during a capture.
    pub fn uncaptured_lane(&mut self, handle: usize) -> Outcome<Lane> {
        self.streams
            .0
            .get_mut(&handle)
            .map_or(Ok(()), Stream::refuse_capture)?;
        self.lane(handle)
    }
}

pub fn check_context(lane: Lane, context: usize) -> Outcome {
    require(lane.context == context, INVALID_HANDLE)
        .inspect_err(|_| violation("the stream is of another context"))
}

exports! { state;
    Context fn cuStreamCreate(stream: Out<usize>, _flags: u32) {
        let context = state.current_context()?;
        stream.set(state.streams.add(Stream { context, capture: Capture::None }))
    }
    Context fn cuStreamCreateWithPriority(stream: Out<usize>, _flags: u32, _priority: i32) {
        let context = state.current_context()?;
        stream.set(state.streams.add(Stream { context, capture: Capture::None }))
    }
    Release fn cuStreamDestroy_v2(stream: usize) { state.streams.remove(stream).map(drop) }
    Init fn cuStreamGetCtx(stream: usize, context: Out<usize>) {
        context.set(state.lane(stream)?.context)
    }
    Context fn cuStreamGetFlags(stream: usize, flags: Out<u32>) {
        // It treats each stream with a handle of its own as one that does not block.
        flags.set(matches!(state.lane(stream)?.stream, StreamId::Created(_)).into())
    }
    Init fn cuStreamQuery(stream: usize) {
        let lane = state.uncaptured_lane(stream)?;
        let queued = state.timeline.before(lane).clone();
        require(state.timeline.finished.covers(&queued), NOT_READY)
    }
    Init fn cuStreamSynchronize(stream: usize) {
        let lane = state.uncaptured_lane(stream)?;
        let queued = state.timeline.before(lane).clone();
        state.timeline.finished.join(&queued);
        Ok(())
    }
    Init fn cuStreamWaitEvent(stream: usize, event: usize, _flags: u32) {
        let lane = state.lane(stream)?;
        state.timeline.before(lane).join(&state.events.get(event)?.after);
        Ok(())
    }
    Init fn cuStreamIsCapturing(stream: usize, status: Out<u32>) {
        state.lane(stream)?;
        status.set(state.streams.0.get(&stream).map_or(0, |stream| stream.capture as u32))
    }
    Init fn cuStreamBeginCapture_v2(stream: usize, mode: u32) {
        state.strict_captures.retain(|known| *known != stream);
        state.strict_captures.extend((mode != RELAXED).then_some(stream));
        state.streams.get(stream).map(|stream| stream.capture = Capture::Active)
    }
    Init fn cuStreamEndCapture(stream: usize, graph: Out<usize>) {
        match std::mem::replace(&mut state.streams.get(stream)?.capture, Capture::None) {
            Capture::None => Err(ILLEGAL_STATE),
            Capture::Active => graph.set(crate::state::new_handle()),
            Capture::Invalidated => Err(STREAM_CAPTURE_INVALIDATED),
        }
    }
    Init fn cuThreadExchangeStreamCaptureMode(mode: &mut u32) {
        *mode = MODE.replace(*mode);
        Ok(())
    }
    Release fn cuGraphDestroy(_graph: usize) { Ok(()) }
}
