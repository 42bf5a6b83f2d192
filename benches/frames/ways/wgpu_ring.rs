//! The way `wgpu-ring4`: a ring to wgpu, with both ends on one thread and one submit a frame.

use std::ops::Range;

use cuda_interop::{BufferSpec, FrameConsumer, WgpuObject};

use super::producer::{Producer, Slots};
use super::wgpu_log::WgpuLog;
use super::{Case, Fallible, Frames, Gpu, Probe};
use support::wgpu::Wgpu;

struct WgpuRing {
    /// The bind groups of each slot, one for each of its buffers.
    sources: Vec<Vec<wgpu::BindGroup>>,
    producer: Producer,
    consumer: FrameConsumer<WgpuObject>,
    log: WgpuLog,
}

pub fn set_up(gpu: &Gpu, case: Case, slots: usize) -> Fallible<Box<dyn Frames>> {
    let renderer = Wgpu::new()?;
    let (producer, consumer) = renderer
        .interop
        .ring(vec![BufferSpec::<u32>::new(case.len); case.objects], slots)?;
    let log = WgpuLog::new(renderer, case);
    let bind_slot = |slot| {
        consumer
            .slot_objects(slot)?
            .iter()
            .map(|object| Some(log.bind_buffer(object.buffer()?)))
            .collect()
    };
    let sources = (0..slots)
        .map(bind_slot)
        .collect::<Option<_>>()
        .ok_or("a slot lacks its buffers")?;
    Ok(Box::new(WgpuRing {
        sources,
        producer: Producer::new(gpu, Slots::Buffers(producer))?,
        consumer,
        log,
    }))
}

impl Frames for WgpuRing {
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        for frame in frames {
            self.producer.produce(frame, probe)?;
            let taken = self
                .consumer
                .take()?
                .ok_or("a published frame did not arrive")?;
            self.log.append(&self.sources[taken.slot()]);
            taken.finish()?;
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
