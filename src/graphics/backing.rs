//! The two jobs of a transport: to hand memory to CUDA, and to hand it back.

use super::registered::Registration;
use super::{Access, Shape};
use crate::memory::Owner;
use crate::sys::CUdeviceptr;
use crate::{Result, Stream};

/// Where CUDA finds a mapped resource.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Contents {
    Linear(CUdeviceptr),
}

/// The transport of one resource. Its methods are called inside the resource's gate, with its context current.
pub(crate) trait Backing: Send {
    /// Catches up with the graphics object and with `access`, before a map.
    fn prepare(&mut self, access: Access) -> Result<Shape>;

    /// What a batch maps and unmaps on this resource's behalf, in its one driver call.
    fn registration(&mut self) -> Option<&mut Registration> {
        None
    }

    /// Makes the contents ready for later work on `stream`.
    fn acquire(&mut self, stream: &Stream, owner: &Owner) -> Result<Contents>;

    /// Hands the contents back after the work on `stream`. Does nothing if they are not held.
    fn release(&mut self, stream: &Stream) -> Result<()>;

    /// Lets go of the graphics object, for good.
    fn close(&mut self) -> Result<()>;
}
