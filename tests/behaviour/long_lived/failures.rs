//! A driver call that fails, or a kernel that faults, leaves no wait without its signal. A mistake
//! here would hang a real GPU, so these run on the stand-in alone.

use crate::fixtures::faults::{
    assert_faulted, fault_during, launch_faulting_kernel, record_a_fault,
};
use crate::fixtures::renderer::{Renderer, Sharer};
use crate::harness::prelude::*;

/// Makes a module that runs these tests on one renderer.
macro_rules! failure_tests {
    ($module:ident, $open:path) => {
        mod $module {
            use crate::harness::prelude::*;

            tests! {
                [Lavapipe]
                    any_call_of_a_frame_may_fail;
                [Lavapipe, Process(&[])]
                    a_known_fault_holds_no_draw_up,
                    a_blocked_renderer_is_released;
            }

            fn any_call_of_a_frame_may_fail() -> Fallible {
                super::any_call_of_a_frame_may_fail($open()?)
            }

            fn a_known_fault_holds_no_draw_up() -> Fallible {
                super::a_known_fault_holds_no_draw_up($open()?)
            }

            fn a_blocked_renderer_is_released() -> Fallible {
                super::a_blocked_renderer_is_released($open()?)
            }
        }
    };
}

failure_tests!(on_vulkan, support::vulkan::Vulkan::new);
#[cfg(feature = "wgpu-30")]
failure_tests!(
    on_wgpu_30,
    crate::fixtures::renderer::wgpu_30::with_semaphores
);
#[cfg(feature = "wgpu-31")]
failure_tests!(on_wgpu, crate::fixtures::renderer::wgpu_31::with_semaphores);

// The layer counts the commands of a failed submission as running.
tests! {
    [Lavapipe, Process(WITHOUT_VALIDATION)]
        a_failed_vulkan_call_loses_nothing;
}

const LEN: usize = 4;

/// After the failure, the next frame is right, and the stand-in has seen no wrong wait or signal.
fn any_call_of_a_frame_may_fail(sharer: impl Sharer) -> Fallible {
    let stream = &sharer.cuda().new_stream()?;
    let driver = stand_in().unwrap();
    let (mut words, buffer) = sharer.shared_buffer::<u32>(LEN, Access::ReadWrite)?;
    let spec = ImageSpec::<u32>::layered([1, 1], 2);
    let (mut texels, image) = sharer.shared_image(spec, Access::ReadWrite)?;
    let info = texels.info();
    let mut frame = |value| {
        let mut batch = map_all(stream, (&mut words, &mut texels))?;
        let (mut words, mut texels) = batch.members();
        words.view_mut()?.fill(stream, value)?;
        texels.layer_mut(1, 0)?.fill(stream, value)?;
        batch.unmap()
    };
    frame(0)?;
    let calls = record(|| frame(0))?.calls.len();
    let mut failures = 0;
    for index in 0..calls {
        driver.fail_after(index, ErrorCode::UNKNOWN);
        // It is recorded because a drop may be what meets the failure.
        record(|| {
            failures += usize::from(frame(u32::MAX).is_err());
            Ok(())
        })?;
        driver.cancel_failure();
        let value = index as u32;
        frame(value)?;
        assert_eq!(sharer.read_shared(&buffer, LEN)?, [value; LEN]);
        let seen = sharer.read_levels(&image, info)?;
        same_bits("the image", &seen, bytemuck::cast_slice(&[0, value]))?;
        assert_eq!(driver.take_violations(), [""; 0], "after call {index}");
    }
    assert!(
        failures >= 5,
        "only {failures} of {calls} calls failed a frame"
    );
    Ok(())
}

fn a_failed_vulkan_call_loses_nothing() -> Fallible {
    let vulkan = support::vulkan::Vulkan::new()?;
    let stream = vulkan.cuda().new_stream()?;
    let driver = stand_in().unwrap();
    let fail = |call| driver.fail_vulkan(call, ash::vk::Result::ERROR_OUT_OF_HOST_MEMORY);
    for call in [
        "vkAllocateMemory",
        "vkGetMemoryFdKHR",
        "vkBeginCommandBuffer",
        "vkQueueSubmit",
    ] {
        fail(call);
        assert_fails!(
            vulkan.shared_buffer::<u32>(LEN, Access::ReadWrite),
            Error::Graphics { .. }
        );
        assert_eq!(driver.live("vulkan-memory"), 0, "{call}");
    }
    let (mut words, buffer) = vulkan.shared_buffer::<u32>(LEN, Access::ReadWrite)?;
    for call in ["vkCreateSemaphore", "vkGetSemaphoreFdKHR", "vkQueueSubmit"] {
        fail(call);
        assert_fails!(words.map(&stream), Error::Graphics { .. });
    }
    let mut mapped = words.map(&stream)?;
    mapped.view_mut()?.fill(&stream, 7)?;
    fail("vkQueueSubmit");
    assert_fails!(mapped.unmap(), Error::Graphics { .. });
    words.detach()?;
    assert_eq!(vulkan.read_shared(&buffer, LEN)?, [7; LEN]);
    assert_eq!(words.map(&stream)?.view().to_vec(&stream)?, [7; LEN]);
    Ok(())
}

/// Runs `body` with a buffer that is mapped, behind a kernel whose fault shows once the host has
/// waited for CUDA.
fn behind_a_faulting_kernel<S: Sharer>(
    sharer: S,
    body: impl FnOnce(&S, &Stream, MappedResource<'_, kind::Buffer<u32>>, &S::Buffer) -> Fallible,
) -> Fallible {
    let mut outcome = Ok(());
    record_a_fault(|| {
        let stream = sharer.cuda().new_stream()?;
        let (mut words, buffer) = sharer.shared_buffer::<u32>(LEN, Access::ReadWrite)?;
        let mapped = words.map(&stream)?;
        let fault = launch_faulting_kernel(&stream)?;
        outcome = body(&sharer, &stream, mapped, &buffer);
        assert_faulted(words.map(&stream));
        drop((words, buffer, fault, stream));
        sharer.finish().unwrap();
        drop(sharer);
        Ok(())
    })?;
    outcome
}

fn a_known_fault_holds_no_draw_up(sharer: impl Sharer) -> Fallible {
    behind_a_faulting_kernel(sharer, |sharer, stream, mapped, buffer| {
        assert_faulted(stream.synchronize());
        assert_faulted(mapped.unmap());
        assert_eq!(sharer.read_shared(buffer, LEN)?, [0; LEN]);
        Ok(())
    })
}

fn a_blocked_renderer_is_released(sharer: impl Sharer) -> Fallible {
    behind_a_faulting_kernel(sharer, |sharer, stream, mapped, buffer| {
        mapped.unmap()?;
        let seen = fault_during(stream, || sharer.read_shared(buffer, LEN));
        assert_eq!(seen?, [0; LEN]);
        Ok(())
    })
}
