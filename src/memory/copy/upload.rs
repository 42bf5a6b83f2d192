//! Copies from a host slice that do not wait for the stream.
//!
//! The driver may read a slice after its call has returned, so a plain copy has to wait. An upload
//! first moves the data to pinned memory of the stream's own, and queues a copy from there.
//!
//! That memory has two halves. Uploads fill one while the GPU drains the other, and an event tells
//! when it has. If it has not, the half is replaced by a larger one, until they suit the program.

use super::{CopyRegion, Space, copy};
use crate::driver::{Event, Stream};
use crate::error::Result;
use crate::memory::{PinnedBuffer, PitchLayout, RawView};
use crate::util::lock;
use std::sync::Mutex;

const FIRST_BYTES: usize = 64 << 10;
/// The size beyond which a half grows only to hold one upload. The host waits for it instead.
const MAX_BYTES: usize = 32 << 20;
/// The driver copies fastest from addresses with this alignment.
const ALIGNMENT: usize = 16;

/// Like [`copy`], but has no need of `source` once it has returned, and does not wait for that.
pub(crate) fn upload(
    stream: &Stream,
    target: CopyRegion<'_>,
    source: CopyRegion<'_>,
) -> Result<()> {
    let (target, source) = target.match_with(source)?;
    if source.tracked.is_some() || source.len() == 0 {
        return copy(stream, target, source);
    }
    let _current = stream.context().make_current()?;
    stream.refuse_capture("upload from a host slice")?;
    let room = stream.attachment::<Mutex<Option<UploadRoom>>>();
    let mut room = lock(&room);
    let room = match &mut *room {
        Some(room) => room,
        none => none.insert(UploadRoom::new(stream)?),
    };
    let layout = PitchLayout::packed_bytes(source.size, source.strides[0])?;
    let staged = room.reserve(stream, layout)?;
    // No queued copy reads this part, so the host writes it without asking the memory's record.
    let untracked = CopyRegion {
        tracked: None,
        ..staged
    };
    copy(stream, untracked, source)?;
    copy(stream, target, staged)
}

/// The pinned memory through which one stream's uploads pass.
struct UploadRoom {
    filling: Half,
    draining: Half,
    /// The number of bytes of `filling` that uploads have taken.
    used: usize,
}

struct Half {
    memory: PinnedBuffer<u8>,
    /// It follows the copies from the memory, if this is the half that drains.
    drained: Event,
}

impl UploadRoom {
    fn new(stream: &Stream) -> Result<Self> {
        let half = || -> Result<_> {
            Ok(Half {
                memory: PinnedBuffer::zeroed(stream, FIRST_BYTES)?,
                drained: Event::untimed(stream.context())?,
            })
        };
        Ok(Self {
            filling: half()?,
            draining: half()?,
            used: 0,
        })
    }

    /// Gives memory of this layout that no queued copy reads.
    fn reserve(&mut self, stream: &Stream, layout: PitchLayout<3>) -> Result<CopyRegion<'_>> {
        let bytes = layout.span();
        if self.used + bytes > self.filling.memory.len() {
            self.swap_halves(stream, bytes)?;
        }
        let whole = self.filling.memory.view().raw_view;
        let part = RawView::new(whole.address + self.used as u64, layout, whole.tracked);
        self.used += bytes.next_multiple_of(ALIGNMENT);
        Ok(CopyRegion::linear(part, Space::Host))
    }

    /// Starts on the other half, which then has room for `bytes`.
    fn swap_halves(&mut self, stream: &Stream, bytes: usize) -> Result<()> {
        let next = &mut self.draining;
        let capacity = next.memory.len();
        if capacity < bytes || capacity < MAX_BYTES && !next.drained.is_complete()? {
            let larger = (2 * capacity.max(bytes)).min(MAX_BYTES).max(bytes);
            // The old memory is released once the copies from it have ended.
            next.memory = PinnedBuffer::zeroed(stream, larger)?;
        } else if !next.drained.is_complete()? {
            next.drained.synchronize()?;
        }
        self.filling.drained.record_for_all_threads(stream)?;
        std::mem::swap(&mut self.filling, &mut self.draining);
        self.used = 0;
        Ok(())
    }
}

/// Gives `upload` to a type of device memory that has a `copy_region` method.
macro_rules! uploadable {
    ([$($generics:tt)*] $type:ty) => {
        impl<$($generics)*> $type {
            /// Like [`copy_from`](Self::copy_from), but from a host slice too it only queues the
            /// copy. The slice may change as soon as this returns. It suits a frame's uniforms.
            ///
            /// The data passes through pinned memory that `stream` and its clones keep, so a steady
            /// frame allocates nothing. That memory grows to at most 64 MiB, or twice the largest
            /// upload. An upload waits only if the GPU is that far behind. Keep the value of a default
            /// stream too: each call of `default_stream` gives one that starts afresh.
            ///
            /// # Errors
            /// Those that [`CopySource`](crate::CopySource#errors) lists.
            pub fn upload(
                &mut self,
                stream: &$crate::driver::Stream,
                source: impl $crate::memory::CopySource<T>,
            ) -> $crate::error::Result<()> {
                let source = source.source($crate::util::PRIVATE);
                $crate::memory::copy::upload(stream, self.copy_region(), source)
            }
        }
    };
}
pub(crate) use uploadable;
