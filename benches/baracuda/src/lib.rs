//! The CUDA half of a benchmark frame through baracuda-driver, as a library that `benches/frames`
//! loads.
//!
//! It borrows the benchmark's context and stream, so that the ways differ in the hand-over alone.
//! Failures are printed.

use std::ffi::c_void;

use baracuda_driver::graphics::{GraphicsResource, RegisterFlags, gl};
use baracuda_driver::{Context, Function, Module, Result, Stream};

/// The block of `LaunchConfig::for_len`, which the other ways use.
const BLOCK: u32 = 256;

/// A registered GL buffer, and the kernel that fills it.
pub struct Filler {
    resource: GraphicsResource,
    fill: Function,
    stream: Stream,
}

/// Registers a GL buffer of `u32`. Gives null on failure.
///
/// # Safety
/// `context` and `stream` are live handles that outlive the result. That context and the buffer's
/// are current.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn filler_new(
    context: *mut c_void,
    stream: *mut c_void,
    buffer: u32,
) -> Option<Box<Filler>> {
    report(|| {
        baracuda_driver::init()?;
        // SAFETY: the caller vouches for the handles and the buffer.
        unsafe {
            let context = Context::borrow_raw(context.cast(), &Context::current_device()?);
            Ok(Box::new(Filler {
                resource: gl::register_buffer(&context, buffer, RegisterFlags::WRITE_DISCARD)?,
                fill: Module::load_ptx(&context, include_str!("../../frames/fill.ptx"))?
                    .get_function("fill")?,
                stream: Stream::borrow_raw(stream.cast(), &context),
            }))
        }
    })
}

/// Maps, fills and unmaps the buffer. Gives false on failure.
///
/// # Safety
/// The contexts that were current at `filler_new` are current.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn filler_fill(filler: &Filler, stamp: u32) -> bool {
    let Filler {
        resource,
        fill,
        stream,
    } = filler;
    let filled = report(|| {
        resource.map(stream)?;
        let (address, bytes) = resource.mapped_pointer()?;
        let len = (bytes / size_of::<u32>()) as u32;
        let launch = fill
            .launch()
            .grid(len.div_ceil(BLOCK))
            .block(BLOCK)
            .stream(stream);
        // SAFETY: these are `fill`'s parameters, and `len` values are mapped.
        unsafe { launch.arg(&address.0).arg(&len).arg(&stamp).launch()? };
        resource.unmap(stream)
    });
    filled.is_some()
}

/// Waits for the stream, and unregisters the buffer.
///
/// # Safety
/// The contexts that were current at `filler_new` are current.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn filler_drop(filler: Box<Filler>) {
    report(|| filler.stream.synchronize());
}

/// Runs `work`, and prints its error, which cannot cross to the benchmark.
fn report<T>(work: impl FnOnce() -> Result<T>) -> Option<T> {
    work()
        .inspect_err(|error| eprintln!("baracuda: {error}"))
        .ok()
}
