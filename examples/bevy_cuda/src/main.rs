//! CUDA in Bevy: a kernel paints an image that a material shows, and another adds up the colours of a
//! camera's picture, for the window's title. plugin.rs has all that concerns CUDA.

mod plugin;
mod scene;

use bevy::prelude::*;
use plugin::{CudaPlugin, HEIGHT, Readings, WIDTH};

fn main() -> AppExit {
    App::new()
        .add_plugins((CudaPlugin, DefaultPlugins))
        .add_systems(Startup, (scene::spawn, spawn_window_camera))
        .add_systems(Update, show_mean_colour)
        .run()
}

fn spawn_window_camera(mut commands: Commands) {
    commands.spawn(Camera2d);
}

fn show_mean_colour(readings: Res<Readings>, mut window: Single<&mut Window>) {
    let readings = readings.0.lock().expect("no reader panics");
    if let Some((_, sums)) = readings.try_iter().last() {
        let mean = sums.map(|sum| sum / (WIDTH * HEIGHT));
        window.title = format!("bevy_cuda: the camera's mean colour is {mean:?}");
    }
}
