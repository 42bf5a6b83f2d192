//! Plain arithmetic on positions, and random sizes, for the property tests.

use cuda_interop::{PitchLayout, Region, Result};
use fastrand::Rng;
use std::array::from_fn;

/// Every position in a region, with x changing fastest.
pub fn positions<const D: usize>(region: Region<D>) -> Vec<[usize; D]> {
    let (offset, size) = (region.offset(), region.size());
    let position = |index| {
        from_fn(|axis| offset[axis] + index / size[..axis].iter().product::<usize>() % size[axis])
    };
    (0..size.iter().product::<usize>()).map(position).collect()
}

pub fn whole<const D: usize>(size: [usize; D]) -> Region<D> {
    Region::new([0; D], size)
}

pub fn byte_offset<const D: usize>(position: [usize; D], strides: [usize; D]) -> usize {
    (0..D).map(|axis| position[axis] * strides[axis]).sum()
}

pub fn random_bytes(rng: &mut Rng, len: usize) -> Vec<u8> {
    (0..len).map(|_| rng.u8(..)).collect()
}

/// Small, and now and then empty.
pub fn random_size<const D: usize>(rng: &mut Rng) -> [usize; D] {
    from_fn(|_| {
        if rng.usize(..20) == 0 {
            0
        } else {
            rng.usize(1..7)
        }
    })
}

/// A layout whose pitches keep no more than the alignment of `T`. Half of the gaps are empty.
pub fn random_layout<T, const D: usize>(rng: &mut Rng, size: [usize; D]) -> Result<PitchLayout<D>> {
    let mut strides = [size_of::<T>(); D];
    for axis in 1..D {
        let gap = if rng.bool() { 0 } else { rng.usize(1..6) };
        let unit = if axis == 1 {
            align_of::<T>()
        } else {
            strides[1]
        };
        strides[axis] = size[axis - 1] * strides[axis - 1] + gap * unit;
    }
    PitchLayout::new(size, strides)
}
