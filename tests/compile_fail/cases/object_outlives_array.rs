//! Views, textures and surfaces borrow their array, and a surface does so exclusively.

use cuda_interop::{CudaArray2D, MipmappedArray, Result, Sampler, Stream};

fn level(array: MipmappedArray<f32, 2>, stream: &Stream) -> Result<Vec<f32>> {
    let level = array.level(1)?;
    drop(array); //~ E0505 `array`
    level.to_vec(stream)
}

fn texture(array: CudaArray2D<f32>) -> Result<u64> {
    let texture = array.texture(&Sampler::new())?;
    drop(array); //~ E0505 `array`
    Ok(texture.as_raw())
}

fn surface(mut array: CudaArray2D<f32>) -> Result<u64> {
    let surface = array.surface()?;
    array.destroy()?; //~ E0505 `array`
    Ok(surface.as_raw())
}

fn read_while_written(mut array: CudaArray2D<f32>) -> Result<[u64; 2]> {
    let surface = array.surface()?;
    let texture = array.texture(&Sampler::new())?; //~ E0502 `array`
    Ok([surface.as_raw(), texture.as_raw()])
}

fn main() {}
