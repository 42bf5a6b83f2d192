//! The layout of a texel as CUDA sees it, and the Rust types that have such a layout.

use bytemuck::Pod;
use std::fmt;

/// The type of one channel of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "CUarray_format")]
pub enum ChannelType {
    /// `u8`, also for normalised and sRGB formats.
    U8,
    /// `i8`.
    I8,
    /// `u16`, also for normalised formats.
    U16,
    /// `i16`.
    I16,
    /// `u32`.
    U32,
    /// `i32`.
    I32,
    /// `half::f16`, with the feature `half-2`.
    F16,
    /// `f32`.
    F32,
}

impl ChannelType {
    /// The bytes of one channel.
    pub(crate) const fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
        }
    }

    /// The name of the Rust type, for messages.
    const fn rust_name(self) -> &'static str {
        match self {
            Self::U8 => "u8",
            Self::I8 => "i8",
            Self::U16 => "u16",
            Self::I16 => "i16",
            Self::U32 => "u32",
            Self::I32 => "i32",
            Self::F16 => "f16",
            Self::F32 => "f32",
        }
    }

    pub(crate) const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32)
    }
}

/// The layout of a texel. It displays as the Rust type, such as `[u8; 4]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TexelFormat {
    channel: ChannelType,
    channels: usize,
}

impl TexelFormat {
    pub(crate) const fn new(channel: ChannelType, channels: usize) -> Self {
        Self { channel, channels }
    }

    /// The type of each channel.
    pub const fn channel(self) -> ChannelType {
        self.channel
    }

    /// The number of channels: 1, 2 or 4.
    pub const fn channels(self) -> usize {
        self.channels
    }

    /// The bytes of one texel.
    pub const fn size_in_bytes(self) -> usize {
        self.channel.size() * self.channels
    }
}

impl fmt::Display for TexelFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.channel.rust_name(), self.channels) {
            (name, 1) => f.write_str(name),
            (name, channels) => write!(f, "[{name}; {channels}]"),
        }
    }
}

/// A type that arrays and textures can hold: `T`, `[T; 2]` or `[T; 4]`, for `T` one of the
/// [`ChannelType`]s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a texel: CUDA has 1, 2 or 4 channels, never three",
    note = "use `T`, `[T; 2]` or `[T; 4]` of u8, i8, u16, i16, u32, i32, f32 or (feature \
            `half-2`) f16; an RGB image has four channels in CUDA"
)]
pub trait Texel: Pod + Send + Sync + sealed::Sealed {
    /// Its layout.
    const FORMAT: TexelFormat;
}

mod sealed {
    pub trait Sealed {}
}

/// Makes each type a texel, by itself and in arrays of two and four.
macro_rules! texels {
    ($($type:ty => $channel:ident),*) => {$(
        texels!(@one $type, $channel, 1);
        texels!(@one [$type; 2], $channel, 2);
        texels!(@one [$type; 4], $channel, 4);
    )*};
    (@one $type:ty, $channel:ident, $channels:literal) => {
        impl sealed::Sealed for $type {}

        impl Texel for $type {
            const FORMAT: TexelFormat = TexelFormat::new(ChannelType::$channel, $channels);
        }
    };
}
texels!(u8 => U8, i8 => I8, u16 => U16, i16 => I16, u32 => U32, i32 => I32, f32 => F32);
#[cfg(feature = "half-2")]
texels!(half::f16 => F16);
