//! The CUDA half of a frame through a ring, whichever API draws it.

use cuda_interop::{FrameProducer, Transport, kind};

use super::filler::Filler;
use super::{Fallible, Gpu, Probe};

/// The writing end of a ring, each of whose slots holds all the objects of a case.
pub enum Slots {
    Buffers(FrameProducer<Vec<kind::Buffer<u32>>>),
    Textures(FrameProducer<Vec<kind::Image<[u8; 4]>>>),
}

/// A ring's writing end, and the kernels that fill its objects.
pub struct Producer {
    slots: Slots,
    filler: Filler,
}

impl Producer {
    /// Takes over the writing end. It refuses a ring that has fallen back, whose times would be
    /// those of another way.
    pub fn new(gpu: &Gpu, slots: Slots) -> Fallible<Self> {
        let (transport, waits_on_host) = match &slots {
            Slots::Buffers(end) => (end.transport(), end.waits_on_host()),
            Slots::Textures(end) => (end.transport(), end.waits_on_host()),
        };
        if transport != Transport::Shared {
            return Err(format!("the ring's transport is {transport:?}, not Shared").into());
        }
        if waits_on_host {
            return Err("the ring waits on the host".into());
        }
        Ok(Self {
            slots,
            filler: Filler::new(gpu),
        })
    }

    /// Fills the next slot, and publishes it.
    pub fn produce(&mut self, frame: usize, probe: &Probe) -> Fallible {
        let filler = &self.filler;
        match &mut self.slots {
            Slots::Buffers(end) => {
                let mut slot = end.map(&filler.stream)?;
                filler.buffers(slot.members(), frame, probe)?;
                Ok(slot.unmap()?)
            }
            Slots::Textures(end) => {
                let mut slot = end.map(&filler.stream)?;
                filler.textures(slot.members(), frame, probe)?;
                Ok(slot.unmap()?)
            }
        }
    }
}
