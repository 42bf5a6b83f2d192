//! A fluid simulated by CUDA and drawn by wgpu, through a ring of textures.
//!
//! `support/src/wgpu.rs` shows how to open the device.

mod painter;
mod simulation;
mod window;

use std::process::ExitCode;

use cuda_interop::{FrameConsumer, ImageSpec, WgpuObject};
use painter::Painter;
use simulation::{DYE_SIZE, Simulation};
use support::args::{Args, DEFAULT_FRAMES};
use support::picture::Picture;
use support::wgpu::Wgpu;
use support::{Fallible, Size, app, exit_code, logger};

const TITLE: &str = "cuda-interop wgpu_fluid";
const SLOTS: usize = 3;

struct Fluid {
    simulation: Simulation,
    ring: FrameConsumer<WgpuObject>,
    gpu: Wgpu,
}

impl Fluid {
    fn new() -> Fallible<Self> {
        let gpu = Wgpu::new()?;
        let (producer, ring) = gpu
            .interop
            .ring(ImageSpec::<[u8; 4]>::new(DYE_SIZE), SLOTS)?;
        println!(
            "wgpu: {}; waits on the host: {}",
            gpu.adapter.get_info().name,
            ring.waits_on_host()
        );
        Ok(Self {
            simulation: Simulation::new(gpu.interop.cuda(), producer)?,
            ring,
            gpu,
        })
    }

    /// Steps and draws until `frames` have been simulated, and gives the picture of the last.
    fn play_offscreen(&mut self, frames: u32, size: Size) -> Fallible<Picture> {
        let Self {
            simulation,
            ring,
            gpu,
        } = self;
        let target = gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: Some("picture"),
            size: wgpu::Extent3d {
                width: size.width,
                height: size.height,
                depth_or_array_layers: 1,
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let painter = Painter::new(gpu, ring, target.format())?;
        loop {
            // After a run in a window there is nothing left to step, and the ring gives its last
            // frame again.
            if simulation.steps() < frames {
                simulation.step()?;
            }
            painter.draw(gpu, ring, &target)?;
            if simulation.steps() >= frames {
                return Ok(Picture::from_top_down(size, &gpu.read_texture(&target)?));
            }
        }
    }
}

fn run() -> Fallible {
    let args = Args::from_env(TITLE, &[])?;
    let mut fluid = Fluid::new()?;
    let shown = &mut fluid;
    let played = app::play_in_window(TITLE, &args, move |window| {
        let mut screen = window::Screen::open(window, shown)?;
        Ok(move || screen.show_next(shown))
    })?;
    let frames = if played {
        fluid.simulation.steps()
    } else {
        args.frames.unwrap_or(DEFAULT_FRAMES)
    };
    let picture = fluid.play_offscreen(frames, args.size)?;
    println!("{frames} frames of {}", args.size);
    picture.save_and_check(&args)
}

fn main() -> ExitCode {
    logger::init();
    exit_code(run())
}
