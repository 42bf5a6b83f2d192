//! A guard does not outlive its resource.

use cuda_interop::{GraphicsResource, MappedResource, Result, Stream, kind};

type Buffer = GraphicsResource<kind::Buffer<u32>>;

fn escape(mut buffer: Buffer, stream: &Stream) -> Result<MappedResource<'_, kind::Buffer<u32>>> {
    buffer.map(stream) //~ E0515 `buffer`
}

fn main() {}
