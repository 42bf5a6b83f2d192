//! The ways `ring2`, `ring4` and `ring8`: a ring to GL with that many slots, and both ends on one
//! thread.

use std::ops::Range;

use cuda_interop::{BufferSpec, FrameConsumer, GlObject, ImageSpec};

use super::producer::{Producer, Slots};
use super::{Case, Fallible, Frames, Gpu, Kind, Probe, UHD};

struct Ring {
    producer: Producer,
    consumer: FrameConsumer<GlObject>,
}

pub fn set_up(gpu: &Gpu, case: Case, slots: usize) -> Fallible<Box<dyn Frames>> {
    let (slots, consumer) = match case.kind {
        Kind::Buffer => {
            let (producer, consumer) = gpu
                .gl
                .ring(vec![BufferSpec::<u32>::new(case.len); case.objects], slots)?;
            (Slots::Buffers(producer), consumer)
        }
        Kind::Texture => {
            let (producer, consumer) = gpu
                .gl
                .ring(vec![ImageSpec::<[u8; 4]>::new(UHD); case.objects], slots)?;
            (Slots::Textures(producer), consumer)
        }
    };
    Ok(Box::new(Ring {
        producer: Producer::new(gpu, slots)?,
        consumer,
    }))
}

impl Frames for Ring {
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        for frame in frames {
            self.producer.produce(frame, probe)?;
            let taken = self
                .consumer
                .take()?
                .ok_or("a published frame did not arrive")?;
            // SAFETY: the objects were made for the case, and are GL's until the frame ends.
            unsafe { probe.draw_unflushed(frame, taken.objects().iter().map(GlObject::name)) };
            // Ending the frame signals CUDA and then flushes, so the draw needs no flush of its
            // own.
            taken.finish()?;
        }
        Ok(())
    }
}
