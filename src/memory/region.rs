use crate::error::{Error, Result};
use std::array::from_fn;

/// A box of elements in 1 to 3 dimensions, with the axes in the order x, y, z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region<const D: usize> {
    offset: [usize; D],
    size: [usize; D],
}

impl<const D: usize> Region<D> {
    /// The `size` elements that start at `offset`.
    pub const fn new(offset: [usize; D], size: [usize; D]) -> Self {
        Self { offset, size }
    }

    pub(crate) const fn whole(size: [usize; D]) -> Self {
        Self::new([0; D], size)
    }

    /// The position of its first element.
    pub const fn offset(&self) -> [usize; D] {
        self.offset
    }

    /// The number of elements along each axis.
    pub const fn size(&self) -> [usize; D] {
        self.size
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.size.contains(&0)
    }

    pub(crate) fn check_within(&self, size: [usize; D]) -> Result<()> {
        let fits = |axis: usize| {
            self.offset[axis]
                .checked_add(self.size[axis])
                .is_some_and(|end| end <= size[axis])
        };
        if (0..D).all(fits) {
            Ok(())
        } else {
            Err(Error::OutOfBounds {
                what: format!("{self:?}"),
                size: size.into(),
            })
        }
    }

    /// The part of `self` inside `bounds`, relative to `bounds`. Both have passed `check_within`.
    pub(crate) fn seen_from(&self, bounds: Self) -> Self {
        let inside = |at: usize, axis: usize| {
            at.saturating_sub(bounds.offset[axis])
                .min(bounds.size[axis])
        };
        let offset = from_fn(|axis| inside(self.offset[axis], axis));
        Self {
            offset,
            size: from_fn(|axis| inside(self.offset[axis] + self.size[axis], axis) - offset[axis]),
        }
    }
}

/// Extends per-axis values to three axes.
pub(crate) fn pad<const D: usize>(values: [usize; D], filler: usize) -> [usize; 3] {
    from_fn(|axis| values.get(axis).copied().unwrap_or(filler))
}
