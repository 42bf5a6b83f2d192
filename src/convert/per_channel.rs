//! Options that have a number for each of a tensor's channels.

use super::raster::Raster;
use crate::error::{Error, Result};

/// One number for all colours, three for the colours, or four with the alpha. They are in the order
/// of the tensor's channels.
#[derive(Clone, Copy, Debug)]
pub(super) struct PerChannel {
    /// The name of the option, for messages.
    name: &'static str,
    values: [f32; 4],
    len: usize,
}

impl PerChannel {
    pub const fn new<const N: usize>(name: &'static str, given: [f32; N]) -> Self {
        const { assert!(matches!(N, 1 | 3 | 4), "give 1, 3 or 4 numbers") };
        let mut values = [0.0; 4];
        values.split_at_mut(N).0.copy_from_slice(&given);
        Self {
            name,
            values,
            len: N,
        }
    }

    /// The numbers for R, G, B and A. The last is `alpha`, unless four were given.
    pub fn as_rgba(&self, tensor: &Raster<'_>, alpha: f32) -> Result<[f32; 4]> {
        let name = self.name;
        let given = &self.values[..self.len];
        if self.len > tensor.channels {
            return Err(Error::invalid(format!(
                "the {name} {given:?} is for {} channels, and the tensor has {}. Give one number, \
                 or one for each channel",
                self.len, tensor.channels
            )));
        }
        if !given.iter().all(|value| value.is_finite()) {
            return Err(Error::invalid(format!(
                "the {name} is {given:?}. Give finite numbers"
            )));
        }
        let mut rgba = match *given {
            [all] => [all, all, all, alpha],
            [first, second, third] => [first, second, third, alpha],
            _ => self.values,
        };
        if tensor.is_bgr {
            rgba.swap(0, 2);
        }
        Ok(rgba)
    }
}
