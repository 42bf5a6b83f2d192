//! The numbers of each element type, as bytes and as `f64`.

use bytemuck::pod_read_unaligned;
use fastrand::Rng;
use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    U8,
    U16,
    F16,
    Bf16,
    F32,
}

/// What the `f32` arithmetic of a conversion may be off by, as a part of white or of a larger value.
const ARITHMETIC_ERROR: f64 = 2e-6;

impl Number {
    pub const ALL: [Self; 5] = [Self::U8, Self::U16, Self::F16, Self::Bf16, Self::F32];

    pub fn size(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::F32 => 4,
            _ => 2,
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::U8 | Self::U16)
    }

    pub fn white(self) -> f64 {
        match self {
            Self::U8 => 255.0,
            Self::U16 => 65535.0,
            _ => 1.0,
        }
    }

    /// The number at `index`.
    pub fn read(self, bytes: &[u8], index: usize) -> f64 {
        let bytes = &bytes[index * self.size()..][..self.size()];
        match self {
            Self::U8 => bytes[0].into(),
            Self::U16 => pod_read_unaligned::<u16>(bytes).into(),
            Self::F16 => pod_read_unaligned::<f16>(bytes).into(),
            Self::Bf16 => pod_read_unaligned::<bf16>(bytes).into(),
            Self::F32 => pod_read_unaligned::<f32>(bytes).into(),
        }
    }

    /// The bytes of `len` numbers. Floats reach a little beyond 0 and 1, and a few are not finite.
    pub fn noise(self, rng: &mut Rng, len: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        for _ in 0..len {
            let value = match rng.u8(..) {
                0 => f32::NAN,
                1 => f32::INFINITY,
                2 => f32::NEG_INFINITY,
                _ => rng.f32() * 1.5 - 0.25,
            };
            match self {
                Self::U8 => bytes.push(rng.u8(..)),
                Self::U16 => bytes.extend(rng.u16(..).to_ne_bytes()),
                Self::F16 => bytes.extend(f16::from_f32(value).to_ne_bytes()),
                Self::Bf16 => bytes.extend(bf16::from_f32(value).to_ne_bytes()),
                Self::F32 => bytes.extend(value.to_ne_bytes()),
            }
        }
        bytes
    }

    /// Whether `stored` is `color`, rounded to the nearest number of this type.
    pub fn is_rounded(self, stored: f64, color: f64) -> bool {
        let slack = ARITHMETIC_ERROR * color.abs().max(1.0);
        let half_step = match self {
            Self::U8 | Self::U16 => {
                let clamped = if color.is_nan() {
                    0.0
                } else {
                    color.clamp(0.0, 1.0)
                };
                return (stored / self.white() - clamped).abs()
                    <= 0.5 / self.white() + ARITHMETIC_ERROR;
            }
            _ if !color.is_finite() => return stored == color || stored.is_nan() && color.is_nan(),
            Self::F16 => color.abs() / 2048.0,
            Self::Bf16 => color.abs() / 256.0,
            Self::F32 => 0.0,
        };
        (stored - color).abs() <= half_step + slack
    }
}

/// Numbers in the host's copy of some memory, of which a conversion reads or writes a rectangle.
#[derive(Clone)]
pub struct Grid {
    pub number: Number,
    pub bytes: Vec<u8>,
    /// The width, the height and the channels.
    pub size: [usize; 3],
    /// The index of the first number, and the steps along each axis.
    pub start: usize,
    pub strides: [isize; 3],
}

impl Grid {
    pub fn index(&self, position: [usize; 3]) -> usize {
        let offsets = (0..3).map(|axis| position[axis] as isize * self.strides[axis]);
        self.start.wrapping_add_signed(offsets.sum())
    }

    pub fn at(&self, position: [usize; 3]) -> f64 {
        self.number.read(&self.bytes, self.index(position))
    }

    pub fn positions(&self) -> impl Iterator<Item = [usize; 3]> + use<> {
        let [width, height, channels] = self.size;
        (0..width * height * channels)
            .map(move |at| [at / channels % width, at / channels / width, at % channels])
    }

    /// Fails unless `is_right` accepts each number of the rectangle in `after`, where it returns what
    /// it expected otherwise. All other bytes must be as they were.
    pub fn check(
        &self,
        mut after: Vec<u8>,
        is_right: impl Fn([usize; 3], f64) -> Result<(), f64>,
    ) -> support::Fallible {
        for position in self.positions() {
            let index = self.index(position);
            let stored = self.number.read(&after, index);
            is_right(position, stored)
                .map_err(|expected| format!("{position:?} is {stored}, for {expected}"))?;
            let bytes = index * self.number.size()..(index + 1) * self.number.size();
            after[bytes.clone()].copy_from_slice(&self.bytes[bytes]);
        }
        crate::harness::prelude::same_bits("the bytes around it", &after, &self.bytes)
    }

    /// Like [`check`](Self::check), for the colour that each position is to have.
    pub fn check_colors(
        &self,
        after: Vec<u8>,
        color: impl Fn([usize; 3]) -> f64,
    ) -> support::Fallible {
        self.check(after, |position, stored| {
            let color = color(position);
            self.number
                .is_rounded(stored, color)
                .then_some(())
                .ok_or(color)
        })
    }
}

/// Where a channel of the memory is in RGBA.
pub fn rgba_index(channel: usize, channels: usize, is_bgr: bool) -> usize {
    if is_bgr && channels > 1 && channel < 3 {
        2 - channel
    } else {
        channel
    }
}

/// The row of an image that belongs to row `y` of the other side.
pub fn row(y: usize, height: usize, flips: bool) -> usize {
    if flips { height - 1 - y } else { y }
}

/// A width and a height. Half of them allow the widest loads, and some need several blocks.
pub fn random_size(rng: &mut Rng) -> [usize; 2] {
    let width = if rng.bool() {
        4 * rng.usize(1..36)
    } else {
        rng.usize(1..24)
    };
    let height = if rng.u8(..4) == 0 {
        rng.usize(1..40)
    } else {
        rng.usize(1..6)
    };
    [width, height]
}
