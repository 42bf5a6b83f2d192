//! The shortest program for Vulkan: a CUDA kernel writes a vertex buffer, and Vulkan draws it
//! offscreen. renderer.rs connects the two, and device.rs opens a device that CUDA can share with.
//! canvas.rs is plain Vulkan, which your program has already.
//!
//! It saves its last frame as hello_vulkan.png, or in the file that its argument names. To start a
//! project from it, copy this folder's files into `src`, and add these dependencies:
//!
//! ```toml
//! [dependencies]
//! ash = "0.38"
//! cuda-interop = { path = "path/to/checkout", features = ["vulkan"] }
//! png = "0.18"
//! ```

mod canvas;
mod device;
mod renderer;

use std::fs::File;
use std::process::ExitCode;

use canvas::SIZE;
use device::Result;
use renderer::Renderer;

const FRAMES: u32 = 60;

fn run() -> Result {
    let path = std::env::args().nth(1);
    let path = path.as_deref().unwrap_or("hello_vulkan.png");

    let mut renderer = Renderer::new()?;
    for frame in 0..FRAMES {
        renderer.draw(frame as f32 / 60.0)?;
    }

    let file = File::create(path).map_err(|error| format!("cannot write {path}: {error}"))?;
    let mut encoder = png::Encoder::new(file, SIZE.width, SIZE.height);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&renderer.read_pixels()?)?;
    writer.finish()?;
    println!("wrote {path}");
    Ok(())
}

fn main() -> ExitCode {
    // Returning the error would print its `Debug` form, and not its message.
    if let Err(error) = run() {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
