//! The unmap of a resource whose guard is gone.

use super::backing::Backing;
use crate::driver::Stream;
use crate::error::{Error, Result};
use crate::memory::Tracked;
use crate::util::lock;
use std::sync::{Arc, Mutex};

/// An unmap that a guard did not do, because it was forgotten, failed, or was dropped where the
/// graphics API could not be used.
///
/// The guard's stream may be another library's, which need not outlive the guard. So this uses the
/// context's default stream, which lasts. It has two steps because the second may have to wait at
/// the gate, and cannot borrow the resource meanwhile.
#[must_use]
pub(crate) struct LateUnmap {
    default_stream: Stream,
    /// Whether the default stream could be ordered after the uses of the memory.
    ordered: Result<()>,
    backing: Arc<Mutex<dyn Backing>>,
}

impl LateUnmap {
    /// Orders the default stream after every use of the mapped memory.
    pub(super) fn new(tracked: &mut Tracked, backing: Arc<Mutex<dyn Backing>>) -> Self {
        let default_stream = tracked.context().default_stream();
        let ordered = tracked
            .context()
            .make_current()
            .and_then(|_current| tracked.uses.order_after_all_uses(&default_stream));
        tracked.drop_descriptors();
        Self {
            default_stream,
            ordered,
            backing,
        }
    }

    /// Hands the object back, on the default stream. This thread must be one that the gate admits.
    pub fn run(self) -> Result<()> {
        if let Err(Error::Capturing { .. }) = self.ordered {
            return self.ordered;
        }
        // After any other failure, the graphics API should still get its object back.
        let _current = self.default_stream.context().make_current();
        let handed_back = lock(&self.backing).hand_back(&self.default_stream);
        self.ordered.and(handed_back)
    }
}
