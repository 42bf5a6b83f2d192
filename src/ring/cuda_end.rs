//! The end of a ring that CUDA holds.

use super::exchange::Port;
use super::slot::{HandOver, Holding, SlotBacking};
use super::{CudaSlot, SlotKind, SlotSpec, end_methods};
use crate::driver::{Context, Stream};
use crate::error::{Error, Result};
use crate::graphics::{Access, ErasedResource, Gate, GraphicsApi, ResourceSet, map_all};
use crate::util::{PRIVATE, lock};
use std::sync::{Arc, Mutex};

/// CUDA's end of a ring whose frames flow to a renderer. It may live on any thread, and needs no GL
/// context.
///
/// A ring lets CUDA run several frames ahead, so the GPU switches between computing and drawing
/// less often. That buys throughput, not latency, and costs the memory of every slot.
///
/// ```no_run
/// # use cuda_interop::{BufferSpec, GlInterop};
/// # fn run(gl: &GlInterop, draw: fn(u32)) -> cuda_interop::Result<()> {
/// let stream = gl.cuda().new_stream()?;
/// let (mut producer, mut consumer) = gl.ring(BufferSpec::<[f32; 4]>::new(1024), 4)?;
///
/// let mut mapped = producer.map(&stream)?;
/// mapped.view_mut()?.fill(&stream, [0.0, 0.0, 0.0, 1.0])?;
/// mapped.unmap()?;
///
/// if let Some(frame) = consumer.take()? {
///     draw(frame.object().name());
/// }
/// # Ok(()) }
/// ```
pub struct FrameProducer<K: SlotKind>(pub(super) CudaEnd<K>);

/// CUDA's end of a ring whose frames come from a renderer. It may live on any thread, and needs no
/// GL context.
pub struct FrameReceiver<K: SlotKind>(pub(super) CudaEnd<K>);

end_methods!([K: SlotKind] FrameProducer<K>, "a slot is free");
end_methods!([K: SlotKind] FrameReceiver<K>, "a frame is there");

impl<K: SlotKind> FrameProducer<K> {
    /// Maps the next free slot, which holds what it last held. Unmapping it publishes the frame.
    ///
    /// It never blocks: with no slot free it fails with [`RingFull`](Error::RingFull). After a
    /// panic or a forgotten guard nothing is published, and the next map gives the same slot.
    pub fn map(&mut self, stream: &Stream) -> Result<K::Guard<'_>> {
        if self.is_closed() {
            return Err(Error::RingClosed);
        }
        let slot = self.0.next_slot()?.ok_or(Error::RingFull)?;
        K::map(PRIVATE, &mut self.0.resources[slot], stream)
    }
}

impl<K: SlotKind> FrameReceiver<K> {
    /// Maps the oldest frame, if there is one. Unmapping it frees the slot.
    pub fn map(&mut self, stream: &Stream) -> Result<Option<K::Guard<'_>>> {
        let slot = self.0.next_slot()?;
        slot.map(|slot| K::map(PRIVATE, &mut self.0.resources[slot], stream))
            .transpose()
    }

    /// Maps the newest frame, if there is one, and frees the slots of the older ones.
    pub fn map_newest(&mut self, stream: &Stream) -> Result<Option<K::Guard<'_>>> {
        let waiting = usize::from(self.0.settle()?) + self.0.port.waiting();
        for _ in 1..waiting {
            // Each signal must have its wait, so a skipped frame is handed over like any other.
            if let Some(slot) = self.0.next_slot()? {
                map_all(stream, &mut self.0.resources[slot])?.unmap()?;
            }
        }
        self.map(stream)
    }
}

pub(super) struct CudaEnd<K: SlotKind> {
    pub port: Arc<Port>,
    holding: Arc<Mutex<Holding>>,
    resources: Vec<K::Resources>,
}

/// CUDA's end uses no graphics API.
struct AnyThread;

impl GraphicsApi for AnyThread {
    fn check_and_lock(&self) -> Result<()> {
        Ok(())
    }

    fn is_gone(&self) -> bool {
        false
    }
}

impl<K: SlotKind> CudaEnd<K> {
    pub fn new(
        context: &Context,
        port: Arc<Port>,
        spec: &impl SlotSpec<Kind = K>,
        slots: Vec<CudaSlot>,
    ) -> Result<Self> {
        let (gate, transport) = (Gate::new(Arc::new(AnyThread)), port.transport);
        let mut this = Self {
            port,
            holding: Arc::default(),
            resources: Vec::new(),
        };
        for CudaSlot { memories, pacing } in slots {
            let mut hand_over = Some(HandOver {
                pacing,
                port: this.port.clone(),
                holding: this.holding.clone(),
            });
            let backings = memories.into_iter().map(|memory| SlotBacking {
                memory,
                transport,
                hand_over: hand_over.take(),
            });
            let members = backings
                .map(|backing| ErasedResource::new(context, &gate, backing, Access::ReadWrite));
            let mut members = members.collect::<Result<Vec<_>>>()?.into_iter();
            this.resources.push(spec.assemble(PRIVATE, &mut || {
                members.next().expect("a slot has memory for each item")
            }));
        }
        Ok(this)
    }

    /// Deals with a guard that never unmapped, and tells whether a slot is still in hand.
    pub fn settle(&mut self) -> Result<bool> {
        let mut holding = lock(&self.holding);
        holding.gives &= !self.port.produces;
        let Some(ticket) = holding.ticket.filter(|_| holding.gives) else {
            return Ok(holding.ticket.is_some());
        };
        drop(holding);
        // A receiver's slot goes back, on the default stream and after the work on all of its
        // resources.
        let mut releases = Vec::new();
        self.resources[ticket.slot].visit(PRIVATE, &mut |erased| {
            releases.push(erased.overdue_release())
        });
        // The first resource hands the slot over, so it goes last.
        releases
            .into_iter()
            .rev()
            .try_for_each(|release| release())
            .map(|()| false)
    }

    fn next_slot(&mut self) -> Result<Option<usize>> {
        let in_hand = self.settle()?;
        let mut holding = lock(&self.holding);
        if !in_hand {
            holding.ticket = self.port.take()?;
        }
        Ok(holding.ticket.map(|ticket| ticket.slot))
    }
}

impl<K: SlotKind> Drop for CudaEnd<K> {
    fn drop(&mut self) {
        lock(&self.holding).gives = false;
        self.port.close();
    }
}
