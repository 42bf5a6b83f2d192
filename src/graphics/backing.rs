//! What differs between the ways in which an object's contents reach CUDA.

use super::{Access, Joint, ObjectShape};
use crate::driver::{Intent, Stream};
use crate::error::Result;
use crate::memory::Tracked;
use crate::memory::copy::ArrayHandle;
use crate::sys::{
    CUdeviceptr, CUgraphicsResource, CUgraphicsResource_st, CUmipmappedArray, Handle,
};
use crate::texture::ImagePart;
use std::sync::Arc;

/// How a resource's memory reaches CUDA. Kernel-side code is the same for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Transport {
    /// The driver maps the renderer's own memory. A resource copies nothing. A GL ring that has
    /// fallen back to this copies each frame on the GPU.
    Registered,
    /// CUDA and the renderer both hold the memory all the time, and take turns. Rings use it where
    /// they can, and so do the long-lived objects of Vulkan and wgpu.
    Shared,
    /// The contents are copied through pinned host memory: in at a map, unless the access discards
    /// them, and out at an unmap, unless it is read-only. Both wait on the host.
    Staged,
    /// The renderer copies the contents on the GPU, to and from a shared twin: in at a map, unless
    /// the access discards them, and out at an unmap, unless it is read-only. A wgpu program's own
    /// buffers and textures use it.
    Copied,
}

/// Where CUDA finds a mapped resource.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Contents {
    /// A buffer starts at this address.
    Linear(CUdeviceptr),
    /// An image has an array for each level and layer, which [`ImageArrays`] finds on request.
    Arrays,
}

/// Memory of CUDA's that stays where it is from one mapping to the next.
#[cfg(feature = "vulkan")]
#[derive(Clone, Copy)]
pub(crate) enum LastingMemory {
    Linear(CUdeviceptr),
    Image(crate::texture::MipChain),
}

/// The part of one resource that depends on its [`Transport`].
///
/// A map and an unmap call its methods in this order, each for all members of a batch before the
/// next:
///
/// 1. [`prepare`](Self::prepare)
/// 2. the driver's map, if there is a [`handle_to_map`](Self::handle_to_map), or else the crate's own,
///    if there is a [`joint`](Self::joint)
/// 3. [`hand_to_cuda`](Self::hand_to_cuda), after which the guard lives
/// 4. [`begin_hand_back`](Self::begin_hand_back)
/// 5. the driver's unmap, or the crate's own
/// 6. [`hand_back`](Self::hand_back)
///
/// These and `detach` are called with the CUDA context current, once the gate has admitted the
/// caller.
pub(crate) trait Backing: Send {
    fn transport(&self) -> Transport;

    /// Catches up with the graphics object, which may have been resized, and with `access`.
    fn prepare(&mut self, access: Access) -> Result<ObjectShape>;

    /// Makes the contents ready for later work on `stream`.
    fn hand_to_cuda(&mut self, stream: &Stream) -> Result<Contents>;

    /// The arrays of a mapped image. It is never called for a buffer.
    fn arrays(&mut self) -> &mut dyn ImageArrays;

    /// Notes that the map has failed before any guard was made, so that there is nothing to
    /// publish.
    fn cancel(&mut self) {}

    /// Queues what `hand_back` will wait for, so that a batch waits only once.
    fn begin_hand_back(&mut self, _stream: &Stream) -> Result<()> {
        Ok(())
    }

    /// Notes that `begin_hand_back` has failed for some member of the batch. A ring's slot changes
    /// hands as a whole, so none of its objects may then go to the renderer.
    fn withhold(&mut self) {}

    /// Hands the contents back after the work on `stream`.
    ///
    /// A late unmap calls only this, so it does whatever is left of steps 4 and 5 too. If CUDA does
    /// not hold the contents, it must be harmless.
    fn hand_back(&mut self, stream: &Stream) -> Result<()>;

    /// Lets go of the graphics object, until the next `prepare`.
    fn detach(&mut self) -> Result<()>;

    /// The driver's handle, if the object is registered with the driver.
    fn raw(&self) -> Option<CUgraphicsResource> {
        self.handle_to_map().map(|handle| handle.0)
    }

    /// The handle that a batch passes to the driver's map and unmap, if this transport uses those.
    fn handle_to_map(&self) -> Option<Handle<CUgraphicsResource_st>> {
        None
    }

    /// Its part in a hand-over that the crate submits for a whole batch, if this transport has one.
    fn joint(&self) -> Option<Arc<dyn Joint>> {
        None
    }

    /// Notes that the driver has mapped or unmapped that handle.
    fn set_mapped(&mut self, _is_mapped: bool) {}

    /// Whether every mapping brings the same addresses and arrays, so that texture objects can be
    /// kept.
    fn keeps_its_arrays(&self) -> bool {
        false
    }

    /// Where every mapping will find the contents until the next `detach`, if that is known after a
    /// `prepare`. A pass needs it, since it takes its arguments before it maps.
    #[cfg(feature = "vulkan")]
    fn lasting_memory(&self) -> Option<LastingMemory> {
        None
    }

    /// Whether a resource that is dropped while mapped must still be handed back.
    ///
    /// The application's own object must. Memory that the crate has made need not, since its
    /// release waits for the GPU anyway.
    fn must_hand_back(&self) -> bool {
        true
    }
}

/// Finds the arrays of a mapped image. The CUDA context is current, but the gate has not been
/// asked.
///
/// An array may have to be filled by a copy first. That copy is recorded in `tracked`, so that the
/// user's work is ordered after it.
pub(crate) trait ImageArrays {
    /// The array of one level or layer.
    fn array(&mut self, part: ImagePart, intent: Intent, tracked: &Tracked) -> Result<ArrayHandle>;

    /// All levels, to read.
    fn mipmapped(&mut self, tracked: &Tracked) -> Result<CUmipmappedArray>;
}
