//! Converts texels on the host, where OpenGL ES transfers them only in another layout than CUDA's.

use crate::format::{ChannelType, TexelFormat};
use crate::opengl::format::{Channels, GlFormat};

/// The size of a texel that a shader has sampled: four channels of 32 bits.
pub(super) const WIDE_TEXEL_BYTES: usize = 16;

/// A layout of four channels in which GL gives an image's texels, with no loss.
#[derive(Clone, Copy)]
pub(super) struct WideTexels {
    pub wide: TexelFormat,
    narrow: TexelFormat,
    /// How many of the first channels GL has decoded from sRGB.
    decoded_channels: usize,
}

impl WideTexels {
    /// The layout that ES promises for `glReadPixels` of this format.
    pub fn read(format: GlFormat) -> Self {
        let narrow = format.texel();
        let channel = match narrow.channel() {
            ChannelType::I8 | ChannelType::I16 => ChannelType::I32,
            ChannelType::U8 | ChannelType::U16 if format.is_integer => ChannelType::U32,
            ChannelType::F16 => ChannelType::F32,
            other => other,
        };
        Self {
            wide: TexelFormat::new(channel, 4),
            narrow,
            decoded_channels: 0,
        }
    }

    /// The layout in which a shader sees this format.
    pub fn sampled(format: GlFormat) -> Self {
        let channel = if format.is_integer {
            ChannelType::U32
        } else {
            ChannelType::F32
        };
        let decoded_channels = match format.channels {
            _ if !format.is_srgb() => 0,
            Channels::LuminanceAlpha => 1,
            _ => 3,
        };
        Self {
            wide: TexelFormat::new(channel, 4),
            narrow: format.texel(),
            decoded_channels,
        }
    }

    /// Brings texels back to the image's own layout.
    pub fn narrow(self, wide: &[u8], narrow: &mut [u8]) {
        let channel = self.narrow.channel();
        if self.wide.channel() != ChannelType::F32 || channel == ChannelType::F32 {
            return truncate_texels(wide, self.wide, narrow, self.narrow);
        }
        let narrow_texels = narrow.chunks_mut(self.narrow.size_in_bytes());
        for (wide, narrow) in wide.chunks(WIDE_TEXEL_BYTES).zip(narrow_texels) {
            let channels = wide.chunks(4).zip(narrow.chunks_mut(channel.size()));
            for (index, (wide, narrow)) in channels.enumerate() {
                let mut value: f32 = bytemuck::pod_read_unaligned(wide);
                if index < self.decoded_channels {
                    value = encode_srgb(value);
                }
                let bits = match channel {
                    ChannelType::F16 => half_bits(value),
                    ChannelType::U16 => (value * 65535.0).round() as u16,
                    _ => (value * 255.0).round() as u16,
                };
                narrow.copy_from_slice(&bits.to_le_bytes()[..narrow.len()]);
            }
        }
    }
}

/// Copies texels into a smaller layout, by keeping the first channels of each texel and the first
/// bytes of each channel. Those are the low bytes, as CUDA's hosts are little-endian.
pub(super) fn truncate_texels(wide: &[u8], from: TexelFormat, narrow: &mut [u8], to: TexelFormat) {
    let wide_texels = wide.chunks(from.size_in_bytes());
    let narrow_texels = narrow.chunks_mut(to.size_in_bytes());
    for (wide_texel, narrow_texel) in wide_texels.zip(narrow_texels) {
        let wide_channels = wide_texel.chunks(from.channel().size());
        let narrow_channels = narrow_texel.chunks_mut(to.channel().size());
        for (wide, narrow) in wide_channels.zip(narrow_channels) {
            narrow.copy_from_slice(&wide[..narrow.len()]);
        }
    }
}

fn encode_srgb(linear: f32) -> f32 {
    if linear <= 0.003_130_8 {
        linear * 12.92
    } else {
        1.055 * linear.powf(1.0 / 2.4) - 0.055
    }
}

/// The bits of the half that `value` was widened from, so nothing needs rounding.
fn half_bits(value: f32) -> u16 {
    let sign = (value.to_bits() >> 16) as u16 & 0x8000;
    let magnitude = if value.is_nan() {
        0x7E00
    } else if value.is_infinite() {
        0x7C00
    } else {
        // The scale turns a float's exponent bias into a half's, also for subnormal halves.
        let scale = f32::from_bits((127 - 112) << 23);
        ((value.abs() * scale).to_bits() >> 13) as u16
    };
    sign | magnitude
}

#[cfg(all(test, feature = "half-2"))]
mod tests {
    use super::half_bits;
    use half::f16;

    #[test]
    fn every_half_comes_back_from_its_float() {
        for bits in 0..=u16::MAX {
            let half = f16::from_bits(bits);
            let back = f16::from_bits(half_bits(half.to_f32()));
            assert!(back.to_bits() == bits || back.is_nan() && half.is_nan());
        }
    }
}
