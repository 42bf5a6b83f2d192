//! A copy within the GPU that a running kernel cannot hold up.

use crate::driver::Stream;
use crate::error::Result;
use crate::memory::PinnedBuffer;
use crate::memory::copy::{CopyRegion, Space, copy};

/// The most bytes that take the detour. More would cost a large part of a display's refresh.
const MAX_BYTES: usize = 128 << 20;

/// Pinned memory through which a copy between two places on the GPU can go.
///
/// The driver runs a direct copy as a kernel, which has to wait while another one fills the GPU.
/// Copies to and from the host have engines of their own. They are slower, but start at once.
#[derive(Default)]
pub(crate) struct HostDetour(Option<PinnedBuffer<u8>>);

impl HostDetour {
    /// Queues a copy of `source` to `target`. The host does not wait for it.
    pub fn copy(
        &mut self,
        stream: &Stream,
        target: CopyRegion<'_>,
        source: CopyRegion<'_>,
    ) -> Result<()> {
        let row_bytes = source.row_bytes();
        let [_, rows, slices] = source.size;
        let Some(pinned) = self.room_for(stream, row_bytes * rows * slices) else {
            return copy(stream, target, source);
        };
        let [element_bytes, ..] = source.strides;
        let on_host = CopyRegion {
            size: source.size,
            strides: [element_bytes, row_bytes, row_bytes * rows],
            dimensions: source.dimensions,
            ..CopyRegion::linear(pinned.view().raw_view, Space::Host)
        };
        copy(stream, on_host, source)?;
        copy(stream, target, on_host)
    }

    /// Grows the memory to `bytes`, unless that is too much, or more than the host can pin.
    fn room_for(&mut self, stream: &Stream, bytes: usize) -> Option<&PinnedBuffer<u8>> {
        if bytes > MAX_BYTES {
            return None;
        }
        if self.0.as_ref().is_none_or(|pinned| pinned.len() < bytes) {
            self.0 = PinnedBuffer::zeroed(stream, bytes).ok();
        }
        self.0.as_ref()
    }
}
