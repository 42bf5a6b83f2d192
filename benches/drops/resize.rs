//! Resizes a long-lived wgpu texture in every frame, as when a window's edge is dragged.

use std::time::Instant;

use cuda_interop::{Access, ImageSpec};
use support::Fallible;
use support::bench::{Bound, TargetTable, median};
use support::wgpu::Wgpu;

use super::{Bench, FRAME_PERIOD, FRAMES, Outcome};

pub const BYTES: usize = 1920 * 1080 * 4;
/// Beside a job, the drag ends before the dropped textures fill the backlog, which then waits.
const FRAMES_BESIDE_A_JOB: usize = 24;

/// Times the making of a texture of about 1080p, and the drop of the one before. CUDA fills each, and
/// wgpu reads it.
pub fn run(bench: &Bench, is_beside_a_job: bool) -> Fallible<Outcome> {
    let gpu = Wgpu::new()?;
    let stream = &bench.frame_stream;
    let context = stream.context();
    let make = |width| {
        let spec = ImageSpec::<[u8; 4]>::new([width, 1080]);
        gpu.interop.shared_texture(spec, Access::WriteDiscard)
    };
    let mut current = make(1920)?;
    // This loads the driver's own kernels, which waits for the whole context the first time.
    current
        .0
        .map(stream)?
        .array_mut::<2>()?
        .fill(stream, [0; 4])?;
    context.synchronize()?;
    let free_at_start = context.free_memory()?;
    let mut least_free = free_at_start;
    let mut times = Vec::new();
    let mut wrong = 0;
    let frames = if is_beside_a_job {
        FRAMES_BESIDE_A_JOB
    } else {
        FRAMES
    };
    for frame in 1..=frames {
        if is_beside_a_job {
            bench.keep_busy()?;
        }
        let start = Instant::now();
        current = make(1920 + frame)?;
        times.push(start.elapsed().as_secs_f64() * 1e3);

        let (resource, texture) = &mut current;
        let colour = [frame as u8; 4];
        resource
            .map(stream)?
            .array_mut::<2>()?
            .fill(stream, colour)?;
        let texels = gpu.read_texture::<[u8; 4]>(texture)?;
        wrong += usize::from(texels.iter().any(|texel| *texel != colour));
        least_free = least_free.min(context.free_memory()?);
        std::thread::sleep(FRAME_PERIOD.saturating_sub(start.elapsed()));
    }
    Ok(Outcome {
        worst_ms: times.iter().copied().fold(0.0, f64::max),
        median_ms: median(times),
        peak_mib: (free_at_start - least_free) >> 20,
        wrong,
    })
}

/// Prints the targets of the runs without and with a job.
pub fn judge(table: &TargetTable, [alone, beside_a_job]: &[Outcome; 2]) {
    let target = Bound::AtMost(5.0);
    table.ratio("median 1080p resize, in ms", target, alone.median_ms);
    table.ratio("worst 1080p resize, in ms", target, alone.worst_ms);
    table.ratio(
        "worst 1080p resize beside a job, in ms",
        target,
        beside_a_job.worst_ms,
    );
}
