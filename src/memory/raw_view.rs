//! The address arithmetic that all views share, free of element types and of mutability.

use super::{PitchLayout, Region, Tracked, element_count};
use crate::error::{Error, Result};
use std::ops::{Bound, RangeBounds};

/// A box of elements in linear memory: what a view is, without its element type and its right to
/// write.
///
/// Every method that derives a view checks that it lies inside this one. So the public views can
/// wrap the result without a check of their own, and their docs say what each method does.
#[derive(Clone, Copy)]
pub(crate) struct RawView<'a, const D: usize> {
    /// The address of the first element, on the host or on the device.
    pub address: u64,
    pub layout: PitchLayout<D>,
    /// The region of interest, which is the part that copies and fills act on.
    pub roi: Region<D>,
    /// The memory's record. Ordinary host memory has none, as the GPU never uses it after a call
    /// returns.
    pub tracked: Option<&'a Tracked>,
}

impl<'a, const D: usize> RawView<'a, D> {
    /// A view whose region of interest is all of it.
    pub fn new(address: u64, layout: PitchLayout<D>, tracked: Option<&'a Tracked>) -> Self {
        Self {
            address,
            layout,
            roi: Region::whole(layout.size()),
            tracked,
        }
    }

    pub fn with_roi(self, roi: Region<D>) -> Result<Self> {
        roi.check_within(self.layout.size())?;
        Ok(Self { roi, ..self })
    }

    pub fn sub_view(self, region: Region<D>) -> Result<Self> {
        region.check_within(self.layout.size())?;
        Ok(self.narrowed(region))
    }

    pub fn cropped(self) -> Self {
        self.narrowed(self.roi)
    }

    /// A view of `region`, which the caller has checked to lie inside this view.
    fn narrowed(self, region: Region<D>) -> Self {
        // An empty region may start past the last element, so it keeps the view's own address.
        let offset = if region.is_empty() {
            0
        } else {
            self.layout.offset_of(region.offset())
        };
        Self {
            address: self.address + offset as u64,
            layout: self.layout.shrunk_to(region.size()),
            roi: self.roi.seen_from(region),
            tracked: self.tracked,
        }
    }

    pub fn split(self, axis: usize, at: usize) -> Result<(Self, Self)> {
        let size = self.layout.size();
        if size.get(axis).is_none_or(|&length| at > length) {
            return Err(Error::OutOfBounds {
                what: format!("a split at {at} on axis {axis}"),
                size: size.into(),
            });
        }
        let mut first_size = size;
        first_size[axis] = at;
        let mut second_size = size;
        second_size[axis] -= at;
        let mut second_offset = [0; D];
        second_offset[axis] = at;
        Ok((
            self.narrowed(Region::whole(first_size)),
            self.narrowed(Region::new(second_offset, second_size)),
        ))
    }

    /// The same bytes as elements of `U`. Only the counts along x change, in the layout and in the
    /// region of interest.
    pub fn cast<U>(self) -> Result<Self> {
        let mut strides = self.layout.strides();
        let old_size = std::mem::replace(&mut strides[0], size_of::<U>());
        let rescaled = |mut counts: [usize; D]| -> Result<_> {
            counts[0] = element_count::<U>(counts[0] * old_size)?;
            Ok(counts)
        };
        let layout = PitchLayout::new(rescaled(self.layout.size())?, strides)?;
        layout.check_holds::<U>(self.address)?;
        Ok(Self {
            layout,
            roi: Region::new(rescaled(self.roi.offset())?, rescaled(self.roi.size())?),
            ..self
        })
    }

    pub fn reshape<T, const E: usize>(self, size: [usize; E]) -> Result<RawView<'a, E>> {
        let layout = PitchLayout::packed::<T>(size)?;
        if layout.len() != self.layout.len() {
            return Err(Error::SizeMismatch {
                from: self.layout.size().into(),
                to: size.into(),
            });
        }
        self.with_layout::<T, E>(layout)
    }

    pub fn with_layout<T, const E: usize>(self, layout: PitchLayout<E>) -> Result<RawView<'a, E>> {
        if !self.layout.is_contiguous() {
            return Err(Error::invalid(
                "the view has gaps between its rows, so its shape is fixed. Copy it to packed \
                 memory first",
            ));
        }
        if self.roi != Region::whole(self.layout.size()) {
            return Err(Error::invalid(
                "a region of interest does not carry over to another shape. `crop` the view first",
            ));
        }
        layout.check_holds::<T>(self.address)?;
        if layout.span() > self.layout.span() {
            let what = format!("a layout of {} bytes", layout.span());
            return Err(Error::OutOfBounds {
                what,
                size: vec![self.layout.span()],
            });
        }
        Ok(RawView::new(self.address, layout, self.tracked))
    }
}

impl<'a> RawView<'a, 1> {
    /// A view of `len` adjacent elements.
    pub fn line<T>(address: u64, len: usize, tracked: Option<&'a Tracked>) -> Self {
        Self::new(address, PitchLayout::line::<T>(len), tracked)
    }

    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let len = self.layout.len();
        // Saturating is harmless: `usize::MAX` exceeds every length, and so is refused below.
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => len,
        };
        if start > end || end > len {
            return Err(Error::OutOfBounds {
                what: format!("the range {start}..{end}"),
                size: vec![len],
            });
        }
        Ok(self.narrowed(Region::new([start], [end - start])))
    }
}
