//! Passes that are dropped, forgotten or fail, and what is dropped while a pass is in flight.

use crate::fixtures::passes::{PASSES_PTX, buffer_of, contents, kernel, on_each_route};
use crate::fixtures::renderer::{Renderer, Sharer};
use crate::harness::prelude::*;
use ash::vk;
use cuda_interop::in_queue::{Launcher, Route};

tests_on_each_sharer! {
    []
        a_dropped_or_forgotten_pass_does_nothing,
        a_forgotten_guard_is_unmapped_first,
        a_detached_image_gets_new_handles,
        changing_samplers_do_not_pile_up,
        many_passes_follow_each_other;
    [Gpu]
        all_may_be_dropped_while_a_pass_runs;
}

tests! {
    [Lavapipe]
        nothing_is_freed_before_its_pass_has_run,
        a_failed_call_loses_nothing;
    [Vulkan]
        semaphores_and_a_fence_surround_a_pass;
}

fn a_dropped_or_forgotten_pass_does_nothing(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let store = kernel(launcher, PASSES_PTX, "store")?;
        let (_source, from) = buffer_of(sharer, stream, &[1u32])?;
        let (mut word, to) = buffer_of(sharer, stream, &[2u32])?;
        for is_forgotten in [false, true] {
            let mut pass = launcher.begin();
            let mut target = pass.add(&mut word)?;
            // SAFETY: these are the kernel's parameters, and it writes one word.
            unsafe { pass.launch(&store, ONE_THREAD, (target.view_mut()?, 3u32))? };
            let _kept = sharer.append_copy(&mut pass, &from, &to, 1)?;
            if is_forgotten {
                std::mem::forget(pass);
            } else {
                drop(pass);
            }
            launcher.begin().submit()?;
            same_bits("the word", &contents(&mut word, stream)?, &[2])?;
        }
        Ok(())
    })
}

fn a_forgotten_guard_is_unmapped_first(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let copy = kernel(launcher, PASSES_PTX, "copy_late")?;
        let (mut source, from) = buffer_of(sharer, stream, &[0u32])?;
        let (mut target, to) = buffer_of(sharer, stream, &[0u32])?;
        let mut mapped = source.map(stream)?;
        mapped.view_mut()?.fill(stream, 4)?;
        std::mem::forget(mapped);
        let mut pass = launcher.begin();
        let (source, mut target) = (pass.add(&mut source)?, pass.add(&mut target)?);
        // SAFETY: these are the kernel's parameters, and it copies one word.
        unsafe { pass.launch(&copy, ONE_THREAD, (target.view_mut()?, source.view()))? };
        let _kept = sharer.append_copy(&mut pass, &from, &to, 1)?;
        pass.submit()?;
        same_bits("the copy", &sharer.read_shared(&to, 1)?, &[4])
    })
}

/// A small image, and a pass that paints it and then copies its texel to a word.
struct Painting {
    image: GraphicsResource<kind::Image<u32>>,
    word: GraphicsResource<kind::Buffer<u32>>,
}

impl Painting {
    fn new<S: Sharer>(sharer: &S) -> Result<(Self, S::Buffer)> {
        let (image, _) = sharer.shared_image(ImageSpec::new([1, 1]), Access::ReadWrite)?;
        let (word, buffer) = sharer.shared_buffer(1, Access::ReadWrite)?;
        Ok((Self { image, word }, buffer))
    }

    /// Collects the pass. Its kernels are loaded anew, and only the pass keeps them.
    fn pass<'p, C: 'static>(
        &'p mut self,
        launcher: &'p mut Launcher<C>,
        value: u32,
    ) -> Result<in_queue::Pass<'p, C>> {
        let module = launcher.load_ptx(PASSES_PTX)?;
        let mut pass = launcher.begin();
        let (mut image, mut word) = (pass.add(&mut self.image)?, pass.add(&mut self.word)?);
        // SAFETY: these are the kernels' parameters, and each touches one word or texel.
        unsafe {
            let paint = module.function("paint_late")?;
            pass.launch(&paint, ONE_THREAD, (image.surface()?, value))?;
            let arguments = (word.view_mut()?, image.texture(&Sampler::new())?);
            pass.launch(&module.function("fetch")?, ONE_THREAD, arguments)?;
        }
        Ok(pass)
    }
}

/// A staged image has new memory then, so the stand-in would find the old handles dangling.
fn a_detached_image_gets_new_handles(sharer: &impl Sharer, _: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let (mut painting, _) = Painting::new(sharer)?;
        painting.pass(launcher, 1)?.submit()?;
        painting.image.detach()?;
        let log = record(|| painting.pass(launcher, 2)?.submit())?;
        let is_cudas = launcher.route() == Route::HandOver;
        assert_eq!(log.count("cuSurfObjectCreate"), usize::from(is_cudas));
        Ok(())
    })
}

fn changing_samplers_do_not_pile_up(sharer: &impl Sharer, _: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let (mut image, _) =
            sharer.shared_image(ImageSpec::<f32>::new([2, 2]), Access::ReadOnly)?;
        let sampler = Sampler::new().with_normalized_coordinates();
        let biased = |step: u16| sampler.with_mip_bias(f32::from(step) / 1000.0);
        for step in 0..600 {
            launcher.begin().add(&mut image)?.texture(&biased(step))?;
        }
        let member = launcher.begin().add(&mut image)?;
        let too_many = (0..5000).try_for_each(|step| member.texture(&biased(step)).map(drop));
        let message = assert_fails!(too_many, Error::InvalidArgument { .. });
        assert_mentions(&message, &["different texture"]);
        Ok(())
    })
}

/// They reuse command buffers, which the validation layer watches.
fn many_passes_follow_each_other(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let store = kernel(launcher, PASSES_PTX, "store")?;
        let (mut words, buffer) = buffer_of(sharer, stream, &[7u32, 0])?;
        for value in 0u32..150 {
            let mut pass = launcher.begin();
            let mut member = pass.add(&mut words)?;
            // SAFETY: these are the kernel's parameters, and it writes one word.
            unsafe { pass.launch(&store, ONE_THREAD, (member.view_mut()?.slice(1..)?, value))? };
            pass.submit()?;
        }
        if let Some(stand_in) = stand_in().filter(|_| launcher.route() == Route::InQueue) {
            assert_eq!(stand_in.take_queue_trace().matches("store").count(), 150);
        }
        same_bits("the other word", &sharer.read_shared(&buffer, 1)?, &[7])
    })
}

fn all_may_be_dropped_while_a_pass_runs(sharer: &impl Sharer, _: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        for value in 1..10 {
            let mut short_lived = sharer.launcher(launcher.route())?;
            let (mut painting, buffer) = Painting::new(sharer)?;
            painting.pass(&mut short_lived, value)?.submit()?;
            drop((painting.image, short_lived));
            same_bits("the texel", &sharer.read_shared(&buffer, 1)?, &[value])?;
        }
        Ok(())
    })
}

/// A timeline semaphore, which is destroyed after a wait for the device.
struct Timeline<'a>(&'a support::vulkan::Vulkan, vk::Semaphore);

impl<'a> Timeline<'a> {
    fn new(vulkan: &'a support::vulkan::Vulkan) -> Fallible<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the device has timeline semaphores.
        Ok(Self(vulkan, unsafe {
            vulkan.device.create_semaphore(&info, None)?
        }))
    }

    fn signal(&self, value: u64) -> Fallible {
        let info = vk::SemaphoreSignalInfo::default()
            .semaphore(self.1)
            .value(value);
        // SAFETY: the tests signal rising values.
        Ok(unsafe { self.0.device.signal_semaphore(&info) }?)
    }

    /// Submits `pass` after the value `after`, and has it signal the next and `fence`.
    ///
    /// # Safety
    /// `after` has been signalled, or will be. `commands` and `fence` are fit to be submitted.
    unsafe fn submit(
        &self,
        pass: in_queue::Pass<'_, vk::CommandBuffer>,
        after: u64,
        commands: &[vk::CommandBuffer],
        fence: vk::Fence,
    ) -> Result<()> {
        let (semaphores, waited, signalled) = ([self.1], [after], [after + 1]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&waited)
            .signal_semaphore_values(&signalled);
        let batch = vk::SubmitInfo::default()
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
            .wait_semaphores(&semaphores)
            .command_buffers(commands)
            .signal_semaphores(&semaphores)
            .push_next(&mut values);
        // SAFETY: the caller's promises are the same.
        unsafe { pass.submit_with(&batch, fence) }
    }
}

impl Drop for Timeline<'_> {
    fn drop(&mut self) {
        // SAFETY: the wait ends the work that uses the semaphore.
        unsafe {
            self.0.device.device_wait_idle().unwrap();
            self.0.device.destroy_semaphore(self.1, None);
        }
    }
}

fn nothing_is_freed_before_its_pass_has_run() -> Fallible {
    let vulkan = support::vulkan::Vulkan::new()?;
    let live = || {
        ["module", "kernel", "view", "memory"]
            .map(|it| stand_in().unwrap().live(&format!("vulkan-{it}")))
    };
    let gate = Timeline::new(&vulkan)?;
    let mut launcher = vulkan.launcher(Route::InQueue)?;
    let (mut painting, _) = Painting::new(&vulkan)?;
    // SAFETY: the signal follows, and nothing before it can fail or wait.
    unsafe { gate.submit(painting.pass(&mut launcher, 1)?, 1, &[], vk::Fence::null())? };
    drop((painting, launcher));
    let while_queued = live();
    gate.signal(1)?;
    assert_eq!(while_queued, [1, 2, 2, 2]);
    vulkan.finish()?;
    // Any later pass frees what has finished.
    vulkan.launcher(Route::InQueue)?.begin().submit()?;
    assert_eq!(live(), [0; 4]);
    Ok(())
}

fn semaphores_and_a_fence_surround_a_pass() -> Fallible {
    let vulkan = support::vulkan::Vulkan::new()?;
    let device = &vulkan.device;
    on_each_route(&vulkan, |launcher| {
        let timeline = Timeline::new(&vulkan)?;
        let (mut painting, buffer) = Painting::new(&vulkan)?;
        // SAFETY: the buffer holds a word, the wait is for a value that has been signalled, and the
        // fence is destroyed after its submission has ended.
        unsafe {
            let (last, _pool) =
                crate::fixtures::submission::record_for_later(&vulkan, |commands| {
                    device.cmd_fill_buffer(commands, buffer, 0, 4, 6)
                })?;
            let fence = device.create_fence(&Default::default(), None)?;
            timeline.signal(1)?;
            timeline.submit(painting.pass(launcher, 5)?, 1, &[last], fence)?;
            device.wait_for_fences(&[fence], true, 20_000_000_000)?;
            device.destroy_fence(fence, None);
            assert_eq!(device.get_semaphore_counter_value(timeline.1)?, 2);
        }
        let stream = vulkan.cuda().new_stream()?;
        same_bits(
            "the last write",
            &contents(&mut painting.word, &stream)?,
            &[6],
        )
    })
}

/// The harness fails the test for a leak, or for a hand-over that is left half done.
fn a_failed_call_loses_nothing() -> Fallible {
    let stand_in = stand_in().unwrap();
    let vulkan = support::vulkan::Vulkan::new()?;
    let mut launcher = vulkan.launcher(Route::InQueue)?;
    for call in [
        "vkCreateCuModuleNVX",
        "vkCreateCuFunctionNVX",
        "vkCreateImageView",
        "vkBeginCommandBuffer",
        "vkQueueSubmit",
    ] {
        let (mut painting, _) = Painting::new(&vulkan)?;
        stand_in.fail_vulkan(call, vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        let failed = painting.pass(&mut launcher, 1).and_then(|it| it.submit());
        assert_mentions(&assert_fails!(failed, Error::Graphics { .. }), &[call]);
        assert_eq!(stand_in.take_queue_trace(), "");
        painting.pass(&mut launcher, 1)?.submit()?;
        assert_eq!(stand_in.take_queue_trace(), "[ paint_late | fetch ]");
    }

    let mut launcher = vulkan.launcher(Route::HandOver)?;
    let (mut painting, _) = Painting::new(&vulkan)?;
    let pass = painting.pass(&mut launcher, 1)?;
    stand_in.fail("cuLaunchKernel", ErrorCode::LAUNCH_OUT_OF_RESOURCES);
    assert_fails!(pass.submit(), Error::Driver { .. });
    Ok(painting.pass(&mut launcher, 1)?.submit()?)
}
