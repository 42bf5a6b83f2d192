//! The producer: a thread whose kernel fills the whole GPU for 50 ms a frame.

use std::time::Duration;

use cuda_interop::{
    Context, DeviceViewMut, FrameProducer, Function, LaunchConfig, Result, Stream, kind,
};

use crate::LEN;

const KERNEL_TIME: Duration = Duration::from_millis(50);

/// The worker's stream and kernels.
pub struct Worker {
    stream: Stream,
    set_deadline: Function,
    slow_fill: Function,
}

impl Worker {
    pub fn new(context: &Context) -> Result<Self> {
        let module = context.load_ptx(include_str!("slow_fill.ptx"))?;
        Ok(Self {
            stream: context.new_stream()?,
            set_deadline: module.function("set_deadline")?,
            slow_fill: module.function("slow_fill")?,
        })
    }

    fn launch(&self, target: DeviceViewMut<'_, u32>, stamp: u32) -> Result<()> {
        let stream = &self.stream;
        let one_thread = LaunchConfig::new([1; 3], [1; 3]);
        let nanoseconds = KERNEL_TIME.as_nanos() as u64;
        let arguments = (target, LEN as u32, stamp);
        // SAFETY: these are the kernels' parameters, and every target has `LEN` values.
        unsafe {
            self.set_deadline
                .launch(stream, one_thread, (nanoseconds,))?;
            self.slow_fill
                .launch(stream, LaunchConfig::for_len(LEN), arguments)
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
