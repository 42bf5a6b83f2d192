//! Random texels of every type, and the numbers that they stand for.

use crate::sampling_kernels::Reads;
use bytemuck::{cast_slice, pod_read_unaligned as read};
use cuda_interop::{ChannelType, Texel};
use fastrand::Rng;

/// Calls `$function::<T>($arguments)` for each texel type.
macro_rules! for_each_texel {
    ($function:ident $arguments:tt) => {
        for_each_texel!($function $arguments: u8, i8, u16, i16, u32, i32, f32);
        #[cfg(feature = "half-2")]
        for_each_texel!($function $arguments: half::f16);
    };
    ($function:ident $arguments:tt: $($channel:ty),*) => {$(
        $function::<$channel> $arguments;
        $function::<[$channel; 2]> $arguments;
        $function::<[$channel; 4]> $arguments;
    )*};
}
pub(crate) use for_each_texel;

/// Floats among them are normal numbers, which a texture returns unchanged.
pub fn random_texels<T: Texel>(rng: &mut Rng, count: usize) -> Vec<T> {
    let mut bytes = Vec::new();
    while bytes.len() < count * size_of::<T>() {
        match T::FORMAT.channel() {
            ChannelType::F32 => bytes.extend((rng.u32(..) & !(1 << 30) | 1 << 29).to_ne_bytes()),
            ChannelType::F16 => bytes.extend((rng.u16(..) & !(1 << 14) | 1 << 13).to_ne_bytes()),
            _ => bytes.push(rng.u8(..)),
        }
    }
    bytes.chunks(size_of::<T>()).map(read).collect()
}

/// What a kernel should read from some texels.
pub struct Values {
    pub reads: Reads,
    pub channels: usize,
    pub numbers: Vec<f64>,
    pub tolerance: f64,
}

impl Values {
    pub fn of<T: Texel>(texels: &[T]) -> Self {
        let (reads, decode): (_, fn(&[u8]) -> f64) = match T::FORMAT.channel() {
            ChannelType::U8 => (Reads::Unsigned, |bytes| read::<u8>(bytes).into()),
            ChannelType::U16 => (Reads::Unsigned, |bytes| read::<u16>(bytes).into()),
            ChannelType::U32 => (Reads::Unsigned, |bytes| read::<u32>(bytes).into()),
            ChannelType::I8 => (Reads::Signed, |bytes| read::<i8>(bytes).into()),
            ChannelType::I16 => (Reads::Signed, |bytes| read::<i16>(bytes).into()),
            ChannelType::I32 => (Reads::Signed, |bytes| read::<i32>(bytes).into()),
            ChannelType::F32 => (Reads::Float, |bytes| read::<f32>(bytes).into()),
            _ => (Reads::Float, |bytes| normal_half(read(bytes))),
        };
        let channels = T::FORMAT.channels();
        let numbers = cast_slice::<T, u8>(texels)
            .chunks(size_of::<T>() / channels)
            .map(decode)
            .collect();
        Self {
            reads,
            channels,
            numbers,
            tolerance: 0.0,
        }
    }

    /// As fractions of the type's largest value.
    pub fn normalized(self, largest: f64) -> Self {
        let numbers = self
            .numbers
            .iter()
            .map(|number| (number / largest).max(-1.0))
            .collect();
        Self {
            reads: Reads::Float,
            numbers,
            tolerance: 1e-4,
            ..self
        }
    }

    pub fn compare(&self, seen: &[[f64; 4]]) -> Result<(), String> {
        assert_eq!(seen.len() * self.channels, self.numbers.len());
        for (index, (seen, expected)) in seen
            .iter()
            .zip(self.numbers.chunks(self.channels))
            .enumerate()
        {
            if !seen
                .iter()
                .zip(expected)
                .all(|(seen, expected)| (seen - expected).abs() <= self.tolerance)
            {
                return Err(format!(
                    "point {index} reads {:?}, not {expected:?}",
                    &seen[..self.channels]
                ));
            }
        }
        Ok(())
    }
}

fn normal_half(bits: u16) -> f64 {
    let magnitude =
        f64::from(1024 + (bits & 1023)) * f64::from(1u32 << (bits >> 10 & 31)) / f64::from(1 << 25);
    if bits >> 15 == 0 {
        magnitude
    } else {
        -magnitude
    }
}
