//! The shape and the strides of a tensor, and the checked arithmetic behind them.

use crate::error::{Error, Result};
use std::fmt;

/// What each axis of a tensor's shape means: N counts the images of a batch, C the channels, H the
/// rows and W the columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Axes {
    /// One channel, such as a depth map.
    Hw,
    /// The order of OpenCV and of most image files.
    Hwc,
    /// The order of PyTorch and candle.
    Chw,
    /// A batch of [`Hw`](Self::Hw).
    Nhw,
    /// A batch of [`Hwc`](Self::Hwc).
    Nhwc,
    /// A batch of [`Chw`](Self::Chw).
    Nchw,
}

impl Axes {
    fn letters(self) -> &'static str {
        match self {
            Self::Hw => "HW",
            Self::Hwc => "HWC",
            Self::Chw => "CHW",
            Self::Nhw => "NHW",
            Self::Nhwc => "NHWC",
            Self::Nchw => "NCHW",
        }
    }
}

/// One axis of a tensor. Its stride is in elements, and is 0 if no step can be taken along it.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub len: usize,
    pub stride: isize,
}

impl Axis {
    /// The distance in elements from its first position to its last. It is a `u128`, so that no
    /// length and stride can overflow it.
    pub fn reach(self) -> u128 {
        self.len.saturating_sub(1) as u128 * self.stride.unsigned_abs() as u128
    }
}

/// A shape with its strides.
pub(super) struct Layout<'s> {
    axes: Axes,
    shape: &'s [usize],
    /// The strides as the caller gave them, for messages.
    strides: [isize; 4],
    /// W, H, C and N, with the length 1 for those that the shape lacks.
    pub in_order: [Axis; 4],
}

impl<'s> Layout<'s> {
    pub fn new(
        axes: Axes,
        shape: &'s [usize],
        given: &[impl TryInto<isize> + Copy + fmt::Debug],
    ) -> Result<Self> {
        check_shape(axes, shape)?;
        let unfit = || {
            Error::invalid(format!(
                "the strides {given:?} do not fit the shape {shape:?}. Give one for each axis, in \
                 elements"
            ))
        };
        if given.len() != shape.len() {
            return Err(unfit());
        }
        let mut strides = [0; 4];
        for (stride, &given) in strides.iter_mut().zip(given) {
            *stride = given.try_into().map_err(|_| unfit())?;
        }
        let is_empty = shape.contains(&0);
        let in_order = ['W', 'H', 'C', 'N'].map(|letter| {
            let position = axes.letters().find(letter);
            let len = position.map_or(1, |at| shape[at]);
            let has_steps = len > 1 && !is_empty;
            let stride = position.filter(|_| has_steps).map_or(0, |at| strides[at]);
            Axis { len, stride }
        });
        Ok(Self {
            axes,
            shape,
            strides,
            in_order,
        })
    }

    /// Fails unless each axis of an image steps over all that the axes with shorter strides cover.
    pub fn check_no_overlap(&self) -> Result<()> {
        let [columns, rows, channels, _] = self.in_order;
        let mut axes = [columns, rows, channels];
        axes.sort_unstable_by_key(|axis| axis.stride.unsigned_abs());
        let mut covered = 0u128;
        for axis in axes.into_iter().filter(|axis| axis.len > 1) {
            if axis.stride.unsigned_abs() as u128 <= covered && !self.shape.contains(&0) {
                return Err(Error::invalid(format!(
                    "elements of {self} overlap, so it cannot be written. Make it contiguous"
                )));
            }
            covered = covered.saturating_add(axis.reach());
        }
        Ok(())
    }

    /// The number of elements from the one with the lowest address to the one with the highest.
    pub fn span(&self) -> u128 {
        let first = u128::from(!self.shape.contains(&0));
        let reaches = self.in_order.iter().map(|axis| axis.reach());
        reaches.fold(first, u128::saturating_add)
    }
}

impl fmt::Display for Layout<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { axes, shape, .. } = self;
        let strides = &self.strides[..shape.len()];
        let letters = axes.letters();
        write!(
            f,
            "the {letters} tensor {shape:?} with the strides {strides:?}"
        )
    }
}

pub(super) fn check_shape(axes: Axes, shape: &[usize]) -> Result<()> {
    let letters = axes.letters();
    if shape.len() != letters.len() {
        return Err(Error::invalid(format!(
            "the shape {shape:?} has {} axes, and {letters} has {}. Pass the `Axes` of this tensor",
            shape.len(),
            letters.len()
        )));
    }
    match letters.find('C').map_or(1, |at| shape[at]) {
        1 | 3 | 4 => Ok(()),
        channels => Err(Error::invalid(format!(
            "the shape {shape:?} has {channels} channels as {letters}, and an image has 1, 3 or 4. \
             Pass the `Axes` of this tensor, or narrow it to some of its channels"
        ))),
    }
}
