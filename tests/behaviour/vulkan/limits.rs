//! What a Vulkan device cannot allocate or export is refused before it is asked to.

use crate::fixtures::renderer::Renderer;
use crate::harness::driver::symbol;
use crate::harness::prelude::*;
use support::vulkan::Vulkan;

tests! {
    [Lavapipe]
        a_device_that_exports_no_semaphores_is_refused,
        #[cfg(feature = "wgpu-31")] wgpu_waits_on_the_host_if_it_exports_no_semaphores;
}
tests_on!(on_vulkan, [Lavapipe], support::vulkan::Vulkan::new;
    [] the_size_of_an_allocation_is_checked, the_number_of_allocations_is_checked,
        exportability_is_checked;
);
#[cfg(feature = "wgpu-31")]
tests_on!(on_wgpu, [Lavapipe], crate::fixtures::renderer::wgpu_31::with_semaphores;
    [] the_size_of_an_allocation_is_checked, the_number_of_allocations_is_checked,
        exportability_is_checked;
);

const SEMAPHORE_QUERY: &str = "vkGetPhysicalDeviceExternalSemaphoreProperties";

fn limit_allocations(max_size: u64, max_count: u32) {
    // SAFETY: the type is that of the stand-in's function.
    let limit = unsafe { symbol::<extern "C" fn(u64, u32)>("stand_in_limit_vulkan_allocations") };
    limit.unwrap()(max_size, max_count);
}

/// Makes a query of the stand-in's answer that nothing can be exported.
fn deny_export(query: &str) {
    stand_in().unwrap().keep_failing(query, ErrorCode::UNKNOWN);
}

/// Runs `body`, and asserts that it has not called `vkAllocateMemory`.
fn without_allocating<R>(body: impl FnOnce() -> R) -> R {
    let driver = stand_in().unwrap();
    driver.fail_vulkan("vkAllocateMemory", ash::vk::Result::ERROR_UNKNOWN);
    let result = body();
    assert!(driver.cancel_failure(), "it has tried to allocate");
    result
}

fn the_size_of_an_allocation_is_checked(renderer: &impl Renderer, _: &Stream) -> Fallible {
    const LIMIT: usize = 1 << 16;
    limit_allocations(LIMIT as u64, u32::MAX);
    let buffer = without_allocating(|| renderer.buffer_ring(LIMIT / 4 + 1, 1));
    assert_fails!(buffer, Error::TooLarge { limit: LIMIT, .. });
    let image = without_allocating(|| renderer.ring(ImageSpec::<u8>::new([256, 257]), 1));
    assert_fails!(image, Error::TooLarge { limit: LIMIT, .. });
    renderer.buffer_ring(LIMIT / 4 - 1, 2)?;
    Ok(())
}

fn the_number_of_allocations_is_checked(renderer: &impl Renderer, _: &Stream) -> Fallible {
    limit_allocations(u64::MAX, 6);
    let pair = vec![BufferSpec::<u32>::new(4); 2];
    let refusal_of = |slots| {
        let ring = without_allocating(|| renderer.ring(pair.clone(), slots));
        assert_fails!(ring, error if error.kind() == ErrorKind::OutOfHandles)
    };
    assert_mentions(&refusal_of(4), &["allows 6", "needs 8", "fewer slots"]);
    let first = renderer.ring(pair.clone(), 2)?;
    assert_mentions(&refusal_of(2), &["others hold 4"]);
    drop(first);
    renderer.ring(pair.clone(), 3)?;
    Ok(())
}

fn exportability_is_checked(renderer: &impl Renderer, _: &Stream) -> Fallible {
    let image = ImageSpec::<[u8; 4]>::new([2, 2]);
    deny_export("vkGetPhysicalDeviceExternalBufferProperties");
    let ring = renderer.buffer_ring(4, 1);
    let message = assert_fails!(ring, error if error.kind() == ErrorKind::Unsupported);
    assert_mentions(&message, &["cannot export a buffer"]);
    renderer.ring(image, 1)?;

    deny_export("vkGetPhysicalDeviceImageFormatProperties2");
    let ring = renderer.ring(image, 1);
    let message = assert_fails!(ring, error if error.kind() == ErrorKind::Unsupported);
    assert_mentions(&message, &["cannot export", "R8G8B8A8_UNORM"]);
    renderer.buffer_ring(4, 1)?;
    Ok(())
}

fn a_device_that_exports_no_semaphores_is_refused() -> Fallible {
    deny_export(SEMAPHORE_QUERY);
    let refusal = Vulkan::new().err().ok_or("it has connected")?;
    assert_mentions(&refusal.to_string(), &["cannot export semaphores"]);
    Ok(())
}

#[cfg(feature = "wgpu-31")]
fn wgpu_waits_on_the_host_if_it_exports_no_semaphores() -> Fallible {
    deny_export(SEMAPHORE_QUERY);
    let wgpu = support::wgpu::Wgpu::new()?;
    let (producer, _consumer) = wgpu.buffer_ring(4, 1)?;
    assert!(producer.waits_on_host());
    assert_eq!(stand_in().unwrap().live("vulkan-semaphore"), 0);
    Ok(())
}
