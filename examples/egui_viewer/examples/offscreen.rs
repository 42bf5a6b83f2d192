//! Runs the viewer without a window, moves its slider, resizes it, and checks every pixel of the
//! kernel's image each time. It saves the last picture in the file that its argument names.

#[path = "../src/viewer.rs"]
mod viewer;

use std::f32::consts::TAU;
use std::process::ExitCode;

use eframe::egui::accesskit::Role;
use eframe::egui::{Rect, pos2, vec2};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use image::RgbaImage;
use viewer::{Result, Viewer};

/// The colour that ripples.cu gives a pixel.
fn ripples([x, y]: [f32; 2], [width, height]: [f32; 2], waves: f32) -> [f32; 3] {
    let u = (x - 0.5 * width) / height;
    let v = (y - 0.5 * height) / height;
    let ripple = |stone: f32| (TAU * waves * (u - stone).hypot(v)).cos();
    let level = 0.5 + 0.25 * (ripple(-0.25) + ripple(0.25));
    [
        230.0 * level * level,
        30.0 + 210.0 * level,
        90.0 + 165.0 * level,
    ]
}

/// Counts the pixels of `area` that differ from the kernel's by more than rounding.
fn count_wrong_pixels(picture: &RgbaImage, area: Rect, waves: f32) -> usize {
    let [left, top, width, height] = [area.left(), area.top(), area.width(), area.height()];
    let is_wrong = |&(x, y): &(u32, u32)| {
        let found = picture.get_pixel(left as u32 + x, top as u32 + y).0;
        let expected = ripples([x as f32, y as f32], [width, height], waves);
        let mut channels = found.into_iter().zip(expected);
        channels.any(|(found, expected)| (f32::from(found) - expected).abs() > 2.0)
    };
    let pixels = (0..height as u32).flat_map(|y| (0..width as u32).map(move |x| (x, y)));
    pixels.filter(is_wrong).count()
}

/// Sets the slider, and checks the picture that follows. Gives the area of the kernel's image.
fn check(harness: &mut Harness<Viewer>, waves: f32) -> Result<Rect> {
    harness
        .get_by_role(Role::Slider)
        .set_value_accesskit(waves.into());
    harness.run();
    let area = harness.get_by_label("the kernel's image").rect();
    let picture = harness.render()?;
    if let Some(path) = std::env::args().nth(1) {
        picture.save(path)?;
    }
    match count_wrong_pixels(&picture, area, waves) {
        0 if area.area() > 10_000.0 => Ok(area),
        wrong => Err(format!("{wrong} pixels of {area} are wrong, with {waves} waves").into()),
    }
}

fn run() -> Result {
    let mut harness = Harness::builder()
        .with_size([700.0, 400.0])
        .wgpu_setup(viewer::open_device()?)
        .build_eframe(|context| Viewer::new(context).expect("cannot connect to CUDA"));
    if harness.state().interop.waits_on_host() {
        return Err(format!("it waits on the host: {:?}", harness.state().interop).into());
    }
    harness.set_render_cursor(false);
    check(&mut harness, 3.0)?;
    let first = check(&mut harness, 20.0)?;

    harness.set_size(vec2(960.0, 540.0));
    let enlarged = check(&mut harness, 5.0)?;

    let edge = pos2(enlarged.left() - 1.0, 300.0);
    let target = edge + vec2(41.0, 0.0);
    harness.hover_at(edge);
    harness.drag_at(edge);
    harness.run();
    harness.hover_at(target);
    harness.run();
    harness.drop_at(target);
    harness.run();
    let dragged = check(&mut harness, 11.0)?;

    if enlarged.size() == first.size() || dragged.size() == enlarged.size() {
        return Err(format!("a resize had no effect: {first}, {enlarged}, {dragged}").into());
    }
    println!("egui shows the kernel's image at three sizes, and the slider drives it");
    Ok(())
}

fn main() -> ExitCode {
    env_logger::init();
    if let Err(error) = run() {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
