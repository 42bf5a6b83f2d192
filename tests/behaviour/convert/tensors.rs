//! Random tensors, images and options against a model.

use super::canvas::{Canvas, TestPixel};
use super::number::{Grid, random_size, rgba_index, row};
use super::strided::Strided;
use crate::harness::prelude::*;
use cuda_interop::convert::*;
use fastrand::Rng;
use half::{bf16, f16};
use std::array::from_fn;

tests! {
    [Gpu]
        tensors_become_images,
        images_become_tensors,
        rgba8_becomes_tensors;
}

fn tensors_become_images() -> Fallible {
    each_pixel!(
        to_image,
        120,
        [
            [u8; 4], [u16; 4], [f16; 4], [f32; 4], [u8; 3], [bf16; 3], [f32; 3], u8, u16, f32
        ]
    )
}

fn images_become_tensors() -> Fallible {
    each_pixel!(
        to_tensor,
        120,
        [
            [u8; 4], [u16; 4], [f16; 4], [f32; 4], [u8; 3], [bf16; 3], [f32; 3], u8, u16, f32
        ]
    )
}

/// Some layouts of this pixel have a kernel of their own, so it gets more cases.
fn rgba8_becomes_tensors() -> Fallible {
    each_pixel!(to_tensor, 1500, [[u8; 4]])
}

/// A pixel's stored numbers as RGBA. A grey has three equal colours, and a missing alpha is white.
fn rgba(grid: &Grid, x: usize, y: usize, is_bgr: bool) -> [f64; 4] {
    let channels = grid.size[2];
    from_fn(|channel| match channel {
        3 if channels < 4 => grid.number.white(),
        _ if channels == 1 => grid.at([x, y, 0]),
        _ => grid.at([x, y, rgba_index(channel, channels, is_bgr)]),
    })
}

/// Two options with a number for each channel of a tensor, of which the first `len` are given.
#[derive(Debug)]
struct Pair {
    len: usize,
    first: [f32; 4],
    second: [f32; 4],
}

impl Pair {
    fn new(rng: &mut Rng, channels: usize, first: [f32; 2], second: [f32; 2]) -> Self {
        let len = [1, 3, 4][rng.usize(..3)].min(channels);
        let mut numbers = |[low, high]: [f32; 2]| from_fn(|_| low + (high - low) * rng.f32());
        Self {
            len,
            first: numbers(first),
            second: numbers(second),
        }
    }

    /// The numbers for a channel of the tensor, unless it is an alpha that has none.
    fn of(&self, channel: usize) -> Option<[f64; 2]> {
        let index = if self.len == 1 && channel < 3 {
            0
        } else {
            channel
        };
        (index < self.len).then(|| [self.first[index].into(), self.second[index].into()])
    }
}

/// Calls a method that takes the two arrays of a pair.
macro_rules! with_pair {
    ($options:ident.$method:ident, $pair:expr) => {{
        let Pair { len, first, second } = *$pair;
        match len {
            1 => $options.$method([first[0]], [second[0]]),
            3 => $options.$method::<3>(from_fn(|it| first[it]), from_fn(|it| second[it])),
            _ => $options.$method(first, second),
        }
    }};
}

#[derive(Debug)]
enum Scaling {
    OfType,
    Linear(Pair),
    Range([f64; 2]),
    Auto([f64; 2]),
}

/// The options of `tensor_to_image`, and what they mean.
#[derive(Debug)]
struct Showing {
    scaling: Scaling,
    encodes_srgb: bool,
    colors: Option<Vec<[u8; 4]>>,
    non_finite_color: Option<[f32; 4]>,
    flips: bool,
    is_bgra: bool,
}

impl Showing {
    fn new(rng: &mut Rng, tensor: &Grid, image_channels: usize) -> Self {
        let channels = tensor.size[2];
        let white = tensor.number.white() as f32;
        let scaling = match rng.u8(..4) {
            0 => Scaling::OfType,
            1 => Scaling::Linear(Pair::new(
                rng,
                channels,
                [-1.0 / white, 2.0 / white],
                [-0.5, 0.5],
            )),
            2 => {
                let mut ends = [0.3 * rng.f32(), 1.0 - 0.3 * rng.f32()];
                rng.shuffle(&mut ends);
                Scaling::Range(ends.map(|end| (end * white).into()))
            }
            _ => {
                let colors = tensor.positions().filter(|[_, _, channel]| *channel < 3);
                let finite = colors.map(|it| tensor.at(it)).filter(|it| it.is_finite());
                Scaling::Auto(finite.fold([f64::MAX, f64::MIN], |[low, high], it| {
                    [low.min(it), high.max(it)]
                }))
            }
        };
        let has_map = channels == 1 && image_channels > 1 && rng.bool();
        let len = rng.usize(1..6);
        Self {
            scaling,
            encodes_srgb: rng.u8(..3) == 0,
            colors: has_map.then(|| (0..len).map(|_| rng.u32(..).to_ne_bytes()).collect()),
            non_finite_color: rng.bool().then(|| from_fn(|_| rng.f32())),
            flips: rng.bool(),
            is_bgra: rng.bool(),
        }
    }

    fn options<'a>(&self, map: Option<&'a ColorMap>) -> ToImageOptions<'a> {
        let mut options = ToImageOptions::new();
        options = match &self.scaling {
            Scaling::OfType => options,
            Scaling::Linear(pair) => with_pair!(options.with_scale_and_bias, pair),
            Scaling::Range([black, white]) => options.with_range(*black as f32, *white as f32),
            Scaling::Auto(_) => options.with_auto_range(),
        };
        if self.encodes_srgb {
            options = options.with_srgb_encoding();
        }
        if let Some(map) = map {
            options = options.with_color_map(map);
        }
        if let Some(color) = self.non_finite_color {
            options = options.with_non_finite_color(color);
        }
        if self.flips {
            options = options.with_flip();
        }
        if self.is_bgra {
            options.with_bgra()
        } else {
            options
        }
    }

    fn color(&self, tensor: &Strided, x: usize, y: usize) -> [f64; 4] {
        let numbers = rgba(&tensor.grid, x, y, tensor.is_bgr);
        if !numbers.iter().all(|it| it.is_finite()) {
            return self
                .non_finite_color
                .unwrap_or([1.0, 0.0, 1.0, 1.0])
                .map(f64::from);
        }
        let color: [f64; 4] = from_fn(|channel| {
            let number = numbers[channel];
            let plain = number / tensor.grid.number.white();
            let scaled = match &self.scaling {
                Scaling::Linear(pair) => pair
                    .of(rgba_index(channel, tensor.grid.size[2], tensor.is_bgr))
                    .map_or(plain, |[scale, bias]| number * scale + bias),
                Scaling::Range([black, white]) | Scaling::Auto([black, white]) if channel < 3 => {
                    if black == white {
                        0.0
                    } else {
                        (number - black) / (white - black)
                    }
                }
                _ => plain,
            };
            match scaled {
                _ if !self.encodes_srgb || channel == 3 => scaled,
                ..=0.0031308 => 12.92 * scaled,
                _ => 1.055 * scaled.powf(1.0 / 2.4) - 0.055,
            }
        });
        let Some(colors) = &self.colors else {
            return color;
        };
        let position = color[0].clamp(0.0, 1.0) * (colors.len() - 1) as f64;
        let [low, high] =
            [position.floor(), position.ceil()].map(|it| colors[it as usize].map(f64::from));
        from_fn(|channel| {
            (low[channel] + position.fract() * (high[channel] - low[channel])) / 255.0
        })
    }

    fn check(&self, tensor: &Strided, image: &Grid, after: Vec<u8>) -> Fallible {
        let [_, height, channels] = image.size;
        let checked = image.check_colors(after, |[x, y, channel]| {
            self.color(tensor, x, row(y, height, self.flips))
                [rgba_index(channel, channels, self.is_bgra)]
        });
        checked.map_err(|error| format!("{error}; {:?}, {self:?}", tensor.tensor()).into())
    }
}

fn to_image<P: TestPixel + Pixel>(stream: &Stream, rng: &mut Rng) -> Fallible {
    let size = random_size(rng);
    let channels = [1, 3, 4][rng.usize(..if P::CHANNELS == 1 { 1 } else { 3 })];
    let tensor = Strided::new(stream, rng, size, channels)?;
    let mut image = Canvas::<P>::new(stream, rng, size)?;
    let showing = Showing::new(rng, &tensor.grid, P::CHANNELS);
    let map = showing
        .colors
        .as_ref()
        .map(|it| ColorMap::new(stream, it))
        .transpose()?;
    let options = showing.options(map.as_ref());
    tensor_to_image::<P>(stream, tensor.tensor()?, &mut *image.target()?, &options)?;
    showing.check(&tensor, &image.grid, image.bytes(stream)?)
}

/// The options of `image_to_tensor`, and what they mean.
#[derive(Debug)]
struct Reading {
    normalization: Option<Pair>,
    /// The near and the far plane.
    planes: Option<[f32; 2]>,
    flips: bool,
    is_bgra: bool,
}

impl Reading {
    fn new(rng: &mut Rng, image: &Grid, channels: usize) -> Self {
        // A float of the noise may lie outside 0 to 1, which no depth does.
        let is_depth = image.size[2] == 1 && !image.number.is_float() && rng.bool();
        Self {
            normalization: rng
                .bool()
                .then(|| Pair::new(rng, channels, [0.0, 0.6], [0.2, 2.0])),
            planes: is_depth.then(|| [0.1 + 0.2 * rng.f32(), 1.0 + 50.0 * rng.f32()]),
            flips: rng.bool(),
            is_bgra: rng.bool(),
        }
    }

    fn options(&self) -> ToTensorOptions {
        let mut options = ToTensorOptions::new();
        if let Some(pair) = &self.normalization {
            options = with_pair!(options.with_normalization, pair);
        }
        if let Some([near, far]) = self.planes {
            options = options.with_linear_depth(near, far);
        }
        if self.flips {
            options = options.with_flip();
        }
        if self.is_bgra {
            options.with_bgra()
        } else {
            options
        }
    }

    fn check(&self, stream: &Stream, image: &Grid, tensor: &Strided) -> Fallible {
        let [_, height, channels] = tensor.grid.size;
        let checked = tensor
            .grid
            .check_colors(tensor.bytes(stream)?, |[x, y, channel]| {
                let stored = rgba(image, x, row(y, height, self.flips), self.is_bgra);
                let color @ [red, green, blue, _] = stored.map(|it| it / image.number.white());
                let value = match self.planes.map(|it| it.map(f64::from)) {
                    // This undoes OpenGL's projection matrix.
                    Some([near, far]) if channel < 3 => {
                        2.0 * near * far / (far + near - (2.0 * red - 1.0) * (far - near))
                    }
                    _ if channels == 1 && image.size[2] > 1 => {
                        0.299 * red + 0.587 * green + 0.114 * blue
                    }
                    _ => color[rgba_index(channel, channels, tensor.is_bgr)],
                };
                let numbers = self
                    .normalization
                    .as_ref()
                    .and_then(|pair| pair.of(channel));
                numbers.map_or(value, |[mean, deviation]| (value - mean) / deviation)
            });
        checked.map_err(|error| format!("{error}; {:?}, {self:?}", tensor.tensor()).into())
    }
}

fn to_tensor<P: TestPixel + Pixel>(stream: &Stream, rng: &mut Rng) -> Fallible {
    let size = random_size(rng);
    let channels = [1, 3, 4][rng.usize(..3)];
    let mut tensor = Strided::new(stream, rng, size, channels)?;
    let image = Canvas::<P>::new(stream, rng, size)?;
    let reading = Reading::new(rng, &image.grid, channels);
    image_to_tensor(
        stream,
        &*image.source()?,
        tensor.tensor_mut()?,
        &reading.options(),
    )?;
    reading.check(stream, &image.grid, &tensor)
}
