//! A fluid simulated by CUDA and drawn by wgpu, through a ring of textures.
//!
//! The example `hello_wgpu` shows how to open the device and connect it.

mod painter;
mod simulation;

use std::process::ExitCode;

use cuda_interop::{FrameConsumer, ImageSpec, WgpuObject};
use painter::Painter;
use simulation::{DYE_SIZE, Simulation};
use support::args::{Args, DEFAULT_FRAMES};
use support::picture::Picture;
use support::wgpu::{Screen, Wgpu, picture_target};
use support::{Fallible, Size, app, exit_code, logger};

const TITLE: &str = "cuda-interop wgpu_fluid";
const SLOTS: usize = 3;

/// The simulation, which holds the writing end of the ring, and the wgpu device with the reading
/// end.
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

    /// Steps the fluid, and presents its picture if the window can take one.
    fn show_next(&mut self, screen: &mut Screen, painter: &Painter) -> Fallible {
        self.simulation.step()?;
        let Self { gpu, ring, .. } = self;
        if !screen.present(gpu, |target| painter.draw(gpu, ring, target))? {
            // A frame that is not shown must still be taken, or the ring would fill up.
            ring.newest()?;
        }
        Ok(())
    }

    /// Steps and draws until `frames` have been simulated, and gives the picture of the last.
    fn play_offscreen(&mut self, frames: u32, size: Size) -> Fallible<Picture> {
        let Self {
            simulation,
            ring,
            gpu,
        } = self;
        let target = picture_target(&gpu.device, size);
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
    // The closures take it by reference, since it is needed again after the window.
    let shown = &mut fluid;
    let played = app::play_in_window(TITLE, &args, move |window| {
        let mut screen = Screen::open(window, &shown.gpu)?;
        let painter = Painter::new(&shown.gpu, &shown.ring, screen.format())?;
        Ok(move || shown.show_next(&mut screen, &painter))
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
