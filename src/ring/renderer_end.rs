//! The end of a ring that a graphics API holds.

use super::end_methods;
use super::exchange::{Port, Ticket};
use crate::error::{Error, Result, log_drop};
use std::marker::PhantomData;

/// A graphics API's part in a hand-over.
pub(crate) trait Renderer: Send + Sync {
    /// Fails unless this thread may use the API.
    fn check(&self) -> Result<()> {
        crate::sys::refuse_forked_child()
    }

    /// Orders later commands after CUDA's work on the slot. `must_wait` is false if CUDA has not
    /// signalled, and `reads` if its contents will not be looked at.
    fn enter(&mut self, slot: usize, must_wait: bool, reads: bool) -> Result<()>;

    /// Submits the signal that follows the commands so far. `wrote` is true if CUDA is to see what
    /// they wrote.
    fn leave(&mut self, slot: usize, wrote: bool) -> Result<()>;
}

/// The renderer's end of a ring whose frames come from CUDA. `G` is the graphics API's object.
pub struct FrameConsumer<G>(pub(super) RendererEnd<G>);

/// The renderer's end of a ring whose frames flow to CUDA. `G` is the graphics API's object.
pub struct FrameSender<G>(pub(super) RendererEnd<G>);

end_methods!([G] FrameConsumer<G>, "a new frame is there");
end_methods!([G] FrameSender<G>, "a slot is free");

impl<G> FrameConsumer<G> {
    /// The oldest frame not yet taken, if there is one. Its slot is freed when the [`Frame`] ends.
    ///
    /// It never blocks. Once the producer is dropped and its frames are taken, it fails with
    /// [`RingClosed`](Error::RingClosed).
    pub fn take(&mut self) -> Result<Option<Frame<'_, G>>> {
        let end = &mut self.0;
        end.renderer.check()?;
        end.give_back()?;
        Ok(end
            .advance(true)?
            .map(|ticket| end.lend(ticket, Held::Lent)))
    }

    /// The newest frame, if there has been one; older ones are skipped. It never blocks.
    ///
    /// With more than one slot, the frame stays with the consumer, and is returned again until
    /// there is a newer one. [`Frame::index`] tells them apart. Once the producer is dropped and
    /// nothing newer is left, it fails with [`RingClosed`](Error::RingClosed).
    pub fn newest(&mut self) -> Result<Option<Frame<'_, G>>> {
        let end = &mut self.0;
        end.renderer.check()?;
        let kept = if end.port.slots > 1 {
            Held::Kept
        } else {
            Held::Lent
        };
        // Read first: a producer may publish and then close at any moment.
        let is_closed = end.port.is_closed();
        let waiting = usize::from(end.settle()?) + end.port.waiting();
        if let (0, Some((ticket, Held::Kept))) = (waiting, end.held) {
            return if is_closed {
                Err(Error::RingClosed)
            } else {
                Ok(Some(end.lend(ticket, kept)))
            };
        }
        end.give_back()?;
        for _ in 1..waiting {
            // Each signal must have its wait, so a skipped frame is handed over like any other.
            end.advance(false)?;
            end.give_back()?;
        }
        Ok(end.advance(true)?.map(|ticket| end.lend(ticket, kept)))
    }

    /// The objects of a slot, to make vertex arrays or bind groups ahead of time. Use them only
    /// during a [`Frame`].
    pub fn slot_objects(&self, slot: usize) -> Option<&[G]> {
        self.0.objects.get(slot).map(Vec::as_slice)
    }
}

impl<G> FrameSender<G> {
    /// The next free slot, to render to. The frame is published when the [`Frame`] ends.
    ///
    /// It never blocks: with no slot free it fails with [`RingFull`](Error::RingFull). After a
    /// panic or a forgotten `Frame` nothing is published, and the next call gives the same slot.
    pub fn begin(&mut self) -> Result<Frame<'_, G>> {
        let end = &mut self.0;
        end.renderer.check()?;
        end.settle()?;
        let ticket = match end.held {
            _ if end.port.is_closed() => return Err(Error::RingClosed),
            Some((ticket, Held::Lent)) => ticket,
            _ => end.advance(false)?.ok_or(Error::RingFull)?,
        };
        Ok(end.lend(ticket, Held::Lent))
    }

    /// The objects of a slot, to make framebuffers or bind groups ahead of time. Use them only
    /// during a [`Frame`].
    pub fn slot_objects(&self, slot: usize) -> Option<&[G]> {
        self.0.objects.get(slot).map(Vec::as_slice)
    }
}

/// A slot while the renderer holds it. Submit all commands that use its objects before it ends.
#[must_use = "dropping the frame hands its slot to CUDA"]
pub struct Frame<'a, G> {
    end: &'a mut RendererEnd<G>,
    ticket: Ticket,
    on_this_thread: PhantomData<*const ()>,
}

impl<G> Frame<'_, G> {
    /// The slot's first, or only, buffer or image.
    pub fn object(&self) -> &G {
        &self.objects()[0]
    }

    /// The slot's buffers and images, in the order of the spec.
    pub fn objects(&self) -> &[G] {
        &self.end.objects[self.ticket.slot]
    }

    /// Which slot it is.
    pub fn slot(&self) -> usize {
        self.ticket.slot
    }

    /// The number of frames that were published before this one.
    pub fn index(&self) -> u64 {
        self.ticket.index
    }

    /// Like dropping it, but returns the error. After an error, the end's next call finishes the
    /// hand-over.
    pub fn finish(self) -> Result<()> {
        std::mem::ManuallyDrop::new(self).end.finish()
    }
}

impl<G> Drop for Frame<'_, G> {
    fn drop(&mut self) {
        if !(self.end.port.produces && std::thread::panicking()) {
            log_drop("hand a frame over", self.end.finish());
        }
    }
}

impl<G> std::fmt::Debug for Frame<'_, G> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Frame")
            .field("slot", &self.slot())
            .field("index", &self.index())
            .finish()
    }
}

/// How far this end has come with the slot that it holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    NotEntered,
    Lent,
    /// By `newest`, beyond the end of its frame.
    Kept,
    Finished,
}

pub(super) struct RendererEnd<G> {
    pub port: Port,
    held: Option<(Ticket, Held)>,
    renderer: Box<dyn Renderer>,
    objects: Vec<Vec<G>>,
}

impl<G> RendererEnd<G> {
    pub fn new(port: Port, renderer: Box<dyn Renderer>, objects: Vec<Vec<G>>) -> Self {
        Self {
            port,
            held: None,
            renderer,
            objects,
        }
    }

    /// Deals with a frame that never ended well, and tells whether a slot is in hand that the next
    /// call would lend.
    pub fn settle(&mut self) -> Result<bool> {
        match self.held {
            Some((_, Held::NotEntered)) => Ok(true),
            Some((_, Held::Lent)) if self.port.produces => Ok(true),
            Some((_, Held::Lent | Held::Finished)) => self.give_back().map(|()| false),
            _ => Ok(false),
        }
    }

    /// Takes a ticket, unless one is in hand, and enters its slot.
    fn advance(&mut self, reads: bool) -> Result<Option<Ticket>> {
        if self.held.is_none() {
            self.held = self.port.take()?.map(|ticket| (ticket, Held::NotEntered));
        }
        let Some((ticket, _)) = self.held else {
            return Ok(None);
        };
        self.renderer.enter(ticket.slot, ticket.must_wait, reads)?;
        self.held = Some((ticket, Held::Lent));
        Ok(Some(ticket))
    }

    fn lend(&mut self, ticket: Ticket, held: Held) -> Frame<'_, G> {
        self.held = Some((ticket, held));
        Frame {
            end: self,
            ticket,
            on_this_thread: PhantomData,
        }
    }

    fn finish(&mut self) -> Result<()> {
        let Some((_, held @ Held::Lent)) = &mut self.held else {
            return Ok(());
        };
        *held = Held::Finished;
        self.give_back()
    }

    /// Passes on the slot in hand, if it was entered.
    fn give_back(&mut self) -> Result<()> {
        let Some((ticket, _)) = self.held.filter(|(_, held)| *held != Held::NotEntered) else {
            return Ok(());
        };
        self.renderer.check()?;
        self.renderer.leave(ticket.slot, self.port.produces)?;
        self.held = None;
        self.port.give(ticket);
        Ok(())
    }
}

impl<G> Drop for RendererEnd<G> {
    fn drop(&mut self) {
        if let Some((_, Held::Finished)) = self.held {
            log_drop("hand a frame over", self.give_back());
        }
        self.port.close();
    }
}
