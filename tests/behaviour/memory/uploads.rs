//! Copies to and from the host that do not wait.

use crate::harness::prelude::*;
use cuda_interop::kernel::Readback;

tests! {
    []
        an_upload_neither_waits_nor_keeps_the_slice,
        every_upload_of_a_long_run_arrives,
        steady_uploads_allocate_nothing,
        an_upload_takes_any_shape,
        a_capture_refuses_both,
        a_readback_is_polled,
        a_readback_follows_its_source;
    [ENDS_A_BUSY_THREAD]
        threads_share_the_per_thread_streams_memory;
    [StandIn]
        a_stream_that_falls_behind_holds_bounded_memory,
        a_failed_restart_does_not_race;
    [Gpu]
        a_readback_does_not_wait_for_later_work;
}

fn an_upload_neither_waits_nor_keeps_the_slice() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(stream.context())?;
    let mut buffer = DeviceBuffer::<u32>::zeroed(&stream, 16)?;
    // The driver reads pinned memory only when the GPU comes to the copy.
    let mut pinned = PinnedBuffer::from_slice(&stream, &ramp(16))?;
    let slice = pinned.as_mut_slice()?;
    kernels.delay(&stream)?;
    assert_eq!(
        record(|| buffer.upload(&stream, &*slice))?.count("Synchronize"),
        0
    );
    assert!(!stream.is_idle()?);
    slice.fill(0);
    assert_eq!(buffer.to_vec(&stream.context().new_stream()?)?, ramp(16));
    Ok(())
}

/// Uploads `words` to `buffer` in parts of many sizes.
fn upload_in_parts(stream: &Stream, mut buffer: DeviceViewMut<u32>, words: &[u32]) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(3);
    let mut start = 0;
    while start < words.len() {
        let longest = 1 << random.usize(..17);
        let end = words.len().min(start + random.usize(..=longest));
        buffer
            .view_mut()
            .slice(start..end)?
            .upload(stream, &words[start..end])?;
        start = end;
    }
    Ok(())
}

fn every_upload_of_a_long_run_arrives() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(stream.context())?;
    let mut buffer = DeviceBuffer::<u32>::zeroed(&stream, 500_000)?;
    for seed in 0..3 {
        let words = R32UI.noise(buffer.len(), seed);
        kernels.delay(&stream)?;
        upload_in_parts(&stream, buffer.view_mut(), &words)?;
        same_bits(seed, &buffer.to_vec(&stream)?, &words)?;
    }
    Ok(())
}

fn threads_share_the_per_thread_streams_memory() -> Fallible {
    let stream = context()?.per_thread_stream();
    let kernels = Kernels::new(stream.context())?;
    let mut early = DeviceBuffer::<u32>::zeroed(&stream, 16)?;
    let mut late = DeviceBuffer::<u32>::zeroed(&stream, 10_000)?;
    kernels.delay(&stream)?;
    early.upload(&stream, ramp(16))?;
    on_another_thread(|| {
        (0..8).try_for_each(|_| {
            late.upload(&stream, vec![0; 10_000])
                .and(stream.synchronize())
        })
    })?;
    assert_eq!(early.to_vec(&stream)?, ramp(16));
    Ok(())
}

fn steady_uploads_allocate_nothing() -> Fallible {
    let stream = stream()?;
    let mut buffer = DeviceBuffer::<u8>::zeroed(&stream, 4096)?;
    let mut frame = || buffer.upload(&stream, [1; 4096]).and(stream.synchronize());
    frame()?;
    let log = record(|| (0..100).try_for_each(|_| frame()))?;
    assert_eq!([log.count("Alloc"), log.count("Create")], [0, 0]);
    Ok(())
}

/// The stand-in finishes nothing until it is waited for.
fn a_stream_that_falls_behind_holds_bounded_memory() -> Fallible {
    const MIB: usize = 1 << 20;
    let stream = stream()?;
    let mut buffer = DeviceBuffer::<u8>::zeroed(&stream, 8 * MIB)?;
    let data = vec![1; 8 * MIB];
    let mut burst = || record(|| (0..16).try_for_each(|_| buffer.upload(&stream, &data)));
    burst()?;
    let log = burst()?;
    assert_eq!(
        [log.count("Alloc"), log.count("cuEventSynchronize")],
        [0, 4]
    );
    stream.context().synchronize()?;
    // The stand-in counts pinned memory as the device's.
    let context = stream.context();
    let held = context.device().total_memory()? - context.free_memory()?;
    assert_eq!(held, (8 + 64) * MIB);
    Ok(())
}

fn an_upload_takes_any_shape() -> Fallible {
    let stream = stream()?;
    let padded = [1u32, 2, 3, 0, 4, 5, 6, 0];
    let rows = HostView::new(&padded).with_layout(PitchLayout::new([3, 2], [4, 16])?)?;
    let mut array = CudaArray2D::<u32>::zeroed(&stream, [3, 2])?;
    let mut pitched = PitchedBuffer::<u32, 2>::zeroed(&stream, [3, 2])?;
    array.upload(&stream, Flipped(rows))?;
    assert_eq!(array.to_vec(&stream)?, [4, 5, 6, 1, 2, 3]);
    pitched.upload(&stream, ramp(6))?;
    array.view_mut().upload(&stream, &pitched)?;
    assert_eq!(array.to_vec(&stream)?, ramp(6));
    assert_fails!(array.upload(&stream, padded), Error::SizeMismatch { .. });
    DeviceBuffer::<u32>::zeroed(&stream, 0)?.upload(&stream, [])?;
    Ok(())
}

fn a_capture_refuses_both() -> Fallible {
    let stream = stream()?;
    let mut buffer = DeviceBuffer::from_slice(&stream, &[1u32])?;
    let mut readback = Readback::new(&stream, &buffer)?;
    while_capturing(&stream, || {
        assert_fails!(buffer.upload(&stream, [2]), Error::Capturing { .. });
        assert_fails!(readback.restart(&stream, &buffer), Error::Capturing { .. });
    });
    assert_eq!(readback.wait()?, [1]);
    Ok(())
}

fn a_readback_is_polled() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(stream.context())?;
    let mut buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    let mut readback = Readback::new(&stream, &buffer)?;
    assert_eq!(readback.wait()?, ramp(4));
    kernels.delay(&stream)?;
    buffer.fill(&stream, 7)?;
    let log = record(|| {
        readback.restart(&stream, &buffer)?;
        assert_eq!(readback.poll()?, None);
        Ok(())
    })?;
    assert_eq!([log.count("Synchronize"), log.count("Alloc")], [0, 0]);
    stream.synchronize()?;
    assert_eq!(readback.poll()?, Some(&[7; 4][..]));

    let array = CudaArray2D::from_slice(&stream, [3, 2], &ramp(6))?;
    readback.restart(&stream, &array)?;
    assert_eq!(readback.wait()?, ramp(6));
    Ok(())
}

fn a_readback_follows_its_source() -> Fallible {
    let (first, second) = (stream()?, stream()?);
    let mut buffer = DeviceBuffer::<u32>::zeroed(&first, 4)?;
    Kernels::new(first.context())?.delay(&first)?;
    buffer.fill(&first, 7)?;
    let readback = Readback::new(&second, &buffer)?;
    buffer.fill(&first, 8)?;
    drop((buffer, second));
    assert_eq!(readback.wait()?, [7; 4]);
    Ok(())
}

fn a_readback_does_not_wait_for_later_work() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(stream.context())?;
    let buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    let readback = Readback::new(&stream, &buffer)?;
    (0..4).try_for_each(|_| kernels.delay(&stream))?;
    assert_eq!(readback.wait()?, ramp(4));
    assert_eq!(readback.poll()?, Some(&ramp(4)[..]));
    assert!(!stream.is_idle()?);
    Ok(())
}

fn a_failed_restart_does_not_race() -> Fallible {
    let stream = stream()?;
    let buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    let mut readback = Readback::new(&stream, &buffer)?;
    readback.wait()?;
    stand_in()
        .unwrap()
        .fail("cuEventRecord", ErrorCode::OUT_OF_MEMORY);
    assert_fails!(readback.restart(&stream, &buffer), Error::Driver { .. });
    // The copy was queued, and no event follows it.
    let log = record(|| readback.poll().map(drop))?;
    assert_eq!(log.count("cuStreamSynchronize"), 1);
    Ok(())
}
