//! The command line, with which a run ends by itself and leaves its picture.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::Parser;
use winit::dpi::PhysicalSize;

use crate::Result;

/// The length of a run with `--headless` or `--resize-test`, unless `--frames` gives another.
const DEFAULT_FRAMES: NonZeroU32 = NonZeroU32::new(300).unwrap();
/// The largest texture of most GPUs.
const MAX_SIDE: u32 = 16384;

/// A CUDA landscape in a glow window
#[derive(Parser)]
#[command(args_override_self = true)]
pub struct Options {
    /// Stop after N frames, each a fixed step in time
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub frames: Option<NonZeroU32>,
    /// Save the last frame
    #[arg(long, value_name = "FILE")]
    pub png: Option<PathBuf>,
    /// Fail unless the last frame looks like this one, saved earlier with --png
    #[arg(long, value_name = "FILE")]
    pub compare: Option<PathBuf>,
    /// Size of the window in pixels
    #[arg(long, value_name = "WxH", value_parser = parse_size, default_value = "1280x720")]
    pub size: PhysicalSize<u32>,
    /// Resize the window during the run, and fail if that has no effect
    #[arg(long)]
    pub resize_test: bool,
    /// Stop by itself, as the other examples do with this option. The window still opens
    #[arg(long)]
    headless: bool,
}

impl Options {
    /// Parses the arguments of the process. After `--help` or a mistake, the process ends.
    pub fn from_env() -> Result<Self> {
        let mut options = Self::try_parse().unwrap_or_else(|error| {
            // clap alone would give the status 2, where every other failure gives 1.
            let _ = error.print();
            std::process::exit(if error.use_stderr() { 1 } else { 0 })
        });
        if options.compare.is_some() && options.compare == options.png {
            return Err("--png would overwrite the file of --compare; name another".into());
        }
        if options.headless {
            eprintln!("note: this example always opens a window, even with --headless");
        }
        if options.headless || options.resize_test {
            options.frames.get_or_insert(DEFAULT_FRAMES);
        }
        Ok(options)
    }
}

fn parse_size(text: &str) -> Result<PhysicalSize<u32>> {
    let mistake = || format!("it takes WxH, each from 1 to {MAX_SIDE}");
    let parse_side = |text: &str| match text.parse() {
        Ok(side @ 1..=MAX_SIDE) => Ok(side),
        _ => Err(mistake()),
    };
    let (width, height) = text.split_once('x').ok_or_else(mistake)?;
    Ok(PhysicalSize::new(parse_side(width)?, parse_side(height)?))
}
