//! The way `wgpu-host`, which uses no interop: it copies through pinned host memory, and uploads
//! with `write_buffer` or `write_texture`.

use std::ops::Range;

use super::host::Download;
use super::wgpu_log::WgpuLog;
use super::{Case, Fallible, Frames, Gpu, Kind, Probe};
use support::wgpu::Wgpu;

enum Target {
    Buffer(wgpu::Buffer),
    Texture(wgpu::Texture),
}

struct WgpuHost {
    download: Download,
    targets: Vec<Target>,
    /// A bind group for each target.
    sources: Vec<wgpu::BindGroup>,
    log: WgpuLog,
}

pub fn set_up(gpu: &Gpu, case: Case) -> Fallible<Box<dyn Frames>> {
    let log = WgpuLog::new(Wgpu::new()?, case);
    let new_target = |_| match case.kind {
        Kind::Buffer => Target::Buffer(log.own_buffer(case)),
        Kind::Texture => Target::Texture(log.own_texture()),
    };
    let targets: Vec<_> = (0..case.objects).map(new_target).collect();
    let bind = |target: &Target| match target {
        Target::Buffer(buffer) => log.bind_buffer(buffer),
        Target::Texture(texture) => log.bind_texture(texture),
    };
    Ok(Box::new(WgpuHost {
        download: Download::new(gpu, case)?,
        sources: targets.iter().map(bind).collect(),
        targets,
        log,
    }))
}

impl Frames for WgpuHost {
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        let gpu = &self.log.gpu;
        for frame in frames {
            for (target, values) in self.targets.iter().zip(self.download.frame(frame, probe)?) {
                let bytes = bytemuck::cast_slice(values);
                match target {
                    Target::Buffer(buffer) => gpu.queue.write_buffer(buffer, 0, bytes),
                    Target::Texture(texture) => gpu.write_texture(texture, bytes),
                }
            }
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
