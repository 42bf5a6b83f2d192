//! The description of the memory that a texture object reads.

use super::lone_level::readable_array;
use super::object::empty_memory_error;
use super::{ArrayShape, ArrayView, MipmappedView, Sampler, Texture, limits};
use crate::error::Result;
use crate::format::{Texel, TexelFormat};
use crate::memory::{DeviceView, TextureSource, Tracked, check_alignment};
use crate::sys::{self, Blank, CUDA_RESOURCE_DESC};

/// The kind of memory behind a [`ResourceDesc`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "CUresourcetype")]
pub enum ResourceKind {
    /// An array, or one mip level.
    Array,
    /// All levels of a mipmapped array.
    MipmappedArray,
    /// Linear memory, for `tex1Dfetch`.
    Linear,
    /// Pitched memory, for `tex2D`.
    Pitched,
}

/// Borrowed memory that a texture object can read. The format follows from the element type.
///
/// ```no_run
/// # use cuda_interop::{PitchedBuffer, ResourceDesc, Sampler};
/// # fn run(heights: &PitchedBuffer<f32, 2>) -> cuda_interop::Result<()> {
/// let texture = ResourceDesc::pitched(heights.view())?.texture(&Sampler::new())?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy)]
#[doc(alias = "CUDA_RESOURCE_DESC")]
pub struct ResourceDesc<'a> {
    pub(super) source: TextureSource,
    format: TexelFormat,
    is_empty: bool,
    /// The shape of the source, if that is an array.
    array_shape: Option<ArrayShape>,
    pub(super) tracked: &'a Tracked,
}

impl<'a> ResourceDesc<'a> {
    /// Describes an array.
    pub fn array<T: Texel, const D: usize>(view: ArrayView<'a, T, D>) -> Self {
        let source = TextureSource::Array(view.handle);
        Self {
            source,
            format: T::FORMAT,
            is_empty: view.shape.is_empty(),
            array_shape: Some(view.shape),
            tracked: view.tracked,
        }
    }

    /// Describes a mipmapped array.
    pub fn mipmapped<T: Texel, const D: usize>(view: MipmappedView<'a, T, D>) -> Self {
        let source = TextureSource::Mipmapped {
            raw: view.chain.raw,
            levels: view.chain.levels,
        };
        Self {
            source,
            format: T::FORMAT,
            is_empty: view.chain.shape.is_empty(),
            array_shape: None,
            tracked: view.tracked,
        }
    }

    /// Describes all levels of `chain`, or only the first, with no copy.
    ///
    /// # Safety
    /// The chain is not empty, is alive for `'a`, and is the memory of `tracked`.
    #[cfg(feature = "vulkan")]
    pub(crate) unsafe fn of_chain(
        chain: super::MipChain,
        has_all_levels: bool,
        tracked: &'a Tracked,
    ) -> Result<Self> {
        // The driver misreads one level of a layered image (`lone_level.rs`), so level 0 of such an
        // image is described as a chain that ends there.
        let source = if has_all_levels || chain.shape.layers() > 1 {
            TextureSource::Mipmapped {
                raw: chain.raw,
                levels: if has_all_levels { chain.levels } else { 1 },
            }
        } else {
            // SAFETY: the caller vouches for the chain.
            TextureSource::Array(unsafe { chain.level(tracked.context(), 0)? })
        };
        Ok(Self {
            source,
            format: chain.shape.format,
            is_empty: false,
            array_shape: None,
            tracked,
        })
    }

    /// Describes linear memory. It must start at the device's texture alignment, as every whole
    /// buffer does.
    ///
    /// # Errors
    /// [`Misaligned`](crate::Error::Misaligned) if it starts elsewhere, and
    /// [`TooLarge`](crate::Error::TooLarge) if it is longer than the device's textures can be.
    pub fn linear<T: Texel>(view: DeviceView<'a, T>) -> Result<Self> {
        let source = TextureSource::Linear {
            address: view.address(),
            len: view.len(),
        };
        let limit = [sys::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH];
        Self::of_view(view, source, &limit)
    }

    /// Describes pitched memory. Its start and pitch must have the device's alignments, as in a
    /// [`PitchedBuffer`](crate::PitchedBuffer).
    ///
    /// # Errors
    /// [`Misaligned`](crate::Error::Misaligned) if they do not, and
    /// [`TooLarge`](crate::Error::TooLarge) if the size or the pitch exceeds the device's limit.
    pub fn pitched<T: Texel>(view: DeviceView<'a, T, 2>) -> Result<Self> {
        let device = view.tracked().context().device();
        let [_, pitch] = view.layout().strides();
        check_alignment(
            "pitch",
            pitch as u64,
            device.attribute(sys::CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT)?,
        )?;
        limits::check_lengths(
            device,
            "texture pitch",
            &[pitch],
            &[sys::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH],
        )?;
        let limit = [
            sys::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH,
            sys::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT,
        ];
        let source = TextureSource::Pitched {
            address: view.address(),
            size: view.size(),
            pitch,
        };
        Self::of_view(view, source, &limit)
    }

    /// Describes a view of linear memory, after checking its address, and its size against
    /// `limits`, which has one device attribute for each axis.
    fn of_view<T: Texel, const D: usize>(
        view: DeviceView<'a, T, D>,
        source: TextureSource,
        limits: &[u32],
    ) -> Result<Self> {
        let device = view.tracked().context().device();
        check_alignment(
            "address",
            view.address(),
            device.attribute(sys::CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)?,
        )?;
        limits::check_lengths(device, "texture size", &view.size(), limits)?;
        Ok(Self {
            source,
            format: T::FORMAT,
            is_empty: view.is_empty(),
            array_shape: None,
            tracked: view.tracked(),
        })
    }

    /// The kind of memory.
    pub fn kind(&self) -> ResourceKind {
        match self.source {
            TextureSource::Array(_) => ResourceKind::Array,
            TextureSource::Mipmapped { .. } => ResourceKind::MipmappedArray,
            TextureSource::Linear { .. } => ResourceKind::Linear,
            TextureSource::Pitched { .. } => ResourceKind::Pitched,
        }
    }

    /// The layout of its texels.
    pub fn format(&self) -> TexelFormat {
        self.format
    }

    /// The driver's struct, valid for this borrow.
    ///
    /// A texture object that you make of it reads one level of a layered or cube chain wrongly.
    /// [`texture`](Self::texture) gets round that with a copy.
    pub fn as_raw(&self) -> CUDA_RESOURCE_DESC {
        self.tracked.uses.note_escape();
        self.to_raw()
    }

    /// Like `as_raw`, for a caller that declares every use of the memory.
    pub(super) fn to_raw(self) -> CUDA_RESOURCE_DESC {
        let mut raw = CUDA_RESOURCE_DESC::blank();
        let format = self.format.channel().as_raw();
        let channels = self.format.channels() as u32;
        raw.resType = match self.source {
            TextureSource::Array(array) => {
                raw.res.array = sys::ResourceArray { hArray: array.0 };
                sys::CU_RESOURCE_TYPE_ARRAY
            }
            TextureSource::Mipmapped { raw: array, .. } => {
                raw.res.mipmap = sys::ResourceMipmap {
                    hMipmappedArray: array.0,
                };
                sys::CU_RESOURCE_TYPE_MIPMAPPED_ARRAY
            }
            TextureSource::Linear { address, len } => {
                let bytes = len * self.format.size_in_bytes();
                raw.res.linear = sys::ResourceLinear {
                    devPtr: address,
                    format,
                    numChannels: channels,
                    sizeInBytes: bytes,
                };
                sys::CU_RESOURCE_TYPE_LINEAR
            }
            TextureSource::Pitched {
                address,
                size: [width, height],
                pitch,
            } => {
                raw.res.pitch2D = sys::ResourcePitch2D {
                    devPtr: address,
                    format,
                    numChannels: channels,
                    width,
                    height,
                    pitchInBytes: pitch,
                };
                sys::CU_RESOURCE_TYPE_PITCH2D
            }
        };
        raw
    }

    /// Lends a texture object. The buffer, array or mapped resource keeps it for the next request
    /// with the same sampler.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if:
    /// - the memory is empty;
    /// - the sampler does not suit the memory or its format, as a linear filter does not suit
    ///   integers;
    /// - the memory has lent 4096 different objects, and has not been borrowed for writing to
    ///   release them.
    ///
    /// [`Driver`](crate::Error::Driver) if the driver refuses the object.
    #[doc(alias = "cuTexObjectCreate")]
    pub fn texture(&self, sampler: &Sampler) -> Result<Texture<'a>> {
        if self.is_empty {
            return Err(empty_memory_error());
        }
        let levels = match self.source {
            TextureSource::Mipmapped { levels, .. } => levels,
            _ => 1,
        };
        let sampler = sampler.to_raw(self.kind(), self.format, levels)?;
        let mut readable = *self;
        if let (TextureSource::Array(array), Some(shape)) = (self.source, self.array_shape) {
            readable.source = TextureSource::Array(readable_array(array, shape, self.tracked)?);
        }
        Texture::new(&readable, sampler)
    }
}

impl std::fmt::Debug for ResourceDesc<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ResourceDesc")
            .field("memory", &self.source)
            .field("format", &self.format)
            .finish()
    }
}
