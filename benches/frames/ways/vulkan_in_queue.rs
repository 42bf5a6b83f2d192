//! The way `vulkan-inqueue`: the kernels and the draws of a frame, in one submission to Vulkan.

use std::ops::Range;

use ash::vk;
use cuda_interop::in_queue::Route;
use cuda_interop::{Access, BufferSpec};

use super::batch::Resources;
use super::pass_filler::PassFiller;
use super::vulkan_log::VulkanLog;
use super::{Case, Fallible, Frames, Probe};
use support::vulkan::Vulkan;

/// The log comes last, since it owns the device.
struct VulkanInQueue {
    filler: PassFiller<vk::CommandBuffer>,
    buffers: Vec<vk::Buffer>,
    log: VulkanLog,
}

pub fn set_up(case: Case) -> Fallible<Box<dyn Frames>> {
    let log = VulkanLog::new(Vulkan::new()?, case)?;
    let interop = &log.vulkan.interop;
    let make = |_| interop.shared_buffer(BufferSpec::new(case.len), Access::WriteDiscard);
    let (resources, buffers) = (0..case.objects).map(make).collect::<Result<_, _>>()?;
    let launcher = interop.launcher(Route::InQueue)?;
    Ok(Box::new(VulkanInQueue {
        filler: PassFiller::new(launcher, Resources::Buffers(resources))?,
        buffers,
        log,
    }))
}

impl Frames for VulkanInQueue {
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        for frame in frames.clone() {
            let mut pass = self.filler.begin(frame, probe)?;
            // SAFETY: the buffers were made for the case. A frame's number comes again only after a
            // wait, so its command buffer is free.
            unsafe { pass.append(self.log.record(frame, &self.buffers)?) };
            if frame + 1 < frames.end {
                pass.submit()?;
            } else {
                // SAFETY: the batch is empty, and `finish` has reset the fence since its last use.
                unsafe { pass.submit_with(&Default::default(), self.log.fence)? };
            }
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
