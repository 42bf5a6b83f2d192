//! A raster as a kernel's argument.

use super::element::ElementType;
use super::raster::Raster;
use crate::driver::{Borrowed, Encoder, Intent, LaunchConfig, MemoryUse, TrackedPointer};
use crate::error::Result;

/// The number of pixels in a quad: the neighbours in a row that a thread converts together.
const QUAD: usize = 4;
/// The threads of a block. It is narrow so that a warp covers two rows, since an array keeps short
/// pieces of several rows together.
const BLOCK: [usize; 3] = [16, 8, 1];
/// A thread takes a quad from this many rows, and prepares for them only once.
const ROWS_PER_THREAD: usize = 4;
/// The limit on a grid's y. The kernels loop over what lies beyond.
const MAX_BLOCKS: usize = 65_535;

/// Whether a kernel can move several elements at once. The kernels have the same enum.
#[derive(Clone, Copy, PartialEq)]
enum Packing {
    /// The layout or the alignment allows only one element, or one texel, at a time.
    Scattered,
    /// One channel of the pixels of a quad is adjacent and aligned.
    Planar,
    /// The three or four channels of the pixels of a quad are adjacent and aligned.
    Interleaved,
}

/// Where a raster's pixels are, as a kernel is told: the struct `Place` of quad.cuh.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    /// The address of the first pixel, or a surface object.
    base: u64,
    /// The bytes from one column, row and channel to the next. A surface has no pitch, so its row
    /// stride is 1, or -1 if it is flipped.
    strides: [i64; 3],
    /// Where the first pixel is in a surface: x in bytes, and y in rows.
    origin: [i32; 2],
    raster: Raster<'a>,
    memory_use: MemoryUse<'a>,
}

impl<'a> Place<'a> {
    /// The place of a raster that is not empty, and is in device memory or allows a surface.
    pub fn new(raster: Raster<'a>, intent: Intent) -> Result<Self> {
        let region = raster.region;
        let start = region.kernel_start(intent)?;
        let [pixel_size, row_pitch, _] = region.strides;
        let strides = match raster.tensor_strides {
            Some(strides) => strides.map(|it| it as i64),
            None => [pixel_size, row_pitch, raster.element.size()].map(|it| it as i64),
        };
        let mut place = Self {
            base: start.base,
            strides,
            origin: start.origin.map(|it| it as i32),
            raster,
            memory_use: start.memory_use,
        };
        if place.is_surface() {
            place.strides[1] = 1;
        }
        if region.flipped {
            place.start_at_last_row();
        }
        Ok(place)
    }

    fn is_surface(&self) -> bool {
        self.raster.region.array_place().is_some()
    }

    fn start_at_last_row(&mut self) {
        let last_row = self.raster.size()[1] as i64 - 1;
        if self.is_surface() {
            self.origin[1] += last_row as i32;
        } else {
            self.base = self.base.wrapping_add_signed(last_row * self.strides[1]);
        }
        self.strides[1] = -self.strides[1];
    }

    /// Whether it is what the kernels for RGBA8 take: whole, aligned quads of four bytes a pixel.
    pub fn is_rgba8(&self) -> bool {
        (self.raster.element, self.raster.channels) == (ElementType::U8, 4)
            && self.has_whole_quads(Packing::Interleaved)
    }

    /// Whether it is linear memory with this many planes, of whole, aligned quads.
    pub fn is_planes(&self, count: usize) -> bool {
        self.raster.channels == count && !self.is_surface() && self.has_whole_quads(Packing::Planar)
    }

    fn has_whole_quads(&self, packing: Packing) -> bool {
        self.packing() == packing && self.raster.size()[0].is_multiple_of(QUAD)
    }

    fn packing(&self) -> Packing {
        let [x_stride, y_stride, channel_stride] = self.strides;
        let size = self.raster.element.size() as i64;
        let channels = self.raster.channels as i64;
        // Every row starts at a multiple of a power of two if this number is such a multiple.
        let row_starts = if self.is_surface() {
            self.origin[0].into()
        } else {
            self.base as i64 | y_stride
        };
        let run = QUAD as i64 * size;
        let plane_starts = if channels == 1 { 0 } else { channel_stride };
        // A quad of RGBA8 is moved as one piece of 16 bytes, and so needs that alignment.
        let interleaved_run = if (channels, size) == (4, 1) { 16 } else { run };
        if x_stride == size && (row_starts | plane_starts) % run == 0 {
            Packing::Planar
        } else if channels >= 3
            && (x_stride, channel_stride) == (channels * size, size)
            && row_starts % interleaved_run == 0
        {
            Packing::Interleaved
        } else {
            Packing::Scattered
        }
    }
}

impl Borrowed for Place<'_> {
    fn encode_borrowed<'a>(&'a self, encoder: &mut Encoder<'a>) {
        encoder.pointer(TrackedPointer(self.base, self.memory_use));
        encoder.plain(&self.strides);
        encoder.plain(&self.origin);
        encoder.plain(&[
            self.raster.element as i32,
            self.packing() as i32,
            self.raster.channels as i32,
            self.is_surface().into(),
            self.raster.is_bgr.into(),
            0,
        ]);
    }
}

/// A launch whose threads share all the quads of this size.
pub(super) fn launch_config(size: [usize; 2]) -> LaunchConfig {
    launch_config_within(size, [usize::MAX, MAX_BLOCKS])
}

/// A launch with at most this many blocks on each axis.
pub(super) fn launch_config_within([width, height]: [usize; 2], most: [usize; 2]) -> LaunchConfig {
    let columns = width.div_ceil(QUAD * BLOCK[0]).min(most[0]);
    let rows = height.div_ceil(BLOCK[1] * ROWS_PER_THREAD).min(most[1]);
    LaunchConfig::new([columns, rows, 1], BLOCK)
}
