//! The CUDA half of a frame through a ring, whichever API draws it.

use std::rc::Rc;

use cuda_interop::{FrameProducer, Function, LaunchConfig, Stream, Transport, kind};

use super::{Fallible, Gpu, Probe, UHD};

/// The writing end of a ring, each of whose slots holds all the objects of a case.
pub enum Slots {
    Buffers(FrameProducer<Vec<kind::Buffer<u32>>>),
    Textures(FrameProducer<Vec<kind::Image<[u8; 4]>>>),
}

/// A ring's writing end, and the kernel that fills its kind of object.
pub struct Producer {
    slots: Slots,
    stream: Stream,
    kernel: Rc<Function>,
}

impl Producer {
    /// Takes over the writing end. It refuses a ring that has fallen back, whose times would be
    /// those of another way.
    pub fn new(gpu: &Gpu, slots: Slots) -> Fallible<Self> {
        let (transport, waits_on_host, kernel) = match &slots {
            Slots::Buffers(end) => (end.transport(), end.waits_on_host(), &gpu.fill),
            Slots::Textures(end) => (end.transport(), end.waits_on_host(), &gpu.fill_surface),
        };
        if transport != Transport::Shared {
            return Err(format!("the ring's transport is {transport:?}, not Shared").into());
        }
        if waits_on_host {
            return Err("the ring waits on the host".into());
        }
        Ok(Self {
            slots,
            stream: gpu.stream.clone(),
            kernel: kernel.clone(),
        })
    }

    /// Fills the next slot, and publishes it.
    pub fn produce(&mut self, frame: usize, probe: &Probe) -> Fallible {
        match &mut self.slots {
            Slots::Buffers(end) => {
                let mut slot = end.map(&self.stream)?;
                for (index, mut mapped) in slot.members().enumerate() {
                    let len = mapped.len();
                    let arguments = (mapped.view_mut()?, len as u32, probe.stamp(frame, index));
                    // SAFETY: these are `fill`'s parameters, and `len` is the view's length.
                    unsafe {
                        self.kernel
                            .launch(&self.stream, LaunchConfig::for_len(len), arguments)?
                    };
                }
                Ok(slot.unmap()?)
            }
            Slots::Textures(end) => {
                let [width, height] = UHD.map(|side| side as u32);
                let mut slot = end.map(&self.stream)?;
                for (index, mut mapped) in slot.members().enumerate() {
                    let arguments = (mapped.surface()?, width, height, probe.stamp(frame, index));
                    // SAFETY: these are `fill_surface`'s parameters, and the size is the texture's.
                    unsafe {
                        self.kernel
                            .launch(&self.stream, LaunchConfig::for_size(UHD), arguments)?
                    };
                }
                Ok(slot.unmap()?)
            }
        }
    }
}
