//! Owned arrays, with and without mip levels.

use crate::fixtures::image_kernels::ImageKernels;
use crate::fixtures::texels::{for_each_texel, random_texels};
use crate::harness::prelude::*;
use ArrayKind::{Cube, CubeLayered, Layered, Plain};
use bytemuck::cast_slice;
use fastrand::Rng;

tests! {
    []
        each_form_starts_zeroed_and_keeps_its_data,
        each_texel_type_keeps_its_bits,
        each_level_has_its_own_size_and_data,
        an_empty_array_copies_nothing,
        limits_are_checked_before_the_driver,
        senseless_forms_are_refused,
        the_number_of_levels_is_checked,
        a_surface_needs_its_use,
        a_drop_neither_stalls_nor_frees_early,
        uses_on_two_streams_are_ordered,
        a_ping_pong_creates_no_object_per_frame,
        each_sampler_gets_one_texture;
    [Gpu]
        a_kernel_still_reads_a_dropped_array;
}

fn array<const D: usize>(
    stream: &Stream,
    size: [usize; D],
    kind: ArrayKind,
) -> Result<CudaArray<u32, D>> {
    CudaArray::new(stream, size, kind, ImageUse::empty())
}

fn mipmapped<const D: usize>(
    stream: &Stream,
    size: [usize; D],
    kind: ArrayKind,
    levels: usize,
) -> Result<MipmappedArray<u32, D>> {
    MipmappedArray::new(stream, size, kind, ImageUse::empty(), levels)
}

fn each_form_starts_zeroed_and_keeps_its_data() -> Fallible {
    fn check<const D: usize>(stream: &Stream, size: [usize; D], kind: ArrayKind) -> Fallible {
        let len = size.iter().product();
        // The second array is likely to get the memory that the first has dirtied.
        for _ in 0..2 {
            let mut array = array(stream, size, kind)?;
            assert_eq!(
                (array.size(), array.kind(), array.view().roi().size()),
                (size, kind, size)
            );
            assert_eq!(array.to_vec(stream)?, vec![0; len], "{kind:?} {size:?}");
            array.copy_from(stream, ramp(len))?;
            assert_eq!(array.to_vec(stream)?, ramp(len), "{kind:?} {size:?}");

            let last = size.map(|size| size - 1);
            array
                .view_mut()
                .with_roi(Region::new(last, [1; D]))?
                .fill(stream, 0)?;
            assert_eq!(
                array.to_vec(stream)?,
                [ramp(len - 1), vec![0]].concat(),
                "{kind:?} {size:?}"
            );
            assert_fails!(
                array.view().with_roi(Region::new(last, [2; D])),
                Error::OutOfBounds { .. }
            );
            array.destroy()?;
        }
        Ok(())
    }
    let stream = stream()?;
    for width in [1, 7] {
        check(&stream, [width], Plain)?;
        for (kind, rest) in [(Plain, 1), (Plain, 3), (Layered, 1), (Layered, 3)] {
            check(&stream, [width, rest], kind)?;
            check(&stream, [width, 5, rest], kind)?;
        }
        for (kind, faces) in [(Cube, 6), (CubeLayered, 6), (CubeLayered, 18)] {
            check(&stream, [width, width, faces], kind)?;
        }
    }
    Ok(())
}

fn each_texel_type_keeps_its_bits() -> Fallible {
    fn check<T: Texel>(stream: &Stream, rng: &mut Rng) {
        let texels = random_texels::<T>(rng, 15);
        let copy = CudaArray2D::from_slice(stream, [5, 3], &texels)
            .and_then(|array| array.to_vec(stream))
            .unwrap();
        assert_eq!(
            cast_slice::<T, u8>(&copy),
            cast_slice::<T, u8>(&texels),
            "{:?}",
            T::FORMAT
        );
    }
    let stream = stream()?;
    let mut rng = Rng::with_seed(1);
    for_each_texel!(check(&stream, &mut rng));
    assert_fails!(
        CudaArray2D::from_slice(&stream, [5, 3], &ramp(14)),
        Error::SizeMismatch { .. }
    );
    Ok(())
}

fn each_level_has_its_own_size_and_data() -> Fallible {
    fn check<const D: usize>(stream: &Stream, kind: ArrayKind, sizes: &[[usize; D]]) -> Fallible {
        let mut array = mipmapped(stream, sizes[0], kind, sizes.len())?;
        assert_eq!(
            (array.levels(), array.view().levels(), array.view().size()),
            (sizes.len(), sizes.len(), sizes[0])
        );
        let data = |index: usize| {
            ramp(sizes[index].iter().product::<usize>() + 100 * index).split_off(100 * index)
        };
        for (index, &size) in sizes.iter().enumerate() {
            let mut level = array.level_mut(index)?;
            assert_eq!((level.size(), level.kind()), (size, kind));
            assert_eq!(
                level.to_vec(stream)?,
                vec![0; data(index).len()],
                "{kind:?} {size:?}"
            );
            level.copy_from(stream, data(index))?;
        }
        for (index, size) in sizes.iter().enumerate() {
            assert_eq!(
                array.view().level(index)?.to_vec(stream)?,
                data(index),
                "{kind:?} {size:?}"
            );
        }
        assert_fails!(array.level(sizes.len()), Error::OutOfBounds { .. });
        assert_fails!(array.level_mut(usize::MAX), Error::OutOfBounds { .. });
        Ok(array.destroy()?)
    }
    let stream = stream()?;
    check(&stream, Plain, &[[13], [6], [3], [1]])?;
    check(&stream, Plain, &[[9, 3], [4, 1], [2, 1], [1, 1]])?;
    check(
        &stream,
        Plain,
        &[[3, 5, 8], [1, 2, 4], [1, 1, 2], [1, 1, 1]],
    )?;
    check(&stream, Layered, &[[5, 3], [2, 3], [1, 3]])?;
    check(&stream, Layered, &[[5, 2, 3], [2, 1, 3]])?;
    check(&stream, Cube, &[[5, 5, 6], [2, 2, 6], [1, 1, 6]])?;
    check(&stream, CubeLayered, &[[2, 2, 12], [1, 1, 12]])
}

fn an_empty_array_copies_nothing() -> Fallible {
    let stream = stream()?;
    let log = record(|| {
        for size in [[0, 2, 2], [2, 0, 2], [2, 2, 0]] {
            let mut empty = CudaArray3D::<u32>::zeroed(&stream, size)?;
            empty.fill(&stream, 7)?;
            assert_eq!((empty.size(), empty.to_vec(&stream)?), (size, vec![]));
            assert_fails!(
                empty.texture(&Sampler::new()),
                Error::InvalidArgument { .. }
            );
            assert_fails!(empty.surface(), Error::InvalidArgument { .. });
        }
        Ok(())
    })?;
    assert_eq!((log.count("Create"), log.count("Memcpy")), (0, 0));
    Ok(())
}

fn limits_are_checked_before_the_driver() -> Fallible {
    let stream = stream()?;
    let huge = 1 << 24;
    let log = record(|| {
        for width in [huge, (1 << 32) + 1, usize::MAX] {
            assert_fails!(array(&stream, [width], Plain), Error::TooLarge { .. });
            assert_fails!(
                mipmapped(&stream, [width, 1], Plain, 1),
                Error::TooLarge { .. }
            );
        }
        for kind in [Plain, Layered] {
            for size in [[huge, 1], [1, huge]] {
                assert_fails!(
                    array(&stream, size, kind),
                    Error::TooLarge { limit, .. } if *limit < huge
                );
            }
            for size in [[huge, 1, 1], [1, huge, 1], [1, 1, huge], [usize::MAX; 3]] {
                assert_fails!(array(&stream, size, kind), Error::TooLarge { .. });
            }
        }
        assert_fails!(
            array(&stream, [huge, huge, 6], Cube),
            Error::TooLarge { .. }
        );
        assert_fails!(
            array(&stream, [1, 1, 6 * huge], CubeLayered),
            Error::TooLarge { .. }
        );
        Ok(())
    })?;
    assert_eq!(log.count("Create"), 0);

    let Err(Error::TooLarge { limit, .. }) = array(&stream, [huge, 1], Plain) else {
        panic!("it is not too large")
    };
    assert_eq!(
        array(&stream, [limit, 1], Plain)?.to_vec(&stream)?,
        vec![0; limit]
    );
    assert_fails!(
        array(&stream, [limit + 1, 1], Plain),
        Error::TooLarge { .. }
    );
    Ok(())
}

fn senseless_forms_are_refused() -> Fallible {
    let stream = stream()?;
    let log = record(|| {
        assert_fails!(array(&stream, [4], Layered), Error::InvalidArgument { .. });
        assert_fails!(array(&stream, [6, 6], Cube), Error::InvalidArgument { .. });
        for (size, kind) in [
            ([4, 5, 6], Cube),
            ([4, 4, 5], Cube),
            ([4, 4, 12], Cube),
            ([4, 4, 8], CubeLayered),
        ] {
            assert_fails!(array(&stream, size, kind), Error::InvalidArgument { .. });
        }
        assert_fails!(
            CudaArray3D::<u32>::new(&stream, [4; 3], Plain, ImageUse::GATHER),
            Error::InvalidArgument { .. }
        );
        Ok(())
    })?;
    assert_eq!(log.count("Create"), 0);
    Ok(CudaArray2D::<u32>::new(&stream, [4; 2], Plain, ImageUse::GATHER)?.destroy()?)
}

/// The driver would clamp the number in silence.
fn the_number_of_levels_is_checked() -> Fallible {
    let stream = stream()?;
    for levels in [0, 4, usize::MAX] {
        assert_fails!(
            mipmapped(&stream, [7, 2], Plain, levels),
            Error::InvalidArgument { .. }
        );
    }
    // Layers do not shrink, so they add no levels.
    assert_fails!(
        mipmapped(&stream, [2, 2, 16], Layered, 3),
        Error::InvalidArgument { .. }
    );
    Ok(())
}

fn a_surface_needs_its_use() -> Fallible {
    let stream = stream()?;
    assert_fails!(
        array(&stream, [4, 4], Plain)?.surface(),
        Error::MissingUse { .. }
    );
    assert_fails!(
        mipmapped(&stream, [4, 4], Plain, 2)?
            .level_mut(1)?
            .surface(),
        Error::MissingUse { .. }
    );
    let mut levels = MipmappedArray::<u32, 2>::new(&stream, [4, 4], Plain, ImageUse::SURFACE, 2)?;
    let first = levels.level_mut(0)?.surface()?.as_raw();
    assert_ne!(levels.level_mut(1)?.surface()?.as_raw(), first);
    Ok(())
}

fn a_drop_neither_stalls_nor_frees_early() -> Fallible {
    let stream = stream()?;
    let sampler = Sampler::new().with_normalized_coordinates();
    let kernels = Kernels::new(stream.context())?;
    let mut copy = DeviceBuffer::zeroed(&stream, 12)?;
    let mut plain = CudaArray2D::from_slice(&stream, [4, 3], &ramp(12))?;
    let mut levels = mipmapped(&stream, [4, 3], Plain, 2)?;
    stream.synchronize()?;
    let log = record(|| {
        plain.surface()?;
        levels.texture(&sampler)?;
        kernels.delay(&stream)?;
        levels.level_mut(0)?.copy_from(&stream, &plain)?;
        copy.copy_from(&stream, levels.level(0)?)?;
        drop((plain, levels));
        Ok(())
    })?;
    assert_eq!(
        (
            log.count("Synchronize"),
            log.count("ArrayDestroy"),
            log.count("ObjectDestroy")
        ),
        (0, 0, 0)
    );
    let log = record(|| stream.context().synchronize())?;
    assert_eq!(
        (log.count("ArrayDestroy"), log.count("ObjectDestroy")),
        (2, 2)
    );
    assert_eq!(copy.to_vec(&stream)?, ramp(12));
    Ok(())
}

fn a_kernel_still_reads_a_dropped_array() -> Fallible {
    let kernels = ImageKernels::new(stream()?)?;
    let late = &kernels.stream;
    let other = stream()?;
    let source = CudaArray2D::from_slice(late, [3, 1], &[10, 20, 30])?;
    let mut target = CudaArray2D::zeroed(late, [3, 1])?;
    let delays = Kernels::new(late.context())?;
    delays.delay(late)?;
    kernels.advance(late, &mut target, &source)?;
    drop(source);
    CudaArray2D::<u32>::zeroed(&other, [3, 1])?.texture(&Sampler::new())?;
    assert_eq!(target.to_vec(late)?, [21, 31, 11]);
    Ok(())
}

fn uses_on_two_streams_are_ordered() -> Fallible {
    let first = stream()?;
    let second = stream()?;
    let kernels = Kernels::new(first.context())?;
    let mut copy = DeviceBuffer::zeroed(&second, 12)?;
    let mut array = array(&first, [4, 3], Plain)?;
    kernels.delay(&first)?;
    array.fill(&first, 7)?;
    assert_eq!(array.to_vec(&second)?, [7; 12]);
    kernels.delay(&second)?;
    copy.copy_from(&second, &array)?;
    array.fill(&first, 8)?;
    assert_eq!(
        (array.to_vec(&first)?, copy.to_vec(&second)?),
        (vec![8; 12], vec![7; 12])
    );
    Ok(())
}

fn a_ping_pong_creates_no_object_per_frame() -> Fallible {
    let kernels = ImageKernels::new(stream()?)?;
    let stream = &kernels.stream;
    let mut source = CudaArray2D::zeroed(stream, [4, 3])?;
    let mut target = CudaArray2D::zeroed(stream, [4, 3])?;
    let mut frame = |_| {
        kernels
            .advance(stream, &mut target, &source)
            .map(|()| std::mem::swap(&mut source, &mut target))
    };
    let first = record(|| (0..2).try_for_each(&mut frame))?;
    assert_eq!(
        (
            first.count("cuTexObjectCreate"),
            first.count("cuSurfObjectCreate")
        ),
        (2, 2)
    );
    let steady = record(|| (0..20).try_for_each(&mut frame))?;
    assert_eq!(
        ["Launch", "Create", "Destroy", "Alloc"].map(|part| steady.count(part)),
        [20, 0, 0, 0]
    );
    Ok(())
}

fn each_sampler_gets_one_texture() -> Fallible {
    let array = array(&stream()?, [4, 3], Plain)?;
    let border = |red| {
        Sampler::new()
            .with_address(AddressMode::Border)
            .with_border([red, 0.0, 0.0, 0.0])
    };
    let handles = || -> Result<Vec<u64>> {
        [Sampler::new(), border(1.0), border(2.0)]
            .iter()
            .map(|sampler| Ok(array.texture(sampler)?.as_raw()))
            .collect()
    };
    let first = handles()?;
    assert_eq!(
        std::collections::HashSet::<&u64>::from_iter(&first).len(),
        3
    );
    assert_eq!(handles()?, first);
    assert_eq!(
        ResourceDesc::array(array.view())
            .texture(&Sampler::new())?
            .as_raw(),
        first[0]
    );
    Ok(())
}
