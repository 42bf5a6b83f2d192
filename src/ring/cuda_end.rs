//! The end of a ring that CUDA holds.

use super::end::{RingEnd, end_methods};
use super::exchange::Port;
use super::progress::Progress;
use super::slot_hand_over::SlotHandOver;
use super::slot_memory::SlotMemory;
use super::turn::Turn;
use super::{SlotKind, SlotSpec};
use crate::driver::{Context, Stream};
use crate::error::{Error, Result};
use crate::graphics::{Access, Gate, ResourceSet, map_all};
use crate::shared::{SharedGroup, erased_resources};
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
/// producer.write(&stream, |mut slot| slot.view_mut()?.fill(&stream, [0.0, 0.0, 0.0, 1.0]))?;
///
/// if let Some(frame) = consumer.take()? {
///     draw(frame.object().name());
/// }
/// # Ok(()) }
/// ```
pub struct FrameProducer<K: SlotKind>(pub(super) CudaEnd<K>);

/// CUDA's end of a ring whose frames come from a renderer. It may live on any thread, and needs no
/// GL context.
///
/// ```no_run
/// # use cuda_interop::{FrameReceiver, Stream, kind};
/// # fn run(stream: &Stream, receiver: &mut FrameReceiver<kind::Image<[u8; 4]>>) -> cuda_interop::Result<()> {
/// while receiver.wait(std::time::Duration::from_secs(1))? {
///     if let Some(mapped) = receiver.map(stream)? {
///         let pixels = mapped.array::<2>()?.to_vec(stream)?;
///         mapped.unmap()?; // The renderer may draw to the slot again.
///     }
/// }
/// # Ok(()) }
/// ```
pub struct FrameReceiver<K: SlotKind>(pub(super) CudaEnd<K>);

end_methods!([K: SlotKind] FrameProducer<K>, "a slot is free");
end_methods!([K: SlotKind] FrameReceiver<K>, "a frame is there");

impl<K: SlotKind> FrameProducer<K> {
    /// Lends the next free slot to `body`, and publishes the frame only if that succeeds.
    ///
    /// `body` gets a [`BatchMember`](crate::BatchMember) for a slot of one object, a tuple of them
    /// for a tuple, and an iterator for a `Vec`. After an error or a panic, the next call gives the
    /// same slot, with whatever was written to it.
    ///
    /// ```no_run
    /// # use cuda_interop::{FrameProducer, Stream, kind::Buffer};
    /// # use std::error::Error;
    /// # fn run(stream: &Stream, producer: &mut FrameProducer<(Buffer<u32>, Buffer<u8>)>) -> Result<(), Box<dyn Error>> {
    /// producer.write(stream, |(mut counts, mut bytes)| {
    ///     counts.view_mut()?.fill(stream, 0)?;
    ///     bytes.view_mut()?.copy_from(stream, &std::fs::read("frame.raw")?)?;
    ///     Ok::<_, Box<dyn Error>>(())
    /// })?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The error of `body`, and those of [`map`](Self::map) and of
    /// [`unmap`](crate::MappedResource::unmap). Nothing is published after any of them.
    pub fn write<R, E: From<Error>>(
        &mut self,
        stream: &Stream,
        body: impl FnOnce(<K::Resources as ResourceSet>::Mapped<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        let turn = self.0.turn.clone();
        let mut batch = map_all(stream, self.claim_free_slot()?)?;
        let value = body(batch.members()).inspect_err(|_| lock(&turn).withdraw())?;
        batch.unmap()?;
        Ok(value)
    }

    /// Maps the next free slot, which holds what it last held. Unmapping it publishes the frame,
    /// and so does an early return with `?`; [`write`](Self::write) avoids that.
    ///
    /// It never waits for the other end. During a panic, or after a forgotten guard or an unmap
    /// that failed, nothing is published, and the next map gives the same slot.
    ///
    /// # Errors
    /// - [`Error::RingFull`] if no slot is free. [`wait`](Self::wait) blocks until one is.
    /// - [`Error::RingClosed`] once the consumer has been dropped.
    /// - [`Error::WrongContext`] if `stream` is of another context, and [`Error::Capturing`] while
    ///   it is being captured into a graph.
    /// - [`Error::Driver`] after a kernel fault, and [`Error::Graphics`] once the consumer has lost
    ///   its device.
    pub fn map(&mut self, stream: &Stream) -> Result<K::Guard<'_>> {
        K::map(PRIVATE, self.claim_free_slot()?, stream)
    }

    fn claim_free_slot(&mut self) -> Result<&mut K::Resources> {
        if self.is_closed() {
            return Err(self.0.closed_or_fault());
        }
        self.0.claim_slot()?.ok_or(Error::RingFull)
    }
}

impl<K: SlotKind> FrameReceiver<K> {
    /// Maps the oldest frame, if there is one. Unmapping it frees the slot.
    ///
    /// # Errors
    /// - [`Error::RingClosed`] once the sender has been dropped and its frames are taken.
    /// - [`Error::WrongContext`] if `stream` is of another context, and [`Error::Capturing`] while
    ///   it is being captured into a graph.
    /// - [`Error::Driver`] after a kernel fault, and [`Error::Graphics`] once the sender has lost
    ///   its device.
    pub fn map(&mut self, stream: &Stream) -> Result<Option<K::Guard<'_>>> {
        match self.0.claim_slot()? {
            Some(slot) => K::map(PRIVATE, slot, stream).map(Some),
            None => Ok(None),
        }
    }

    /// Maps the newest frame, if there is one, and frees the slots of the older ones.
    ///
    /// # Errors
    /// As for [`map`](Self::map).
    pub fn map_newest(&mut self, stream: &Stream) -> Result<Option<K::Guard<'_>>> {
        let available = self.0.slots_available()?;
        self.0
            .skip_to_newest(available, |end| match end.claim_slot()? {
                Some(slot) => map_all(stream, slot)?.unmap(),
                None => Ok(()),
            })?;
        self.map(stream)
    }
}

/// What a [`FrameProducer`] and a [`FrameReceiver`] both are: a set of resources for each slot, of
/// which only the one whose ticket is in hand may be mapped.
pub(super) struct CudaEnd<K: SlotKind> {
    port: Port,
    progress: Progress,
    /// This is shared with the [`SlotHandOver`] of each slot.
    turn: Arc<Mutex<Turn>>,
    slots: Vec<K::Resources>,
    pub(super) memory: SlotMemory,
}

impl<K: SlotKind> CudaEnd<K> {
    /// Wraps one group of objects for each slot, all of them made by `spec`.
    pub fn new(
        context: &Context,
        port: Port,
        progress: Progress,
        spec: &impl SlotSpec<Kind = K>,
        groups: Vec<SharedGroup>,
    ) -> Result<Self> {
        let gate = Gate::always_open();
        let mut end = Self {
            port,
            progress,
            turn: Arc::new(Mutex::new(Turn::Idle)),
            slots: Vec::new(),
            memory: SlotMemory(groups.iter().map(|it| it.objects.clone()).collect()),
        };
        for SharedGroup { objects, sync } in groups {
            let hand_over = Box::new(SlotHandOver {
                sync,
                port: end.port.clone(),
                progress: end.progress.clone(),
                turn: end.turn.clone(),
            });
            let resources = erased_resources(
                context,
                &gate,
                objects,
                end.port.transport,
                hand_over,
                Access::ReadWrite,
            )?;
            let mut resources = resources.into_iter();
            let mut next = || resources.next().expect("the spec described each object");
            end.slots.push(spec.assemble(PRIVATE, &mut next));
        }
        Ok(end)
    }

    /// The resources of the slot to map next, if there is one.
    fn claim_slot(&mut self) -> Result<Option<&mut K::Resources>> {
        self.recover()?;
        let claimed = lock(&self.turn).claim(&self.port);
        let ticket = self.ticket_or_fault(claimed)?;
        Ok(ticket.map(|ticket| &mut self.slots[ticket.slot]))
    }
}

impl<K: SlotKind> RingEnd for CudaEnd<K> {
    fn port(&self) -> &Port {
        &self.port
    }

    fn progress(&self) -> &Progress {
        &self.progress
    }

    fn turn(&self) -> Turn {
        *lock(&self.turn)
    }

    fn recover(&mut self) -> Result<()> {
        lock(&self.turn).interrupt(self.port.role);
        // Only a receiver can be left `Done`: a producer's frame has been withdrawn, just now or
        // when its unmap failed. That slot is unmapped by its own next map.
        let Turn::Done(ticket) = self.turn() else {
            return Ok(());
        };
        let mut unmaps = Vec::new();
        self.slots[ticket.slot].visit(PRIVATE, &mut |resource| {
            unmaps.push(resource.begin_late_unmap())
        });
        // The unmap of the first resource passes the slot on, so it goes last.
        unmaps.into_iter().rev().try_for_each(|unmap| unmap.run())
    }
}

impl<K: SlotKind> Drop for CudaEnd<K> {
    fn drop(&mut self) {
        // The resources unmap themselves as they are dropped, which must not publish a forgotten
        // frame.
        lock(&self.turn).withdraw();
        self.port.close();
    }
}
