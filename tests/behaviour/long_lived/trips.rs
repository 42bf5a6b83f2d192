//! Each shape and format makes the trip both ways, bit for bit.

use crate::fixtures::levels::{exchange, noise, read_all, write_all};
use crate::fixtures::renderer::Sharer;
use crate::harness::prelude::*;
use bytemuck::cast_slice;

tests_on_each_sharer! {
    []
        buffers_go_both_ways,
        each_format_and_shape_goes_both_ways,
        each_number_of_levels_goes_both_ways,
        a_ring_holds_each_shape;
}

fn buffers_go_both_ways(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    for len in [1, 7, 100_003] {
        let (mut resource, buffer) = sharer.shared_buffer::<u32>(len, Access::ReadWrite)?;
        assert_eq!(
            (resource.len(), resource.transport()),
            (len, sharer.sharing().0)
        );
        same_bits(
            "a new buffer",
            &sharer.read_shared(&buffer, len)?,
            &vec![0; len],
        )?;
        for round in 1..3 {
            let old = Vec::from_iter(ramp(len).iter().map(|word| word * round));
            let new = Vec::from_iter(old.iter().map(|word| !word));
            sharer.write_shared(&buffer, &old)?;
            let mut mapped = resource.map(stream)?;
            same_bits("CUDA", &mapped.view().to_vec(stream)?, &old)?;
            mapped.view_mut()?.copy_from(stream, &new[..])?;
            mapped.unmap()?;
            // The contents outlast a map that leaves them alone.
            resource.map(stream)?.unmap()?;
            same_bits("the renderer", &sharer.read_shared(&buffer, len)?, &new)?;
        }
    }
    // wgpu copies only whole words.
    let (mut bytes, buffer) = sharer.shared_buffer::<u8>(7, Access::ReadWrite)?;
    bytes
        .map(stream)?
        .view_mut()?
        .copy_from(stream, [1, 0, 0, 0, 5, 6, 7])?;
    assert_eq!(sharer.read_shared(&buffer, 1)?, [1]);
    assert_eq!(
        bytes.map(stream)?.view().to_vec(stream)?,
        [1, 0, 0, 0, 5, 6, 7]
    );
    Ok(())
}

/// Each kind of image. The sizes are odd, so that a wrong pitch shows, and span several tiles.
fn shapes<T: Texel>() -> [ImageSpec<T>; 4] {
    [
        ImageSpec::new([77, 45]),
        ImageSpec::volume([21, 13, 9]),
        ImageSpec::layered([37, 21], 3),
        ImageSpec::cube(19),
    ]
}

fn trip<T: Texel>(sharer: &impl Sharer, stream: &Stream, spec: ImageSpec<T>) -> Fallible {
    let (mut resource, image) = sharer.shared_image(spec, Access::ReadWrite)?;
    let info = resource.info();
    let [first, second, third] = [1, 2, 3].map(|seed| noise::<T>(info, seed));
    exchange(
        &mut resource,
        stream,
        &vec![T::zeroed(); first.len()],
        &first,
    )?;
    same_bits(
        "the renderer",
        &sharer.read_levels(&image, info)?,
        cast_slice(&first),
    )?;
    sharer.write_levels(&image, info, cast_slice(&second))?;
    exchange(&mut resource, stream, &second, &third)?;
    resource.map(stream)?.unmap()?;
    same_bits(
        "the renderer, later",
        &sharer.read_levels(&image, info)?,
        cast_slice(&third),
    )
}

fn each_format_and_shape_goes_both_ways(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    let mut table = Table::default();
    macro_rules! check {
        ($($texel:ty),*; $change:expr) => {$(
            for spec in shapes::<$texel>().map(|spec| spec.with_levels(3)).map($change) {
                table.case(format_args!("{spec:?}"), trip(sharer, stream, spec));
            }
        )*};
    }
    check!(u8, [u8; 2], [u8; 4], i8, [i8; 2], [i8; 4]; |spec| spec);
    check!(u16, [u16; 2], [u16; 4], i16, [i16; 2], [i16; 4]; |spec| spec);
    check!(u32, [u32; 2], [u32; 4], i32, [i32; 2], [i32; 4]; |spec| spec);
    check!(f32, [f32; 2], [f32; 4]; |spec| spec);
    #[cfg(feature = "half-2")]
    check!(half::f16, [half::f16; 2], [half::f16; 4]; |spec| spec);
    check!(u8, [u8; 2], [u8; 4], u16, [u16; 2], [u16; 4]; |spec| spec.with_encoding(Encoding::Integer));
    check!([u8; 4]; |spec| spec.with_encoding(Encoding::Srgb));
    check!([u8; 4]; |spec| spec.with_bgra());
    check!([u8; 4]; |spec| spec.with_bgra().with_encoding(Encoding::Srgb));
    check!([u8; 4]; |spec| spec.with_srgb_view());
    check!([u8; 4]; |spec| spec.with_bgra().with_srgb_view());
    table.finish()
}

fn each_number_of_levels_goes_both_ways(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    let mut table = Table::default();
    let unusual = [
        ImageSpec::layered([16, 16], 1),
        ImageSpec::volume([16, 16, 1]),
        ImageSpec::new([1, 16]),
        ImageSpec::layered([300, 130], 2),
    ];
    for spec in shapes::<[u8; 4]>().into_iter().chain(unusual) {
        for spec in [1, 2, 5].map(|levels| spec.with_levels(levels)) {
            table.case(format_args!("{spec:?}"), trip(sharer, stream, spec));
        }
    }
    let window = ImageSpec::<[u8; 4]>::new([1920, 1080])
        .with_bgra()
        .with_srgb_view();
    table.case("a window", trip(sharer, stream, window));
    table.finish()
}

/// A layer that is written by itself reaches the frame, and the rest comes back after the renderer
/// has had it.
fn a_ring_holds_each_shape(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    for spec in shapes::<u32>() {
        let (mut producer, mut consumer) = sharer.ring(spec.with_levels(2), 1)?;
        let mut slot = producer.map(stream)?;
        let info = slot.info();
        let mut texels = noise::<u32>(info, 1);
        write_all(&mut slot, stream, &texels)?;
        if info.layers() > 1 {
            slot.layer_mut(0, 0)?.fill(stream, 7)?;
            texels[..info.width() * info.height()].fill(7);
        }
        slot.unmap()?;
        let frame = consumer.take()?.ok_or("no frame")?;
        let seen = sharer.read_levels(&sharer.image_of(frame.object()), info)?;
        same_bits("the renderer", &seen, cast_slice(&texels))?;
        frame.finish()?;
        same_bits("CUDA", &read_all(&producer.map(stream)?, stream)?, &texels)?;
    }
    Ok(())
}
