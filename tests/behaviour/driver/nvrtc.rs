//! CUDA C compiled at run time.

use crate::harness::prelude::*;

tests! {
    [Nvrtc]
        an_error_holds_the_log,
        a_virtual_architecture_loads_as_ptx;
    [Gpu, Nvrtc]
        compiled_source_runs_with_its_options;
    [Process(&[("CUDA_INTEROP_NVRTC", "no-such-nvrtc")])]
        a_missing_compiler_is_an_error;
}

const SOURCE: &str = r#"extern "C" __global__ void store(unsigned *target) { *target = VALUE; }"#;

fn an_error_holds_the_log() -> Fallible {
    let compiled = context()?.compile(SOURCE, &[]);
    assert_fails!(compiled, Error::Compile { log, .. } if log.contains("VALUE"));
    Ok(())
}

fn a_virtual_architecture_loads_as_ptx() -> Fallible {
    let module = context()?.compile(SOURCE, &["-DVALUE=1", "-arch=compute_75"])?;
    assert_eq!(module.function("store")?.name(), "store");
    Ok(())
}

fn compiled_source_runs_with_its_options() -> Fallible {
    let stream = stream()?;
    let store = stream
        .context()
        .compile(SOURCE, &["-DVALUE=42"])?
        .function("store")?;
    let mut target = DeviceBuffer::<u32>::zeroed(&stream, 1)?;
    // SAFETY: the kernel takes one pointer, and writes one word.
    unsafe { store.launch(&stream, ONE_THREAD, (&mut target,))? };
    assert_eq!(target.to_vec(&stream)?, [42]);
    Ok(())
}

fn a_missing_compiler_is_an_error() -> Fallible {
    let compiled = context()?.compile(SOURCE, &[]);
    let message = assert_fails!(compiled, Error::NvrtcNotFound { .. });
    assert!(message.contains("CUDA_INTEROP_NVRTC"), "{message}");
    Ok(())
}
