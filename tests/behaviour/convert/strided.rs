//! Tensors of random type, layout and content.

use super::number::{Grid, Number};
use crate::harness::prelude::*;
use cuda_interop::convert::{Axes, Tensor, TensorMut};
use fastrand::Rng;
use half::{bf16, f16};

/// Each kind of axes, with the place of each of its axes in W, H, C, N.
const AXES: [(Axes, &[usize]); 6] = [
    (Axes::Hwc, &[1, 0, 2]),
    (Axes::Chw, &[2, 1, 0]),
    (Axes::Nhwc, &[3, 1, 0, 2]),
    (Axes::Nchw, &[3, 2, 1, 0]),
    (Axes::Hw, &[1, 0]),
    (Axes::Nhw, &[3, 1, 0]),
];

/// One image of a tensor, in memory that has gaps and other images too.
pub struct Strided {
    memory: DeviceBuffer<u8>,
    /// The number of elements before the tensor.
    offset: usize,
    axes: Axes,
    shape: Vec<usize>,
    strides: Vec<isize>,
    image: usize,
    pub is_bgr: bool,
    /// What the memory held at first.
    pub grid: Grid,
}

/// Makes the tensor `$name` of `$this`, over the bytes `$view`.
macro_rules! tensor {
    ($name:ident, $this:ident, $view:expr) => {{
        let view = $view.slice($this.offset * $this.grid.number.size()..)?;
        let (axes, shape, strides) = ($this.axes, &$this.shape, &$this.strides);
        let batch = match $this.grid.number {
            Number::U8 => $name::with_strides(view, axes, shape, strides),
            Number::U16 => $name::with_strides(view.cast::<u16>()?, axes, shape, strides),
            Number::F16 => $name::with_strides(view.cast::<f16>()?, axes, shape, strides),
            Number::Bf16 => $name::with_strides(view.cast::<bf16>()?, axes, shape, strides),
            Number::F32 => $name::with_strides(view.cast::<f32>()?, axes, shape, strides),
        };
        let tensor = batch?.image($this.image)?;
        Ok(if $this.is_bgr {
            tensor.with_bgr()
        } else {
            tensor
        })
    }};
}

impl Strided {
    pub fn new(stream: &Stream, rng: &mut Rng, size: [usize; 2], channels: usize) -> Result<Self> {
        let number = Number::ALL[rng.usize(..Number::ALL.len())];
        let (axes, order) = AXES[rng.usize(..if channels == 1 { 6 } else { 4 })];
        let images = if order.contains(&3) {
            rng.usize(1..4)
        } else {
            1
        };
        let lens = [size[0], size[1], channels, images];
        // Most are as a library allocates them. The others are permuted, sliced and reversed.
        let is_plain = rng.u8(..3) > 0;
        let mut fastest_first = Vec::from_iter(order.iter().rev().copied());
        if !is_plain {
            rng.shuffle(&mut fastest_first);
        }
        let offset = if is_plain {
            16 * rng.usize(..2)
        } else {
            rng.usize(..6)
        };
        let mut start = offset;
        let mut strides = [0; 4];
        let mut span = 1;
        for axis in fastest_first {
            let stride = span + if is_plain { 0 } else { rng.usize(..2) };
            let is_reversed = rng.u8(..if is_plain { 12 } else { 3 }) == 0;
            strides[axis] = stride as isize * if is_reversed { -1 } else { 1 };
            start += usize::from(is_reversed) * stride * (lens[axis] - 1);
            span = stride * lens[axis];
        }
        let image = rng.usize(..images);
        let grid = Grid {
            number,
            bytes: number.noise(rng, offset + span + 8),
            size: [size[0], size[1], channels],
            start: start.wrapping_add_signed(image as isize * strides[3]),
            strides: [strides[0], strides[1], strides[2]],
        };
        Ok(Self {
            memory: DeviceBuffer::from_slice(stream, &grid.bytes)?,
            offset,
            axes,
            shape: order.iter().map(|&axis| lens[axis]).collect(),
            strides: order.iter().map(|&axis| strides[axis]).collect(),
            image,
            is_bgr: rng.bool(),
            grid,
        })
    }

    pub fn tensor(&self) -> Result<Tensor<'_>> {
        tensor!(Tensor, self, self.memory.view())
    }

    pub fn tensor_mut(&mut self) -> Result<TensorMut<'_>> {
        tensor!(TensorMut, self, self.memory.view_mut())
    }

    /// What the memory holds now.
    pub fn bytes(&self, stream: &Stream) -> Result<Vec<u8>> {
        self.memory.to_vec(stream)
    }
}
