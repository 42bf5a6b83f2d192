//! No conversion of a view gives a longer borrow, or a second writer.

use cuda_interop::*;

fn cast<'a>(view: DeviceViewMut<'_, u32>) -> Result<DeviceViewMut<'a, u8>> {
    view.cast() //~ E0621
}

fn reborrowed<'a>(view: &mut DeviceViewMut<'a, u32>) -> DeviceViewMut<'a, u32> {
    view.view_mut() //~ E0621
}

fn read_while_writable<'a>(view: &ArrayViewMut<'a, f32, 2>) -> Result<Texture<'a>> {
    view.texture(&Sampler::new()) //~ E0621
}

fn level<'a>(view: MipmappedView<'_, f32, 2>) -> Result<ArrayView<'a, f32, 2>> {
    view.level(0) //~ E0621
}

fn described<'a>(view: DeviceView<'_, f32>) -> Result<Texture<'a>> {
    ResourceDesc::linear(view)?.texture(&Sampler::new()) //~ E0621
}

fn member<'a>(member: &BatchMember<'a, kind::Buffer<u32>>) -> DeviceView<'a, u32> {
    member.view() //~ E0621
}

fn pinned_slice_during_a_copy(
    pinned: &mut PinnedBuffer<u32>,
    from: &DeviceBuffer<u32>,
    stream: &Stream,
) -> Result<u32> {
    let slice = pinned.as_slice()?;
    pinned.copy_from(stream, from)?; //~ E0502
    Ok(slice[0])
}

fn main() {}
