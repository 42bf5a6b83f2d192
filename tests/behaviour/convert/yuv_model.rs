//! The video conversions in `f64`, from the formulas of ITU-T H.273.

use cuda_interop::convert::{YuvMatrix, YuvOptions, YuvRange};
use std::array::from_fn;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Nv12,
    P010,
    Yuv420,
    Yuv444,
}

/// All that decides what a frame's samples mean.
#[derive(Clone, Copy, Debug)]
pub struct Coding {
    pub format: Format,
    matrix: YuvMatrix,
    range: YuvRange,
}

impl Coding {
    /// All of them, in the order of `swscale.bin`.
    pub fn all() -> Vec<Self> {
        let mut all = Vec::new();
        for format in [Format::Nv12, Format::P010, Format::Yuv420, Format::Yuv444] {
            for matrix in [YuvMatrix::Bt601, YuvMatrix::Bt709, YuvMatrix::Bt2020] {
                let ranges = [YuvRange::Limited, YuvRange::Full];
                all.extend(ranges.map(|range| Self {
                    format,
                    matrix,
                    range,
                }));
            }
        }
        all
    }

    pub fn options(self) -> YuvOptions {
        YuvOptions::new(self.matrix, self.range)
    }

    pub fn chroma_size(self, size: [usize; 2]) -> [usize; 2] {
        size.map(|edge| {
            if self.format == Format::Yuv444 {
                edge
            } else {
                edge.div_ceil(2)
            }
        })
    }

    /// The number of samples for each one of 8 bits.
    pub fn step(self) -> f64 {
        if self.format == Format::P010 {
            4.0
        } else {
            1.0
        }
    }

    /// The sample in a stored number.
    pub fn sample(self, stored: f64) -> f64 {
        if self.format == Format::P010 {
            (stored / 64.0).floor()
        } else {
            stored
        }
    }

    /// The sample for 0, and what 1 adds to it, in a plane.
    fn scale(self, plane: usize) -> [f64; 2] {
        let step = self.step();
        match (self.range, plane) {
            (YuvRange::Limited, 0) => [16.0 * step, 219.0 * step],
            (YuvRange::Limited, _) => [128.0 * step, 224.0 * step],
            (_, 0) => [0.0, 256.0 * step - 1.0],
            _ => [128.0 * step, 256.0 * step - 1.0],
        }
    }

    fn red_and_blue(self) -> [f64; 2] {
        match self.matrix {
            YuvMatrix::Bt601 => [0.299, 0.114],
            YuvMatrix::Bt709 => [0.2126, 0.0722],
            _ => [0.2627, 0.0593],
        }
    }

    /// The RGBA colour of a pixel. `sample` gives that at a column and row of a plane.
    pub fn decode(
        self,
        size: [usize; 2],
        [x, y]: [usize; 2],
        sample: impl Fn([usize; 3]) -> f64,
    ) -> [f64; 4] {
        let [columns, rows] = self.chroma_size(size).map(|edge| edge as f64 - 1.0);
        let interpolated = |plane| {
            let column = (x as f64 / 2.0).min(columns);
            let row = ((y as f64 - 0.5) / 2.0).clamp(0.0, rows);
            let along = |row: f64| {
                let [left, right] = [column.floor(), column.ceil()]
                    .map(|it| sample([it as usize, row as usize, plane]));
                left + column.fract() * (right - left)
            };
            along(row.floor()) + row.fract() * (along(row.ceil()) - along(row.floor()))
        };
        let [luma, u, v] = from_fn(|plane| {
            let is_whole = plane == 0 || self.format == Format::Yuv444;
            let value = if is_whole {
                sample([x, y, plane])
            } else {
                interpolated(plane)
            };
            let [zero, span] = self.scale(plane);
            (value - zero) / span
        });
        let [kr, kb] = self.red_and_blue();
        let red = luma + 2.0 * (1.0 - kr) * v;
        let blue = luma + 2.0 * (1.0 - kb) * u;
        let green = (luma - kr * red - kb * blue) / (1.0 - kr - kb);
        [red, green, blue, 1.0].map(|it| it.clamp(0.0, 1.0))
    }

    /// The sample at a column and row of a plane, before rounding. `color` gives a pixel's RGB.
    pub fn encode(
        self,
        [width, height]: [usize; 2],
        [column, row, plane]: [usize; 3],
        color: impl Fn(usize, usize) -> [f64; 3],
    ) -> f64 {
        let [kr, kb] = self.red_and_blue();
        let at = |x: usize, y: usize| {
            let color = color(x.min(width - 1), y.min(height - 1));
            let [red, green, blue] =
                color.map(|it| if it.is_nan() { 0.0 } else { it.clamp(0.0, 1.0) });
            let luma = kr * red + (1.0 - kr - kb) * green + kb * blue;
            [
                luma,
                0.5 * (blue - luma) / (1.0 - kb),
                0.5 * (red - luma) / (1.0 - kr),
            ][plane]
        };
        let value = if plane == 0 || self.format == Format::Yuv444 {
            at(column, row)
        } else {
            let x = 2 * column;
            let along = |y| at(x.saturating_sub(1), y) + 2.0 * at(x, y) + at(x + 1, y);
            (along(2 * row) + along(2 * row + 1)) / 8.0
        };
        let [zero, span] = self.scale(plane);
        (zero + span * value).min(256.0 * self.step() - 1.0)
    }
}
