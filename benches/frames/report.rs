//! Writes the results: a table for people on stderr, and CSV.

use crate::measure::{RUNS, Row, TRACED_FRAMES};
use crate::ways::Gpu;
use support::{Fallible, gl_util};

/// Names the GPU and its drivers, and prints the heading of the table.
pub fn print_heading(gpu: &Gpu) -> Fallible {
    let (major, minor) = cuda_interop::driver_version()?;
    let card = gpu.gl.cuda().device().name()?;
    eprintln!(
        "{card}, CUDA {major}.{minor}, OpenGL {}",
        gl_util::gl_string(gl::VERSION)
    );
    eprintln!(
        "Medians of {RUNS} interleaved runs. Calls and waits are those made through the crate, \
         per frame.\n"
    );
    eprintln!(
        "case         way            frames  frame_us  spread  submit_us  latency_us  wrong  \
         allocations  calls  waits"
    );
    Ok(())
}

pub fn print_row(row: &Row) {
    let Row {
        case,
        frames_per_run,
        frame_us,
        submit_us,
        latency_us,
        wrong,
        allocations,
        ..
    } = row;
    let way = row.way.name;
    let spread = row.spread * 100.0;
    let calls = row.calls.all as f64 / TRACED_FRAMES as f64;
    let waits = row.calls.waits as f64 / TRACED_FRAMES as f64;
    eprintln!(
        "{case:<12} {way:<14} {frames_per_run:>6} {frame_us:>9.1} {spread:>6.1}% \
         {submit_us:>10.1} {latency_us:>11.1} {wrong:>6} {allocations:>12} {calls:>6.1} {waits:>6.1}"
    );
}

pub fn csv(rows: &[Row]) -> String {
    let mut table = String::from("case,way,frame_us,submit_us,wrong,latency_us\n");
    for row in rows {
        table += &format!(
            "{},{},{:.2},{:.2},{},{:.2}\n",
            row.case, row.way.name, row.frame_us, row.submit_us, row.wrong, row.latency_us
        );
    }
    table
}
