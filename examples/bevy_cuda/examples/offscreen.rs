//! Runs the plugin and the scene without a window, with pipelined rendering, and has Bevy read the
//! camera's picture back in every frame. Each must add up to what the kernel found, and show what the
//! other kernel painted in that very frame. It saves the last in the file that its argument names.

#[path = "../src/plugin.rs"]
mod plugin;
#[path = "../src/scene.rs"]
mod scene;

use std::collections::HashMap;
use std::fs::File;
use std::time::Duration;

use bevy::app::ScheduleRunnerPlugin;
use bevy::prelude::*;
use bevy::render::gpu_readback::{Readback, ReadbackComplete};
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::{Render, RenderApp, RenderPlugin};
use bevy::time::TimeUpdateStrategy;
use bevy::window::ExitCondition;
use bevy::winit::WinitPlugin;
use plugin::{Cuda, CudaPlugin, HEIGHT, PICTURE, Readings, WIDTH};
use scene::RING;

/// The frames in which Bevy prepares its meshes and pipelines, which are not read.
const WARM_UP: u32 = 10;
const FRAMES: usize = 60;
/// The plasma moves so far in this time that another frame's cannot pass.
const STEP: Duration = Duration::from_millis(100);

/// The RGBA pictures that Bevy has read back. Their rows need no padding at this width.
#[derive(Resource, Default)]
struct Pictures(Vec<Vec<u8>>);

/// The colour that the scene has at a pixel, unless that is on an edge of the ring.
fn expected_colour(x: f32, y: f32, time: f32) -> Option<[f32; 3]> {
    let [x, y] = [x - 0.5 * WIDTH as f32, y - 0.5 * HEIGHT as f32];
    let radius = (x + 0.5).hypot(y + 0.5);
    if RING.iter().any(|edge| (radius - edge).abs() < 1.5) {
        return None;
    }
    if (RING[0]..RING[1]).contains(&radius) {
        return Some([255.0; 3]);
    }
    let [u, v] = [x, y].map(|it| it / HEIGHT as f32);
    let phase =
        (7.0 * u + time).sin() + (6.0 * v + 2.0 * (4.0 * u - time).sin()).sin() + 5.0 * u.hypot(v);
    Some([0.0, 0.9, 2.0].map(|shift| 140.0 + 110.0 * (1.5 * phase + shift).cos()))
}

fn count_wrong_pixels(picture: &[u8], time: f32) -> usize {
    let is_wrong = |&(index, found): &(u32, &[u8])| {
        let expected = expected_colour((index % WIDTH) as f32, (index / WIDTH) as f32, time);
        let mut channels = found.iter().zip(expected.into_iter().flatten());
        channels.any(|(&found, expected)| (f32::from(found) - expected).abs() > 2.5)
    };
    (0..).zip(picture.chunks(4)).filter(is_wrong).count()
}

fn sums_of(picture: &[u8]) -> [u32; 3] {
    [0, 1, 2].map(|channel| {
        picture
            .chunks(4)
            .map(|pixel| u32::from(pixel[channel]))
            .sum()
    })
}

fn save(picture: &[u8], path: &str) -> Result {
    let mut encoder = png::Encoder::new(File::create(path)?, WIDTH, HEIGHT);
    encoder.set_color(png::ColorType::Rgba);
    Ok(encoder.write_header()?.write_image_data(picture)?)
}

fn check(pictures: &[Vec<u8>], readings: &Readings) -> Result {
    if let Some(path) = std::env::args().nth(1) {
        save(&pictures[FRAMES - 1], &path)?;
    }
    let readings = readings.0.lock().expect("no reader panics");
    let times = HashMap::<_, _>::from_iter(readings.try_iter().map(|(time, sums)| (sums, time)));
    for (frame, picture) in pictures.iter().enumerate() {
        let Some(&time) = times.get(&sums_of(picture)) else {
            return Err(format!("no kernel has read the picture of frame {frame}").into());
        };
        let wrong = count_wrong_pixels(picture, time);
        if wrong > 0 {
            return Err(format!("{wrong} pixels of frame {frame} are wrong").into());
        }
    }
    println!("all {FRAMES} frames show what one kernel painted, and the other read");
    Ok(())
}

fn start_reading(mut commands: Commands, mut frame: Local<u32>) {
    *frame += 1;
    if *frame == WARM_UP {
        let keep = |read: On<ReadbackComplete>, mut pictures: ResMut<Pictures>| {
            pictures.0.push(read.data.clone());
        };
        commands.spawn(Readback::texture(PICTURE)).observe(keep);
    }
}

fn check_and_exit(
    pictures: Res<Pictures>,
    readings: Res<Readings>,
    mut exit: MessageWriter<AppExit>,
) {
    // A frame's sums may arrive a little after its picture.
    if pictures.0.len() < FRAMES + 3 {
        return;
    }
    let checked = check(&pictures.0[..FRAMES], &readings);
    let checked = checked.inspect_err(|error| eprintln!("error: {error}"));
    exit.write(checked.map_or(AppExit::error(), |()| AppExit::Success));
}

fn main() -> AppExit {
    let no_window = WindowPlugin {
        primary_window: None,
        exit_condition: ExitCondition::DontExit,
        ..default()
    };
    let renderer = RenderPlugin {
        synchronous_pipeline_compilation: true,
        ..default()
    };
    let plugins = DefaultPlugins
        .set(no_window)
        .set(renderer)
        .disable::<WinitPlugin>();
    let mut app = App::new();
    app.add_plugins((CudaPlugin, plugins, ScheduleRunnerPlugin::default()))
        .insert_resource(TimeUpdateStrategy::ManualDuration(STEP))
        .init_resource::<Pictures>()
        .add_systems(Startup, scene::spawn)
        .add_systems(Update, (start_reading, check_and_exit));
    assert!(app.is_plugin_added::<PipelinedRenderingPlugin>());
    let shares = |cuda: Res<Cuda>| assert!(!cuda.interop.waits_on_host(), "{:?}", cuda.interop);
    app.sub_app_mut(RenderApp).add_systems(Render, shares);
    app.run()
}
