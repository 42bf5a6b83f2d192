//! The data that is converted, and what is to come of it.

use cuda_interop::{PitchedBuffer, Result, Stream};

pub const WIDTH: usize = 3840;
pub const HEIGHT: usize = 2160;
pub const SIZE: [usize; 2] = [WIDTH, HEIGHT];
pub const LEN: usize = WIDTH * HEIGHT;

pub fn noise(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
    bytes
}

/// Counts the expected values that are missing, or off by more than `tolerance`.
pub fn count_wrong(found: &[u8], expected: &[u8], tolerance: u8) -> usize {
    let pairs = found.iter().zip(expected);
    let right = pairs.filter(|(found, expected)| found.abs_diff(**expected) <= tolerance);
    expected.len() - right.count()
}

/// A frame in BT.709 and limited range, and its picture.
pub struct Nv12 {
    pub y: PitchedBuffer<u8, 2>,
    pub uv: PitchedBuffer<[u8; 2], 2>,
    pub rgb: Vec<[u8; 3]>,
}

impl Nv12 {
    /// The luma is noise. The chroma rises so slowly that the kind of interpolation matters little.
    pub fn new(stream: &Stream) -> Result<Self> {
        let luma = Vec::from_iter(noise(LEN).into_iter().map(|it| 16 + it % 220));
        let half = SIZE.map(|edge| edge / 2);
        let level = |position: usize, len: usize| (16 + 224 * position.min(len - 1) / len) as u8;
        let pair = |at| [level(at % half[0], half[0]), level(at / half[0], half[1])];
        // The chroma at a position that is given in quarters of a sample.
        let between = |quarters: usize, len| {
            let [low, high] = [0, 1].map(|next| f64::from(level(quarters / 4 + next, len)));
            (low + (high - low) * (quarters % 4) as f64 / 4.0 - 128.0) / 224.0
        };
        let pixel = |at: usize| {
            let y = f64::from(luma[at] - 16) / 219.0;
            let u = between(at % WIDTH * 2, half[0]);
            let v = between((at / WIDTH * 2).saturating_sub(1), half[1]);
            let color = [y + 1.5748 * v, y - 0.1873 * u - 0.4681 * v, y + 1.8556 * u];
            color.map(|it| (it * 255.0).round() as u8)
        };
        Ok(Self {
            y: PitchedBuffer::from_slice(stream, SIZE, &luma)?,
            uv: PitchedBuffer::from_slice(stream, half, &Vec::from_iter((0..LEN / 4).map(pair)))?,
            rgb: (0..LEN).map(pixel).collect(),
        })
    }
}
