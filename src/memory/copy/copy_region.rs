use crate::driver::{Intent, MemoryUse};
use crate::error::{Error, Result};
use crate::memory::raw_view::RawView;
use crate::memory::region::pad;
use crate::memory::{PitchLayout, Tracked};
use crate::sys::{CUarray_st, Handle};

#[derive(Clone, Copy)]
pub(crate) enum Space {
    Host,
    Device,
    Array(ArrayPlace),
}

pub(crate) type ArrayHandle = Handle<CUarray_st>;

/// A position in an array.
#[derive(Clone, Copy)]
pub(crate) struct ArrayPlace {
    pub handle: ArrayHandle,
    pub origin: [usize; 3],
    /// The layers of a 1D array are our y, but the driver's z.
    pub rows_are_layers: bool,
    pub allows_2d_surface: bool,
}

/// One side of a copy: a box of borrowed memory, with its type erased.
#[derive(Clone, Copy)]
pub struct CopyRegion<'a> {
    pub(crate) space: Space,
    /// Of the box's first element, in linear memory.
    pub(crate) address: u64,
    pub(crate) size: [usize; 3],
    /// In bytes: the element's size, the row pitch and the slice pitch.
    pub(crate) strides: [usize; 3],
    pub(crate) dimensions: usize,
    pub(crate) tracked: Option<&'a Tracked>,
    /// Whether a source is read last row first.
    pub(crate) flipped: bool,
}

impl<'a> CopyRegion<'a> {
    pub(crate) fn linear<const D: usize>(raw_view: RawView<'a, D>, space: Space) -> Self {
        let RawView {
            address,
            layout,
            tracked,
            ..
        } = raw_view.cropped();
        let (size, mut strides) = (pad(layout.size(), 1), pad(layout.strides(), 0));
        for axis in D..3 {
            strides[axis] = strides[axis - 1] * size[axis - 1];
        }
        Self {
            space,
            address,
            size,
            strides,
            dimensions: D,
            tracked,
            flipped: false,
        }
    }

    pub(crate) fn is_on_host(&self) -> bool {
        matches!(self.space, Space::Host)
    }

    pub(crate) fn array_place(&self) -> Option<&ArrayPlace> {
        if let Space::Array(place) = &self.space {
            Some(place)
        } else {
            None
        }
    }

    fn is_line(&self) -> bool {
        self.dimensions == 1 && self.array_place().is_none()
    }

    pub(crate) fn len(&self) -> usize {
        if self.size.contains(&0) {
            0
        } else {
            self.size.iter().product()
        }
    }

    pub(crate) fn row_bytes(&self) -> usize {
        self.size[0] * self.strides[0]
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        let [_, height, depth] = self.size;
        self.array_place().is_none()
            && (height == 1 || self.strides[1] == self.row_bytes())
            && (depth == 1 || self.strides[2] == self.row_bytes() * height)
    }

    /// The address of an element of the box.
    pub(crate) fn address_of(&self, position: [usize; 3]) -> u64 {
        self.address
            + (0..3)
                .map(|axis| position[axis] * self.strides[axis])
                .sum::<usize>() as u64
    }

    /// The part of the box that starts at `offset`. It must lie inside.
    pub(crate) fn part(mut self, offset: [usize; 3], size: [usize; 3]) -> Self {
        if let Space::Array(place) = &mut self.space {
            place.origin = std::array::from_fn(|axis| place.origin[axis] + offset[axis]);
            return Self { size, ..self };
        }
        Self {
            address: self.address_of(offset),
            size,
            ..self
        }
    }

    pub(crate) fn use_for(&self, intent: Intent) -> Option<MemoryUse<'a>> {
        self.tracked.map(|tracked| tracked.uses.use_for(intent))
    }

    /// A line of as many elements as `size` has, taken as packed rows.
    fn folded_to(self, size: [usize; 3]) -> Result<Self> {
        Ok(Self {
            size,
            strides: PitchLayout::packed_bytes(size, self.strides[0])?.strides(),
            ..self
        })
    }

    /// Gives a target and its source one size.
    pub(crate) fn match_with(self, source: Self) -> Result<(Self, Self)> {
        let same_len = self.len() == source.len();
        if self.size == source.size {
            Ok((self, source))
        } else if same_len && source.is_line() {
            Ok((self, source.folded_to(self.size)?))
        } else if same_len && self.is_line() {
            Ok((self.folded_to(source.size)?, source))
        } else {
            Err(Error::SizeMismatch {
                from: source.size[..source.dimensions].into(),
                to: self.size[..self.dimensions].into(),
            })
        }
    }
}
