//! Runs the renderer of a `hello_*` example offscreen, and checks every pixel of every frame. The
//! examples stay free of checks this way, and their CUDA and drawing code is proved even where
//! Vulkan cannot present to a window.

mod offscreen;
mod wave;

// These are the examples' own files, all but each `main.rs`.
#[path = "../../../../examples/hello_gl"]
mod hello_gl {
    pub mod renderer;
}
#[cfg(feature = "vulkan")]
#[path = "../../../../examples/hello_vulkan"]
mod hello_vulkan {
    pub mod canvas;
    pub mod device;
    pub mod renderer;
}
#[cfg(feature = "wgpu-31")]
#[path = "../../../../examples/hello_wgpu"]
mod hello_wgpu {
    pub mod renderer;
}

use std::path::PathBuf;
use std::process::ExitCode;

use support::Fallible;
use support::picture::Picture;

const FRAMES: u32 = 12;
/// The seconds between frames. The wave moves so far in them that an older frame cannot pass.
const STEP: f32 = 0.5;

/// Draws what a hello example draws, without a window, and checks the pixels.
#[derive(clap::Parser)]
struct Options {
    example: Example,
    /// Save the last frame, or the first one that is wrong
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Example {
    Gl,
    #[cfg(feature = "vulkan")]
    Vulkan,
    #[cfg(feature = "wgpu-31")]
    Wgpu,
}

/// Has `draw` make the picture of each frame from its time, and checks it.
fn check_frames(options: &Options, mut draw: impl FnMut(f32) -> Fallible<Picture>) -> Fallible {
    for frame in 1..=FRAMES {
        let time = frame as f32 * STEP;
        let picture = draw(time)?;
        let wrong = wave::count_wrong_pixels(&picture, time);
        if let Some(path) = &options.png
            && (wrong > 0 || frame == FRAMES)
        {
            picture.write_png(path)?;
        }
        if wrong > 0 {
            return Err(format!("frame {frame} is not the wave: {wrong} pixels are wrong").into());
        }
    }
    println!("all {FRAMES} frames show the wave that the kernel wrote");
    Ok(())
}

fn run() -> Fallible {
    let options: Options = support::cli::parse();
    match options.example {
        Example::Gl => {
            let mut example = offscreen::HelloGl::new()?;
            check_frames(&options, |time| example.draw(time))
        }
        #[cfg(feature = "vulkan")]
        Example::Vulkan => {
            let mut example = offscreen::HelloVulkan::new()?;
            check_frames(&options, |time| example.draw(time))
        }
        #[cfg(feature = "wgpu-31")]
        Example::Wgpu => {
            let mut example = offscreen::HelloWgpu::new()?;
            check_frames(&options, |time| example.draw(time))
        }
    }
}

fn main() -> ExitCode {
    support::logger::init();
    support::exit_code(run())
}
