//! The transport for a graphics API that CUDA cannot share with: copies through pinned memory.

use super::backing::{Backing, Contents, ImagePart};
use super::chain::ChainImage;
use super::kind::Requirements;
use super::{Access, GraphicsObject, ObjectShape, Transport};
use crate::driver::{Allocation, Context, Stream};
use crate::error::Result;
use crate::memory::copy::{ArrayHandle, CopyRegion, Space, copy};
use crate::memory::{DeviceBuffer, PinnedBuffer, PitchLayout, RawView, Tracked, check_alignment};
use crate::sys::CUmipmappedArray;
use crate::texture::MipChain;

/// An object whose contents can pass through host memory. An image's levels follow each other, each
/// packed.
pub(crate) trait Stageable: GraphicsObject {
    /// `host` has exactly the size of `shape`, which is the object's own.
    fn download(&self, shape: &ObjectShape, host: &mut [u8]) -> Result<()>;

    /// As for `download`.
    fn upload(&self, shape: &ObjectShape, host: &[u8]) -> Result<()>;
}

pub(crate) struct Staged {
    source: Box<dyn Stageable>,
    requirements: Requirements,
    context: Context,
    access: Access,
    storage: Option<StagingMemory>,
    owed: Owed,
}

/// What remains to be done before the graphics object holds CUDA's writes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owed {
    Nothing,
    CopyAndUpload,
    Upload,
}

struct StagingMemory {
    shape: ObjectShape,
    host: PinnedBuffer<u8>,
    device: DeviceCopy,
    /// Whether the device memory holds anything of ours yet.
    is_written: bool,
}

enum DeviceCopy {
    Buffer(DeviceBuffer<u8>),
    Image {
        image: ChainImage,
        _allocation: Allocation,
    },
}

impl Staged {
    pub fn new(
        context: &Context,
        source: impl Stageable + 'static,
        requirements: Requirements,
    ) -> Self {
        let source = Box::new(source);
        Self {
            source,
            requirements,
            context: context.clone(),
            access: Access::ReadWrite,
            storage: None,
            owed: Owed::Nothing,
        }
    }

    fn image(&mut self) -> &mut ChainImage {
        match &mut self.storage {
            Some(StagingMemory {
                device: DeviceCopy::Image { image, .. },
                ..
            }) => image,
            _ => unreachable!("an acquired image has a chain"),
        }
    }
}

impl StagingMemory {
    fn new(context: &Context, shape: ObjectShape) -> Result<Self> {
        let device = match shape {
            ObjectShape::Buffer { bytes } => {
                DeviceCopy::Buffer(DeviceBuffer::unwritten(context, bytes)?)
            }
            ObjectShape::Image(info) => {
                let (allocation, chain) = MipChain::allocate(context, info.shape, info.levels)?;
                // SAFETY: the allocation beside it keeps the chain alive.
                DeviceCopy::Image {
                    image: unsafe { ChainImage::new(context, chain) },
                    _allocation: allocation,
                }
            }
        };
        Ok(Self {
            shape,
            host: PinnedBuffer::zeroed_in(context, shape.bytes())?,
            device,
            is_written: false,
        })
    }

    /// Calls `copy` with each pair of a device side and its host side.
    fn each_part(
        &mut self,
        mut copy: impl FnMut(CopyRegion<'_>, CopyRegion<'_>) -> Result<()>,
    ) -> Result<()> {
        let host = self.host.view().raw_view;
        match &self.device {
            DeviceCopy::Buffer(buffer) => copy(
                CopyRegion::linear(buffer.raw_view(), Space::Device),
                CopyRegion::linear(host, Space::Host),
            ),
            DeviceCopy::Image { image, .. } => {
                let info = self.shape.image();
                info.level_ranges()
                    .enumerate()
                    .try_for_each(|(level, range)| {
                        let layout = PitchLayout::packed_bytes(
                            info.shape.level(level).size,
                            info.format().size_in_bytes(),
                        )?;
                        let raw_view =
                            RawView::new(host.slice(range)?.address, layout, host.tracked);
                        copy(
                            image.level_region(level)?,
                            CopyRegion::linear(raw_view, Space::Host),
                        )
                    })
            }
        }
    }
}

impl Backing for Staged {
    fn transport(&self) -> Transport {
        Transport::Staged
    }

    fn prepare(&mut self, access: Access) -> Result<ObjectShape> {
        let shape = self.source.shape()?;
        if self
            .storage
            .as_ref()
            .is_none_or(|storage| storage.shape != shape)
        {
            (self.requirements.check_shape)(&shape)?;
            self.storage = None;
            self.storage = Some(StagingMemory::new(&self.context, shape)?);
        }
        self.access = access;
        Ok(shape)
    }

    fn hand_to_cuda(&mut self, stream: &Stream, _: &Tracked) -> Result<Contents> {
        let storage = self
            .storage
            .as_mut()
            .expect("`prepare` has made the storage");
        let discards = self.access == Access::WriteDiscard;
        if !discards {
            self.source
                .download(&storage.shape, storage.host.as_mut_slice()?)?;
        }
        // New device memory gets the host's zeros, so that a discarding map shows nobody else's
        // data.
        if !discards || !storage.is_written {
            storage.each_part(|device, host| copy(stream, device, host))?;
            storage.is_written = true;
        }
        let contents = match &mut storage.device {
            DeviceCopy::Buffer(buffer) => {
                check_alignment(
                    "mapped address",
                    buffer.as_ptr(),
                    self.requirements.alignment,
                )?;
                Contents::Linear(buffer.as_ptr())
            }
            DeviceCopy::Image { image, .. } => {
                image.forget_layers();
                Contents::Arrays
            }
        };
        self.owed = if self.access == Access::ReadOnly {
            Owed::Nothing
        } else {
            Owed::CopyAndUpload
        };
        Ok(contents)
    }

    fn array(&mut self, part: ImagePart, writes: bool, tracked: &Tracked) -> Result<ArrayHandle> {
        self.image().array(part, writes, tracked)
    }

    fn mipmapped(&mut self, tracked: &Tracked) -> Result<CUmipmappedArray> {
        self.image().mipmapped(tracked)
    }

    fn abandon(&mut self) {
        self.owed = Owed::Nothing;
    }

    fn begin_hand_back(&mut self, stream: &Stream) -> Result<()> {
        let Some(storage) = self
            .storage
            .as_mut()
            .filter(|_| self.owed == Owed::CopyAndUpload)
        else {
            return Ok(());
        };
        if let DeviceCopy::Image { image, .. } = &mut storage.device {
            image.merge_layers(stream)?;
        }
        storage.each_part(|device, host| copy(stream, host, device))?;
        self.owed = Owed::Upload;
        Ok(())
    }

    fn hand_back(&mut self, stream: &Stream) -> Result<()> {
        self.begin_hand_back(stream)?;
        let Some(storage) = self.storage.as_ref().filter(|_| self.owed == Owed::Upload) else {
            return Ok(());
        };
        let host = storage.host.as_slice()?;
        self.owed = Owed::Nothing;
        // An upload that was deferred may find that the application has given the object new
        // storage.
        if self.source.shape()? == storage.shape {
            self.source.upload(&storage.shape, host)
        } else {
            Ok(())
        }
    }

    fn close(&mut self) -> Result<()> {
        (self.storage, self.owed) = (None, Owed::Nothing);
        Ok(())
    }
}
