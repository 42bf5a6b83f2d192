//! Measures frames that allocate, use and drop memory, while another stream runs long jobs that
//! have nothing to do with it. Every frame is verified.

#[cfg(feature = "wgpu-31")]
mod resize;

use std::time::{Duration, Instant};

use cuda_interop::{
    CudaArray2D, Device, DeviceBuffer, Function, LaunchConfig, PinnedBuffer, Result, Stream,
};
use support::Fallible;
use support::bench::{BenchArgs, Bound, TargetTable, median};

const JOB: Duration = Duration::from_millis(300);
const FRAME_PERIOD: Duration = Duration::from_micros(16_667);
const FRAMES: usize = 90;
/// The baseline waits for a job in every frame, so it gets few.
const BASELINE_FRAMES: usize = 3;
const SMALL: usize = 4 << 10;
const LARGE: usize = 8 << 20;
/// The target for the worst frame, in milliseconds.
const TARGET: Bound = Bound::AtMost(16.0);

/// What a frame allocates, and how it lets go of it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Device,
    /// Device memory whose address is taken, as for a call of another library.
    Escaped,
    Pinned,
    Array,
    /// The baseline: device memory that is freed on the spot, as `cuMemFree` does it.
    Destroyed,
}

/// The result of all the frames of one way and size.
struct Outcome {
    median_ms: f64,
    worst_ms: f64,
    /// The most device memory that was taken at the end of a frame, beyond that at the start.
    peak_mib: usize,
    wrong: usize,
}

struct Bench {
    frame_stream: Stream,
    job_stream: Stream,
    job: Function,
}

impl Bench {
    /// Allocates `bytes`, fills them with `stamp`, queues a copy of the last word to `log`, and
    /// lets go of the memory.
    fn frame(&self, way: Way, bytes: usize, stamp: u32, log: &mut DeviceBuffer<u32>) -> Result<()> {
        let stream = &self.frame_stream;
        let len = bytes / size_of::<u32>();
        let mut entry = log.slice_mut(stamp as usize - 1..stamp as usize)?;
        match way {
            Way::Pinned => {
                let mut pinned = PinnedBuffer::zeroed(stream, len)?;
                pinned.as_mut_slice()?[len - 1] = stamp;
                entry.copy_from(stream, pinned.view().slice(len - 1..)?)
            }
            Way::Array => {
                let size = [1024, len / 1024];
                let mut array = CudaArray2D::zeroed(stream, size)?;
                array.fill(stream, stamp)?;
                let last = cuda_interop::Region::new(size.map(|side| side - 1), [1, 1]);
                entry.copy_from(stream, array.view().with_roi(last)?)
            }
            Way::Device | Way::Escaped | Way::Destroyed => {
                let mut buffer = DeviceBuffer::zeroed(stream, len)?;
                buffer.fill(stream, stamp)?;
                entry.copy_from(stream, buffer.slice(len - 1..)?)?;
                match way {
                    Way::Escaped => _ = buffer.as_ptr(),
                    Way::Destroyed => buffer.destroy()?,
                    _ => {}
                }
                Ok(())
            }
        }
    }

    /// Starts a job, unless one is running.
    fn keep_busy(&self) -> Result<()> {
        if !self.job_stream.is_idle()? {
            return Ok(());
        }
        let one_thread = LaunchConfig::new([1; 3], [1; 3]);
        let nanoseconds = JOB.as_nanos() as u64;
        // SAFETY: the kernel takes one 64-bit integer, and touches no memory.
        unsafe {
            self.job
                .launch(&self.job_stream, one_thread, (nanoseconds,))
        }
    }

    fn run(&self, way: Way, bytes: usize) -> Result<Outcome> {
        let context = self.frame_stream.context();
        let frames = match way {
            Way::Destroyed => BASELINE_FRAMES,
            _ => FRAMES,
        };
        let mut log = DeviceBuffer::zeroed(&self.frame_stream, frames)?;
        // This loads the driver's own kernels, which waits for the whole context the first time.
        self.frame(way, bytes, 1, &mut log)?;
        context.synchronize()?;
        let free_at_start = context.free_memory()?;
        let mut least_free = free_at_start;
        let mut times = Vec::new();
        for stamp in 1..=frames as u32 {
            self.keep_busy()?;
            let start = Instant::now();
            self.frame(way, bytes, stamp, &mut log)?;
            self.frame_stream.synchronize()?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
            least_free = least_free.min(context.free_memory()?);
            std::thread::sleep(FRAME_PERIOD.saturating_sub(start.elapsed()));
        }
        let pairs = (1..).zip(log.to_vec(&self.frame_stream)?);
        Ok(Outcome {
            worst_ms: times.iter().copied().fold(0.0, f64::max),
            median_ms: median(times),
            peak_mib: (free_at_start - least_free) >> 20,
            wrong: pairs.filter(|(written, seen)| written != seen).count(),
        })
    }
}

fn main() -> std::process::ExitCode {
    support::logger::init();
    support::exit_code(run())
}

fn run() -> Fallible {
    let args: BenchArgs = support::cli::parse();
    let context = Device::get(0)?.primary_context()?;
    let bench = Bench {
        frame_stream: context.new_stream()?,
        job_stream: context.new_stream()?,
        job: context.load_ptx(include_str!("job.ptx"))?.function("job")?,
    };
    eprintln!("{}, beside jobs of {JOB:?}.\n", context.device().name()?);
    eprintln!("way           bytes  median_ms  worst_ms  peak_mib  wrong");
    let mut csv = String::from("way,bytes,median_ms,worst_ms,peak_mib,wrong\n");
    let mut wrong_in_all = 0;
    let mut record = |name: &str, bytes: usize, outcome: &Outcome| {
        let Outcome {
            median_ms,
            worst_ms,
            peak_mib,
            wrong,
        } = outcome;
        eprintln!(
            "{name:<11} {bytes:>7} {median_ms:>10.2} {worst_ms:>9.2} {peak_mib:>9} {wrong:>6}"
        );
        csv += &format!("{name},{bytes},{median_ms:.3},{worst_ms:.3},{peak_mib},{wrong}\n");
        wrong_in_all += wrong;
    };

    let mut worst_of_all: f64 = 0.0;
    let ways = [Way::Device, Way::Escaped, Way::Pinned, Way::Array];
    let cases = ways
        .into_iter()
        .flat_map(|way| [(way, SMALL), (way, LARGE)]);
    for (way, bytes) in cases.chain([(Way::Destroyed, LARGE)]) {
        let outcome = bench.run(way, bytes)?;
        record(&format!("{way:?}").to_lowercase(), bytes, &outcome);
        if way != Way::Destroyed {
            worst_of_all = worst_of_all.max(outcome.worst_ms);
        }
    }
    #[cfg(feature = "wgpu-31")]
    let resizes = [resize::run(&bench, false)?, resize::run(&bench, true)?];
    #[cfg(feature = "wgpu-31")]
    for (name, outcome) in ["resize", "resize-job"].into_iter().zip(&resizes) {
        record(name, resize::BYTES, outcome);
    }
    args.write_csv(&csv)?;

    let mut table = TargetTable::start();
    table.ratio("worst frame with a drop, in ms", TARGET, worst_of_all);
    #[cfg(feature = "wgpu-31")]
    resize::judge(&table, &resizes);
    table.must_be_zero("wrong values", wrong_in_all);
    table.finish()
}
