//! What the results are held to.

use crate::measure::Row;
use Bound::{AtLeast, AtMost};
use support::Fallible;

enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

/// A case, two ways, and the bound on the first one's frame time over the second one's.
const RATIOS: &[(&str, &str, &str, Bound)] = &[
    ("1x1MiB", "map", "raw", AtMost(1.02)),
    ("16x64KiB", "map", "raw", AtMost(1.02)),
    ("1x4K", "map", "raw", AtMost(1.02)),
    ("1x4K-texture", "map", "raw", AtMost(1.02)),
    ("16x64KiB", "raw-each", "map", AtLeast(10.0)),
    ("1x4K", "host", "map", AtLeast(12.0)),
    ("1x1MiB", "staged", "host", AtMost(1.1)),
    ("16x64KiB", "staged", "host", AtMost(1.1)),
    ("1x4K", "staged", "host", AtMost(1.1)),
    ("1x4K-texture", "staged", "host", AtMost(1.1)),
    ("1x1MiB", "baracuda", "ring4", AtLeast(3.4)),
    ("1x1MiB", "raw", "ring4", AtLeast(3.4)),
    ("1x1MiB", "raw", "ring8", AtLeast(6.0)),
    ("16x64KiB", "raw", "ring4", AtLeast(3.5)),
    ("1x4K-texture", "raw", "ring4", AtLeast(2.5)),
    ("1x1MiB", "raw", "wgpu-ring4", AtLeast(2.5)),
];

/// Prints each target that was measured. A missed ratio is no failure, since it depends on the
/// machine and its load.
pub fn judge(rows: &[Row]) -> Fallible {
    eprintln!("\n{:<36} {:>14} {:>9}", "measure", "target", "measured");
    for (case, over, under, bound) in RATIOS {
        let time = |way| {
            rows.iter()
                .find(|row| row.case == *case && row.way.name == way)
                .map(|row| row.frame_us)
        };
        let (Some(top), Some(bottom)) = (time(*over), time(*under)) else {
            continue;
        };
        let ratio = top / bottom;
        let (target, met) = match *bound {
            AtMost(limit) => (format!("at most {limit}"), ratio <= limit),
            AtLeast(limit) => (format!("at least {limit}"), ratio >= limit),
        };
        print_line(
            &format!("{over} / {under}, {case}"),
            &target,
            &format!("{ratio:.3}"),
            met,
        );
    }

    let lean: Vec<&Row> = rows.iter().filter(|row| row.way.lean).collect();
    if let Some(row) = lean.iter().find(|row| row.calls.all == 0) {
        return Err(format!(
            "no driver call of `{}` was logged, so its waits cannot be counted",
            row.way.name
        )
        .into());
    }
    let mut counts: Vec<(&str, usize)> =
        vec![("wrong frames", rows.iter().map(|row| row.wrong).sum())];
    if !lean.is_empty() {
        counts.push((
            "allocations in steady frames",
            lean.iter().map(|row| row.allocations).sum(),
        ));
        counts.push((
            "host waits in steady frames",
            lean.iter().map(|row| row.calls.waits).sum(),
        ));
    }
    for &(measure, count) in &counts {
        print_line(measure, "0", &count.to_string(), count == 0);
    }
    match counts.iter().find(|(_, count)| *count > 0) {
        Some((measure, count)) => Err(format!("{measure}: {count}").into()),
        None => Ok(()),
    }
}

fn print_line(measure: &str, target: &str, measured: &str, met: bool) {
    eprintln!(
        "{measure:<36} {target:>14} {measured:>9}  {}",
        if met { "met" } else { "MISSED" }
    );
}
