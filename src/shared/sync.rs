//! How CUDA's work on shared objects is ordered against the renderer's.

use crate::driver::Stream;
use crate::error::Result;
use crate::external::ExternalSemaphore;
use crate::memory::Tracked;
use std::sync::Arc;

/// The two binary semaphores of a group of shared objects, as one API knows them.
///
/// Each side signals one when it hands the objects over, and waits for the other when it gets them
/// back.
#[derive(Clone, Copy)]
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

/// Signals the semaphore that the renderer waits for, in place of a CUDA context that has faulted.
pub(crate) type BackupSignal = Arc<dyn Fn() -> Result<()> + Send + Sync>;

/// CUDA's half of the ordering for one group of shared objects.
pub(crate) enum CudaSync {
    /// Each side waits on the GPU for the other's signal.
    Semaphores {
        pair: SemaphorePair<ExternalSemaphore>,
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
            // SAFETY: the caller vouches for the signal.
            Self::Semaphores { pair, .. } if is_signalled => unsafe {
                pair.to_cuda.wait(stream, 0)
            },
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
            // SAFETY: the caller vouches for the wait.
            Self::Semaphores { pair, .. } => unsafe { pair.to_renderer.signal(stream, 0) },
            Self::Host => stream.wait_on_host(),
            Self::Streams(tracked) => tracked.uses.order_after_all_uses(stream),
        }
    }
}
