//! A ring's frames are copied to and from a texture of the application's.

use super::own_objects::{COPIES, FLAT, texture};
use super::version::{Wgpu, wgpu};
use crate::harness::prelude::*;
use wgpu::{TextureFormat, TextureUsages};

tests! {
    [Vulkan]
        the_newest_finished_frame_is_copied,
        a_texture_is_sent,
        a_texture_that_differs_is_refused;
}

const SPEC: ImageSpec<[u8; 4]> = ImageSpec::new([77, 45]);

fn filled(value: u8) -> Vec<[u8; 4]> {
    vec![[value; 4]; 77 * 45]
}

fn the_newest_finished_frame_is_copied() -> Fallible {
    for wgpu in [Wgpu::new()?, Wgpu::staged()?] {
        let stream = wgpu.interop.cuda().new_stream()?;
        let kernels = Kernels::new(stream.context())?;
        let (mut producer, mut consumer) =
            wgpu.interop.ring((BufferSpec::<u32>::new(1), SPEC), 4)?;
        let mut publish = |value| {
            producer.write(&stream, |(_, mut image)| {
                image.array_mut::<2>()?.fill(&stream, [value; 4])
            })
        };
        let shown = texture(&wgpu, FLAT, TextureFormat::Rgba8UnormSrgb, COPIES);
        assert_eq!(
            wgpu.interop.copy_newest_finished(&mut consumer, &shown)?,
            None
        );
        publish(1)?;
        publish(2)?;
        stream.synchronize()?;
        (0..4).try_for_each(|_| kernels.delay(&stream))?;
        publish(3)?;
        assert_eq!(
            wgpu.interop.copy_newest_finished(&mut consumer, &shown)?,
            Some(1)
        );
        same_bits(
            "the finished frame",
            &wgpu.read_texture(&shown)?,
            &filled(2),
        )?;
        stream.synchronize()?;
        assert_eq!(
            wgpu.interop.copy_newest_finished(&mut consumer, &shown)?,
            Some(2)
        );
        same_bits("the last frame", &wgpu.read_texture(&shown)?, &filled(3))?;
    }
    Ok(())
}

fn a_texture_is_sent() -> Fallible {
    for wgpu in [Wgpu::new()?, Wgpu::staged()?] {
        let stream = wgpu.interop.cuda().new_stream()?;
        let (mut sender, mut receiver) = wgpu.interop.reverse_ring(SPEC, 2)?;
        let drawn = texture(&wgpu, FLAT, TextureFormat::Rgba8Unorm, COPIES);
        for index in 0..2 {
            wgpu.write_texture(&drawn, filled(index + 1).as_flattened());
            assert_eq!(wgpu.interop.send_copy(&mut sender, &drawn)?, index.into());
        }
        assert_fails!(wgpu.interop.send_copy(&mut sender, &drawn), Error::RingFull);
        for value in 1..3 {
            let slot = receiver.map(&stream)?.ok_or("no frame")?;
            same_bits("CUDA", &slot.array::<2>()?.to_vec(&stream)?, &filled(value))?;
        }
    }
    Ok(())
}

fn a_texture_that_differs_is_refused() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.interop.cuda().new_stream()?;
    let (mut sender, mut receiver) = wgpu.interop.reverse_ring(SPEC, 1)?;
    let smaller = (FLAT.0, [7, 4, 1], 1);
    for (shape, format, usage, words) in [
        (smaller, TextureFormat::Rgba8Unorm, COPIES, ["7x4", "77x45"]),
        (
            FLAT,
            TextureFormat::Bgra8Unorm,
            COPIES,
            ["Bgra8Unorm", "Rgba8Unorm"],
        ),
        (
            FLAT,
            TextureFormat::Rgba8Unorm,
            TextureUsages::COPY_DST,
            ["COPY_SRC", "Create"],
        ),
    ] {
        let sent = wgpu
            .interop
            .send_copy(&mut sender, &texture(&wgpu, shape, format, usage));
        assert_mentions(&assert_fails!(sent, Error::InvalidArgument { .. }), &words);
    }
    let fitting = texture(&wgpu, FLAT, TextureFormat::Rgba8Unorm, COPIES);
    let (_producer, mut buffers) = wgpu.interop.ring(BufferSpec::<u32>::new(1), 1)?;
    assert_fails!(
        wgpu.interop.copy_newest_finished(&mut buffers, &fitting),
        Error::InvalidArgument { .. }
    );
    fitting.destroy();
    assert_fails!(
        wgpu.interop.send_copy(&mut sender, &fitting),
        Error::Graphics { .. }
    );
    assert!(receiver.map(&stream)?.is_none());
    Ok(())
}
