//! Where a ring's slots lie in CUDA, for a library that wants to know them all beforehand.

use super::{FrameProducer, FrameReceiver, SlotKind};
use crate::error::{Error, Result};
use crate::shared::CudaObject;
use crate::sys::{CUarray, CUdeviceptr};
use std::sync::Arc;

/// The objects of each slot, in the order of the ring's spec.
pub(super) struct SlotMemory(pub Vec<Vec<Arc<CudaObject>>>);

impl SlotMemory {
    /// Applies `handle` to one object of each slot. It gives `None` for the wrong kind of object.
    fn handles<H>(
        &self,
        object: usize,
        wrong_kind: &str,
        handle: impl Fn(&CudaObject) -> Option<H>,
    ) -> Result<Vec<H>> {
        let of_slot = |slot: &Vec<Arc<CudaObject>>| {
            let found = slot.get(object).ok_or_else(|| Error::OutOfBounds {
                what: format!("object {object} of a slot"),
                size: vec![slot.len()],
            })?;
            handle(found)
                .ok_or_else(|| Error::invalid(format!("object {object} of a slot is {wrong_kind}")))
        };
        self.0.iter().map(of_slot).collect()
    }
}

macro_rules! slot_memory_methods {
    ($end:ident) => {
        impl<K: SlotKind> $end<K> {
            /// The address of one buffer in each slot, for a library such as NVENC that registers
            /// its memory once. `object` counts the spec's buffers and images from 0.
            ///
            /// They are valid while this end lives. Use one only while its slot is mapped, in the
            /// [loan](crate::DeviceViewMut::lend) that gives the same address.
            ///
            /// # Errors
            /// [`Error::OutOfBounds`] if there is no such object, and [`Error::InvalidArgument`] if
            /// it is an image.
            pub fn slot_addresses(&self, object: usize) -> Result<Vec<CUdeviceptr>> {
                let memory = &self.0.memory;
                memory.handles(object, "an image. Use `slot_arrays`", |it| match it {
                    CudaObject::Buffer(buffer) => Some(buffer.as_ptr()),
                    CudaObject::Image { .. } => None,
                })
            }

            /// Like [`slot_addresses`](Self::slot_addresses), for level 0 of an image.
            ///
            /// # Errors
            /// [`Error::OutOfBounds`] if there is no such object, and [`Error::InvalidArgument`] if
            /// it is a buffer.
            pub fn slot_arrays(&self, object: usize) -> Result<Vec<CUarray>> {
                let memory = &self.0.memory;
                memory.handles(object, "a buffer. Use `slot_addresses`", |it| match it {
                    CudaObject::Buffer(_) => None,
                    CudaObject::Image { levels, .. } => Some(levels[0].0),
                })
            }
        }
    };
}
slot_memory_methods!(FrameProducer);
slot_memory_methods!(FrameReceiver);
