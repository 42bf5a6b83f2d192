//! How a texture object reads: its filters, address modes and conversions, and the check that they
//! suit the memory.

use super::ResourceKind;
use crate::error::{Error, Result};
use crate::format::{ChannelType, TexelFormat};
use crate::sys::{self, CUDA_TEXTURE_DESC};

/// What a texture gives outside its bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "CUaddress_mode")]
pub enum AddressMode {
    /// The nearest texel.
    #[default]
    Clamp,
    /// The border colour.
    Border,
    /// The image again. Needs normalised coordinates.
    Wrap,
    /// The image again, mirrored. Needs normalised coordinates.
    Mirror,
}

/// What a texture gives between texels, or between mip levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "CUfilter_mode")]
pub enum Filter {
    /// The nearest one.
    #[default]
    Nearest,
    /// A blend. Needs float texels, or normalised values.
    Linear,
}

/// How a texture object reads. Settings that the driver would ignore in silence are an error when
/// the object is made.
///
/// ```
/// # use cuda_interop::{AddressMode, Filter, Sampler};
/// // Like a GL sampler on an RGBA8 texture: `tex2D<float4>`, with coordinates and values
/// // from 0 to 1.
/// const SMOOTH: Sampler = Sampler::new()
///     .with_normalized_coordinates()
///     .with_normalized_values()
///     .with_filter(Filter::Linear)
///     .with_address(AddressMode::Wrap);
/// ```
///
/// NVIDIA defines each setting under `cuTexObjectCreate`, in [Texture Object Management][nvidia].
///
/// [nvidia]: https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__TEXOBJECT.html
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
#[doc(alias = "CUDA_TEXTURE_DESC")]
pub struct Sampler {
    address: [AddressMode; 3],
    filter: Filter,
    normalized_coordinates: bool,
    normalized_values: bool,
    srgb: bool,
    border: [f32; 4],
    mip_filter: Option<Filter>,
    mip_bias: f32,
    mip_range: [f32; 2],
    anisotropy: u32,
}

impl Default for Sampler {
    fn default() -> Self {
        Self::new()
    }
}

impl Sampler {
    /// Reads the nearest texel as it is stored, by coordinates in texels, clamped to the edge.
    pub const fn new() -> Self {
        Self {
            address: [AddressMode::Clamp; 3],
            filter: Filter::Nearest,
            normalized_coordinates: false,
            normalized_values: false,
            srgb: false,
            border: [0.0; 4],
            mip_filter: None,
            mip_bias: 0.0,
            mip_range: [0.0, f32::INFINITY],
            anisotropy: 1,
        }
    }

    /// Sets the address mode of every axis.
    pub const fn with_address(self, mode: AddressMode) -> Self {
        self.with_address_per_axis([mode; 3])
    }

    /// Sets the address modes of x, y and z.
    pub const fn with_address_per_axis(self, address: [AddressMode; 3]) -> Self {
        Self { address, ..self }
    }

    /// Sets the filter within a level.
    pub const fn with_filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Takes coordinates from 0 to 1.
    pub const fn with_normalized_coordinates(self) -> Self {
        Self {
            normalized_coordinates: true,
            ..self
        }
    }

    /// Reads 8-bit and 16-bit integers as floats from 0 to 1, or from -1 to 1 if they are signed.
    pub const fn with_normalized_values(self) -> Self {
        Self {
            normalized_values: true,
            ..self
        }
    }

    /// Decodes sRGB to linear light. Needs `u8` channels and normalised values.
    pub const fn with_srgb(self) -> Self {
        Self { srgb: true, ..self }
    }

    /// Sets the colour of [`AddressMode::Border`], as the kernel will read it: integer reads get it
    /// as integers.
    pub const fn with_border(self, border: [f32; 4]) -> Self {
        Self { border, ..self }
    }

    /// Sets the filter between mip levels, and has a mapped image's `texture` cover them all.
    pub const fn with_mipmaps(self, filter: Filter) -> Self {
        Self {
            mip_filter: Some(filter),
            ..self
        }
    }

    /// Adds `bias` to the mip level.
    pub const fn with_mip_bias(self, bias: f32) -> Self {
        Self {
            mip_bias: bias,
            ..self
        }
    }

    /// Clamps the mip level. By default all levels are in range.
    pub const fn with_mip_range(self, min: f32, max: f32) -> Self {
        Self {
            mip_range: [min, max],
            ..self
        }
    }

    /// Sets the largest ratio of anisotropic filtering, from 1 to 16.
    pub const fn with_anisotropy(self, anisotropy: u32) -> Self {
        Self { anisotropy, ..self }
    }

    /// Whether any mip setting has been made, so that a texture should cover all levels.
    pub(crate) fn wants_mipmaps(&self) -> bool {
        let plain = Self::new();
        self.mip_filter.is_some()
            || self.mip_bias != plain.mip_bias
            || self.mip_range != plain.mip_range
    }

    /// Why this sampler cannot read such memory, and the cure; or `None` if it can.
    fn problem(&self, kind: ResourceKind, format: TexelFormat) -> Option<&'static str> {
        let channel = format.channel();
        let blends = self.filter == Filter::Linear || self.mip_filter == Some(Filter::Linear);
        let repeats = self
            .address
            .iter()
            .any(|mode| matches!(mode, AddressMode::Wrap | AddressMode::Mirror));
        let [min, max] = self.mip_range;
        let only_sets_values = *self
            == Self {
                normalized_values: self.normalized_values,
                srgb: self.srgb,
                ..Self::new()
            };
        Some(match kind {
            ResourceKind::Linear if !only_sets_values => {
                "linear memory is fetched by index, with no filter or address mode. Leave those \
                 out, or use an array"
            }
            ResourceKind::MipmappedArray if !self.normalized_coordinates => {
                "mip levels need `with_normalized_coordinates`. Add it, or sample one level"
            }
            ResourceKind::Array | ResourceKind::Pitched if self.wants_mipmaps() => {
                "it has no mip levels. Leave the mip settings out, or sample a mipmapped array"
            }
            _ if repeats && !self.normalized_coordinates => {
                "`Wrap` and `Mirror` need `with_normalized_coordinates`. Add it"
            }
            _ if self.normalized_values
                && matches!(channel, ChannelType::U32 | ChannelType::I32) =>
            {
                "32-bit integers cannot be normalised. Leave out `with_normalized_values`"
            }
            _ if blends && self.reads_integers(format) => {
                "integers cannot be filtered. Use `Filter::Nearest`, or `with_normalized_values` \
                 for 8 and 16 bits"
            }
            _ if self.srgb && !(channel == ChannelType::U8 && self.normalized_values) => {
                "sRGB needs `u8` channels and `with_normalized_values`. Use those, or leave it out"
            }
            _ if !(1..=16).contains(&self.anisotropy) => {
                "the anisotropy is out of range. Use 1 to 16"
            }
            _ if !(self.mip_bias.is_finite() && 0.0 <= min && min <= max) => {
                "the mip settings are out of range. Use a finite bias, and 0 <= min <= max"
            }
            _ => return None,
        })
    }

    /// Whether a kernel gets integers from texels of this format, and not floats.
    fn reads_integers(&self, format: TexelFormat) -> bool {
        !format.channel().is_float() && !self.normalized_values
    }

    /// The sampler as the driver takes it, for memory with `levels` mip levels. Fails if it does
    /// not suit that memory.
    pub(crate) fn to_raw(
        self,
        kind: ResourceKind,
        format: TexelFormat,
        levels: usize,
    ) -> Result<CUDA_TEXTURE_DESC> {
        if let Some(problem) = self.problem(kind, format) {
            return Err(Error::invalid(format!(
                "the sampler does not suit a {kind:?} resource of `{format}`: {problem}"
            )));
        }
        let filter = |filter| match filter {
            Filter::Nearest => sys::CU_TR_FILTER_MODE_POINT,
            Filter::Linear => sys::CU_TR_FILTER_MODE_LINEAR,
        };
        let mut flags = 0;
        if self.reads_integers(format) {
            flags |= sys::CU_TRSF_READ_AS_INTEGER;
        }
        if self.normalized_coordinates {
            flags |= sys::CU_TRSF_NORMALIZED_COORDINATES;
        }
        if self.srgb {
            flags |= sys::CU_TRSF_SRGB;
        }
        // For integer reads the driver takes the border's bits as they are.
        let border = |value: f32| match format.channel() {
            _ if !self.reads_integers(format) => value,
            ChannelType::I8 | ChannelType::I16 | ChannelType::I32 => {
                f32::from_bits(value as i32 as u32)
            }
            _ => f32::from_bits(value as u32),
        };
        // A mapped image may have more levels in the driver than in its graphics API, with nothing
        // in them. The range is clamped so that a kernel cannot sample those.
        let [min, max] = self.mip_range.map(|level| level.min((levels - 1) as f32));
        Ok(CUDA_TEXTURE_DESC {
            addressMode: self.address.map(|mode| match mode {
                AddressMode::Clamp => sys::CU_TR_ADDRESS_MODE_CLAMP,
                AddressMode::Border => sys::CU_TR_ADDRESS_MODE_BORDER,
                AddressMode::Wrap => sys::CU_TR_ADDRESS_MODE_WRAP,
                AddressMode::Mirror => sys::CU_TR_ADDRESS_MODE_MIRROR,
            }),
            filterMode: filter(self.filter),
            flags,
            maxAnisotropy: self.anisotropy,
            mipmapFilterMode: filter(self.mip_filter.unwrap_or_default()),
            mipmapLevelBias: self.mip_bias,
            minMipmapLevelClamp: min,
            maxMipmapLevelClamp: max,
            borderColor: self.border.map(border),
            reserved: [0; 12],
        })
    }
}
