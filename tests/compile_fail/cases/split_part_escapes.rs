//! A part of an image ends with its split, and the whole is not used meanwhile.

use cuda_interop::{MappedResource, MipmappedArray, Result, Stream, kind};

fn returned(stream: &Stream, image: &mut MipmappedArray<u32, 2>) -> Result<()> {
    let mut level = image.split(|parts| parts.level_mut::<2>(0))?; //~ lifetime
    level.fill(stream, 0)
}

fn whole_is_used(stream: &Stream, image: &mut MipmappedArray<u32, 2>) -> Result<()> {
    image.split(|parts| parts.level_mut::<2>(0)?.copy_from(stream, image.level(0)?)) //~ E0502
}

fn unmapped(mut mapped: MappedResource<kind::Image<u32>>) -> Result<()> {
    mapped.split(|_| mapped.unmap()) //~ E0505
}

fn main() {}
