//! The way `baracuda`: the frame of `raw` through baracuda-driver, which `benches/baracuda` wraps
//! in a library.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ops::Range;
use std::path::PathBuf;

use cuda_interop::Stream;
use libloading::Library;

use super::driver::{Driver, Handle};
use super::{Case, Fallible, Frames, Gpu, Probe, new_objects};

type New = unsafe extern "C" fn(context: Handle, stream: Handle, buffer: u32) -> Handle;
type Fill = unsafe extern "C" fn(filler: Handle, stamp: u32) -> bool;
type Destroy = unsafe extern "C" fn(filler: Handle);

/// The library's `Filler` for one buffer, and the functions that use it.
struct Baracuda {
    filler: Handle,
    fill: Fill,
    destroy: Destroy,
    buffer: u32,
    driver: Driver,
    stream: Stream,
    _library: Library,
}

/// Finds the library. It lies beside the benchmark in a bundle, and otherwise where cargo builds
/// it.
fn library_path() -> Option<PathBuf> {
    let name = format!("{DLL_PREFIX}baracuda_frame{DLL_SUFFIX}");
    let bundled = std::env::current_exe()
        .ok()
        .map(|program| program.with_file_name(&name));
    let built = PathBuf::from("benches/baracuda/target/release").join(&name);
    bundled
        .into_iter()
        .chain([built])
        .find(|path| path.is_file())
}

/// Whether this way can measure `case`. It has one case, and needs its library to be built.
pub fn applies_to(case: Case) -> bool {
    if case.name != "1x1MiB" {
        return false;
    }
    let is_built = library_path().is_some();
    if !is_built {
        log::warn!(
            "`baracuda` is left out; run `cargo build --release --manifest-path \
             benches/baracuda/Cargo.toml`"
        );
    }
    is_built
}

pub fn set_up(gpu: &Gpu, case: Case) -> Fallible<Box<dyn Frames>> {
    let path = library_path().ok_or("the library of benches/baracuda is missing")?;
    let driver = Driver::load()?;
    let stream = gpu.stream.clone();
    let buffer = new_objects(case)[0];
    // SAFETY: the library is `benches/baracuda`, which asks nothing of whoever loads it.
    let library = unsafe { Library::new(&path)? };
    // SAFETY: the signature is the library's own, and the library is open for this call.
    let new: New = unsafe { *library.get("filler_new")? };
    // SAFETY: the signature is the library's own, and `Baracuda` keeps the library open.
    let fill: Fill = unsafe { *library.get("filler_fill")? };
    // SAFETY: the signature is the library's own, and `Baracuda` keeps the library open.
    let destroy: Destroy = unsafe { *library.get("filler_drop")? };
    let context = stream.context();
    let filler = driver.in_context(context, || {
        // SAFETY: both contexts are current, and `Baracuda` keeps the stream and its context alive.
        Ok(unsafe { new(context.as_raw().cast(), stream.as_raw().cast(), buffer) })
    })?;
    if filler.is_null() {
        return Err("cannot register the buffer".into());
    }
    Ok(Box::new(Baracuda {
        filler,
        fill,
        destroy,
        buffer,
        driver,
        stream,
        _library: library,
    }))
}

impl Frames for Baracuda {
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        self.driver.in_context(self.stream.context(), || {
            for frame in frames {
                // SAFETY: the filler is live, and both of its contexts are current.
                if !unsafe { (self.fill)(self.filler, probe.stamp(frame, 0)) } {
                    return Err("a frame through baracuda failed".into());
                }
                // SAFETY: the buffer was made for the case, and has just been unmapped.
                unsafe { probe.draw(frame, [self.buffer]) };
            }
            Ok(())
        })
    }
}

impl Drop for Baracuda {
    fn drop(&mut self) {
        let result = self.driver.in_context(self.stream.context(), || {
            // SAFETY: both of the filler's contexts are current, and it is not used again.
            unsafe { (self.destroy)(self.filler) };
            Ok(())
        });
        if let Err(error) = result {
            log::warn!("{error}");
        }
    }
}
