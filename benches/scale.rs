//! Measures how a frame's time per resource grows with the size of its batch. Every frame is
//! verified.

use std::time::Instant;

use cuda_interop::{Access, GraphicsResource, Stream, kind, map_all};
use support::bench::{BenchArgs, Bound, TargetTable, median};
use support::context::{Api, HiddenContext};
use support::{Fallible, gl_util};

const SMALL_BATCH: usize = 100;
const LARGE_BATCH: usize = 1000;
const WORDS_PER_BUFFER: usize = 1024;
const RUNS: usize = 7;
const FRAMES_PER_RUN: usize = 10;
/// The target for the time per resource in the large batch, divided by that in the small one.
const TARGET: Bound = Bound::AtMost(1.5);

/// The result of one run, or of all the runs of one size of batch.
struct Outcome {
    /// The microseconds per resource and frame.
    micros: f64,
    /// The number of wrong values that GL read.
    wrong: usize,
}

impl Outcome {
    /// Sums up `runs`. The first is the warm-up, so its time does not count.
    fn of_all(runs: &[Self]) -> Self {
        Self {
            micros: median(runs.iter().skip(1).map(|run| run.micros).collect()),
            wrong: runs.iter().map(|run| run.wrong).sum(),
        }
    }
}

/// The buffers of the large batch. The small batch is the first few of them.
struct Bench {
    stream: Stream,
    names: Vec<u32>,
    resources: Vec<GraphicsResource<kind::Buffer<u32>>>,
    /// A GL buffer with a word from each resource in each frame of a run.
    log: u32,
    /// The value that was written last. None is written twice.
    stamp: u32,
}

impl Bench {
    /// Times and verifies the frames of one run, with a batch of `count` buffers.
    fn run(&mut self, count: usize) -> Fallible<Outcome> {
        let first_stamp = self.stamp + 1;
        let start = Instant::now();
        for frame in 0..FRAMES_PER_RUN {
            let mut batch = map_all(&self.stream, &mut self.resources[..count])?;
            for mut mapped in batch.members() {
                self.stamp += 1;
                mapped.view_mut()?.fill(&self.stream, self.stamp)?;
            }
            batch.unmap()?;
            for (index, &name) in self.names[..count].iter().enumerate() {
                self.log_last_word(name, frame * count + index);
            }
        }
        // SAFETY: the call has no arguments.
        unsafe { gl::Finish() };
        let micros = start.elapsed().as_secs_f64() * 1e6 / (FRAMES_PER_RUN * count) as f64;
        let seen = gl_util::read_buffer::<u32>(self.log);
        gl_util::check_error()?;
        let pairs = (first_stamp..=self.stamp).zip(seen);
        let wrong = pairs.filter(|(written, seen)| written != seen).count();
        Ok(Outcome { micros, wrong })
    }

    /// Has GL copy the last word of the buffer `name` to the word `entry` of the log.
    fn log_last_word(&self, name: u32, entry: usize) {
        let bytes = size_of::<u32>() as isize;
        let from = (WORDS_PER_BUFFER - 1) as isize * bytes;
        let to = entry as isize * bytes;
        // SAFETY: no call takes a pointer.
        unsafe {
            gl::BindBuffer(gl::COPY_READ_BUFFER, name);
            gl::BindBuffer(gl::COPY_WRITE_BUFFER, self.log);
            gl::CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, from, to, bytes);
        }
    }
}

fn main() -> std::process::ExitCode {
    support::logger::init();
    support::exit_code(run())
}

fn run() -> Fallible {
    let args: BenchArgs = support::cli::parse();
    let context = HiddenContext::new(Api::Gl)?;
    let gl = context.interop()?;
    let names =
        Vec::from_iter((0..LARGE_BATCH).map(|_| gl_util::buffer_for::<u32>(WORDS_PER_BUFFER)));
    let resources = names
        .iter()
        .map(|&name| gl.register_buffer(name, Access::WriteDiscard));
    let resources = resources.collect::<Result<_, _>>()?;
    let log = gl_util::buffer_for::<u32>(FRAMES_PER_RUN * LARGE_BATCH);
    let mut bench = Bench {
        stream: gl.cuda().new_stream()?,
        names,
        resources,
        log,
        stamp: 0,
    };

    let mut small_runs = Vec::new();
    let mut large_runs = Vec::new();
    for _ in 0..=RUNS {
        small_runs.push(bench.run(SMALL_BATCH)?);
        large_runs.push(bench.run(LARGE_BATCH)?);
    }
    let small = Outcome::of_all(&small_runs);
    let large = Outcome::of_all(&large_runs);

    eprintln!(
        "{}, {:?}. Medians of {RUNS} interleaved runs.\n",
        gl.cuda().device().name()?,
        gl.transport()
    );
    eprintln!("resources  us_per_resource    wrong");
    let mut csv = String::from("resources,us_per_resource,wrong\n");
    for (count, Outcome { micros, wrong }) in [(SMALL_BATCH, &small), (LARGE_BATCH, &large)] {
        eprintln!("{count:>9} {micros:>16.2} {wrong:>8}");
        csv += &format!("{count},{micros:.3},{wrong}\n");
    }
    args.write_csv(&csv)?;

    let mut table = TargetTable::start();
    let measure = format!("time per resource, {LARGE_BATCH} / {SMALL_BATCH}");
    table.ratio(&measure, TARGET, large.micros / small.micros);
    table.must_be_zero("wrong values", small.wrong + large.wrong);
    table.finish()
}
