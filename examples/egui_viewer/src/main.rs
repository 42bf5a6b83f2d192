//! Shows a CUDA kernel's image in a resizable panel of egui, with a slider that drives the kernel.
//! This file opens the window, and viewer.rs has all that concerns CUDA.
//!
//! It runs until the window is closed, or for as many frames as its argument says.

mod viewer;

use std::process::ExitCode;

use eframe::egui;
use viewer::{Result, Viewer};

struct App {
    viewer: Viewer,
    frames_left: Option<u64>,
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut egui::Ui, frame: &mut eframe::Frame) {
        self.viewer.ui(ui, frame);
        match &mut self.frames_left {
            Some(0) => ui.send_viewport_cmd(egui::ViewportCommand::Close),
            Some(left) => {
                *left -= 1;
                ui.request_repaint();
            }
            None => {}
        }
    }
}

fn run() -> Result {
    let frames_left = std::env::args().nth(1).map(|count| count.parse());
    let frames_left = frames_left
        .transpose()
        .or(Err("usage: egui_viewer [FRAMES]"))?;
    let mut options = eframe::NativeOptions::default();
    options.wgpu_options.wgpu_setup = viewer::open_device()?;
    let new_app: eframe::AppCreator = Box::new(|context| {
        let viewer = Viewer::new(context)?;
        Ok(Box::new(App {
            viewer,
            frames_left,
        }))
    });
    Ok(eframe::run_native("egui_viewer", options, new_app).map_err(|error| error.to_string())?)
}

fn main() -> ExitCode {
    env_logger::Builder::from_env(env_logger::Env::new().default_filter_or("warn")).init();
    // Returning the error would print its `Debug` form, and not its message.
    if let Err(error) = run() {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
