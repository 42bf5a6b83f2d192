//! As much of cuFFT as one transform needs, loaded at run time.

use cuda_interop::kernel::Float2;
use cuda_interop::raw::CUdeviceptr;
use cuda_interop::{Context, DeviceViewMut, Stream};
use libloading::Library;
use support::Fallible;

/// The library of CUDA 13, 12 and 11.
const NAMES: [&str; 3] = if cfg!(windows) {
    ["cufft64_12.dll", "cufft64_11.dll", "cufft64_10.dll"]
} else {
    ["libcufft.so.12", "libcufft.so.11", "libcufft.so.10"]
};
const CUFFT_C2C: i32 = 0x29;
const CUFFT_INVERSE: i32 = 1;

type Plan2d = unsafe extern "system" fn(*mut i32, i32, i32, i32) -> u32;
type ExecC2c = unsafe extern "system" fn(i32, CUdeviceptr, CUdeviceptr, i32) -> u32;
type Destroy = unsafe extern "system" fn(i32) -> u32;

/// The inverse transform of a square of complex numbers, in place and without scaling.
pub struct InverseFft {
    plan: i32,
    edge: usize,
    execute: ExecC2c,
    destroy: Destroy,
    /// The default stream, which is cuFFT's unless it is told of another.
    stream: Stream,
}

impl InverseFft {
    pub fn new(context: &Context, edge: usize) -> Fallible<Self> {
        // SAFETY: the library is NVIDIA's cuFFT.
        let open = |name| unsafe { Library::new(name) }.ok();
        let library = NAMES.into_iter().find_map(open).ok_or(
            "cannot load cuFFT. Install the CUDA toolkit or pip's nvidia-cufft-cu12, and put the \
             folder of its library on the library path",
        )?;
        // It has handlers that run as the process ends, so it stays loaded.
        let library = Box::leak(Box::new(library));
        // SAFETY: the types are those in cufft.h.
        let (make_plan, execute, destroy): (Plan2d, _, _) = unsafe {
            (
                *library.get("cufftPlan2d")?,
                *library.get("cufftExecC2C")?,
                *library.get("cufftDestroy")?,
            )
        };
        let mut plan = 0;
        let length = i32::try_from(edge)?;
        // SAFETY: the pointer is to a live integer.
        let make = || unsafe { make_plan(&mut plan, length, length, CUFFT_C2C) };
        check("cufftPlan2d", context.with_current(make)?)?;
        Ok(Self {
            plan,
            edge,
            execute,
            destroy,
            stream: context.default_stream(),
        })
    }

    /// Queues the transform, after the earlier uses of `values` and before the later ones.
    pub fn run(&mut self, values: DeviceViewMut<'_, Float2>) -> Fallible {
        let mut square = values.reshape([self.edge; 2])?;
        let status = square.lend(&self.stream, |address| {
            // SAFETY: the memory has the plan's size, and the plan works on the stream of the loan.
            unsafe { (self.execute)(self.plan, address, address, CUFFT_INVERSE) }
        })?;
        check("cufftExecC2C", status)
    }
}

impl Drop for InverseFft {
    fn drop(&mut self) {
        // The plan owns memory that its queued work uses.
        let destroyed = self.stream.synchronize().and_then(|()| {
            // SAFETY: `self` owns the plan, whose work has ended.
            let destroy = || unsafe { (self.destroy)(self.plan) };
            self.stream.context().with_current(destroy)
        });
        if !matches!(destroyed, Ok(0)) {
            eprintln!("cannot destroy cuFFT's plan: {destroyed:?}");
        }
    }
}

fn check(call: &str, status: u32) -> Fallible {
    match status {
        0 => Ok(()),
        _ => Err(format!("{call} failed with cufftResult {status}").into()),
    }
}
