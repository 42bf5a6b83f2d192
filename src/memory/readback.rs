//! A copy to the host that can be polled.

use super::copy::copy;
use super::{CopySource, PinnedBuffer};
use crate::driver::{Event, Stream};
use crate::error::Result;
use crate::util::PRIVATE;
use bytemuck::Pod;

/// A copy to the host that has been queued, and the pinned memory that it goes to.
///
/// It is complete once the GPU has come to the copy, whatever has been queued since. The source is
/// not borrowed meanwhile, and may be written again or unmapped at once.
///
/// ```no_run
/// # use cuda_interop::{DeviceBuffer, Stream};
/// use cuda_interop::kernel::Readback;
///
/// # fn run(stream: &Stream, energy: &DeviceBuffer<f32>, frame: fn()) -> cuda_interop::Result<()> {
/// let mut readback = Readback::new(stream, energy)?;
/// loop {
///     frame();
///     if let Some(values) = readback.poll()? {
///         println!("a few frames ago, the energy was {}", values[0]);
///         readback.restart(stream, energy)?;
///     }
/// }
/// # }
/// ```
pub struct Readback<T> {
    values: PinnedBuffer<T>,
    copied: Event,
    /// Whether `copied` follows the last copy. It does not after a restart that has failed.
    is_marked: bool,
}

impl<T: Pod> Readback<T> {
    /// Queues a copy of `source`, row 0 first.
    ///
    /// # Errors
    /// Those of [`PinnedBuffer::zeroed`], and of a [copy](crate::CopySource#errors).
    pub fn new(stream: &Stream, source: impl CopySource<T>) -> Result<Self> {
        let mut readback = Self {
            values: PinnedBuffer::zeroed(stream, 0)?,
            copied: Event::untimed(stream.context())?,
            is_marked: false,
        };
        readback.restart(stream, source)?;
        Ok(readback)
    }

    /// Queues another copy in place of the last, which need not have arrived. With a source of the
    /// same length, it allocates nothing.
    ///
    /// # Errors
    /// As for [`new`](Self::new). The values are unspecified then.
    pub fn restart(&mut self, stream: &Stream, source: impl CopySource<T>) -> Result<()> {
        let _current = stream.make_current_for(self.values.context(), "readback")?;
        stream.refuse_capture("read memory back")?;
        let source = source.source(PRIVATE);
        self.is_marked = false;
        if self.values.len() != source.len() {
            self.values = PinnedBuffer::zeroed(stream, source.len())?;
        }
        copy(stream, self.values.copy_region(), source)?;
        self.copied.record(stream)?;
        self.is_marked = true;
        Ok(())
    }

    /// The values, if they have arrived. It never waits.
    ///
    /// # Errors
    /// [`Driver`](crate::Error::Driver) after a kernel fault.
    pub fn poll(&self) -> Result<Option<&[T]>> {
        if self.is_marked && !self.copied.is_complete()? {
            return Ok(None);
        }
        self.arrived().map(Some)
    }

    /// Waits for the values, and for nothing that was queued after them.
    ///
    /// # Errors
    /// As for [`poll`](Self::poll).
    pub fn wait(&self) -> Result<&[T]> {
        self.copied.synchronize()?;
        self.arrived()
    }

    /// Lends the values, once `copied` has been seen to pass or is known to be of no use.
    fn arrived(&self) -> Result<&[T]> {
        if self.is_marked {
            self.values.forget_uses();
        }
        self.values.as_slice()
    }
}

impl<T> std::fmt::Debug for Readback<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Readback").field(&self.values).finish()
    }
}
