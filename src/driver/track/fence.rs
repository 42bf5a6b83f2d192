//! Tells, without waiting, when the work that may use a dropped block has ended.

use super::lazy_event::LazyEvent;
use super::stream_state::Progress;
use super::stream_use::StreamUse;
use crate::error::{Error, Result};
use std::sync::Arc;

/// A point in the GPU's work, after which one stream no longer uses a block, or none does.
pub(super) enum Fence {
    /// No event has been recorded: the stream has not been asked yet, is being captured, or is
    /// gone.
    Unset(StreamUse),
    Set(Arc<LazyEvent>),
}

impl Fence {
    /// Whether the GPU is past it. If not, an unset fence is set where that is possible.
    pub fn has_passed(&mut self) -> Result<bool> {
        match self {
            Self::Set(event) => event.has_passed(),
            Self::Unset(stream_use) => match stream_use.progress()? {
                Progress::Ended => Ok(true),
                Progress::Unknown => Ok(false),
                Progress::EndsAt(event) => {
                    *self = Self::Set(Arc::new(event));
                    Ok(false)
                }
            },
        }
    }

    /// Blocks until the GPU is past it, unless that would spoil a graph capture.
    pub fn wait_unless_captured(&self) -> Result<()> {
        match self {
            Self::Set(event) => event.wait(),
            Self::Unset(stream_use) => match stream_use.wait_on_host() {
                Err(Error::Capturing { .. }) => Ok(()),
                waited => waited,
            },
        }
    }
}
