//! Work that outlives the borrow that queued it.
//!
//! A delay holds one stream back. Without the right wait, a GPU then gives wrong values, and the
//! stand-in a violation.

use crate::harness::prelude::*;

tests! {
    []
        a_drop_neither_stalls_nor_frees_early,
        a_read_follows_a_write_on_another_stream,
        a_write_follows_reads_on_other_streams,
        the_default_stream_is_ordered_too,
        a_dropped_stream_is_still_waited_for,
        pinned_memory_waits_for_a_copy_in,
        pinned_memory_waits_for_a_copy_out,
        a_host_slice_is_done_with_on_return,
        one_stream_records_no_event,
        swapped_views_keep_their_owners;
    [ENDS_A_BUSY_THREAD]
        per_thread_streams_are_told_apart,
        pinned_memory_waits_for_another_thread,
        #[cfg(unix)] a_drop_in_a_thread_local_destructor;
    [StandIn]
        the_work_of_a_lost_stream_is_not_taken_as_ended;
    [Gpu]
        a_kernel_still_reads_dropped_memory,
        launches_are_ordered_across_streams;
    [Gl]
        an_unmap_follows_work_on_another_stream,
        another_stream_follows_the_map,
        a_steady_frame_never_waits;
}

const LEN: usize = 1000;

/// A buffer of zeros, with nothing queued.
fn setup() -> Result<(Stream, Kernels, DeviceBuffer<u32>)> {
    let stream = stream()?;
    let kernels = Kernels::new(stream.context())?;
    let buffer = DeviceBuffer::zeroed(&stream, LEN)?;
    stream.synchronize()?;
    Ok((stream, kernels, buffer))
}

fn fill_late(
    kernels: &Kernels,
    stream: &Stream,
    buffer: &mut DeviceBuffer<u32>,
    value: u32,
) -> Result<()> {
    kernels.delay(stream)?;
    buffer.fill(stream, value)
}

fn a_drop_neither_stalls_nor_frees_early() -> Fallible {
    let (stream, kernels, mut buffer) = setup()?;
    let mut pinned = PinnedBuffer::zeroed(&stream, LEN)?;
    let log = record(|| {
        fill_late(&kernels, &stream, &mut buffer, 7)?;
        buffer.copy_to(&stream, &mut pinned)?;
        drop((buffer, pinned));
        Ok(())
    })?;
    assert_eq!((log.count("Synchronize"), log.count("cuMemFree")), (0, 0));
    // Pinned memory is kept for reuse until the whole context is waited for.
    assert_eq!(record(|| stream.synchronize())?.count("cuMemFree"), 1);
    let log = record(|| stream.context().synchronize())?;
    assert_eq!(log.count("cuMemFreeHost"), 1);
    Ok(())
}

fn a_kernel_still_reads_dropped_memory() -> Fallible {
    let (first, kernels, mut target) = setup()?;
    let source = DeviceBuffer::from_slice(&first, &ramp(LEN))?;
    kernels.delay(&first)?;
    kernels.scale(&first, target.view_mut(), source.view(), 1)?;
    drop(source);
    let _would_reuse_it = DeviceBuffer::<u32>::zeroed(&stream()?, LEN)?;
    assert_eq!(target.to_vec(&first)?, ramp(LEN));
    Ok(())
}

fn a_read_follows_a_write_on_another_stream() -> Fallible {
    let (first, kernels, mut buffer) = setup()?;
    let second = stream()?;
    for value in [7, 8] {
        fill_late(&kernels, &first, &mut buffer, value)?;
        assert_eq!(buffer.to_vec(&second)?, [value; LEN]);
    }
    Ok(())
}

fn a_write_follows_reads_on_other_streams() -> Fallible {
    let (writer, kernels, mut buffer) = setup()?;
    // More readers than the crate tracks one by one.
    let readers = (0..20).map(|_| Ok((stream()?, DeviceBuffer::from_slice(&writer, &ramp(LEN))?)));
    let mut readers = readers.collect::<Result<Vec<_>>>()?;
    kernels.delay(&readers[0].0)?;
    readers
        .iter_mut()
        .try_for_each(|(stream, copy)| copy.copy_from(stream, &buffer))?;
    buffer.fill(&writer, 7)?;
    for (stream, copy) in &readers {
        assert_eq!(copy.to_vec(stream)?, [0; LEN]);
    }
    Ok(())
}

fn launches_are_ordered_across_streams() -> Fallible {
    let (first, kernels, mut a) = setup()?;
    let second = stream()?;
    let mut b = DeviceBuffer::from_slice(&first, &ramp(LEN))?;
    kernels.delay(&first)?;
    kernels.scale(&first, a.view_mut(), b.view(), 2)?;
    kernels.scale(&second, b.view_mut(), a.view(), 3)?;
    assert_eq!(
        b.to_vec(&first)?,
        ramp(LEN).iter().map(|value| value * 6).collect::<Vec<_>>()
    );
    Ok(())
}

fn the_default_stream_is_ordered_too() -> Fallible {
    let (stream, kernels, mut buffer) = setup()?;
    let default = stream.context().default_stream();
    for (writer, reader, value) in [(&stream, &default, 7), (&default, &stream, 8)] {
        fill_late(&kernels, writer, &mut buffer, value)?;
        assert_eq!(buffer.to_vec(reader)?, [value; LEN]);
    }
    Ok(())
}

fn per_thread_streams_are_told_apart() -> Fallible {
    let (stream, kernels, mut buffer) = setup()?;
    let per_thread = stream.context().per_thread_stream();
    fill_late(&kernels, &per_thread, &mut buffer, 7)?;
    assert_eq!(on_another_thread(|| buffer.to_vec(&per_thread))?, [7; LEN]);
    // From here on, the writing thread has exited before the read.
    for (reader, value) in [(&per_thread, 8), (&stream, 9)] {
        on_another_thread(|| fill_late(&kernels, &per_thread, &mut buffer, value))?;
        assert_eq!(buffer.to_vec(reader)?, [value; LEN]);
    }
    Ok(())
}

fn a_dropped_stream_is_still_waited_for() -> Fallible {
    let (first, kernels, mut buffer) = setup()?;
    fill_late(&kernels, &first, &mut buffer, 7)?;
    assert_eq!(record(|| first.destroy())?.count("Synchronize"), 0);
    // It may well get the old one's handle.
    assert_eq!(buffer.to_vec(&stream()?)?, [7; LEN]);
    Ok(())
}

/// The stream is dropped while every call fails, so neither an event nor a wait follows its work.
fn the_work_of_a_lost_stream_is_not_taken_as_ended() -> Fallible {
    let driver = stand_in().unwrap();
    let (lost, kernels, mut buffer) = setup()?;
    let other = stream()?;
    let mut pinned = PinnedBuffer::zeroed(&lost, LEN)?;
    fill_late(&kernels, &lost, &mut buffer, 7)?;
    buffer.copy_to(&lost, &mut pinned)?;
    let log = record(|| {
        driver.keep_failing("", ErrorCode::UNKNOWN);
        drop(lost);
        driver.cancel_failure();
        assert_fails!(pinned.as_slice(), Error::InvalidArgument { .. });
        assert_fails!(buffer.to_vec(&other), Error::InvalidArgument { .. });
        drop((buffer, pinned));
        Ok(())
    })?;
    assert_eq!(log.count("cuMemFree"), 0);
    other.context().synchronize()?;
    assert_eq!((driver.live("memory"), driver.live("pinned")), (0, 0));
    assert_eq!(driver.take_violations(), [""; 0]);
    // The driver refused to destroy the stream, which the harness would report as a leak.
    drop((kernels, other));
    driver.reset();
    Ok(())
}

fn pinned_memory_waits_for_a_copy_in() -> Fallible {
    let (stream, kernels, mut buffer) = setup()?;
    let mut pinned = PinnedBuffer::zeroed(&stream, LEN)?;
    fill_late(&kernels, &stream, &mut buffer, 7)?;
    assert_eq!(
        record(|| buffer.copy_to(&stream, &mut pinned))?.count("Synchronize"),
        0
    );
    assert_eq!(pinned.as_slice()?, [7; LEN]);
    assert!(stream.is_idle()?);
    Ok(())
}

fn pinned_memory_waits_for_a_copy_out() -> Fallible {
    let (stream, kernels, mut buffer) = setup()?;
    let mut pinned = PinnedBuffer::from_slice(&stream, &ramp(LEN))?;
    kernels.delay(&stream)?;
    buffer.copy_from(&stream, &pinned)?;
    assert_eq!(
        record(|| pinned.as_slice().map(drop))?.count("Synchronize"),
        0
    );
    pinned.as_mut_slice()?.fill(0);
    assert!(stream.is_idle()?);
    assert_eq!(buffer.to_vec(&stream)?, ramp(LEN));
    Ok(())
}

fn pinned_memory_waits_for_another_thread() -> Fallible {
    let (stream, kernels, mut buffer) = setup()?;
    let per_thread = stream.context().per_thread_stream();
    let mut pinned = PinnedBuffer::zeroed(&stream, LEN)?;
    let copied = on_another_thread(|| {
        fill_late(&kernels, &per_thread, &mut buffer, 7)?;
        buffer.copy_to(&per_thread, &mut pinned)?;
        per_thread.record_event()
    })?;
    assert_eq!(pinned.as_slice()?, [7; LEN]);
    // A GPU may reach the event a moment after the copy.
    assert!(stand_in().is_none() || copied.is_complete()?);
    Ok(())
}

fn a_host_slice_is_done_with_on_return() -> Fallible {
    let (stream, kernels, mut buffer) = setup()?;
    // The driver would queue this copy: the slice is ordinary to us, but page-locked.
    let mut pinned = PinnedBuffer::from_slice(&stream, &ramp(LEN))?;
    let slice = pinned.as_mut_slice()?;
    kernels.delay(&stream)?;
    buffer.copy_from(&stream, &*slice)?;
    slice.fill(0);
    assert!(stream.is_idle()?);
    assert_eq!(buffer.to_vec(&stream)?, ramp(LEN));
    Ok(())
}

fn one_stream_records_no_event() -> Fallible {
    let (stream, kernels, mut buffer) = setup()?;
    let log = record(|| {
        let source = DeviceBuffer::from_slice(&stream, &ramp(LEN))?;
        let mut pinned = PinnedBuffer::zeroed(&stream, LEN)?;
        kernels.scale(&stream.clone(), buffer.view_mut(), source.view(), 2)?;
        buffer.copy_to(&stream, &mut pinned)?;
        pinned.as_slice().map(drop)
    })?;
    assert_eq!((log.count("cuLaunchKernel"), log.count("Event")), (1, 0));
    Ok(())
}

fn an_unmap_follows_work_on_another_stream() -> Fallible {
    let gl = GlFixture::new()?;
    let other = stream()?;
    let kernels = Kernels::new(gl.stream.context())?;
    let (name, mut resource) = gl.buffer(&ramp(LEN), Access::ReadWrite)?;
    let mut mapped = resource.map(&gl.stream)?;
    kernels.delay(&other)?;
    mapped.view_mut()?.fill(&other, 7)?;
    mapped.unmap()?;
    assert_eq!(read_buffer::<u32>(name), [7; LEN]);
    Ok(())
}

fn another_stream_follows_the_map() -> Fallible {
    let gl = GlFixture::new()?;
    let other = stream()?;
    let kernels = Kernels::new(gl.stream.context())?;
    let (_, mut resource) = gl.buffer(&ramp(LEN), Access::ReadOnly)?;
    kernels.delay(&gl.stream)?;
    let before_the_map = gl.stream.record_event()?;
    let mapped = resource.map(&gl.stream)?;
    assert_eq!(mapped.view().to_vec(&other)?, ramp(LEN));
    assert!(before_the_map.is_complete()?);
    Ok(())
}

fn a_steady_frame_never_waits() -> Fallible {
    let gl = GlFixture::new()?;
    let kernels = Kernels::new(gl.stream.context())?;
    let source = DeviceBuffer::from_slice(&gl.stream, &ramp(LEN))?;
    let (_, mut resource) = gl.buffer(&ramp(LEN), Access::WriteDiscard)?;
    let log = record(|| {
        (0..3).try_for_each(|_| {
            kernels.scale(
                &gl.stream,
                resource.map(&gl.stream)?.view_mut()?,
                source.view(),
                2,
            )
        })
    })?;
    assert_eq!(
        ["MapResources", "cuLaunchKernel", "UnmapResources"].map(|call| log.count(call)),
        [3; 3]
    );
    assert_eq!(
        ["Synchronize", "Event", "Alloc", "Register"].map(|call| log.count(call)),
        [0; 4]
    );
    Ok(())
}

fn swapped_views_keep_their_owners() -> Fallible {
    let other = stream()?;
    let stream = stream()?;
    let kernels = Kernels::new(&context()?)?;
    let source = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    let mut pinned = PinnedBuffer::<u32>::zeroed(&stream, 4)?;
    let mut plain = [0; 4];
    let mut first = HostViewMut::new(&mut plain);
    let mut second = pinned.view_mut();
    std::mem::swap(&mut first, &mut second);
    kernels.delay(&other)?;
    assert_eq!(
        record(|| first.copy_from(&other, &source))?.count("Synchronize"),
        0
    );
    assert_eq!(
        record(|| second.copy_from(&stream, &source))?.count("Synchronize"),
        1
    );
    assert_eq!((pinned.as_slice()?, plain), (&ramp(4)[..], [1, 2, 3, 4]));
    Ok(())
}

/// On Windows the stand-in loses its own thread-local data first.
#[cfg(unix)]
fn a_drop_in_a_thread_local_destructor() -> Fallible {
    use std::cell::Cell;

    struct Late(
        PinnedBuffer<u32>,
        Stream,
        std::sync::mpsc::Sender<Result<Vec<u32>>>,
    );
    impl Drop for Late {
        fn drop(&mut self) {
            _ = self.2.send(
                self.0
                    .as_slice()
                    .map(Vec::from)
                    .and_then(|words| self.1.synchronize().map(|()| words)),
            );
        }
    }
    thread_local!(static KEPT: Cell<Option<Late>> = const { Cell::new(None) });

    let stream = context()?.per_thread_stream();
    let (sender, receiver) = std::sync::mpsc::channel();
    let thread = std::thread::spawn(move || {
        let mut pinned = PinnedBuffer::zeroed(&stream, 4)?;
        let source = DeviceBuffer::from_slice(&stream, &ramp(4))?;
        Kernels::new(stream.context())?.delay(&stream)?;
        pinned
            .copy_from(&stream, &source)
            .map(|()| KEPT.set(Some(Late(pinned, stream, sender))))
    });
    thread.join().unwrap()?;
    assert_eq!(receiver.recv()??, ramp(4));
    Ok(())
}
