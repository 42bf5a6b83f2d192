//! A tensor and a frame are borrows, and have only the types that can be converted.

use cuda_interop::convert::*;
use cuda_interop::{DeviceBuffer, GraphicsResource, PitchedBuffer, Result, Stream, kind};

fn in_place(stream: &Stream, memory: &mut DeviceBuffer<u8>) -> Result<()> {
    let tensor = Tensor::new(memory.view(), Axes::Hw, &[2, 2])?;
    tensor_to_image(stream, tensor, memory, &ToImageOptions::new()) //~ E0502 `*memory`
}

fn after_unmap(stream: &Stream, buffer: &mut GraphicsResource<kind::Buffer<f32>>) -> Result<()> {
    let mut mapped = buffer.map(stream)?;
    let tensor = TensorMut::new(mapped.view_mut()?, Axes::Hw, &[2, 2])?;
    mapped.unmap()?; //~ E0505 `mapped`
    image_to_tensor(stream, [0u8; 4], tensor, &ToTensorOptions::new())
}

fn one_plane_twice(y: &mut PitchedBuffer<u8, 2>, chroma: &mut PitchedBuffer<u8, 2>) -> Result<()> {
    YuvFrameMut::yuv420(y, chroma, chroma).map(drop) //~ E0499 `*chroma`
}

fn doubles(memory: &DeviceBuffer<f64>) -> Result<Tensor<'_>> {
    Tensor::new(memory.view(), Axes::Hw, &[2, 2]) //~ E0277 a tensor of `f64` cannot be converted
}

fn main() {}
