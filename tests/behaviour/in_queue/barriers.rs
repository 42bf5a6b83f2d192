//! Which route a launcher takes, and which barriers it places. The stand-in shows what is submitted.

use crate::fixtures::passes::{PASSES_PTX, buffer_of, kernel};
use crate::fixtures::renderer::Sharer;
use crate::harness::driver::symbol;
use crate::harness::prelude::*;
use cuda_interop::in_queue::Route;
use cuda_interop::kernel::Indirect;

tests! {
    [Lavapipe]
        only_dependent_launches_have_a_barrier_on_vulkan,
        #[cfg(feature = "wgpu-30")] only_dependent_launches_have_a_barrier_on_wgpu_30,
        #[cfg(feature = "wgpu-31")] only_dependent_launches_have_a_barrier_on_wgpu_31,
        an_unknown_revision_is_not_used;
    [Vulkan]
        a_device_without_the_extensions_falls_back;
}

fn only_dependent_launches_have_a_barrier_on_vulkan() -> Fallible {
    only_dependent_launches_have_a_barrier(&support::vulkan::Vulkan::new()?)
}

#[cfg(feature = "wgpu-30")]
fn only_dependent_launches_have_a_barrier_on_wgpu_30() -> Fallible {
    only_dependent_launches_have_a_barrier(&support::wgpu_30::Wgpu::new()?)
}

#[cfg(feature = "wgpu-31")]
fn only_dependent_launches_have_a_barrier_on_wgpu_31() -> Fallible {
    only_dependent_launches_have_a_barrier(&support::wgpu::Wgpu::new()?)
}

fn only_dependent_launches_have_a_barrier(sharer: &impl Sharer) -> Fallible {
    let stream = sharer.cuda().new_stream()?;
    let mut launcher = sharer.launcher(Route::InQueue)?;
    let module = launcher.load_ptx(PASSES_PTX)?;
    let [copy, store, nothing] =
        ["copy_late", "store", "nothing"].map(|name| module.function(name).unwrap());
    let variables = include_str!("../fixtures/kernels/variables.ptx");
    let add = kernel(&launcher, variables, "add_late")?;
    let [(mut a, from), (mut b, to), (mut c, _)] =
        [(); 3].map(|()| buffer_of(sharer, &stream, &[0u32]).unwrap());

    let mut pass = launcher.begin();
    let [mut a, mut b, mut c] = [&mut a, &mut b, &mut c].map(|it| pass.add(it).unwrap());
    // SAFETY: these are the kernels' parameters, and each touches one word.
    let _kept = unsafe {
        // These two read the same word, and write different ones.
        pass.launch(&copy, ONE_THREAD, (b.view_mut()?, a.view()))?;
        pass.launch(&copy, ONE_THREAD, (c.view_mut()?, a.view()))?;
        pass.launch(&store, ONE_THREAD, (a.view_mut()?, 1u32))?;
        // The last barrier has already ordered this.
        pass.launch(&store, ONE_THREAD, (b.view_mut()?, 1u32))?;
        pass.launch(&nothing, ONE_THREAD, (Indirect([b.view()]),))?;
        let kept = sharer.append_copy(&mut pass, &from, &to, 1)?;
        pass.launch(&store, ONE_THREAD, (b.view_mut()?, 1u32))?;
        pass.launch(&add, ONE_THREAD, (1u32,))?;
        pass.launch(&add, ONE_THREAD, (1u32,))?;
        kept
    };
    let stand_in = stand_in().unwrap();
    assert_eq!(stand_in.take_queue_trace(), "", "it is too early");
    let log = record(|| pass.submit())?;
    assert_eq!(log.calls, [""; 0], "CUDA took part");
    assert_eq!(
        stand_in.take_queue_trace(),
        "[ copy_late copy_late | store store | nothing ] [ store add_late | add_late ]"
    );
    Ok(())
}

fn assert_falls_back(vulkan: &support::vulkan::Vulkan) -> Fallible {
    let mut routes = Vec::new();
    let log = record(|| {
        for wanted in [Route::InQueue, Route::HandOver] {
            routes.push(vulkan.launcher(wanted)?.route());
        }
        Ok(())
    })?;
    assert_eq!(routes, [Route::HandOver; 2]);
    let [(log::Level::Warn, warning)] = &log.messages[..] else {
        panic!("not one warning: {:?}", log.messages);
    };
    assert_mentions(warning, &["VK_NVX_binary_import", "in_queue_extensions"]);

    let (mut word, _) = vulkan.shared_buffer::<u32>(1, Access::ReadWrite)?;
    let mut launcher = vulkan.launcher(Route::InQueue)?;
    let store = kernel(&launcher, PASSES_PTX, "store")?;
    let mut pass = launcher.begin();
    let mut target = pass.add(&mut word)?;
    // SAFETY: these are the kernel's parameters, and it writes one word.
    unsafe { pass.launch(&store, ONE_THREAD, (target.view_mut()?, 1u32))? };
    assert_eq!(record(|| pass.submit())?.count("cuLaunchKernel"), 1);
    Ok(())
}

fn a_device_without_the_extensions_falls_back() -> Fallible {
    assert_falls_back(&support::vulkan::Vulkan::without_kernels()?)
}

fn an_unknown_revision_is_not_used() -> Fallible {
    // SAFETY: the type is that in the stand-in's `kernels` module.
    let set_revision: extern "C" fn(u32) =
        unsafe { symbol("stand_in_set_binary_import_revision") }.unwrap();
    for revision in [1, 3] {
        set_revision(revision);
        assert_falls_back(&support::vulkan::Vulkan::new()?)?;
    }
    Ok(())
}
