//! How CUDA's work on shared objects is ordered against the renderer's.

use crate::driver::Stream;
use crate::error::Result;
use crate::external::ExternalSemaphore;
use crate::memory::Tracked;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The two semaphores of a group of shared objects, as one API knows them.
///
/// Each side signals one when it hands the objects over, and waits for the other when it gets them
/// back. They are binary, or else timelines that are used in the same way, through a [`Turns`].
#[derive(Clone, Copy, Default)]
pub(crate) struct SemaphorePair<S> {
    /// CUDA signals this one, and the renderer waits for it.
    pub to_renderer: S,
    /// The renderer signals this one, and CUDA waits for it.
    pub to_cuda: S,
}

impl<S> SemaphorePair<S> {
    /// The same pair in another API.
    pub fn import<T>(&self, mut import: impl FnMut(&S) -> Result<T>) -> Result<SemaphorePair<T>> {
        Ok(SemaphorePair {
            to_renderer: import(&self.to_renderer)?,
            to_cuda: import(&self.to_cuda)?,
        })
    }
}

/// Counts one side's operations on one semaphore.
///
/// Signals and waits alternate. So on a timeline, the nth wait is for the value n, which the nth signal
/// sets. A binary semaphore ignores the value.
#[derive(Default)]
pub(crate) struct Turns(AtomicU64);

impl Turns {
    /// The value for an operation that cannot fail.
    pub fn next(&self) -> u64 {
        self.0.fetch_add(1, Relaxed) + 1
    }

    /// Has `operate` wait for the next value, or signal it. A failure does not count.
    fn take(&self, operate: impl FnOnce(u64) -> Result<()>) -> Result<()> {
        // Whoever holds the objects calls this, so no two threads do at once.
        let value = self.0.load(Relaxed) + 1;
        operate(value).map(|()| self.0.store(value, Relaxed))
    }
}

/// Signals the semaphore that the renderer waits for, in place of a CUDA context that has faulted.
pub(crate) type BackupSignal = Arc<dyn Fn() -> Result<()> + Send + Sync>;

/// CUDA's half of the ordering for one group of shared objects.
pub(crate) enum CudaSync {
    /// Each side waits on the GPU for the other's signal.
    Semaphores {
        pair: SemaphorePair<ExternalSemaphore>,
        turns: SemaphorePair<Turns>,
        backup: BackupSignal,
    },
    /// There are no semaphores, so each side waits on the host for its own work before it hands
    /// over.
    Host,
    /// The renderer's side copies the objects on a CUDA stream of its own. The two are then ordered
    /// like any streams that use the same memory, through this record of its uses.
    Streams(Arc<Tracked>),
}

impl CudaSync {
    /// Orders later work on `stream` after the renderer's. `is_signalled` is false for objects that
    /// the renderer has not had yet.
    ///
    /// # Safety
    /// If `is_signalled`, the renderer has submitted its signal, and nothing has waited for it yet.
    pub unsafe fn wait_for_renderer(&self, stream: &Stream, is_signalled: bool) -> Result<()> {
        match self {
            Self::Semaphores { pair, turns, .. } if is_signalled => {
                // SAFETY: the caller vouches for the signal.
                let wait = |value| unsafe { pair.to_cuda.wait(stream, value) };
                turns.to_cuda.take(wait)
            }
            Self::Semaphores { .. } | Self::Host => Ok(()),
            Self::Streams(tracked) => tracked.uses.order_after_all_uses(stream),
        }
    }

    /// Lets the renderer's later work follow the work on `stream` so far.
    ///
    /// # Safety
    /// The renderer has submitted its wait for the last such signal, if there was one.
    pub unsafe fn signal_renderer(&self, stream: &Stream) -> Result<()> {
        match self {
            Self::Semaphores { pair, turns, .. } => {
                // SAFETY: the caller vouches for the wait, and the values only grow.
                let signal = |value| unsafe { pair.to_renderer.signal(stream, value) };
                turns.to_renderer.take(signal)
            }
            Self::Host => stream.wait_on_host(),
            Self::Streams(tracked) => tracked.uses.order_after_all_uses(stream),
        }
    }
}
