//! Measures how a frame's time per resource grows with the size of its batch. Every frame is
//! verified.

use std::fmt::Write;
use std::time::Instant;

use cuda_interop::{Access, GraphicsResource, Stream, kind, map_all};
use support::context::{Api, HiddenContext};
use support::bench::CsvTarget;
use support::{Fallible, gl_util};

const BATCHES: [usize; 2] = [100, 1000];
const WORDS_PER_BUFFER: usize = 1024;
const RUNS: usize = 7;
const FRAMES_PER_RUN: usize = 10;
const MOST_RATIO: f64 = 1.5;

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
    /// Microseconds per resource and frame, and the number of wrong values that GL read.
    fn run(&mut self, count: usize) -> Fallible<(f64, usize)> {
        let (first_stamp, start) = (self.stamp + 1, Instant::now());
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
        Ok((
            micros,
            (first_stamp..=self.stamp)
                .zip(seen)
                .filter(|(written, seen)| written != seen)
                .count(),
        ))
    }

    fn log_last_word(&self, name: u32, slot: usize) {
        let [from, to, bytes] =
            [WORDS_PER_BUFFER - 1, slot, 1].map(|words| (words * size_of::<u32>()) as isize);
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
    let Some(output) = CsvTarget::from_env("scale")? else {
        return Ok(());
    };
    let context = HiddenContext::new(Api::Gl)?;
    let gl = context.interop()?;
    let [few, many] = BATCHES;
    let names = Vec::from_iter((0..many).map(|_| gl_util::buffer_for::<u32>(WORDS_PER_BUFFER)));
    let resources = names
        .iter()
        .map(|&name| gl.register_buffer(name, Access::WriteDiscard));
    let resources = resources.collect::<Result<_, _>>()?;
    let log = gl_util::buffer_for::<u32>(FRAMES_PER_RUN * many);
    let mut bench = Bench {
        stream: gl.cuda().new_stream()?,
        names,
        resources,
        log,
        stamp: 0,
    };

    let mut runs = [Vec::new(), Vec::new()];
    for _ in 0..=RUNS {
        for (count, runs) in BATCHES.into_iter().zip(&mut runs) {
            runs.push(bench.run(count)?);
        }
    }
    let results = runs.map(|runs| {
        // The first run is the warm-up.
        let mut times = Vec::from_iter(runs[1..].iter().map(|(micros, _)| *micros));
        times.sort_by(f64::total_cmp);
        (
            times[RUNS / 2],
            runs.iter().map(|(_, wrong)| wrong).sum::<usize>(),
        )
    });

    eprintln!(
        "{}, {:?}. Medians of {RUNS} interleaved runs.\n",
        gl.cuda().device().name()?,
        gl.transport()
    );
    eprintln!("resources  us_per_resource    wrong");
    let mut csv = String::from("resources,us_per_resource,wrong\n");
    for (count, (micros, wrong)) in BATCHES.into_iter().zip(results) {
        eprintln!("{count:>9} {micros:>16.2} {wrong:>8}");
        writeln!(csv, "{count},{micros:.3},{wrong}")?;
    }
    let (ratio, wrong) = (results[1].0 / results[0].0, results[0].1 + results[1].1);
    let verdict = if wrong == 0 && ratio <= MOST_RATIO {
        "met"
    } else {
        "MISSED"
    };
    eprintln!("\n{many} / {few} = {ratio:.2}, at most {MOST_RATIO}: {verdict}");

    output.write(&csv)?;
    // A missed ratio is no failure, since it depends on the machine and its load.
    if wrong > 0 {
        Err(format!("wrong values: {wrong}").into())
    } else {
        Ok(())
    }
}
