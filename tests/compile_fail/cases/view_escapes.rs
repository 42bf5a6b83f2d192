//! A view borrows the guard, and not just the resource.

use cuda_interop::{DeviceView, DeviceViewMut, GraphicsResource, Result, Stream, kind};

type Buffer = GraphicsResource<kind::Buffer<u32>>;

fn shared<'a>(buffer: &'a mut Buffer, stream: &'a Stream) -> Result<DeviceView<'a, u32>> {
    let mapped = buffer.map(stream)?;
    Ok(mapped.view()) //~ E0515 `mapped`
}

fn exclusive<'a>(buffer: &'a mut Buffer, stream: &'a Stream) -> Result<DeviceViewMut<'a, u32>> {
    let mut mapped = buffer.map(stream)?;
    mapped.view_mut() //~ E0515 `mapped`
}

fn main() {}
