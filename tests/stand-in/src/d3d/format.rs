//! The DXGI formats that the headers list.

use windows::Win32::Graphics::Dxgi::Common::*;

const NONE: DXGI_FORMAT = DXGI_FORMAT_UNKNOWN;

/// Formats of one, two and four channels, and their `CUarray_format`.
const FAMILIES: &[([DXGI_FORMAT; 3], u32)] = &[
    (
        [DXGI_FORMAT_A8_UNORM, NONE, DXGI_FORMAT_B8G8R8A8_UNORM],
        0x01,
    ),
    ([NONE, NONE, DXGI_FORMAT_B8G8R8X8_UNORM], 0x01),
    ([NONE, NONE, DXGI_FORMAT_R8G8B8A8_UNORM_SRGB], 0x01),
    (
        [
            DXGI_FORMAT_R8_UNORM,
            DXGI_FORMAT_R8G8_UNORM,
            DXGI_FORMAT_R8G8B8A8_UNORM,
        ],
        0x01,
    ),
    (
        [
            DXGI_FORMAT_R8_UINT,
            DXGI_FORMAT_R8G8_UINT,
            DXGI_FORMAT_R8G8B8A8_UINT,
        ],
        0x01,
    ),
    (
        [
            DXGI_FORMAT_R8_SNORM,
            DXGI_FORMAT_R8G8_SNORM,
            DXGI_FORMAT_R8G8B8A8_SNORM,
        ],
        0x08,
    ),
    (
        [
            DXGI_FORMAT_R8_SINT,
            DXGI_FORMAT_R8G8_SINT,
            DXGI_FORMAT_R8G8B8A8_SINT,
        ],
        0x08,
    ),
    (
        [
            DXGI_FORMAT_R16_UNORM,
            DXGI_FORMAT_R16G16_UNORM,
            DXGI_FORMAT_R16G16B16A16_UNORM,
        ],
        0x02,
    ),
    (
        [
            DXGI_FORMAT_R16_UINT,
            DXGI_FORMAT_R16G16_UINT,
            DXGI_FORMAT_R16G16B16A16_UINT,
        ],
        0x02,
    ),
    (
        [
            DXGI_FORMAT_R16_SNORM,
            DXGI_FORMAT_R16G16_SNORM,
            DXGI_FORMAT_R16G16B16A16_SNORM,
        ],
        0x09,
    ),
    (
        [
            DXGI_FORMAT_R16_SINT,
            DXGI_FORMAT_R16G16_SINT,
            DXGI_FORMAT_R16G16B16A16_SINT,
        ],
        0x09,
    ),
    (
        [
            DXGI_FORMAT_R16_FLOAT,
            DXGI_FORMAT_R16G16_FLOAT,
            DXGI_FORMAT_R16G16B16A16_FLOAT,
        ],
        0x10,
    ),
    (
        [
            DXGI_FORMAT_R32_UINT,
            DXGI_FORMAT_R32G32_UINT,
            DXGI_FORMAT_R32G32B32A32_UINT,
        ],
        0x03,
    ),
    (
        [
            DXGI_FORMAT_R32_SINT,
            DXGI_FORMAT_R32G32_SINT,
            DXGI_FORMAT_R32G32B32A32_SINT,
        ],
        0x0A,
    ),
    (
        [
            DXGI_FORMAT_R32_FLOAT,
            DXGI_FORMAT_R32G32_FLOAT,
            DXGI_FORMAT_R32G32B32A32_FLOAT,
        ],
        0x20,
    ),
];

/// The `CUarray_format` and the number of channels.
pub fn of(format: DXGI_FORMAT) -> Option<(u32, u32)> {
    FAMILIES.iter().find_map(|(members, cuda)| {
        let index = members
            .iter()
            .position(|member| *member == format && format != NONE)?;
        Some((*cuda, 1 << index))
    })
}
