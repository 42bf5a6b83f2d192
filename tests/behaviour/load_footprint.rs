//! Checks that repeated work takes no more GPU memory, host memory or file descriptors than its
//! warm-up did.

use crate::harness::prelude::*;
use std::fs;

const MIB: usize = 1 << 20;

/// Drivers grow their pools in steps, and the GPU's figure counts other processes too.
const MOST_GPU_GROWTH: usize = 32 * MIB;
const MOST_HOST_GROWTH: usize = 8 * MIB;
const MOST_NEW_DESCRIPTORS: usize = 4;

#[derive(Debug)]
struct Footprint {
    free_gpu_bytes: usize,
    resident_bytes: usize,
    descriptors: usize,
}

impl Footprint {
    fn measure(context: &Context) -> Fallible<Self> {
        context.synchronize()?;
        let status = fs::read_to_string("/proc/self/status")?;
        let resident = status
            .lines()
            .find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
        Ok(Self {
            free_gpu_bytes: context.free_memory()?,
            resident_bytes: resident
                .ok_or("the process status has no VmRSS")?
                .trim()
                .parse::<usize>()?
                * 1024,
            descriptors: fs::read_dir("/proc/self/fd")?.count(),
        })
    }
}

/// Runs `round` this many times. The first fifth are the warm-up.
pub fn stays_flat(
    context: &Context,
    rounds: usize,
    mut round: impl FnMut(usize) -> Fallible,
) -> Fallible {
    let mut numbered = |number| round(number).map_err(|error| format!("round {number}: {error}"));
    let warm_up = rounds.div_ceil(5);
    (0..warm_up).try_for_each(&mut numbered)?;
    let before = Footprint::measure(context)?;
    (warm_up..rounds).try_for_each(&mut numbered)?;
    let after = Footprint::measure(context)?;

    // Beside the stand-in, host memory is mostly software GL's, or a sanitizer's.
    let host_grew =
        stand_in().is_none() && after.resident_bytes > before.resident_bytes + MOST_HOST_GROWTH;
    let gpu_grew = before.free_gpu_bytes > after.free_gpu_bytes + MOST_GPU_GROWTH;
    if host_grew || gpu_grew || after.descriptors > before.descriptors + MOST_NEW_DESCRIPTORS {
        return Err(format!("it grew from {before:?} to {after:?}").into());
    }
    Ok(())
}
