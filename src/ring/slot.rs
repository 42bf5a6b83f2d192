//! CUDA's side of one slot: its memory, and the transport that hands it over.

use super::exchange::{Port, Ticket};
use super::{Item, ItemKind};
use crate::driver::{Allocation, Stream};
use crate::error::Result;
use crate::graphics::{Access, Backing, Contents, ImageInfo, Part, Shape, Transport};
use crate::memory::copy::{ArrayHandle, Side, Space};
use crate::memory::{DeviceBuffer, Owner, fill};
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
    pub fn allocate(stream: &Stream, item: Item, owner: &Owner) -> Result<Self> {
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
        fill(stream, &memory.side(owner), &[0; 16][..element_size])?;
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

    pub fn side<'a>(&'a self, owner: &'a Owner) -> Side<'a> {
        match self {
            Self::Buffer(buffer) => Side {
                owner: Some(owner),
                ..Side::linear(buffer.window(), Space::Device)
            },
            Self::Image { chain, array, .. } => chain.shape.side(*array, owner),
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
    Streams(Arc<Owner>),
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
            Pacing::Streams(owner) => owner.usage.gather(stream)?,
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
            Pacing::Host => stream.finish(),
            Pacing::Streams(owner) => owner.usage.gather(stream),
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

    fn prepare(&mut self, _: Access) -> Result<Shape> {
        Ok(match &*self.memory {
            Memory::Buffer(buffer) => Shape::Buffer {
                bytes: buffer.len(),
            },
            Memory::Image { chain, .. } => Shape::Image(ImageInfo {
                shape: chain.shape,
                levels: 1,
                base_level: 0,
                native_format: 0,
            }),
        })
    }

    fn acquire(&mut self, stream: &Stream, _: &Owner) -> Result<Contents> {
        self.hand_over
            .as_ref()
            .map_or(Ok(()), |hand_over| hand_over.enter(stream))?;
        Ok(match &*self.memory {
            Memory::Buffer(buffer) => Contents::Linear(buffer.as_ptr()),
            Memory::Image { .. } => Contents::Arrays,
        })
    }

    fn array(&mut self, _: Part, _: bool, _: &Owner) -> Result<ArrayHandle> {
        Ok(self.image().1)
    }

    fn mipmapped(&mut self, _: &Owner) -> Result<CUmipmappedArray> {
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

    fn release(&mut self, stream: &Stream) -> Result<()> {
        self.hand_over
            .as_ref()
            .map_or(Ok(()), |hand_over| hand_over.leave(stream))
    }

    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}
