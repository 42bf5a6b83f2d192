//! A mutable view is the only view.

use cuda_interop::{GraphicsResource, Result, Stream, kind};

type Buffer = GraphicsResource<kind::Buffer<u32>>;

fn two(buffer: &mut Buffer, stream: &Stream) -> Result<()> {
    let mut mapped = buffer.map(stream)?;
    let mut first = mapped.view_mut()?;
    let second = mapped.view_mut()?; //~ E0499 `mapped`
    first.copy_from(stream, second.view())
}

fn beside_a_shared_one(buffer: &mut Buffer, stream: &Stream) -> Result<()> {
    let mut mapped = buffer.map(stream)?;
    let source = mapped.view();
    mapped.view_mut()?.copy_from(stream, source) //~ E0502 `mapped`
}

fn main() {}
