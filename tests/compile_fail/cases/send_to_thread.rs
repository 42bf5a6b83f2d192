//! Unmapping needs the GL context of the thread that mapped.

use cuda_interop::{GraphicsResource, Result, Stream, kind, map_all};

type Buffer = GraphicsResource<kind::Buffer<u32>>;

fn guard(buffer: &mut Buffer, stream: &Stream) -> Result<()> {
    let mapped = buffer.map(stream)?;
    std::thread::scope(|scope| _ = scope.spawn(move || drop(mapped)));
    //~ E0277 cannot be sent between threads
    Ok(())
}

fn batch(buffers: &mut [Buffer], stream: &Stream) -> Result<()> {
    let batch = map_all(stream, buffers)?;
    std::thread::scope(|scope| _ = scope.spawn(move || drop(batch)));
    //~ E0277 cannot be sent between threads
    Ok(())
}

fn main() {}
