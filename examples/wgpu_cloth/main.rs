//! A curtain that CUDA kernels move, and that a ball of wgpu's pushes aside, eight times a frame.
//!
//! The kernels run in wgpu's own queue. With `--hand-over`, the same program maps and unmaps around
//! them. At the end it plays both routes without a window, prints their frame rates, and checks that
//! they draw the same picture.

mod cloth;
mod scene;

use std::process::ExitCode;
use std::time::Instant;

use cloth::Cloth;
use cuda_interop::in_queue::Route;
use support::args::{Args, DEFAULT_FRAMES, Switch};
use support::picture::Picture;
use support::wgpu::{Screen, Wgpu, picture_target};
use support::{Fallible, Size, app, exit_code, logger};

const TITLE: &str = "cuda-interop wgpu_cloth";
const HAND_OVER: Switch = Switch {
    name: "hand-over",
    help: "Map and unmap around the kernels, in place of running them in wgpu's queue",
};

/// Plays `frames` frames as fast as `route` allows, prints the rate, and gives the last picture.
fn play_offscreen(gpu: &Wgpu, route: Route, frames: u32, size: Size) -> Fallible<Picture> {
    let target = picture_target(&gpu.device, size);
    let mut cloth = Cloth::new(gpu, route, target.format())?;
    let start = Instant::now();
    while cloth.frames() < frames {
        cloth.next_frame(gpu, &target)?;
    }
    gpu.wait_idle()?;
    let rate = f64::from(frames) / start.elapsed().as_secs_f64();
    println!("{:?}: {rate:.0} frames a second", cloth.route());
    Ok(Picture::from_top_down(size, &gpu.read_texture(&target)?))
}

fn run() -> Fallible {
    let (args, hands_over) = Args::with_switch(TITLE, HAND_OVER)?;
    let (chosen, other) = match hands_over {
        true => (Route::HandOver, Route::InQueue),
        false => (Route::InQueue, Route::HandOver),
    };
    let gpu = &Wgpu::new()?;
    app::play_in_window(TITLE, &args, |window| {
        let mut screen = Screen::open(window, gpu)?;
        let mut cloth = Cloth::new(gpu, chosen, screen.format())?;
        println!("the window's route is {:?}", cloth.route());
        Ok(move || (screen.present(gpu, |target| cloth.next_frame(gpu, target))).map(drop))
    })?;

    let frames = args.frames.unwrap_or(DEFAULT_FRAMES);
    let picture = play_offscreen(gpu, chosen, frames, args.size)?;
    let other_picture = play_offscreen(gpu, other, frames, args.size)?;
    picture.save_and_check(&args)?;
    if picture.pixels() != other_picture.pixels() {
        return Err("the two routes have drawn different pictures".into());
    }
    println!("after {frames} frames, both routes draw the same picture");
    Ok(())
}

fn main() -> ExitCode {
    logger::init();
    exit_code(run())
}
