//! The CUDA objects that most tests start from.

use cuda_interop::{
    Context, Device, DeviceView, DeviceViewMut, Function, KernelArgs, LaunchConfig, Result, Stream,
};

pub const PTX: &str = include_str!("../kernels.ptx");
pub const ONE_THREAD: LaunchConfig = LaunchConfig::new([1; 3], [1; 3]);

pub fn context() -> Result<Context> {
    Device::get(0)?.primary_context()
}

pub fn stream() -> Result<Stream> {
    context()?.new_stream()
}

#[track_caller]
pub fn assert_mentions(text: &str, words: &[&str]) {
    assert!(
        words.iter().all(|word| text.contains(word)),
        "not all of {words:?} are in: {text}"
    );
}

/// Distinct values, none of them zero.
pub fn ramp(len: usize) -> Vec<u32> {
    (1..).take(len).collect()
}

/// Runs `body` on a new thread, which has exited on return.
pub fn on_another_thread<R: Send>(body: impl FnOnce() -> R + Send) -> R {
    std::thread::scope(|scope| scope.spawn(body).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Runs `body` in a forked child, and asserts that it returns `Ok` there. It needs a process of its
/// own.
#[cfg(unix)]
pub fn in_a_forked_child(body: impl FnOnce() -> Result<()>) {
    unsafe extern "C" {
        fn fork() -> i32;
        fn waitpid(process: i32, status: &mut i32, options: i32) -> i32;
        safe fn _exit(status: i32) -> !;
    }
    // SAFETY: the only other threads are the driver's, which the child does not call; libc keeps
    // `malloc` usable.
    let child = unsafe { fork() };
    if child == 0 {
        _exit(
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| body().unwrap()))
                .is_err()
                .into(),
        );
    }
    let mut status = -1;
    // SAFETY: the signature is libc's.
    assert_eq!(
        (unsafe { waitpid(child, &mut status, 0) }, status),
        (child, 0)
    );
}

/// Safe calls of the kernels in `kernels.cu`.
pub struct Kernels {
    delay: Function,
    scale: Function,
}

impl Kernels {
    pub fn new(context: &Context) -> Result<Self> {
        let module = context.load_ptx(PTX)?;
        Ok(Self {
            delay: module.function("delay")?,
            scale: module.function("scale")?,
        })
    }

    /// Keeps `stream` busy: for 50 ms on a GPU, and on the stand-in until it is waited for.
    pub fn delay(&self, stream: &Stream) -> Result<()> {
        // SAFETY: the kernel takes one 64-bit integer, and touches no memory.
        unsafe { self.delay.launch(stream, ONE_THREAD, (50_000_000u64,)) }
    }

    /// Queues `target[i] = source[i] * factor`.
    pub fn scale(
        &self,
        stream: &Stream,
        target: DeviceViewMut<'_, u32>,
        source: DeviceView<'_, u32>,
        factor: u32,
    ) -> Result<()> {
        let len = target.len().min(source.len());
        // SAFETY: the types are the kernel's, and it stays within `len`.
        unsafe {
            self.scale.launch(
                stream,
                LaunchConfig::for_len(len),
                (target, source, len, factor),
            )
        }
    }
}

/// Launches a kernel that touches no memory, whatever its arguments.
pub fn launch_idle(
    stream: &Stream,
    config: LaunchConfig,
    arguments: impl KernelArgs,
) -> Result<()> {
    let idle = stream.context().load_ptx(PTX)?.function("idle")?;
    // SAFETY: the kernel ignores its arguments, and tests that pass wrong ones run where the crate
    // can refuse them.
    unsafe { idle.launch(stream, config, arguments) }
}
