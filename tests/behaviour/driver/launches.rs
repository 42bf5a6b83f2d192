//! Modules and launches.

use crate::harness::prelude::*;

tests! {
    []
        a_jit_error_holds_the_log,
        newer_ptx_is_explained,
        other_text_is_not_ptx,
        a_missing_kernel_is_named,
        arguments_are_checked,
        shapes_are_checked,
        an_empty_grid_launches_nothing,
        a_module_outlives_its_launches;
    [Gpu]
        a_kernel_reads_and_writes_slices,
        any_pod_is_an_argument,
        each_element_gets_one_thread,
        shared_memory_may_exceed_48_kib;
}

fn a_jit_error_holds_the_log() -> Fallible {
    let broken =
        ".version 7.0\n.target sm_52\n.address_size 64\n.visible .entry broken() { nonsense";
    let message = assert_fails!(
        context()?.load_ptx(broken),
        Error::Jit {
            code: ErrorCode::INVALID_PTX,
            ..
        }
    );
    assert!(message.contains("ptxas"), "{message}");
    Ok(())
}

fn newer_ptx_is_explained() -> Fallible {
    let newer = ".version 9.9\n.target sm_52\n.address_size 64\n.visible .entry empty() { ret; }";
    let loaded = context()?.load_ptx(newer);
    let message = assert_fails!(
        loaded,
        Error::Jit {
            code: ErrorCode::UNSUPPORTED_PTX_VERSION,
            ..
        }
    );
    assert!(message.contains("newer than the driver"), "{message}");
    Ok(())
}

fn other_text_is_not_ptx() -> Fallible {
    let context = context()?;
    for text in [
        "",
        "kernels.ptx",
        "\x7fELF .version 7.0",
        ".version 7.0\0 more",
    ] {
        assert_fails!(context.load_ptx(text), Error::InvalidArgument { .. });
    }
    Ok(context.load_ptx(&format!("{PTX}\0"))?.destroy()?)
}

fn a_missing_kernel_is_named() -> Fallible {
    let module = context()?.load_ptx(PTX)?;
    assert_eq!(module.function("scale")?.name(), "scale");
    assert_fails!(module.function("scales"), Error::NoSuchKernel { name, .. } if name == "scales");
    assert_fails!(module.function("scale\0"), Error::InvalidArgument { .. });
    Ok(())
}

fn arguments_are_checked() -> Fallible {
    let stream = stream()?;
    launch_idle(&stream, ONE_THREAD, (0f32, 0usize))?;
    if driver_version()? >= (12, 4) {
        assert_fails!(
            launch_idle(&stream, ONE_THREAD, ()),
            Error::ArgumentCount {
                expected: 2,
                given: 0,
                ..
            }
        );
        assert_fails!(
            launch_idle(&stream, ONE_THREAD, (0f32, 0usize, 0)),
            Error::ArgumentCount { given: 3, .. }
        );
        let wide = launch_idle(&stream, ONE_THREAD, (0.0, 0usize));
        assert_fails!(
            wide,
            Error::ArgumentSize {
                index: 0,
                expected: 4,
                given: 8,
                type_name: "f64",
                ..
            }
        );
        assert_fails!(
            launch_idle(&stream, ONE_THREAD, (0f32, 0u32)),
            Error::ArgumentSize { index: 1, .. }
        );
    }
    Ok(())
}

fn shapes_are_checked() -> Fallible {
    let stream = stream()?;
    let launch = |config| launch_idle(&stream, config, (0f32, 0usize));
    assert_fails!(
        launch(LaunchConfig::new([1; 3], [1, 0, 1])),
        Error::InvalidArgument { .. }
    );
    assert_fails!(
        launch(LaunchConfig::new([1; 3], [64, 32, 1])),
        Error::TooLarge { limit: 1024, .. }
    );
    assert_fails!(
        launch(LaunchConfig::new([1, 65_536, 1], [1; 3])),
        Error::TooLarge { limit: 65_535, .. }
    );
    assert_fails!(
        launch(LaunchConfig::for_len(usize::MAX)),
        Error::TooLarge { .. }
    );
    assert_fails!(
        launch(ONE_THREAD.with_shared_memory(1 << 32)),
        Error::InvalidArgument { .. }
    );
    Ok(())
}

fn an_empty_grid_launches_nothing() -> Fallible {
    let log = record(|| launch_idle(&stream()?, LaunchConfig::for_len(0), (0f32, 0usize)))?;
    assert_eq!(log.count("cuLaunchKernel"), 0);
    Ok(())
}

fn a_module_outlives_its_launches() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(stream.context())?;
    let log = record(|| kernels.delay(&stream).map(|()| drop(kernels)))?;
    assert_eq!(
        (log.count("cuModuleUnload"), log.count("Synchronize")),
        (0, 0)
    );
    let log = record(|| stream.context().synchronize())?;
    assert_eq!(log.count("cuModuleUnload"), 1);
    Ok(())
}

fn a_kernel_reads_and_writes_slices() -> Fallible {
    let stream = stream()?;
    let source = DeviceBuffer::from_slice(&stream, &ramp(1000))?;
    let mut target = DeviceBuffer::zeroed(&stream, 1000)?;
    Kernels::new(stream.context())?.scale(
        &stream,
        target.slice_mut(1..999)?,
        source.slice(2..)?,
        3,
    )?;
    let expected: Vec<u32> = [0]
        .into_iter()
        .chain((3..=1000).map(|value| value * 3))
        .chain([0])
        .collect();
    assert_eq!(target.to_vec(&stream)?, expected);
    Ok(())
}

fn any_pod_is_an_argument() -> Fallible {
    let stream = stream()?;
    let echo = stream.context().load_ptx(PTX)?.function("echo")?;
    let mut target = DeviceBuffer::<u32>::zeroed(&stream, 5)?;
    // SAFETY: the types are the kernel's, which writes five words.
    unsafe { echo.launch(&stream, ONE_THREAD, (&mut target, 1u8, [2u32, 3, 4], 5f64))? };
    assert_eq!(target.to_vec(&stream)?, ramp(5));
    Ok(())
}

fn each_element_gets_one_thread() -> Fallible {
    let stream = stream()?;
    let count_visits = stream.context().load_ptx(PTX)?.function("count_visits")?;
    let cases = [
        (LaunchConfig::for_len(257), [257u32, 1, 1]),
        (LaunchConfig::for_size([33, 9]), [33, 9, 1]),
        (LaunchConfig::for_size([17, 5, 7]), [17, 5, 7]),
    ];
    for (config, size) in cases {
        let mut visits =
            DeviceBuffer::<u32>::zeroed(&stream, size.iter().product::<u32>() as usize)?;
        // SAFETY: the types are the kernel's, which stays within `size`.
        unsafe { count_visits.launch(&stream, config, (&mut visits, size))? };
        assert_eq!(visits.to_vec(&stream)?, vec![1; visits.len()]);
    }
    Ok(())
}

fn shared_memory_may_exceed_48_kib() -> Fallible {
    let stream = stream()?;
    let bytes: usize = if stream.context().device().compute_capability()? >= (7, 0) {
        64 << 10
    } else {
        48 << 10
    };
    let through_shared = stream.context().load_ptx(PTX)?.function("through_shared")?;
    let mut target = DeviceBuffer::<u32>::zeroed(&stream, 1)?;
    let last = bytes as u32 / 4 - 1;
    // SAFETY: the types are the kernel's, and `last` lies within the shared memory.
    unsafe {
        through_shared.launch(
            &stream,
            ONE_THREAD.with_shared_memory(bytes),
            (&mut target, last),
        )?
    };
    assert_eq!(target.to_vec(&stream)?, [last]);
    Ok(())
}
