//! The waves that the wind has raised, and the heights that they should add up to.

use std::f64::consts::TAU;

use cuda_interop::kernel::Float2;
use rustfft::FftPlanner;
use rustfft::num_complex::Complex64;
use support::Fallible;

/// The points along one side of the patch of sea, which repeats, and that side's length.
pub const EDGE: usize = 256;
pub const METRES: f32 = 100.0;

/// The greatest difference from the host's heights that passes, in metres.
const TOLERANCE: f64 = 1e-3;

/// The radians for each metre, along x and z, of the wave at this place in the spectrum.
fn wave_vector(index: usize) -> [f64; 2] {
    let signed = |at: usize| ((at + EDGE / 2) % EDGE) as f64 - (EDGE / 2) as f64;
    [index % EDGE, index / EDGE].map(|at| signed(at) * TAU / f64::from(METRES))
}

/// Each wave's height and phase at time 0, by Phillips's spectrum. They are the same at every call.
pub fn amplitudes() -> Vec<Float2> {
    const LONGEST_WAVE: f64 = 5.0;
    const SHORTEST_WAVE: f64 = 0.25;
    let mut random = fastrand::Rng::with_seed(7);
    let amplitude = |index| {
        let [x, z] = wave_vector(index);
        let k = x.hypot(z).max(1e-6);
        let along_wind = (0.4 * x + 0.9 * z) / k;
        let cut_off = (-(k * LONGEST_WAVE).powi(-2) - (k * SHORTEST_WAVE).powi(2)).exp();
        let energy = (0.15 + along_wind.max(0.0).powi(2)) * cut_off / k.powi(4);
        let wave = Complex64::from_polar(0.009 * energy.sqrt(), TAU * random.f64());
        Float2([wave.re as f32, wave.im as f32])
    };
    (0..EDGE * EDGE).map(amplitude).collect()
}

/// Compares the GPU's heights at `time` with those that the host works out in double precision.
pub fn check(heights: &[Float2], time: f32) -> Fallible {
    let evolve = |(index, Float2([re, im])): (usize, Float2)| {
        let [x, z] = wave_vector(index);
        let phase = (9.81 * x.hypot(z)).sqrt() * f64::from(time);
        Complex64::new(re.into(), im.into()) * Complex64::cis(phase)
    };
    let mut sea = Vec::from_iter(amplitudes().into_iter().enumerate().map(evolve));
    let fft = FftPlanner::new().plan_fft_inverse(EDGE);
    // Each round transforms the rows, and then swaps them with the columns.
    for _ in 0..2 {
        fft.process(&mut sea);
        sea = Vec::from_iter((0..sea.len()).map(|at| sea[at % EDGE * EDGE + at / EDGE]));
    }
    let differences = sea
        .iter()
        .zip(heights)
        .map(|(host, Float2([gpu, _]))| (host.re - f64::from(*gpu)).abs());
    let worst = differences.max_by(f64::total_cmp).unwrap_or(f64::NAN);
    let highest = sea.iter().map(|it| it.re).fold(0.0, f64::max);
    if worst.is_nan() || worst > TOLERANCE {
        return Err(format!("a height differs from the host's by {worst} m").into());
    }
    println!("the heights, up to {highest:.1} m, match the host's within {worst:.1e} m");
    Ok(())
}
