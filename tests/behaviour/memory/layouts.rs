//! Layouts, regions and views, compared with a plain model.

use crate::fixtures::layout_model::*;
use crate::harness::prelude::*;
use bytemuck::{Pod, cast_slice, pod_read_unaligned};
use fastrand::Rng;
use std::array::from_fn;

tests! {
    []
        layouts_agree_with_wide_arithmetic,
        narrowed_views_keep_what_is_left_of_the_roi,
        split_parts_cover_a_view_once,
        a_cast_keeps_the_bytes,
        a_reshape_keeps_the_order,
        a_layout_must_fit_its_memory;
}

type Property = fn(&Stream, &mut Rng) -> Fallible;

fn for_seeds(properties: [Property; 3]) -> Fallible {
    let stream = stream()?;
    for (seed, property) in (0..400).flat_map(|seed| properties.map(|property| (seed, property))) {
        property(&stream, &mut Rng::with_seed(seed))
            .map_err(|error| format!("seed {seed}: {error}"))?;
    }
    Ok(())
}

/// Mostly up to `usual`, and sometimes large enough to overflow.
fn risky(rng: &mut Rng, usual: usize) -> usize {
    let huge = [
        1 << 31,
        usize::MAX / 4,
        usize::MAX / 2,
        usize::MAX / 2 + 1,
        usize::MAX - 1,
        usize::MAX,
    ];
    if rng.usize(..12) == 0 {
        huge[rng.usize(..huge.len())]
    } else {
        rng.usize(..=usual)
    }
}

fn layouts_agree_with_wide_arithmetic() -> Fallible {
    fn property<const D: usize>(_: &Stream, rng: &mut Rng) -> Fallible {
        let size: [usize; D] = from_fn(|_| risky(rng, 4));
        let mut strides = [risky(rng, 16); D];
        for axis in 1..D {
            let fitting =
                strides[axis - 1].wrapping_mul(size[axis - 1].wrapping_add(rng.usize(..2)));
            strides[axis] = if rng.usize(..4) == 0 {
                risky(rng, 200)
            } else {
                fitting
            };
        }
        let extent = |axis: usize| size[axis] as u128 * strides[axis] as u128;
        let valid = strides[0] > 0
            && (0..D).all(|axis| extent(axis) <= isize::MAX as u128)
            && (1..D).all(|axis| strides[axis] as u128 >= extent(axis - 1))
            && (2..D).all(|axis| strides[1] == 0 || strides[axis].is_multiple_of(strides[1]));
        let layout = PitchLayout::new(size, strides);
        assert_eq!(
            layout.is_ok(),
            valid,
            "{size:?} with strides {strides:?}: {layout:?}"
        );
        if let Ok(layout) = layout {
            let (len, span) = match size.contains(&0) {
                true => (0, 0),
                false => (
                    size.iter().product(),
                    byte_offset(size.map(|size| size - 1), strides) + strides[0],
                ),
            };
            let gapless = len == 0
                || (1..D).all(|a| {
                    size[a] == 1 || strides[a] == strides[0] * size[..a].iter().product::<usize>()
                });
            let told = (
                layout.len(),
                layout.span(),
                layout.is_empty(),
                layout.is_contiguous(),
            );
            assert_eq!(told, (len, span, len == 0, gapless), "{layout:?}");
        }

        let grow = |bytes: u128, &size: &usize| {
            Some(bytes * size as u128).filter(|&bytes| bytes <= isize::MAX as u128)
        };
        match size.iter().try_fold(12, grow) {
            Some(bytes) => assert_eq!(PitchLayout::packed::<[u32; 3]>(size)?.span() as u128, bytes),
            None => drop(assert_fails!(
                PitchLayout::packed::<[u32; 3]>(size),
                Error::TooLarge { .. }
            )),
        }
        Ok(())
    }
    for_seeds([property::<1>, property::<2>, property::<3>])
}

/// A layout, and memory for it in which no two elements are equal.
fn random_memory<const D: usize>(rng: &mut Rng) -> Result<(PitchLayout<D>, Vec<u32>)> {
    let size = random_size(rng);
    let layout = random_layout::<u32, D>(rng, size)?;
    Ok((layout, ramp(layout.span() / 4)))
}

fn elements<const D: usize>(
    memory: &[u32],
    layout: PitchLayout<D>,
    positions: &[[usize; D]],
) -> Vec<u32> {
    positions
        .iter()
        .map(|&position| memory[byte_offset(position, layout.strides()) / 4])
        .collect()
}

fn region_within<const D: usize>(rng: &mut Rng, size: [usize; D]) -> Region<D> {
    let offset: [usize; D] = from_fn(|axis| rng.usize(..=size[axis] / 2));
    Region::new(
        offset,
        from_fn(|axis| size[axis] - offset[axis] - rng.usize(..=size[axis] / 2)),
    )
}

fn narrowed_views_keep_what_is_left_of_the_roi() -> Fallible {
    fn property<const D: usize>(stream: &Stream, rng: &mut Rng) -> Fallible {
        let (layout, memory) = random_memory::<D>(rng)?;
        let mut view = HostView::new(&memory).with_layout(layout)?;
        // Both in the coordinates of `layout`.
        let mut bounds = whole(layout.size());
        let mut roi = positions(whole(layout.size()));
        for _ in 0..4 {
            let region = match rng.usize(..4) {
                0 => Region::new(from_fn(|_| risky(rng, 2)), from_fn(|_| risky(rng, 4))),
                _ => region_within(rng, bounds.size()),
            };
            let end = |axis: usize| region.offset()[axis] as u128 + region.size()[axis] as u128;
            if (0..D).any(|axis| end(axis) > bounds.size()[axis] as u128) {
                assert_fails!(view.with_roi(region), Error::OutOfBounds { .. });
                assert_fails!(view.sub_view(region), Error::OutOfBounds { .. });
                continue;
            }
            let placed = Region::new(
                from_fn(|axis| bounds.offset()[axis] + region.offset()[axis]),
                region.size(),
            );
            let inside = positions(placed);
            if rng.bool() {
                (view, roi) = (view.with_roi(region)?, inside);
            } else {
                (view, bounds) = (view.sub_view(region)?, placed);
                roi.retain(|position| inside.contains(position));
            }
            let expected = elements(&memory, layout, &roi);
            assert_eq!(
                (view.size(), view.roi().is_empty()),
                (bounds.size(), roi.is_empty()),
                "{view:?}"
            );
            assert_eq!(view.to_vec(stream)?, expected, "{view:?}");
            assert_eq!(
                (view.crop().len(), view.crop().to_vec(stream)?),
                (roi.len(), expected),
                "{view:?}"
            );
        }
        Ok(())
    }
    for_seeds([property::<1>, property::<2>, property::<3>])
}

fn split_parts_cover_a_view_once() -> Fallible {
    fn property<const D: usize>(stream: &Stream, rng: &mut Rng) -> Fallible {
        let (layout, mut memory) = random_memory::<D>(rng)?;
        let roi = region_within(rng, layout.size());
        let axis = rng.usize(..=D);
        let at = risky(rng, 4);
        let mut expected = memory.clone();
        let split = HostViewMut::new(&mut memory)
            .with_layout(layout)?
            .with_roi(roi)?
            .split_at(axis, at);
        if axis == D || at > layout.size()[axis] {
            assert_fails!(split, Error::OutOfBounds { .. });
            return Ok(());
        }
        let (first, second) = split?;
        assert_eq!(
            [first.size()[axis], second.size()[axis]],
            [at, layout.size()[axis] - at]
        );
        let marks = [1 << 20, 2 << 20];
        for (mut part, mark) in [first, second].into_iter().zip(marks) {
            let marked: Vec<_> = part
                .to_vec(stream)?
                .iter()
                .map(|value| value + mark)
                .collect();
            part.copy_from(stream, marked)?;
        }
        for position in positions(roi) {
            expected[byte_offset(position, layout.strides()) / 4] +=
                marks[usize::from(position[axis] >= at)];
        }
        assert_eq!(
            memory, expected,
            "{roi:?} of {layout:?}, split at {at} on axis {axis}"
        );
        Ok(())
    }
    for_seeds([property::<1>, property::<2>, property::<3>])
}

fn a_cast_keeps_the_bytes() -> Fallible {
    fn check<U: Pod, const D: usize>(
        stream: &Stream,
        view: HostView<'_, u32, D>,
        address: usize,
    ) -> Fallible {
        let counts = [view.size()[0], view.roi().offset()[0], view.roi().size()[0]];
        let pitches = &view.layout().strides()[1..];
        if counts
            .iter()
            .any(|count| !(count * 4).is_multiple_of(size_of::<U>()))
        {
            assert_fails!(
                view.cast::<U>(),
                Error::ElementSize { .. } | Error::Misaligned { .. }
            );
        } else if pitches
            .iter()
            .chain([&address])
            .any(|value| !value.is_multiple_of(align_of::<U>()))
        {
            assert_fails!(view.cast::<U>(), Error::Misaligned { .. });
        } else {
            let cast = view.cast::<U>()?;
            assert_eq!(cast.size()[0] * size_of::<U>(), view.size()[0] * 4);
            assert_eq!(
                cast_slice::<U, u8>(&cast.to_vec(stream)?),
                cast_slice::<u32, u8>(&view.to_vec(stream)?)
            );
        }
        Ok(())
    }
    fn property<const D: usize>(stream: &Stream, rng: &mut Rng) -> Fallible {
        let (layout, mut memory) = random_memory::<D>(rng)?;
        memory.push(0);
        let memory = &memory[rng.usize(..2)..];
        let roi = if rng.bool() {
            whole(layout.size())
        } else {
            region_within(rng, layout.size())
        };
        let view = HostView::new(memory).with_layout(layout)?.with_roi(roi)?;
        let checks = [
            check::<u8, D>,
            check::<u16, D>,
            check::<[u8; 3], D>,
            check::<u64, D>,
            check::<[u32; 3], D>,
            check::<[u32; 4], D>,
        ];
        checks
            .iter()
            .try_for_each(|check| check(stream, view, memory.as_ptr().addr()))
    }
    for_seeds([property::<1>, property::<2>, property::<3>])
}

fn a_reshape_keeps_the_order() -> Fallible {
    fn property<const D: usize>(stream: &Stream, rng: &mut Rng) -> Fallible {
        let (layout, memory) = random_memory::<D>(rng)?;
        let view = HostView::new(&memory).with_layout(layout)?;
        let len = layout.len();
        let width = rng.usize(1..4);
        let size = [width, len / width];
        assert_fails!(
            view.reshape([len + 2, usize::MAX / 2]),
            Error::TooLarge { .. }
        );
        if !len.is_multiple_of(width) {
            assert_fails!(view.reshape(size), Error::SizeMismatch { .. });
        } else if memory.len() != len {
            assert_fails!(view.reshape(size), Error::InvalidArgument { .. });
        } else {
            let region = region_within(rng, size);
            let expected: Vec<_> = positions(region)
                .iter()
                .map(|[x, y]| memory[y * width + x])
                .collect();
            assert_eq!(
                view.reshape(size)?.sub_view(region)?.to_vec(stream)?,
                expected,
                "{region:?} of {size:?}"
            );
            if len > 0 {
                assert_fails!(
                    view.with_roi(whole([0; D]))?.reshape(size),
                    Error::InvalidArgument { .. }
                );
            }
        }
        Ok(())
    }
    for_seeds([property::<1>, property::<2>, property::<3>])
}

fn a_layout_must_fit_its_memory() -> Fallible {
    fn property<const D: usize>(stream: &Stream, rng: &mut Rng) -> Fallible {
        let size = random_size::<D>(rng);
        let layout = random_layout::<[u8; 3], D>(rng, size)?;
        let len = (layout.span().div_ceil(3) + 1).saturating_sub(rng.usize(..3));
        let bytes = random_bytes(rng, len * 3);
        assert_fails!(
            HostView::new(&bytes).with_layout(layout),
            Error::InvalidArgument { .. }
        );
        let view = HostView::new(&bytes).cast::<[u8; 3]>()?.with_layout(layout);
        let starts: Vec<_> = positions(whole(size))
            .iter()
            .map(|&at| byte_offset(at, layout.strides()))
            .collect();
        if starts.iter().any(|start| start + 3 > bytes.len()) {
            assert_fails!(view, Error::OutOfBounds { .. });
        } else {
            let expected: Vec<[u8; 3]> = starts
                .iter()
                .map(|&at| pod_read_unaligned(&bytes[at..at + 3]))
                .collect();
            assert_eq!(view?.to_vec(stream)?, expected, "{layout:?}");
        }
        Ok(())
    }
    assert_fails!(
        HostView::new(&ramp(9)).with_layout(PitchLayout::new([2, 2], [4, 9])?),
        Error::Misaligned { .. }
    );
    for_seeds([property::<1>, property::<2>, property::<3>])
}
