//! A box of elements, by which a caller names a part of a view or an array.

use crate::error::{Error, Result};
use std::array::from_fn;

/// A box of elements in 1 to 3 dimensions, with the axes in the order x, y, z.
///
/// It selects a part of a view, or the part that a copy or a fill acts on.
///
/// ```
/// # use cuda_interop::{HostView, Region};
/// let pixels = [0u8; 64 * 48];
/// let image = HostView::new(&pixels).reshape([64, 48])?;
///
/// // 16 columns from x = 8, and 10 rows from y = 4.
/// let tile = Region::new([8, 4], [16, 10]);
/// assert_eq!(image.sub_view(tile)?.size(), [16, 10]);
///
/// // A region is checked where it is used.
/// assert!(image.sub_view(Region::new([60, 0], [16, 10])).is_err());
/// # Ok::<(), cuda_interop::Error>(())
/// ```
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

    /// All of a memory of this size.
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

    /// Fails if the region reaches outside a memory of this size.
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

    /// The part of `self` that lies inside `bounds`, with its offset counted from that of `bounds`.
    ///
    /// Both have passed `check_within`, so their ends do not overflow.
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

/// Extends values for `D` axes to three axes, with `filler` on those that are missing.
pub(crate) fn pad<const D: usize>(values: [usize; D], filler: usize) -> [usize; 3] {
    from_fn(|axis| values.get(axis).copied().unwrap_or(filler))
}
