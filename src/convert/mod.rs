//! Tensors and video frames to images and back, in one safe call and with no kernel to write.
//!
//! | From | To | Call |
//! |---|---|---|
//! | A [`Tensor`] | An image | [`tensor_to_image`] |
//! | An image | A [`TensorMut`] | [`image_to_tensor`] |
//! | A [`YuvFrame`] | An image | [`yuv_to_image`] |
//! | An image | A [`YuvFrameMut`] | [`image_to_yuv`] |
//!
//! ```no_run
//! # use cuda_interop::{DeviceView, GraphicsResource, Stream, kind};
//! use cuda_interop::convert::{Axes, Tensor, ToImageOptions, tensor_to_image};
//!
//! # fn show(stream: &Stream, output: DeviceView<'_, f32>, texture: &mut GraphicsResource<kind::Image<[u8; 4]>>)
//! # -> cuda_interop::Result<()> {
//! let tensor = Tensor::new(output, Axes::Nchw, &[8, 3, 480, 640])?.image(1)?;
//! let options = ToImageOptions::new().with_auto_range();
//! let mut mapped = texture.map(stream)?;
//! tensor_to_image(stream, tensor, &mut mapped.array_mut::<2>()?, &options)?;
//! mapped.unmap()
//! # }
//! ```
//!
//! # Images
//!
//! An image is whatever a [copy](crate::CopySource) takes, with a [`Pixel`] as its element. Its
//! region of interest has the size of the other side, or it is linear memory of one dimension with as
//! many pixels. An integer channel stands for 0 to 1.
//!
//! Device memory, and 2D arrays with [`ImageUse::SURFACE`](crate::ImageUse::SURFACE), are converted
//! in one pass. Other memory passes through a scratch buffer that the stream keeps. So a steady frame
//! on one `Stream` or its clones allocates nothing, and waits on the host only if it names an ordinary
//! host slice. The first conversion loads the kernels, which waits for the context.
//!
//! # Errors
//!
//! A conversion that is refused writes nothing. Each fails with:
//! - [`SizeMismatch`](crate::Error::SizeMismatch) if the widths and heights differ.
//! - [`InvalidArgument`](crate::Error::InvalidArgument) if the channels or the options do not fit.
//! - [`WrongContext`](crate::Error::WrongContext) if memory is of another context than the stream.
//! - [`Capturing`](crate::Error::Capturing) if the stream is being captured into a graph.
//! - [`Jit`](crate::Error::Jit) if the driver cannot compile the kernels.
//! - [`Driver`](crate::Error::Driver) if the driver fails.

mod color_map;
mod element;
mod frame;
mod layout;
mod per_channel;
mod place;
mod raster;
mod steps;
mod tensor;
mod to_image;
mod to_tensor;
mod video;
mod workspace;

pub use color_map::{ColorMap, Palette};
pub use element::{Element, Pixel};
pub use frame::{YuvFrame, YuvFrameMut};
pub use layout::Axes;
pub use tensor::{Tensor, TensorMut};
pub use to_image::{ToImageOptions, tensor_to_image};
pub use to_tensor::{ToTensorOptions, image_to_tensor};
pub use video::{YuvMatrix, YuvOptions, YuvRange, image_to_yuv, yuv_to_image};
