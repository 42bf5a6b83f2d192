//! What a texture object reads, and the handles that kernels receive.

use super::{ArrayView, MipmappedView, Sampler, limits};
use crate::driver::{Arg, Argument, Intent};
use crate::error::{Error, Result};
use crate::format::{Texel, TexelFormat};
use crate::memory::{DeviceView, Tracked, check_alignment};
use crate::sys::{
    self, Blank, CUDA_RESOURCE_DESC, CUarray_st, CUmipmappedArray_st, CUsurfObject, CUtexObject,
    Handle,
};
use crate::util::Private;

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
    memory: Memory,
    format: TexelFormat,
    is_empty: bool,
    tracked: &'a Tracked,
}

#[derive(Clone, Copy, Debug)]
enum Memory {
    Array(Handle<CUarray_st>),
    Mipmapped {
        raw: Handle<CUmipmappedArray_st>,
        levels: usize,
    },
    Linear {
        address: u64,
        len: usize,
    },
    Pitched {
        address: u64,
        size: [usize; 2],
        pitch: usize,
    },
}

impl<'a> ResourceDesc<'a> {
    /// Describes an array.
    pub fn array<T: Texel, const D: usize>(view: ArrayView<'a, T, D>) -> Self {
        let memory = Memory::Array(Handle(view.as_raw()));
        Self {
            memory,
            format: T::FORMAT,
            is_empty: view.shape.is_empty(),
            tracked: view.tracked,
        }
    }

    /// Describes a mipmapped array.
    pub fn mipmapped<T: Texel, const D: usize>(view: MipmappedView<'a, T, D>) -> Self {
        let memory = Memory::Mipmapped {
            raw: view.chain.raw,
            levels: view.chain.levels,
        };
        Self {
            memory,
            format: T::FORMAT,
            is_empty: view.chain.shape.is_empty(),
            tracked: view.tracked,
        }
    }

    /// Describes linear memory. It must start at the device's texture alignment, as every whole
    /// buffer does.
    pub fn linear<T: Texel>(view: DeviceView<'a, T>) -> Result<Self> {
        let limit = [sys::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH];
        Self::of_view(
            view,
            Memory::Linear {
                address: view.as_ptr(),
                len: view.len(),
            },
            &limit,
        )
    }

    /// Describes pitched memory. Its start and pitch must have the device's alignments, as in a
    /// [`PitchedBuffer`](crate::PitchedBuffer).
    pub fn pitched<T: Texel>(view: DeviceView<'a, T, 2>) -> Result<Self> {
        let (device, pitch) = (
            view.tracked().context().device(),
            view.layout().strides()[1],
        );
        check_alignment(
            "pitch",
            pitch as u64,
            device.attribute(sys::CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT)?,
        )?;
        limits::check_each(
            device,
            "texture pitch",
            &[pitch],
            &[sys::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH],
        )?;
        let limit = [
            sys::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH,
            sys::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT,
        ];
        Self::of_view(
            view,
            Memory::Pitched {
                address: view.as_ptr(),
                size: view.size(),
                pitch,
            },
            &limit,
        )
    }

    fn of_view<T: Texel, const D: usize>(
        view: DeviceView<'a, T, D>,
        memory: Memory,
        limits: &[u32],
    ) -> Result<Self> {
        let device = view.tracked().context().device();
        check_alignment(
            "address",
            view.as_ptr(),
            device.attribute(sys::CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)?,
        )?;
        limits::check_each(device, "texture size", &view.size(), limits)?;
        Ok(Self {
            memory,
            format: T::FORMAT,
            is_empty: view.is_empty(),
            tracked: view.tracked(),
        })
    }

    /// The kind of memory.
    pub fn kind(&self) -> ResourceKind {
        match self.memory {
            Memory::Array(_) => ResourceKind::Array,
            Memory::Mipmapped { .. } => ResourceKind::MipmappedArray,
            Memory::Linear { .. } => ResourceKind::Linear,
            Memory::Pitched { .. } => ResourceKind::Pitched,
        }
    }

    /// The layout of its texels.
    pub fn format(&self) -> TexelFormat {
        self.format
    }

    /// The driver's struct, valid for this borrow.
    pub fn as_raw(&self) -> CUDA_RESOURCE_DESC {
        let mut raw = CUDA_RESOURCE_DESC::blank();
        let (format, channels) = (
            self.format.channel().as_raw(),
            self.format.channels() as u32,
        );
        raw.resType = match self.memory {
            Memory::Array(array) => {
                raw.res.array = sys::ResourceArray { hArray: array.0 };
                sys::CU_RESOURCE_TYPE_ARRAY
            }
            Memory::Mipmapped { raw: array, .. } => {
                raw.res.mipmap = sys::ResourceMipmap {
                    hMipmappedArray: array.0,
                };
                sys::CU_RESOURCE_TYPE_MIPMAPPED_ARRAY
            }
            Memory::Linear { address, len } => {
                let bytes = len * self.format.size_in_bytes();
                raw.res.linear = sys::ResourceLinear {
                    devPtr: address,
                    format,
                    numChannels: channels,
                    sizeInBytes: bytes,
                };
                sys::CU_RESOURCE_TYPE_LINEAR
            }
            Memory::Pitched {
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

    /// Lends a texture object. The memory's owner keeps it for the next request with the same
    /// sampler.
    #[doc(alias = "cuTexObjectCreate")]
    pub fn texture(&self, sampler: &Sampler) -> Result<Texture<'a>> {
        refuse_empty(self.is_empty)?;
        let (start, [width, height], pitch, levels) = match self.memory {
            Memory::Array(array) => (array.0.addr() as u64, [0; 2], 0, 1),
            Memory::Mipmapped { raw, levels } => (raw.0.addr() as u64, [0; 2], 0, levels),
            Memory::Linear { address, len } => (address, [len, 0], 0, 1),
            Memory::Pitched {
                address,
                size,
                pitch,
            } => (address, size, pitch, 1),
        };
        let sampler = sampler.descriptor(self.kind(), self.format, levels)?;
        let format = u64::from(self.format.channel().as_raw()) << 8 | self.format.channels() as u64;
        let identity = [
            self.kind() as u64,
            format,
            start,
            width as u64,
            height as u64,
            pitch as u64,
        ];
        // SAFETY: the memory is the owner's, and the identity holds all that the raw struct does.
        let raw = unsafe { self.tracked.texture(identity, &self.as_raw(), &sampler)? };
        Ok(Texture {
            raw,
            tracked: self.tracked,
        })
    }
}

pub(super) fn refuse_empty(is_empty: bool) -> Result<()> {
    if is_empty {
        Err(Error::invalid(
            "empty memory has no texture or surface. Skip the launch, or give it a size",
        ))
    } else {
        Ok(())
    }
}

/// A texture object, lent by the memory that it reads. A kernel takes it as `cudaTextureObject_t`.
#[derive(Clone, Copy)]
#[doc(alias = "CUtexObject")]
pub struct Texture<'a> {
    raw: CUtexObject,
    tracked: &'a Tracked,
}

/// A surface object, lent by the array that it reads and writes. A kernel takes it as
/// `cudaSurfaceObject_t`.
#[doc(alias = "CUsurfObject")]
pub struct Surface<'a> {
    raw: CUsurfObject,
    tracked: &'a Tracked,
}

impl Texture<'_> {
    /// The driver's handle, valid for this borrow. Uses of it are not ordered for you.
    pub fn as_raw(&self) -> CUtexObject {
        self.raw
    }
}

impl<'a> Surface<'a> {
    pub(super) fn new(raw: CUsurfObject, tracked: &'a Tracked) -> Self {
        Self { raw, tracked }
    }

    /// The driver's handle, valid for this borrow. Uses of it are not ordered for you.
    pub fn as_raw(&self) -> CUsurfObject {
        self.raw
    }
}

impl Arg for Texture<'_> {
    fn argument(&self, _: Private) -> Argument<'_> {
        Argument::memory(&self.raw, self.tracked.uses.use_for(Intent::Read))
    }
}

impl Arg for Surface<'_> {
    fn argument(&self, _: Private) -> Argument<'_> {
        Argument::memory(&self.raw, self.tracked.uses.use_for(Intent::Write))
    }
}

impl Arg for &mut Surface<'_> {
    fn argument(&self, private: Private) -> Argument<'_> {
        (**self).argument(private)
    }
}

impl std::fmt::Debug for ResourceDesc<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ResourceDesc")
            .field("memory", &self.memory)
            .field("format", &self.format)
            .finish()
    }
}

impl std::fmt::Debug for Texture<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Texture").field(&self.raw).finish()
    }
}

impl std::fmt::Debug for Surface<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Surface").field(&self.raw).finish()
    }
}
