//! Finding an OpenCL device that shares with GL, on the stand-in.

use crate::fixtures::opencl::*;
use crate::harness::prelude::*;
use cuda_interop::opencl::ClInterop;
use cuda_interop::opencl::opencl3::device::{CL_DEVICE_TYPE_ALL, get_all_devices};
use support::gl_util::gl_string;

tests! {
    [Gl, OpenClStandIn, NO_CUDA]
        the_first_platform_that_shares_is_taken,
        devices_come_from_all_platforms,
        unlisted_sharing_is_tried_where_that_is_safe,
        a_refusal_has_a_line_for_each_platform,
        a_gl_context_is_needed;
    [Gl, Display, OpenClStandIn]
        #[cfg(unix)] each_window_system_has_its_properties;
    [Gl, Process(&[("OPENCL_DYLIB_PATH", "missing-opencl")])]
        #[cfg(target_os = "linux")] a_missing_library_is_explained;
}

const REFUSING: [(&str, &str, &str, &str); 5] = [
    ("Plain", "3.0", "cl_khr_fp64", "ignores"),
    ("Foreign", "3.0", SHARING, "-1000"),
    ("Wants GLX", "3.0", "cl_khr_gl_event", "-59"),
    ("Pretends", "1.2", SHARING, "ignores"),
    ("Ancient", "1.0", SHARING, "shares"),
];

fn the_first_platform_that_shares_is_taken() -> Fallible {
    let sharing = [
        ("First", "1.2", WITH_EVENTS, "shares"),
        ("Second", "3.0", SHARING, "shares"),
    ];
    ClStandIn.set_platforms(&[&REFUSING[..], &sharing].concat());
    let context = HiddenContext::new(Api::Gl)?;
    let cl = connect(&context)?;
    assert_eq!(
        (&*cl.device().name()?, cl.has_gl_event()),
        ("First 1", true)
    );
    drop(cl);
    assert_eq!(ClStandIn.problems(), [""; 0]);
    Ok(())
}

fn devices_come_from_all_platforms() -> Fallible {
    ClStandIn.set_platforms(&[
        ("A", "1.1", SHARING, "shares"),
        REFUSING[1],
        ("B", "3.0", "cl_khr_gl_event", "shares"),
    ]);
    let context = HiddenContext::new(Api::Gl)?;
    let loader = |name: &std::ffi::CStr| context.proc_address(name);
    let mut names = Vec::new();
    // SAFETY: the loader is the current context's, and no object is registered.
    unsafe {
        for device in ClInterop::find_devices(loader)? {
            names.push(ClInterop::with_device(loader, device)?.device().name()?);
        }
        let foreign = get_all_devices(CL_DEVICE_TYPE_ALL)?[2].into();
        assert_fails!(
            ClInterop::with_device(loader, foreign),
            Error::OpenCl {
                call: "clCreateContext",
                code: -1000,
                ..
            }
        );
    }
    assert_eq!(names, ["A 1", "A 0", "B 1", "B 0"]);
    assert_eq!(ClStandIn.problems(), [""; 0]);
    Ok(())
}

fn unlisted_sharing_is_tried_where_that_is_safe() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    for (vendor, extensions) in [(&*gl_string(gl::VENDOR), ""), ("Other", "cl_khr_gl_event")] {
        ClStandIn.set_platforms(&[(vendor, "3.0", extensions, "shares")]);
        assert_eq!(connect(&context)?.device().name()?, format!("{vendor} 1"));
    }
    // A platform like PoCL would end the process in a call of the extension.
    ClStandIn.set_platforms(&REFUSING[..1]);
    let device = get_all_devices(CL_DEVICE_TYPE_ALL)?[0].into();
    let calls = ClStandIn.calls(|| {
        assert_fails!(connect(&context), Error::Unsupported { .. });
        // SAFETY: the loader is the current context's.
        let chosen = unsafe { ClInterop::with_device(|name| context.proc_address(name), device) };
        assert_fails!(chosen, Error::Unsupported { .. });
        Ok(())
    })?;
    assert_eq!(calls, [""; 0]);
    Ok(())
}

fn a_refusal_has_a_line_for_each_platform() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    assert_fails!(
        connect(&context),
        Error::OpenCl {
            name: "CL_PLATFORM_NOT_FOUND_KHR",
            advice: Some(_),
            ..
        }
    );
    ClStandIn.set_platforms(&REFUSING);
    let message = assert_fails!(connect(&context), Error::Unsupported { .. });
    let reasons = [
        "lists no cl_khr_gl_",
        "another driver",
        "through GLX",
        "clCreateFromGLBuffer",
        "too old",
    ];
    assert_eq!(message.lines().count(), 1 + reasons.len(), "{message}");
    for ((line, platform), reason) in message.lines().skip(1).zip(REFUSING).zip(reasons) {
        assert!(
            line.starts_with(&format!("- {}: ", platform.0)) && line.contains(reason),
            "{message}"
        );
    }
    assert!(
        message.contains("clCreateContext failed with CL_INVALID_OPERATION (-59)"),
        "{message}"
    );
    assert_eq!(ClStandIn.problems(), [""; 0]);
    Ok(())
}

fn a_gl_context_is_needed() -> Fallible {
    // SAFETY: the loader finds nothing.
    let connected = unsafe { ClInterop::new(|_| std::ptr::null()) };
    assert_fails!(connected, Error::NoGlContext);
    Ok(())
}

#[cfg(unix)]
fn each_window_system_has_its_properties() -> Fallible {
    ClStandIn.set_platforms(&[("A", "3.0", SHARING, "shares")]);
    let egl: fn() -> _ = || HiddenContext::new(Api::Gl);
    for (system, open) in [("EGL", egl), ("GLX", HiddenContext::glx)] {
        let context = open()?;
        let calls = ClStandIn.calls(|| connect(&context).map(drop))?;
        for call in ["clGetGLContextInfoKHR", "clCreateContext"] {
            assert!(calls.contains(&format!("{call} {system}")), "{calls:?}");
        }
    }
    Ok(())
}

/// opencl3 falls back on the system's library. An empty file of that name, earlier on the search
/// path, hides it.
#[cfg(target_os = "linux")]
fn a_missing_library_is_explained() -> Fallible {
    use std::{env, fs, process};
    const HIDDEN: &str = "CUDA_INTEROP_TEST_OPENCL_HIDDEN";
    if env::var_os(HIDDEN).is_some() {
        let context = HiddenContext::new(Api::Gl)?;
        let message = assert_fails!(connect(&context), Error::Unsupported { .. });
        assert!(
            message.starts_with("cannot load OpenCL") && message.contains("OPENCL_DYLIB_PATH"),
            "{message}"
        );
        return Ok(());
    }
    let folder = env::temp_dir().join(format!("cuda-interop-no-opencl-{}", process::id()));
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("libOpenCL.so.1"), "")?;
    let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let path = env::join_paths(
        [folder.clone()]
            .into_iter()
            .chain(env::split_paths(&inherited)),
    )?;
    let status = process::Command::new(env::current_exe()?)
        .env(HIDDEN, "1")
        .env("LD_LIBRARY_PATH", path)
        .status();
    fs::remove_dir_all(folder)?;
    assert!(status?.success());
    Ok(())
}
