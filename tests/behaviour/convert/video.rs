//! Video frames against a model, and against FFmpeg's swscale.

use super::canvas::{Canvas, TestPixel};
use super::number::{Grid, Number, random_size, rgba_index, row};
use super::yuv_model::{Coding, Format};
use crate::harness::prelude::*;
use cuda_interop::convert::*;
use fastrand::Rng;
use half::f16;
use std::array::from_fn;

tests! {
    []
        the_model_agrees_with_swscale;
    [Gpu]
        frames_become_images,
        images_become_frames,
        the_conversions_agree_with_swscale,
        planes_may_start_at_odd_addresses;
}

/// The planes of a frame of noise, each in any kind of memory.
enum Planes {
    Nv12(Canvas<u8>, Canvas<[u8; 2]>),
    P010(Canvas<u16>, Canvas<[u16; 2]>),
    Three(Box<[Canvas<u8>; 3]>),
}

impl Planes {
    fn new(stream: &Stream, rng: &mut Rng, coding: Coding, size: [usize; 2]) -> Result<Self> {
        let half = coding.chroma_size(size);
        Ok(match coding.format {
            Format::Nv12 => Self::Nv12(
                Canvas::new(stream, rng, size)?,
                Canvas::new(stream, rng, half)?,
            ),
            Format::P010 => Self::P010(
                Canvas::new(stream, rng, size)?,
                Canvas::new(stream, rng, half)?,
            ),
            _ => {
                let [y, u, v] = [size, half, half].map(|size| Canvas::new(stream, rng, size));
                Self::Three(Box::new([y?, u?, v?]))
            }
        })
    }

    fn read(&self, coding: Coding, body: &mut dyn FnMut(YuvFrame<'_>) -> Result<()>) -> Result<()> {
        match self {
            Self::Nv12(y, uv) => body(YuvFrame::nv12(&*y.source()?, &*uv.source()?)?),
            Self::P010(y, uv) => body(YuvFrame::p010(&*y.source()?, &*uv.source()?)?),
            Self::Three(planes) => {
                let [y, u, v] = planes.each_ref().map(Canvas::source);
                match coding.format {
                    Format::Yuv420 => body(YuvFrame::yuv420(&*y?, &*u?, &*v?)?),
                    _ => body(YuvFrame::yuv444(&*y?, &*u?, &*v?)?),
                }
            }
        }
    }

    fn write(
        &mut self,
        coding: Coding,
        body: &dyn Fn(YuvFrameMut<'_>) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Nv12(y, uv) => body(YuvFrameMut::nv12(&mut *y.target()?, &mut *uv.target()?)?),
            Self::P010(y, uv) => body(YuvFrameMut::p010(&mut *y.target()?, &mut *uv.target()?)?),
            Self::Three(planes) => {
                let [y, u, v] = planes.each_mut().map(Canvas::target);
                match coding.format {
                    Format::Yuv420 => body(YuvFrameMut::yuv420(&mut *y?, &mut *u?, &mut *v?)?),
                    _ => body(YuvFrameMut::yuv444(&mut *y?, &mut *u?, &mut *v?)?),
                }
            }
        }
    }

    /// What each piece of memory held at first, and what it holds now.
    fn contents(&self, stream: &Stream) -> Result<Vec<(&Grid, Vec<u8>)>> {
        match self {
            Self::Nv12(y, uv) => Ok(vec![
                (&y.grid, y.bytes(stream)?),
                (&uv.grid, uv.bytes(stream)?),
            ]),
            Self::P010(y, uv) => Ok(vec![
                (&y.grid, y.bytes(stream)?),
                (&uv.grid, uv.bytes(stream)?),
            ]),
            Self::Three(planes) => planes
                .iter()
                .map(|it| Ok((&it.grid, it.bytes(stream)?)))
                .collect(),
        }
    }
}

/// The sample at a column and row of Y, U or V, in two or three pieces of memory.
fn sample(coding: Coding, grids: &[&Grid], [x, y, plane]: [usize; 3]) -> f64 {
    let piece = plane.min(grids.len() - 1);
    coding.sample(grids[piece].at([x, y, plane - piece]))
}

/// A random coding, size and arrangement of the image.
#[derive(Debug)]
struct Case {
    coding: Coding,
    size: [usize; 2],
    flips: bool,
    is_bgra: bool,
}

impl Case {
    fn new(rng: &mut Rng) -> Self {
        Self {
            coding: rng.choice(Coding::all()).unwrap(),
            size: random_size(rng),
            flips: rng.bool(),
            is_bgra: rng.bool(),
        }
    }

    fn options(&self) -> YuvOptions {
        let options = self.coding.options();
        let options = if self.flips {
            options.with_flip()
        } else {
            options
        };
        if self.is_bgra {
            options.with_bgra()
        } else {
            options
        }
    }

    fn check_image(
        &self,
        stream: &Stream,
        planes: &Planes,
        image: &Grid,
        after: Vec<u8>,
    ) -> Fallible {
        let grids = Vec::from_iter(planes.contents(stream)?.into_iter().map(|(grid, _)| grid));
        let checked = image.check_colors(after, |[x, y, channel]| {
            let pixel = [x, row(y, self.size[1], self.flips)];
            let color = self
                .coding
                .decode(self.size, pixel, |at| sample(self.coding, &grids, at));
            color[rgba_index(channel, 4, self.is_bgra)]
        });
        checked.map_err(|error| format!("{error}; {self:?}").into())
    }

    fn check_frame(&self, stream: &Stream, image: &Grid, planes: &Planes) -> Fallible {
        let channels = image.size[2];
        let color = |x, y| {
            from_fn(|channel| {
                let channel = rgba_index(channel, channels, self.is_bgra).min(channels - 1);
                image.at([x, row(y, self.size[1], self.flips), channel]) / image.number.white()
            })
        };
        let shift = if self.coding.format == Format::P010 {
            64.0
        } else {
            1.0
        };
        for (piece, (grid, after)) in planes.contents(stream)?.into_iter().enumerate() {
            let checked = grid.check(after, |[x, y, channel], stored| {
                let expected = self
                    .coding
                    .encode(self.size, [x, y, piece + channel], color);
                let is_right = stored % shift == 0.0 && (stored / shift - expected).abs() < 0.501;
                is_right.then_some(()).ok_or(expected)
            });
            checked.map_err(|error| format!("plane {piece}: {error}; {self:?}"))?;
        }
        Ok(())
    }
}

fn frames_become_images() -> Fallible {
    fn case<P: TestPixel + Pixel>(stream: &Stream, rng: &mut Rng) -> Fallible {
        let case = Case::new(rng);
        let planes = Planes::new(stream, rng, case.coding, case.size)?;
        let mut image = Canvas::<P>::new(stream, rng, case.size)?;
        planes.read(case.coding, &mut |frame| {
            yuv_to_image::<P>(stream, frame, &mut *image.target()?, &case.options())
        })?;
        case.check_image(stream, &planes, &image.grid, image.bytes(stream)?)
    }
    // Some layouts of RGBA8 have a kernel of their own, so it gets more cases.
    each_pixel!(case, 800, [[u8; 4]])?;
    each_pixel!(case, 120, [[u16; 4], [f16; 4], [f32; 4], [u8; 3]])
}

fn images_become_frames() -> Fallible {
    fn case<P: TestPixel + Pixel>(stream: &Stream, rng: &mut Rng) -> Fallible {
        let case = Case::new(rng);
        let mut planes = Planes::new(stream, rng, case.coding, case.size)?;
        let image = Canvas::<P>::new(stream, rng, case.size)?;
        planes.write(case.coding, &|frame| {
            image_to_yuv(stream, &*image.source()?, frame, &case.options())
        })?;
        case.check_frame(stream, &image.grid, &planes)
    }
    each_pixel!(
        case,
        120,
        [[u8; 4], [u16; 4], [f16; 4], [f32; 4], [u8; 3], u8]
    )
}

/// One buffer holds a frame of 3 x 3, so that its pairs of U and V are not aligned.
fn planes_may_start_at_odd_addresses() -> Fallible {
    let stream = stream()?;
    let options = YuvOptions::new(YuvMatrix::Bt709, YuvRange::Limited);
    let mut memory = DeviceBuffer::<u8>::zeroed(&stream, 9 + 8)?;
    let (y, uv) = memory.view_mut().split_at(0, 9)?;
    let (mut y, mut uv) = (y.reshape([3, 3])?, uv.cast()?);
    let mut image = [[255u8, 0, 0, 255]; 9];
    image_to_yuv(
        &stream,
        image,
        YuvFrameMut::nv12(&mut y, &mut uv)?,
        &options,
    )?;
    assert_eq!(y.to_vec(&stream)?, [63; 9]);
    assert_eq!(uv.to_vec(&stream)?, [[102, 240]; 4]);
    yuv_to_image(
        &stream,
        YuvFrame::nv12(&y, &uv)?,
        &mut image,
        &options.with_bgra(),
    )?;
    assert_eq!(image, [[0, 1, 255, 255]; 9]);
    Ok(())
}

/// What `scripts/build-video-reference` has recorded.
const REFERENCE: &[u8] = include_bytes!("swscale.bin");
const SIZE: [usize; 2] = [24, 12];
/// How far swscale may be off, in steps of 8 bits. Its arithmetic is in integers, and it filters
/// chroma over more rows.
const TOLERANCE: f64 = 2.0;

fn take_grid(
    bytes: &mut &[u8],
    number: Number,
    [width, height]: [usize; 2],
    channels: usize,
) -> Grid {
    let len = width * height * channels * number.size();
    Grid {
        number,
        bytes: bytes
            .split_off(..len)
            .expect("the reference is too short")
            .to_vec(),
        size: [width, height, channels],
        start: 0,
        strides: [channels, width * channels, 1].map(|it| it as isize),
    }
}

/// Gives `check` the picture, swscale's frame of it, and swscale's picture of that, in each coding.
fn each_reference(check: impl Fn(Coding, &Grid, &[Grid], &Grid) -> Fallible) -> Fallible {
    let mut rest = REFERENCE;
    let picture = take_grid(&mut rest, Number::U8, SIZE, 3);
    let mut table = Table::default();
    for coding in Coding::all() {
        let (number, chroma): (_, &[usize]) = match coding.format {
            Format::Nv12 => (Number::U8, &[2]),
            Format::P010 => (Number::U16, &[2]),
            _ => (Number::U8, &[1, 1]),
        };
        let mut frame = vec![take_grid(&mut rest, number, SIZE, 1)];
        frame.extend(
            chroma
                .iter()
                .map(|&channels| take_grid(&mut rest, number, coding.chroma_size(SIZE), channels)),
        );
        let decoded = take_grid(&mut rest, Number::U8, SIZE, 3);
        table.case(
            format!("{coding:?}"),
            check(coding, &picture, &frame, &decoded),
        );
    }
    assert!(rest.is_empty());
    table.finish()
}

/// Fails unless `ours` is near each number of swscale's, which has `step` for each step of 8 bits.
fn compare(theirs: &Grid, step: f64, ours: impl Fn([usize; 3]) -> f64) -> Fallible {
    theirs.check(theirs.bytes.clone(), |position, stored| {
        let ours = ours(position);
        ((stored - ours).abs() <= TOLERANCE * step)
            .then_some(())
            .ok_or(ours)
    })
}

fn step_of(plane: &Grid) -> f64 {
    (plane.number.white() + 1.0) / 256.0
}

fn the_model_agrees_with_swscale() -> Fallible {
    each_reference(|coding, picture, frame, decoded| {
        let color = |x, y| from_fn(|channel| picture.at([x, y, channel]) / 255.0);
        for (piece, plane) in frame.iter().enumerate() {
            let scale = step_of(plane) / coding.step();
            compare(plane, step_of(plane), |[x, y, channel]| {
                scale * coding.encode(SIZE, [x, y, piece + channel], color)
            })?;
        }
        let grids = Vec::from_iter(frame);
        compare(decoded, 1.0, |[x, y, channel]| {
            255.0 * coding.decode(SIZE, [x, y], |at| sample(coding, &grids, at))[channel]
        })
    })
}

/// Evaluates `$body` with the frame `$name` over the views of bytes `$planes`.
macro_rules! with_frame {
    ($name:ident, $coding:expr, $planes:expr, |$frame:ident| $body:expr $(, $mutable:tt)?) => {{
        let mut planes = $planes;
        let mut next = || planes.next().unwrap();
        match $coding.format {
            Format::Nv12 => {
                let ($($mutable)? y, $($mutable)? uv) = (next().reshape(SIZE)?, next().cast()?);
                let $frame = $name::nv12(&$($mutable)? y, &$($mutable)? uv)?;
                $body
            }
            Format::P010 => {
                let ($($mutable)? y, $($mutable)? uv) = (next().cast()?.reshape(SIZE)?, next().cast()?);
                let $frame = $name::p010(&$($mutable)? y, &$($mutable)? uv)?;
                $body
            }
            format => {
                let ($($mutable)? y, $($mutable)? u, $($mutable)? v) = (next().reshape(SIZE)?, next(), next());
                let make = if format == Format::Yuv420 { $name::yuv420 } else { $name::yuv444 };
                let $frame = make(&$($mutable)? y, &$($mutable)? u, &$($mutable)? v)?;
                $body
            }
        }
    }};
}

fn the_conversions_agree_with_swscale() -> Fallible {
    let stream = &stream()?;
    each_reference(|coding, picture, frame, decoded| {
        let options = &coding.options();
        let upload = |plane: &Grid| DeviceBuffer::from_slice(stream, &plane.bytes);
        let mut planes = frame.iter().map(upload).collect::<Result<Vec<_>>>()?;
        let mut ours = vec![[0u8; 3]; SIZE[0] * SIZE[1]];
        let views = planes.iter().map(DeviceBuffer::view);
        with_frame!(YuvFrame, coding, views, |frame| yuv_to_image(
            stream, frame, &mut ours, options
        )?);
        compare(decoded, 1.0, |position| {
            ours.as_flattened()[decoded.index(position)].into()
        })?;

        planes
            .iter_mut()
            .try_for_each(|plane| plane.fill(stream, 0))?;
        let pixels: &[[u8; 3]] = bytemuck::cast_slice(&picture.bytes);
        let views = planes.iter_mut().map(DeviceBuffer::view_mut);
        with_frame!(
            YuvFrameMut,
            coding,
            views,
            |frame| image_to_yuv(stream, pixels, frame, options)?,
            mut
        );
        for (theirs, ours) in frame.iter().zip(&planes) {
            let ours = ours.to_vec(stream)?;
            compare(theirs, step_of(theirs), |position| {
                theirs.number.read(&ours, theirs.index(position))
            })?;
        }
        Ok(())
    })
}
