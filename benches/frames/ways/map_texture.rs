//! The ways `map` and `staged` for textures: cuda-interop, with all of them in one batch.

use std::ops::Range;
use std::rc::Rc;

use cuda_interop::{
    Access, Function, GlInterop, GlTarget, GraphicsResource, ImageUse, LaunchConfig, Stream, kind,
    map_all,
};

use super::{Case, Fallible, Frames, Gpu, Probe, UHD, new_objects};

/// The textures of a case, as CUDA and as GL know them.
struct MapTexture {
    resources: Vec<GraphicsResource<kind::Image<[u8; 4]>>>,
    textures: Vec<u32>,
    stream: Stream,
    fill_surface: Rc<Function>,
}

pub fn set_up(gpu: &Gpu, gl: &GlInterop, case: Case) -> Fallible<Box<dyn Frames>> {
    let textures = new_objects(case);
    let register = |&name: &u32| {
        gl.register_image(
            GlTarget::Texture2D,
            name,
            Access::WriteDiscard,
            ImageUse::SURFACE,
        )
    };
    let resources = textures.iter().map(register).collect::<Result<_, _>>()?;
    Ok(Box::new(MapTexture {
        resources,
        textures,
        stream: gpu.stream.clone(),
        fill_surface: gpu.fill_surface.clone(),
    }))
}

impl Frames for MapTexture {
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        let [width, height] = UHD.map(|side| side as u32);
        for frame in frames {
            let mut batch = map_all(&self.stream, &mut self.resources[..])?;
            for (index, mut mapped) in batch.members().enumerate() {
                let arguments = (mapped.surface()?, width, height, probe.stamp(frame, index));
                // SAFETY: these are `fill_surface`'s parameters, and the size is the texture's.
                unsafe {
                    self.fill_surface.launch(
                        &self.stream,
                        LaunchConfig::for_size(UHD),
                        arguments,
                    )?
                };
            }
            batch.unmap()?;
            // SAFETY: the textures were made for the case, and have just been unmapped.
            unsafe { probe.draw(frame, &self.textures) };
        }
        Ok(())
    }
}
