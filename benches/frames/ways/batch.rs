//! The CUDA half of a frame that maps its resources, whichever API draws it.

use std::rc::Rc;

use cuda_interop::{Function, GraphicsResource, LaunchConfig, Stream, kind, map_all};

use super::{Fallible, Gpu, Probe, UHD};

/// The resources of a case.
pub enum Resources {
    Buffers(Vec<GraphicsResource<kind::Buffer<u32>>>),
    Textures(Vec<GraphicsResource<kind::Image<[u8; 4]>>>),
}

/// The resources, and the kernel that fills their kind.
pub struct Batch {
    resources: Resources,
    stream: Stream,
    kernel: Rc<Function>,
}

impl Batch {
    pub fn new(gpu: &Gpu, resources: Resources) -> Self {
        let kernel = match resources {
            Resources::Buffers(_) => &gpu.fill,
            Resources::Textures(_) => &gpu.fill_surface,
        };
        Self {
            resources,
            stream: gpu.stream.clone(),
            kernel: kernel.clone(),
        }
    }

    /// Maps them all in one hand-over, fills each, and unmaps.
    pub fn fill(&mut self, frame: usize, probe: &Probe) -> Fallible {
        let Self { stream, kernel, .. } = self;
        match &mut self.resources {
            Resources::Buffers(resources) => {
                let mut batch = map_all(stream, &mut resources[..])?;
                for (index, mut mapped) in batch.members().enumerate() {
                    let len = mapped.len();
                    let arguments = (mapped.view_mut()?, len as u32, probe.stamp(frame, index));
                    // SAFETY: these are `fill`'s parameters, and `len` is the view's length.
                    unsafe { kernel.launch(stream, LaunchConfig::for_len(len), arguments)? };
                }
                Ok(batch.unmap()?)
            }
            Resources::Textures(resources) => {
                let [width, height] = UHD.map(|side| side as u32);
                let mut batch = map_all(stream, &mut resources[..])?;
                for (index, mut mapped) in batch.members().enumerate() {
                    let arguments = (mapped.surface()?, width, height, probe.stamp(frame, index));
                    // SAFETY: these are `fill_surface`'s parameters, and the size is the texture's.
                    unsafe { kernel.launch(stream, LaunchConfig::for_size(UHD), arguments)? };
                }
                Ok(batch.unmap()?)
            }
        }
    }
}
