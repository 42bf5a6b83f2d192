//! A ring of slots that CUDA and a renderer hold in turn.
//!
//! A slot is a group of [shared](crate::shared) objects. A ring has a CUDA end (`cuda_end.rs`) and
//! a renderer's end (`renderer_end.rs`). One of them produces frames and the other consumes them.
//!
//! Two things must happen for a slot to change hands: the host must agree on whose turn it is, and
//! the GPU must run the two ends' work in that order. For the first, each slot has one *ticket*,
//! which the ends pass through each other's inboxes (`exchange.rs`). For the second, it has two
//! semaphores, or what stands in for them.
//!
//! ```text
//!   this end                                       the other end
//!   1. takes a ticket from its inbox
//!   2. queues a wait for the other end's signal
//!   3. lends the slot to the user, who queues work
//!   4. submits its own signal
//!   5. puts the ticket in the other inbox ───────▶ 1. takes a ticket ...
//! ```
//!
//! Because 5 comes after 4, no wait is ever queued before its signal. So an end that panics, fails
//! or is dropped cannot hang the GPU. Both ends walk through these steps with the same state
//! machine, `Turn` in `turn.rs`, and supply their own calls to wait and to signal.
//!
//! A signal that has been submitted still fails to come if a kernel before it faults. `progress.rs`
//! deals with that, and also tells which frames have finished.

mod copying;
mod cuda_end;
mod end;
mod exchange;
mod progress;
mod renderer;
mod renderer_end;
mod slot_hand_over;
mod slot_memory;
mod spec;
mod turn;

pub use cuda_end::{FrameProducer, FrameReceiver};
pub use renderer_end::{Frame, FrameConsumer, FrameSender};
pub use spec::{SlotKind, SlotSpec};

pub(crate) use copying::CopiedSlots;
pub(crate) use exchange::Role;
pub(crate) use renderer::{Renderer, RingParts, TurnStart};

use crate::error::{Error, Result};
use crate::shared::ObjectDesc;
use crate::util::PRIVATE;
use cuda_end::CudaEnd;
use exchange::Port;
use progress::Progress;
use renderer_end::RendererEnd;
use spec::SlotContents;

const MAX_SLOTS: usize = 1024;

/// Makes a ring whose frames flow from CUDA to the renderer.
///
/// `make` is the graphics API's part. It is given the objects of one slot, and the number of slots.
pub(crate) fn forward<S: SlotSpec, G>(
    spec: &S,
    slots: usize,
    make: impl FnOnce(&[ObjectDesc], usize) -> Result<RingParts<G>>,
) -> Result<(FrameProducer<S::Kind>, FrameConsumer<G>)> {
    let (cuda, renderer) = build(spec, slots, Role::Producer, make)?;
    Ok((FrameProducer(cuda), FrameConsumer(renderer)))
}

/// Like [`forward`], for frames that flow from the renderer to CUDA.
pub(crate) fn reverse<S: SlotSpec, G>(
    spec: &S,
    slots: usize,
    make: impl FnOnce(&[ObjectDesc], usize) -> Result<RingParts<G>>,
) -> Result<(FrameSender<G>, FrameReceiver<S::Kind>)> {
    let (cuda, renderer) = build(spec, slots, Role::Consumer, make)?;
    Ok((FrameSender(renderer), FrameReceiver(cuda)))
}

fn build<S: SlotSpec, G>(
    spec: &S,
    slots: usize,
    cuda_role: Role,
    make: impl FnOnce(&[ObjectDesc], usize) -> Result<RingParts<G>>,
) -> Result<(CudaEnd<S::Kind>, RendererEnd<G>)> {
    if !(1..=MAX_SLOTS).contains(&slots) {
        return Err(Error::invalid(format!(
            "a ring cannot have {slots} slots. Ask for 1 to {MAX_SLOTS}; 3 or 4 suit most programs"
        )));
    }
    let mut contents = SlotContents(Vec::new());
    spec.describe(PRIVATE, &mut contents)?;
    if contents.0.is_empty() {
        return Err(Error::invalid(
            "a ring's slot holds nothing. Give it at least one buffer or image",
        ));
    }
    let parts = make(&contents.0, slots)?;
    let cuda_port = Port::new(cuda_role, slots, parts.transport, parts.waits_on_host);
    let progress = Progress::new(&parts.context, &parts.cuda_slots)?;
    let renderer_end = RendererEnd::new(
        cuda_port.opposite(),
        progress.clone(),
        parts.renderer,
        parts.objects,
    );
    let cuda_end = CudaEnd::new(&parts.context, cuda_port, progress, spec, parts.cuda_slots)?;
    Ok((cuda_end, renderer_end))
}
