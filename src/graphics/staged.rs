//! The transport for a graphics API that CUDA cannot share with: copies through pinned memory.

use super::backing::{Backing, Contents, Part};
use super::chain::ChainImage;
use super::kind::Requirements;
use super::{Access, Shape, Source, Transport};
use crate::driver::{Allocation, Context, Stream};
use crate::error::Result;
use crate::memory::copy::{ArrayHandle, Side, Space, copy};
use crate::memory::{DeviceBuffer, Owner, PinnedBuffer, PitchLayout, Window, check_alignment};
use crate::sys::CUmipmappedArray;
use crate::texture::MipChain;

/// An object whose contents can pass through host memory. An image's levels follow each other, each
/// packed.
pub(crate) trait Stageable: Source {
    /// `host` has exactly the size of `shape`, which is the object's own.
    fn download(&self, shape: &Shape, host: &mut [u8]) -> Result<()>;

    /// As for `download`.
    fn upload(&self, shape: &Shape, host: &[u8]) -> Result<()>;
}

pub(crate) struct Staged {
    source: Box<dyn Stageable>,
    requirements: Requirements,
    context: Context,
    access: Access,
    storage: Option<Storage>,
    owed: Owed,
}

/// What remains to be done before the graphics object holds CUDA's writes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owed {
    Nothing,
    CopyAndUpload,
    Upload,
}

struct Storage {
    shape: Shape,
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
            Some(Storage {
                device: DeviceCopy::Image { image, .. },
                ..
            }) => image,
            _ => unreachable!("an acquired image has a chain"),
        }
    }
}

impl Storage {
    fn new(context: &Context, shape: Shape) -> Result<Self> {
        let device = match shape {
            Shape::Buffer { bytes } => DeviceCopy::Buffer(DeviceBuffer::unwritten(context, bytes)?),
            Shape::Image(info) => {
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
    fn each_part(&mut self, mut copy: impl FnMut(Side<'_>, Side<'_>) -> Result<()>) -> Result<()> {
        let host = self.host.view().window;
        match &self.device {
            DeviceCopy::Buffer(buffer) => copy(
                Side::linear(buffer.window(), Space::Device),
                Side::linear(host, Space::Host),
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
                        let window = Window::new(host.slice(range)?.address, layout, host.owner);
                        copy(image.level_side(level)?, Side::linear(window, Space::Host))
                    })
            }
        }
    }
}

impl Backing for Staged {
    fn transport(&self) -> Transport {
        Transport::Staged
    }

    fn prepare(&mut self, access: Access) -> Result<Shape> {
        let shape = self.source.shape()?;
        if self
            .storage
            .as_ref()
            .is_none_or(|storage| storage.shape != shape)
        {
            (self.requirements.check_shape)(&shape)?;
            self.storage = None;
            self.storage = Some(Storage::new(&self.context, shape)?);
        }
        self.access = access;
        Ok(shape)
    }

    fn acquire(&mut self, stream: &Stream, _: &Owner) -> Result<Contents> {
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

    fn array(&mut self, part: Part, writes: bool, owner: &Owner) -> Result<ArrayHandle> {
        self.image().array(part, writes, owner)
    }

    fn mipmapped(&mut self, owner: &Owner) -> Result<CUmipmappedArray> {
        self.image().mipmapped(owner)
    }

    fn abandon(&mut self) {
        self.owed = Owed::Nothing;
    }

    fn begin_release(&mut self, stream: &Stream) -> Result<()> {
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

    fn release(&mut self, stream: &Stream) -> Result<()> {
        self.begin_release(stream)?;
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
