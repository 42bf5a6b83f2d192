//! The driver checks almost nothing in the queue, so each mistake is refused before it is recorded,
//! alike on both routes.

use crate::fixtures::passes::{PASSES_PTX, buffer_of, kernel, on_each_route};
use crate::fixtures::renderer::Sharer;
use crate::harness::Need;
use crate::harness::prelude::*;
use cuda_interop::in_queue::Route;
use support::vulkan::Vulkan;

tests_on_each_sharer! {
    []
        bad_ptx_and_a_missing_kernel_are_explained,
        a_launch_that_does_not_fit_is_refused,
        memory_from_elsewhere_is_refused,
        what_a_pass_lends_is_refused_elsewhere,
        a_member_lends_only_what_it_can;
}

tests! {
    [Need::Vulkan]
        another_connections_resource_and_kernel_are_refused,
        printf_needs_the_hand_over;
}

fn bad_ptx_and_a_missing_kernel_are_explained(sharer: &impl Sharer, _: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let cut_short = &PASSES_PTX[..PASSES_PTX.rfind('}').unwrap()];
        let message = assert_fails!(launcher.load_ptx(cut_short), Error::Jit { .. });
        assert_mentions(&message, &["ptxas"]);
        assert_fails!(launcher.load_ptx("int x;"), Error::InvalidArgument { .. });

        let as_saved = format!("\u{feff}// Größe\r\n{}\0", PASSES_PTX.replace('\n', "\r\n"));
        let module = launcher.load_ptx(&as_saved)?;
        assert_eq!(module.function("store")?.name(), "store");
        let message = assert_fails!(module.function("stor"), Error::NoSuchKernel { .. });
        assert_mentions(&message, &["`stor`", "`store`", "`fetch`"]);
        Ok(())
    })
}

fn a_launch_that_does_not_fit_is_refused(sharer: &impl Sharer, _: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let idle = kernel(launcher, PTX, "idle")?;
        let mut pass = launcher.begin();
        let fitting = (0f32, 0usize);
        let shape = LaunchConfig::new;
        // SAFETY: the kernel ignores its arguments, and touches no memory.
        unsafe {
            let refused = pass.launch(&idle, ONE_THREAD, (0f32,));
            assert_fails!(refused, Error::ArgumentCount { expected: 2, .. });
            let refused = pass.launch(&idle, ONE_THREAD, (0.0, 0usize));
            assert_fails!(refused, Error::ArgumentSize { index: 0, .. });
            let refused = pass.launch(&idle, shape([1; 3], [0, 1, 1]), fitting);
            assert_fails!(refused, Error::InvalidArgument { .. });
            for config in [
                shape([1, 65_536, 1], [1; 3]),
                shape([1; 3], [1, 1, 65]),
                shape([1; 3], [64, 32, 1]),
                ONE_THREAD.with_shared_memory((48 << 10) + 1),
            ] {
                assert_fails!(pass.launch(&idle, config, fitting), Error::TooLarge { .. });
            }
            pass.launch(&idle, shape([0, 1, 1], [1; 3]), fitting)?;
        }
        assert_mentions(&format!("{pass:?}"), &["launches: 0"]);
        Ok(pass.submit()?)
    })
}

fn memory_from_elsewhere_is_refused(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let fetch = kernel(launcher, PASSES_PTX, "fetch")?;
        let mut cudas = DeviceBuffer::<u32>::zeroed(stream, 1)?;
        let array = CudaArray2D::<u32>::zeroed(stream, [1, 1])?;
        let [mut mapped, mut theirs, mut ours] =
            [(); 3].map(|()| buffer_of(sharer, stream, &[0u32]).unwrap().0);
        let mut mapped = mapped.map(stream)?;
        let mut other_launcher = sharer.launcher(launcher.route())?;
        let mut theirs = other_launcher.begin().add(&mut theirs)?;
        let mut pass = launcher.begin();
        let mut ours = pass.add(&mut ours)?;
        let mut refusal = |target: DeviceViewMut<'_, u32>, texture: Option<Texture<'_>>| {
            // SAFETY: these are the kernel's parameters, and each launch is refused.
            let refused = unsafe { pass.launch(&fetch, ONE_THREAD, (target, texture)) };
            assert_fails!(refused, Error::InvalidArgument { .. })
        };
        for message in [
            refusal(cudas.view_mut(), None),
            refusal(mapped.view_mut()?, None),
            refusal(ours.view_mut()?, Some(array.texture(&Sampler::new())?)),
        ] {
            assert_mentions(&message, &["`fetch`", "CUDA's own memory", "`Pass::add`"]);
        }
        assert_mentions(&refusal(theirs.view_mut()?, None), &["another pass"]);
        Ok(pass.submit()?)
    })
}

/// Its address may be Vulkan's, and would make a kernel or a copy of CUDA's fault.
fn what_a_pass_lends_is_refused_elsewhere(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    let kernels = Kernels::new(sharer.cuda())?;
    on_each_route(sharer, |launcher| {
        let (mut words, _) = buffer_of(sharer, stream, &[0u32; 4])?;
        let mut cudas = DeviceBuffer::<u32>::zeroed(stream, 4)?;
        let mut array = CudaArray2D::<u32>::zeroed(stream, [2, 2])?;
        let mut member = launcher.begin().add(&mut words)?;
        let linear = ResourceDesc::linear(member.view());
        // Vulkan's address need not be aligned as a texture's must.
        let texture = linear.and_then(|it| it.texture(&Sampler::new()).map(drop));
        assert_fails!(
            texture,
            Error::InvalidArgument { .. } | Error::Misaligned { .. }
        );
        for refused in [
            member.view().to_vec(stream).map(drop),
            member.view_mut()?.fill(stream, 1),
            member.view_mut()?.copy_from(stream, [1, 2, 3, 4]),
            member.view_mut()?.upload(stream, [1, 2, 3, 4]),
            cudas.copy_from(stream, member.view()),
            cudas.copy_from(stream, Flipped(member.view())),
            array.copy_from(stream, member.view()),
            member.view().lend(stream, |_| panic!("it was lent")),
            kernels.scale(stream, cudas.view_mut(), member.view(), 1),
        ] {
            let message = assert_fails!(refused, Error::InvalidArgument { .. });
            assert_mentions(&message, &["pass's `launch`", "`map`"]);
        }
        Ok(())
    })
}

fn a_member_lends_only_what_it_can(sharer: &impl Sharer, _: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let route = launcher.route();
        let spec = ImageSpec::<[u8; 2]>::new([4, 4]).with_levels(2);
        let (mut words, _) = sharer.shared_buffer::<u32>(1, Access::ReadOnly)?;
        let (mut read_only, _) = sharer.shared_image(spec, Access::ReadOnly)?;
        let (mut image, _) = sharer.shared_image(spec, Access::ReadWrite)?;
        let mut pass = launcher.begin();
        assert_fails!(pass.add(&mut words)?.view_mut(), Error::ReadOnly);
        assert_fails!(pass.add(&mut read_only)?.surface(), Error::ReadOnly);
        let mut image = pass.add(&mut image)?;
        assert_fails!(image.level_surfaces([2]), Error::OutOfBounds { .. });
        assert_fails!(image.level_surfaces([1, 1]), Error::InvalidArgument { .. });
        let floats = Sampler::new().with_normalized_values();
        let mipmapped = floats
            .with_normalized_coordinates()
            .with_mipmaps(Filter::Linear);
        let border = floats.with_address(AddressMode::Border);
        for (sampler, cause) in [
            (Sampler::new().with_filter(Filter::Linear), "integers"),
            (floats.with_srgb(), "four channels"),
            (border.with_border([0.5; 4]), "border colours"),
            (mipmapped.with_anisotropy(4), "anisotropy"),
            (mipmapped.with_mip_bias(16.0), "bias"),
        ] {
            let message = assert_fails!(image.texture(&sampler), Error::InvalidArgument { .. });
            assert_mentions(&message, &[cause]);
        }
        for spec in [
            ImageSpec::<f32>::volume([2; 3]),
            ImageSpec::layered([2; 2], 2),
        ] {
            let (mut stack, _) = sharer.shared_image(spec, Access::ReadOnly)?;
            let mut launcher = sharer.launcher(route)?;
            let member = launcher.begin().add(&mut stack)?;
            let message = assert_fails!(
                member.texture(&Sampler::new()),
                Error::InvalidArgument { .. }
            );
            assert_mentions(&message, &["`with_normalized_coordinates`"]);
        }
        Ok(())
    })
}

fn another_connections_resource_and_kernel_are_refused() -> Fallible {
    let [ours, theirs] = [Vulkan::new()?, Vulkan::new()?];
    let (mut words, _) = theirs.shared_buffer::<u32>(1, Access::ReadWrite)?;
    let nothing = |vulkan: &Vulkan, route| kernel(&vulkan.launcher(route)?, PASSES_PTX, "nothing");
    let mut launcher = ours.launcher(Route::InQueue)?;
    let mut pass = launcher.begin();
    let message = assert_fails!(pass.add(&mut words), Error::InvalidArgument { .. });
    assert_mentions(&message, &["another connection"]);
    for foreign in [
        nothing(&theirs, Route::InQueue)?,
        nothing(&ours, Route::HandOver)?,
    ] {
        // SAFETY: the kernel has no parameters, and touches nothing.
        let refused = unsafe { pass.launch(&foreign, ONE_THREAD, ()) };
        let message = assert_fails!(refused, Error::InvalidArgument { .. });
        assert_mentions(&message, &["another connection or route"]);
    }
    // SAFETY: as above. A kernel from another launcher of the same route serves.
    unsafe { pass.launch(&nothing(&ours, Route::InQueue)?, ONE_THREAD, ())? };
    Ok(pass.submit()?)
}

fn printf_needs_the_hand_over() -> Fallible {
    let declaration = ".extern .func (.param .b32 result) vprintf(.param .b64 a, .param .b64 b);";
    let ptx = PASSES_PTX.replacen(".visible", &format!("{declaration}\n.visible"), 1);
    let vulkan = Vulkan::new()?;
    let refused = vulkan.launcher(Route::InQueue)?.load_ptx(&ptx);
    let message = assert_fails!(refused, Error::Unsupported { .. });
    assert_mentions(&message, &["`printf`", "`Route::HandOver`"]);
    kernel(&vulkan.launcher(Route::HandOver)?, &ptx, "store")?;
    Ok(())
}
