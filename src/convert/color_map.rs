//! Tables that give one channel its colours.

use crate::driver::Stream;
use crate::error::{Error, Result};
use crate::memory::{DeviceBuffer, DeviceView};

const PALETTE_LEN: usize = 256;
/// The most colours of a table, which gives one to each value of a `u16`.
const MAX_LEN: usize = 1 << 16;

/// A well-known colour map, as the crate [colorous](https://docs.rs/colorous) has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Palette {
    /// Purple, green, yellow. It is matplotlib's default.
    Viridis,
    /// Black, purple, pale yellow.
    Magma,
    /// Black, red, bright yellow.
    Inferno,
    /// Blue, pink, yellow.
    Plasma,
    /// Blue, grey, yellow. It looks the same with most kinds of colour blindness.
    Cividis,
    /// A rainbow, which shows small differences best.
    Turbo,
    /// Red, white, blue, for values on both sides of a centre.
    RedBlue,
}

/// A table of colours in device memory, for
/// [`with_color_map`](super::ToImageOptions::with_color_map). Make it once, and keep it.
///
/// The value 0 gets its first colour, and 1 its last. Those between are interpolated, and those
/// outside are clamped. The colours are written to the image as they are, and a [`Palette`]'s are sRGB.
#[derive(Debug)]
pub struct ColorMap {
    /// An allocation is aligned for the `float4` that the kernel reads.
    entries: DeviceBuffer<[f32; 4]>,
}

impl ColorMap {
    /// Uploads a table of RGBA colours. To colour the labels 0 to n - 1, give n colours and that
    /// [range](super::ToImageOptions::with_range).
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] unless there are 1 to 65,536 colours, and [`Error::Driver`] if the
    /// driver fails.
    pub fn new(stream: &Stream, colors: &[[u8; 4]]) -> Result<Self> {
        if !(1..=MAX_LEN).contains(&colors.len()) {
            return Err(Error::invalid(format!(
                "the colour map has {} colours. Give it 1 to {MAX_LEN}",
                colors.len()
            )));
        }
        let fractions = |color: &[u8; 4]| color.map(|channel| f32::from(channel) / 255.0);
        let entries = Vec::from_iter(colors.iter().map(fractions));
        Ok(Self {
            entries: DeviceBuffer::from_slice(stream, &entries)?,
        })
    }

    /// Uploads a well-known colour map.
    ///
    /// # Errors
    /// [`Error::Driver`] if the driver fails.
    pub fn from_palette(stream: &Stream, palette: Palette) -> Result<Self> {
        let gradient = match palette {
            Palette::Viridis => colorous::VIRIDIS,
            Palette::Magma => colorous::MAGMA,
            Palette::Inferno => colorous::INFERNO,
            Palette::Plasma => colorous::PLASMA,
            Palette::Cividis => colorous::CIVIDIS,
            Palette::Turbo => colorous::TURBO,
            Palette::RedBlue => colorous::RED_BLUE,
        };
        let colors: [_; PALETTE_LEN] = std::array::from_fn(|index| {
            let color = gradient.eval_rational(index, PALETTE_LEN);
            [color.r, color.g, color.b, u8::MAX]
        });
        Self::new(stream, &colors)
    }

    pub(super) fn entries(&self) -> DeviceView<'_, [f32; 4]> {
        self.entries.view()
    }
}
