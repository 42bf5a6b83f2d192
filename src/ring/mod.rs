//! A ring of slots that CUDA and a renderer hold in turn.
//!
//! Each end takes a slot's ticket from its inbox, waits on the GPU for the other end's work, does
//! its own, signals, and only then puts the ticket in the other inbox. So no wait is ever queued
//! before its signal, and nothing can hang.

mod cuda_end;
mod exchange;
mod renderer_end;
mod slot;
mod spec;

pub use cuda_end::{FrameProducer, FrameReceiver};
pub use renderer_end::{Frame, FrameConsumer, FrameSender};
pub use spec::{BufferSpec, ImageSpec, SlotKind, SlotSpec};

pub(crate) use renderer_end::Renderer;
pub(crate) use slot::{CudaSlot, Memory, Pacing};
pub(crate) use spec::{Item, ItemKind};

use crate::driver::Context;
use crate::error::{Error, Result};
use crate::graphics::Transport;
use crate::util::PRIVATE;
use cuda_end::CudaEnd;
use exchange::Port;
use renderer_end::RendererEnd;
use std::sync::Arc;

const MAX_SLOTS: usize = 1024;

/// What a graphics API provides for a ring. `G` is its object.
pub(crate) struct Parts<G> {
    pub context: Context,
    pub transport: Transport,
    pub waits_on_host: bool,
    pub cuda: Vec<CudaSlot>,
    pub renderer: Box<dyn Renderer>,
    /// By slot, in the order of the items.
    pub objects: Vec<Vec<G>>,
}

fn build<S: SlotSpec, G>(
    spec: &S,
    slots: usize,
    cuda_produces: bool,
    make: impl FnOnce(&[Item], usize) -> Result<Parts<G>>,
) -> Result<(CudaEnd<S::Kind>, RendererEnd<G>)> {
    if !(1..=MAX_SLOTS).contains(&slots) {
        return Err(Error::invalid(format!(
            "a ring cannot have {slots} slots. Ask for 1 to {MAX_SLOTS}; 3 or 4 suit most \
             programs"
        )));
    }
    let mut items = Vec::new();
    spec.list(PRIVATE, &mut items)?;
    if items.is_empty() {
        return Err(Error::invalid(
            "a ring's slot holds nothing. Give it at least one buffer or image",
        ));
    }
    let Parts {
        context,
        transport,
        waits_on_host,
        cuda,
        renderer,
        objects,
    } = make(&items, slots)?;
    let (producer, consumer) = Port::pair(slots, transport, waits_on_host);
    let (cuda_port, renderer_port) = if cuda_produces {
        (producer, consumer)
    } else {
        (consumer, producer)
    };
    let renderer_end = RendererEnd::new(renderer_port, renderer, objects);
    Ok((
        CudaEnd::new(&context, Arc::new(cuda_port), spec, cuda)?,
        renderer_end,
    ))
}

pub(crate) fn forward<S: SlotSpec, G>(
    spec: &S,
    slots: usize,
    make: impl FnOnce(&[Item], usize) -> Result<Parts<G>>,
) -> Result<(FrameProducer<S::Kind>, FrameConsumer<G>)> {
    build(spec, slots, true, make)
        .map(|(cuda, renderer)| (FrameProducer(cuda), FrameConsumer(renderer)))
}

pub(crate) fn reverse<S: SlotSpec, G>(
    spec: &S,
    slots: usize,
    make: impl FnOnce(&[Item], usize) -> Result<Parts<G>>,
) -> Result<(FrameSender<G>, FrameReceiver<S::Kind>)> {
    build(spec, slots, false, make)
        .map(|(cuda, renderer)| (FrameSender(renderer), FrameReceiver(cuda)))
}

/// The methods of all four ends, each a wrapper of something with a `port`.
macro_rules! end_methods {
    ([$($generics:tt)*] $end:ty, $awaited:literal) => {
        impl<$($generics)*> $end {
            #[doc = concat!("Blocks until ", $awaited, ", and returns false if `timeout` passes first.")]
            ///
            /// Fails with [`RingClosed`](crate::Error::RingClosed) once the other end is dropped
            /// and nothing is left.
            pub fn wait(&mut self, timeout: std::time::Duration) -> $crate::error::Result<bool> {
                if self.0.settle()? { Ok(true) } else { self.0.port.wait(timeout) }
            }

            /// Whether the other end has been dropped.
            pub fn is_closed(&self) -> bool {
                self.0.port.is_closed()
            }

            /// The number of slots.
            pub fn slots(&self) -> usize {
                self.0.port.slots
            }

            /// How frames pass between CUDA and the renderer.
            pub fn transport(&self) -> $crate::graphics::Transport {
                self.0.port.transport
            }

            /// Whether a hand-over waits for the GPU on the host, for want of shared semaphores.
            pub fn waits_on_host(&self) -> bool {
                self.0.port.waits_on_host
            }
        }

        impl<$($generics)*> std::fmt::Debug for $end {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($end)).field("slots", &self.slots()).field("transport", &self.transport()).finish()
            }
        }
    };
}
use end_methods;

/// The constructors of an interop type that has a method `ring_parts`.
macro_rules! ring_methods {
    ($object:ty) => {
        /// Makes a ring of `slots` zeroed slots, each holding `spec`, whose frames flow from CUDA
        /// to the renderer.
        pub fn ring<S: $crate::ring::SlotSpec>(
            &self,
            spec: S,
            slots: usize,
        ) -> $crate::error::Result<(
            $crate::ring::FrameProducer<S::Kind>,
            $crate::ring::FrameConsumer<$object>,
        )> {
            $crate::ring::forward(&spec, slots, |items, slots| self.ring_parts(items, slots))
        }

        /// Makes a ring whose frames flow from the renderer to CUDA.
        pub fn reverse_ring<S: $crate::ring::SlotSpec>(
            &self,
            spec: S,
            slots: usize,
        ) -> $crate::error::Result<(
            $crate::ring::FrameSender<$object>,
            $crate::ring::FrameReceiver<S::Kind>,
        )> {
            $crate::ring::reverse(&spec, slots, |items, slots| self.ring_parts(items, slots))
        }
    };
}
pub(crate) use ring_methods;
