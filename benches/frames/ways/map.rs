//! The ways `map` and `staged` for buffers: cuda-interop, with all of them in one batch.

use std::ops::Range;
use std::rc::Rc;

use cuda_interop::{
    Access, Function, GlInterop, GraphicsResource, LaunchConfig, Stream, kind, map_all,
};

use super::{Case, Fallible, Frames, Gpu, Probe, new_objects};

/// The buffers of a case, as CUDA and as GL know them.
struct Map {
    resources: Vec<GraphicsResource<kind::Buffer<u32>>>,
    buffers: Vec<u32>,
    stream: Stream,
    fill: Rc<Function>,
}

pub fn set_up(gpu: &Gpu, gl: &GlInterop, case: Case) -> Fallible<Box<dyn Frames>> {
    let buffers = new_objects(case);
    let register = |&buffer: &u32| gl.register_buffer(buffer, Access::WriteDiscard);
    let resources = buffers.iter().map(register).collect::<Result<_, _>>()?;
    Ok(Box::new(Map {
        resources,
        buffers,
        stream: gpu.stream.clone(),
        fill: gpu.fill.clone(),
    }))
}

impl Frames for Map {
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        for frame in frames {
            let mut batch = map_all(&self.stream, &mut self.resources[..])?;
            for (index, mut mapped) in batch.members().enumerate() {
                let len = mapped.len();
                let arguments = (mapped.view_mut()?, len as u32, probe.stamp(frame, index));
                // SAFETY: these are `fill`'s parameters, and `len` is the view's length.
                unsafe {
                    self.fill
                        .launch(&self.stream, LaunchConfig::for_len(len), arguments)?
                };
            }
            batch.unmap()?;
            // SAFETY: the buffers were made for the case, and have just been unmapped.
            unsafe { probe.draw(frame, &self.buffers) };
        }
        Ok(())
    }
}
