//! The CUDA side: a thread that refines the picture for as long as anyone takes its frames. It
//! never touches GL.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use cuda_interop::{DeviceBuffer, Error, FrameProducer, LaunchConfig, Module, kind};

use support::{Fallible, Size};

const SPHERES: usize = 72;
/// Room for the kernels' `Sphere`. Only they look inside.
type Sphere = [u32; 8];
type Producer = FrameProducer<kind::Image<[u8; 4]>>;

/// The tracing thread. Dropping this waits for it, and it ends once the ring's consumer is dropped.
pub struct Worker(Option<JoinHandle<cuda_interop::Result<()>>>);

impl Worker {
    pub fn spawn(module: Module, producer: Producer, size: Size) -> Fallible<Self> {
        let thread = thread::Builder::new()
            .name("tracer".into())
            .spawn(move || match refine(&module, producer, size) {
                Err(Error::RingClosed) => Ok(()),
                result => result,
            })?;
        Ok(Self(Some(thread)))
    }

    /// Waits for the thread, and gives the error that stopped it.
    pub fn join(&mut self) -> Fallible {
        let Some(thread) = self.0.take() else {
            return Ok(());
        };
        let outcome = thread.join().map_err(|_| "the tracer panicked")?;
        Ok(outcome?)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Err(error) = self.join() {
            log::error!("the tracer failed: {error}");
        }
    }
}

/// Publishes ever better pictures until a call fails, as one does when the ring is closed.
fn refine(module: &Module, mut producer: Producer, size: Size) -> cuda_interop::Result<()> {
    let stream = module.context().new_stream()?;
    let arrange = module.function("arrange")?;
    let trace = module.function("trace")?;
    let mut spheres = DeviceBuffer::<Sphere>::zeroed(&stream, SPHERES)?;
    // SAFETY: `arrange` takes (Sphere*, unsigned), and the buffer holds that many.
    unsafe {
        arrange.launch(
            &stream,
            LaunchConfig::for_len(SPHERES),
            (&mut spheres, SPHERES as u32),
        )?
    };

    // The running mean stays in CUDA's own memory, since each slot sees only some of the frames.
    let mut mean = DeviceBuffer::<[f32; 3]>::zeroed(&stream, size.area())?;
    let mut paths = 0u32;
    loop {
        while !producer.wait(Duration::from_secs(1))? {}
        producer.write(&stream, |mut slot| {
            let args = (
                slot.surface()?,
                &mut mean,
                size.width,
                size.height,
                &spheres,
                SPHERES as u32,
                paths,
            );
            // SAFETY: `trace` takes (surface, Vec*, unsigned, unsigned, const Sphere*, unsigned,
            // unsigned), and the image and the buffers have these sizes.
            unsafe { trace.launch(&stream, LaunchConfig::for_size(size.extent()), args) }
        })?;
        paths = paths.saturating_add(1);
    }
}
