//! The scratch memory of flips and array fills.

use super::{CopyRegion, Space};
use crate::driver::Stream;
use crate::error::Result;
use crate::memory::{DeviceBuffer, PitchLayout, RawView};
use std::sync::{Arc, Mutex};

/// The scratch memory that one stream keeps, so that a copy in a steady frame allocates nothing.
#[derive(Default)]
pub(crate) struct Workspace {
    /// Holds what is read: a fill's pattern, or a source that the flip kernel cannot reach.
    pub input: Scratch,
    /// Holds what is written, for a target that the flip kernel cannot reach.
    pub output: Scratch,
}

impl Workspace {
    pub fn of(stream: &Stream) -> Arc<Mutex<Self>> {
        stream.attachment()
    }
}

/// Device memory that grows to the largest request.
#[derive(Default)]
pub(crate) struct Scratch(Option<DeviceBuffer<u8>>);

impl Scratch {
    /// Lends room for `size` packed elements, with unspecified contents.
    pub fn lend(
        &mut self,
        stream: &Stream,
        size: [usize; 3],
        element_size: usize,
    ) -> Result<CopyRegion<'_>> {
        let layout = PitchLayout::packed_bytes(size, element_size)?;
        let large_enough = self.0.take().filter(|buffer| buffer.len() >= layout.span());
        let buffer = match large_enough {
            Some(buffer) => buffer,
            None => DeviceBuffer::allocate(stream.context(), layout.span())?,
        };
        let whole = self.0.insert(buffer).raw_view();
        let shaped = RawView::new(whole.address, layout, whole.tracked);
        Ok(CopyRegion::linear(shaped, Space::Device))
    }
}
