//! Resource descriptors, and what they and samplers refuse.

use crate::fixtures::texels::for_each_texel;
use crate::harness::prelude::*;

tests! {
    []
        the_format_follows_from_the_type,
        each_kind_fills_in_the_raw_struct,
        alignment_is_checked,
        limits_are_checked,
        settings_that_would_be_ignored_are_refused,
        linear_memory_is_only_fetched,
        only_a_level_with_layers_is_sampled_from_a_copy;
}

/// The struct as the header lays it out: the kind, then the first words of the union.
fn words(desc: &ResourceDesc<'_>) -> (u32, [u64; 5]) {
    let raw = desc.as_raw();
    let start = std::ptr::from_ref(&raw);
    // SAFETY: the kind is an integer at the start, and the union after it is zeroed before it is
    // filled in.
    unsafe {
        (
            start.cast::<u32>().read(),
            start.cast::<u64>().add(1).cast::<[u64; 5]>().read(),
        )
    }
}

/// The header's `CUarray_format` and the number of channels, as one word.
fn format_word(code: u64, channels: u64) -> u64 {
    code | channels << 32
}

fn the_format_follows_from_the_type() -> Fallible {
    fn describe<T: Texel>(stream: &Stream, seen: &mut Vec<(ChannelType, usize, u64)>) {
        let buffer = DeviceBuffer::<T>::zeroed(stream, 4).unwrap();
        let desc = ResourceDesc::linear(buffer.view()).unwrap();
        assert_eq!(
            (desc.format(), desc.format().size_in_bytes()),
            (T::FORMAT, size_of::<T>())
        );
        seen.push((
            desc.format().channel(),
            desc.format().channels(),
            words(&desc).1[1],
        ));
    }
    let stream = stream()?;
    let mut seen = Vec::new();
    for_each_texel!(describe(&stream, &mut seen));
    use ChannelType::*;
    let codes = [
        (U8, 1),
        (I8, 8),
        (U16, 2),
        (I16, 9),
        (U32, 3),
        (I32, 10),
        (F32, 32),
    ];
    let codes = codes
        .into_iter()
        .chain(cfg!(feature = "half-2").then_some((F16, 16)));
    let expected = codes.flat_map(|(channel, code)| {
        [1, 2, 4].map(|count| (channel, count, format_word(code, count as u64)))
    });
    assert_eq!(seen, Vec::from_iter(expected));
    Ok(())
}

fn each_kind_fills_in_the_raw_struct() -> Fallible {
    type Pair = [f32; 2];
    let stream = stream()?;
    let check = |desc: ResourceDesc<'_>, kind, raw| {
        assert_eq!(
            (desc.kind(), desc.format(), words(&desc)),
            (kind, Pair::FORMAT, raw)
        )
    };
    let line = CudaArray1D::<Pair>::zeroed(&stream, [5])?;
    check(
        ResourceDesc::array(line.view()),
        ResourceKind::Array,
        (0, [line.as_raw() as u64, 0, 0, 0, 0]),
    );
    let levels =
        MipmappedArray::<Pair, 3>::new(&stream, [4; 3], ArrayKind::Plain, ImageUse::empty(), 2)?;
    check(
        ResourceDesc::mipmapped(levels.view()),
        ResourceKind::MipmappedArray,
        (1, [levels.as_raw() as u64, 0, 0, 0, 0]),
    );
    check(
        ResourceDesc::array(levels.level(1)?),
        ResourceKind::Array,
        (0, [levels.level(1)?.as_raw() as u64, 0, 0, 0, 0]),
    );

    let buffer = DeviceBuffer::<Pair>::zeroed(&stream, 100)?;
    let format = format_word(32, 2);
    check(
        ResourceDesc::linear(buffer.slice(64..)?)?,
        ResourceKind::Linear,
        (2, [buffer.as_ptr() + 512, format, 36 * 8, 0, 0]),
    );
    let rows = PitchedBuffer::<Pair, 2>::zeroed(&stream, [5, 3])?;
    let raw = (
        3,
        [
            rows.view().as_ptr(),
            format,
            5,
            3,
            rows.layout().strides()[1] as u64,
        ],
    );
    check(
        ResourceDesc::pitched(rows.view())?,
        ResourceKind::Pitched,
        raw,
    );
    Ok(())
}

fn alignment_is_checked() -> Fallible {
    let buffer = DeviceBuffer::<u32>::zeroed(&stream()?, 1024)?;
    let rows = |start: usize, pitch| {
        ResourceDesc::pitched(
            buffer
                .slice(start..)?
                .with_layout(PitchLayout::new([3, 2], [4, pitch])?)?,
        )
    };
    assert_fails!(
        ResourceDesc::linear(buffer.slice(1..)?),
        Error::Misaligned { value, .. } if *value == buffer.as_ptr() + 4
    );
    assert_fails!(rows(1, 512), Error::Misaligned { value, .. } if *value == buffer.as_ptr() + 4);
    assert_fails!(rows(0, 12), Error::Misaligned { value: 12, .. });
    rows(128, 512)?.texture(&Sampler::new())?;
    assert_fails!(
        ResourceDesc::linear(buffer.slice(..0)?)?.texture(&Sampler::new()),
        Error::InvalidArgument { .. }
    );
    let no_rows = buffer
        .view()
        .with_layout(PitchLayout::new([3, 0], [4, 512])?)?;
    assert_fails!(
        ResourceDesc::pitched(no_rows)?.texture(&Sampler::new()),
        Error::InvalidArgument { .. }
    );
    Ok(())
}

fn limits_are_checked() -> Fallible {
    let stream = stream()?;
    let buffer = DeviceBuffer::<u8>::zeroed(&stream, 1)?;
    // SAFETY: nothing reads the memory, as a descriptor holds only numbers.
    unsafe {
        let line =
            DeviceView::<u8, 1>::with_raw_parts(&stream, buffer.as_ptr(), [1 << 33], |view| {
                ResourceDesc::linear(view).map(drop)
            });
        assert_fails!(line, Error::TooLarge { .. });
        for (size, pitch) in [
            ([1 << 20, 1], 1 << 20),
            ([1, 1 << 20], 512),
            ([1, 2], 1 << 24),
        ] {
            let layout = PitchLayout::new(size, [1, pitch])?;
            let rows =
                DeviceView::<u8, 2>::with_raw_layout(&stream, buffer.as_ptr(), layout, |view| {
                    ResourceDesc::pitched(view).map(drop)
                });
            assert_fails!(rows, Error::TooLarge { .. });
        }
    }
    Ok(())
}

fn settings_that_would_be_ignored_are_refused() -> Fallible {
    fn refused<T: Texel>(stream: &Stream, sampler: Sampler) -> Result<()> {
        let array = CudaArray2D::<T>::zeroed(stream, [4, 4])?;
        let log = record(|| {
            assert_fails!(array.texture(&sampler), Error::InvalidArgument { .. });
            Ok(())
        })?;
        assert_eq!(log.count("cuTexObjectCreate"), 0, "{sampler:?}");
        Ok(())
    }
    let stream = stream()?;
    let plain = Sampler::new;
    refused::<f32>(&stream, plain().with_address(AddressMode::Wrap))?;
    refused::<f32>(
        &stream,
        plain().with_address_per_axis([
            AddressMode::Clamp,
            AddressMode::Mirror,
            AddressMode::Clamp,
        ]),
    )?;
    refused::<u8>(&stream, plain().with_filter(Filter::Linear))?;
    refused::<[i32; 2]>(&stream, plain().with_filter(Filter::Linear))?;
    refused::<u32>(&stream, plain().with_normalized_values())?;
    refused::<i32>(&stream, plain().with_normalized_values())?;
    refused::<[u8; 4]>(&stream, plain().with_srgb())?;
    refused::<[i8; 4]>(&stream, plain().with_normalized_values().with_srgb())?;
    refused::<[u16; 4]>(&stream, plain().with_normalized_values().with_srgb())?;
    refused::<[f32; 4]>(&stream, plain().with_srgb())?;

    let levels =
        MipmappedArray::<u8, 2>::new(&stream, [4, 4], ArrayKind::Plain, ImageUse::empty(), 2)?;
    let blended = || {
        plain()
            .with_normalized_coordinates()
            .with_mipmaps(Filter::Linear)
    };
    assert_fails!(levels.texture(&plain()), Error::InvalidArgument { .. });
    assert_fails!(levels.texture(&blended()), Error::InvalidArgument { .. });
    levels.texture(
        &blended()
            .with_normalized_values()
            .with_srgb()
            .with_filter(Filter::Linear)
            .with_address(AddressMode::Wrap),
    )?;
    Ok(())
}

fn linear_memory_is_only_fetched() -> Fallible {
    let buffer = DeviceBuffer::<f32>::zeroed(&stream()?, 4)?;
    let desc = ResourceDesc::linear(buffer.view())?;
    for sampler in [
        Sampler::new().with_filter(Filter::Linear),
        Sampler::new().with_address(AddressMode::Border),
    ] {
        assert_fails!(desc.texture(&sampler), Error::InvalidArgument { .. });
    }
    desc.texture(&Sampler::new())?;
    Ok(())
}

fn only_a_level_with_layers_is_sampled_from_a_copy() -> Fallible {
    let stream = stream()?;
    let sampler = Sampler::new();
    for (kind, levels, copies) in [
        (ArrayKind::Layered, 2, 1),
        (ArrayKind::Layered, 1, 0),
        (ArrayKind::Plain, 2, 0),
    ] {
        let chain =
            MipmappedArray::<u32, 3>::new(&stream, [8, 8, 3], kind, ImageUse::empty(), levels)?;
        let level = chain.level(0)?;
        let tracked = record(|| level.texture(&sampler).map(drop))?;
        assert_eq!(
            (tracked.count("cuMemcpy"), tracked.count("Synchronize")),
            (copies, 0)
        );

        // A launch with the bare handle is not ordered after the copy, nor the next copy after it.
        let texture = level.texture(&sampler)?;
        let escaping = record(|| {
            texture.as_raw();
            Ok(())
        })?;
        assert_eq!(escaping.count("Synchronize"), copies);
        let escaped = record(|| level.texture(&sampler).map(drop))?;
        assert_eq!(escaped.count("cuCtxSynchronize"), copies);
    }
    Ok(())
}
