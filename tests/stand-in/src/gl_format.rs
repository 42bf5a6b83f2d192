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

/// Four internal formats, their layouts, GL's type and CUDA's.
type Family = ([u32; 4], [u32; 4], u32, u32);

/// The families of one to four channels.
const FAMILIES: &[Family] = &[
    ([RED, RG, RGB, RGBA], PLAIN, UNSIGNED_BYTE, UINT8),
    ([R8, RG8, RGB8, RGBA8], PLAIN, UNSIGNED_BYTE, UINT8),
    (
        [NONE, NONE, SRGB8, SRGB8_ALPHA8],
        PLAIN,
        UNSIGNED_BYTE,
        UINT8,
    ),
    ([NONE, NONE, 3, 4], PLAIN, UNSIGNED_BYTE, UINT8),
    ([NONE, NONE, NONE, RGBA2], PLAIN, UNSIGNED_BYTE, UINT8),
    ([NONE, NONE, NONE, RGBA4], PLAIN, UNSIGNED_BYTE, UINT8),
    ([NONE, NONE, RGB12, RGBA12], PLAIN, UNSIGNED_SHORT, UINT16),
    (
        [STENCIL_INDEX8, NONE, NONE, NONE],
        [STENCIL_INDEX; 4],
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

const LEGACY_PLAIN: [u32; 4] = [0x1906, RED, RED, 0x190A];
const LEGACY_INTEGER: [u32; 4] = [0x8D97, RED_INTEGER, RED_INTEGER, 0x8D9D];

/// Four formats that GL numbers in a row.
const fn row(first: u32) -> [u32; 4] {
    [first, first + 1, first + 2, first + 3]
}

/// The same for the compatibility profile's alpha, intensity, luminance and luminance-alpha
/// formats, which the `gl` crate has no names for.
const LEGACY_FAMILIES: &[Family] = &[
    // Unsized, then by a number of channels, and then in sRGB.
    (
        [0x1906, 0x8049, 0x1909, 0x190A],
        LEGACY_PLAIN,
        UNSIGNED_BYTE,
        UINT8,
    ),
    ([NONE, NONE, 1, 2], LEGACY_PLAIN, UNSIGNED_BYTE, UINT8),
    (
        [NONE, NONE, 0x8C46, 0x8C44],
        LEGACY_PLAIN,
        UNSIGNED_BYTE,
        UINT8,
    ),
    (
        [NONE, NONE, 0x8C47, 0x8C45],
        LEGACY_PLAIN,
        UNSIGNED_BYTE,
        UINT8,
    ),
    // Of 4, 8, 12 and 16 bits, and then of mixed sizes.
    (
        [0x803B, 0x804A, 0x803F, 0x8043],
        LEGACY_PLAIN,
        UNSIGNED_BYTE,
        UINT8,
    ),
    (
        [0x803C, 0x804B, 0x8040, 0x8045],
        LEGACY_PLAIN,
        UNSIGNED_BYTE,
        UINT8,
    ),
    (
        [0x803D, 0x804C, 0x8041, 0x8047],
        LEGACY_PLAIN,
        UNSIGNED_SHORT,
        UINT16,
    ),
    (
        [0x803E, 0x804D, 0x8042, 0x8048],
        LEGACY_PLAIN,
        UNSIGNED_SHORT,
        UINT16,
    ),
    (
        [NONE, NONE, NONE, 0x8044],
        LEGACY_PLAIN,
        UNSIGNED_BYTE,
        UINT8,
    ),
    (
        [NONE, NONE, NONE, 0x8046],
        LEGACY_PLAIN,
        UNSIGNED_BYTE,
        UINT8,
    ),
    (row(0x8816), LEGACY_PLAIN, FLOAT, FLOAT32),
    (row(0x881C), LEGACY_PLAIN, HALF_FLOAT, HALF),
    (row(0x8D72), LEGACY_INTEGER, UNSIGNED_INT, UINT32),
    (row(0x8D78), LEGACY_INTEGER, UNSIGNED_SHORT, UINT16),
    (row(0x8D7E), LEGACY_INTEGER, UNSIGNED_BYTE, UINT8),
    (row(0x8D84), LEGACY_INTEGER, INT, SINT32),
    (row(0x8D8A), LEGACY_INTEGER, SHORT, SINT16),
    (row(0x8D90), LEGACY_INTEGER, BYTE, SINT8),
];

impl Format {
    pub fn of(internal: u32) -> Option<Self> {
        Self::among(FAMILIES, [1, 2, 4, 4], internal)
            .or_else(|| Self::among(LEGACY_FAMILIES, [1, 1, 1, 2], internal))
    }

    /// Looks in `families`, whose members have these numbers of channels in CUDA.
    fn among(families: &[Family], channels: [u32; 4], internal: u32) -> Option<Self> {
        families
            .iter()
            .find_map(|&(members, layouts, scalar, cuda)| {
                let index = members
                    .iter()
                    .position(|member| *member == internal && internal != NONE)?;
                Some(Self {
                    internal,
                    cuda,
                    channels: channels[index],
                    layout: layouts[index],
                    scalar,
                })
            })
    }
}
