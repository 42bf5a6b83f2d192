//! The two jobs of a transport: to hand memory to CUDA, and to hand it back.

use super::registered::Registration;
use super::{Access, ObjectShape};
use crate::driver::Stream;
use crate::error::Result;
use crate::memory::Tracked;
use crate::memory::copy::ArrayHandle;
use crate::sys::{CUdeviceptr, CUgraphicsResource, CUmipmappedArray};

/// How a resource's memory reaches CUDA. Kernel-side code is the same for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Transport {
    /// The driver maps the renderer's own memory. Nothing is copied.
    Registered,
    /// CUDA and the renderer both hold the memory all the time, and take turns. Rings use it.
    Shared,
    /// The contents are copied through pinned host memory: in at a map, unless the access discards
    /// them, and out at an unmap, unless it is read-only. Both wait on the host.
    Staged,
}

/// Where CUDA finds a mapped resource.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Contents {
    Linear(CUdeviceptr),
    /// The backing finds each on request.
    Arrays,
}

/// One array of an image. The indices are in range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ImagePart {
    /// A mip level with all of its layers.
    Level(usize),
    /// One layer or face of a layered or cube image.
    Layer { layer: usize, level: usize },
}

/// The transport of one resource. Its methods are called with the CUDA context current; and, but
/// for `array` and `mipmapped`, inside the resource's gate.
pub(crate) trait Backing: Send {
    fn transport(&self) -> Transport {
        Transport::Registered
    }

    /// Catches up with the graphics object and with `access`, before a map.
    fn prepare(&mut self, access: Access) -> Result<ObjectShape>;

    /// What a batch maps and unmaps on this resource's behalf, in its one driver call.
    fn registration(&mut self) -> Option<&mut Registration> {
        None
    }

    /// The driver's handle, if there is one.
    fn raw(&mut self) -> Option<CUgraphicsResource> {
        self.registration().map(|registration| registration.raw.0)
    }

    /// Makes the contents ready for later work on `stream`.
    fn hand_to_cuda(&mut self, stream: &Stream, tracked: &Tracked) -> Result<Contents>;

    /// An array of an acquired image, to read or also to write.
    fn array(&mut self, part: ImagePart, writes: bool, tracked: &Tracked) -> Result<ArrayHandle>;

    /// All levels of an acquired image, to read.
    fn mipmapped(&mut self, tracked: &Tracked) -> Result<CUmipmappedArray>;

    /// Whether every mapping brings the same addresses and arrays, so that texture objects can be
    /// kept.
    fn keeps_its_arrays(&self) -> bool {
        false
    }

    /// Whether a graphics API is owed the last release. If not, the memory is ours, and its drop
    /// waits for the GPU.
    fn has_graphics_object(&self) -> bool {
        true
    }

    /// Notes that the mapping was never lent out, so that `hand_back` has nothing to publish.
    fn abandon(&mut self) {}

    /// Queues what `hand_back` will wait for, so that a batch waits only once.
    fn begin_hand_back(&mut self, _stream: &Stream) -> Result<()> {
        Ok(())
    }

    /// Hands the contents back after the work on `stream`. Does nothing if they are not held.
    fn hand_back(&mut self, stream: &Stream) -> Result<()>;

    /// Lets go of the graphics object, until the next `prepare`.
    fn close(&mut self) -> Result<()>;
}
