//! Copies and fills on every kind of memory, compared byte for byte with a plain model.

use crate::fixtures::layout_model::*;
use crate::fixtures::memory_kinds::{Kind, Write};
use crate::harness::prelude::*;
use bytemuck::{Pod, pod_read_unaligned};
use fastrand::Rng;
use std::any::type_name;

tests! {
    []
        a_copy_changes_just_its_region,
        a_fill_changes_just_its_region,
        sizes_must_match,
        a_flip_on_the_host_reverses_rows,
        the_flip_kernels_are_loaded_once_for_each_context,
        a_large_array_is_made_and_filled_with_no_kernel;
    [StandIn]
        a_large_copy_does_without_a_kernel_that_cannot_load;
    [Gpu]
        a_flip_reverses_the_rows_of_each_slice,
        large_copies_of_surfaces_take_the_kernel;
}

/// Calls `$property(&mut Run, kinds)` for elements of 1, 2, 3, 4, 8, 12 and 16 bytes, in each
/// number of dimensions.
macro_rules! for_all_memory {
    ($property:ident) => {{
        let mut run = Run { stream: stream()?, rng: Rng::with_seed(1), failures: Table::default() };
        for_all_memory!($property, run, [u8, u16, [u8; 4], [i16; 4], [u32; 4]], Kind::array());
        for_all_memory!($property, run, [[u8; 3], [u32; 3]],);
        run.failures.finish()
    }};
    ($property:ident, $run:ident, [$($type:ty),*], $($array:expr)?) => {
        macro_rules! for_type {
            ($element:ty) => {
                $property::<$element, 1>(&mut $run, &with_linear([$($array)?]));
                $property::<$element, 2>(&mut $run, &with_linear([Kind::pitched(), $($array)?]));
                $property::<$element, 3>(&mut $run, &with_linear([Kind::pitched(), $($array)?]));
            };
        }
        $(for_type!($type);)*
    };
}

struct Run {
    stream: Stream,
    rng: Rng,
    failures: Table,
}

fn with_linear<T: Pod, const D: usize>(
    others: impl IntoIterator<Item = Kind<T, D>>,
) -> Vec<Kind<T, D>> {
    Kind::linear().into_iter().chain(others).collect()
}

fn pairs<K>(kinds: &[K]) -> impl Iterator<Item = (&K, &K)> {
    kinds
        .iter()
        .flat_map(move |to| kinds.iter().map(move |from| (to, from)))
}

/// Copies once between whole pieces of memory, and once between regions.
fn check_copy<T: Pod, const D: usize>(
    run: &mut Run,
    to: &Kind<T, D>,
    from: &Kind<T, D>,
    flipped: bool,
) {
    let Run {
        stream,
        rng,
        failures,
    } = run;
    for margin in [0, 3] {
        let size = random_size::<D>(rng);
        failures.check(
            format!(
                "{size:?} of {} from {} to {}",
                type_name::<T>(),
                from.name,
                to.name
            ),
            || {
                let mut target = to.subject(stream, rng, size, margin)?;
                let mut source = from.subject(stream, rng, size, margin)?;
                for position in positions(whole(size)) {
                    let origin = std::array::from_fn(|axis| match axis {
                        1 if flipped => size[axis] - 1 - position[axis],
                        _ => position[axis],
                    });
                    target
                        .element(position)
                        .copy_from_slice(source.element(origin));
                }
                let view = source.memory.source(source.roi)?;
                let copied: &dyn CopySource<T> = if flipped { &Flipped(&*view) } else { &*view };
                target
                    .memory
                    .write(stream, target.roi, Write::Copy(copied))?;
                target.check(stream).and(source.check(stream))
            },
        );
    }
}

fn a_copy_changes_just_its_region() -> Fallible {
    fn property<T: Pod, const D: usize>(run: &mut Run, kinds: &[Kind<T, D>]) {
        pairs(kinds).for_each(|(to, from)| check_copy(run, to, from, false));
    }
    for_all_memory!(property)
}

/// Two lines have no rows between them.
fn check_flips<'a, T: Pod, const D: usize>(
    run: &mut Run,
    kinds: impl Iterator<Item = &'a Kind<T, D>>,
) {
    for (to, from) in
        pairs(&Vec::from_iter(kinds)).filter(|(to, from)| D > 1 && !(to.is_line && from.is_line))
    {
        check_copy(run, to, from, true);
    }
}

fn a_flip_reverses_the_rows_of_each_slice() -> Fallible {
    fn property<T: Pod, const D: usize>(run: &mut Run, kinds: &[Kind<T, D>]) {
        check_flips(run, kinds.iter());
    }
    for_all_memory!(property)
}

fn a_flip_on_the_host_reverses_rows() -> Fallible {
    fn property<T: Pod, const D: usize>(run: &mut Run, kinds: &[Kind<T, D>]) {
        check_flips(run, kinds.iter().filter(|kind| !kind.on_device));
    }
    for_all_memory!(property)
}

fn a_fill_changes_just_its_region() -> Fallible {
    fn property<T: Pod, const D: usize>(run: &mut Run, kinds: &[Kind<T, D>]) {
        let Run {
            stream,
            rng,
            failures,
        } = run;
        for kind in kinds.iter().filter(|kind| kind.on_device) {
            // A value that repeats every byte or every word takes a shorter way.
            for (margin, period) in [(0, 1), (0, 4), (0, 16), (3, 1), (3, 4), (3, 16)] {
                let size = random_size::<D>(rng);
                let value = random_bytes(rng, period).repeat(16);
                let value = &value[..size_of::<T>()];
                failures.check(
                    format!(
                        "{size:?} of {} in {}, with {value:?}",
                        type_name::<T>(),
                        kind.name
                    ),
                    || {
                        let mut target = kind.subject(stream, rng, size, margin)?;
                        positions(whole(size))
                            .into_iter()
                            .for_each(|at| target.element(at).copy_from_slice(value));
                        target.memory.write(
                            stream,
                            target.roi,
                            Write::Fill(pod_read_unaligned(value)),
                        )?;
                        target.check(stream)
                    },
                );
            }
        }
    }
    for_all_memory!(property)
}

fn sizes_must_match() -> Fallible {
    let stream = stream()?;
    let rng = &mut Rng::with_seed(1);
    for (to, from) in pairs(&with_linear::<u16, 2>([Kind::pitched(), Kind::array()])) {
        let mut target = to.subject(&stream, rng, [3, 2], 2)?;
        // Only a line takes any shape of as many elements.
        let transposed = (!to.is_line && !from.is_line).then_some([2, 3]);
        for size in [[3, 3], [2, 2], [0, 2]].into_iter().chain(transposed) {
            let source = from.subject(&stream, rng, size, 2)?;
            let view = source.memory.source(source.roi)?;
            assert_fails!(
                target
                    .memory
                    .write(&stream, target.roi, Write::Copy(&*view)),
                Error::SizeMismatch { .. }
            );
        }
        target.check(&stream)?;
    }
    Ok(())
}

fn the_flip_kernels_are_loaded_once_for_each_context() -> Fallible {
    let context = context()?;
    let source = PitchedBuffer::<u32, 2>::zeroed(&stream()?, [4, 4])?;
    let mut target = PitchedBuffer::<u32, 2>::zeroed(&stream()?, [4, 4])?;
    target.copy_from(&stream()?, Flipped(&source))?;
    let log = record(|| {
        target.copy_from(&context.default_stream(), Flipped(&source))?;
        target.copy_from(&context.new_stream()?, Flipped(&source))
    })?;
    assert_eq!(log.count("cuLaunchKernel"), 2);
    assert_eq!(log.count("cuModule"), 0);
    Ok(())
}

fn large_copies_of_surfaces_take_the_kernel() -> Fallible {
    fn check<T: Texel>(size: [usize; 2], kinds: [Kind<T, 2>; 2]) -> Fallible {
        let stream = &stream()?;
        let rng = &mut Rng::with_seed(2);
        let [mut target, mut source] = [
            kinds[0].subject(stream, rng, size, 3)?,
            kinds[1].subject(stream, rng, size, 3)?,
        ];
        let recording = record(|| {
            let from = source.memory.source(source.roi)?;
            target.memory.write(stream, target.roi, Write::Copy(&*from))
        })?;
        assert_eq!(recording.count("cuLaunchKernel"), 1);
        for position in (0..size[0] * size[1]).map(|at| [at % size[0], at / size[0]]) {
            target
                .element(position)
                .copy_from_slice(source.element(position));
        }
        target.check(stream)
    }
    check::<[u8; 4]>([1031, 1025], [Kind::array(), Kind::pitched()])?;
    check::<[u16; 4]>([733, 727], [Kind::pitched(), Kind::array()])?;
    check::<[f32; 4]>([517, 513], [Kind::array(), Kind::array()])
}

/// Loading a kernel would wait for the whole context.
fn a_large_array_is_made_and_filled_with_no_kernel() -> Fallible {
    let stream = &stream()?;
    let recording =
        record(|| CudaArray2D::<[u8; 4]>::zeroed(stream, [2048, 1024])?.fill(stream, [1; 4]))?;
    assert_eq!(recording.count("Module") + recording.count("Launch"), 0);
    Ok(())
}

fn a_large_copy_does_without_a_kernel_that_cannot_load() -> Fallible {
    let stream = &stream()?;
    let data = ramp(1 << 20);
    let source = DeviceBuffer::from_slice(stream, &data)?;
    let mut array = CudaArray2D::<u32>::zeroed(stream, [1024, 1024])?;
    stand_in()
        .unwrap()
        .fail("cuModuleLoadDataEx", ErrorCode::UNKNOWN);
    let recording = record(|| (0..2).try_for_each(|_| array.copy_from(stream, &source)))?;
    assert_eq!(recording.count("cuModuleLoad"), 1);
    same_bits("the array", &array.to_vec(stream)?, &data)
}
