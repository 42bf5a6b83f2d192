//! Buffers, views, copies and fills.

use crate::harness::prelude::*;
use bytemuck::Pod;
use std::fmt::Debug;
use std::ops::Bound;

tests! {
    []
        new_memory_is_zeroed,
        data_survives_every_kind_of_copy,
        slices_touch_only_their_range,
        fills_take_any_element,
        views_split_and_cast,
        a_region_is_copied_and_filled,
        length_zero_works,
        bad_ranges_are_refused,
        sizes_must_match,
        overflow_is_refused,
        running_out_of_memory_is_survivable,
        destroy_frees_at_once;
}

fn new_memory_is_zeroed() -> Fallible {
    let stream = stream()?;
    // The driver is likely to hand the same memory out again.
    DeviceBuffer::from_slice(&stream, &ramp(1001))?.destroy()?;
    PinnedBuffer::from_slice(&stream, &ramp(1001))?.destroy()?;
    assert_eq!(
        DeviceBuffer::<u32>::zeroed(&stream, 1001)?.to_vec(&stream)?,
        [0; 1001]
    );
    assert_eq!(
        PinnedBuffer::<u32>::zeroed(&stream, 1001)?.as_slice()?,
        [0; 1001]
    );
    Ok(())
}

fn data_survives_every_kind_of_copy() -> Fallible {
    let stream = stream()?;
    let data = ramp(1001);
    let first = DeviceBuffer::from_slice(&stream, &data)?;
    let mut second = DeviceBuffer::zeroed(&stream, 1001)?;
    let mut third = DeviceBuffer::zeroed(&stream, 1001)?;
    let mut pinned = PinnedBuffer::zeroed(&stream, 1001)?;
    second.copy_from(&stream, &first)?;
    second.copy_to(&stream, &mut pinned)?;
    third.copy_from(&stream, &pinned)?;
    let mut result = [0; 1001];
    third.copy_to(&stream, &mut result[..])?;
    assert_eq!(result[..], data);
    assert_eq!(pinned.to_vec(&stream)?, data);
    Ok(())
}

fn slices_touch_only_their_range() -> Fallible {
    let stream = stream()?;
    let mut buffer = DeviceBuffer::from_slice(&stream, &ramp(8))?;
    buffer.slice_mut(1..3)?.copy_from(&stream, [20, 30])?;
    buffer.slice_mut(4..)?.slice(1..=2)?.fill(&stream, 0)?;
    assert_eq!(buffer.to_vec(&stream)?, [1, 20, 30, 4, 5, 0, 0, 8]);
    assert_eq!(buffer.slice(2..4)?.to_vec(&stream)?, [30, 4]);
    assert_eq!(buffer.slice(2..)?.as_ptr(), buffer.as_ptr() + 8);
    Ok(())
}

fn fills_take_any_element() -> Fallible {
    fn check<T: Pod + PartialEq + Debug>(stream: &Stream, value: T) -> Fallible {
        for len in [1, 2, 37] {
            let mut buffer = DeviceBuffer::zeroed(stream, len + 2)?;
            buffer.slice_mut(1..=len)?.fill(stream, value)?;
            assert_eq!(
                buffer.to_vec(stream)?,
                [vec![T::zeroed()], vec![value; len], vec![T::zeroed()]].concat()
            );
        }
        Ok(())
    }
    let stream = stream()?;
    check(&stream, 7u8)?;
    check(&stream, 0x0102u16)?;
    check(&stream, [1u8, 2, 3])?;
    check(&stream, 1.5f32)?;
    check(&stream, -1.5f64)?;
    check(&stream, [9u32; 3])?;
    check(&stream, [1f32, 2.0, 3.0, 4.0])
}

fn views_split_and_cast() -> Fallible {
    let stream = stream()?;
    let mut buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    let (front, mut back) = buffer.view_mut().split_at(0, 2)?;
    back.copy_from(&stream, &front)?;
    assert_eq!(
        buffer.view().cast::<[u32; 2]>()?.to_vec(&stream)?,
        [[1, 2]; 2]
    );
    assert_fails!(buffer.view().cast::<[u32; 3]>(), Error::ElementSize { .. });
    assert_fails!(buffer.slice(1..3)?.cast::<u64>(), Error::Misaligned { .. });
    Ok(())
}

fn a_region_is_copied_and_filled() -> Fallible {
    let stream = stream()?;
    let mut buffer = DeviceBuffer::from_slice(&stream, &ramp(12))?;
    let mut corner = buffer
        .view_mut()
        .reshape([4, 3])?
        .with_roi(Region::new([1, 1], [2, 2]))?;
    assert_eq!(corner.to_vec(&stream)?, [6, 7, 10, 11]);
    corner.fill(&stream, 0)?;
    assert_eq!(
        buffer.to_vec(&stream)?,
        [1, 2, 3, 4, 5, 0, 0, 8, 9, 0, 0, 12]
    );
    Ok(())
}

fn length_zero_works() -> Fallible {
    let stream = stream()?;
    let mut device = DeviceBuffer::<u32>::from_slice(&stream, &[])?;
    let mut pinned = PinnedBuffer::zeroed(&stream, 0)?;
    device.fill(&stream, 1)?;
    device.copy_to(&stream, &mut pinned)?;
    assert!(
        device.is_empty()
            && device.to_vec(&stream)?.is_empty()
            && pinned.as_mut_slice()?.is_empty()
    );
    assert!(
        DeviceBuffer::<u32>::zeroed(&stream, 4)?
            .slice(4..)?
            .to_vec(&stream)?
            .is_empty()
    );
    Ok(device.destroy()?)
}

fn bad_ranges_are_refused() -> Fallible {
    let buffer = DeviceBuffer::<u32>::zeroed(&stream()?, 4)?;
    assert_fails!(buffer.slice(..5), Error::OutOfBounds { .. });
    assert_fails!(buffer.slice(5..), Error::OutOfBounds { .. });
    assert_fails!(buffer.slice(..=usize::MAX), Error::OutOfBounds { .. });
    assert_fails!(
        buffer.slice((Bound::Included(3), Bound::Excluded(2))),
        Error::OutOfBounds { .. }
    );
    assert_fails!(buffer.slice(..2)?.slice(..3), Error::OutOfBounds { .. });
    Ok(())
}

fn sizes_must_match() -> Fallible {
    let stream = stream()?;
    let mut buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    assert_fails!(
        buffer.copy_from(&stream, [0; 5]),
        Error::SizeMismatch { .. }
    );
    assert_fails!(
        buffer.copy_from(&stream, [0; 3]),
        Error::SizeMismatch { .. }
    );
    assert_fails!(
        buffer.copy_to(&stream, &mut [0; 3][..]),
        Error::SizeMismatch { .. }
    );
    assert_eq!(buffer.to_vec(&stream)?, ramp(4));
    Ok(())
}

fn overflow_is_refused() -> Fallible {
    let stream = stream()?;
    // Wraps round to 4 bytes.
    let len = usize::MAX / 4 + 2;
    assert_fails!(
        DeviceBuffer::<u32>::zeroed(&stream, len),
        Error::TooLarge { .. }
    );
    assert_fails!(
        PinnedBuffer::<u32>::zeroed(&stream, len),
        Error::TooLarge { .. }
    );
    Ok(())
}

fn running_out_of_memory_is_survivable() -> Fallible {
    let stream = stream()?;
    let too_much =
        DeviceBuffer::<u8>::zeroed(&stream, stream.context().device().total_memory()? * 2);
    assert_fails!(
        too_much,
        Error::Driver {
            code: ErrorCode::OUT_OF_MEMORY,
            ..
        }
    );
    assert_eq!(
        DeviceBuffer::from_slice(&stream, &ramp(4))?.to_vec(&stream)?,
        ramp(4)
    );
    Ok(())
}

fn destroy_frees_at_once() -> Fallible {
    let stream = stream()?;
    let device = DeviceBuffer::<u8>::zeroed(&stream, 1)?;
    let pinned = PinnedBuffer::<u8>::zeroed(&stream, 1)?;
    assert_eq!(record(|| device.destroy())?.count("cuMemFree_v2"), 1);
    assert_eq!(record(|| pinned.destroy())?.count("cuMemFreeHost"), 1);
    Ok(())
}
