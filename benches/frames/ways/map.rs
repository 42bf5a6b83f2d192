//! The ways `map`, `map-rw` and `staged`: cuda-interop, with all GL objects in one batch.

use std::ops::Range;

use cuda_interop::{Access, GlInterop, GlTarget, ImageUse};

use super::batch::{Batch, Resources};
use super::{Case, Fallible, Frames, Gpu, Kind, Probe, new_objects};

/// The objects of a case, as CUDA and as GL know them.
struct Map {
    batch: Batch,
    objects: Vec<u32>,
}

pub fn set_up(gpu: &Gpu, gl: &GlInterop, case: Case, access: Access) -> Fallible<Box<dyn Frames>> {
    let objects = new_objects(case);
    let buffer = |&name: &u32| gl.register_buffer(name, access);
    let texture =
        |&name: &u32| gl.register_image(GlTarget::Texture2D, name, access, ImageUse::SURFACE);
    let names = objects.iter();
    let resources = match case.kind {
        Kind::Buffer => Resources::Buffers(names.map(buffer).collect::<Result<_, _>>()?),
        Kind::Texture => Resources::Textures(names.map(texture).collect::<Result<_, _>>()?),
    };
    Ok(Box::new(Map {
        batch: Batch::new(gpu, resources),
        objects,
    }))
}

impl Frames for Map {
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        for frame in frames {
            self.batch.fill(frame, probe)?;
            // SAFETY: the objects were made for the case, and have just been unmapped.
            unsafe { probe.draw(frame, &self.objects) };
        }
        Ok(())
    }
}
