//! A hand-over that the crate submits itself, once for a whole batch.

use crate::driver::Stream;
use crate::error::Result;
use std::any::Any;
use std::sync::Arc;

/// A resource's part in a hand-over that the driver's map and unmap do not do.
///
/// A map calls the first member of a batch, and passes it all of them, itself included. They are
/// behind one gate, and so of one type. No backing is locked meanwhile, since a graphics API may run
/// the application's callbacks during a submission.
pub(crate) trait Joint: Any + Send + Sync {
    /// Orders later work on `stream` after the renderer's. After an error, the renderer still has
    /// the objects.
    fn hand_all_to_cuda(&self, batch: &[Arc<dyn Joint>], stream: &Stream) -> Result<()>;

    /// Orders the renderer's later work after that on `stream`. After an error, each member's
    /// [`hand_back`](super::Backing::hand_back) does what is left.
    fn hand_all_back(&self, batch: &[Arc<dyn Joint>], stream: &Stream) -> Result<()>;
}
