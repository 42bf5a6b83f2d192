//! Turns a copy into driver calls.

use super::{ArrayPlace, CopyRegion, Space};
use crate::driver::{Intent, Stream};
use crate::error::Result;
use crate::sys::{self, Blank, CUDA_MEMCPY3D, CUarray};
use std::ptr::with_exposed_provenance_mut;

/// The driver's copies take no larger pitch.
const MAX_PITCH: usize = i32::MAX as usize;

/// Copies between two sides of one element type. `target` comes from an exclusive borrow.
pub(crate) fn copy(stream: &Stream, target: CopyRegion<'_>, source: CopyRegion<'_>) -> Result<()> {
    let (target, source) = target.match_with(source)?;
    if target.len() == 0 {
        return Ok(());
    }
    if target.is_on_host() && source.is_on_host() {
        return copy_on_host(&target, &source);
    }
    if source.flipped && source.size[1] > 1 {
        return super::flip::copy_flipped(
            stream,
            target,
            CopyRegion {
                flipped: false,
                ..source
            },
        );
    }
    let _current = stream.context().make_current()?;
    let borrows_host_slice = target.tracked.is_none() || source.tracked.is_none();
    if borrows_host_slice {
        stream.refuse_capture("copy to or from a host slice")?;
    }
    let memory_uses = [target.use_for(Intent::Write), source.use_for(Intent::Read)]
        .into_iter()
        .flatten();
    stream.submit(memory_uses, || {
        // SAFETY: the sizes match. Owned memory is tracked by `submit`; a host slice is waited for
        // below.
        let queued = unsafe { enqueue(stream, &target, &source) };
        if borrows_host_slice {
            queued.and(stream.wait_on_host())
        } else {
            queued
        }
    })
}

fn copy_on_host(target: &CopyRegion<'_>, source: &CopyRegion<'_>) -> Result<()> {
    for memory_use in [target.use_for(Intent::Write), source.use_for(Intent::Read)]
        .into_iter()
        .flatten()
    {
        memory_use.tracker.wait_on_host(memory_use.intent)?;
    }
    let [_, height, depth] = target.size;
    for (y, z) in (0..depth).flat_map(|z| (0..height).map(move |y| (y, z))) {
        let row = |side: &CopyRegion<'_>, y| {
            with_exposed_provenance_mut::<u8>(side.address_of([0, y, z]) as usize)
        };
        let source_y = if source.flipped { height - 1 - y } else { y };
        // SAFETY: both rows are borrowed host memory that the GPU has finished with; the target's
        // borrow is exclusive.
        unsafe {
            row(target, y).copy_from_nonoverlapping(row(source, source_y), target.row_bytes())
        };
    }
    Ok(())
}

/// Queues a copy with no ordering. The context must be current.
///
/// # Safety
/// The sides have one non-empty size, do not overlap, are not both on the host, and stay valid
/// until the copy ends.
pub(crate) unsafe fn enqueue(
    stream: &Stream,
    target: &CopyRegion<'_>,
    source: &CopyRegion<'_>,
) -> Result<()> {
    let host = |side: &CopyRegion<'_>| with_exposed_provenance_mut(side.address as usize);
    if target.is_contiguous() && source.is_contiguous() {
        let (bytes, raw) = (target.len() * target.strides[0], stream.as_raw());
        // SAFETY: each side is one run of `bytes`, in the memory that the call expects.
        return unsafe {
            match (target.space, source.space) {
                (Space::Host, _) => {
                    sys::cuMemcpyDtoHAsync_v2(host(target), source.address, bytes, raw)
                }
                (_, Space::Host) => {
                    sys::cuMemcpyHtoDAsync_v2(target.address, host(source), bytes, raw)
                }
                _ => sys::cuMemcpyDtoDAsync_v2(target.address, source.address, bytes, raw),
            }
        };
    }
    let [width, height, depth] = target.size;
    let layering = |side: &CopyRegion<'_>| side.array_place().map(|place| place.rows_are_layers);
    let mixes_rows_and_layers = layering(target)
        .zip(layering(source))
        .is_some_and(|(to, from)| to != from);
    if (mixes_rows_and_layers || target.strides[1].max(source.strides[1]) > MAX_PITCH)
        && height * depth > 1
    {
        return (0..depth)
            .flat_map(|z| (0..height).map(move |y| [0, y, z]))
            .try_for_each(|row| {
                // SAFETY: the rows are parts of the two sides.
                unsafe {
                    enqueue(
                        stream,
                        &target.part(row, [width, 1, 1]),
                        &source.part(row, [width, 1, 1]),
                    )
                }
            });
    }
    let rows_are_layers = [layering(target), layering(source)].contains(&Some(true));
    let (to, from) = (
        End::new(target, rows_are_layers),
        End::new(source, rows_are_layers),
    );
    let copy = CUDA_MEMCPY3D {
        srcXInBytes: from.origin[0],
        srcY: from.origin[1],
        srcZ: from.origin[2],
        srcMemoryType: from.memory_type,
        srcHost: host(source).cast_const(),
        srcDevice: source.address,
        srcArray: from.array,
        srcPitch: source.strides[1],
        srcHeight: from.rows_per_slice,
        dstXInBytes: to.origin[0],
        dstY: to.origin[1],
        dstZ: to.origin[2],
        dstMemoryType: to.memory_type,
        dstHost: host(target),
        dstDevice: target.address,
        dstArray: to.array,
        dstPitch: target.strides[1],
        dstHeight: to.rows_per_slice,
        WidthInBytes: target.row_bytes(),
        Height: if rows_are_layers { 1 } else { height },
        Depth: if rows_are_layers { height } else { depth },
        ..Blank::blank()
    };
    // SAFETY: the struct describes the two sides, which the caller vouches for.
    unsafe { sys::cuMemcpy3DAsync_v2(&copy, stream.as_raw()) }
}

/// One side in the driver's terms. It ignores the fields that its memory type does not use.
struct End {
    memory_type: u32,
    array: CUarray,
    /// With x in bytes.
    origin: [usize; 3],
    rows_per_slice: usize,
}

impl End {
    fn new(side: &CopyRegion<'_>, rows_are_layers: bool) -> Self {
        let Some(ArrayPlace {
            handle,
            origin: [x, y, z],
            ..
        }) = side.array_place().copied()
        else {
            let memory_type = if side.is_on_host() {
                sys::CU_MEMORYTYPE_HOST
            } else {
                sys::CU_MEMORYTYPE_DEVICE
            };
            let rows_per_slice = if rows_are_layers {
                1
            } else {
                side.strides[2] / side.strides[1]
            };
            return Self {
                memory_type,
                array: std::ptr::null_mut(),
                origin: [0; 3],
                rows_per_slice,
            };
        };
        let (y, z) = if side
            .array_place()
            .is_some_and(|place| place.rows_are_layers)
        {
            (0, y)
        } else {
            (y, z)
        };
        Self {
            memory_type: sys::CU_MEMORYTYPE_ARRAY,
            array: handle.0,
            origin: [x * side.strides[0], y, z],
            rows_per_slice: 0,
        }
    }
}
