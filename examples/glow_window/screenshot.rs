//! Saves the last frame as a PNG file, and compares it with one that was saved earlier.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;

use winit::dpi::PhysicalSize;

use crate::Result;
use crate::options::Options;

/// The mean difference of a channel, out of 255, up to which two pictures match. It leaves room for
/// the rounding and the edge rules of two GL drivers.
const TOLERANCE: f64 = 1.5;

/// A frame as RGB pixels, top row first.
pub struct Screenshot {
    size: PhysicalSize<u32>,
    pixels: Vec<[u8; 3]>,
}

impl Screenshot {
    /// Takes RGBA pixels as GL reads them, bottom row first.
    pub fn from_gl(size: PhysicalSize<u32>, rgba: &[[u8; 4]]) -> Self {
        let top_down = rgba.rchunks(size.width as usize).flatten();
        let pixels = top_down.map(|&[r, g, b, _]| [r, g, b]).collect();
        Self { size, pixels }
    }

    /// Obeys `--png` and `--compare`, and fails if nothing was drawn.
    pub fn save_and_check(&self, options: &Options) -> Result {
        // Saving comes first, as a wrong picture is worth looking at.
        if let Some(path) = &options.png {
            let name = path.display();
            self.save(path)
                .map_err(|error| format!("cannot write {name}: {error}"))?;
            println!("wrote {name}");
        }
        if self.pixels.iter().all(|&pixel| pixel == self.pixels[0]) {
            return Err("the picture is blank: every pixel has the same colour".into());
        }
        if let Some(path) = &options.compare {
            let name = path.display();
            let difference = self
                .mean_difference(path)
                .map_err(|error| format!("cannot compare with {name}: {error}"))?;
            if difference > TOLERANCE {
                let amount = format!("{difference:.2} in 255; {TOLERANCE} is allowed");
                return Err(format!("the picture differs from {name} by {amount}").into());
            }
            println!("matches {name}, with a mean difference of {difference:.2} in 255");
        }
        Ok(())
    }

    fn save(&self, path: &Path) -> Result {
        let file = BufWriter::new(File::create(path)?);
        let mut encoder = png::Encoder::new(file, self.size.width, self.size.height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        Ok(writer.finish()?)
    }

    fn mean_difference(&self, path: &Path) -> Result<f64> {
        let mut reader = png::Decoder::new(BufReader::new(File::open(path)?)).read_info()?;
        let PhysicalSize { width, height } = self.size;
        if reader.info().size() != (width, height) {
            return Err(format!("it is not {width}x{height}, as the picture is").into());
        }
        if reader.output_color_type() != (png::ColorType::Rgb, png::BitDepth::Eight) {
            return Err("it is not 8-bit RGB, as --png writes".into());
        }
        let drawn = self.pixels.as_flattened();
        let mut saved = vec![0; drawn.len()];
        reader.next_frame(&mut saved)?;
        let channels = drawn.iter().zip(&saved);
        let total: f64 = channels.map(|(a, b)| f64::from(a.abs_diff(*b))).sum();
        Ok(total / drawn.len() as f64)
    }
}
