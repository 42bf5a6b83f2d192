//! The control: it marks no error, so it must compile.

use cuda_interop::{GraphicsResource, Result, Stream, kind, map_all};

type Buffer = GraphicsResource<kind::Buffer<u32>>;

fn alone(mut buffer: Buffer, stream: &Stream) -> Result<()> {
    let mut mapped = buffer.map(stream)?;
    mapped.view_mut()?.fill(stream, 0)?;
    mapped.unmap()?;
    buffer.map(stream)?.view().to_vec(stream)?;
    buffer.unregister()
}

fn in_batches(
    first: &mut Buffer,
    second: &mut Buffer,
    rest: &mut [Buffer],
    stream: &Stream,
) -> Result<()> {
    let mut pair = map_all(stream, (first, second))?;
    let (source, mut target) = pair.members();
    target.view_mut()?.copy_from(stream, source.view())?;
    pair.unmap()?;
    map_all(stream, rest)?
        .members()
        .try_for_each(|mut part| part.view_mut()?.fill(stream, 0))
}

fn unmapped_on_another_thread(buffer: Buffer, stream: Stream) {
    std::thread::spawn(move || drop((buffer, stream)));
}

fn main() {}
