//! Lets a texture object read one level of an image that has both layers and mip levels.
//!
//! Such an image stores all levels of one layer, and then all of the next. Given the array of one
//! level, the driver's texture object takes the layers to follow each other directly, and so reads
//! wrong texels from all but the first. Surfaces, copies and textures of the whole chain are right.
//! A texture of the whole chain cannot stand in, since it takes no coordinates in texels. So the
//! texture object reads a copy of the level.

use super::ArrayShape;
use crate::driver::Intent;
use crate::error::Result;
use crate::memory::Tracked;
use crate::memory::copy::{ArrayHandle, copy};

/// The array from which a texture object reads `array`, which has `shape` and is in the memory of
/// `tracked`. If that is a copy, this queues the work that brings it up to date.
pub(super) fn readable_array(
    array: ArrayHandle,
    shape: ArrayShape,
    tracked: &Tracked,
) -> Result<ArrayHandle> {
    let Some(copies) = tracked.level_copies.as_ref().filter(|_| shape.layers() > 1) else {
        return Ok(array);
    };
    let context = tracked.context();
    let alone = copies.find_or_make(shape.size, || shape.allocate(context))?;
    let [target, source] = [alone, array].map(|it| shape.copy_region(it, tracked));
    if tracked.uses.has_escaped() {
        // The level may be being written through a bare handle, on a stream that is not known.
        context.synchronize()?;
    }
    // `texture` takes no stream, so the copy runs on the default one. It is noted as a write of the
    // image, which makes later launches on any stream wait for it.
    copy(&context.default_stream(), target, source)?;
    Ok(alone)
}

/// Waits for the copies of levels, if the memory has any. Whoever launches with a bare handle
/// cannot order that after work which they do not know of.
pub(super) fn finish_copies(tracked: &Tracked) -> Result<()> {
    match &tracked.level_copies {
        Some(copies) if !copies.is_empty() => tracked.uses.wait_on_host(Intent::Read),
        _ => Ok(()),
    }
}
