//! Neither a guard nor its view outlasts the unmapping.

use cuda_interop::{GraphicsResource, Result, Stream, kind};

type Buffer = GraphicsResource<kind::Buffer<u32>>;

fn guard(buffer: &mut Buffer, stream: &Stream) -> Result<()> {
    let mut mapped = buffer.map(stream)?;
    mapped.unmap()?;
    mapped.view_mut()?.fill(stream, 0) //~ E0382 `mapped`
}

fn view(buffer: &mut Buffer, stream: &Stream) -> Result<()> {
    let mut mapped = buffer.map(stream)?;
    let mut view = mapped.view_mut()?;
    mapped.unmap()?; //~ E0505 `mapped`
    view.fill(stream, 0)
}

fn main() {}
