//! The targets that the results are held to. The benchmark's output states each, and whether it was
//! met.

use support::Fallible;
use support::bench::Bound::{self, AtLeast, AtMost};
use support::bench::TargetTable;

use crate::measure::Row;

/// A target: in one case, a bound on the frame time of `way` divided by that of `baseline`.
struct Ratio {
    case: &'static str,
    way: &'static str,
    baseline: &'static str,
    bound: Bound,
}

const fn ratio(
    case: &'static str,
    way: &'static str,
    baseline: &'static str,
    bound: Bound,
) -> Ratio {
    Ratio {
        case,
        way,
        baseline,
        bound,
    }
}

const RATIOS: &[Ratio] = &[
    ratio("1x1MiB", "map", "raw", AtMost(1.02)),
    ratio("16x64KiB", "map", "raw", AtMost(1.02)),
    ratio("1x4K", "map", "raw", AtMost(1.02)),
    ratio("1x4K-texture", "map", "raw", AtMost(1.02)),
    ratio("16x64KiB", "map-rw", "raw", AtMost(1.02)),
    ratio("16x64KiB", "raw-each", "map", AtLeast(10.0)),
    ratio("1x4K", "host", "map", AtLeast(12.0)),
    ratio("1x1MiB", "staged", "host", AtMost(1.1)),
    ratio("16x64KiB", "staged", "host", AtMost(1.1)),
    ratio("1x4K", "staged", "host", AtMost(1.1)),
    ratio("1x4K-texture", "staged", "host", AtMost(1.1)),
    ratio("1x1MiB", "baracuda", "ring4", AtLeast(3.4)),
    ratio("1x1MiB", "raw", "ring4", AtLeast(3.4)),
    ratio("1x1MiB", "raw", "ring8", AtLeast(6.0)),
    ratio("16x64KiB", "raw", "ring4", AtLeast(3.5)),
    ratio("1x4K-texture", "raw", "ring4", AtLeast(2.5)),
    ratio("1x1MiB", "raw", "wgpu-ring4", AtLeast(2.5)),
    ratio("1x1MiB", "wgpu-map", "raw", AtMost(1.15)),
    ratio("1x4K-texture", "wgpu-map", "raw", AtMost(1.15)),
    ratio("1x4K-texture", "wgpu-copied", "raw", AtMost(1.4)),
    ratio("1x4K-texture", "wgpu-host", "wgpu-map", AtLeast(12.0)),
    ratio("1x1MiB", "raw", "vulkan-inqueue", AtLeast(12.0)),
    ratio("1x1MiB", "baracuda", "vulkan-inqueue", AtLeast(12.0)),
    ratio("1x4K", "raw", "vulkan-inqueue", AtLeast(10.0)),
    ratio("1x1MiB", "raw", "wgpu-inqueue", AtLeast(7.0)),
];

/// Prints each target that was measured. It fails on a wrong frame, and on an allocation or a wait
/// in a lean way.
pub fn judge(rows: &[Row]) -> Fallible {
    let mut table = TargetTable::start();
    for Ratio {
        case,
        way,
        baseline,
        bound,
    } in RATIOS
    {
        if let Some((row, base)) = find(rows, case, way).zip(find(rows, case, baseline)) {
            let measure = format!("{way} / {baseline}, {case}");
            table.ratio(&measure, *bound, row.frame_us / base.frame_us);
        }
    }
    let in_queue = find(rows, "1x1MiB", "vulkan-inqueue");
    if let Some((raw, in_queue)) = find(rows, "1x1MiB", "raw").zip(in_queue) {
        let measure = "latency, raw / vulkan-inqueue, 1x1MiB";
        table.ratio(measure, AtLeast(5.0), raw.latency_us / in_queue.latency_us);
    }
    let buffer = find(rows, "1x4K", "staged");
    if let Some((texture, buffer)) = find(rows, "1x4K-texture", "staged").zip(buffer) {
        let measure = "staged, 1x4K-texture / 1x4K";
        table.ratio(measure, AtMost(1.5), texture.frame_us / buffer.frame_us);
    }

    let lean: Vec<&Row> = rows.iter().filter(|row| row.way.lean).collect();
    if let Some(row) = lean.iter().find(|row| row.calls.all == 0) {
        return Err(format!(
            "no driver call of `{}` was logged, so its waits cannot be counted",
            row.way.name
        )
        .into());
    }
    table.must_be_zero("wrong frames", rows.iter().map(|row| row.wrong).sum());
    if !lean.is_empty() {
        let allocations = lean.iter().map(|row| row.allocations).sum();
        table.must_be_zero("allocations in steady frames", allocations);
        let waits = lean.iter().map(|row| row.calls.waits).sum();
        table.must_be_zero("host waits in steady frames", waits);
    }
    table.finish()
}

/// The result of a way in a case, if it was measured.
fn find<'a>(rows: &'a [Row], case: &str, way: &str) -> Option<&'a Row> {
    rows.iter()
        .find(|row| row.case == case && row.way.name == way)
}
