//! Converts between video frames and images.
//!
//! The matrices and ranges are those of [ITU-T H.273](https://www.itu.int/rec/T-REC-H.273).

use super::frame::{Format, Planes};
use super::place::{Place, launch_config};
use super::raster::Raster;
use super::workspace::{Operand, Reach, Workspace};
use super::{Pixel, YuvFrame, YuvFrameMut};
use crate::driver::{BuiltInModule, Stream};
use crate::error::{Error, Result};
use crate::memory::copy::Scratch;
use crate::memory::{CopySource, CopyTarget};

static KERNELS: BuiltInModule = BuiltInModule {
    ptx: include_str!("kernels/video.ptx"),
    kernels: &["yuv_to_image", "nv12_to_rgba8", "image_to_yuv"],
};

/// The standard whose weights make luma of red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum YuvMatrix {
    /// Standard-definition video, and JPEG.
    Bt601,
    /// High-definition video.
    Bt709,
    /// UHD and HDR video, with non-constant luminance.
    Bt2020,
}

/// The values that a frame's samples take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum YuvRange {
    /// 16 to 235 for luma and 16 to 240 for chroma, in 8 bits. Nearly all video has this.
    Limited,
    /// All values, as in JPEG.
    Full,
}

/// What a frame's numbers mean, and how the image is arranged. The stream of a video states the former.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct YuvOptions {
    matrix: YuvMatrix,
    range: YuvRange,
    flips: bool,
    is_bgra: bool,
}

impl YuvOptions {
    /// The options for an RGBA image with the frame's order of rows.
    pub const fn new(matrix: YuvMatrix, range: YuvRange) -> Self {
        Self {
            matrix,
            range,
            flips: false,
            is_bgra: false,
        }
    }

    /// Reverses the image's rows. OpenGL needs that, as its row 0 is at the bottom.
    pub const fn with_flip(mut self) -> Self {
        self.flips = true;
        self
    }

    /// Says that the image's channels start with blue.
    pub const fn with_bgra(mut self) -> Self {
        self.is_bgra = true;
        self
    }
}

/// How colours from 0 to 1 are coded as samples.
struct Coding {
    /// The parts of red, green and blue in luma.
    weights: [f64; 3],
    black: f64,
    /// The chroma of grey.
    neutral: f64,
    luma_span: f64,
    chroma_span: f64,
}

impl Coding {
    fn new(options: &YuvOptions, format: Format) -> Self {
        let [red, blue] = match options.matrix {
            YuvMatrix::Bt601 => [0.299, 0.114],
            YuvMatrix::Bt709 => [0.2126, 0.0722],
            YuvMatrix::Bt2020 => [0.2627, 0.0593],
        };
        let step = f64::from(1 << (format.bits() - 8));
        let [black, luma_span, chroma_span] = match options.range {
            YuvRange::Limited => [16.0 * step, 219.0 * step, 224.0 * step],
            YuvRange::Full => [0.0, 256.0 * step - 1.0, 256.0 * step - 1.0],
        };
        Self {
            weights: [red, 1.0 - red - blue, blue],
            black,
            neutral: 128.0 * step,
            luma_span,
            chroma_span,
        }
    }

    /// The matrix that gives R, G and B, from Y less `black`, and U and V less `neutral`.
    fn decoding(&self) -> [[f32; 4]; 3] {
        let [red, green, blue] = self.weights;
        let y = self.luma_span.recip();
        let u = 2.0 * (1.0 - blue) / self.chroma_span;
        let v = 2.0 * (1.0 - red) / self.chroma_span;
        let rows = [
            [y, 0.0, v, 0.0],
            [y, -u * blue / green, -v * red / green, 0.0],
            [y, u, 0.0, 0.0],
        ];
        rows.map(|row| row.map(|it| it as f32))
    }

    /// The matrix that gives Y, U and V, from R, G, B and 1.
    fn encoding(&self) -> [[f32; 4]; 3] {
        let [red, green, blue] = self.weights;
        let y = self.luma_span;
        let u = self.chroma_span / (2.0 * (1.0 - blue));
        let v = self.chroma_span / (2.0 * (1.0 - red));
        let rows = [
            [y * red, y * green, y * blue, self.black],
            [-u * red, -u * green, u * (1.0 - blue), self.neutral],
            [v * (1.0 - red), -v * green, -v * blue, self.neutral],
        ];
        rows.map(|row| row.map(|it| it as f32))
    }
}

/// The planes of a frame, within a kernel's reach.
struct FrameOperand<'a> {
    y: Operand<'a>,
    u: Operand<'a>,
    v: Option<Operand<'a>>,
}

impl<'a> FrameOperand<'a> {
    fn new(stream: &Stream, planes: Planes<'a>, [y, u, v]: &'a mut [Scratch; 3]) -> Result<Self> {
        let operand = |plane, scratch| Operand::new(stream, plane, Reach::Samples, scratch);
        Ok(Self {
            y: operand(planes.y, y)?,
            u: operand(planes.u, u)?,
            v: planes.v.map(|plane| operand(plane, v)).transpose()?,
        })
    }

    /// The struct `Frame` of video.cu. Its last place is not used if the second holds U and V.
    fn places(&self, place: impl Fn(&Operand<'a>) -> Result<Place<'a>>) -> Result<[Place<'a>; 3]> {
        let u = place(&self.u)?;
        Ok([place(&self.y)?, u, self.v.as_ref().map_or(Ok(u), place)?])
    }

    fn deliver(&self, stream: &Stream) -> Result<()> {
        let mut planes = [&self.y, &self.u].into_iter().chain(&self.v);
        planes.try_for_each(|plane| plane.deliver(stream))
    }
}

/// Queues the conversion of a video frame to an opaque [image](super#images) of its size.
///
/// In 4:2:0, a chroma sample lies on an even column and halfway between two rows, which is the default
/// of H.264 and H.265. A pixel's chroma is interpolated between the nearest four. The colours are
/// clamped to 0 to 1. They keep the video's transfer function and primaries, so HDR needs tone mapping
/// afterwards.
///
/// # Errors
/// Those of [every conversion](super#errors).
pub fn yuv_to_image<P: Pixel>(
    stream: &Stream,
    frame: YuvFrame<'_>,
    image: &mut (impl CopyTarget<P> + ?Sized),
    options: &YuvOptions,
) -> Result<()> {
    let image = Raster::of_target(image).as_target_of(&frame.0.y)?;
    decode(stream, frame.0, image, options)
}

fn decode(
    stream: &Stream,
    planes: Planes<'_>,
    image: Raster<'_>,
    options: &YuvOptions,
) -> Result<()> {
    if image.channels == 1 {
        return Err(Error::invalid(
            "the image has 1 channel, and a frame 3. Use an image of `[T; 4]`, or copy the luma plane",
        ));
    }
    let image = image.arranged(options.flips, options.is_bgra);
    let coding = Coding::new(options, planes.format);
    Workspace::with(stream, planes.iter().chain([&image]), |workspace| {
        let size @ [width, height] = image.size();
        let to = Operand::new(stream, image, Reach::Pixels, &mut workspace.image)?;
        let from = FrameOperand::new(stream, planes, &mut workspace.planes)?;
        let output = to.output()?;
        let input @ [luma, ..] = from.places(|plane| plane.input(stream))?;
        let is_usual = planes.format == Format::Nv12 && luma.is_planes(1) && output.is_rgba8();
        let kernel = if is_usual {
            "nv12_to_rgba8"
        } else {
            "yuv_to_image"
        };
        let arguments = (
            output,
            input,
            planes.format as i32,
            coding.decoding(),
            coding.black as f32,
            coding.neutral as f32,
            width as i32,
            height as i32,
        );
        // SAFETY: the arguments are of the kind that the kernel takes. It stays inside the places,
        // which have the types and the sizes that the format and this size need.
        unsafe { KERNELS.launch(kernel, stream, launch_config(size), arguments)? };
        to.deliver(stream)
    })
}

/// Queues the conversion of an [image](super#images) to a video frame of its size.
///
/// The colours are clamped to 0 to 1, NaN counts as 0, and the alpha is dropped. In 4:2:0, chroma lies
/// where [`yuv_to_image`] expects it. A sample is the mean of two rows, of three columns with the
/// weights 1, 2 and 1.
///
/// # Errors
/// Those of [every conversion](super#errors).
pub fn image_to_yuv<P: Pixel>(
    stream: &Stream,
    image: impl CopySource<P>,
    frame: YuvFrameMut<'_>,
    options: &YuvOptions,
) -> Result<()> {
    let image = Raster::of_source(&image).as_source_of(&frame.0.y)?;
    encode(stream, image, frame.0, options)
}

fn encode(
    stream: &Stream,
    image: Raster<'_>,
    planes: Planes<'_>,
    options: &YuvOptions,
) -> Result<()> {
    let image = image.arranged(options.flips, options.is_bgra);
    Workspace::with(stream, planes.iter().chain([&image]), |workspace| {
        let size @ [width, height] = image.size();
        let to = FrameOperand::new(stream, planes, &mut workspace.planes)?;
        let from = Operand::new(stream, image, Reach::Pixels, &mut workspace.image)?;
        let arguments = (
            to.places(Operand::output)?,
            from.input(stream)?,
            planes.format as i32,
            Coding::new(options, planes.format).encoding(),
            image.element.white().recip(),
            width as i32,
            height as i32,
        );
        let [_, chroma_rows] = planes.format.chroma_size(size);
        let config = launch_config([width, chroma_rows]);
        // SAFETY: as in `decode`.
        unsafe { KERNELS.launch("image_to_yuv", stream, config, arguments)? };
        to.deliver(stream)
    })
}
