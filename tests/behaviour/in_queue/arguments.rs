//! A pass takes each form of argument that a stream's launch does.

use crate::fixtures::passes::{buffer_of, contents, kernel, on_each_route};
use crate::fixtures::renderer::Sharer;
use crate::harness::prelude::*;
use cuda_interop::kernel::{Float4, Indirect, Slice};

tests_on_each_sharer! {
    [Gpu]
        plain_values_and_parts_of_buffers_arrive,
        every_field_of_a_struct_arrives,
        a_table_of_addresses_is_followed,
        all_the_shared_memory_is_there;
}

const ARGUMENTS_PTX: &str = include_str!("../fixtures/kernels/arguments.ptx");

kernel_struct! {
    #[repr(C)]
    struct Part<'a> {
        tag: u8,
        words: DeviceView<'a, u32>,
        texture: Option<Texture<'a>>,
        weight: u16,
    }

    #[repr(C, align(32))]
    struct Scene<'a> {
        report: DeviceViewMut<'a, u32>,
        count: u32,
        tint: Float4,
        parts: [Part<'a>; 2],
        picture: Surface<'a>,
        extras: [Option<DeviceView<'a, u32>>; 2],
    }
}

fn plain_values_and_parts_of_buffers_arrive(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let echo = kernel(launcher, PTX, "echo")?;
        let scale = kernel(launcher, ARGUMENTS_PTX, "scale_split")?;
        let (mut words, buffer) = buffer_of(sharer, stream, &[0u32; 11])?;
        let mut pass = launcher.begin();
        let mut member = pass.add(&mut words)?;
        let (_, rest) = member.view_mut()?.split_at(0, 1)?;
        let (mut first, second) = rest.split_at(0, 5)?;
        let threads = LaunchConfig::new([1; 3], [32, 1, 1]);
        // SAFETY: these are the kernels' parameters. The first writes five words, and the second
        // stays within its slices.
        unsafe {
            pass.launch(&echo, ONE_THREAD, (&mut first, 1u8, [2u32, 3, 4], 5.0))?;
            pass.launch(&scale, threads, (Slice(first.view()), 10u32, Slice(second)))?;
        }
        pass.submit()?;
        let expected = [0, 1, 2, 3, 4, 5, 10, 20, 30, 40, 50];
        same_bits("the renderer", &sharer.read_shared(&buffer, 11)?, &expected)
    })
}

fn every_field_of_a_struct_arrives(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let report_scene = kernel(launcher, ARGUMENTS_PTX, "report_scene")?;
        let (mut report, _) = buffer_of(sharer, stream, &[9u32; 14])?;
        let (mut words, _) = buffer_of(sharer, stream, &[100u32, 101, 102])?;
        let image = || sharer.shared_image(ImageSpec::<u32>::new([1, 1]), Access::ReadWrite);
        let ((mut texture, _), (mut picture, _)) = (image()?, image()?);
        texture.map(stream)?.array_mut::<2>()?.fill(stream, 103)?;

        let mut pass = launcher.begin();
        let (mut target, words) = (pass.add(&mut report)?, pass.add(&mut words)?);
        let (texture, mut canvas) = (pass.add(&mut texture)?, pass.add(&mut picture)?);
        let word = |index| words.view().slice(index..index + 1);
        let part = |tag, words, texture, weight| Part {
            tag,
            words,
            texture,
            weight,
        };
        let scene = Scene {
            report: target.view_mut()?,
            count: 2,
            tint: Float4([0.0, 0.0, 0.0, 3.0]),
            parts: [
                part(4, word(0)?, None, 5),
                part(6, word(1)?, Some(texture.texture(&Sampler::new())?), 7),
            ],
            picture: canvas.surface()?,
            extras: [None, Some(word(2)?)],
        };
        // SAFETY: these are the kernel's parameters, and the report has room for all that it writes.
        unsafe { pass.launch(&report_scene, ONE_THREAD, (1u8, scene, 8u32))? };
        pass.submit()?;

        let expected = [1, 2, 3, 4, 100, 0, 5, 6, 101, 103, 7, 0, 102, 8];
        same_bits("the report", &contents(&mut report, stream)?, &expected)?;
        let painted = picture.map(stream)?.array::<2>()?.to_vec(stream)?;
        same_bits("the picture", &painted, &[8])
    })
}

fn a_table_of_addresses_is_followed(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let add = kernel(launcher, ARGUMENTS_PTX, "add_through_table")?;
        let (mut source, _) = buffer_of(sharer, stream, &[3u32])?;
        let (mut sum, sum_buffer) = buffer_of(sharer, stream, &[10u32])?;
        let (mut table, table_buffer) = sharer.shared_buffer::<u64>(2, Access::ReadOnly)?;
        let mut pass = launcher.begin();
        let (source, mut sum) = (pass.add(&mut source)?, pass.add(&mut sum)?);
        let table = pass.add(&mut table)?;
        let addresses = [source.view().as_ptr(), sum.view().as_ptr()];
        sharer.write_shared(&table_buffer, bytemuck::cast_slice(&addresses))?;
        for _ in 0..2 {
            let reached = (Indirect([source.view()]), Indirect([sum.view_mut()?]));
            // SAFETY: the kernel takes the table, and both of its addresses are declared.
            unsafe { pass.launch(&add, ONE_THREAD, (table.view(), reached.0, reached.1))? };
        }
        pass.submit()?;
        same_bits("the sum", &sharer.read_shared(&sum_buffer, 1)?, &[16])
    })
}

fn all_the_shared_memory_is_there(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    const BYTES: usize = 48 << 10;
    on_each_route(sharer, |launcher| {
        let through_shared = kernel(launcher, PTX, "through_shared")?;
        let (mut word, _) = buffer_of(sharer, stream, &[0u32])?;
        let last = (BYTES / 4 - 1) as u32;
        let config = ONE_THREAD.with_shared_memory(BYTES);
        let mut pass = launcher.begin();
        let mut target = pass.add(&mut word)?;
        // SAFETY: these are the kernel's parameters, and the index lies within the shared memory.
        unsafe { pass.launch(&through_shared, config, (target.view_mut()?, last))? };
        pass.submit()?;
        same_bits("the word", &contents(&mut word, stream)?, &[last])
    })
}
