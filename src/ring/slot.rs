//! CUDA's side of one slot: its memory, and the transport that hands it over.

use super::exchange::{Port, Ticket};
use super::{Item, ItemKind};
use crate::driver::{Allocation, Stream};
use crate::error::Result;
use crate::graphics::{Access, Backing, Contents, ImageInfo, ImagePart, ObjectShape, Transport};
use crate::memory::copy::{ArrayHandle, CopyRegion, Space};
use crate::memory::{DeviceBuffer, Tracked, fill};
use crate::sys::CUmipmappedArray;
use crate::texture::MipChain;
use crate::util::lock;
use std::sync::{Arc, Mutex};

pub(crate) struct CudaSlot {
    pub memories: Vec<Arc<Memory>>,
    pub pacing: Pacing,
}

/// One buffer or image, imported or our own.
pub(crate) enum Memory {
    Buffer(DeviceBuffer<u8>),
    Image {
        _allocation: Allocation,
        chain: MipChain,
        array: ArrayHandle,
    },
}

impl Memory {
    /// Memory of CUDA's own, zeroed on `stream`.
    pub fn allocate(stream: &Stream, item: Item, tracked: &Tracked) -> Result<Self> {
        let (memory, element_size) = match item.0 {
            ItemKind::Buffer { bytes } => (
                Self::Buffer(DeviceBuffer::unwritten(stream.context(), bytes)?),
                1,
            ),
            ItemKind::Image { shape, .. } => (
                Self::image(MipChain::allocate(stream.context(), shape, 1)?)?,
                shape.format.size_in_bytes(),
            ),
        };
        fill(
            stream,
            &memory.copy_region(tracked),
            &[0; 16][..element_size],
        )?;
        Ok(memory)
    }

    pub fn image((allocation, chain): (Allocation, MipChain)) -> Result<Self> {
        // SAFETY: the allocation keeps the chain alive.
        let array = unsafe { chain.level(allocation.context(), 0)? };
        Ok(Self::Image {
            _allocation: allocation,
            chain,
            array,
        })
    }

    pub fn copy_region<'a>(&'a self, tracked: &'a Tracked) -> CopyRegion<'a> {
        match self {
            Self::Buffer(buffer) => CopyRegion {
                tracked: Some(tracked),
                ..CopyRegion::linear(buffer.raw_view(), Space::Device)
            },
            Self::Image { chain, array, .. } => chain.shape.copy_region(*array, tracked),
        }
    }
}

/// How CUDA's work on a slot is ordered against the renderer's.
pub(crate) enum Pacing {
    #[cfg(feature = "vulkan")]
    Semaphores {
        from_renderer: crate::external::ExternalSemaphore,
        to_renderer: crate::external::ExternalSemaphore,
    },
    /// Each end waits on the host for its own work.
    #[cfg(feature = "vulkan")]
    Host,
    /// The renderer's end copies the memory with CUDA, so both are ordered like any two streams.
    Streams(Arc<Tracked>),
}

/// The ticket that CUDA's end holds.
#[derive(Default)]
pub(super) struct Holding {
    pub ticket: Option<Ticket>,
    /// Whether the next release passes the ticket on.
    pub gives: bool,
}

/// The hand-over of one slot.
pub(super) struct HandOver {
    pub pacing: Pacing,
    pub port: Arc<Port>,
    pub holding: Arc<Mutex<Holding>>,
}

impl HandOver {
    fn enter(&self, stream: &Stream) -> Result<()> {
        let mut holding = lock(&self.holding);
        let ticket = holding
            .ticket
            .as_mut()
            .expect("a slot is mapped only with its ticket");
        match &self.pacing {
            // SAFETY: a ticket says `must_wait` only between the submission of a signal and its one
            // wait.
            #[cfg(feature = "vulkan")]
            Pacing::Semaphores { from_renderer, .. } if ticket.must_wait => unsafe {
                from_renderer.wait(stream, 0)?
            },
            Pacing::Streams(tracked) => tracked.uses.order_after_all_uses(stream)?,
            #[cfg(feature = "vulkan")]
            _ => {}
        }
        ticket.must_wait = false;
        holding.gives = true;
        Ok(())
    }

    fn leave(&self, stream: &Stream) -> Result<()> {
        let mut holding = lock(&self.holding);
        holding.gives &= !(self.port.produces && std::thread::panicking());
        let Some(ticket) = holding.ticket.filter(|_| holding.gives) else {
            return Ok(());
        };
        match &self.pacing {
            // SAFETY: the renderer's end waited for the last signal before it gave the ticket back.
            #[cfg(feature = "vulkan")]
            Pacing::Semaphores { to_renderer, .. } => unsafe { to_renderer.signal(stream, 0) },
            #[cfg(feature = "vulkan")]
            Pacing::Host => stream.wait_on_host(),
            Pacing::Streams(tracked) => tracked.uses.order_after_all_uses(stream),
        }?;
        *holding = Holding::default();
        self.port.give(ticket);
        Ok(())
    }
}

/// The transport of one resource of a slot.
pub(super) struct SlotBacking {
    pub memory: Arc<Memory>,
    pub transport: Transport,
    /// The slot's first resource does it for all.
    pub hand_over: Option<HandOver>,
}

impl SlotBacking {
    fn image(&self) -> (&MipChain, ArrayHandle) {
        match &*self.memory {
            Memory::Image { chain, array, .. } => (chain, *array),
            Memory::Buffer(_) => unreachable!("only an image is asked for arrays"),
        }
    }
}

impl Backing for SlotBacking {
    fn transport(&self) -> Transport {
        self.transport
    }

    fn prepare(&mut self, _: Access) -> Result<ObjectShape> {
        Ok(match &*self.memory {
            Memory::Buffer(buffer) => ObjectShape::Buffer {
                bytes: buffer.len(),
            },
            Memory::Image { chain, .. } => ObjectShape::Image(ImageInfo {
                shape: chain.shape,
                levels: 1,
                base_level: 0,
                native_format: 0,
            }),
        })
    }

    fn hand_to_cuda(&mut self, stream: &Stream, _: &Tracked) -> Result<Contents> {
        self.hand_over
            .as_ref()
            .map_or(Ok(()), |hand_over| hand_over.enter(stream))?;
        Ok(match &*self.memory {
            Memory::Buffer(buffer) => Contents::Linear(buffer.as_ptr()),
            Memory::Image { .. } => Contents::Arrays,
        })
    }

    fn array(&mut self, _: ImagePart, _: bool, _: &Tracked) -> Result<ArrayHandle> {
        Ok(self.image().1)
    }

    fn mipmapped(&mut self, _: &Tracked) -> Result<CUmipmappedArray> {
        Ok(self.image().0.raw.0)
    }

    fn keeps_its_arrays(&self) -> bool {
        true
    }

    fn has_graphics_object(&self) -> bool {
        false
    }

    fn abandon(&mut self) {
        if let Some(hand_over) = &self.hand_over {
            lock(&hand_over.holding).gives = false;
        }
    }

    fn hand_back(&mut self, stream: &Stream) -> Result<()> {
        self.hand_over
            .as_ref()
            .map_or(Ok(()), |hand_over| hand_over.leave(stream))
    }

    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}
