//! Devices, contexts, streams and events.

use crate::harness::prelude::*;
use std::time::Duration;

tests! {
    []
        a_device_describes_itself,
        the_primary_context_is_one,
        every_kind_of_stream_works,
        events_mark_and_time_work,
        a_stream_waits_for_an_event,
        borrowed_handles_are_never_destroyed,
        the_current_context_is_left_alone,
        any_thread_may_call,
        objects_of_two_contexts_do_not_mix,
        a_capture_is_not_spoiled,
        the_last_drop_of_a_context_races_with_a_lookup;
    [Gpu]
        timing_covers_the_kernel;
    [StandIn]
        objects_keep_their_context_alive;
}

fn a_device_describes_itself() -> Fallible {
    let all = Device::all()?;
    assert_eq!(Device::get(0)?, all[0]);
    assert_fails!(Device::get(all.len()), Error::NoSuchDevice { count, .. } if *count == all.len());
    assert!(!all[0].name()?.is_empty());
    assert_ne!(all[0].uuid()?, [0; 16]);
    assert!(all[0].compute_capability()? >= (3, 0));
    assert!((1..=all[0].total_memory()?).contains(&context()?.free_memory()?));
    assert!(driver_version()? >= (11, 4));
    Ok(())
}

fn the_primary_context_is_one() -> Fallible {
    let first = context()?;
    let second = context()?;
    assert_eq!(first, second);
    first.destroy()?;
    assert_eq!(second.device(), Device::get(0)?);
    Ok(second.synchronize()?)
}

fn every_kind_of_stream_works() -> Fallible {
    let context = context()?;
    for stream in [
        context.new_stream()?,
        context.default_stream(),
        context.per_thread_stream(),
    ] {
        assert_eq!(
            DeviceBuffer::from_slice(&stream, &ramp(9))?.to_vec(&stream)?,
            ramp(9)
        );
        stream.synchronize()?;
        assert!(stream.is_idle()?);
        stream.destroy()?;
    }
    Ok(())
}

fn events_mark_and_time_work() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(stream.context())?;
    let start = stream.record_event()?;
    let end = stream.record_event()?;
    kernels.delay(&stream)?;
    end.record(&stream)?;
    assert!(!end.is_complete()? && !stream.is_idle()?);
    assert!(end.elapsed_since(&start)? > Duration::ZERO);
    assert!(end.is_complete()?);
    assert_eq!(start.elapsed_since(&end)?, Duration::ZERO);
    Ok(end.destroy()?)
}

fn timing_covers_the_kernel() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(stream.context())?;
    let start = stream.record_event()?;
    kernels.delay(&stream)?;
    // The kernel spins for 50 ms by the GPU's own clock. The bounds only catch a wrong unit.
    let elapsed = stream.record_event()?.elapsed_since(&start)?;
    assert!(
        (Duration::from_millis(40)..Duration::from_secs(40)).contains(&elapsed),
        "{elapsed:?}"
    );
    Ok(())
}

fn a_stream_waits_for_an_event() -> Fallible {
    let first = stream()?;
    let second = stream()?;
    let kernels = Kernels::new(first.context())?;
    kernels.delay(&first)?;
    let event = first.record_event()?;
    second.wait_for(&event)?;
    second.record_event()?.synchronize()?;
    assert!(event.is_complete()?);
    Ok(())
}

fn borrowed_handles_are_never_destroyed() -> Fallible {
    let foreign = Foreign::new();
    let event = stream()?.record_event()?;
    let primary = context()?;
    let log = record(|| {
        // SAFETY: `foreign` outlives this closure.
        let stream = unsafe { foreign.lend()? };
        assert_eq!(
            (stream.context().as_raw().cast(), stream.as_raw().cast()),
            (foreign.context, foreign.stream)
        );
        assert_eq!(
            DeviceBuffer::from_slice(&stream, &ramp(5))?.to_vec(&stream)?,
            ramp(5)
        );
        let context = stream.context().clone();
        stream.destroy()?;
        context.destroy()?;
        // SAFETY: `event` is of this context, and outlives this closure.
        unsafe { Event::borrow_raw(&primary, event.as_raw()) }.destroy()
    })?;
    // The crate creates and destroys a stream of its own, on which it frees memory.
    assert_eq!(log.count("StreamDestroy"), log.count("StreamCreate"));
    assert_eq!((log.count("CtxDestroy"), log.count("CtxRelease")), (0, 0));
    event.synchronize()?;
    // SAFETY: null is refused before it is used.
    let borrowed = unsafe { Context::borrow_raw(std::ptr::null_mut()) };
    assert_fails!(borrowed, Error::InvalidArgument { .. });
    Ok(())
}

fn the_current_context_is_left_alone() -> Fallible {
    let work = || -> Fallible {
        let stream = stream()?;
        let before = current_context();
        assert_eq!(
            DeviceBuffer::from_slice(&stream, &ramp(5))?.to_vec(&stream)?,
            ramp(5)
        );
        assert_fails!(
            stream.context().load_ptx(PTX)?.function("absent"),
            Error::NoSuchKernel { .. }
        );
        assert_eq!(current_context(), before);
        Ok(())
    };
    work()?;
    assert!(current_context().is_null());
    let foreign = Foreign::new();
    work()?;
    assert_eq!(current_context(), foreign.context);
    Ok(())
}

fn any_thread_may_call() -> Fallible {
    let stream = on_another_thread(stream)?;
    let buffer = on_another_thread(|| DeviceBuffer::from_slice(&stream, &ramp(100)))?;
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                assert_eq!(
                    buffer
                        .to_vec(&stream.context().new_stream().unwrap())
                        .unwrap(),
                    ramp(100)
                )
            });
        }
    });
    on_another_thread(move || drop((stream, buffer)));
    Ok(())
}

fn objects_of_two_contexts_do_not_mix() -> Fallible {
    let foreign = Foreign::new();
    let ours = stream()?;
    // SAFETY: `foreign` is declared first, so it drops last.
    let theirs = unsafe { foreign.lend()? };
    let mut buffer = DeviceBuffer::<u32>::zeroed(&ours, 4)?;
    assert_fails!(buffer.fill(&theirs, 1), Error::WrongContext { .. });
    assert_fails!(buffer.to_vec(&theirs), Error::WrongContext { .. });
    assert_fails!(
        Kernels::new(ours.context())?.delay(&theirs),
        Error::WrongContext { .. }
    );
    assert_fails!(
        ours.record_event()?.record(&theirs),
        Error::WrongContext { .. }
    );
    // SAFETY: the stream is alive.
    let borrowed = unsafe { Stream::borrow_raw(ours.context(), theirs.as_raw()) };
    assert_fails!(borrowed, Error::WrongContext { .. });
    Ok(())
}

fn a_capture_is_not_spoiled() -> Fallible {
    let stream = stream()?;
    let buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    while_capturing(&stream, || {
        assert_fails!(stream.synchronize(), Error::Capturing { .. });
        assert_fails!(stream.is_idle(), Error::Capturing { .. });
        assert_fails!(buffer.to_vec(&stream), Error::Capturing { .. });
        drop(buffer);
    });
    Ok(())
}

fn objects_keep_their_context_alive() -> Fallible {
    let driver = stand_in().unwrap();
    let buffer = DeviceBuffer::<u8>::zeroed(&stream()?, 1)?;
    assert_eq!((driver.live("context"), driver.live("stream")), (1, 0));
    drop(buffer);
    assert_eq!(driver.live("context"), 0);
    Ok(())
}

fn the_last_drop_of_a_context_races_with_a_lookup() -> Fallible {
    let churn = || {
        (0..100).try_for_each(|round| {
            let stream = stream()?;
            let buffer = DeviceBuffer::from_slice(&stream, &[round])?;
            buffer
                .to_vec(&context()?.default_stream())
                .map(|words| assert_eq!(words, [round]))
        })
    };
    let results = std::thread::scope(|scope| {
        [(); 3]
            .map(|()| scope.spawn(churn))
            .map(|thread| thread.join().unwrap())
    });
    Ok(results.into_iter().collect::<Result<()>>()?)
}
