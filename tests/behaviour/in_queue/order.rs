//! Launches, the renderer's commands and maps all take effect in the order in which they were given.

use crate::fixtures::passes::{PASSES_PTX, buffer_of, contents, kernel, on_each_route};
use crate::fixtures::renderer::Sharer;
use crate::harness::prelude::*;

tests_on_each_sharer! {
    []
        the_renderers_commands_keep_their_place,
        what_is_only_read_is_not_discarded;
    [Gpu]
        kernels_and_copies_alternate,
        a_launch_waits_for_those_that_it_depends_on,
        launches_depend_through_a_variable,
        a_pass_follows_earlier_submissions,
        passes_and_maps_take_turns;
}

fn the_renderers_commands_keep_their_place(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let store = kernel(launcher, PASSES_PTX, "store")?;
        let nothing = kernel(launcher, PASSES_PTX, "nothing")?;
        let (_first, first) = buffer_of(sharer, stream, &[7u32, 8])?;
        let (mut middle_resource, middle) = buffer_of(sharer, stream, &[0u32; 3])?;
        let (_last, last) = buffer_of(sharer, stream, &[0u32; 2])?;
        let mut pass = launcher.begin();
        let mut member = pass.add(&mut middle_resource)?;
        let _kept = sharer.append_copy(&mut pass, &first, &middle, 2)?;
        // SAFETY: these are the kernels' parameters, and the one word lies in the buffer.
        unsafe {
            let (_, third) = member.view_mut()?.split_at(0, 2)?;
            pass.launch(&store, ONE_THREAD, (third, 9u32))?;
            pass.launch(&nothing, ONE_THREAD, ())?;
        }
        let _kept = sharer.append_copy(&mut pass, &middle, &last, 2)?;
        pass.submit()?;
        same_bits("the last copy", &sharer.read_shared(&last, 2)?, &[7, 8])
    })
}

fn what_is_only_read_is_not_discarded(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let copy = kernel(launcher, PASSES_PTX, "copy_late")?;
        let (mut source, buffer) = sharer.shared_buffer::<u32>(1, Access::WriteDiscard)?;
        let (mut target, _) = buffer_of(sharer, stream, &[0u32])?;
        sharer.write_shared(&buffer, &[5])?;
        let mut pass = launcher.begin();
        let (from, mut to) = (pass.add(&mut source)?, pass.add(&mut target)?);
        // SAFETY: these are the kernel's parameters, and it copies one word.
        unsafe { pass.launch(&copy, ONE_THREAD, (to.view_mut()?, from.view()))? };
        pass.submit()?;
        assert_eq!(source.access(), Access::WriteDiscard);
        same_bits("the source", &sharer.read_shared(&buffer, 1)?, &[5])
    })
}

fn kernels_and_copies_alternate(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    const LEN: usize = 1 << 20;
    const FRAMES: u32 = 20;
    const STEPS: u32 = 3;
    on_each_route(sharer, |launcher| {
        let scale = kernel(launcher, PTX, "scale")?;
        let (mut source, source_buffer) = buffer_of(sharer, stream, &ramp(LEN))?;
        let (mut target, target_buffer) = sharer.shared_buffer::<u32>(LEN, Access::WriteDiscard)?;
        let mut kept = Vec::new();
        for _ in 0..FRAMES {
            let mut pass = launcher.begin();
            let (from, mut to) = (pass.add(&mut source)?, pass.add(&mut target)?);
            for _ in 0..STEPS {
                let arguments = (to.view_mut()?, from.view(), LEN, 3u32);
                // SAFETY: these are the kernel's parameters, and both buffers have this length.
                unsafe { pass.launch(&scale, LaunchConfig::for_len(LEN), arguments)? };
                kept.push(sharer.append_copy(&mut pass, &target_buffer, &source_buffer, LEN)?);
            }
            pass.submit()?;
        }
        let factor = 3u32.wrapping_pow(FRAMES * STEPS);
        let expected = Vec::from_iter(ramp(LEN).iter().map(|it| it.wrapping_mul(factor)));
        same_bits(
            "the result",
            &sharer.read_shared(&source_buffer, LEN)?,
            &expected,
        )
    })
}

fn a_launch_waits_for_those_that_it_depends_on(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let module = launcher.load_ptx(PASSES_PTX)?;
        let [copy_late, store, paint_late, fetch] = ["copy_late", "store", "paint_late", "fetch"]
            .map(|name| module.function(name).unwrap());
        let mut words = [1u32, 0, 0, 0].map(|it| buffer_of(sharer, stream, &[it]).unwrap().0);
        let (mut image, _) =
            sharer.shared_image(ImageSpec::<u32>::new([1, 1]), Access::ReadWrite)?;
        let mut pass = launcher.begin();
        let [mut a, mut b, mut c, mut d] = words.each_mut().map(|it| pass.add(it).unwrap());
        let mut image = pass.add(&mut image)?;
        // SAFETY: these are the kernels' parameters, and each touches one word or texel.
        unsafe {
            // A write after a read.
            pass.launch(&copy_late, ONE_THREAD, (b.view_mut()?, a.view()))?;
            pass.launch(&store, ONE_THREAD, (a.view_mut()?, 2u32))?;
            // A write after a write.
            pass.launch(&copy_late, ONE_THREAD, (c.view_mut()?, a.view()))?;
            pass.launch(&store, ONE_THREAD, (c.view_mut()?, 3u32))?;
            // A read after a write, with the old texel in the texture cache.
            for value in [9u32, 4] {
                pass.launch(&paint_late, ONE_THREAD, (image.surface()?, value))?;
                let texture = image.texture(&Sampler::new())?;
                pass.launch(&fetch, ONE_THREAD, (d.view_mut()?, texture))?;
            }
        }
        pass.submit()?;
        let seen = words.each_mut().map(|it| contents(it, stream).unwrap()[0]);
        same_bits("the words", &seen, &[2, 1, 3, 4])
    })
}

fn launches_depend_through_a_variable(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let module = launcher.load_ptx(include_str!("../fixtures/kernels/variables.ptx"))?;
        let (add, read) = (module.function("add_late")?, module.function("read_total")?);
        let (mut word, _) = buffer_of(sharer, stream, &[0u32])?;
        for expected in [105, 110] {
            let mut pass = launcher.begin();
            let mut target = pass.add(&mut word)?;
            // SAFETY: these are the kernels' parameters, and the second writes one word.
            unsafe {
                pass.launch(&add, ONE_THREAD, (5u32,))?;
                pass.launch(&read, ONE_THREAD, (target.view_mut()?,))?;
            }
            pass.submit()?;
            same_bits("the total", &contents(&mut word, stream)?, &[expected])?;
        }
        Ok(())
    })
}

fn a_pass_follows_earlier_submissions(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let scale = kernel(launcher, PTX, "scale")?;
        let (_origin, origin) = buffer_of(sharer, stream, &[6u32; 4])?;
        let (mut source, source_buffer) = buffer_of(sharer, stream, &[0u32])?;
        let (mut target, _) = buffer_of(sharer, stream, &[0u32])?;
        let _kept = sharer.slow_shared_copy(&origin, &source_buffer)?;
        let mut pass = launcher.begin();
        let (from, mut to) = (pass.add(&mut source)?, pass.add(&mut target)?);
        // SAFETY: these are the kernel's parameters, and both buffers have one word.
        unsafe {
            pass.launch(
                &scale,
                ONE_THREAD,
                (to.view_mut()?, from.view(), 1usize, 7u32),
            )?
        };
        pass.submit()?;
        same_bits("the product", &contents(&mut target, stream)?, &[42])
    })
}

/// CUDA and the queue each write what the other reads next, and the host waits only at the end.
fn passes_and_maps_take_turns(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    const FRAMES: u32 = 100;
    let on_stream = Kernels::new(sharer.cuda())?;
    on_each_route(sharer, |launcher| {
        let copy_late = kernel(launcher, PASSES_PTX, "copy_late")?;
        let (mut first, _) = buffer_of(sharer, stream, &[1u32])?;
        let (mut second, _) = buffer_of(sharer, stream, &[0u32])?;
        for _ in 0..FRAMES {
            let mut pass = launcher.begin();
            let (from, mut to) = (pass.add(&mut first)?, pass.add(&mut second)?);
            // SAFETY: these are the kernel's parameters, and it copies one word.
            unsafe { pass.launch(&copy_late, ONE_THREAD, (to.view_mut()?, from.view()))? };
            pass.submit()?;
            let mut batch = map_all(stream, (&mut first, &mut second))?;
            let (mut to, from) = batch.members();
            on_stream.scale(stream, to.view_mut()?, from.view(), 3)?;
        }
        let expected = [3u32.wrapping_pow(FRAMES)];
        same_bits("the product", &contents(&mut first, stream)?, &expected)
    })
}
