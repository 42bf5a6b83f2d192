//! Turns a copy into driver calls.
//!
//! [`copy`] orders the copy against other uses of its memory, and [`enqueue`] picks the call.
//! NVIDIA describes the calls under
//! [Memory Management](https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__MEM.html).

use super::{ArrayPlace, CopyRegion, Space};
use crate::driver::{Intent, Stream};
use crate::error::Result;
use crate::sys::{self, Blank, CUDA_MEMCPY3D, CUarray};
use std::ffi::c_void;
use std::ptr::with_exposed_provenance_mut;

/// The driver's copies take no larger pitch.
const MAX_PITCH: usize = i32::MAX as usize;

/// Copies `source` to `target`, after the earlier uses of both.
///
/// The two have one element type. `target` comes from an exclusive borrow, so they do not overlap.
pub(crate) fn copy(stream: &Stream, target: CopyRegion<'_>, source: CopyRegion<'_>) -> Result<()> {
    let (target, source) = target.match_with(source)?;
    if target.len() == 0 {
        return Ok(());
    }
    if target.is_on_host() && source.is_on_host() {
        return copy_on_host(&target, &source);
    }
    if source.flipped && source.size[1] > 1 {
        return super::flip::copy_flipped(stream, target, source.flipped_if(false));
    }
    let _current = stream.context().make_current()?;
    if let Some(queued) = super::flip::copy_with_kernel(stream, &target, &source) {
        return queued;
    }
    copy_with_driver(stream, target, source)
}

/// Like [`copy`], but never loads a kernel, which would wait for the whole context. The context must be
/// current. The regions have one size that is not empty, are not flipped, and are not both on the host.
pub(crate) fn copy_with_driver(
    stream: &Stream,
    target: CopyRegion<'_>,
    source: CopyRegion<'_>,
) -> Result<()> {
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

/// Copies between two pieces of host memory with the CPU, once the GPU has finished with both.
fn copy_on_host(target: &CopyRegion<'_>, source: &CopyRegion<'_>) -> Result<()> {
    for memory_use in [target.use_for(Intent::Write), source.use_for(Intent::Read)]
        .into_iter()
        .flatten()
    {
        memory_use.tracker.wait_on_host(memory_use.intent)?;
    }
    let [_, height, depth] = target.size;
    let pointer = |address: u64| with_exposed_provenance_mut::<u8>(address as usize);
    for z in 0..depth {
        for y in 0..height {
            let source_y = if source.flipped { height - 1 - y } else { y };
            let from = pointer(source.address_of([0, source_y, z]));
            let to = pointer(target.address_of([0, y, z]));
            // SAFETY: both rows are borrowed host memory that the GPU has finished with, and the
            // target's borrow is exclusive.
            unsafe { to.copy_from_nonoverlapping(from, target.row_bytes()) };
        }
    }
    Ok(())
}

/// Queues a copy with no ordering. The context must be current.
///
/// # Safety
/// The regions have one non-empty size, do not overlap, are not both on the host, and stay valid
/// until the copy ends.
pub(crate) unsafe fn enqueue(
    stream: &Stream,
    target: &CopyRegion<'_>,
    source: &CopyRegion<'_>,
) -> Result<()> {
    if target.is_contiguous() && source.is_contiguous() {
        // SAFETY: neither region has gaps, and the caller vouches for the rest.
        return unsafe { enqueue_contiguous(stream, target, source) };
    }
    if !needs_a_call_for_each_row(target, source) {
        // SAFETY: the caller vouches for the regions.
        return unsafe { enqueue_box(stream, target, source) };
    }
    let [width, height, depth] = target.size;
    for z in 0..depth {
        for y in 0..height {
            let to = target.part([0, y, z], [width, 1, 1]);
            let from = source.part([0, y, z], [width, 1, 1]);
            // SAFETY: the rows are parts of the two regions.
            unsafe { enqueue(stream, &to, &from)? };
        }
    }
    Ok(())
}

/// Whether there are several rows that one `cuMemcpy3DAsync` cannot describe: either a pitch is too
/// large for it, or the rows are layers in one array and not in the other.
fn needs_a_call_for_each_row(target: &CopyRegion<'_>, source: &CopyRegion<'_>) -> bool {
    let [_, height, depth] = target.size;
    let mixes_rows_and_layers = match (target.array_place(), source.array_place()) {
        (Some(to), Some(from)) => to.rows_are_layers != from.rows_are_layers,
        _ => false,
    };
    let row_pitch = target.strides[1].max(source.strides[1]);
    height * depth > 1 && (mixes_rows_and_layers || row_pitch > MAX_PITCH)
}

/// The address of a region as a pointer, which means something only if the region is on the host.
fn host_pointer(region: &CopyRegion<'_>) -> *mut c_void {
    with_exposed_provenance_mut(region.address as usize)
}

/// Queues a copy of one run of bytes.
///
/// # Safety
/// As for [`enqueue`], and both regions are contiguous.
unsafe fn enqueue_contiguous(
    stream: &Stream,
    target: &CopyRegion<'_>,
    source: &CopyRegion<'_>,
) -> Result<()> {
    let bytes = target.len() * target.strides[0];
    let raw = stream.as_raw();
    // SAFETY: each region is one run of `bytes`, in the memory that the call expects.
    unsafe {
        match (target.space, source.space) {
            (Space::Host, _) => {
                sys::cuMemcpyDtoHAsync_v2(host_pointer(target), source.address, bytes, raw)
            }
            (_, Space::Host) => {
                sys::cuMemcpyHtoDAsync_v2(target.address, host_pointer(source), bytes, raw)
            }
            _ => sys::cuMemcpyDtoDAsync_v2(target.address, source.address, bytes, raw),
        }
    }
}

/// Queues a copy of a box, with the driver's most general call.
///
/// # Safety
/// As for [`enqueue`].
unsafe fn enqueue_box(
    stream: &Stream,
    target: &CopyRegion<'_>,
    source: &CopyRegion<'_>,
) -> Result<()> {
    let [_, height, depth] = target.size;
    // The layers of a stack of lines are slices to the driver, each with one row.
    let rows_are_layers = [target, source]
        .into_iter()
        .filter_map(CopyRegion::array_place)
        .any(|place| place.rows_are_layers);
    let to = MemcpyOperand::new(target, rows_are_layers);
    let from = MemcpyOperand::new(source, rows_are_layers);
    let copy = CUDA_MEMCPY3D {
        srcXInBytes: from.x_in_bytes,
        srcY: from.y,
        srcZ: from.z,
        srcMemoryType: from.memory_type,
        srcHost: host_pointer(source).cast_const(),
        srcDevice: source.address,
        srcArray: from.array,
        srcPitch: source.strides[1],
        srcHeight: from.rows_per_slice,
        dstXInBytes: to.x_in_bytes,
        dstY: to.y,
        dstZ: to.z,
        dstMemoryType: to.memory_type,
        dstHost: host_pointer(target),
        dstDevice: target.address,
        dstArray: to.array,
        dstPitch: target.strides[1],
        dstHeight: to.rows_per_slice,
        WidthInBytes: target.row_bytes(),
        Height: if rows_are_layers { 1 } else { height },
        Depth: if rows_are_layers { height } else { depth },
        ..Blank::blank()
    };
    // SAFETY: the struct describes the two regions, which the caller vouches for.
    unsafe { sys::cuMemcpy3DAsync_v2(&copy, stream.as_raw()) }
}

/// The source or the target as `CUDA_MEMCPY3D` describes it. The driver ignores the fields that the
/// memory type does not use.
struct MemcpyOperand {
    memory_type: u32,
    array: CUarray,
    x_in_bytes: usize,
    y: usize,
    z: usize,
    /// The slice pitch of linear memory, which the driver takes as a number of rows.
    rows_per_slice: usize,
}

impl MemcpyOperand {
    /// `rows_are_layers` tells whether either operand of the copy is a stack of lines.
    fn new(region: &CopyRegion<'_>, rows_are_layers: bool) -> Self {
        let memory_type = match region.space {
            Space::Host => sys::CU_MEMORYTYPE_HOST,
            Space::Device => sys::CU_MEMORYTYPE_DEVICE,
            Space::Array(place) => return Self::in_array(place, region.strides[0]),
        };
        let [_, row_pitch, slice_pitch] = region.strides;
        Self {
            memory_type,
            array: std::ptr::null_mut(),
            x_in_bytes: 0,
            y: 0,
            z: 0,
            rows_per_slice: if rows_are_layers {
                1
            } else {
                slice_pitch / row_pitch
            },
        }
    }

    fn in_array(place: ArrayPlace, texel_size: usize) -> Self {
        let [x, y, z] = place.origin;
        Self {
            memory_type: sys::CU_MEMORYTYPE_ARRAY,
            array: place.handle.0,
            x_in_bytes: x * texel_size,
            y: if place.rows_are_layers { 0 } else { y },
            z: if place.rows_are_layers { y } else { z },
            rows_per_slice: 0,
        }
    }
}
