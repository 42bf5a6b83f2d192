//! The end of a ring that a graphics API holds, and the frames that it lends.

use super::end::{RingEnd, end_methods};
use super::exchange::{Port, Ticket};
use super::progress::Progress;
use super::turn::Turn;
use super::{Renderer, TurnStart};
use crate::error::{Error, Result, log_drop};
use crate::shared::Watchdog;
use std::marker::PhantomData;

/// The renderer's end of a ring whose frames come from CUDA. `G` is the graphics API's object.
///
/// [`take`](Self::take) gives every frame in order, as an encoder needs them.
/// [`newest_finished`](Self::newest_finished) gives the latest one that CUDA has completed, as
/// suits a display. [`newest`](Self::newest) gives the latest one that has been published, and has
/// the renderer wait for it.
///
/// ```no_run
/// # use cuda_interop::{FrameConsumer, GlObject};
/// # fn redraw(consumer: &mut FrameConsumer<GlObject>, draw: fn(u32)) -> cuda_interop::Result<()> {
/// if let Some(frame) = consumer.newest_finished()? {
///     draw(frame.object().name());
/// }
/// # Ok(()) }
/// ```
pub struct FrameConsumer<G>(pub(super) RendererEnd<G>);

/// The renderer's end of a ring whose frames flow to CUDA. `G` is the graphics API's object.
///
/// ```no_run
/// # use cuda_interop::{GlInterop, ImageSpec};
/// # fn run(gl: &GlInterop, render_to: fn(u32)) -> cuda_interop::Result<()> {
/// let (mut sender, receiver) = gl.reverse_ring(ImageSpec::<[u8; 4]>::new([640, 480]), 3)?;
/// let frame = sender.begin()?;
/// render_to(frame.object().name());
/// frame.finish()?; // The receiver can map it now.
/// # Ok(()) }
/// ```
pub struct FrameSender<G>(pub(super) RendererEnd<G>);

end_methods!([G] FrameConsumer<G>, "a new frame is there");
end_methods!([G] FrameSender<G>, "a slot is free");

impl<G> FrameConsumer<G> {
    /// The oldest frame not yet taken, if there is one. Its slot is freed when the [`Frame`] ends.
    ///
    /// It never waits for the producer to publish a frame. If the ring
    /// [waits on the host](Self::waits_on_host), as a staged one does, it may wait for the GPU.
    ///
    /// # Errors
    /// - [`Error::RingClosed`] once the producer has been dropped and its frames are taken.
    /// - [`Error::NoGlContext`] or [`Error::WrongGlContext`] if a GL ring's context is not current.
    /// - [`Error::Graphics`] if a submission to Vulkan or wgpu fails.
    /// - [`Error::Driver`] after a kernel fault.
    pub fn take(&mut self) -> Result<Option<Frame<'_, G>>> {
        let end = &mut self.0;
        end.renderer.check_thread()?;
        end.recover()?;
        end.give_up_frame()?;
        let ticket = end.next_slot(Purpose::Read)?;
        end.turn.lend();
        Ok(ticket.map(|ticket| Frame::new(end, ticket)))
    }

    /// The newest frame, if there has been one. Older ones are skipped. It waits as
    /// [`take`](Self::take) does, and the renderer's commands wait until CUDA has finished the
    /// frame. For a producer that runs at its own pace, see
    /// [`newest_finished`](Self::newest_finished).
    ///
    /// With more than one slot, the frame stays with the consumer, and is returned again until
    /// there is a newer one. [`Frame::index`] tells them apart.
    ///
    /// # Errors
    /// As for `take`. Once the producer has been dropped, a frame is not returned again.
    pub fn newest(&mut self) -> Result<Option<Frame<'_, G>>> {
        let end = &mut self.0;
        end.renderer.check_thread()?;
        // This is read before the frames are counted, since a producer may publish one more and
        // then close at any moment.
        let is_closed = end.port.is_closed();
        let available = end.slots_available()?;
        if available == 0
            && let Turn::Kept(ticket) = end.turn
        {
            end.progress.check_for_fault()?;
            if is_closed {
                return Err(Error::RingClosed);
            }
            return Ok(Some(Frame::new(end, ticket)));
        }
        end.keep_last_of(available, Purpose::Read)
    }

    /// The newest frame that CUDA has finished, if there has been one. Older ones are skipped, and
    /// later ones are left for later calls. So the renderer never waits for a slow producer.
    ///
    /// With more than one slot, the frame stays with the consumer, and is returned again until a
    /// newer one has finished, also after the producer has been dropped. [`Frame::index`] tells
    /// them apart.
    ///
    /// [`wait`](Self::wait) returns when a frame is published, which is before it has finished.
    ///
    /// ```no_run
    /// # use cuda_interop::{FrameConsumer, GlObject};
    /// # fn run(consumer: &mut FrameConsumer<GlObject>, draw: fn(u32), swap_buffers: fn()) -> cuda_interop::Result<()> {
    /// loop {
    ///     if let Some(frame) = consumer.newest_finished()? {
    ///         draw(frame.object().name());
    ///     }
    ///     swap_buffers();
    /// }
    /// # }
    /// ```
    ///
    /// # Errors
    /// As for [`take`](Self::take), but [`Error::RingClosed`] only if there is no frame to keep.
    pub fn newest_finished(&mut self) -> Result<Option<Frame<'_, G>>> {
        let end = &mut self.0;
        end.renderer.check_thread()?;
        // This is read first for the same reason as in `newest`.
        let is_closed = end.port.is_closed();
        let available = end.slots_available()?;
        let finished = end.frames_finished()?;
        if finished > 0 {
            return end.keep_last_of(finished, Purpose::ReadAtOnce);
        }
        end.progress.check_for_fault()?;
        match end.turn {
            Turn::Kept(ticket) => Ok(Some(Frame::new(end, ticket))),
            _ if is_closed && available == 0 => Err(Error::RingClosed),
            _ => Ok(None),
        }
    }

    /// The objects of a slot, to make vertex arrays or bind groups ahead of time. Use them only
    /// during a [`Frame`].
    pub fn slot_objects(&self, slot: usize) -> Option<&[G]> {
        self.0.objects.get(slot).map(Vec::as_slice)
    }
}

impl<G> FrameSender<G> {
    /// Lends the next free slot to `body`, and publishes the frame only if that succeeds.
    ///
    /// After an error or a panic, the next call gives the same slot, with whatever was drawn to it.
    ///
    /// ```no_run
    /// # use cuda_interop::{FrameSender, GlObject};
    /// # use std::error::Error;
    /// # fn run(sender: &mut FrameSender<GlObject>, render_to: fn(u32) -> Result<(), Box<dyn Error>>) -> Result<(), Box<dyn Error>> {
    /// sender.write(|frame| render_to(frame.object().name()))?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The error of `body`, and those of [`begin`](Self::begin) and of [`Frame::finish`]. Nothing
    /// is published after any of them.
    pub fn write<R, E: From<Error>>(
        &mut self,
        body: impl FnOnce(&Frame<'_, G>) -> Result<R, E>,
    ) -> Result<R, E> {
        let frame = self.begin()?;
        let value = body(&frame).inspect_err(|_| frame.end.turn.withdraw())?;
        frame.finish().inspect_err(|_| self.0.turn.withdraw())?;
        Ok(value)
    }

    /// The next free slot, to render to. The frame is published when the [`Frame`] ends, also by an
    /// early return with `?`; [`write`](Self::write) avoids that.
    ///
    /// It never waits for the other end. After a panic or a forgotten `Frame` nothing is published,
    /// and the next call gives the same slot.
    ///
    /// # Errors
    /// - [`Error::RingFull`] if no slot is free. [`wait`](Self::wait) blocks until one is.
    /// - [`Error::RingClosed`] once the receiver has been dropped.
    /// - [`Error::NoGlContext`] or [`Error::WrongGlContext`] if a GL ring's context is not current.
    /// - [`Error::Graphics`] if a submission to Vulkan or wgpu fails.
    /// - [`Error::Driver`] after a kernel fault.
    pub fn begin(&mut self) -> Result<Frame<'_, G>> {
        let end = &mut self.0;
        end.renderer.check_thread()?;
        end.recover()?;
        if end.port.is_closed() {
            return Err(end.closed_or_fault());
        }
        let ticket = end
            .next_slot(Purpose::OverwriteOrSkip)?
            .ok_or(Error::RingFull)?;
        end.turn.lend();
        Ok(Frame::new(end, ticket))
    }

    /// The objects of a slot, to make framebuffers or bind groups ahead of time. Use them only
    /// during a [`Frame`].
    pub fn slot_objects(&self, slot: usize) -> Option<&[G]> {
        self.0.objects.get(slot).map(Vec::as_slice)
    }
}

/// A slot while the renderer holds it. Submit all commands that use its objects before it ends.
///
/// The renderer's commands from now on run after CUDA's work on the slot. When the frame ends, the
/// slot goes to CUDA, whose work runs after the commands submitted until then. A frame that
/// [`FrameConsumer::newest`] or [`FrameConsumer::newest_finished`] keeps goes only when a later
/// call replaces it.
///
/// ```no_run
/// # use cuda_interop::{FrameConsumer, GlObject};
/// # fn run(consumer: &mut FrameConsumer<GlObject>, draw: fn(u32)) -> cuda_interop::Result<()> {
/// while let Some(frame) = consumer.take()? {
///     println!("frame {} is in slot {}", frame.index(), frame.slot());
///     draw(frame.object().name());
///     frame.finish()?; // Dropping it does the same, but only logs a failure.
/// }
/// # Ok(()) }
/// ```
#[must_use = "dropping the frame hands its slot to CUDA"]
pub struct Frame<'a, G> {
    end: &'a mut RendererEnd<G>,
    ticket: Ticket,
    on_this_thread: PhantomData<*const ()>,
}

impl<'a, G> Frame<'a, G> {
    fn new(end: &'a mut RendererEnd<G>, ticket: Ticket) -> Self {
        end.renderer.begin_loan(ticket.slot);
        Self {
            end,
            ticket,
            on_this_thread: PhantomData,
        }
    }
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
        self.ticket.frame
    }

    /// Like dropping it, but returns the error.
    ///
    /// # Errors
    /// [`Error::NoGlContext`] or [`Error::WrongGlContext`] if a GL ring's context is not current,
    /// and [`Error::Graphics`] if a submission to Vulkan or wgpu fails. The end's next call then
    /// finishes the hand-over.
    pub fn finish(self) -> Result<()> {
        let mut frame = std::mem::ManuallyDrop::new(self);
        frame.end.turn.finish();
        frame.end.pass_on()
    }
}

impl<G> Drop for Frame<'_, G> {
    fn drop(&mut self) {
        self.end.turn.finish_unless_panicking(self.end.port.role);
        log_drop("hand a frame over", self.end.pass_on());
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

/// What the renderer wants a slot for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Read,
    /// The frame has finished, and reading it must not wait for any later work of CUDA's.
    ReadAtOnce,
    /// The contents do not matter.
    OverwriteOrSkip,
}

/// What a [`FrameConsumer`] and a [`FrameSender`] both are: a [`Turn`] whose waits and signals a
/// graphics API submits.
pub(super) struct RendererEnd<G> {
    port: Port,
    turn: Turn,
    progress: Progress,
    renderer: Box<dyn Renderer>,
    /// The objects of each slot.
    objects: Vec<Vec<G>>,
    // This is declared after the renderer, whose drop may wait for the GPU.
    _watchdog: Watchdog,
}

impl<G> RendererEnd<G> {
    pub fn new(
        port: Port,
        progress: Progress,
        renderer: Box<dyn Renderer>,
        objects: Vec<Vec<G>>,
    ) -> Self {
        Self {
            port,
            turn: Turn::Idle,
            _watchdog: progress.start_watchdog(),
            progress,
            renderer,
            objects,
        }
    }

    /// The number of frames, from the oldest that is available on, that CUDA has finished.
    ///
    /// Skipping a frame waits for it, so one that has overtaken another on a second stream does not
    /// count yet.
    fn frames_finished(&self) -> Result<usize> {
        let in_inbox = (0..).map_while(|ahead| self.port.peek(ahead));
        let mut finished = 0;
        for ticket in self.turn.unused_ticket().into_iter().chain(in_inbox) {
            if !self.progress.slot(ticket.slot).has_finished()? {
                break;
            }
            finished += 1;
        }
        Ok(finished)
    }

    /// Lends the last of the next `count` frames, in place of a kept one, and keeps that.
    fn keep_last_of(&mut self, count: usize, purpose: Purpose) -> Result<Option<Frame<'_, G>>> {
        self.give_up_frame()?;
        self.skip_to_newest(count, |end| {
            end.next_slot(Purpose::OverwriteOrSkip)?;
            end.give_up_frame()
        })?;
        let ticket = self.next_slot(purpose)?;
        // Keeping the only slot would leave the producer none.
        if self.port.slots > 1 {
            self.turn.keep();
        } else {
            self.turn.lend();
        }
        Ok(ticket.map(|ticket| Frame::new(self, ticket)))
    }

    /// Claims the next slot, if there is one, and makes it ready for the renderer's commands.
    fn next_slot(&mut self, purpose: Purpose) -> Result<Option<Ticket>> {
        let claimed = self.turn.claim(&self.port);
        let ticket = self.ticket_or_fault(claimed)?;
        self.turn.wait_for_other_end(|ticket| {
            self.progress.slot(ticket.slot).note_wait()?;
            let begun = self.renderer.begin_turn(TurnStart {
                slot: ticket.slot,
                is_signalled: ticket.is_signalled,
                will_be_read: purpose != Purpose::OverwriteOrSkip,
                is_urgent: purpose == Purpose::ReadAtOnce,
            });
            begun.inspect_err(|error| self.port.note_failure(error))
        })?;
        Ok(ticket)
    }

    /// Passes on a consumer's frame that is kept, or that is being skipped.
    fn give_up_frame(&mut self) -> Result<()> {
        self.turn.give_up();
        self.pass_on()
    }

    /// Hands the slot to CUDA, if the turn is done.
    fn pass_on(&mut self) -> Result<()> {
        self.turn.pass_on(&self.port, |ticket| {
            self.renderer.check_thread()?;
            let ended = self.renderer.end_turn(ticket.slot, self.port.role);
            ended.inspect_err(|error| self.port.note_failure(error))
        })
    }
}

impl<G> RingEnd for RendererEnd<G> {
    fn port(&self) -> &Port {
        &self.port
    }

    fn progress(&self) -> &Progress {
        &self.progress
    }

    fn turn(&self) -> Turn {
        self.turn
    }

    fn recover(&mut self) -> Result<()> {
        self.turn.interrupt(self.port.role);
        self.pass_on()
    }
}

impl<G> Drop for RendererEnd<G> {
    fn drop(&mut self) {
        // A finished frame whose hand-over failed gets a last chance to reach CUDA.
        log_drop("hand a frame over", self.pass_on());
        self.port.close();
        // The semaphores go with the renderer, perhaps before the watchdog looks again.
        self.progress.end_waits_after_fault();
    }
}
