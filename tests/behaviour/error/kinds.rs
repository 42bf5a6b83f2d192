//! `Error::kind` tells a lost device, a lack of memory or files, and misuse apart.

use crate::harness::prelude::*;
#[cfg(feature = "vulkan")]
use {crate::fixtures::renderer::Renderer, ash::vk, support::vulkan::Vulkan};

tests! {
    []
        misuse_and_lack_of_memory_differ;
    [StandIn, Process(&[])]
        every_fatal_code_is_a_lost_device,
        #[cfg(unix)] a_lack_of_files_is_seen_behind_a_vague_code;
    [Gl, StandIn, Process(&[])]
        a_vague_code_takes_the_kind_of_its_cause;
    [Lavapipe]
        #[cfg(feature = "vulkan")] vulkans_failures_have_kinds_and_cures;
    [Lavapipe, Process(&[])]
        #[cfg(all(unix, feature = "vulkan"))] a_ring_that_runs_out_of_files_says_so;
    [Vulkan, Process(&[])]
        #[cfg(feature = "wgpu-31")] a_destroyed_wgpu_device_is_lost;
}

#[track_caller]
fn assert_kind<T>(result: Result<T>, kind: ErrorKind, words: &[&str]) {
    let error = result.err().expect("the call succeeded");
    assert_eq!(error.kind(), kind, "{error}");
    assert_mentions(&error.to_string(), words);
}

fn misuse_and_lack_of_memory_differ() -> Fallible {
    let stream = stream()?;
    let context = stream.context();
    let too_much = DeviceBuffer::<u8>::zeroed(&stream, 2 * context.device().total_memory()?);
    assert_kind(too_much, ErrorKind::OutOfMemory, &["free other memory"]);
    let mut buffer = DeviceBuffer::<u8>::zeroed(&stream, 4)?;
    assert_kind(buffer.copy_from(&stream, [0; 5]), ErrorKind::Misuse, &[]);
    assert_kind(context.load_ptx(".version 7.0\n{"), ErrorKind::Misuse, &[]);
    assert_kind(Device::get(1000), ErrorKind::Unsupported, &[]);
    Ok(())
}

fn every_fatal_code_is_a_lost_device() -> Fallible {
    let stream = stream()?;
    // The codes of which `cuda.h` says that the process must be relaunched, and a failed assertion.
    for number in [
        226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911,
    ] {
        let code = ErrorCode::from_raw(number);
        assert!(code.is_kernel_fault(), "{code}");
        stand_in().unwrap().fail("cuStreamSynchronize", code);
        assert_kind(
            stream.synchronize(),
            ErrorKind::DeviceLost,
            &["CUDA_ERROR_", "restarts"],
        );
        assert_mentions(&diagnose().findings()[0].to_string(), &[&code.to_string()]);
    }
    Ok(())
}

fn a_vague_code_takes_the_kind_of_its_cause() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    stand_in()
        .unwrap()
        .keep_failing("cuGLGetDevices_v2", ErrorCode::UNKNOWN);
    assert_kind(
        context.interop(),
        ErrorKind::Unsupported,
        &["Staging::Fallback"],
    );
    Ok(())
}

/// Opens files until the process can open only `spare` more. It lowers the limit for good.
#[cfg(unix)]
fn use_up_files(spare: usize) -> Vec<std::fs::File> {
    let limit = libc::rlimit {
        rlim_cur: 256,
        rlim_max: 256,
    };
    // SAFETY: the pointer is to a live struct.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
    let mut files = Vec::from_iter(std::iter::from_fn(|| std::fs::File::open("/dev/null").ok()));
    files.truncate(files.len() - spare);
    files
}

#[cfg(unix)]
fn a_lack_of_files_is_seen_behind_a_vague_code() -> Fallible {
    let context = context()?;
    let driver = stand_in().unwrap();
    driver.keep_failing("cuStreamCreate", ErrorCode::OPERATING_SYSTEM);
    assert_kind(context.new_stream(), ErrorKind::Other, &[]);
    let _files = use_up_files(0);
    assert_kind(
        context.new_stream(),
        ErrorKind::OutOfHandles,
        &["ulimit -n"],
    );
    driver.keep_failing("cuInit", ErrorCode::OPERATING_SYSTEM);
    assert_kind(
        Device::all(),
        ErrorKind::OutOfHandles,
        &["cannot start", "ulimit -n"],
    );
    Ok(())
}

#[cfg(feature = "vulkan")]
fn vulkans_failures_have_kinds_and_cures() -> Fallible {
    let vulkan = Vulkan::new()?;
    for (result, kind, cure) in [
        (
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
            ErrorKind::OutOfMemory,
            "fewer slots",
        ),
        (
            vk::Result::ERROR_OUT_OF_HOST_MEMORY,
            ErrorKind::OutOfMemory,
            "free other memory",
        ),
        (
            vk::Result::ERROR_TOO_MANY_OBJECTS,
            ErrorKind::OutOfHandles,
            "drop rings",
        ),
        (
            vk::Result::ERROR_DEVICE_LOST,
            ErrorKind::DeviceLost,
            "Create the graphics device",
        ),
    ] {
        stand_in().unwrap().fail_vulkan("vkAllocateMemory", result);
        assert_kind(vulkan.buffer_ring(4, 2), kind, &[cure]);
    }
    Ok(())
}

#[cfg(all(unix, feature = "vulkan"))]
fn a_ring_that_runs_out_of_files_says_so() -> Fallible {
    let vulkan = Vulkan::new()?;
    for spare in 0..4 {
        let _files = use_up_files(spare);
        assert_kind(
            vulkan.buffer_ring(4, 8),
            ErrorKind::OutOfHandles,
            &["ulimit -n"],
        );
    }
    vulkan.buffer_ring(4, 8)?;
    Ok(())
}

#[cfg(feature = "wgpu-31")]
fn a_destroyed_wgpu_device_is_lost() -> Fallible {
    let wgpu = support::wgpu::Wgpu::new()?;
    wgpu.device.destroy();
    // Recorded, because the clean-up fails too.
    record(|| {
        assert_kind(wgpu.buffer_ring(4, 1), ErrorKind::DeviceLost, &["again"]);
        Ok(())
    })?;
    Ok(())
}
