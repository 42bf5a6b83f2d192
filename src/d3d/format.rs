//! DXGI's formats, and what each is in CUDA.

use crate::error::{Error, Result};
use crate::format::{ChannelType, TexelFormat};
use windows::Win32::Graphics::Dxgi::Common::*;

macro_rules! usable {
    ($($channel:ident $channels:literal: $($name:ident)*;)*) => {
        &[$($(($name, stringify!($name), TexelFormat::new(ChannelType::$channel, $channels))),*),*]
    };
}

/// The complete list in `cudaD3D10.h` and `cudaD3D11.h`.
const USABLE: &[(DXGI_FORMAT, &str, TexelFormat)] = usable! {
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

macro_rules! refusals {
    ($($($name:ident)* => $cure:expr;)*) => {
        &[$($(($name, stringify!($name), $cure)),*),*]
    };
}

pub(super) const DEPTH_CURE: &str = "Depth and stencil surfaces cannot be shared: copy or render \
                                     the depth to a DXGI_FORMAT_R32_FLOAT texture";

const REFUSED: &[(DXGI_FORMAT, &str, &str)] = refusals! {
    DXGI_FORMAT_D16_UNORM DXGI_FORMAT_D24_UNORM_S8_UINT DXGI_FORMAT_D32_FLOAT DXGI_FORMAT_D32_FLOAT_S8X24_UINT
    DXGI_FORMAT_R24G8_TYPELESS DXGI_FORMAT_R32G8X24_TYPELESS
        => DEPTH_CURE;
    DXGI_FORMAT_R8_TYPELESS DXGI_FORMAT_R8G8_TYPELESS DXGI_FORMAT_R8G8B8A8_TYPELESS DXGI_FORMAT_B8G8R8A8_TYPELESS
    DXGI_FORMAT_B8G8R8X8_TYPELESS DXGI_FORMAT_R16_TYPELESS DXGI_FORMAT_R16G16_TYPELESS DXGI_FORMAT_R16G16B16A16_TYPELESS
    DXGI_FORMAT_R32_TYPELESS DXGI_FORMAT_R32G32_TYPELESS DXGI_FORMAT_R32G32B32A32_TYPELESS
        => "Typeless textures cannot be shared: create it with a typed format of the same family, or copy it to one";
    DXGI_FORMAT_R32G32B32_TYPELESS DXGI_FORMAT_R32G32B32_FLOAT DXGI_FORMAT_R32G32B32_UINT DXGI_FORMAT_R32G32B32_SINT
        => "CUDA has 1, 2 or 4 channels: use a DXGI_FORMAT_R32G32B32A32 format";
    DXGI_FORMAT_B8G8R8A8_UNORM_SRGB DXGI_FORMAT_B8G8R8X8_UNORM_SRGB => "Use DXGI_FORMAT_R8G8B8A8_UNORM_SRGB";
    DXGI_FORMAT_R10G10B10A2_TYPELESS DXGI_FORMAT_R10G10B10A2_UNORM DXGI_FORMAT_R10G10B10A2_UINT
    DXGI_FORMAT_R11G11B10_FLOAT DXGI_FORMAT_R9G9B9E5_SHAREDEXP
        => "Packed formats cannot be shared: use a DXGI_FORMAT_R16G16B16A16 format";
    DXGI_FORMAT_B5G6R5_UNORM DXGI_FORMAT_B5G5R5A1_UNORM DXGI_FORMAT_B4G4R4A4_UNORM
        => "Packed formats cannot be shared: use DXGI_FORMAT_R8G8B8A8_UNORM";
    DXGI_FORMAT_NV12 DXGI_FORMAT_P010 DXGI_FORMAT_YUY2
        => "Video formats cannot be shared: convert the frame to DXGI_FORMAT_R8G8B8A8_UNORM";
};

pub(super) fn name(format: DXGI_FORMAT) -> String {
    let mut known = USABLE
        .iter()
        .map(|it| (it.0, it.1))
        .chain(REFUSED.iter().map(|it| (it.0, it.1)));
    known
        .find(|it| it.0 == format)
        .map_or_else(|| format!("DXGI_FORMAT {}", format.0), |it| it.1.into())
}

pub(super) fn texel(format: DXGI_FORMAT, object: impl std::fmt::Display) -> Result<TexelFormat> {
    USABLE
        .iter()
        .find(|it| it.0 == format)
        .map(|it| it.2)
        .ok_or_else(|| {
            let cure = REFUSED.iter().find(|it| it.0 == format).map_or(
                "Use an uncompressed format with 1, 2 or 4 channels of 8, 16 or 32 bits, such as \
                 DXGI_FORMAT_R8G8B8A8_UNORM",
                |it| it.2,
            );
            Error::UnsupportedFormat {
                object: object.to_string(),
                format: name(format),
                cure,
            }
        })
}
