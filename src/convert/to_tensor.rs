//! Turns an image into a tensor.

use super::per_channel::PerChannel;
use super::raster::Raster;
use super::steps::{Affine, Steps};
use super::{Pixel, TensorMut};
use crate::driver::Stream;
use crate::error::{Error, Result};
use crate::memory::CopySource;
use std::array::from_fn;

/// How [`image_to_tensor`] turns colours into numbers.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ToTensorOptions {
    mean: PerChannel,
    deviation: PerChannel,
    distances: Option<[f32; 2]>,
    flips: bool,
    is_bgra: bool,
}

impl Default for ToTensorOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl ToTensorOptions {
    /// The options that keep the colours of an RGBA image, from 0 to 1.
    pub const fn new() -> Self {
        Self {
            mean: PerChannel::new("mean", [0.0]),
            deviation: PerChannel::new("standard deviation", [1.0]),
            distances: None,
            flips: false,
            is_bgra: false,
        }
    }

    /// Gives `(colour - mean) / deviation`, for colours from 0 to 1, as torchvision's `Normalize`
    /// does.
    ///
    /// Each array has one number for all colours, or one for each channel in the tensor's order. The
    /// alpha's may be left out.
    pub const fn with_normalization<const N: usize>(
        mut self,
        mean: [f32; N],
        deviation: [f32; N],
    ) -> Self {
        self.mean = PerChannel::new("mean", mean);
        self.deviation = PerChannel::new("standard deviation", deviation);
        self
    }

    /// Turns the depth buffer of a perspective camera into distances along the camera's axis, before
    /// any normalisation.
    ///
    /// The arguments are the distances at the depths 0 and 1: usually the near and the far plane, and
    /// the other way round for reversed depth. The far one may be `f32::INFINITY`, as Bevy's is.
    pub const fn with_linear_depth(mut self, at_zero: f32, at_one: f32) -> Self {
        self.distances = Some([at_zero, at_one]);
        self
    }

    /// Reverses the rows. That makes OpenGL's picture upright, as its row 0 is at the bottom.
    pub const fn with_flip(mut self) -> Self {
        self.flips = true;
        self
    }

    /// Says that the image's channels start with blue.
    pub const fn with_bgra(mut self) -> Self {
        self.is_bgra = true;
        self
    }

    fn check_depth(&self, image: &Raster<'_>) -> Result<()> {
        let Some([at_zero, at_one]) = self.distances else {
            return Ok(());
        };
        if image.channels != 1 {
            return Err(Error::invalid(format!(
                "a depth has 1 channel, and the image has {}. Pass the depth buffer",
                image.channels
            )));
        }
        if !(at_zero > 0.0 && at_one > 0.0 && at_zero.min(at_one).is_finite()) {
            return Err(Error::invalid(format!(
                "the distances of the depths 0 and 1 are {at_zero} and {at_one}. Give positive \
                 ones, of which at most one is infinite"
            )));
        }
        Ok(())
    }

    fn steps(&self, image: &Raster<'_>, tensor: &Raster<'_>) -> Result<Steps<'static>> {
        self.check_depth(image)?;
        let mean = self.mean.as_rgba(tensor, 0.0)?;
        let deviation = self.deviation.as_rgba(tensor, 1.0)?;
        if deviation.contains(&0.0) {
            return Err(Error::invalid(
                "a standard deviation is 0. Give 1 for a channel that is not to be scaled",
            ));
        }
        let white = match self.distances {
            Some(_) => 1.0,
            None => image.element.white(),
        };
        let mut affine = Affine {
            offset: mean.map(|mean| mean * white),
            scale: from_fn(|channel| (deviation[channel] * white).recip()),
            bias: [0.0; 4],
        };
        if image.channels < 4 {
            affine.scale[3] = 0.0;
            affine.bias[3] = (1.0 - mean[3]) / deviation[3];
        }
        Ok(Steps {
            takes_luma: tensor.channels == 1 && image.channels > 1,
            distances: self.distances,
            affine,
            ..Steps::default()
        })
    }
}

/// Queues the conversion of an [image](super#images) to a tensor of its width and height.
///
/// A tensor of one channel gets the luma, with the weights of BT.601 that OpenCV and torchvision use.
/// One of three drops the alpha. A tensor of integers holds 0 to 1 in its type's whole range, and NaN
/// as 0.
///
/// ```no_run
/// # use cuda_interop::{ArrayView, DeviceViewMut, Stream};
/// use cuda_interop::convert::{Axes, TensorMut, ToTensorOptions, image_to_tensor};
///
/// # fn run(stream: &Stream, picture: ArrayView<'_, [u8; 4], 2>, input: DeviceViewMut<'_, f32>)
/// # -> cuda_interop::Result<()> {
/// const IMAGENET: ToTensorOptions =
///     ToTensorOptions::new().with_normalization([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]);
/// let tensor = TensorMut::new(input, Axes::Nchw, &[8, 3, 224, 224])?.image(5)?;
/// image_to_tensor(stream, picture, tensor, &IMAGENET.with_flip())
/// # }
/// ```
///
/// # Errors
/// Those of [every conversion](super#errors).
pub fn image_to_tensor<P: Pixel>(
    stream: &Stream,
    image: impl CopySource<P>,
    tensor: TensorMut<'_>,
    options: &ToTensorOptions,
) -> Result<()> {
    let tensor = tensor.0.only_image()?;
    let image = Raster::of_source(&image)
        .as_source_of(&tensor)?
        .arranged(options.flips, options.is_bgra);
    options.steps(&image, &tensor)?.run(stream, tensor, image)
}
