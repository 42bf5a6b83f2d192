//! Several levels or layers of one image, lent at once.

use super::module;
use crate::harness::prelude::*;
use cuda_interop::kernel::{ImageParts, UInt2};

tests_also_staged! {
    [NotStaged]
        overlapping_parts_are_refused,
        owned_layers_go_back_to_their_place,
        lines_are_split_and_destroyed_with_their_array,
        a_failed_split_keeps_what_was_written;
    [Gpu, NotStaged]
        an_owned_mip_chain_matches_the_model,
        one_launch_reads_an_owned_layer_and_writes_another;
    [Gl]
        mapped_parts_are_written_in_any_order,
        a_read_only_mapping_is_not_split;
    [Gl, Gpu]
        a_mapped_mip_chain_matches_the_model;
}

const SIZE: [usize; 2] = [77, 20];
const LEVELS: usize = 7;

/// What the kernel `halve` makes of an image of this size, in an image of `new_size`.
fn halved(texels: &[u32], [width, height]: [usize; 2], new_size: [usize; 2]) -> Vec<u32> {
    let at = |x: usize, y: usize| texels[y.min(height - 1) * width + x.min(width - 1)];
    let texel = |index| {
        let (x, y) = (2 * (index % new_size[0]), 2 * (index / new_size[0]));
        let terms = (0..4).map(|i| at(x + i % 2, y + i / 2).wrapping_mul(2 * i as u32 + 1));
        terms.fold(0, u32::wrapping_add)
    };
    (0..new_size[0] * new_size[1]).map(texel).collect()
}

/// All levels of an image of `SIZE` that starts with `base`.
fn model_chain(base: Vec<u32>) -> Vec<Vec<u32>> {
    let size = |level: usize| SIZE.map(|length| (length >> level).max(1));
    let mut levels = vec![base];
    for level in 1..LEVELS {
        levels.push(halved(&levels[level - 1], size(level - 1), size(level)));
    }
    levels
}

fn halve(stream: &Stream, source: ArrayView<u32, 2>, target: ArrayViewMut<u32, 2>) -> Result<()> {
    let size = target.size();
    let texture = source.texture(&Sampler::new())?;
    let arguments = (texture, target.surface()?, UInt2(size.map(|it| it as u32)));
    let kernel = module(stream)?.function("halve")?;
    // SAFETY: these are the kernel's parameters, and it stays within the size.
    unsafe { kernel.launch(stream, LaunchConfig::for_size(size), arguments) }
}

/// Computes a level from the one before, each on a stream of its own.
fn make_level(context: &Context, parts: &ImageParts<u32>, level: usize) -> Result<()> {
    let stream = context.new_stream()?;
    if level == 1 {
        Kernels::new(context)?.delay(&stream)?;
    }
    halve(&stream, parts.level(level - 1)?, parts.level_mut(level)?)
}

fn an_owned_mip_chain_matches_the_model() -> Fallible {
    let stream = stream()?;
    let model = model_chain(R32UI.noise(SIZE[0] * SIZE[1], 1));
    let mut image =
        MipmappedArray::new(&stream, SIZE, ArrayKind::Plain, ImageUse::SURFACE, LEVELS)?;
    image.level_mut(0)?.copy_from(&stream, &model[0])?;
    for level in 1..LEVELS {
        image.split(|parts| make_level(stream.context(), parts, level))?;
    }
    for (level, expected) in model.iter().enumerate() {
        same_bits(level, &image.level(level)?.to_vec(&stream)?, expected)?;
    }
    Ok(())
}

fn a_mapped_mip_chain_matches_the_model() -> Fallible {
    let gl = GlFixture::new()?;
    let image = GlImage::new(GlTarget::Texture2D, R32UI, [SIZE[0], SIZE[1], 1], LEVELS);
    let mut resource = image.register::<u32>(&gl, Access::ReadWrite, ImageUse::SURFACE)?;
    for seed in [1, 2] {
        let model = model_chain(image.fill(seed).remove(0));
        let mut mapped = resource.map(&gl.stream)?;
        for level in 1..LEVELS {
            mapped.split(|parts| make_level(gl.stream.context(), parts, level))?;
        }
        mapped.unmap()?;
        for (level, expected) in model.iter().enumerate() {
            same_bits(level, &image.read(level), expected)?;
        }
    }
    Ok(())
}

/// An owned array of three layers of `SIZE`, and its texels.
fn three_layers(stream: &Stream) -> Result<(CudaArray3D<u32>, Vec<Vec<u32>>)> {
    let size = [SIZE[0], SIZE[1], 3];
    let layers = Vec::from_iter((0..3).map(|seed| R32UI.noise(SIZE[0] * SIZE[1], seed)));
    let mut array = CudaArray::new(stream, size, ArrayKind::Layered, ImageUse::SURFACE)?;
    array.copy_from(stream, layers.concat())?;
    Ok((array, layers))
}

fn one_launch_reads_an_owned_layer_and_writes_another() -> Fallible {
    let stream = stream()?;
    let (mut array, mut layers) = three_layers(&stream)?;
    for (from, to) in [(0, 2), (2, 1), (1, 2)] {
        Kernels::new(stream.context())?.delay(&stream)?;
        array.split(|parts| halve(&stream, parts.layer(from, 0)?, parts.layer_mut(to, 0)?))?;
        layers[to] = halved(&layers[from], SIZE, SIZE);
    }
    same_bits("the layers", &array.to_vec(&stream)?, &layers.concat())
}

fn owned_layers_go_back_to_their_place() -> Fallible {
    let stream = stream()?;
    let (mut array, layers) = three_layers(&stream)?;
    let copy = |array: &mut CudaArray3D<u32>| {
        array.split(|parts| {
            parts
                .layer_mut(2, 0)?
                .copy_from(&stream, parts.layer(0, 0)?)
        })
    };
    copy(&mut array)?;
    let expected = [0, 1, 0].map(|layer| &layers[layer][..]).concat();
    same_bits("the first split", &array.to_vec(&stream)?, &expected)?;

    // The next split must not lend the copies that the last one left.
    array.fill(&stream, 9)?;
    assert_eq!(record(|| copy(&mut array))?.count("cuArray3DCreate"), 0);
    same_bits(
        "the second",
        &array.to_vec(&stream)?,
        &vec![9; expected.len()],
    )
}

fn lines_are_split_and_destroyed_with_their_array() -> Fallible {
    let stream = stream()?;
    let mut lines =
        CudaArray2D::<u32>::new(&stream, [3, 2], ArrayKind::Layered, ImageUse::empty())?;
    lines.copy_from(&stream, ramp(6))?;
    lines.split(|parts| parts.line_mut(0, 0)?.copy_from(&stream, parts.line(1, 0)?))?;
    assert_eq!(lines.to_vec(&stream)?, [4, 5, 6, 4, 5, 6]);
    stream.context().synchronize()?;
    assert_eq!(record(|| lines.destroy())?.count("cuArrayDestroy"), 3);
    Ok(())
}

fn a_failed_split_keeps_what_was_written() -> Fallible {
    let stream = stream()?;
    let (mut array, mut layers) = three_layers(&stream)?;
    let failed = array.split(|parts| {
        parts.layer_mut(0, 0)?.fill(&stream, 1)?;
        parts.layer(3, 0).map(drop)
    });
    assert_fails!(failed, Error::OutOfBounds { .. });
    let panicked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        array.split(|parts| -> Result<()> {
            parts.layer_mut(1, 0)?.fill(&stream, 2)?;
            std::panic::resume_unwind(Box::new(()))
        })
    }));
    assert!(panicked.is_err());
    layers[0].fill(1);
    layers[1].fill(2);
    same_bits("the layers", &array.to_vec(&stream)?, &layers.concat())
}

fn overlapping_parts_are_refused() -> Fallible {
    let stream = stream()?;
    let uses = ImageUse::empty();
    let mut image = MipmappedArray::<u32, 3>::new(&stream, [4, 4, 2], ArrayKind::Layered, uses, 3)?;
    image.split(|parts| {
        parts.level::<3>(0)?;
        parts.level::<3>(0)?;
        parts.layer(1, 0)?;
        parts.layer_mut(0, 1)?;
        parts.layer_mut(1, 1)?;
        parts.level_mut::<3>(2)?;
        let message = assert_fails!(parts.layer_mut(0, 0), Error::InvalidArgument { .. });
        assert_mentions(&message, &["layer 0 of level 0 overlaps level 0", "split"]);
        assert_fails!(parts.level_mut::<3>(0), Error::InvalidArgument { .. });
        assert_fails!(parts.layer(0, 1), Error::InvalidArgument { .. });
        assert_fails!(parts.level::<3>(1), Error::InvalidArgument { .. });
        assert_fails!(parts.layer(1, 2), Error::InvalidArgument { .. });
        assert_fails!(parts.level::<2>(0), Error::DimensionMismatch { .. });
        assert_fails!(parts.level::<3>(3), Error::OutOfBounds { .. });
        Ok(())
    })?;
    Ok(())
}

/// A part that is a copy must still go back after a part of another level has been asked for.
fn mapped_parts_are_written_in_any_order() -> Fallible {
    let gl = GlFixture::new()?;
    let stream = &gl.stream;
    for target in [GlTarget::Texture2DArray, GlTarget::CubeMap] {
        let image = GlImage::new(target, R32UI, [8, 8, 6], 3);
        let mut expected = image.fill::<u32>(1);
        let mut resource = image.register::<u32>(&gl, Access::ReadWrite, ImageUse::empty())?;
        let mut mapped = resource.map(stream)?;
        mapped.split(|parts| {
            let mut layer = parts.layer_mut(1, 0)?;
            let mut level = parts.level_mut::<3>(1)?;
            let last = parts.level::<3>(2)?.to_vec(stream)?;
            assert_eq!(last, expected[2]);
            layer.copy_from(stream, parts.layer(4, 0)?)?;
            level.fill(stream, 7)
        })?;
        mapped.unmap()?;
        expected[0].copy_within(4 * 64..5 * 64, 64);
        expected[1].fill(7);
        for (level, expected) in expected.iter().enumerate() {
            same_bits(format!("{target:?} {level}"), &image.read(level), expected)?;
        }
    }
    Ok(())
}

fn a_read_only_mapping_is_not_split() -> Fallible {
    let gl = GlFixture::new()?;
    let image = GlImage::flat(R32UI, [2, 2]);
    let mut resource = image.register::<u32>(&gl, Access::ReadOnly, ImageUse::empty())?;
    assert_fails!(resource.map(&gl.stream)?.split(|_| Ok(())), Error::ReadOnly);
    Ok(())
}
