//! A kernel writes an image in a ring, and Vulkan copies it out. It opens no window.
//!
//! The example `hello_vulkan` shows how to open the device and connect it.

use std::process::ExitCode;

use ash::vk;
use cuda_interop::{ImageSpec, LaunchConfig};
use support::args::{Args, DEFAULT_FRAMES};
use support::picture::Picture;
use support::vulkan::{Vulkan, whole_image};
use support::{Fallible, exit_code, logger};

fn run() -> Fallible {
    let args = Args::from_env("cuda-interop vulkan_image (always headless)", &[])?;
    if args.resize_test {
        return Err("--resize-test needs a window, and this example has none".into());
    }
    let size = args.size;
    let frames = args.frames.unwrap_or(DEFAULT_FRAMES);

    let vulkan = Vulkan::new()?;
    let cuda = vulkan.interop.cuda();
    let stream = cuda.new_stream()?;
    let julia = cuda
        .load_ptx(include_str!("kernels/julia.ptx"))?
        .function("julia")?;
    let (mut producer, mut consumer) = vulkan
        .interop
        .ring(ImageSpec::<[u8; 4]>::new(size.extent()), 2)?;
    let pixels = vulkan.host_buffer(size.area() * size_of::<[u8; 4]>())?;

    for index in 0..frames {
        producer.write(&stream, |mut slot| {
            let arguments = (
                slot.surface()?,
                size.width,
                size.height,
                index as f32 / 60.0,
            );
            // SAFETY: `julia` takes (surface, unsigned, unsigned, float), and the image has this
            // size.
            unsafe { julia.launch(&stream, LaunchConfig::for_size(size.extent()), arguments) }
        })?;

        // What is submitted to the queue from here until `finish` runs after the kernel.
        let frame = consumer.take()?.ok_or("the frame did not arrive")?;
        let image = frame.object().image().ok_or("the slot holds no image")?;
        let layout = vk::ImageLayout::GENERAL;
        let regions = [whole_image(size.extent())];
        // SAFETY: the frame lends the image in this layout, and the buffer has room for all of it.
        vulkan.run(|commands| unsafe {
            vulkan.device.cmd_copy_image_to_buffer(
                commands,
                image,
                layout,
                pixels.handle(),
                &regions,
            );
        })?;
        frame.finish()?;
    }
    println!("{frames} frames of {size} on {}", cuda.device().name()?);
    Picture::from_top_down(size, &pixels.read()).save_and_check(&args)
}

fn main() -> ExitCode {
    logger::init();
    exit_code(run())
}
