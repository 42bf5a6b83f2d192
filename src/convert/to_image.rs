//! Shows a tensor as an image.

use super::per_channel::PerChannel;
use super::raster::Raster;
use super::steps::{Affine, Steps, ValueRange};
use super::{ColorMap, Pixel, Tensor};
use crate::driver::Stream;
use crate::error::{Error, Result};
use crate::memory::CopyTarget;

/// How [`tensor_to_image`] turns numbers into colours.
///
/// A number is first scaled, so that 0 is black and 1 white. Unless an option says otherwise, a float
/// stays as it is, and an integer is divided by its type's largest value. Of
/// [`with_scale_and_bias`](Self::with_scale_and_bias), [`with_range`](Self::with_range) and
/// [`with_auto_range`](Self::with_auto_range), the last one counts. The sRGB encoding follows, and
/// then the colour map.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ToImageOptions<'a> {
    scaling: Scaling,
    encodes_srgb: bool,
    color_map: Option<&'a ColorMap>,
    non_finite_color: [f32; 4],
    flips: bool,
    is_bgra: bool,
}

#[derive(Clone, Copy, Debug)]
enum Scaling {
    OfType,
    Linear { scale: PerChannel, bias: PerChannel },
    Range(ValueRange),
}

impl Default for ToImageOptions<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> ToImageOptions<'a> {
    /// The options for a tensor that holds colours already, and an RGBA image.
    pub const fn new() -> Self {
        Self {
            scaling: Scaling::OfType,
            encodes_srgb: false,
            color_map: None,
            non_finite_color: [1.0, 0.0, 1.0, 1.0],
            flips: false,
            is_bgra: false,
        }
    }

    /// Shows `number * scale + bias`. A network's standard deviation and mean undo its
    /// normalisation.
    ///
    /// Each array has one number for all colours, or one for each channel in the tensor's order. The
    /// alpha's may be left out.
    pub const fn with_scale_and_bias<const N: usize>(
        mut self,
        scale: [f32; N],
        bias: [f32; N],
    ) -> Self {
        self.scaling = Scaling::Linear {
            scale: PerChannel::new("scale", scale),
            bias: PerChannel::new("bias", bias),
        };
        self
    }

    /// Shows the number `black` as 0 and `white` as 1, in all channels but the alpha. Either may be
    /// the greater. If they are equal, all is 0.
    pub const fn with_range(mut self, black: f32, white: f32) -> Self {
        self.scaling = Scaling::Range(ValueRange::Given([black, white]));
        self
    }

    /// Like [`with_range`](Self::with_range), from the least to the greatest finite number of the
    /// image's colour channels. The GPU finds them, and the host does not wait.
    pub const fn with_auto_range(mut self) -> Self {
        self.scaling = Scaling::Range(ValueRange::Found);
        self
    }

    /// Encodes the colours as sRGB, for a tensor of linear light. The alpha stays linear.
    pub const fn with_srgb_encoding(mut self) -> Self {
        self.encodes_srgb = true;
        self
    }

    /// Shows a tensor of one channel in these colours, and not in grey.
    pub const fn with_color_map(mut self, color_map: &'a ColorMap) -> Self {
        self.color_map = Some(color_map);
        self
    }

    /// Sets the RGBA colour, from 0 to 1, of a pixel that has a NaN or an infinity in any channel. At
    /// first it is opaque magenta. An image of one channel gets its red.
    pub const fn with_non_finite_color(mut self, color: [f32; 4]) -> Self {
        self.non_finite_color = color;
        self
    }

    /// Reverses the rows. OpenGL needs that, as its row 0 is at the bottom.
    pub const fn with_flip(mut self) -> Self {
        self.flips = true;
        self
    }

    /// Says that the image's channels start with blue.
    pub const fn with_bgra(mut self) -> Self {
        self.is_bgra = true;
        self
    }

    fn check_channels(&self, tensor: &Raster<'_>, image: &Raster<'_>) -> Result<()> {
        let channels = tensor.channels;
        if self.color_map.is_some() && channels != 1 {
            return Err(Error::invalid(format!(
                "a colour map takes 1 channel, and the tensor has {channels}. Narrow it to one"
            )));
        }
        if image.channels == 1 && (channels != 1 || self.color_map.is_some()) {
            let colors = match channels {
                1 => "the colour map gives 4".into(),
                _ => format!("the tensor {channels}"),
            };
            return Err(Error::invalid(format!(
                "the image has 1 channel, and {colors}. Use an image of `[T; 4]`"
            )));
        }
        Ok(())
    }

    fn steps(&self, tensor: &Raster<'_>) -> Result<Steps<'a>> {
        let unit = tensor.element.white().recip();
        let mut affine = Affine {
            scale: [unit; 4],
            ..Affine::default()
        };
        let mut range = None;
        match self.scaling {
            Scaling::OfType => {}
            Scaling::Linear { scale, bias } => {
                affine.scale = scale.as_rgba(tensor, unit)?;
                affine.bias = bias.as_rgba(tensor, 0.0)?;
            }
            Scaling::Range(ValueRange::Given([black, white]))
                if !(black.is_finite() && white.is_finite()) =>
            {
                return Err(Error::invalid(format!(
                    "the range is {black} to {white}. Give finite numbers, or use `with_auto_range`"
                )));
            }
            Scaling::Range(given) => {
                range = Some(given);
                affine.scale = [1.0, 1.0, 1.0, unit];
            }
        }
        if tensor.channels < 4 {
            affine.bias[3] = 1.0;
        }
        Ok(Steps {
            range,
            affine,
            encodes_srgb: self.encodes_srgb,
            color_map: self.color_map,
            non_finite_color: tensor.element.is_float().then_some(self.non_finite_color),
            ..Steps::default()
        })
    }
}

/// Queues the conversion of a tensor to an [image](super#images) of its width and height.
///
/// One channel becomes a grey, and a missing alpha is opaque. An image of integers clamps the colours
/// to 0 to 1, and one of floats keeps them.
///
/// # Errors
/// Those of [every conversion](super#errors).
pub fn tensor_to_image<P: Pixel>(
    stream: &Stream,
    tensor: Tensor<'_>,
    image: &mut (impl CopyTarget<P> + ?Sized),
    options: &ToImageOptions<'_>,
) -> Result<()> {
    let tensor = tensor.0.only_image()?;
    let image = Raster::of_target(image)
        .as_target_of(&tensor)?
        .arranged(options.flips, options.is_bgra);
    options.check_channels(&tensor, &image)?;
    options.steps(&tensor)?.run(stream, image, tensor)
}
