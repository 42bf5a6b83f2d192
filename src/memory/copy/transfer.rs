//! Turns a copy into driver calls.

use super::{Side, Space};
use crate::sys::{self, Blank, CUDA_MEMCPY3D};
use crate::{Result, Stream};
use std::ptr::with_exposed_provenance_mut;

/// The driver's copies take no larger pitch.
const MOST_PITCH: usize = i32::MAX as usize;

/// Copies between two sides of one element type. `target` comes from an exclusive borrow.
pub(crate) fn copy(stream: &Stream, target: Side<'_>, source: Side<'_>) -> Result<()> {
    let (target, source) = target.match_with(source)?;
    if target.len() == 0 {
        return Ok(());
    }
    if target.space == Space::Host && source.space == Space::Host {
        return copy_on_host(&target, &source);
    }
    let _current = stream.context().enter()?;
    let borrows_host_slice = target.owner.is_none() || source.owner.is_none();
    if borrows_host_slice {
        stream.refuse_capture("copy to or from a host slice")?;
    }
    let touches = [target.touch(true), source.touch(false)].into_iter().flatten();
    stream.submit(touches, || {
        // SAFETY: the sizes match. Owned memory is tracked by `submit`; a host slice is waited for below.
        let queued = unsafe { enqueue(stream, &target, &source) };
        if borrows_host_slice { queued.and(stream.finish()) } else { queued }
    })
}

fn copy_on_host(target: &Side<'_>, source: &Side<'_>) -> Result<()> {
    for touch in [target.touch(true), source.touch(false)].into_iter().flatten() {
        touch.usage.wait_on_host(touch.writes)?;
    }
    let [_, height, depth] = target.size;
    for (y, z) in (0..depth).flat_map(|z| (0..height).map(move |y| (y, z))) {
        let row = |side: &Side<'_>| with_exposed_provenance_mut::<u8>(side.address_of([0, y, z]) as usize);
        // SAFETY: both rows are borrowed host memory that the GPU has finished with; the target's borrow is exclusive.
        unsafe { row(target).copy_from_nonoverlapping(row(source), target.row_bytes()) };
    }
    Ok(())
}

/// Queues a copy with no ordering. The context must be current.
///
/// # Safety
/// The sides have one non-empty size, do not overlap, are not both on the host, and stay valid until the copy ends.
pub(crate) unsafe fn enqueue(stream: &Stream, target: &Side<'_>, source: &Side<'_>) -> Result<()> {
    let host = |side: &Side<'_>| with_exposed_provenance_mut(side.address as usize);
    if target.is_contiguous() && source.is_contiguous() {
        let (bytes, raw) = (target.len() * target.strides[0], stream.as_raw());
        // SAFETY: each side is one run of `bytes`, in the memory that the call expects.
        return unsafe {
            match (target.space, source.space) {
                (Space::Host, _) => sys::cuMemcpyDtoHAsync_v2(host(target), source.address, bytes, raw),
                (_, Space::Host) => sys::cuMemcpyHtoDAsync_v2(target.address, host(source), bytes, raw),
                _ => sys::cuMemcpyDtoDAsync_v2(target.address, source.address, bytes, raw),
            }
        };
    }
    let [width, height, depth] = target.size;
    if target.strides[1].max(source.strides[1]) > MOST_PITCH && height * depth > 1 {
        return (0..depth).flat_map(|z| (0..height).map(move |y| [0, y, z])).try_for_each(|row| {
            // SAFETY: the rows are parts of the two sides.
            unsafe { enqueue(stream, &target.part(row, [width, 1, 1]), &source.part(row, [width, 1, 1])) }
        });
    }
    let mut copy = CUDA_MEMCPY3D { WidthInBytes: target.row_bytes(), Height: height, Depth: depth, ..Blank::blank() };
    match source.space {
        Space::Host => (copy.srcMemoryType, copy.srcHost) = (sys::CU_MEMORYTYPE_HOST, host(source).cast_const()),
        Space::Device => (copy.srcMemoryType, copy.srcDevice) = (sys::CU_MEMORYTYPE_DEVICE, source.address),
    }
    match target.space {
        Space::Host => (copy.dstMemoryType, copy.dstHost) = (sys::CU_MEMORYTYPE_HOST, host(target)),
        Space::Device => (copy.dstMemoryType, copy.dstDevice) = (sys::CU_MEMORYTYPE_DEVICE, target.address),
    }
    (copy.srcPitch, copy.srcHeight) = (source.strides[1], source.strides[2] / source.strides[1]);
    (copy.dstPitch, copy.dstHeight) = (target.strides[1], target.strides[2] / target.strides[1]);
    // SAFETY: the struct describes the two sides, which the caller vouches for.
    unsafe { sys::cuMemcpy3DAsync_v2(&copy, stream.as_raw()) }
}
