//! Arrays and mipmapped arrays. Their texels lie in a block of memory, which has the checks
//! on each use.

use crate::abi::*;
use crate::memory::BlockKind;
use crate::state::{State, violation};

// The values of `CUarray_format`.
pub const UINT8: u32 = 0x01;
pub const UINT16: u32 = 0x02;
pub const UINT32: u32 = 0x03;
pub const SINT8: u32 = 0x08;
pub const SINT16: u32 = 0x09;
pub const SINT32: u32 = 0x0A;
pub const HALF: u32 = 0x10;
pub const FLOAT32: u32 = 0x20;

// The flags of an array.
pub const LAYERED: u32 = 1;
pub const SURFACE: u32 = 2;
pub const CUBE: u32 = 4;
pub const GATHER: u32 = 8;
#[cfg(target_os = "linux")]
pub const COLOR_ATTACHMENT: u32 = 0x20;

/// An array's shape and format, laid out as `CUDA_ARRAY3D_DESCRIPTOR`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Descriptor {
    /// The length of each axis, which is 0 for an axis that the array lacks.
    pub size: [usize; 3],
    pub format: u32,
    pub channels: u32,
    pub flags: u32,
}

/// The bytes in a texel of this `CUarray_format`.
pub fn texel_size(format: u32, channels: u32) -> Outcome<usize> {
    require([1, 2, 4].contains(&channels), INVALID_VALUE)?;
    match format {
        UINT8 | SINT8 => Ok(channels as usize),
        UINT16 | SINT16 | HALF => Ok(channels as usize * 2),
        UINT32 | SINT32 | FLOAT32 => Ok(channels as usize * 4),
        _ => Err(INVALID_VALUE),
    }
}

impl Descriptor {
    /// The number of bytes in a row, of rows, and of slices.
    pub fn extent(&self) -> [usize; 3] {
        let [width, height, depth] = self.size.map(|length| length.max(1));
        [
            width.saturating_mul(texel_size(self.format, self.channels).unwrap_or(0)),
            height,
            depth,
        ]
    }

    pub fn bytes(&self) -> usize {
        self.extent().into_iter().fold(1, usize::saturating_mul)
    }

    pub fn has_layers(&self) -> bool {
        self.flags & (LAYERED | CUBE) != 0
    }

    fn shrinking_axes(&self) -> usize {
        if self.has_layers() { 2 } else { 3 }
    }

    pub fn max_levels(&self) -> u32 {
        self.size[..self.shrinking_axes()]
            .iter()
            .fold(1, |longest, length| longest.max(*length))
            .ilog2()
            + 1
    }

    pub fn level(mut self, level: u32) -> Self {
        let axes = self.shrinking_axes();
        self.size[..axes]
            .iter_mut()
            .filter(|length| **length > 0)
            .for_each(|length| *length = 1.max(*length >> level));
        self
    }

    pub fn check(&self) -> Outcome {
        texel_size(self.format, self.channels)?;
        let [width, height, depth] = self.size;
        let shape_fits = match self.flags & (LAYERED | CUBE | GATHER) {
            0 => height > 0 || depth == 0,
            GATHER => height > 0 && depth == 0,
            LAYERED => depth > 0,
            CUBE => width == height && depth == 6,
            flags => flags == LAYERED | CUBE && width == height && depth > 0 && depth % 6 == 0,
        };
        require(width > 0 && shape_fits && self.flags < 16, INVALID_VALUE)
    }
}

/// An array: where its texels are, and how they are laid out.
pub struct Array {
    pub descriptor: Descriptor,
    pub address: usize,
    /// The bytes from one row to the next.
    pub row_pitch: usize,
    /// The bytes from one slice or layer to the next.
    pub slice_pitch: usize,
    /// Whether it is part of a mipmapped array or of a mapping, and ends with that.
    pub lent: bool,
}

impl Array {
    /// Describes texels at `address` that have no padding between their rows.
    pub fn packed(descriptor: Descriptor, address: usize, lent: bool) -> Self {
        let [row_bytes, rows, _] = descriptor.extent();
        Self {
            descriptor,
            address,
            row_pitch: row_bytes,
            slice_pitch: row_bytes * rows,
            lent,
        }
    }

    /// The address of the byte at `origin`, if `width` bytes follow it in its row.
    pub fn row(&self, [x, y, z]: [usize; 3], width: usize) -> Outcome<usize> {
        let Descriptor {
            size,
            format,
            channels,
            flags,
        } = self.descriptor;
        let [row_bytes, height, depth] = self.descriptor.extent();
        let texel = texel_size(format, channels)?;
        let is_mapped_cube = flags & CUBE != 0 && size[2] == 0;
        require(
            !is_mapped_cube && x.is_multiple_of(texel) && width.is_multiple_of(texel),
            INVALID_VALUE,
        )?;
        require(
            x + width <= row_bytes && y < height && z < depth,
            INVALID_VALUE,
        )?;
        Ok(self.address + z * self.slice_pitch + y * self.row_pitch + x)
    }
}

/// A mipmapped array.
pub struct Mipmapped {
    /// The handle of each level's array.
    pub levels: Vec<usize>,
    /// Whether it is part of a mapping, and ends with that.
    pub lent: bool,
}

impl State {
    fn create_array(&mut self, descriptor: Descriptor, lent: bool) -> Outcome<usize> {
        let address = self.allocate(BlockKind::Array, descriptor.bytes())?;
        Ok(self.arrays.add(Array::packed(descriptor, address, lent)))
    }

    fn destroy_array(&mut self, handle: usize) -> Outcome {
        let address = self.arrays.remove(handle)?.address;
        self.free(BlockKind::Array, address)
    }
}

fn refuse_lent(lent: bool) -> Outcome {
    if lent {
        violation("the array belongs to a mipmapped array or a mapping");
    }
    require(!lent, INVALID_VALUE)
}

exports! { state;
    Context fn cuArray3DCreate_v2(array: Out<usize>, descriptor: &Descriptor) {
        descriptor.check()?;
        array.set(state.create_array(*descriptor, false)?)
    }
    Context fn cuArray3DGetDescriptor_v2(descriptor: Out<Descriptor>, array: usize) {
        descriptor.set(state.arrays.get(array)?.descriptor)
    }
    Release fn cuArrayDestroy(array: usize) {
        refuse_lent(state.arrays.get(array)?.lent)?;
        state.destroy_array(array)
    }
    Context fn cuMipmappedArrayCreate(array: Out<usize>, descriptor: &Descriptor, count: u32) {
        descriptor.check()?;
        let count = count.clamp(1, descriptor.max_levels());
        let levels = (0..count).map(|level| descriptor.level(level));
        let bytes = levels.clone().map(|level| level.bytes()).fold(0, usize::saturating_add);
        require(bytes <= state.free_memory(), OUT_OF_MEMORY)?;
        let levels = levels.map(|level| state.create_array(level, true)).collect::<Outcome<_>>()?;
        array.set(state.mipmapped.add(Mipmapped { levels, lent: false }))
    }
    Context fn cuMipmappedArrayGetLevel(array: Out<usize>, mipmapped: usize, level: u32) {
        let levels = &state.mipmapped.get(mipmapped)?.levels;
        array.set(*levels.get(level as usize).ok_or(INVALID_VALUE)?)
    }
    Release fn cuMipmappedArrayDestroy(array: usize) {
        refuse_lent(state.mipmapped.get(array)?.lent)?;
        for level in state.mipmapped.remove(array)?.levels {
            state.destroy_array(level)?;
        }
        Ok(())
    }
}
