//! A loan to or from cudarc orders work also on the streams that cudarc itself does not track.

use crate::harness::prelude::*;
use cudarc::driver::CudaContext;
use std::sync::Arc;

tests! {
    [Cudarc, ENDS_A_BUSY_THREAD]
        a_loan_used_on_another_per_thread_stream,
        their_memory_moves_to_another_per_thread_stream;
    [Cudarc]
        streams_of_two_conversions_are_ordered,
        a_closure_that_binds_another_context,
        their_stream_is_let_go_during_a_capture,
        their_stream_is_destroyed_during_a_capture;
}

fn a_loan_used_on_another_per_thread_stream() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(&context()?)?;
    let theirs = context()?.to_cudarc()?.per_thread_stream();
    let mut buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    kernels.delay(&stream)?;
    buffer.fill(&stream, 7)?;
    buffer.view_mut().lend_to_cudarc(&theirs, |mut view| {
        on_another_thread(|| {
            kernels.delay(&stream.context().per_thread_stream())?;
            Ok(theirs.memset_zeros(&mut view.slice_mut(..2))?)
        })
    })?;
    assert_eq!(buffer.to_vec(&stream)?, [0, 0, 7, 7]);
    Ok(())
}

fn their_memory_moves_to_another_per_thread_stream() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(&context()?)?;
    let theirs = context()?.to_cudarc()?.per_thread_stream();
    let mut slice = theirs.clone_htod(&ramp(4))?;
    DeviceViewMut::with_cudarc(&mut slice.as_view_mut(), |mut view| {
        kernels.delay(&stream)?;
        view.fill(&stream, 7)
    })?;
    assert_eq!(
        on_another_thread(move || theirs.clone_dtoh(&slice))?,
        [7; 4]
    );
    Ok(())
}

fn streams_of_two_conversions_are_ordered() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(&context()?)?;
    let named = context()?.to_cudarc()?.default_stream();
    let other = context()?.to_cudarc()?.new_stream()?;
    let mut buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    buffer.view_mut().lend_to_cudarc(&named, |mut view| {
        kernels.delay(&Stream::from_cudarc(&other)?)?;
        Ok(other.memset_zeros(&mut view)?)
    })?;
    assert_eq!(buffer.to_vec(&stream)?, [0; 4]);
    Ok(())
}

fn a_closure_that_binds_another_context() -> Fallible {
    let stream = stream()?;
    let foreign = Foreign::new().into_context();
    // SAFETY: the context is on device 0, and is given away.
    let elsewhere = unsafe {
        CudaContext::from_raw_context(0, stream.context().device().as_raw(), foreign.cast())?
    };
    let theirs = stream.context().to_cudarc()?.new_stream()?;
    let mut buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    let current = current_context();
    buffer.view_mut().lend_to_cudarc(&theirs, |mut view| {
        theirs.memset_zeros(&mut view)?;
        Ok(elsewhere.bind_to_thread()?)
    })?;
    assert_eq!(
        (buffer.to_vec(&stream)?, current_context()),
        (vec![0; 4], current)
    );
    Ok(())
}

fn their_stream_is_let_go_during_a_capture() -> Fallible {
    end_our_stream_during_a_capture(drop)
}

fn their_stream_is_destroyed_during_a_capture() -> Fallible {
    end_our_stream_during_a_capture(|stream| stream.destroy().unwrap())
}

fn end_our_stream_during_a_capture(end: fn(Stream)) -> Fallible {
    let theirs = context()?.to_cudarc()?.new_stream()?;
    let kernels = Kernels::new(&context()?)?;
    let ours = Stream::from_cudarc(&theirs)?;
    let captured = Stream::from_cudarc(&theirs)?;
    let source = DeviceBuffer::from_slice(&ours, &ramp(4))?;
    let mut pinned = PinnedBuffer::zeroed(&ours, 4)?;
    kernels.delay(&ours)?;
    pinned.copy_from(&ours, &source)?;
    while_capturing(&captured, || {
        end(ours);
        assert_fails!(pinned.as_slice(), Error::Capturing { .. });
    });
    assert_eq!(pinned.as_slice()?, ramp(4));
    drop((source, pinned, captured));
    assert_eq!(Arc::strong_count(&theirs), 1);
    Ok(())
}
