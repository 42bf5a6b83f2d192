//! Times the ways of a case in turns, and keeps the results.

use crate::counters;
use cuda_interop::Stream;
use support::Fallible;
use support::bench::{Bound, TargetTable, median};

const RUNS: usize = 15;
const FRAMES_PER_RUN: usize = 40;

struct Row {
    case: &'static str,
    way: &'static str,
    frame_us: f64,
    /// The number of wrong values, once they have been counted.
    wrong: Option<usize>,
}

pub struct Bench {
    pub stream: Stream,
    rows: Vec<Row>,
    /// The heap allocations and the waits on the host, in steady frames of the way `convert`.
    allocations: usize,
    waits: usize,
}

impl Bench {
    pub fn new(stream: &Stream) -> Fallible<Self> {
        let device = stream.context().device().name()?;
        eprintln!("{device}. Medians of {RUNS} interleaved runs.\n");
        eprintln!("case                 way        frame_us    wrong");
        Ok(Self {
            stream: stream.clone(),
            rows: Vec::new(),
            allocations: 0,
            waits: 0,
        })
    }

    /// Adds a row for each of `ways`. `frame` queues one frame of the way that it is given.
    pub fn time(
        &mut self,
        case: &'static str,
        ways: &[&'static str],
        mut frame: impl FnMut(&str) -> Fallible,
    ) -> Fallible {
        let mut times = vec![Vec::new(); ways.len()];
        for _ in 0..RUNS {
            for (way, times) in ways.iter().zip(&mut times) {
                // The first frame is not timed, so that the clock does not start on an idle GPU.
                frame(way)?;
                let start = self.stream.record_event()?;
                (0..FRAMES_PER_RUN).try_for_each(|_| frame(way))?;
                let end = self.stream.record_event()?;
                end.synchronize()?;
                times.push(end.elapsed_since(&start)?.as_secs_f64() * 1e6 / FRAMES_PER_RUN as f64);
            }
        }
        let before = counters::allocations();
        frame("convert")?;
        self.allocations += counters::allocations() - before;
        let (traced, calls) = counters::trace(|| frame("convert"));
        self.waits += calls.waits;
        for (&way, times) in ways.iter().zip(times) {
            self.rows.push(Row {
                case,
                way,
                frame_us: median(times),
                wrong: None,
            });
        }
        traced
    }

    /// Completes a row with the number of its wrong values.
    pub fn verify(&mut self, case: &str, way: &str, wrong: usize) {
        let row = self
            .rows
            .iter_mut()
            .find(|row| (row.case, row.way) == (case, way));
        let row = row.expect("the way has been timed");
        row.wrong = Some(wrong);
        eprintln!("{case:<20} {way:<10} {:>8.1} {wrong:>8}", row.frame_us);
    }

    pub fn csv(&self) -> String {
        let mut table = String::from("case,way,frame_us,wrong\n");
        for row in &self.rows {
            let wrong = row.wrong.expect("each way is verified");
            table += &format!("{},{},{:.2},{wrong}\n", row.case, row.way, row.frame_us);
        }
        table
    }

    /// Prints each target whose ways have run. It fails for a wrong value, an allocation or a wait.
    pub fn judge(&self, targets: &[(&str, [&str; 2], Bound)]) -> Fallible {
        let mut table = TargetTable::start();
        for &(case, ways @ [first, second], bound) in targets {
            let row_of = |way| {
                self.rows
                    .iter()
                    .find(|row| (row.case, row.way) == (case, way))
            };
            if let [Some(above), Some(below)] = ways.map(row_of) {
                table.ratio(
                    &format!("{first} / {second}, {case}"),
                    bound,
                    above.frame_us / below.frame_us,
                );
            }
        }
        table.must_be_zero(
            "wrong values",
            self.rows.iter().flat_map(|row| row.wrong).sum(),
        );
        table.must_be_zero("allocations in a steady frame", self.allocations);
        table.must_be_zero("waits in a steady frame", self.waits);
        table.finish()
    }
}
