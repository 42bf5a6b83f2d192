//! Rings for OpenGL.
//!
//! GL can import memory and semaphores, but not export them. So where a Vulkan device can make the
//! slots, both GL and CUDA import those (`imported.rs`). Everywhere else, each side has memory of
//! its own, and the GL end copies between the two (`copying.rs`).

mod copying;
#[cfg(feature = "vulkan")]
mod imported;
mod names;

use super::GlInterop;
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::ring::{
    self, FrameConsumer, FrameProducer, FrameReceiver, FrameSender, RingParts, SlotSpec,
};
use crate::shared::ObjectDesc;
use crate::util::report;

/// A buffer or a `GL_TEXTURE_2D` in a slot of an OpenGL ring. The ring deletes it.
///
/// Its storage is fixed, and GL may refuse to map it (`glMapBufferRange`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GlObject(u32);

impl GlObject {
    /// Its GL name.
    pub fn name(&self) -> u32 {
        self.0
    }
}

impl GlInterop {
    /// Makes a ring of `slots` zeroed slots, each holding `spec`, whose frames flow from CUDA to
    /// GL.
    ///
    /// With the feature `vulkan`, the slots are [shared](crate::Transport::Shared), through
    /// Khronos's
    /// [`GL_EXT_memory_object` and `GL_EXT_semaphore`](https://registry.khronos.org/OpenGL/extensions/EXT/EXT_external_objects.txt).
    /// Where that cannot be, it logs why, and the GL end copies each frame to or from a registered
    /// or staged object.
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] unless there are 1 to 1024 slots, each with objects that are
    ///   not empty.
    /// - [`Error::NoGlContext`] or [`Error::WrongGlContext`] unless the GL context is current.
    /// - [`Error::TooLarge`] if an object exceeds a limit of the GPU, and [`Error::Graphics`] if GL
    ///   or Vulkan refuses it.
    pub fn ring<S: SlotSpec>(
        &self,
        spec: S,
        slots: usize,
    ) -> Result<(FrameProducer<S::Kind>, FrameConsumer<GlObject>)> {
        ring::forward(&spec, slots, |descs, slots| self.ring_parts(descs, slots))
    }

    /// Makes a ring whose frames flow from GL to CUDA.
    ///
    /// # Errors
    /// As for [`ring`](Self::ring).
    pub fn reverse_ring<S: SlotSpec>(
        &self,
        spec: S,
        slots: usize,
    ) -> Result<(FrameSender<GlObject>, FrameReceiver<S::Kind>)> {
        ring::reverse(&spec, slots, |descs, slots| self.ring_parts(descs, slots))
    }

    fn ring_parts(&self, descs: &[ObjectDesc], count: usize) -> Result<RingParts<GlObject>> {
        self.gate.admit()?;
        #[cfg(feature = "vulkan")]
        let reason = match imported::exporter(self) {
            Ok(exporter) => return imported::ring_parts(self, &exporter, descs, count),
            Err(reason) => reason,
        };
        #[cfg(not(feature = "vulkan"))]
        let reason = "cuda-interop was built without the feature `vulkan`";
        report!(
            warn,
            "this ring falls back to {:?} slots, which are slower, because {reason}",
            self.transport()
        );
        copying::ring_parts(self, descs, count)
    }
}
