//! Measures how long the host takes to pass a frame's uniforms, and to ask for a result, while the
//! stream has 20 ms of work queued. Every frame is verified.

#[allow(dead_code, reason = "only its count of allocations is needed")]
#[path = "frames/counters.rs"]
mod counters;

use std::time::Instant;

use cuda_interop::kernel::Readback;
use cuda_interop::{Device, DeviceBuffer, Function, LaunchConfig, Result, Stream};
use support::Fallible;
use support::bench::{BenchArgs, Bound, TargetTable, median};

const JOB_NANOSECONDS: u64 = 20_000_000;
const FRAMES: usize = 41;
/// This many frames without the job use up both halves of the stream's pinned memory several times.
const STEADY_FRAMES: usize = 10_000;

type Uniforms = [u32; 16];
type Send = fn(&mut DeviceBuffer<u32>, &Stream, &Uniforms) -> Result<()>;

struct Bench {
    stream: Stream,
    job: Function,
    buffer: DeviceBuffer<u32>,
    readback: Readback<u32>,
    frame: u32,
    wrong: usize,
}

impl Bench {
    /// Sends new uniforms behind a job, and reads them back. Returns the microseconds that the host
    /// took to send them, and to ask for them.
    fn frame(&mut self, send: Send, job_nanoseconds: u64) -> Result<[f64; 2]> {
        let one_thread = LaunchConfig::new([1; 3], [1; 3]);
        // SAFETY: the kernel takes one 64-bit integer, and touches no memory.
        unsafe {
            self.job
                .launch(&self.stream, one_thread, (job_nanoseconds,))?
        };
        self.frame += 1;
        let uniforms = [self.frame; 16];
        let start = Instant::now();
        send(&mut self.buffer, &self.stream, &uniforms)?;
        let sent = Instant::now();
        self.readback.restart(&self.stream, &self.buffer)?;
        self.readback.poll()?;
        let times = [sent - start, sent.elapsed()];
        self.wrong += usize::from(self.readback.wait()? != uniforms);
        Ok(times.map(|time| time.as_secs_f64() * 1e6))
    }
}

fn run() -> Fallible {
    let args = <BenchArgs as clap::Parser>::parse();
    let context = Device::get(0)?.primary_context()?;
    let stream = context.new_stream()?;
    let buffer = DeviceBuffer::zeroed(&stream, 16)?;
    let mut bench = Bench {
        job: context
            .load_ptx(include_str!("drops/job.ptx"))?
            .function("job")?,
        readback: Readback::new(&stream, &buffer)?,
        buffer,
        stream,
        frame: 0,
        wrong: 0,
    };
    let copy_from: Send = |buffer, stream, uniforms| buffer.copy_from(stream, uniforms);
    let upload: Send = |buffer, stream, uniforms| buffer.upload(stream, uniforms);

    let mut times = [const { Vec::new() }; 3];
    for _ in 0..FRAMES {
        let [copied, _] = bench.frame(copy_from, JOB_NANOSECONDS)?;
        let [uploaded, asked] = bench.frame(upload, JOB_NANOSECONDS)?;
        for (list, time) in times.iter_mut().zip([copied, uploaded, asked]) {
            list.push(time);
        }
    }
    let mut run_without_job =
        || (0..STEADY_FRAMES).try_for_each(|_| bench.frame(upload, 0).map(drop));
    // The first use of the second half is not yet steady.
    run_without_job()?;
    let before = counters::allocations();
    run_without_job()?;
    let allocations = counters::allocations() - before;

    let [copied, uploaded, asked] = times.map(median);
    let table =
        format!("way,host_us\ncopy_from,{copied:.1}\nupload,{uploaded:.1}\nreadback,{asked:.1}\n");
    args.write_csv(&table)?;
    let mut targets = TargetTable::start();
    targets.ratio("upload of 64 bytes, us", Bound::AtMost(20.0), uploaded);
    targets.ratio("readback and poll, us", Bound::AtMost(20.0), asked);
    targets.must_be_zero("allocations in steady frames", allocations);
    targets.must_be_zero("wrong frames", bench.wrong);
    targets.finish()
}

fn main() -> std::process::ExitCode {
    support::exit_code(run())
}
