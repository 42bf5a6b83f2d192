//! What flips and array fills need beside their operands. Each stream keeps its own, made at first
//! use.

use super::{CopyRegion, Space};
use crate::driver::{Function, Stream};
use crate::error::Result;
use crate::memory::{DeviceBuffer, PitchLayout, RawView};
use crate::util::lock;
use std::sync::{Mutex, MutexGuard};

#[derive(Default)]
pub(crate) struct Workspace {
    pub scratch: [Scratch; 2],
    /// By the logarithm of the bytes that a thread moves at a time.
    pub flip_kernels: Vec<Function>,
}

impl Workspace {
    pub fn of(stream: &Stream) -> MutexGuard<'_, Self> {
        lock(stream.workspace::<Mutex<Self>>())
    }
}

/// Device memory that grows to the largest request.
#[derive(Default)]
pub(crate) struct Scratch(Option<DeviceBuffer<u8>>);

impl Scratch {
    /// A packed box of unspecified contents.
    pub fn lend(
        &mut self,
        stream: &Stream,
        size: [usize; 3],
        element_size: usize,
    ) -> Result<CopyRegion<'_>> {
        let layout = PitchLayout::packed_bytes(size, element_size)?;
        let buffer = match self.0.take().filter(|buffer| buffer.len() >= layout.span()) {
            Some(buffer) => buffer,
            None => DeviceBuffer::unwritten(stream.context(), layout.span())?,
        };
        let RawView {
            address, tracked, ..
        } = self.0.insert(buffer).raw_view();
        Ok(CopyRegion::linear(
            RawView::new(address, layout, tracked),
            Space::Device,
        ))
    }
}
