//! The CUDA half of a frame that maps its resources, whichever API draws it.

use cuda_interop::{GraphicsResource, kind, map_all};

use super::filler::Filler;
use super::{Fallible, Gpu, Probe};

/// The resources of a case.
pub enum Resources {
    Buffers(Vec<GraphicsResource<kind::Buffer<u32>>>),
    Textures(Vec<GraphicsResource<kind::Image<[u8; 4]>>>),
}

/// The resources, and the kernels that fill them.
pub struct Batch {
    resources: Resources,
    filler: Filler,
}

impl Batch {
    pub fn new(gpu: &Gpu, resources: Resources) -> Self {
        Self {
            resources,
            filler: Filler::new(gpu),
        }
    }

    /// Maps them all in one hand-over, fills each, and unmaps.
    pub fn fill(&mut self, frame: usize, probe: &Probe) -> Fallible {
        let filler = &self.filler;
        match &mut self.resources {
            Resources::Buffers(resources) => {
                let mut batch = map_all(&filler.stream, &mut resources[..])?;
                filler.buffers(batch.members(), frame, probe)?;
                Ok(batch.unmap()?)
            }
            Resources::Textures(resources) => {
                let mut batch = map_all(&filler.stream, &mut resources[..])?;
                filler.textures(batch.members(), frame, probe)?;
                Ok(batch.unmap()?)
            }
        }
    }
}
