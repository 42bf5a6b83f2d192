//! Buffers and images arrive whole in each API, in both directions.

use crate::fixtures::renderer::{self, ImageShape, Renderer};
use crate::harness::prelude::*;
use bytemuck::cast_slice;
use std::panic::{AssertUnwindSafe, catch_unwind};

tests! {
    [NvidiaGl]
        #[cfg(feature = "vulkan")] gl_by_default;
    [Gl]
        gl_without_vulkan,
        gl_staged;
    [Vulkan]
        #[cfg(feature = "vulkan")] vulkan,
        #[cfg(feature = "wgpu-31")] wgpu_with_semaphores,
        #[cfg(feature = "wgpu-31")] wgpu_without_semaphores,
        #[cfg(feature = "wgpu-31")] wgpu_staged,
        #[cfg(feature = "wgpu-30")] wgpu_30_with_semaphores,
        #[cfg(feature = "wgpu-30")] wgpu_30_without_semaphores;
}

/// The sizes of the images. The last is too slow for a software renderer, so it needs a GPU.
const SIZES: [[usize; 2]; 7] = [
    [1, 1],
    [3, 2],
    [13, 7],
    [64, 1],
    [1, 64],
    [257, 129],
    [1920, 1080],
];
/// One more than the slots, so that one is used again.
const FRAMES: u64 = 3;

#[cfg(feature = "vulkan")]
fn gl_by_default() -> Fallible {
    all_trips(&renderer::shared_gl()?)
}

fn gl_without_vulkan() -> Fallible {
    all_trips(&renderer::registered_gl()?)
}

fn gl_staged() -> Fallible {
    all_trips(&renderer::staged_gl()?)
}

#[cfg(feature = "vulkan")]
fn vulkan() -> Fallible {
    all_trips(&support::vulkan::Vulkan::new()?)
}

#[cfg(feature = "wgpu-31")]
fn wgpu_with_semaphores() -> Fallible {
    all_trips(&renderer::wgpu_31::with_semaphores()?)
}

#[cfg(feature = "wgpu-31")]
fn wgpu_without_semaphores() -> Fallible {
    all_trips(&renderer::wgpu_31::waiting_on_the_host()?)
}

#[cfg(feature = "wgpu-31")]
fn wgpu_staged() -> Fallible {
    all_trips(&support::wgpu::Wgpu::staged()?)
}

#[cfg(feature = "wgpu-30")]
fn wgpu_30_with_semaphores() -> Fallible {
    all_trips(&renderer::wgpu_30::with_semaphores()?)
}

#[cfg(feature = "wgpu-30")]
fn wgpu_30_without_semaphores() -> Fallible {
    all_trips(&renderer::wgpu_30::waiting_on_the_host()?)
}

fn all_trips<R: Renderer>(renderer: &R) -> Fallible {
    type Trip<R> = fn(&R, &Stream, [usize; 2], GlFormat, Option<Encoding>) -> Fallible;
    fn both_ways<R: Renderer, T: Texel>() -> [Trip<R>; 2] {
        [image_from_cuda::<R, T>, image_to_cuda::<R, T>]
    }
    let images = [
        (
            both_ways::<R, u8>(),
            gl_format!(R8, RED, UNSIGNED_BYTE),
            None,
        ),
        (both_ways::<R, [u8; 4]>(), RGBA8, None),
        (
            both_ways::<R, [u8; 4]>(),
            gl_format!(SRGB8_ALPHA8, RGBA, UNSIGNED_BYTE),
            Some(Encoding::Srgb),
        ),
        (
            both_ways::<R, [u16; 2]>(),
            gl_format!(RG16UI, RG_INTEGER, UNSIGNED_SHORT),
            Some(Encoding::Integer),
        ),
        (both_ways::<R, u32>(), R32UI, None),
        (
            both_ways::<R, [f32; 2]>(),
            gl_format!(RG32F, RG, FLOAT),
            None,
        ),
        (
            both_ways::<R, [f32; 4]>(),
            gl_format!(RGBA32F, RGBA, FLOAT),
            None,
        ),
    ];
    let stream = &renderer.cuda().new_stream()?;
    let mut table = Table::default();
    // wgpu reports misuse by a panic.
    let mut check = |name: String, trip: &dyn Fn() -> Fallible| {
        table.case(
            name,
            catch_unwind(AssertUnwindSafe(trip)).unwrap_or_else(|_| Err("it panicked".into())),
        );
    };
    for &size in &SIZES[..SIZES.len() - usize::from(stand_in().is_some())] {
        let len = size[0] * size[1];
        check(format!("{len} words from CUDA"), &|| {
            buffer_from_cuda(renderer, stream, len)
        });
        check(format!("{len} words to CUDA"), &|| {
            buffer_to_cuda(renderer, stream, len)
        });
        for (trips, format, encoding) in images {
            for (trip, way) in trips.into_iter().zip(["from", "to"]) {
                check(format!("{} {size:?} {way} CUDA", format.name), &|| {
                    trip(renderer, stream, size, format, encoding)
                });
            }
        }
    }
    table.finish()
}

fn same<T: bytemuck::Pod>(frame: u64, got: &[T], expected: &[T]) -> Fallible {
    same_bits(format_args!("frame {frame}"), got, expected)
}

/// Noise with a prime period, so that no two rows are alike, which is quick to make for a large
/// image.
fn noise<T: bytemuck::Pod>(format: GlFormat, len: usize, seed: u64) -> Vec<T> {
    const PERIOD: usize = 10_007;
    let mut values = format
        .noise::<T>(len.min(PERIOD), seed)
        .repeat(len.div_ceil(PERIOD));
    values.truncate(len);
    values
}

fn buffer_from_cuda(renderer: &impl Renderer, stream: &Stream, len: usize) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(len, 2)?;
    (0..FRAMES).try_for_each(|index| {
        let words = noise::<u32>(R32UI, len, index);
        let mut slot = producer.map(stream)?;
        slot.view_mut()?.copy_from(stream, &words[..])?;
        slot.unmap()?;
        let frame = consumer.take()?.ok_or("no frame")?;
        same(index, &renderer.read_words(frame.object(), len)?, &words)?;
        Ok(frame.finish()?)
    })
}

fn buffer_to_cuda(renderer: &impl Renderer, stream: &Stream, len: usize) -> Fallible {
    let (mut sender, mut receiver) = renderer.reverse_buffer_ring(len, 2)?;
    (0..FRAMES).try_for_each(|index| {
        let words = noise::<u32>(R32UI, len, index);
        let frame = sender.begin()?;
        renderer.write_words(frame.object(), &words)?;
        frame.finish()?;
        let slot = receiver.map(stream)?.ok_or("no frame")?;
        same(index, &slot.view().to_vec(stream)?, &words)?;
        Ok(slot.unmap()?)
    })
}

fn describe<T: Texel>(
    size: [usize; 2],
    format: GlFormat,
    encoding: Option<Encoding>,
) -> (ImageSpec<T>, ImageShape) {
    let spec = encoding
        .into_iter()
        .fold(ImageSpec::<T>::new(size), ImageSpec::with_encoding);
    (
        spec,
        ImageShape {
            size,
            format,
            bytes: size[0] * size[1] * size_of::<T>(),
        },
    )
}

fn image_from_cuda<R: Renderer, T: Texel>(
    renderer: &R,
    stream: &Stream,
    size: [usize; 2],
    format: GlFormat,
    encoding: Option<Encoding>,
) -> Fallible {
    let (spec, shape) = describe::<T>(size, format, encoding);
    let (mut producer, mut consumer) = renderer.ring(spec, 2)?;
    (0..FRAMES).try_for_each(|index| {
        let texels = noise::<T>(format, size[0] * size[1], index);
        let mut slot = producer.map(stream)?;
        if index == 0 {
            let unwritten = slot.array::<2>()?.to_vec(stream)?;
            same(index, cast_slice(&unwritten), &vec![0u8; shape.bytes])
                .map_err(|error| format!("not zeroed: {error}"))?;
        }
        slot.array_mut::<2>()?.copy_from(stream, &texels[..])?;
        slot.unmap()?;
        let frame = consumer.take()?.ok_or("no frame")?;
        same(
            index,
            &renderer.read_image(frame.object(), shape)?,
            cast_slice(&texels),
        )?;
        Ok(frame.finish()?)
    })
}

fn image_to_cuda<R: Renderer, T: Texel>(
    renderer: &R,
    stream: &Stream,
    size: [usize; 2],
    format: GlFormat,
    encoding: Option<Encoding>,
) -> Fallible {
    let (spec, shape) = describe::<T>(size, format, encoding);
    let (mut sender, mut receiver) = renderer.reverse_ring(spec, 2)?;
    (0..FRAMES).try_for_each(|index| {
        let texels = noise::<T>(format, size[0] * size[1], index);
        let frame = sender.begin()?;
        renderer.write_image(frame.object(), shape, cast_slice(&texels))?;
        frame.finish()?;
        let slot = receiver.map(stream)?.ok_or("no frame")?;
        same(index, &slot.array::<2>()?.to_vec(stream)?, &texels)?;
        Ok(slot.unmap()?)
    })
}
