//! What a graphics API supplies to have rings.

use super::Role;
use crate::driver::Context;
use crate::error::Result;
use crate::graphics::Transport;
use crate::shared::SharedGroup;

/// All that a graphics API makes for one ring. `G` is its own type for a buffer or an image.
pub(crate) struct RingParts<G> {
    pub context: Context,
    pub transport: Transport,
    pub waits_on_host: bool,
    /// CUDA's side of each slot.
    pub cuda_slots: Vec<SharedGroup>,
    /// The renderer's side of each slot, with the objects in the order of the spec.
    pub objects: Vec<Vec<G>>,
    pub renderer: Box<dyn Renderer>,
}

/// A graphics API's calls for the two steps of a turn that reach the GPU.
///
/// For each slot, the ring calls `begin_turn` and `end_turn` alternately, and `check_thread` just
/// before. A call that fails is repeated later, so it must have submitted no semaphore operation.
pub(crate) trait Renderer: Send + Sync {
    /// Fails unless this thread may use the API.
    fn check_thread(&self) -> Result<()> {
        crate::sys::refuse_forked_child()
    }

    /// Orders the renderer's later commands after CUDA's work on a slot.
    fn begin_turn(&mut self, start: TurnStart) -> Result<()>;

    /// Notes that the user is about to get a `Frame` of a slot. That may happen many times in a
    /// turn.
    fn begin_loan(&mut self, _slot: usize) {}

    /// Submits the signal that follows the renderer's commands so far. If its `role` is the
    /// producer's, CUDA is to see what they wrote.
    fn end_turn(&mut self, slot: usize, role: Role) -> Result<()>;
}

/// What the renderer has to know as it gets a slot.
#[derive(Clone, Copy)]
pub(crate) struct TurnStart {
    pub slot: usize,
    /// Whether CUDA has submitted a signal, which must be waited for. It has not for a new slot.
    #[cfg_attr(
        not(feature = "vulkan"),
        expect(dead_code, reason = "copies need no signal")
    )]
    pub is_signalled: bool,
    /// Whether the contents matter. They do not in a frame that is skipped, or about to be drawn.
    pub will_be_read: bool,
    /// Whether CUDA has finished the frame, and the renderer is to get it whatever CUDA runs now.
    pub is_urgent: bool,
}
