//! The value that a program keeps for its passes, and the choice of their route.

use super::Pass;
use super::launches::Launches;
use super::renderer::{Connection, Renderer};
use crate::driver::{Stream, driver_version};
use crate::error::Result;
use crate::util::report;

/// How the launches of a [`Pass`] reach the GPU. Each takes the same program, and has the same
/// limits, except that only a hand-over allows `printf`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Route {
    /// They are commands in the renderer's queue.
    InQueue,
    /// They run on a CUDA stream. Each run of launches between two of the renderer's command buffers
    /// maps and unmaps its resources, as one batch.
    HandOver,
}

/// Loads kernels for one connection's queue, and begins each [`Pass`]. `C` is the graphics API's
/// command buffer.
///
/// It comes from `launcher`, on a [`VulkanInterop`](crate::VulkanInterop) or a `WgpuInterop`. Keep it
/// from frame to frame, as it holds the memory that passes reuse. Each thread that records passes
/// needs its own, and they can share their functions.
pub struct Launcher<C> {
    pub(super) launches: Launches,
    /// The pass's command buffers, each with the number of launches that come before it.
    pub(super) appended: Vec<(usize, C)>,
    /// Room for the command buffers of one submission.
    pub(super) pending: Vec<C>,
    pub(super) renderer: Box<dyn Renderer<C>>,
    /// The stream of [`Route::HandOver`]. The other route has none.
    pub(super) stream: Option<Stream>,
    pub(super) connection: Connection,
}

impl<C> Launcher<C> {
    /// Makes a launcher on the `wanted` route, or on the other if the connection lacks that.
    pub(crate) fn new(
        connection: Connection,
        renderer: impl Renderer<C>,
        wanted: Route,
    ) -> Result<Self> {
        // An older driver does not tell a kernel's parameters, which nothing else checks in the queue.
        let is_possible = connection.device.is_some() && driver_version()? >= (12, 4);
        if wanted == Route::InQueue && !is_possible {
            report!(
                warn,
                "passes hand their resources over to CUDA, which is slower than running kernels in \
                 the queue. That needs CUDA 12.4, revision 2 of VK_NVX_binary_import, and a \
                 device from `WgpuInterop::request_device` or with \
                 `VulkanInterop::in_queue_extensions`"
            );
        }
        let stream = match wanted {
            Route::InQueue if is_possible => None,
            _ => Some(connection.cuda.new_stream()?),
        };
        Ok(Self {
            launches: Launches::default(),
            appended: Vec::new(),
            pending: Vec::new(),
            renderer: Box::new(renderer),
            stream,
            connection,
        })
    }

    /// The route that its passes take.
    pub fn route(&self) -> Route {
        match self.stream {
            Some(_) => Route::HandOver,
            None => Route::InQueue,
        }
    }

    /// Begins an empty pass.
    pub fn begin(&mut self) -> Pass<'_, C> {
        // The last pass may have been forgotten.
        self.clear();
        Pass::new(self)
    }

    /// Drops what a pass has collected.
    pub(super) fn clear(&mut self) {
        self.launches.clear();
        self.appended.clear();
        self.pending.clear();
    }
}

impl<C> std::fmt::Debug for Launcher<C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Launcher")
            .field("route", &self.route())
            .finish_non_exhaustive()
    }
}
