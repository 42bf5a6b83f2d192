//! The producer: a thread whose kernel fills the whole GPU for 50 ms a frame.

use std::time::{Duration, Instant};

use cuda_interop::{
    Context, DeviceBuffer, DeviceViewMut, FrameProducer, Function, LaunchConfig, Result, Stream,
    kind,
};

use crate::LEN;

const KERNEL_TIME: Duration = Duration::from_millis(50);

/// The kernel, and how long each of its blocks has to take for the whole to take `KERNEL_TIME`.
pub struct Worker {
    stream: Stream,
    slow_fill: Function,
    block_time: Duration,
}

impl Worker {
    pub fn new(context: &Context) -> Result<Self> {
        let module = context.load_ptx(include_str!("slow_fill.ptx"))?;
        let mut worker = Self {
            stream: context.new_stream()?,
            slow_fill: module.function("slow_fill")?,
            block_time: Duration::from_millis(1),
        };
        let mut scratch = DeviceBuffer::zeroed(&worker.stream, LEN)?;
        // The second round corrects the first, which includes loading the kernel.
        for _ in 0..2 {
            let start = Instant::now();
            worker.launch(scratch.view_mut(), 0)?;
            worker.stream.synchronize()?;
            let too_short_by = KERNEL_TIME.div_duration_f64(start.elapsed());
            worker.block_time = worker.block_time.mul_f64(too_short_by);
        }
        Ok(worker)
    }

    fn launch(&self, target: DeviceViewMut<'_, u32>, stamp: u32) -> Result<()> {
        let arguments = (target, LEN as u32, stamp, self.block_time.as_nanos() as u64);
        // SAFETY: these are `slow_fill`'s parameters, and every target has `LEN` values.
        unsafe {
            self.slow_fill
                .launch(&self.stream, LaunchConfig::for_len(LEN), arguments)
        }
    }

    /// Publishes frames, each filled with its index plus 1, until the ring is closed.
    pub fn produce(&self, mut producer: FrameProducer<kind::Buffer<u32>>) -> Result<()> {
        let mut publish = |stamp| {
            producer.wait(Duration::MAX)?;
            producer.write(&self.stream, |mut slot| {
                self.launch(slot.view_mut()?, stamp)
            })
        };
        match (1..).try_for_each(&mut publish) {
            Err(cuda_interop::Error::RingClosed) => self.stream.synchronize(),
            other => other,
        }
    }
}
