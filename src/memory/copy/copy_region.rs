//! One description for every kind of memory that a copy or a fill can act on.

use crate::driver::{Intent, MemoryUse};
use crate::error::{Error, Result};
use crate::memory::raw_view::RawView;
use crate::memory::region::pad;
use crate::memory::{PitchLayout, Tracked};
use crate::sys::{CUarray_st, Handle};

/// Where memory is, which decides how the driver addresses it.
#[derive(Clone, Copy)]
pub(crate) enum Space {
    Host,
    Device,
    Array(ArrayPlace),
}

/// The driver's handle of an array, or of one level or face of an image.
pub(crate) type ArrayHandle = Handle<CUarray_st>;

/// A position in an array. An array has no addresses, so the driver takes a handle and coordinates.
#[derive(Clone, Copy)]
pub(crate) struct ArrayPlace {
    pub handle: ArrayHandle,
    /// The position, in texels.
    pub origin: [usize; 3],
    /// Whether the array is a stack of lines. Its layers are then y to this crate, but z to the
    /// driver.
    pub rows_are_layers: bool,
    /// Whether a kernel can reach the array through a 2D surface, as the flip kernel does.
    pub allows_2d_surface: bool,
}

/// The source or the target of a copy: a box of borrowed memory, with its element type erased.
///
/// It always has three axes, so that one piece of code serves all dimensions. It is `pub` only
/// because the sealed traits return it.
#[derive(Clone, Copy)]
pub struct CopyRegion<'a> {
    pub(crate) space: Space,
    /// The address of the box's first element. It is 0 for an array.
    pub(crate) address: u64,
    /// The number of elements along each axis, with 1 on the axes that the memory lacks.
    pub(crate) size: [usize; 3],
    /// The element's size, the row pitch and the slice pitch, in bytes. An array's pitches are 0.
    pub(crate) strides: [usize; 3],
    /// The number of axes that the caller sees.
    pub(crate) dimensions: usize,
    /// The memory's record. An ordinary host slice has none, so a copy must finish with it before
    /// returning.
    pub(crate) tracked: Option<&'a Tracked>,
    /// Whether a source is read last row first.
    pub(crate) flipped: bool,
}

/// Where a built-in kernel finds the first element of a region.
pub(crate) struct KernelStart<'a> {
    /// The element's address or, in an array, the array's surface object.
    pub base: u64,
    /// The element's position in a surface: x in bytes, and y in rows. It is 0 in linear memory.
    pub origin: [usize; 2],
    pub memory_use: MemoryUse<'a>,
}

impl<'a> CopyRegion<'a> {
    /// The region of interest of a view of linear memory.
    pub(crate) fn linear<const D: usize>(raw_view: RawView<'a, D>, space: Space) -> Self {
        let RawView {
            address,
            layout,
            tracked,
            ..
        } = raw_view.cropped();
        let size = pad(layout.size(), 1);
        let mut strides = pad(layout.strides(), 0);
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

    /// Where the box starts, if it is in an array.
    pub(crate) fn array_place(&self) -> Option<&ArrayPlace> {
        if let Space::Array(place) = &self.space {
            Some(place)
        } else {
            None
        }
    }

    /// Whether it is linear memory of one dimension, which may stand for any shape.
    fn is_line(&self) -> bool {
        self.dimensions == 1 && self.array_place().is_none()
    }

    /// The number of elements.
    pub(crate) fn len(&self) -> usize {
        if self.size.contains(&0) {
            0
        } else {
            self.size.iter().product()
        }
    }

    /// The bytes of the elements of one row, without the gap after them.
    pub(crate) fn row_bytes(&self) -> usize {
        self.size[0] * self.strides[0]
    }

    /// Whether it is linear memory with no gaps, which one plain copy can move.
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

    /// The use that `Stream::submit` must order, unless this is an ordinary host slice.
    pub(crate) fn use_for(&self, intent: Intent) -> Option<MemoryUse<'a>> {
        self.tracked.map(|tracked| tracked.uses.use_for(intent))
    }

    /// Where a kernel finds the region, which is in device memory or in an array that allows a 2D
    /// surface. The context must be current, as an array's surface is made at its first use.
    pub(crate) fn kernel_start(&self, intent: Intent) -> Result<KernelStart<'a>> {
        let tracked = self.tracked.expect("device memory is always tracked");
        let (base, origin) = match self.array_place() {
            Some(array) => {
                // SAFETY: the array is the tracked memory, and only one that allows a surface gets
                // here.
                let surface = unsafe { tracked.surface(array.handle.0)? };
                let [x, y, _] = array.origin;
                (surface, [x * self.strides[0], y])
            }
            None => (self.address, [0; 2]),
        };
        Ok(KernelStart {
            base,
            origin,
            memory_use: tracked.uses.use_for(intent),
        })
    }

    /// The size on the axes that the caller sees.
    pub(crate) fn visible_size(&self) -> &[usize] {
        &self.size[..self.dimensions]
    }

    /// Sets whether it is read last row first, whatever it was before.
    pub(crate) fn flipped_if(self, flipped: bool) -> Self {
        Self { flipped, ..self }
    }

    /// The largest number of bytes, up to a kernel's widest load, that every row of linear memory is
    /// aligned to and made of.
    pub(crate) fn widest_unit(&self) -> usize {
        const WIDEST_LOAD: usize = 16;
        let [_, row_pitch, slice_pitch] = self.strides;
        // The lowest bit that is set in any of them is the largest power of two that divides them all.
        let all = self.address as usize | self.row_bytes() | row_pitch | slice_pitch | WIDEST_LOAD;
        1 << all.trailing_zeros()
    }

    /// Returns the region if it has this size. Linear memory of one dimension with as many elements
    /// is taken as packed rows of it.
    pub(crate) fn with_size(self, size: [usize; 3]) -> Option<Self> {
        if self.size == size {
            return Some(self);
        }
        let packed = PitchLayout::packed_bytes(size, self.strides[0]).ok()?;
        (self.is_line() && self.len() == packed.len()).then(|| Self {
            size,
            strides: packed.strides(),
            ..self
        })
    }

    /// Returns this target and its source with one size, folding whichever is a line to the other's
    /// shape.
    pub(crate) fn match_with(self, source: Self) -> Result<(Self, Self)> {
        if let Some(source) = source.with_size(self.size) {
            Ok((self, source))
        } else if let Some(target) = self.with_size(source.size) {
            Ok((target, source))
        } else {
            Err(Self::size_mismatch(&source, &self))
        }
    }

    /// The error for a source and a target whose sizes do not match.
    pub(crate) fn size_mismatch(source: &CopyRegion<'_>, target: &CopyRegion<'_>) -> Error {
        Error::SizeMismatch {
            from: source.visible_size().into(),
            to: target.visible_size().into(),
        }
    }
}
