//! What the benchmarks share: their command line, and the table that states each target and whether
//! it was met.

use std::fmt;
use std::path::PathBuf;

use crate::Fallible;

/// Measures on the GPU, prints the results and their targets on stderr, and writes them as CSV.
#[derive(clap::Parser)]
pub struct BenchArgs {
    /// Write the CSV to this file, and not to the standard output
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// `cargo bench` passes this flag to every benchmark. It changes nothing.
    #[arg(long, hide = true)]
    bench: bool,
}

impl BenchArgs {
    /// Writes `table` where `--csv` says.
    pub fn write_csv(&self, table: &str) -> Fallible {
        match &self.csv {
            Some(path) => std::fs::write(path, table)
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?,
            None => print!("{table}"),
        }
        Ok(())
    }
}

/// The limit that a target sets on a measured figure, usually a ratio of two times.
#[derive(Clone, Copy)]
pub enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

impl Bound {
    fn is_met_by(self, ratio: f64) -> bool {
        match self {
            Self::AtMost(limit) => ratio <= limit,
            Self::AtLeast(limit) => ratio >= limit,
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMost(limit) => write!(f, "at most {limit}"),
            Self::AtLeast(limit) => write!(f, "at least {limit}"),
        }
    }
}

/// Prints a line on stderr for each target, and remembers the first miss that fails the benchmark.
#[must_use = "`finish` tells whether the benchmark has failed"]
pub struct TargetTable {
    failure: Option<String>,
}

impl TargetTable {
    /// Prints the heading.
    pub fn start() -> Self {
        eprintln!("\n{:<44} {:>14} {:>9}", "measure", "target", "measured");
        Self { failure: None }
    }

    /// Prints a ratio of two times, or another figure, beside its target. A miss is no failure,
    /// since times depend on the machine and its load.
    pub fn ratio(&self, measure: &str, bound: Bound, ratio: f64) {
        let verdict = verdict(bound.is_met_by(ratio));
        let target = bound.to_string();
        eprintln!("{measure:<44} {target:>14} {ratio:>9.3}  {verdict}");
    }

    /// Prints a count whose target is 0. A miss fails the benchmark.
    pub fn must_be_zero(&mut self, measure: &str, count: usize) {
        let verdict = verdict(count == 0);
        eprintln!("{measure:<44} {:>14} {count:>9}  {verdict}", 0);
        if count > 0 && self.failure.is_none() {
            self.failure = Some(format!("{measure}: {count}"));
        }
    }

    /// Fails if a count was not 0.
    pub fn finish(self) -> Fallible {
        match self.failure {
            Some(failure) => Err(failure.into()),
            None => Ok(()),
        }
    }
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

/// The middle one of `times`, which must not be empty.
pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
