//! The types that tensors and images are made of.

use bytemuck::Pod;

/// The type of a tensor's numbers: `u8`, `u16`, `half::f16`, `half::bf16` or `f32`.
#[diagnostic::on_unimplemented(
    message = "a tensor of `{Self}` cannot be converted",
    note = "use u8, u16, f16, bf16 or f32"
)]
pub trait Element: Pixel {}

/// The type of an image's pixels: `T`, `[T; 3]` or `[T; 4]`, for `T` an [`Element`].
#[diagnostic::on_unimplemented(
    message = "an image of `{Self}` cannot be converted",
    note = "use `T`, `[T; 3]` or `[T; 4]` of u8, u16, f16, bf16 or f32"
)]
pub trait Pixel: Pod + sealed::Channels {}

/// An [`Element`] as a value. The kernels have the same enum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ElementType {
    U8,
    U16,
    F16,
    Bf16,
    F32,
}

impl ElementType {
    pub fn size(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::U8 | Self::U16)
    }

    /// The number that stands for full intensity.
    pub fn white(self) -> f32 {
        match self {
            Self::U8 => 255.0,
            Self::U16 => 65535.0,
            Self::F16 | Self::Bf16 | Self::F32 => 1.0,
        }
    }
}

pub(super) mod sealed {
    /// What a pixel, or a sample of a video frame, is made of.
    pub trait Channels {
        const ELEMENT: super::ElementType;
        const COUNT: usize;
    }
}

macro_rules! elements {
    ($($type:ty => $element:ident),*) => {$(
        impl sealed::Channels for $type {
            const ELEMENT: ElementType = ElementType::$element;
            const COUNT: usize = 1;
        }

        impl<const N: usize> sealed::Channels for [$type; N] {
            const ELEMENT: ElementType = ElementType::$element;
            const COUNT: usize = N;
        }

        impl Element for $type {}
        impl Pixel for $type {}
        impl Pixel for [$type; 3] {}
        impl Pixel for [$type; 4] {}
    )*};
}
elements!(u8 => U8, u16 => U16, half::f16 => F16, half::bf16 => Bf16, f32 => F32);
