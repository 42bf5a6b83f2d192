//! Measures a frame: a kernel fills each buffer or texture, then a renderer draws a few points from it.
//! Every frame is verified through what the shader read.
//!
//! To extend it, add a line to `case::CASES`, `ways::WAYS` or `targets::RATIOS`.

mod case;
mod counters;
mod measure;
mod options;
mod probe;
mod report;
mod targets;
mod ways;

use options::Options;
use support::Fallible;
use support::context::{Api, HiddenContext};

fn main() -> std::process::ExitCode {
    counters::install_logger();
    support::exit_code(run())
}

fn run() -> Fallible {
    let options: Options = support::cli::parse();
    let context = HiddenContext::new(Api::Gl)?;
    let gpu = ways::Gpu::new(&context)?;

    report::print_heading(&gpu)?;
    let mut rows = Vec::new();
    for case in options.cases() {
        let measured = measure::measure(&gpu, case, &options.ways())?;
        measured.iter().for_each(report::print_row);
        rows.extend(measured);
    }
    options.output.write_csv(&report::csv(&rows))?;
    targets::judge(&rows)
}
