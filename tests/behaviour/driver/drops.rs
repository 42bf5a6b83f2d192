//! A drop or an allocation waits for no unrelated work, spoils no capture, and frees in good time.

use crate::harness::prelude::*;

tests! {
    []
        no_drop_waits_for_another_library,
        no_drop_spoils_another_librarys_capture,
        memory_is_freed_when_its_own_work_has_ended,
        memory_dropped_during_its_streams_capture_is_freed_afterwards,
        a_reused_block_is_zeroed_again,
        a_block_in_use_is_not_reused,
        escaped_memory_outlives_work_on_any_stream,
        closing_the_context_waits_only_for_our_own_work;
    [Gl]
        no_resource_drop_spoils_another_librarys_capture;
    [StandIn]
        memory_in_use_is_bounded,
        a_small_allocation_does_not_wait_for_large_drops,
        escaped_memory_is_bounded_without_a_wait_for_the_context,
        spares_are_bounded,
        blocks_too_large_to_keep_are_bounded,
        dropped_memory_makes_room_for_an_allocation;
}

const LEN: usize = 1024;
const MIB: usize = 1 << 20;

/// Allocates, uses and drops one of everything.
fn drop_one_of_each(stream: &Stream) -> Result<()> {
    let mut buffer = DeviceBuffer::<u32>::zeroed(stream, LEN)?;
    let mut pinned = PinnedBuffer::zeroed(stream, LEN)?;
    buffer.copy_from(stream, &pinned)?;
    pinned.as_mut_slice()?.fill(1);
    PitchedBuffer::<u32, 2>::zeroed(stream, [5, 3])?;
    CudaArray2D::<u32>::zeroed(stream, [4, 4])?.texture(&Sampler::new())?;
    MipmappedArray::<u32, 2>::new(stream, [4, 4], ArrayKind::Plain, ImageUse::empty(), 2)?;
    DeviceBuffer::<u32>::zeroed(stream, LEN)?.as_ptr();
    Ok(())
}

fn no_drop_waits_for_another_library() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(stream.context())?;
    let module = stream.context().load_ptx(PTX)?;
    // The driver loads its own kernels at their first use, and waits for the context then.
    drop_one_of_each(&stream)?;
    let theirs = UnknownStream::new(stream.context());
    theirs.with(|theirs| (0..10).try_for_each(|_| kernels.delay(theirs)))?;
    for _ in 0..3 {
        drop_one_of_each(&stream)?;
        stream.synchronize()?;
    }
    drop(module);
    assert!(!theirs.with(Stream::is_idle)?);
    Ok(())
}

fn no_drop_spoils_another_librarys_capture() -> Fallible {
    let stream = stream()?;
    let module = stream.context().load_ptx(PTX)?;
    drop_one_of_each(&stream)?;
    stream.context().synchronize()?;
    let theirs = UnknownStream::new(stream.context());
    theirs.while_capturing(|| {
        // There are enough texture objects among these for a whole batch to be released.
        for _ in 0..150 {
            drop_one_of_each(&stream).unwrap();
        }
        drop(module);
        on_another_thread(|| drop_one_of_each(&stream)).unwrap();
        let buffer = DeviceBuffer::from_slice(&stream, &ramp(4)).unwrap();
        assert_eq!(buffer.to_vec(&stream).unwrap(), ramp(4));
        stream.synchronize().unwrap();
    });
    Ok(())
}

fn no_resource_drop_spoils_another_librarys_capture() -> Fallible {
    let gl = GlFixture::new()?;
    let (name, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    resource.map(&gl.stream)?.view_mut()?.fill(&gl.stream, 7)?;
    UnknownStream::new(gl.stream.context()).while_capturing(|| drop(resource));
    assert_eq!(read_buffer::<u32>(name), [7; 4]);
    Ok(())
}

fn memory_is_freed_when_its_own_work_has_ended() -> Fallible {
    let first = stream()?;
    let second = stream()?;
    let kernels = Kernels::new(first.context())?;
    let source = DeviceBuffer::from_slice(&first, &ramp(LEN))?;
    let mut copies = [
        DeviceBuffer::zeroed(&first, LEN)?,
        DeviceBuffer::zeroed(&first, LEN)?,
    ];
    first.synchronize()?;
    kernels.delay(&first)?;
    copies[0].copy_from(&first, &source)?;
    (0..4).try_for_each(|_| kernels.delay(&second))?;
    copies[1].copy_from(&second, &source)?;
    let log = record(|| {
        drop(source);
        first.synchronize()
    })?;
    assert_eq!(log.count("cuMemFree"), 0);
    assert_eq!(record(|| second.synchronize())?.count("cuMemFree"), 1);
    assert_eq!(copies[1].to_vec(&first)?, ramp(LEN));
    let log = record(|| {
        drop(copies);
        Ok(())
    })?;
    assert_eq!(
        (log.count("cuMemFree"), log.count("cuCtxSynchronize")),
        (2, 0)
    );
    Ok(())
}

fn memory_dropped_during_its_streams_capture_is_freed_afterwards() -> Fallible {
    let stream = stream()?;
    let buffer = DeviceBuffer::<u32>::zeroed(&stream, LEN)?;
    let log = record(|| {
        while_capturing(&stream, || drop(buffer));
        Ok(())
    })?;
    assert_eq!((log.count("cuMemFree"), log.count("cuEventRecord")), (0, 0));
    assert_eq!(record(|| stream.synchronize())?.count("cuMemFree"), 1);
    Ok(())
}

fn a_reused_block_is_zeroed_again() -> Fallible {
    let stream = stream()?;
    PinnedBuffer::from_slice(&stream, &ramp(LEN))?;
    CudaArray2D::from_slice(&stream, [4, 3], &ramp(12))?;
    stream.synchronize()?;
    let log = record(|| {
        assert_eq!(
            PinnedBuffer::<u32>::zeroed(&stream, LEN - 1)?.as_slice()?,
            [0; LEN - 1]
        );
        assert_eq!(
            CudaArray2D::<u32>::zeroed(&stream, [4, 3])?.to_vec(&stream)?,
            [0; 12]
        );
        Ok(())
    })?;
    assert_eq!(
        (log.count("cuMemHostAlloc"), log.count("cuArray3DCreate")),
        (0, 0)
    );
    let log = record(|| CudaArray2D::<f32>::zeroed(&stream, [4, 3]).map(drop))?;
    assert_eq!(log.count("cuArray3DCreate"), 1);
    Ok(())
}

fn a_block_in_use_is_not_reused() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(stream.context())?;
    let mut target = DeviceBuffer::zeroed(&stream, LEN)?;
    let source = PinnedBuffer::from_slice(&stream, &ramp(LEN))?;

    kernels.delay(&stream)?;
    target.copy_from(&stream, &source)?;
    drop(source);
    let log = record(|| PinnedBuffer::<u32>::zeroed(&stream, LEN).map(drop))?;
    assert_eq!(log.count("cuMemHostAlloc"), 1);
    assert_eq!(target.to_vec(&stream)?, ramp(LEN));
    Ok(())
}

fn escaped_memory_outlives_work_on_any_stream() -> Fallible {
    let stream = stream()?;
    let sampler = Sampler::new();
    let buffer = || DeviceBuffer::<u32>::zeroed(&stream, LEN);
    let array = || CudaArray2D::<u32>::zeroed(&stream, [4, 4]);
    let levels =
        || MipmappedArray::<u32, 2>::new(&stream, [4, 4], ArrayKind::Plain, ImageUse::empty(), 2);
    let log = record(|| {
        buffer()?.as_ptr();
        buffer()?.slice(1..)?.as_ptr();
        buffer()?.view_mut().as_ptr();
        ResourceDesc::linear(buffer()?.view())?.as_raw();
        for _ in 0..2 {
            PinnedBuffer::<u32>::zeroed(&stream, LEN)?.as_slice()?;
            PinnedBuffer::<u32>::zeroed(&stream, LEN)?.as_mut_slice()?;
        }
        PitchedBuffer::<u32, 2>::zeroed(&stream, [5, 3])?.as_ptr();
        let escapes: [&dyn Fn() -> Result<()>; 7] = [
            &|| Ok(_ = array()?.as_raw()),
            &|| Ok(_ = array()?.view_mut().as_raw()),
            &|| Ok(_ = array()?.texture(&sampler)?.as_raw()),
            &|| Ok(_ = array()?.surface()?.as_raw()),
            &|| Ok(_ = levels()?.as_raw()),
            &|| Ok(_ = levels()?.view().as_raw()),
            &|| Ok(_ = levels()?.level(1)?.as_raw()),
        ];
        for escape in escapes.iter().chain(&escapes) {
            escape()?;
            stream.synchronize()?;
        }
        Ok(())
    })?;
    let counts = [
        "cuMemFree",
        "cuMemHostAlloc",
        "cuArray3DCreate",
        "cuMipmappedArrayCreate",
    ];
    assert_eq!(counts.map(|call| log.count(call)), [0, 4, 8, 6]);
    let log = record(|| stream.context().synchronize())?;
    assert_eq!((log.count("cuMemFree"), log.count("ArrayDestroy")), (9, 14));
    Ok(())
}

fn closing_the_context_waits_only_for_our_own_work() -> Fallible {
    let log = record(|| DeviceBuffer::<u32>::zeroed(&stream()?, LEN).map(drop))?;
    assert_eq!(
        (log.count("cuMemFree"), log.count("cuCtxSynchronize")),
        (1, 0)
    );
    Ok(())
}

/// On the stand-in, a stream stays busy until it is waited for.
fn memory_in_use_is_bounded() -> Fallible {
    let driver = stand_in().unwrap();
    for (bytes, count, most) in [(1, 2200, 2050), (64 * MIB, 12, 10)] {
        let stream = stream()?;
        let log = record(|| {
            for _ in 0..count {
                drop(DeviceBuffer::<u8>::zeroed(&stream, bytes)?);
                assert!(driver.live("memory") <= most);
            }
            stream.synchronize()
        })?;
        assert_eq!(
            (driver.live("memory"), log.count("cuCtxSynchronize")),
            (0, 0)
        );
    }
    Ok(())
}

fn a_small_allocation_does_not_wait_for_large_drops() -> Fallible {
    let stream = stream()?;
    let large = (0..4).map(|_| DeviceBuffer::<u8>::zeroed(&stream, 200 * MIB));
    drop(large.collect::<Result<Vec<_>>>()?);
    let log = record(|| DeviceBuffer::<u8>::zeroed(&stream, LEN).map(drop))?;
    assert_eq!(log.count("Synchronize"), 0);
    Ok(())
}

fn escaped_memory_is_bounded_without_a_wait_for_the_context() -> Fallible {
    let stream = stream()?;
    let driver = stand_in().unwrap();
    let log = record(|| {
        for _ in 0..12 {
            DeviceBuffer::<u8>::zeroed(&stream, 64 * MIB)?.as_ptr();
            stream.synchronize()?;
            assert!(driver.live("memory") <= 2);
        }
        Ok(())
    })?;
    assert_eq!(log.count("cuCtxSynchronize"), 0);
    Ok(())
}

fn spares_are_bounded() -> Fallible {
    let stream = stream()?;
    let driver = stand_in().unwrap();
    for extra in 1..=10 {
        PinnedBuffer::<u8>::zeroed(&stream, 64 * MIB + extra)?;
        assert!(driver.live("pinned") <= 7);
    }
    Ok(())
}

fn blocks_too_large_to_keep_are_bounded() -> Fallible {
    let stream = stream()?;
    let driver = stand_in().unwrap();
    let mut target = DeviceBuffer::<u8>::zeroed(&stream, 1)?;
    for _ in 0..5 {
        let source = PinnedBuffer::<u8>::zeroed(&stream, 257 * MIB)?;
        target.copy_from(&stream, source.view().slice(..1)?)?;
        drop(source);
        stream.record_event()?.synchronize()?;
        assert!(driver.live("pinned") <= 2);
    }
    Ok(())
}

fn dropped_memory_makes_room_for_an_allocation() -> Fallible {
    let stream = stream()?;
    let driver = stand_in().unwrap();
    drop_one_of_each(&stream.context().new_stream()?)?;
    driver.fail("cuMemAlloc_v2", ErrorCode::OUT_OF_MEMORY);
    let _buffer = DeviceBuffer::<u8>::zeroed(&stream, 1)?;
    assert_eq!((driver.live("memory"), driver.live("pinned")), (1, 0));
    Ok(())
}
