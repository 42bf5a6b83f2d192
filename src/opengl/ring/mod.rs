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
use super::buffer_storage::check_buffer_size;
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::ring::{
    self, FrameConsumer, FrameProducer, FrameReceiver, FrameSender, RingParts, Role, SlotSpec,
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
    /// Where that cannot be, or an export or import fails, it logs why, and the GL end copies each
    /// frame to or from a registered or staged object.
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] unless there are 1 to 1024 slots, each with objects that are
    ///   not empty.
    /// - [`Error::Unsupported`] for an image that is not 2D, or has mip levels, BGRA or an sRGB
    ///   view.
    /// - [`Error::NoGlContext`] or [`Error::WrongGlContext`] unless the GL context is current.
    /// - [`Error::TooLarge`] if a buffer has 4 GiB or more, or an object exceeds a limit of the
    ///   GPU, and [`Error::Graphics`] if GL refuses it.
    pub fn ring<S: SlotSpec>(
        &self,
        spec: S,
        slots: usize,
    ) -> Result<(FrameProducer<S::Kind>, FrameConsumer<GlObject>)> {
        ring::forward(&spec, slots, |descs, slots| {
            self.ring_parts(descs, slots, Role::Consumer)
        })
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
        ring::reverse(&spec, slots, |descs, slots| {
            self.ring_parts(descs, slots, Role::Producer)
        })
    }

    /// Makes the slots of a ring in which GL has `role`.
    fn ring_parts(
        &self,
        descs: &[ObjectDesc],
        count: usize,
        #[cfg_attr(not(feature = "vulkan"), expect(unused_variables))] role: Role,
    ) -> Result<RingParts<GlObject>> {
        self.gate.admit()?;
        for &desc in descs {
            match desc {
                ObjectDesc::Buffer { bytes } => check_buffer_size("a GL ring's buffer", bytes)?,
                ObjectDesc::Image(image) => _ = names::ring_format(image)?,
            }
        }
        #[cfg(feature = "vulkan")]
        match imported::exporter(self) {
            Ok(exporter) => imported::ring_parts(self, &exporter, descs, count, role)
                // If the fallback fails too, as it does for lack of memory, the first failure is
                // the one that tells the cause.
                .or_else(|failure| self.fall_back(descs, count, &failure).or(Err(failure))),
            Err(reason) => self.fall_back(descs, count, &reason),
        }
        #[cfg(not(feature = "vulkan"))]
        self.fall_back(
            descs,
            count,
            &"cuda-interop was built without the feature `vulkan`",
        )
    }

    /// Makes slots that are copied, and logs the `reason` why they are not shared.
    fn fall_back(
        &self,
        descs: &[ObjectDesc],
        count: usize,
        reason: &dyn std::fmt::Display,
    ) -> Result<RingParts<GlObject>> {
        let parts = copying::ring_parts(self, descs, count)?;
        report!(
            warn,
            "this ring falls back to {:?} slots, which are slower, because {reason}",
            parts.transport
        );
        Ok(parts)
    }
}
