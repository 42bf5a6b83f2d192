//! A rendered frame on the host, and its PNG file.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use super::{Fallible, Size};

/// Opaque RGB pixels, top row first.
pub struct Picture {
    size: Size,
    pixels: Vec<[u8; 3]>,
}

impl Picture {
    /// Takes rows in the order of Vulkan and wgpu.
    pub fn from_top_down(size: Size, rgba: &[[u8; 4]]) -> Self {
        Self::from_pixels(size, rgba.iter())
    }

    /// Takes rows in the order of OpenGL.
    pub fn from_bottom_up(size: Size, rgba: &[[u8; 4]]) -> Self {
        Self::from_pixels(size, rgba.rchunks(size.width.max(1) as usize).flatten())
    }

    fn from_pixels<'a>(size: Size, rgba: impl Iterator<Item = &'a [u8; 4]>) -> Self {
        let pixels = rgba.map(|&[r, g, b, _]| [r, g, b]).collect();
        Self { size, pixels }
    }

    pub fn pixels(&self) -> &[[u8; 3]] {
        &self.pixels
    }

    /// Fails if every pixel has the same colour, which means that nothing was drawn.
    pub fn check_not_blank(&self) -> Fallible {
        if self.pixels.windows(2).all(|pair| pair[0] == pair[1]) {
            return Err("the picture is blank: every pixel has the same colour".into());
        }
        Ok(())
    }

    pub fn write_png(&self, path: &Path) -> Fallible {
        self.encode(path).map_err(|error| format!("cannot write {}: {error}", path.display()).into())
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
