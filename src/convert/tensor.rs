//! Device memory with the shape and the strides of a tensor.

use super::layout::{Axis, Layout, check_shape};
use super::raster::Raster;
use super::{Axes, Element, Pixel};
use crate::error::{Error, Result};
use crate::memory::copy::{CopyRegion, Space};
use crate::memory::{CopySource, CopyTarget, DeviceView, DeviceViewMut, RawView};
use crate::texture::check_index;
use std::fmt;

/// A tensor of 1, 3 or 4 channels that a conversion reads. Row 0 is the one at index 0 of H.
///
/// ```no_run
/// # use cuda_interop::{DeviceView, convert::{Axes, Tensor}};
/// # fn run(storage: DeviceView<'_, f32>) -> cuda_interop::Result<()> {
/// let second = Tensor::new(storage, Axes::Nchw, &[8, 3, 480, 640])?.image(1)?;
///
/// // Feature map 5 of the same storage, transposed.
/// let map = storage.slice(5 * 480 * 640..)?;
/// let transposed = Tensor::with_strides(map, Axes::Hw, &[640, 480], &[1, 640])?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Tensor<'a>(pub(super) Batch<'a>);

/// A tensor that a conversion writes. It is made like a [`Tensor`], but its strides must give each
/// element memory of its own.
#[derive(Debug)]
pub struct TensorMut<'a>(pub(super) Batch<'a>);

/// The methods of both kinds of tensor. `$check` tests the strides.
macro_rules! tensor_methods {
    ($name:ident, $view:ident, $check:expr) => {
        impl<'a> $name<'a> {
            /// A tensor that fills `memory` with no gaps, with its last axis changing fastest.
            ///
            /// # Errors
            /// [`Error::InvalidArgument`] if `shape` does not fit `axes` or the length of `memory`,
            /// or does not have 1, 3 or 4 channels. [`Error::TooLarge`] if an edge is longer than 2^28.
            pub fn new<T: Element>(
                memory: $view<'a, T>,
                axes: Axes,
                shape: &[usize],
            ) -> Result<Self> {
                Batch::packed::<T>(memory.raw_view.cropped(), axes, shape).map(Self)
            }

            /// A tensor with a stride for each axis, in elements. `memory` starts at its element with
            /// the lowest address, which is its first unless a stride is negative.
            ///
            /// # Errors
            /// [`Error::InvalidArgument`] if `shape` or `strides` does not fit `axes`, the shape does
            /// not have 1, 3 or 4 channels, the tensor reaches beyond `memory`, or the elements
            /// of a [`TensorMut`] overlap. [`Error::TooLarge`] as for [`new`](Self::new).
            pub fn with_strides<T: Element>(
                memory: $view<'a, T>,
                axes: Axes,
                shape: &[usize],
                strides: &[impl TryInto<isize> + Copy + fmt::Debug],
            ) -> Result<Self> {
                let layout = Layout::new(axes, shape, strides)?;
                $check(&layout)?;
                Batch::new::<T>(memory.raw_view.cropped(), &layout).map(Self)
            }

            /// A CHW tensor whose channels are the slices of `planes`, with any pitches.
            ///
            /// # Errors
            /// As for [`new`](Self::new).
            pub fn from_planes<T: Element>(planes: $view<'a, T, 3>) -> Result<Self> {
                Batch::of_planes::<T>(planes.raw_view).map(Self)
            }

            /// One image of the batch. A batch of several must be narrowed so before it is converted.
            ///
            /// # Errors
            /// [`Error::OutOfBounds`] if the batch has no such image.
            pub fn image(self, index: usize) -> Result<Self> {
                self.0.image(index).map(Self)
            }

            /// Says that its channels are blue, green and red, as OpenCV's are.
            #[must_use]
            pub fn with_bgr(mut self) -> Self {
                self.0.first.is_bgr = self.0.first.channels > 1;
                self
            }
        }
    };
}
tensor_methods!(Tensor, DeviceView, |_| Ok::<(), Error>(()));
tensor_methods!(TensorMut, DeviceViewMut, Layout::check_no_overlap);

impl<'a> Tensor<'a> {
    /// Any memory of two dimensions as an HWC tensor, such as a pitched buffer or a mapped texture.
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if it has another number of dimensions, and [`Error::TooLarge`] as
    /// for [`new`](Self::new).
    pub fn from_pixels<P: Pixel>(pixels: &'a impl CopySource<P>) -> Result<Self> {
        Batch::of_one(Raster::of_source(pixels)).map(Self)
    }
}

impl<'a> TensorMut<'a> {
    /// Like [`Tensor::from_pixels`], for writing.
    ///
    /// # Errors
    /// As for `Tensor::from_pixels`.
    pub fn from_pixels<P: Pixel>(pixels: &'a mut impl CopyTarget<P>) -> Result<Self> {
        Batch::of_one(Raster::of_target(pixels)).map(Self)
    }
}

/// The images of a tensor, all of which lie inside borrowed memory.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    first: Raster<'a>,
    len: usize,
    /// The bytes from one image to the next.
    stride: isize,
}

impl<'a> Batch<'a> {
    fn of_one(first: Raster<'a>) -> Result<Self> {
        first.check_is_rectangle("the tensor")?;
        Ok(Self {
            first,
            len: 1,
            stride: 0,
        })
    }

    fn of_planes<T: Element>(planes: RawView<'a, 3>) -> Result<Self> {
        let region = CopyRegion::linear(planes, Space::Device);
        let [width, height, channels] = region.size;
        check_shape(Axes::Chw, &[channels, height, width])?;
        let first_plane = CopyRegion {
            size: [width, height, 1],
            dimensions: 2,
            ..region
        };
        Self::of_one(Raster {
            channels,
            tensor_strides: Some(region.strides.map(|it| it as isize)),
            ..Raster::new::<T>(first_plane)
        })
    }

    fn packed<T: Element>(memory: RawView<'a, 1>, axes: Axes, shape: &[usize]) -> Result<Self> {
        check_shape(axes, shape)?;
        let mut strides = [0; 4];
        let mut len = 1usize;
        for (stride, &axis_len) in strides.iter_mut().zip(shape).rev() {
            *stride = len;
            len = len.saturating_mul(axis_len);
        }
        if len != memory.layout.len() {
            return Err(Error::invalid(format!(
                "the shape {shape:?} has {len} elements, and the memory {}. `slice` the memory, or \
                 use `with_strides`",
                memory.layout.len()
            )));
        }
        Self::new::<T>(memory, &Layout::new(axes, shape, &strides[..shape.len()])?)
    }

    fn new<T: Element>(memory: RawView<'a, 1>, layout: &Layout<'_>) -> Result<Self> {
        if layout.span() > memory.layout.len() as u128 {
            return Err(Error::invalid(format!(
                "{layout} spans {} elements, and the memory has {}. Give the strides in elements, \
                 and pass all of the tensor's memory",
                layout.span(),
                memory.layout.len()
            )));
        }
        // Every offset is inside the memory now, and so fits an `isize` also in bytes.
        let backwards = layout.in_order.iter().filter(|axis| axis.stride < 0);
        let first_element: u128 = backwards.map(|axis| axis.reach()).sum();
        let [columns, rows, channels, images] = layout.in_order;
        let bytes = |axis: Axis| axis.stride * size_of::<T>() as isize;
        let region = CopyRegion {
            address: memory.address + first_element as u64 * size_of::<T>() as u64,
            size: [columns.len, rows.len, 1],
            dimensions: 2,
            ..CopyRegion::linear(memory, Space::Device)
        };
        let first = Raster {
            channels: channels.len,
            tensor_strides: Some([columns, rows, channels].map(bytes)),
            ..Raster::new::<T>(region)
        };
        Ok(Self {
            len: images.len,
            stride: bytes(images),
            ..Self::of_one(first)?
        })
    }

    fn image(self, index: usize) -> Result<Self> {
        check_index("the batch's image", index, self.len)?;
        let mut first = self.first;
        let offset = (index as i64).wrapping_mul(self.stride as i64);
        first.region.address = first.region.address.wrapping_add_signed(offset);
        Self::of_one(first)
    }

    /// The one image that is to be converted.
    pub fn only_image(self) -> Result<Raster<'a>> {
        match self.len {
            1 => Ok(self.first),
            len => Err(Error::invalid(format!(
                "the tensor is a batch of {len} images, and a conversion takes one. Choose it with \
                 `image`"
            ))),
        }
    }
}

impl fmt::Debug for Batch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = &self.first;
        let [width, height] = first.size();
        let Raster {
            channels, element, ..
        } = first;
        write!(
            f,
            "{} x {width}x{height} x {channels} {element:?}",
            self.len
        )
    }
}
