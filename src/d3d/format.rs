//! DXGI's formats, and what each is in CUDA.

use crate::error::{Error, Result};
use crate::format::{ChannelType, TexelFormat};
use windows::Win32::Graphics::Dxgi::Common::*;

/// A format that CUDA can use, with the layout of its texels there.
struct UsableDxgiFormat {
    format: DXGI_FORMAT,
    name: &'static str,
    texel: TexelFormat,
}

/// Builds a table of [`UsableDxgiFormat`]s. Each row gives a channel type and a number of channels,
/// and then the formats that have that layout.
macro_rules! usable {
    ($($channel:ident $channels:literal: $($name:ident)*;)*) => {
        &[$($(UsableDxgiFormat {
            format: $name,
            name: stringify!($name),
            texel: TexelFormat::new(ChannelType::$channel, $channels),
        }),*),*]
    };
}

/// The formats that the driver registers. This is the complete list in `cudaD3D10.h` and
/// `cudaD3D11.h`.
const USABLE: &[UsableDxgiFormat] = usable! {
    U8 1: DXGI_FORMAT_A8_UNORM DXGI_FORMAT_R8_UNORM DXGI_FORMAT_R8_UINT;
    U8 2: DXGI_FORMAT_R8G8_UNORM DXGI_FORMAT_R8G8_UINT;
    U8 4: DXGI_FORMAT_R8G8B8A8_UNORM DXGI_FORMAT_R8G8B8A8_UNORM_SRGB DXGI_FORMAT_R8G8B8A8_UINT
        DXGI_FORMAT_B8G8R8A8_UNORM DXGI_FORMAT_B8G8R8X8_UNORM;
    I8 1: DXGI_FORMAT_R8_SNORM DXGI_FORMAT_R8_SINT;
    I8 2: DXGI_FORMAT_R8G8_SNORM DXGI_FORMAT_R8G8_SINT;
    I8 4: DXGI_FORMAT_R8G8B8A8_SNORM DXGI_FORMAT_R8G8B8A8_SINT;
    U16 1: DXGI_FORMAT_R16_UNORM DXGI_FORMAT_R16_UINT;
    U16 2: DXGI_FORMAT_R16G16_UNORM DXGI_FORMAT_R16G16_UINT;
    U16 4: DXGI_FORMAT_R16G16B16A16_UNORM DXGI_FORMAT_R16G16B16A16_UINT;
    I16 1: DXGI_FORMAT_R16_SNORM DXGI_FORMAT_R16_SINT;
    I16 2: DXGI_FORMAT_R16G16_SNORM DXGI_FORMAT_R16G16_SINT;
    I16 4: DXGI_FORMAT_R16G16B16A16_SNORM DXGI_FORMAT_R16G16B16A16_SINT;
    U32 1: DXGI_FORMAT_R32_UINT;
    U32 2: DXGI_FORMAT_R32G32_UINT;
    U32 4: DXGI_FORMAT_R32G32B32A32_UINT;
    I32 1: DXGI_FORMAT_R32_SINT;
    I32 2: DXGI_FORMAT_R32G32_SINT;
    I32 4: DXGI_FORMAT_R32G32B32A32_SINT;
    F16 1: DXGI_FORMAT_R16_FLOAT;
    F16 2: DXGI_FORMAT_R16G16_FLOAT;
    F16 4: DXGI_FORMAT_R16G16B16A16_FLOAT;
    F32 1: DXGI_FORMAT_R32_FLOAT;
    F32 2: DXGI_FORMAT_R32G32_FLOAT;
    F32 4: DXGI_FORMAT_R32G32B32A32_FLOAT;
};

/// A format that CUDA refuses.
struct RefusedDxgiFormat {
    format: DXGI_FORMAT,
    name: &'static str,
    /// What to use in its place.
    cure: &'static str,
}

/// Builds a table of [`RefusedDxgiFormat`]s. Each row gives some formats, and the cure for them.
macro_rules! refusals {
    ($($($name:ident)* => $cure:expr;)*) => {
        &[$($(RefusedDxgiFormat {
            format: $name,
            name: stringify!($name),
            cure: $cure,
        }),*),*]
    };
}

/// The cure for a depth format, and for a texture of any format that is a depth target.
pub(super) const DEPTH_CURE: &str = "Depth and stencil surfaces cannot be shared: copy or render \
                                     the depth to a DXGI_FORMAT_R32_FLOAT texture";

/// The cure for a format that is in neither table.
const GENERAL_CURE: &str = "Use an uncompressed format with 1, 2 or 4 channels of 8, 16 or 32 \
                            bits, such as DXGI_FORMAT_R8G8B8A8_UNORM";

/// The refused formats that an error can name, and for which it has a cure of their own.
const REFUSED: &[RefusedDxgiFormat] = refusals! {
    DXGI_FORMAT_D16_UNORM DXGI_FORMAT_D24_UNORM_S8_UINT DXGI_FORMAT_D32_FLOAT
    DXGI_FORMAT_D32_FLOAT_S8X24_UINT DXGI_FORMAT_R24G8_TYPELESS DXGI_FORMAT_R32G8X24_TYPELESS
        => DEPTH_CURE;
    DXGI_FORMAT_R8_TYPELESS DXGI_FORMAT_R8G8_TYPELESS DXGI_FORMAT_R8G8B8A8_TYPELESS
    DXGI_FORMAT_B8G8R8A8_TYPELESS DXGI_FORMAT_B8G8R8X8_TYPELESS DXGI_FORMAT_R16_TYPELESS
    DXGI_FORMAT_R16G16_TYPELESS DXGI_FORMAT_R16G16B16A16_TYPELESS DXGI_FORMAT_R32_TYPELESS
    DXGI_FORMAT_R32G32_TYPELESS DXGI_FORMAT_R32G32B32A32_TYPELESS
        => "Typeless textures cannot be shared: create it with a typed format of the same family, \
            or copy it to one";
    DXGI_FORMAT_R32G32B32_TYPELESS DXGI_FORMAT_R32G32B32_FLOAT DXGI_FORMAT_R32G32B32_UINT
    DXGI_FORMAT_R32G32B32_SINT
        => "CUDA has 1, 2 or 4 channels: use a DXGI_FORMAT_R32G32B32A32 format";
    DXGI_FORMAT_B8G8R8A8_UNORM_SRGB DXGI_FORMAT_B8G8R8X8_UNORM_SRGB
        => "Use DXGI_FORMAT_R8G8B8A8_UNORM_SRGB";
    DXGI_FORMAT_R10G10B10A2_TYPELESS DXGI_FORMAT_R10G10B10A2_UNORM DXGI_FORMAT_R10G10B10A2_UINT
    DXGI_FORMAT_R11G11B10_FLOAT DXGI_FORMAT_R9G9B9E5_SHAREDEXP
        => "Packed formats cannot be shared: use a DXGI_FORMAT_R16G16B16A16 format";
    DXGI_FORMAT_B5G6R5_UNORM DXGI_FORMAT_B5G5R5A1_UNORM DXGI_FORMAT_B4G4R4A4_UNORM
        => "Packed formats cannot be shared: use DXGI_FORMAT_R8G8B8A8_UNORM";
    DXGI_FORMAT_NV12 DXGI_FORMAT_P010 DXGI_FORMAT_YUY2
        => "Video formats cannot be shared: convert the frame to DXGI_FORMAT_R8G8B8A8_UNORM";
};

fn find_usable(format: DXGI_FORMAT) -> Option<&'static UsableDxgiFormat> {
    USABLE.iter().find(|usable| usable.format == format)
}

fn find_refused(format: DXGI_FORMAT) -> Option<&'static RefusedDxgiFormat> {
    REFUSED.iter().find(|refused| refused.format == format)
}

/// The name of a format, for a message. One that neither table has is shown as a number.
pub(super) fn name(format: DXGI_FORMAT) -> String {
    if let Some(usable) = find_usable(format) {
        usable.name.into()
    } else if let Some(refused) = find_refused(format) {
        refused.name.into()
    } else {
        format!("DXGI_FORMAT {}", format.0)
    }
}

/// The layout in CUDA of the texels of `object`, which has this format. If CUDA cannot use it, the
/// error names the object and a format that works.
pub(super) fn texel(format: DXGI_FORMAT, object: impl std::fmt::Display) -> Result<TexelFormat> {
    match find_usable(format) {
        Some(usable) => Ok(usable.texel),
        None => Err(Error::UnsupportedFormat {
            object: object.to_string(),
            format: name(format),
            cure: find_refused(format).map_or(GENERAL_CURE, |refused| refused.cure),
        }),
    }
}
