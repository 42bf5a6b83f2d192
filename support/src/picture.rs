//! A rendered frame on the host. An example ends by saving and checking one, so that a run with no
//! viewer still shows whether it drew.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;

use super::args::Args;
use super::{Fallible, Size};

/// The mean difference of a channel, out of 255, up to which two pictures match. It leaves room for
/// the rounding and the edge rules of two GL drivers, but not for a picture that is flipped or
/// lacks its blur.
const TOLERANCE: f64 = 1.5;

/// Opaque RGB pixels, top row first.
pub struct Picture {
    size: Size,
    pixels: Vec<[u8; 3]>,
}

impl Picture {
    /// Takes RGBA pixels with the top row first, as Vulkan, wgpu and Direct3D give them.
    pub fn from_top_down(size: Size, rgba: &[[u8; 4]]) -> Self {
        Self::from_pixels(size, rgba.iter())
    }

    /// Takes RGBA pixels with the bottom row first, as OpenGL gives them.
    pub fn from_bottom_up(size: Size, rgba: &[[u8; 4]]) -> Self {
        Self::from_pixels(size, rgba.rchunks(size.width.max(1) as usize).flatten())
    }

    fn from_pixels<'a>(size: Size, rgba: impl Iterator<Item = &'a [u8; 4]>) -> Self {
        let pixels = rgba.map(|&[r, g, b, _]| [r, g, b]).collect();
        Self { size, pixels }
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn pixels(&self) -> &[[u8; 3]] {
        &self.pixels
    }

    /// Ends a run: obeys `--png` and `--compare`, and fails if the picture is blank.
    pub fn save_and_check(&self, args: &Args) -> Fallible {
        // Saving comes first, as a wrong picture is worth looking at.
        if let Some(path) = &args.png {
            self.write_png(path)?;
            println!("wrote {}", path.display());
        }
        self.check_not_blank()?;
        if let Some(path) = &args.compare {
            let difference = self.check_matches(path)?;
            println!(
                "matches {}, with a mean difference of {difference:.2} in 255",
                path.display()
            );
        }
        Ok(())
    }

    /// Fails if every pixel has the same colour, which means that nothing was drawn.
    pub fn check_not_blank(&self) -> Fallible {
        if self.pixels.windows(2).all(|pair| pair[0] == pair[1]) {
            return Err("the picture is blank: every pixel has the same colour".into());
        }
        Ok(())
    }

    /// Fails unless the picture looks like the one that `write_png` saved at `path`. Gives their
    /// mean difference.
    pub fn check_matches(&self, path: &Path) -> Fallible<f64> {
        let name = path.display();
        let saved = self
            .decode_same_size(path)
            .map_err(|error| format!("cannot compare with {name}: {error}"))?;
        let total: u64 = self
            .pixels
            .as_flattened()
            .iter()
            .zip(&saved)
            .map(|(a, b)| u64::from(a.abs_diff(*b)))
            .sum();
        let difference = total as f64 / saved.len() as f64;
        if difference > TOLERANCE {
            return Err(format!(
                "the picture differs from {name} by {difference:.2} in 255; {TOLERANCE} is allowed"
            )
            .into());
        }
        Ok(difference)
    }

    fn decode_same_size(&self, path: &Path) -> Fallible<Vec<u8>> {
        let mut reader = png::Decoder::new(BufReader::new(File::open(path)?)).read_info()?;
        let size = Size::new(reader.info().width, reader.info().height);
        if size != self.size {
            return Err(format!("it is {size}, and the picture is {}", self.size).into());
        }
        if reader.output_color_type() != (png::ColorType::Rgb, png::BitDepth::Eight) {
            return Err("it is not 8-bit RGB, as --png writes".into());
        }
        let mut channels = vec![0; self.pixels.as_flattened().len()];
        reader.next_frame(&mut channels)?;
        Ok(channels)
    }

    pub fn write_png(&self, path: &Path) -> Fallible {
        self.encode(path)
            .map_err(|error| format!("cannot write {}: {error}", path.display()).into())
    }

    fn encode(&self, path: &Path) -> Result<(), png::EncodingError> {
        let file = BufWriter::new(File::create(path)?);
        let mut encoder = png::Encoder::new(file, self.size.width, self.size.height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()
    }
}
