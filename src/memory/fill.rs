//! Fills device memory with an element of any size.
//!
//! The driver's memsets write patterns of at most four bytes, and only to linear memory. So a fill
//! sets what it can with those, and spreads that over the rest with copies.

use super::copy::{CopyRegion, Workspace, copy_with_driver, enqueue};
use crate::driver::{Intent, Stream};
use crate::error::Result;
use crate::sys;

/// How much linear memory is filled at a time, to be copied over an array.
const PATTERN_BYTES: usize = 4 << 20;

/// Queues the work that sets every element of `target` to the bytes of `element`.
pub(crate) fn fill(stream: &Stream, target: &CopyRegion<'_>, element: &[u8]) -> Result<()> {
    if target.len() == 0 {
        return Ok(());
    }
    let _current = stream.context().make_current()?;
    if target.array_place().is_some() {
        return fill_array(stream, target, element);
    }
    stream.submit(target.use_for(Intent::Write), || {
        let mut done = memset_corner(stream, target, element)?;
        // The filled corner is doubled along each axis in turn, until it is the whole target.
        for axis in 0..3 {
            while done[axis] < target.size[axis] {
                let mut size = done;
                size[axis] = done[axis].min(target.size[axis] - done[axis]);
                let mut offset = [0; 3];
                offset[axis] = done[axis];
                let filled = target.part([0; 3], size);
                let next = target.part(offset, size);
                // SAFETY: the parts are disjoint, and inside the target, which `submit` tracks.
                unsafe { enqueue(stream, &next, &filled)? };
                done[axis] += size[axis];
            }
        }
        Ok(())
    })
}

/// Fills an array, for which the driver has no memset, by copying filled scratch memory over it.
fn fill_array(stream: &Stream, target: &CopyRegion<'_>, element: &[u8]) -> Result<()> {
    let [width, height, depth] = target.size;
    let rows = (PATTERN_BYTES / target.row_bytes()).clamp(1, height);
    let slices = (PATTERN_BYTES / (target.row_bytes() * height)).clamp(1, depth);
    stream.refuse_capture("fill an array")?;
    let workspace = Workspace::of(stream);
    let mut workspace = crate::util::lock(&workspace);
    let pattern = workspace
        .input
        .lend(stream, [width, rows, slices], element.len())?;
    fill(stream, &pattern, element)?;
    for z in (0..depth).step_by(slices) {
        for y in (0..height).step_by(rows) {
            let size = [width, rows.min(height - y), slices.min(depth - z)];
            let part = target.part([0, y, z], size);
            copy_with_driver(stream, part, pattern.part([0; 3], size))?;
        }
    }
    Ok(())
}

/// Fills as large a box at the start of `target` as memsets can, and returns the size of that box.
///
/// If the element is one byte or one word repeated, the box is the first row, or all of a target
/// that has no gaps. Otherwise it is the first element, which is set piece by piece.
fn memset_corner(stream: &Stream, target: &CopyRegion<'_>, element: &[u8]) -> Result<[usize; 3]> {
    let repeats_every = |period: usize| {
        element
            .chunks(period)
            .all(|chunk| chunk == &element[..period])
    };
    let in_words = target.address.is_multiple_of(4) && element.len().is_multiple_of(4);
    let unit = if in_words { 4 } else { 1 };
    let set = |offset: usize, pattern: &[u8], bytes: usize| {
        let address = target.address + offset as u64;
        let raw = stream.as_raw();
        // SAFETY: the bytes are in the target's first run, and words are set only where they are
        // aligned.
        unsafe {
            match *pattern {
                [a, b, c, d] => {
                    sys::cuMemsetD32Async(address, u32::from_ne_bytes([a, b, c, d]), bytes / 4, raw)
                }
                _ => sys::cuMemsetD8Async(address, pattern[0], bytes, raw),
            }
        }
    };
    if repeats_every(unit) {
        let run = if target.is_contiguous() {
            target.size
        } else {
            [target.size[0], 1, 1]
        };
        set(
            0,
            &element[..unit],
            run.iter().product::<usize>() * element.len(),
        )?;
        return Ok(run);
    }
    for (index, pattern) in element.chunks(unit).enumerate() {
        set(index * unit, pattern, unit)?;
    }
    Ok([1; 3])
}
