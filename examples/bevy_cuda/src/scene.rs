//! What Bevy draws: the kernel's image on a material, behind a ring of Bevy's own.

use bevy::camera::RenderTarget;
use bevy::prelude::*;

use crate::plugin::{CANVAS, HEIGHT, PICTURE, WIDTH};

/// The ring's inner and outer radius, in pixels.
pub const RING: [f32; 2] = [150.0, 170.0];

/// Spawns the scene, and the camera whose picture a kernel reads.
pub fn spawn(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<ColorMaterial>>,
) {
    commands.spawn((
        Mesh2d(meshes.add(Rectangle::new(WIDTH as f32, HEIGHT as f32))),
        MeshMaterial2d(materials.add(CANVAS)),
    ));
    commands.spawn((
        Mesh2d(meshes.add(Annulus::new(RING[0], RING[1]).mesh().resolution(128))),
        MeshMaterial2d(materials.add(Color::WHITE)),
        Transform::from_xyz(0.0, 0.0, 1.0),
    ));
    commands.spawn((Camera2d, RenderTarget::Image(PICTURE.into())));
}
