//! Launches the kernel that fills each mapped object of a frame.

use std::rc::Rc;

use cuda_interop::{BatchMember, Function, LaunchConfig, Stream, kind};

use super::{Fallible, Gpu, Probe, UHD};

/// The stream of a frame's CUDA work, and a kernel for each kind of object.
pub struct Filler {
    pub stream: Stream,
    fill: Rc<Function>,
    fill_surface: Rc<Function>,
}

impl Filler {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            stream: gpu.stream.clone(),
            fill: gpu.fill.clone(),
            fill_surface: gpu.fill_surface.clone(),
        }
    }

    /// Fills each buffer with its stamp for this frame.
    pub fn buffers<'a>(
        &self,
        members: impl Iterator<Item = BatchMember<'a, kind::Buffer<u32>>>,
        frame: usize,
        probe: &Probe,
    ) -> Fallible {
        let Self { stream, fill, .. } = self;
        for (index, mut mapped) in members.enumerate() {
            let len = mapped.len();
            let arguments = (mapped.view_mut()?, len as u32, probe.stamp(frame, index));
            // SAFETY: these are `fill`'s parameters, and `len` is the view's length.
            unsafe { fill.launch(stream, LaunchConfig::for_len(len), arguments)? };
        }
        Ok(())
    }

    /// Fills each 4K texture with its stamp for this frame.
    pub fn textures<'a>(
        &self,
        members: impl Iterator<Item = BatchMember<'a, kind::Image<[u8; 4]>>>,
        frame: usize,
        probe: &Probe,
    ) -> Fallible {
        let [width, height] = UHD.map(|side| side as u32);
        let config = LaunchConfig::for_size(UHD);
        for (index, mut mapped) in members.enumerate() {
            let arguments = (mapped.surface()?, width, height, probe.stamp(frame, index));
            // SAFETY: these are `fill_surface`'s parameters, and the size is the texture's.
            unsafe { self.fill_surface.launch(&self.stream, config, arguments)? };
        }
        Ok(())
    }
}
