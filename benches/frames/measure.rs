//! Times the ways of one case against each other.

use std::time::{Duration, Instant};

use crate::case::Case;
use crate::counters::{self, DriverCalls};
use crate::probe::{LOGGED_FRAMES, Probe};
use crate::ways::{Frames, Gpu, Way};
use support::Fallible;

/// The number of timed runs of each way. A result is their median.
pub const RUNS: usize = 11;
/// The number of untimed frames in which driver calls are counted.
pub const TRACED_FRAMES: usize = 50;
/// The most timed frames in a run, which share the probe's log with the untimed ones.
const MAX_FRAMES: usize = LOGGED_FRAMES - LEAD_IN;
const MIN_FRAMES: usize = 50;
/// The frames that the drivers need to settle, and the library's lists to reach their full size.
const WARM_UP_FRAMES: usize = 300;
/// The time that a run should take. A way that cannot do `MAX_FRAMES` in it gets fewer.
const RUN_TIME: Duration = Duration::from_millis(200);
/// The untimed frames before each run, so that it does not pay for what ran before it.
const LEAD_IN: usize = 10;

/// Latency is timed on one frame for each this many of a run, since an awaited frame is slower.
const FRAMES_PER_AWAITED: usize = 5;

/// The result of one way in one case.
pub struct Row {
    pub case: &'static str,
    pub way: &'static Way,
    pub frames_per_run: usize,
    /// The median time per frame, until the GPU has finished.
    pub frame_us: f64,
    /// The median time per frame, until the host has queued the work.
    pub submit_us: f64,
    /// The median time per frame, when the host waits for each before it starts the next.
    pub latency_us: f64,
    /// The interquartile range of the runs' frame times, over their median.
    pub spread: f64,
    /// The number of wrong frames, timed or not.
    pub wrong: usize,
    /// The heap allocations in all timed frames.
    pub allocations: usize,
    /// The driver calls in `TRACED_FRAMES` frames.
    pub calls: DriverCalls,
}

/// The result of one timed run, with its times per frame.
struct Run {
    frame_us: f64,
    submit_us: f64,
    latency_us: f64,
    allocations: usize,
}

/// A way that is set up for a case, and its runs so far.
struct Contender {
    way: &'static Way,
    frames: Box<dyn Frames>,
    frames_per_run: usize,
    runs: Vec<Run>,
    wrong: usize,
}

/// Measures those of `ways` that apply to `case`, and gives a row for each.
pub fn measure(gpu: &Gpu, case: Case, ways: &[&'static Way]) -> Fallible<Vec<Row>> {
    let mut probe = Probe::new(case)?;
    let mut contenders = Vec::new();
    for way in ways.iter().filter(|way| (way.applies_to)(case)) {
        let contender = Contender::warmed_up(gpu, case, way, &mut probe);
        contenders
            .push(contender.map_err(|error| format!("{}, {}: {error}", case.name, way.name))?);
    }
    // The ways take turns, from a different one each round, so that drift in clocks or load meets
    // all alike.
    let count = contenders.len();
    for round in 0..RUNS {
        for turn in 0..count {
            let contender = &mut contenders[(round + turn) % count];
            let run = contender.run(&mut probe)?;
            contender.runs.push(run);
        }
    }
    contenders
        .into_iter()
        .map(|contender| contender.into_row(case, &mut probe))
        .collect()
}

impl Contender {
    /// Sets a way up, warms it up, and finds how many frames its runs can afford.
    fn warmed_up(gpu: &Gpu, case: Case, way: &'static Way, probe: &mut Probe) -> Fallible<Self> {
        let frames = (way.set_up)(gpu, case)?;
        let mut this = Self {
            way,
            frames,
            frames_per_run: MIN_FRAMES,
            runs: Vec::new(),
            wrong: 0,
        };
        // The last of these runs are as long as the timed ones, so as many frames are in flight.
        let mut warmed = 0;
        while warmed < WARM_UP_FRAMES {
            warmed += LEAD_IN + this.frames_per_run;
            let affordable = RUN_TIME.as_micros() as f64 / this.run(probe)?.frame_us;
            this.frames_per_run = (affordable as usize).clamp(MIN_FRAMES, MAX_FRAMES);
        }
        Ok(this)
    }

    /// Times one run, and verifies its frames.
    fn run(&mut self, probe: &mut Probe) -> Fallible<Run> {
        let end = LEAD_IN + self.frames_per_run;
        self.frames.submit(0..LEAD_IN, probe)?;
        self.frames.finish(probe)?;

        let allocations_before = counters::allocations();
        let start = Instant::now();
        self.frames.submit(LEAD_IN..end, probe)?;
        let submitted = start.elapsed();
        self.frames.finish(probe)?;
        let finished = start.elapsed();
        let allocations = counters::allocations() - allocations_before;

        self.wrong += self.frames.take_wrong(end, probe)?;
        let frames = self.frames_per_run as f64;
        let per_frame = |time: Duration| time.as_secs_f64() * 1e6 / frames;
        Ok(Run {
            frame_us: per_frame(finished),
            submit_us: per_frame(submitted),
            latency_us: self.latency_us(probe)?,
            allocations,
        })
    }

    /// Times frames that the host waits for one by one, and verifies them.
    fn latency_us(&mut self, probe: &mut Probe) -> Fallible<f64> {
        let timed = self.frames_per_run / FRAMES_PER_AWAITED;
        let mut times = Vec::with_capacity(timed);
        for frame in 0..timed {
            let start = Instant::now();
            self.frames.submit(frame..frame + 1, probe)?;
            self.frames.finish(probe)?;
            times.push(start.elapsed());
        }
        self.wrong += self.frames.take_wrong(timed, probe)?;
        times.sort();
        Ok(times[timed / 2].as_secs_f64() * 1e6)
    }

    /// Counts the driver calls in a last, untimed run, and sums up.
    fn into_row(mut self, case: Case, probe: &mut Probe) -> Fallible<Row> {
        let (result, calls) = counters::trace(|| self.frames.submit(0..TRACED_FRAMES, probe));
        result?;
        let [low, frame_us, high] = self.quartiles(|run| run.frame_us);
        let [_, submit_us, _] = self.quartiles(|run| run.submit_us);
        let [_, latency_us, _] = self.quartiles(|run| run.latency_us);
        Ok(Row {
            case: case.name,
            way: self.way,
            frames_per_run: self.frames_per_run,
            frame_us,
            submit_us,
            latency_us,
            spread: (high - low) / frame_us,
            wrong: self.wrong + self.frames.take_wrong(TRACED_FRAMES, probe)?,
            allocations: self.runs.iter().map(|run| run.allocations).sum(),
            calls,
        })
    }

    fn quartiles(&self, time: fn(&Run) -> f64) -> [f64; 3] {
        let mut times: Vec<f64> = self.runs.iter().map(time).collect();
        times.sort_by(f64::total_cmp);
        [1, 2, 3].map(|quarter| times[times.len() * quarter / 4])
    }
}
