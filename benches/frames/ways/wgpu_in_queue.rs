//! The way `wgpu-inqueue`: the objects and the dispatches of `wgpu-map`, with the kernels in wgpu's
//! queue.

use std::ops::Range;

use cuda_interop::Transport;
use cuda_interop::in_queue::Route;

use super::pass_filler::PassFiller;
use super::wgpu_log::WgpuLog;
use super::wgpu_map::new_objects;
use super::{Case, Fallible, Frames, Probe};
use support::wgpu::Wgpu;

struct WgpuInQueue {
    filler: PassFiller<wgpu::CommandBuffer>,
    /// A bind group for each object.
    sources: Vec<wgpu::BindGroup>,
    log: WgpuLog,
}

pub fn set_up(case: Case) -> Fallible<Box<dyn Frames>> {
    let log = WgpuLog::new(Wgpu::new()?, case);
    let (resources, sources) = new_objects(&log, case, Transport::Shared)?;
    Ok(Box::new(WgpuInQueue {
        filler: PassFiller::new(log.gpu.interop.launcher(Route::InQueue)?, resources)?,
        sources,
        log,
    }))
}

impl Frames for WgpuInQueue {
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        for frame in frames {
            let mut pass = self.filler.begin(frame, probe)?;
            pass.append(self.log.encode(&self.sources));
            pass.submit()?;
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
