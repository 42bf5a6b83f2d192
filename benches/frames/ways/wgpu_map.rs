//! The ways `wgpu-map` and `wgpu-copied`. They run the same frame, on long-lived shared objects and
//! on wgpu's own.

use std::ops::Range;

use cuda_interop::{Access, BufferSpec, ImageSpec, Transport};

use super::batch::{Batch, Resources};
use super::wgpu_log::WgpuLog;
use super::{Case, Fallible, Frames, Gpu, Kind, Probe, UHD};
use support::wgpu::Wgpu;

struct WgpuMap {
    batch: Batch,
    /// A bind group for each object.
    sources: Vec<wgpu::BindGroup>,
    log: WgpuLog,
}

pub fn set_up(gpu: &Gpu, case: Case, transport: Transport) -> Fallible<Box<dyn Frames>> {
    let log = WgpuLog::new(Wgpu::new()?, case);
    let (resources, sources) = new_objects(&log, case, transport)?;
    Ok(Box::new(WgpuMap {
        batch: Batch::new(gpu, resources),
        sources,
        log,
    }))
}

/// Makes the resources of a case, and the bind group with which `log` reads each.
pub fn new_objects(
    log: &WgpuLog,
    case: Case,
    transport: Transport,
) -> Fallible<(Resources, Vec<wgpu::BindGroup>)> {
    let interop = &log.gpu.interop;
    if interop.waits_on_host() {
        return Err("the hand-over waits on the host".into());
    }
    let access = Access::WriteDiscard;
    let mut sources = Vec::new();
    let mut buffers = Vec::new();
    let mut textures = Vec::new();
    for _ in 0..case.objects {
        match (case.kind, transport) {
            (Kind::Buffer, Transport::Shared) => {
                let (resource, buffer) =
                    interop.shared_buffer(BufferSpec::new(case.len), access)?;
                buffers.push(resource);
                sources.push(log.bind_buffer(&buffer));
            }
            (Kind::Buffer, _) => {
                let buffer = log.own_buffer(case);
                buffers.push(interop.register_buffer(&buffer, access)?);
                sources.push(log.bind_buffer(&buffer));
            }
            (Kind::Texture, Transport::Shared) => {
                let (resource, texture) = interop.shared_texture(ImageSpec::new(UHD), access)?;
                textures.push(resource);
                sources.push(log.bind_texture(&texture));
            }
            (Kind::Texture, _) => {
                let texture = log.own_texture();
                textures.push(interop.register_texture(&texture, access)?);
                sources.push(log.bind_texture(&texture));
            }
        }
    }
    let resources = match case.kind {
        Kind::Buffer => Resources::Buffers(buffers),
        Kind::Texture => Resources::Textures(textures),
    };
    Ok((resources, sources))
}

impl Frames for WgpuMap {
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        for frame in frames {
            self.batch.fill(frame, probe)?;
            self.log.append(&self.sources);
        }
        Ok(())
    }

    fn finish(&self, _: &Probe) -> Fallible {
        self.log.finish()
    }

    fn take_wrong(&self, frames: usize, probe: &mut Probe) -> Fallible<usize> {
        Ok(probe.count_wrong(&self.log.take(frames)?))
    }
}
