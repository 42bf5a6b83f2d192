//! Arrays, textures and surfaces of a mapped image end with its guard.

use cuda_interop::{GraphicsResource, ResourceDesc, Result, Sampler, Stream, kind};

type Image = GraphicsResource<kind::Image<f32>>;

fn array(image: &mut Image, stream: &Stream) -> Result<Vec<f32>> {
    let mapped = image.map(stream)?;
    let array = mapped.array::<2>()?;
    mapped.unmap()?; //~ E0505 `mapped`
    array.to_vec(stream)
}

fn texture(image: &mut Image, stream: &Stream) -> Result<u64> {
    let mapped = image.map(stream)?;
    let texture = mapped.texture(&Sampler::new())?;
    mapped.unmap()?; //~ E0505 `mapped`
    Ok(texture.as_raw())
}

fn surface(image: &mut Image, stream: &Stream) -> Result<u64> {
    let mut mapped = image.map(stream)?;
    let surface = mapped.surface()?;
    mapped.unmap()?; //~ E0505 `mapped`
    Ok(surface.as_raw())
}

fn texture_over_a_buffer(
    buffer: &mut GraphicsResource<kind::Buffer<f32>>,
    stream: &Stream,
) -> Result<u64> {
    let mapped = buffer.map(stream)?;
    let texture = ResourceDesc::linear(mapped.view())?.texture(&Sampler::new())?;
    mapped.unmap()?; //~ E0505 `mapped`
    Ok(texture.as_raw())
}

fn main() {}
