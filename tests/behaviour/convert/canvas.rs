//! Images of random content, in every kind of memory.

use super::number::{Grid, Number};
use crate::harness::prelude::*;
use bytemuck::{Pod, cast_slice, pod_read_unaligned};
use fastrand::Rng;
use half::{bf16, f16};

/// A pixel, or a sample of a frame.
pub trait TestPixel: Pod {
    const NUMBER: Number;
    const CHANNELS: usize = size_of::<Self>() / [1, 2, 2, 2, 4][Self::NUMBER as usize];

    /// An array of these, or other memory if they are no texels.
    fn array(stream: &Stream, size: [usize; 2], data: &[Self]) -> Result<Box<dyn Memory<Self>>> {
        Ok(Box::new(PitchedBuffer::from_slice(stream, size, data)?))
    }
}

macro_rules! test_pixels {
    ($($number:ident: texels $($texel:ty),*; others $($other:ty),*;)*) => {$(
        $(impl TestPixel for $texel {
            const NUMBER: Number = Number::$number;

            fn array(stream: &Stream, size: [usize; 2], data: &[Self]) -> Result<Box<dyn Memory<Self>>> {
                Ok(Box::new(CudaArray::from_slice(stream, size, data)?))
            }
        })*
        $(impl TestPixel for $other {
            const NUMBER: Number = Number::$number;
        })*
    )*};
}
test_pixels! {
    U8: texels u8, [u8; 2], [u8; 4]; others [u8; 3];
    U16: texels u16, [u16; 2], [u16; 4]; others [u16; 3];
    F16: texels [f16; 4]; others;
    Bf16: texels; others [bf16; 3];
    F32: texels f32, [f32; 4]; others [f32; 3];
}

/// Runs `$case::<P>(stream, rng)` with `$count` seeds for each type of pixel, as cases of a table.
macro_rules! each_pixel {
    ($case:ident, $count:expr, [$($pixel:ty),*]) => {{
        let stream = stream()?;
        let mut table = Table::default();
        let mut seeds = 0..;
        $(for seed in seeds.by_ref().take($count) {
            let outcome = $case::<$pixel>(&stream, &mut fastrand::Rng::with_seed(seed));
            table.case(format!("{}, seed {seed}", stringify!($pixel)), outcome);
        })*
        table.finish()
    }};
}

pub trait Memory<P> {
    fn source(&self, size: [usize; 2], roi: Region<2>) -> Result<Box<dyn CopySource<P> + '_>>;
    fn target(&mut self, size: [usize; 2], roi: Region<2>) -> Result<Box<dyn CopyTarget<P> + '_>>;
}

macro_rules! memory {
    ($type:ty, $bound:ident, |$this:ident, $size:tt| $view:expr, $view_mut:expr) => {
        impl<P: $bound> Memory<P> for $type {
            fn source(
                &self,
                $size: [usize; 2],
                roi: Region<2>,
            ) -> Result<Box<dyn CopySource<P> + '_>> {
                let $this = self;
                Ok(Box::new($view.with_roi(roi)?))
            }

            fn target(
                &mut self,
                $size: [usize; 2],
                roi: Region<2>,
            ) -> Result<Box<dyn CopyTarget<P> + '_>> {
                let $this = self;
                Ok(Box::new($view_mut.with_roi(roi)?))
            }
        }
    };
}
memory!(
    Vec<P>,
    Pod,
    |it, size| HostView::new(it).reshape(size)?,
    HostViewMut::new(it).reshape(size)?
);
memory!(
    DeviceBuffer<P>,
    Pod,
    |it, size| it.view().reshape(size)?,
    it.view_mut().reshape(size)?
);
memory!(PitchedBuffer<P, 2>, Pod, |it, _| it.view(), it.view_mut());
memory!(CudaArray<P, 2>, Texel, |it, _| it.view(), it.view_mut());

/// An image that is a region of larger memory, so that a stray write shows.
pub struct Canvas<P> {
    memory: Box<dyn Memory<P>>,
    whole: [usize; 2],
    roi: Region<2>,
    /// What the memory held at first.
    pub grid: Grid,
}

impl<P: TestPixel> Canvas<P> {
    pub fn new(stream: &Stream, rng: &mut Rng, size: [usize; 2]) -> Result<Self> {
        let alignment = if rng.bool() { 4 } else { 1 };
        let roi = Region::new([alignment * rng.usize(..3), rng.usize(..3)], size);
        let [left, top] = roi.offset();
        let width = (left + size[0] + rng.usize(..3)).next_multiple_of(alignment);
        let whole = [width, top + size[1] + rng.usize(..3)];
        let channels = P::CHANNELS;
        let grid = Grid {
            number: P::NUMBER,
            bytes: P::NUMBER.noise(rng, whole[0] * whole[1] * channels),
            size: [size[0], size[1], channels],
            start: (top * width + left) * channels,
            strides: [channels, width * channels, 1].map(|it| it as isize),
        };
        let data = Vec::from_iter(
            grid.bytes
                .chunks(size_of::<P>())
                .map(pod_read_unaligned::<P>),
        );
        let memory: Box<dyn Memory<P>> = match rng.u8(..7) {
            0 => Box::new(data),
            1 | 2 => Box::new(DeviceBuffer::from_slice(stream, &data)?),
            3 => Box::new(PitchedBuffer::from_slice(stream, whole, &data)?),
            _ => P::array(stream, whole, &data)?,
        };
        Ok(Self {
            memory,
            whole,
            roi,
            grid,
        })
    }

    pub fn source(&self) -> Result<Box<dyn CopySource<P> + '_>> {
        self.memory.source(self.whole, self.roi)
    }

    pub fn target(&mut self) -> Result<Box<dyn CopyTarget<P> + '_>> {
        self.memory.target(self.whole, self.roi)
    }

    /// What the memory holds now.
    pub fn bytes(&self, stream: &Stream) -> Result<Vec<u8>> {
        let mut pixels = vec![P::zeroed(); self.whole[0] * self.whole[1]];
        let all = self
            .memory
            .source(self.whole, Region::new([0; 2], self.whole))?;
        HostViewMut::new(&mut pixels).copy_from(stream, &*all)?;
        Ok(cast_slice(&pixels).to_vec())
    }
}
