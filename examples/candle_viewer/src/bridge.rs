//! From candle's tensors to images and back. Copy this file into your program.

use candle_core::op::BackpropOp;
use candle_core::{CudaStorage, Device, Storage, Tensor};
use cuda_interop::convert::{self, Axes, ToImageOptions, ToTensorOptions};
use cuda_interop::{ArrayView, ArrayViewMut, DeviceView, DeviceViewMut, Stream};
use std::error::Error;

type Fallible<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

/// Shows a CHW tensor of `f32`. It may be a view of another, with any offset and strides.
pub fn show(
    stream: &Stream,
    tensor: &Tensor,
    image: &mut ArrayViewMut<'_, [u8; 4], 2>,
    options: &ToImageOptions<'_>,
) -> Fallible {
    let (storage, layout) = tensor.storage_and_layout();
    let Storage::Cuda(storage) = &*storage else {
        return Err("the tensor is not on a CUDA device".into());
    };
    // The slice is the whole storage, of which the tensor may be a later part.
    let memory = storage
        .as_cuda_slice::<f32>()?
        .slice(layout.start_offset()..);
    Ok(DeviceView::with_cudarc(&memory, |memory| {
        let tensor =
            convert::Tensor::with_strides(memory, Axes::Chw, layout.dims(), layout.stride())?;
        convert::tensor_to_image(stream, tensor, image, options)
    })?)
}

/// Makes a CHW tensor of `f32` of an image.
pub fn to_tensor(
    stream: &Stream,
    image: ArrayView<'_, [u8; 4], 2>,
    device: &Device,
    options: &ToTensorOptions,
) -> Fallible<Tensor> {
    let device = device.as_cuda_device()?;
    let [width, height] = image.size();
    let shape = [3, height, width];
    let mut memory = device.alloc_zeros::<f32>(3 * height * width)?;
    DeviceViewMut::with_cudarc(&mut memory.as_view_mut(), |memory| {
        let tensor = convert::TensorMut::new(memory, Axes::Chw, &shape)?;
        convert::image_to_tensor(stream, image, tensor, options)
    })?;
    let storage = Storage::Cuda(CudaStorage::wrap_cuda_slice(memory, device.clone()));
    Ok(Tensor::from_storage(
        storage,
        &shape,
        BackpropOp::none(),
        false,
    ))
}
