//! CUDA C, compiled for a context or to PTX.

use crate::harness::prelude::*;

tests! {
    [Nvrtc]
        an_error_holds_the_log,
        a_virtual_architecture_loads_as_ptx,
        an_error_names_the_real_file,
        a_missing_header_names_the_cure;
    [Nvrtc, Process(&[("CUDA_INTEROP_DRIVER", "no-such-driver")])]
        a_file_compiles_without_a_driver;
    [Gpu, Nvrtc]
        compiled_source_runs_with_its_options,
        half_precision_runs_by_both_routes;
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
    assert_mentions(
        &message,
        &["CUDA_INTEROP_NVRTC", "`pip install nvidia-cuda-nvrtc"],
    );
    Ok(())
}

const HALF_SOURCE: &str = r#"
    #include <cuda_fp16.h>
    extern "C" __global__ void store(__half *target) { *target = __float2half(VALUE); }"#;

/// A folder with these files, which is removed on drop.
fn folder_with(files: &[(&str, &[u8])]) -> Fallible<tempfile::TempDir> {
    let folder = tempfile::Builder::new().prefix("my kernels").tempdir()?;
    for (name, contents) in files {
        std::fs::write(folder.path().join(name), contents)?;
    }
    Ok(folder)
}

fn a_file_compiles_without_a_driver() -> Fallible {
    assert_fails!(driver_version(), Error::DriverNotFound { .. });
    let source = [
        b"// Gr\xf6\xdfe, in Latin-1\r\n#include \"value.h\"",
        HALF_SOURCE.as_bytes(),
    ]
    .concat();
    let folder = folder_with(&[("store.cu", &source), ("value.h", b"#define VALUE 1.5f")])?;
    let path = folder.path().join("store.cu");
    let target = |ptx: &str| {
        ptx.split(".target sm_")
            .nth(1)?
            .lines()
            .next()?
            .parse::<u32>()
            .ok()
    };
    let ptx = nvrtc::compile_file(&path, &[])?;
    assert!(ptx.contains(".entry store("), "{ptx}");
    // These are the oldest GPUs of CUDA 11, 12 and 13.
    assert!(matches!(target(&ptx), Some(35 | 50 | 75)), "{ptx}");
    assert_eq!(
        target(&nvrtc::compile_file(&path, &["-arch=compute_80"])?),
        Some(80)
    );
    Ok(())
}

fn an_error_names_the_real_file() -> Fallible {
    let folder = folder_with(&[("paint.cu", b"\n\nint x = missing;")])?;
    let path = folder.path().join("paint.cu");
    let message = assert_fails!(nvrtc::compile_file(&path, &[]), Error::Compile { .. });
    assert_mentions(&message, &[&format!("{}(3): error", path.display())]);
    let missing = nvrtc::compile_file(folder.path().join("pant.cu"), &[]);
    assert_mentions(
        &assert_fails!(missing, Error::InvalidArgument { .. }),
        &["cannot read", "pant.cu"],
    );
    Ok(())
}

fn a_missing_header_names_the_cure() -> Fallible {
    for (header, is_cudas) in [("cuda_fp2.h", true), ("mine.h", false)] {
        let compiled = nvrtc::compile_source("a.cu", &format!("#include <{header}>"), &[]);
        let message = assert_fails!(compiled, Error::Compile { .. });
        assert_eq!(message.contains("pip install"), is_cudas, "{message}");
    }
    Ok(())
}

fn half_precision_runs_by_both_routes() -> Fallible {
    let stream = stream()?;
    let (context, options) = (stream.context(), ["-DVALUE=1.5f"]);
    let ptx = nvrtc::compile_source("half.cu", HALF_SOURCE, &options)?;
    for module in [
        context.load_ptx(&ptx)?,
        context.compile(HALF_SOURCE, &options)?,
    ] {
        let mut target = DeviceBuffer::<u16>::zeroed(&stream, 1)?;
        // SAFETY: the kernel takes one pointer, and writes 16 bits.
        unsafe {
            module
                .function("store")?
                .launch(&stream, ONE_THREAD, (&mut target,))?
        };
        assert_eq!(target.to_vec(&stream)?, [0x3e00]);
    }
    Ok(())
}
