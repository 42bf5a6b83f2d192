//! A resource has one mapping at a time.

use cuda_interop::{GraphicsResource, Result, Stream, kind, map_all};

type Buffer = GraphicsResource<kind::Buffer<u32>>;

fn alone(buffer: &mut Buffer, stream: &Stream) -> Result<()> {
    let _first = buffer.map(stream)?;
    let _second = buffer.map(stream)?; //~ E0499 `*buffer`
    Ok(())
}

fn in_one_batch(buffer: &mut Buffer, stream: &Stream) -> Result<()> {
    map_all(stream, (&mut *buffer, &mut *buffer))?; //~ E0499 `*buffer`
    Ok(())
}

fn beside_a_batch(buffers: &mut [Buffer], stream: &Stream) -> Result<()> {
    let _batch = map_all(stream, &mut *buffers)?;
    buffers.first_mut().unwrap().map(stream)?; //~ E0499 `*buffers`
    Ok(())
}

fn main() {}
