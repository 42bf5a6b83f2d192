//! A mapped resource stays registered, even if the guard is not used again.

use cuda_interop::{GraphicsResource, Result, Stream, kind};

type Buffer = GraphicsResource<kind::Buffer<u32>>;

fn dropped(mut buffer: Buffer, stream: &Stream) -> Result<()> {
    let _mapped = buffer.map(stream)?;
    drop(buffer); //~ E0505 `buffer`
    Ok(())
}

fn unregistered(mut buffer: Buffer, stream: &Stream) -> Result<()> {
    let _mapped = buffer.map(stream)?;
    buffer.unregister()?; //~ E0505 `buffer`
    Ok(())
}

fn main() {}
