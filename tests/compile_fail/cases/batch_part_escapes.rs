//! What a batch lends ends with the batch, also when it is swapped into a longer-lived place.

use cuda_interop::{GraphicsResource, Result, Stream, kind, map_all};

type Buffer = GraphicsResource<kind::Buffer<u32>>;

fn kept(buffers: &mut [Buffer], stream: &Stream) -> Result<()> {
    let mut batch = map_all(stream, buffers)?;
    let mut part = batch.members().next().unwrap();
    batch.unmap()?; //~ E0505 `batch`
    part.view_mut()?.fill(stream, 0)
}

fn swapped(long: &mut [Buffer], short: &mut [Buffer], stream: &Stream) -> Result<()> {
    let mut outer = map_all(stream, long)?;
    let mut inner = map_all(stream, short)?;
    let mut kept = outer.members().next().unwrap();
    std::mem::swap(&mut kept, &mut inner.members().next().unwrap());
    inner.unmap()?; //~ E0505 `inner`
    kept.view_mut()?.fill(stream, 0)
}

fn main() {}
