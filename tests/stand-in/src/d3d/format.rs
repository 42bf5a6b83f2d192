//! The DXGI formats that the headers list.

use crate::array::{FLOAT32, HALF, SINT8, SINT16, SINT32, UINT8, UINT16, UINT32};
use windows::Win32::Graphics::Dxgi::Common::*;

const NONE: DXGI_FORMAT = DXGI_FORMAT_UNKNOWN;

/// Formats of one, two and four channels, and their `CUarray_format`.
const FAMILIES: &[([DXGI_FORMAT; 3], u32)] = &[
    (
        [DXGI_FORMAT_A8_UNORM, NONE, DXGI_FORMAT_B8G8R8A8_UNORM],
        UINT8,
    ),
    ([NONE, NONE, DXGI_FORMAT_B8G8R8X8_UNORM], UINT8),
    ([NONE, NONE, DXGI_FORMAT_R8G8B8A8_UNORM_SRGB], UINT8),
    (
        [
            DXGI_FORMAT_R8_UNORM,
            DXGI_FORMAT_R8G8_UNORM,
            DXGI_FORMAT_R8G8B8A8_UNORM,
        ],
        UINT8,
    ),
    (
        [
            DXGI_FORMAT_R8_UINT,
            DXGI_FORMAT_R8G8_UINT,
            DXGI_FORMAT_R8G8B8A8_UINT,
        ],
        UINT8,
    ),
    (
        [
            DXGI_FORMAT_R8_SNORM,
            DXGI_FORMAT_R8G8_SNORM,
            DXGI_FORMAT_R8G8B8A8_SNORM,
        ],
        SINT8,
    ),
    (
        [
            DXGI_FORMAT_R8_SINT,
            DXGI_FORMAT_R8G8_SINT,
            DXGI_FORMAT_R8G8B8A8_SINT,
        ],
        SINT8,
    ),
    (
        [
            DXGI_FORMAT_R16_UNORM,
            DXGI_FORMAT_R16G16_UNORM,
            DXGI_FORMAT_R16G16B16A16_UNORM,
        ],
        UINT16,
    ),
    (
        [
            DXGI_FORMAT_R16_UINT,
            DXGI_FORMAT_R16G16_UINT,
            DXGI_FORMAT_R16G16B16A16_UINT,
        ],
        UINT16,
    ),
    (
        [
            DXGI_FORMAT_R16_SNORM,
            DXGI_FORMAT_R16G16_SNORM,
            DXGI_FORMAT_R16G16B16A16_SNORM,
        ],
        SINT16,
    ),
    (
        [
            DXGI_FORMAT_R16_SINT,
            DXGI_FORMAT_R16G16_SINT,
            DXGI_FORMAT_R16G16B16A16_SINT,
        ],
        SINT16,
    ),
    (
        [
            DXGI_FORMAT_R16_FLOAT,
            DXGI_FORMAT_R16G16_FLOAT,
            DXGI_FORMAT_R16G16B16A16_FLOAT,
        ],
        HALF,
    ),
    (
        [
            DXGI_FORMAT_R32_UINT,
            DXGI_FORMAT_R32G32_UINT,
            DXGI_FORMAT_R32G32B32A32_UINT,
        ],
        UINT32,
    ),
    (
        [
            DXGI_FORMAT_R32_SINT,
            DXGI_FORMAT_R32G32_SINT,
            DXGI_FORMAT_R32G32B32A32_SINT,
        ],
        SINT32,
    ),
    (
        [
            DXGI_FORMAT_R32_FLOAT,
            DXGI_FORMAT_R32G32_FLOAT,
            DXGI_FORMAT_R32G32B32A32_FLOAT,
        ],
        FLOAT32,
    ),
];

/// Returns the `CUarray_format` and the number of channels, if the driver takes this format.
pub fn of(format: DXGI_FORMAT) -> Option<(u32, u32)> {
    FAMILIES.iter().find_map(|(members, cuda)| {
        let index = members
            .iter()
            .position(|member| *member == format && format != NONE)?;
        Some((*cuda, 1 << index))
    })
}
