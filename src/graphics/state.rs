//! The life of a resource, as a state machine that makes no driver call.

/// Who holds a resource. `M` is what a guard needs while it lives.
///
/// ```text
///            handed_to_cuda                 lend
///   ┌──────┐ ─────────────▶ ┌───────────┐ ─────────▶ ┌────────┐
///   │ Idle │                │ UnmapOwed │            │ Mapped │
///   └──────┘ ◀───────────── └───────────┘ ◀───────── └────────┘
///             handed_back                  end_loan
///
///   any state ── close ──▶ Closed
/// ```
///
/// A map goes from left to right, and an unmap from right to left. If either fails half way, the
/// resource rests in `UnmapOwed`.
///
/// A guard's drop cannot be relied on, since `mem::forget` is safe. A forgotten guard leaves its
/// resource `Mapped`, and nothing happens until the resource is next borrowed mutably or dropped.
/// That proves that the guard is gone, as the guard borrowed it mutably. So whatever maps, changes
/// or unregisters a resource first does the unmap that is owed, as a `LateUnmap`. See
/// `ErasedResource::unmap_if_owed` and `ErasedResource::close`. A ring's receiver also does so at
/// its next call, to free the slot.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum MapState<M> {
    /// The graphics API holds the object.
    Idle,
    /// CUDA may hold the object, and no guard does. It must be unmapped before anything else.
    UnmapOwed,
    /// CUDA holds the object, and has lent it to a guard, which is alive or was forgotten.
    Mapped(M),
    /// The resource has been unregistered, or that is waiting at its gate.
    Closed,
}

/// What closing a resource still has to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cleanup {
    Nothing,
    Unregister,
    UnmapAndUnregister,
}

impl<M> MapState<M> {
    /// Notes that the hand-over to CUDA has begun, so that it has to be undone.
    pub fn handed_to_cuda(&mut self) {
        debug_assert!(
            matches!(self, Self::Idle),
            "only an idle resource is mapped"
        );
        *self = Self::UnmapOwed;
    }

    /// Notes that the map is complete, and that a guard is about to be made.
    pub fn lend(&mut self, mapping: M) {
        debug_assert!(self.owes_unmap(), "CUDA holds what it lends");
        *self = Self::Mapped(mapping);
    }

    /// What the guard was lent, while there is one.
    pub fn mapping(&self) -> Option<&M> {
        match self {
            Self::Mapped(mapping) => Some(mapping),
            _ => None,
        }
    }

    /// Notes that no guard lives any more, and returns what one was lent. Without one, it does
    /// nothing.
    pub fn end_loan(&mut self) -> Option<M> {
        match std::mem::replace(self, Self::UnmapOwed) {
            Self::Mapped(mapping) => Some(mapping),
            unchanged => {
                *self = unchanged;
                None
            }
        }
    }

    pub fn owes_unmap(&self) -> bool {
        matches!(self, Self::UnmapOwed)
    }

    /// Notes that the graphics API has the object again.
    pub fn handed_back(&mut self) {
        debug_assert!(self.owes_unmap(), "a loan ends before its unmap");
        *self = Self::Idle;
    }

    /// Ends the resource's life, and tells what is left to do for that.
    pub fn close(&mut self) -> Cleanup {
        match std::mem::replace(self, Self::Closed) {
            Self::Idle => Cleanup::Unregister,
            Self::UnmapOwed | Self::Mapped(_) => Cleanup::UnmapAndUnregister,
            Self::Closed => Cleanup::Nothing,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Cleanup, MapState};

    fn mapped(mapping: u32) -> MapState<u32> {
        let mut state = MapState::Idle;
        state.handed_to_cuda();
        state.lend(mapping);
        state
    }

    #[test]
    fn a_map_and_an_unmap_lead_back_to_idle() {
        let mut state = mapped(7);
        assert_eq!(state.mapping(), Some(&7));
        assert!(!state.owes_unmap());
        assert_eq!(state.end_loan(), Some(7));
        assert_eq!(state.mapping(), None);
        state.handed_back();
        assert_eq!(state, MapState::Idle);
    }

    #[test]
    fn the_drop_of_a_guard_that_has_unmapped_finds_no_loan() {
        let mut state = mapped(7);
        state.end_loan();
        state.handed_back();
        assert_eq!(state.end_loan(), None);
        assert_eq!(state, MapState::Idle);
    }

    #[test]
    fn an_unmap_that_failed_stays_owed() {
        let mut state = mapped(7);
        state.end_loan();
        assert_eq!(state.end_loan(), None);
        assert!(state.owes_unmap());
    }

    #[test]
    fn a_map_that_failed_half_way_owes_an_unmap_and_lends_nothing() {
        let mut state = MapState::<u32>::Idle;
        state.handed_to_cuda();
        assert_eq!(state.mapping(), None);
        assert!(state.owes_unmap());
    }

    #[test]
    fn closing_unmaps_whatever_cuda_may_hold_and_happens_once() {
        for (mut state, cleanup) in [
            (MapState::Idle, Cleanup::Unregister),
            (MapState::UnmapOwed, Cleanup::UnmapAndUnregister),
            (mapped(7), Cleanup::UnmapAndUnregister),
        ] {
            assert_eq!(state.close(), cleanup);
            assert_eq!(state.end_loan(), None);
            assert_eq!(state.close(), Cleanup::Nothing);
        }
    }
}
