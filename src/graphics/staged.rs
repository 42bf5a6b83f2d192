//! The transport for a graphics API that CUDA cannot share with: copies through pinned memory.

use super::kind::Requirements;
use super::{
    Access, Backing, ChainImage, Contents, GraphicsObject, ImageArrays, ObjectShape, Transport,
};
use crate::driver::{Allocation, Context, Stream};
use crate::error::Result;
use crate::memory::copy::{CopyRegion, Space, copy};
use crate::memory::{DeviceBuffer, PinnedBuffer, PitchLayout, RawView, check_alignment};
use crate::texture::MipChain;
use std::sync::Arc;

/// When a whole connection copies through host memory in place of sharing.
///
/// Under any setting, a single object that the driver cannot share rightly is copied, as its
/// [`transport`](crate::GraphicsResource::transport) then tells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Staging {
    /// Never: where CUDA cannot share with the renderer, connecting fails and says why.
    #[default]
    Never,
    /// Where CUDA cannot share with the renderer, as under WSL2 or on an integrated GPU. The
    /// reason is logged.
    Fallback,
    /// Always, for tests and comparisons.
    Always,
}

/// A graphics object whose contents can be copied to and from host memory.
///
/// In both methods, `shape` is the object's own, and `host` has exactly its size. An image's levels
/// follow each other there, each with its rows packed.
pub(crate) trait Stageable: GraphicsObject {
    /// Reads the contents into `host`.
    fn download(&self, shape: &ObjectShape, host: &mut [u8]) -> Result<()>;

    /// Replaces the contents with `host`.
    fn upload(&self, shape: &ObjectShape, host: &[u8]) -> Result<()>;

    /// Refuses an access that needs a copy which the object does not allow.
    fn check_access(&self, _access: Access) -> Result<()> {
        Ok(())
    }

    /// Announces a map with this access, before its download if it has one.
    fn before_staged_map(&self, _access: Access) {}

    /// Frees what it has kept for its copies, as the resource is detached or dropped.
    fn after_staging(&self) {}
}

/// The backing of an object that CUDA cannot reach, as when the renderer runs on another GPU.
///
/// CUDA works on a twin in its own memory. A map copies the object to the host and on to the twin,
/// and an unmap copies it back the same way. Each is left out where the access allows.
pub(crate) struct Staged {
    object: Arc<dyn Stageable>,
    requirements: Requirements,
    context: Context,
    access: Access,
    /// `None` while the resource is detached.
    memory: Option<StagingMemory>,
    next_step: WriteBackStep,
}

/// What has to happen next before the graphics object holds CUDA's writes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum WriteBackStep {
    Nothing,
    CopyToHost,
    Upload,
}

/// The two copies of an object's contents. They are made anew when its shape changes.
struct StagingMemory {
    shape: ObjectShape,
    host: PinnedBuffer<u8>,
    twin: DeviceTwin,
    /// Whether the twin has been written, and no longer holds what its memory held before.
    is_initialised: bool,
}

enum DeviceTwin {
    Buffer(DeviceBuffer<u8>),
    Image {
        image: Box<ChainImage>,
        _allocation: Allocation,
    },
}

impl Staged {
    pub fn new(context: &Context, object: Arc<dyn Stageable>, requirements: Requirements) -> Self {
        Self {
            object,
            requirements,
            context: context.clone(),
            access: Access::ReadWrite,
            memory: None,
            next_step: WriteBackStep::Nothing,
        }
    }

    /// Does [`Backing::prepare`] for an object that has just told its shape.
    pub(super) fn prepare_for(&mut self, shape: ObjectShape, access: Access) -> Result<()> {
        self.object.check_access(access)?;
        if self.memory.as_ref().is_none_or(|old| old.shape != shape) {
            (self.requirements.check_shape)(&shape)?;
            // The old memory goes first, so that it can make room for the new.
            self.memory = None;
            self.memory = Some(StagingMemory::new(&self.context, shape)?);
        }
        self.access = access;
        Ok(())
    }
}

impl StagingMemory {
    fn new(context: &Context, shape: ObjectShape) -> Result<Self> {
        let twin = match shape {
            ObjectShape::Buffer { bytes } => {
                DeviceTwin::Buffer(DeviceBuffer::unwritten(context, bytes)?)
            }
            ObjectShape::Image(info) => {
                let (allocation, chain) = MipChain::allocate(context, info.shape, info.levels)?;
                // SAFETY: the allocation is stored beside it, and keeps the chain alive.
                let image = Box::new(unsafe { ChainImage::new(context, chain)? });
                DeviceTwin::Image {
                    image,
                    _allocation: allocation,
                }
            }
        };
        Ok(Self {
            shape,
            host: PinnedBuffer::zeroed_in(context, shape.bytes())?,
            twin,
            is_initialised: false,
        })
    }

    /// Calls `visit` with a region of the twin and its place on the host: once for a buffer, and
    /// once for each level of an image.
    fn for_each_region(
        &mut self,
        mut visit: impl FnMut(CopyRegion<'_>, CopyRegion<'_>) -> Result<()>,
    ) -> Result<()> {
        let host = self.host.view().raw_view;
        let image = match &self.twin {
            DeviceTwin::Image { image, .. } => image,
            DeviceTwin::Buffer(buffer) => {
                let twin = CopyRegion::linear(buffer.raw_view(), Space::Device);
                return visit(twin, CopyRegion::linear(host, Space::Host));
            }
        };
        let info = self.shape.image();
        for (level, bytes) in info.level_ranges().enumerate() {
            let size = info.shape.level(level).size;
            let layout = PitchLayout::packed_bytes(size, info.format().size_in_bytes())?;
            let on_host = RawView::new(host.slice(bytes)?.address, layout, host.tracked);
            visit(
                image.level_region(level),
                CopyRegion::linear(on_host, Space::Host),
            )?;
        }
        Ok(())
    }
}

impl Backing for Staged {
    fn transport(&self) -> Transport {
        Transport::Staged
    }

    fn prepare(&mut self, access: Access) -> Result<ObjectShape> {
        let shape = self.object.shape()?;
        self.prepare_for(shape, access)?;
        Ok(shape)
    }

    fn hand_to_cuda(&mut self, stream: &Stream) -> Result<Contents> {
        let memory = self.memory.as_mut().expect("`prepare` has made the memory");
        self.object.before_staged_map(self.access);
        let discards = self.access == Access::WriteDiscard;
        if !discards {
            self.object
                .download(&memory.shape, memory.host.wait_to_write()?)?;
        }
        // A new twin gets the host's zeros, so that a discarding map shows nobody else's data.
        if !discards || !memory.is_initialised {
            memory.for_each_region(|twin, host| copy(stream, twin, host))?;
            memory.is_initialised = true;
        }
        let contents = match &mut memory.twin {
            DeviceTwin::Buffer(buffer) => {
                check_alignment(
                    "mapped address",
                    buffer.as_ptr(),
                    self.requirements.alignment,
                )?;
                Contents::Linear(buffer.as_ptr())
            }
            DeviceTwin::Image { image, .. } => {
                image.begin_mapping(stream)?;
                Contents::Arrays
            }
        };
        self.next_step = match self.access {
            Access::ReadOnly => WriteBackStep::Nothing,
            Access::ReadWrite | Access::WriteDiscard => WriteBackStep::CopyToHost,
        };
        Ok(contents)
    }

    fn arrays(&mut self) -> &mut dyn ImageArrays {
        match self.memory.as_mut().map(|memory| &mut memory.twin) {
            Some(DeviceTwin::Image { image, .. }) => &mut **image,
            _ => unreachable!("only a mapped image is asked for arrays"),
        }
    }

    #[cfg(feature = "vulkan")]
    fn lasting_memory(&self) -> Option<super::LastingMemory> {
        Some(match &self.memory.as_ref()?.twin {
            DeviceTwin::Buffer(buffer) => super::LastingMemory::Linear(buffer.as_ptr()),
            DeviceTwin::Image { image, .. } => super::LastingMemory::Image(image.chain),
        })
    }

    fn cancel(&mut self) {
        self.next_step = WriteBackStep::Nothing;
    }

    fn begin_hand_back(&mut self, stream: &Stream) -> Result<()> {
        let (WriteBackStep::CopyToHost, Some(memory)) = (self.next_step, &mut self.memory) else {
            return Ok(());
        };
        if let DeviceTwin::Image { image, .. } = &mut memory.twin {
            image.write_back(stream)?;
        }
        memory.for_each_region(|twin, host| copy(stream, host, twin))?;
        self.next_step = WriteBackStep::Upload;
        Ok(())
    }

    fn hand_back(&mut self, stream: &Stream) -> Result<()> {
        self.begin_hand_back(stream)?;
        let (WriteBackStep::Upload, Some(memory)) = (self.next_step, &self.memory) else {
            return Ok(());
        };
        // This waits for the copy to the host.
        let host = memory.host.wait_to_read()?;
        self.next_step = WriteBackStep::Nothing;
        // A late unmap may find that the application has given the object new storage.
        if self.object.shape()? == memory.shape {
            self.object.upload(&memory.shape, host)?;
        }
        Ok(())
    }

    fn detach(&mut self) -> Result<()> {
        self.object.after_staging();
        self.memory = None;
        self.next_step = WriteBackStep::Nothing;
        Ok(())
    }
}
