//! Kernels read every kind of resource, and write every kind of array, for each texel type.

use crate::fixtures::image_kernels::{ImageKernels, Level, Point, Shape};
use crate::fixtures::layout_model::{positions, whole};
use crate::fixtures::texels::{Values, for_each_texel, random_texels};
use crate::harness::prelude::*;
use bytemuck::cast_slice;
use fastrand::Rng;
use std::any::type_name;

tests! {
    [Gpu]
        arrays_are_sampled,
        mipmapped_arrays_are_sampled,
        each_level_is_sampled_alone,
        owned_memory_is_sampled,
        small_integers_are_normalized,
        surfaces_read_and_write,
        a_ping_pong_sees_each_frame;
    [Gpu, Gl]
        mapped_buffers_are_sampled;
}

struct Run {
    kernels: ImageKernels,
    rng: Rng,
    failures: Table,
}

impl Run {
    fn new() -> Result<Self> {
        Ok(Self {
            kernels: ImageKernels::new(stream()?)?,
            rng: Rng::with_seed(1),
            failures: Table::default(),
        })
    }

    fn check<T>(
        &mut self,
        what: impl std::fmt::Debug,
        body: impl FnOnce(&ImageKernels, &mut Rng) -> Fallible,
    ) {
        self.failures
            .check(format!("{what:?} of {}", type_name::<T>()), || {
                body(&self.kernels, &mut self.rng)
            });
    }
}

/// Defines a test that calls `$check::<T, D>(&mut Run, size, kind)` for each texel type and each
/// form of array.
macro_rules! array_test {
    ($name:ident, $check:ident) => {
        fn $name() -> Fallible {
            fn forms<T: Texel>(run: &mut Run) {
                $check::<T, 1>(run, [13], ArrayKind::Plain);
                $check::<T, 2>(run, [7, 5], ArrayKind::Plain);
                $check::<T, 2>(run, [7, 3], ArrayKind::Layered);
                $check::<T, 3>(run, [7, 5, 4], ArrayKind::Plain);
                $check::<T, 3>(run, [7, 5, 3], ArrayKind::Layered);
                $check::<T, 3>(run, [5, 5, 6], ArrayKind::Cube);
                $check::<T, 3>(run, [5, 5, 12], ArrayKind::CubeLayered);
            }
            let mut run = Run::new()?;
            for_each_texel!(forms(&mut run));
            run.failures.finish()
        }
    };
}
array_test!(arrays_are_sampled, sample_array);
array_test!(mipmapped_arrays_are_sampled, sample_levels);
array_test!(each_level_is_sampled_alone, sample_each_level);
array_test!(surfaces_read_and_write, swap_through_surface);

fn in_three_axes(size: &[usize]) -> [usize; 3] {
    std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1))
}

/// The middle of each texel, in the order of a copy.
fn centres(shape: Shape, size: &[usize], normalized: bool, level: usize) -> Vec<Point> {
    let size = in_three_axes(size);
    let centre = |position: [usize; 3]| {
        let at = [0, 1, 2].map(|axis| {
            (position[axis] as f32 + 0.5) / if normalized { size[axis] as f32 } else { 1.0 }
        });
        let (at, layer) = match shape {
            Shape::Cube | Shape::CubeLayers => {
                let [s, t] =
                    [0, 1].map(|axis| (2 * position[axis] + 1) as f32 / size[axis] as f32 - 1.0);
                let faces = [
                    [1.0, -t, -s],
                    [-1.0, -t, s],
                    [s, 1.0, t],
                    [s, -1.0, -t],
                    [s, -t, 1.0],
                    [-s, -t, -1.0],
                ];
                (faces[position[2] % 6], position[2] / 6)
            }
            Shape::LineLayers => (at, position[1]),
            _ => (at, position[2]),
        };
        Point {
            at,
            layer,
            level: level as f32,
            ..Point::default()
        }
    };
    positions(whole(size)).into_iter().map(centre).collect()
}

/// Samples each texel of a resource without levels.
fn check_texels(
    kernels: &ImageKernels,
    texture: Texture<'_>,
    shape: Shape,
    size: &[usize],
    values: &Values,
) -> Fallible {
    let points = centres(shape, size, false, 0);
    Ok(values.compare(&kernels.sample(texture, (shape, Level::Base, values.reads), &points)?)?)
}

fn sample_array<T: Texel, const D: usize>(run: &mut Run, size: [usize; D], kind: ArrayKind) {
    let shape = Shape::of(D, kind);
    run.check::<T>(shape, |kernels, rng| {
        let texels = random_texels::<T>(rng, size.iter().product());
        let mut array = CudaArray::<T, D>::new(&kernels.stream, size, kind, ImageUse::empty())?;
        array.copy_from(&kernels.stream, &texels)?;
        let texture = ResourceDesc::array(array.view()).texture(&Sampler::new())?;
        check_texels(kernels, texture, shape, &size, &Values::of(&texels))
    });
}

fn sample_levels<T: Texel, const D: usize>(run: &mut Run, size: [usize; D], kind: ArrayKind) {
    let shape = Shape::of(D, kind);
    run.check::<T>(shape, |kernels, rng| {
        let mut array =
            MipmappedArray::<T, D>::new(&kernels.stream, size, kind, ImageUse::empty(), 3)?;
        let mut texels = Vec::new();
        let mut points = Vec::new();
        for index in 0..3 {
            let mut level = array.level_mut(index)?;
            let content = random_texels::<T>(rng, level.size().iter().product());
            level.copy_from(&kernels.stream, &content)?;
            texels.extend(content);
            points.extend(centres(shape, &level.size(), true, index));
        }
        let texture = ResourceDesc::mipmapped(array.view())
            .texture(&Sampler::new().with_normalized_coordinates())?;
        let values = Values::of(&texels);
        Ok(values.compare(&kernels.sample(
            texture,
            (shape, Level::Given, values.reads),
            &points,
        )?)?)
    });
}

fn sample_each_level<T: Texel, const D: usize>(run: &mut Run, size: [usize; D], kind: ArrayKind) {
    let shape = Shape::of(D, kind);
    run.check::<T>(shape, |kernels, rng| {
        let mut array =
            MipmappedArray::<T, D>::new(&kernels.stream, size, kind, ImageUse::empty(), 3)?;
        (0..3).try_for_each(|index| {
            let mut level = array.level_mut(index)?;
            let texels = random_texels::<T>(rng, level.size().iter().product());
            level.copy_from(&kernels.stream, &texels)?;
            let texture = level.texture(&Sampler::new())?;
            check_texels(kernels, texture, shape, &level.size(), &Values::of(&texels))
        })
    });
}

fn swap_through_surface<T: Texel, const D: usize>(
    run: &mut Run,
    size: [usize; D],
    kind: ArrayKind,
) {
    let shape = Shape::of(D, kind);
    run.check::<T>(shape, |kernels, rng| {
        let [old, new] = [(); 2].map(|()| random_texels::<T>(rng, size.iter().product()));
        let mut array = CudaArray::<T, D>::new(&kernels.stream, size, kind, ImageUse::SURFACE)?;
        array.copy_from(&kernels.stream, &old)?;
        let read = kernels.swap(array.surface()?, shape, in_three_axes(&size), &new)?;
        let same =
            |seen: &[T], expected: &[T]| cast_slice::<T, u8>(seen) == cast_slice::<T, u8>(expected);
        match (
            same(&read, &old),
            same(&array.to_vec(&kernels.stream)?, &new),
        ) {
            (true, true) => Ok(()),
            (reads, writes) => {
                Err(format!("reads are right: {reads}; writes are right: {writes}").into())
            }
        }
    });
}

fn sample_line<T: Texel>(
    kernels: &ImageKernels,
    rng: &mut Rng,
    mut line: DeviceViewMut<'_, T>,
) -> Fallible {
    let texels = random_texels::<T>(rng, line.len());
    line.copy_from(&kernels.stream, &texels)?;
    let texture = ResourceDesc::linear(line.view())?.texture(&Sampler::new())?;
    check_texels(
        kernels,
        texture,
        Shape::LinearMemory,
        &line.size(),
        &Values::of(&texels),
    )
}

fn sample_rows<T: Texel>(
    kernels: &ImageKernels,
    rng: &mut Rng,
    mut rows: DeviceViewMut<'_, T, 2>,
) -> Fallible {
    let texels = random_texels::<T>(rng, rows.len());
    rows.copy_from(&kernels.stream, &texels)?;
    let texture = ResourceDesc::pitched(rows.view())?.texture(&Sampler::new())?;
    check_texels(
        kernels,
        texture,
        Shape::Plane,
        &rows.size(),
        &Values::of(&texels),
    )
}

fn owned_memory_is_sampled() -> Fallible {
    fn check<T: Texel>(run: &mut Run) {
        run.check::<T>(ResourceKind::Linear, |kernels, rng| {
            sample_line(
                kernels,
                rng,
                DeviceBuffer::<T>::zeroed(&kernels.stream, 301)?.view_mut(),
            )
        });
        run.check::<T>(ResourceKind::Pitched, |kernels, rng| {
            sample_rows(
                kernels,
                rng,
                PitchedBuffer::<T, 2>::zeroed(&kernels.stream, [7, 5])?.view_mut(),
            )
        });
    }
    let mut run = Run::new()?;
    for_each_texel!(check(&mut run));
    run.failures.finish()
}

/// All types share one address in one mapping, so a texture that is cached for another type shows
/// too.
fn mapped_buffers_are_sampled() -> Fallible {
    fn check<T: Texel>(run: &mut Run, bytes: &mut DeviceViewMut<'_, u8>) {
        run.check::<T>(ResourceKind::Linear, |kernels, rng| {
            sample_line(kernels, rng, bytes.view_mut().cast::<T>()?.slice(..37)?)
        });
        run.check::<T>(ResourceKind::Pitched, |kernels, rng| {
            let layout = PitchLayout::new([7, 5], [size_of::<T>(), 128])?;
            sample_rows(
                kernels,
                rng,
                bytes.view_mut().cast::<T>()?.with_layout(layout)?,
            )
        });
    }
    let gl = GlFixture::new()?;
    let mut run = Run::new()?;
    let (_, mut resource) = gl.buffer(&[0; 512], Access::ReadWrite)?;
    let mut mapped = resource.map(&gl.stream)?;
    // GL does not align a buffer as a texture needs.
    let start = (mapped.as_ptr().next_multiple_of(512) - mapped.as_ptr()) as usize;
    let mut bytes = mapped
        .view_mut()?
        .cast::<u8>()?
        .slice(start..start + 1024)?;
    for_each_texel!(check(&mut run, &mut bytes));
    mapped.unmap()?;
    run.failures.finish()
}

fn small_integers_are_normalized() -> Fallible {
    fn check<T: Texel>(run: &mut Run) {
        let largest = match T::FORMAT.channel() {
            ChannelType::U8 => u8::MAX.into(),
            ChannelType::I8 => i8::MAX.into(),
            ChannelType::U16 => u16::MAX.into(),
            ChannelType::I16 => i16::MAX.into(),
            _ => return,
        };
        let texels = random_texels::<T>(&mut run.rng, 35);
        let sampler = Sampler::new().with_normalized_values();
        let values = Values::of(&texels).normalized(largest);
        run.check::<T>(ResourceKind::Array, |kernels, _| {
            let array = CudaArray2D::from_slice(&kernels.stream, [7, 5], &texels)?;
            check_texels(
                kernels,
                array.texture(&sampler)?,
                Shape::Plane,
                &[7, 5],
                &values,
            )
        });
        run.check::<T>(ResourceKind::Linear, |kernels, _| {
            let buffer = DeviceBuffer::from_slice(&kernels.stream, &texels)?;
            let texture = ResourceDesc::linear(buffer.view())?.texture(&sampler)?;
            check_texels(kernels, texture, Shape::LinearMemory, &[35], &values)
        });
    }
    let mut run = Run::new()?;
    for_each_texel!(check(&mut run));
    run.failures.finish()
}

/// The frames alternate between two streams, and the first is late.
fn a_ping_pong_sees_each_frame() -> Fallible {
    let kernels = ImageKernels::new(stream()?)?;
    let streams = [stream()?, stream()?];
    let mut source = CudaArray2D::from_slice(&kernels.stream, [3, 2], &[10, 20, 30, 40, 50, 60])?;
    let mut target = CudaArray2D::zeroed(&kernels.stream, [3, 2])?;
    Kernels::new(kernels.stream.context())?.delay(&streams[0])?;
    for frame in 0..7 {
        kernels.advance(&streams[frame % 2], &mut target, &source)?;
        std::mem::swap(&mut source, &mut target);
    }
    drop(target);
    assert_eq!(source.to_vec(&kernels.stream)?, [27, 37, 17, 57, 67, 47]);
    Ok(())
}
