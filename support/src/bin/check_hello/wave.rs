//! The picture that every `hello_*` example must draw, worked out on the host.

use support::picture::Picture;

const WATER: [u8; 3] = [51, 153, 255];
const SKY: [u8; 3] = [0, 0, 0];
/// Within this distance of the crest, in clip space, a pixel may have either colour. It is three
/// pixels in a picture of 600 rows, which covers the rounding of the kernel and the rasteriser.
const MARGIN: f32 = 0.01;

/// Counts the pixels that differ from the wave at `time`, as wave.cu defines it.
pub fn count_wrong_pixels(picture: &Picture, time: f32) -> usize {
    let [width, height] = picture.size().extent();
    let mut wrong = 0;
    for (index, &pixel) in picture.pixels().iter().enumerate() {
        let x = clip_space(index % width, width);
        let y = -clip_space(index / width, height);
        let above_crest = y - 0.5 * (8.0 * x + time).sin();
        let may_be_water = above_crest < MARGIN && is_close(pixel, WATER);
        let may_be_sky = above_crest > -MARGIN && is_close(pixel, SKY);
        if !may_be_water && !may_be_sky {
            wrong += 1;
        }
    }
    wrong
}

/// The centre of the pixel at `index`, on an axis of `len` pixels that runs from -1 to 1.
fn clip_space(index: usize, len: usize) -> f32 {
    2.0 * (index as f32 + 0.5) / len as f32 - 1.0
}

/// Whether two colours are equal but for the rounding of a channel, which differs between GPUs.
fn is_close(found: [u8; 3], expected: [u8; 3]) -> bool {
    let mut channels = found.into_iter().zip(expected);
    channels.all(|(found, expected)| found.abs_diff(expected) <= 1)
}
