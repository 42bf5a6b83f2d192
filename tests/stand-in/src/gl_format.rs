//! The GL formats that the driver takes.

use crate::array::{FLOAT32, HALF, SINT8, SINT16, SINT32, UINT8, UINT16, UINT32};
use gl::*;

/// An internal format of GL's, and how CUDA sees it.
#[derive(Clone, Copy)]
pub struct Format {
    pub internal: u32,
    /// The `CUarray_format` of a channel.
    pub cuda: u32,
    pub channels: u32,
    /// The format and type with which GL transfers the texels as CUDA holds them.
    pub layout: u32,
    pub scalar: u32,
}

const PLAIN: [u32; 4] = [RED, RG, RGBA, RGBA];
const INTEGER: [u32; 4] = [RED_INTEGER, RG_INTEGER, RGBA_INTEGER, RGBA_INTEGER];

/// Internal formats of one to four channels, their layouts, GL's type and CUDA's.
const FAMILIES: &[([u32; 4], [u32; 4], u32, u32)] = &[
    ([RED, RG, RGB, RGBA], PLAIN, UNSIGNED_BYTE, UINT8),
    ([R8, RG8, RGB8, RGBA8], PLAIN, UNSIGNED_BYTE, UINT8),
    (
        [NONE, NONE, SRGB8, SRGB8_ALPHA8],
        PLAIN,
        UNSIGNED_BYTE,
        UINT8,
    ),
    ([R16, RG16, RGB16, RGBA16], PLAIN, UNSIGNED_SHORT, UINT16),
    ([R16F, RG16F, NONE, RGBA16F], PLAIN, HALF_FLOAT, HALF),
    ([R32F, RG32F, RGB32F, RGBA32F], PLAIN, FLOAT, FLOAT32),
    (
        [R8UI, RG8UI, RGB8UI, RGBA8UI],
        INTEGER,
        UNSIGNED_BYTE,
        UINT8,
    ),
    (
        [R16UI, RG16UI, RGB16UI, RGBA16UI],
        INTEGER,
        UNSIGNED_SHORT,
        UINT16,
    ),
    (
        [R32UI, RG32UI, RGB32UI, RGBA32UI],
        INTEGER,
        UNSIGNED_INT,
        UINT32,
    ),
    ([R8I, RG8I, RGB8I, RGBA8I], INTEGER, BYTE, SINT8),
    ([R16I, RG16I, RGB16I, RGBA16I], INTEGER, SHORT, SINT16),
    ([R32I, RG32I, RGB32I, RGBA32I], INTEGER, INT, SINT32),
];

impl Format {
    pub fn of(internal: u32) -> Option<Self> {
        FAMILIES
            .iter()
            .find_map(|&(members, layouts, scalar, cuda)| {
                let index = members
                    .iter()
                    .position(|member| *member == internal && internal != NONE)?;
                Some(Self {
                    internal,
                    cuda,
                    channels: [1, 2, 4, 4][index],
                    layout: layouts[index],
                    scalar,
                })
            })
    }
}
