//! A ring that runs out of file descriptors or of memory says which, names a cure, and leaks
//! nothing.

use crate::fixtures::renderer::{Renderer, publish};
use crate::harness::prelude::*;

tests_on!(on_registered_gl, [StandIn, Gl], crate::fixtures::renderer::registered_gl;
    [] a_lack_of_memory_in_cuda_names_a_cure;
);
#[cfg(feature = "vulkan")]
tests_on!(on_vulkan, [Lavapipe], support::vulkan::Vulkan::new;
    [] a_lack_of_memory_in_cuda_names_a_cure, a_lack_of_memory_in_vulkan_names_a_cure;
    [Process(&[])] a_lack_of_descriptors_names_a_cure, only_the_drivers_hold_descriptors;
);
#[cfg(feature = "wgpu-31")]
tests_on!(on_wgpu, [Lavapipe], crate::fixtures::renderer::wgpu_31::with_semaphores;
    [] a_lack_of_memory_in_cuda_names_a_cure, a_lack_of_memory_in_vulkan_names_a_cure;
    [Process(&[])] a_lack_of_descriptors_names_a_cure, only_the_drivers_hold_descriptors;
);

fn assert_a_ring_works(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(4, 2)?;
    publish(&mut producer, stream, 7)?;
    let frame = consumer.take()?.ok_or("no frame")?;
    assert_eq!(renderer.read_words(frame.object(), 4)?, [7; 4]);
    Ok(())
}

fn a_lack_of_memory_in_cuda_names_a_cure(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let driver = stand_in().unwrap();
    let call = match renderer.buffer_ring(4, 1)?.0.transport() {
        Transport::Shared => "cuImportExternalMemory",
        _ => "cuMemAlloc_v2",
    };
    driver.keep_failing(call, ErrorCode::OUT_OF_MEMORY);
    let ring = renderer.buffer_ring(4, 2);
    let message = assert_fails!(ring, error if error.kind() == ErrorKind::OutOfMemory);
    assert_mentions(&message, &["Ask for less"]);
    driver.cancel_failure();
    assert_a_ring_works(renderer, stream)
}

#[cfg(feature = "vulkan")]
fn a_lack_of_memory_in_vulkan_names_a_cure(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let driver = stand_in().unwrap();
    driver.fail_vulkan(
        "vkAllocateMemory",
        ash::vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
    );
    let ring = renderer.buffer_ring(4, 2);
    let message = assert_fails!(ring, error if error.kind() == ErrorKind::OutOfMemory);
    assert_mentions(&message, &["fewer slots"]);
    assert_a_ring_works(renderer, stream)
}

#[cfg(feature = "vulkan")]
fn open_descriptors() -> usize {
    std::fs::read_dir("/proc/self/fd").unwrap().count()
}

/// Lets this process have no more than `count` descriptors.
#[cfg(feature = "vulkan")]
fn limit_descriptors(count: usize) {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the pointers are to a live value.
    unsafe {
        assert_eq!(libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit), 0);
        limit.rlim_cur = count as libc::rlim_t;
        assert_eq!(libc::setrlimit(libc::RLIMIT_NOFILE, &limit), 0);
    }
}

/// Each step of making a ring meets the limit in turn.
#[cfg(feature = "vulkan")]
fn a_lack_of_descriptors_names_a_cure(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let before = open_descriptors();
    for spare in 0..11 {
        limit_descriptors(before + spare);
        let ring = renderer.buffer_ring(4, 2);
        let message = assert_fails!(ring, error if error.kind() == ErrorKind::OutOfHandles);
        assert_mentions(&message, &["fewer slots", "ulimit -n"]);
        stream.context().synchronize()?;
        assert_eq!(open_descriptors(), before, "with {spare} to spare");
    }
    limit_descriptors(before + 32);
    assert_a_ring_works(renderer, stream)
}

#[cfg(feature = "vulkan")]
fn only_the_drivers_hold_descriptors(renderer: &impl Renderer, _: &Stream) -> Fallible {
    const SLOTS: usize = 8;
    // A slot has a buffer and two semaphores. Here Vulkan holds one for each, and so does CUDA.
    const FOR_EACH_SLOT: usize = 3 * 2;
    let before = open_descriptors();
    let _ring = renderer.buffer_ring(4, SLOTS)?;
    assert_eq!(open_descriptors() - before, SLOTS * FOR_EACH_SLOT);
    Ok(())
}
