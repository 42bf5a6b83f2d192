//! The cases: the sets of buffers or textures that a frame fills and draws from.

/// The size of every texture.
pub const UHD: [usize; 2] = [3840, 2160];

/// The kind of GL object that a case uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A buffer of `u32`.
    Buffer,
    /// An RGBA8 texture of the size `UHD`. A texel is the four bytes of a `u32`, lowest first.
    Texture,
}

/// A number of equal GL objects, with `len` values each.
#[derive(Clone, Copy)]
pub struct Case {
    pub name: &'static str,
    pub kind: Kind,
    pub objects: usize,
    pub len: usize,
}

pub const CASES: &[Case] = &[
    Case {
        name: "1x1MiB",
        kind: Kind::Buffer,
        objects: 1,
        len: (1 << 20) / 4,
    },
    Case {
        name: "16x64KiB",
        kind: Kind::Buffer,
        objects: 16,
        len: (64 << 10) / 4,
    },
    Case {
        name: "1x4K",
        kind: Kind::Buffer,
        objects: 1,
        len: UHD[0] * UHD[1],
    },
    Case {
        name: "1x4K-texture",
        kind: Kind::Texture,
        objects: 1,
        len: UHD[0] * UHD[1],
    },
];
