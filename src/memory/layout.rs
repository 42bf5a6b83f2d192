//! Where elements lie in memory, and the checked arithmetic behind it.

use crate::error::{Error, Result};

/// The largest size that a Rust slice may have. Offsets within it cannot overflow.
const MAX_BYTES: usize = isize::MAX as usize;

/// The size of linear memory in 1 to 3 dimensions, and the distance between its rows and slices.
///
/// Axes are in the order x, y, z: elements along x are adjacent, and row 0 has the lowest address.
///
/// The distance from one row to the next is the row pitch, and that between slices the slice pitch.
/// Both are in bytes, and may leave a gap.
///
/// ```
/// # use cuda_interop::PitchLayout;
/// // 100 by 50 texels of 4 bytes, in rows that start 512 bytes apart.
/// let padded = PitchLayout::new([100, 50], [4, 512])?;
/// assert_eq!(padded.span(), 49 * 512 + 400);
/// assert!(!padded.is_contiguous());
///
/// let packed = PitchLayout::packed::<f32>([100, 50])?;
/// assert_eq!(packed.strides(), [4, 400]);
/// # Ok::<(), cuda_interop::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PitchLayout<const D: usize> {
    size: [usize; D],
    strides: [usize; D],
}

impl<const D: usize> PitchLayout<D> {
    /// A layout from its size in elements and its strides in bytes: the element's size, the row
    /// pitch and the slice pitch. Rows must not overlap, and a slice must be a whole number of
    /// rows.
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] if the element's size is 0, or a pitch is less than a row or
    ///   slice needs.
    /// - [`Error::Misaligned`] if the slice pitch is not a multiple of the row pitch.
    /// - [`Error::TooLarge`] if the memory would have more than `isize::MAX` bytes.
    pub fn new(size: [usize; D], strides: [usize; D]) -> Result<Self> {
        const { assert!(D >= 1 && D <= 3, "memory has 1 to 3 dimensions") };
        if strides[0] == 0 {
            return Err(Error::invalid(
                "the element size is 0. Use a type that holds data",
            ));
        }
        for axis in 0..D {
            let needed = byte_count(size[axis], strides[axis])?;
            let Some(&pitch) = strides.get(axis + 1) else {
                break;
            };
            let part = if axis == 0 { "row" } else { "slice" };
            if pitch < needed {
                return Err(Error::invalid(format!(
                    "the {part} pitch {pitch} is less than the {needed} bytes of a {part}. Give \
                     pitches in bytes, not in elements"
                )));
            }
            if axis == 1 && pitch.checked_rem(strides[1]).is_some_and(|rest| rest != 0) {
                return Err(Error::Misaligned {
                    what: "slice pitch",
                    value: pitch as u64,
                    alignment: strides[1],
                });
            }
        }
        Ok(Self { size, strides })
    }

    /// A layout of `T` with no gaps.
    ///
    /// # Errors
    /// [`Error::TooLarge`] if the memory would have more than `isize::MAX` bytes, and
    /// [`Error::InvalidArgument`] if `T` has none.
    pub fn packed<T>(size: [usize; D]) -> Result<Self> {
        Self::packed_bytes(size, size_of::<T>())
    }

    /// A layout with no gaps, for elements of which only the size is known.
    pub(crate) fn packed_bytes(size: [usize; D], element_size: usize) -> Result<Self> {
        let mut strides = [element_size; D];
        for axis in 1..D {
            strides[axis] = byte_count(size[axis - 1], strides[axis - 1])?;
        }
        Self::new(size, strides)
    }

    /// The number of elements along each axis.
    pub const fn size(&self) -> [usize; D] {
        self.size
    }

    /// The bytes from one element to the next along each axis.
    pub const fn strides(&self) -> [usize; D] {
        self.strides
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        if self.is_empty() {
            0
        } else {
            self.size.iter().product()
        }
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.size.contains(&0)
    }

    /// The bytes from the start of the first element to the end of the last.
    pub fn span(&self) -> usize {
        if self.is_empty() {
            0
        } else {
            self.offset_of(self.size.map(|size| size - 1)) + self.strides[0]
        }
    }

    /// Whether the elements follow each other with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.span() == self.len() * self.strides[0]
    }

    /// The byte offset of an element, which must exist.
    pub(crate) fn offset_of(&self, position: [usize; D]) -> usize {
        position
            .iter()
            .zip(self.strides)
            .map(|(index, stride)| index * stride)
            .sum()
    }

    /// The same pitches, over a size that is no larger on any axis.
    pub(crate) fn shrunk_to(self, size: [usize; D]) -> Self {
        Self { size, ..self }
    }

    /// Checks that every element is a well-aligned `T` if the first is at `address`.
    pub(crate) fn check_holds<T>(&self, address: u64) -> Result<()> {
        if self.strides[0] != size_of::<T>() {
            return Err(Error::invalid(format!(
                "the layout's elements have {} bytes, but `{}` has {}. Make the first stride the \
                 size of the type",
                self.strides[0],
                std::any::type_name::<T>(),
                size_of::<T>()
            )));
        }
        check_alignment("address", address, align_of::<T>())?;
        self.strides
            .iter()
            .try_for_each(|&pitch| check_alignment("pitch", pitch as u64, align_of::<T>()))
    }
}

impl PitchLayout<1> {
    /// The layout of `len` elements that are known to fit in memory.
    pub(crate) fn line<T>(len: usize) -> Self {
        const { assert!(size_of::<T>() != 0, "the element type must hold data") };
        Self {
            size: [len],
            strides: [size_of::<T>()],
        }
    }
}

/// The bytes of `count` items that have `each` bytes, or an error if no memory can be that large.
pub(crate) fn byte_count(count: usize, each: usize) -> Result<usize> {
    let bytes = count.checked_mul(each).filter(|bytes| *bytes <= MAX_BYTES);
    bytes.ok_or_else(|| Error::TooLarge {
        what: format!("a size of {count} times {each} bytes"),
        limit: MAX_BYTES,
    })
}

/// The number of `T` that fill `bytes` exactly, or an error if bytes would be left over.
pub(crate) fn element_count<T>(bytes: usize) -> Result<usize> {
    const { assert!(size_of::<T>() != 0, "the element type must hold data") };
    let element_size = size_of::<T>();
    if !bytes.is_multiple_of(element_size) {
        return Err(Error::ElementSize {
            bytes,
            type_name: std::any::type_name::<T>(),
            element_size,
        });
    }
    Ok(bytes / element_size)
}

/// Fails unless `value` is a multiple of `alignment`. The message calls the value `what`.
pub(crate) fn check_alignment(what: &'static str, value: u64, alignment: usize) -> Result<()> {
    if value.is_multiple_of(alignment as u64) {
        Ok(())
    } else {
        Err(Error::Misaligned {
            what,
            value,
            alignment,
        })
    }
}
