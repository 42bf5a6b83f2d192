//! A plugin with which one CUDA kernel paints an image before each frame, and another reads a
//! camera's picture after it. Its systems run in the render world, a frame behind the main one.

use std::sync::{Mutex, mpsc};

use bevy::asset::uuid_handle;
use bevy::prelude::*;
use bevy::render::render_asset::RenderAssets;
use bevy::render::render_resource::{TextureFormat, TextureUsages};
use bevy::render::renderer::raw_vulkan_init::RawVulkanInitSettings;
use bevy::render::renderer::{RenderDevice, RenderGraph, RenderGraphSystems, RenderQueue};
use bevy::render::texture::GpuImage;
use bevy::render::{Render, RenderApp, RenderStartup, RenderSystems};
use cuda_interop::wgpu_30::{WgpuInterop, WgpuOptions};
use cuda_interop::{
    Access, DeviceBuffer, Encoding, Function, GraphicsResource, ImageSpec, LaunchConfig,
    PinnedBuffer, Sampler, Staging, Stream, kind,
};

/// The image that a kernel paints. Give it to a material.
pub const CANVAS: Handle<Image> = uuid_handle!("6f1c2d0e-8b57-4a43-9c1e-52d7a0b3e911");
/// The image that a kernel reads. Make it a camera's target.
pub const PICTURE: Handle<Image> = uuid_handle!("b84e9a72-31c6-4f08-a5d3-7e60c94f1d25");
pub const WIDTH: u32 = 960;
pub const HEIGHT: u32 = 540;
const SIZE: [usize; 2] = [WIDTH as usize, HEIGHT as usize];

/// For each frame, its time in seconds, and the sums of red, green and blue in its [`PICTURE`].
#[derive(Resource)]
pub struct Readings(pub Mutex<mpsc::Receiver<(f32, [u32; 3])>>);

/// Add it before `DefaultPlugins`, which open the device.
pub struct CudaPlugin;

impl Plugin for CudaPlugin {
    fn build(&self, app: &mut App) {
        let mut settings = app
            .world_mut()
            .get_resource_or_init::<RawVulkanInitSettings>();
        // SAFETY: the callback removes nothing, and adds only what the adapter supports.
        unsafe {
            settings.add_create_device_callback(|arguments, adapter, _| {
                WgpuInterop::enable_extensions(arguments, adapter)
            });
        }
    }

    fn finish(&self, app: &mut App) {
        let mut picture =
            Image::new_target_texture(WIDTH, HEIGHT, TextureFormat::Rgba8UnormSrgb, None);
        picture.texture_descriptor.usage |= TextureUsages::COPY_SRC;
        let mut images = app.world_mut().resource_mut::<Assets<Image>>();
        images
            .insert(&PICTURE, picture)
            .expect("a UUID is always valid");

        let (sender, receiver) = mpsc::channel();
        app.insert_resource(Readings(Mutex::new(receiver)));
        app.sub_app_mut(RenderApp)
            .insert_resource(Outbox(sender))
            .add_systems(RenderStartup, connect)
            .add_systems(Render, share_canvas.in_set(RenderSystems::PrepareAssets))
            .add_systems(RenderGraph, paint.in_set(RenderGraphSystems::Begin))
            .add_systems(RenderGraph, read.in_set(RenderGraphSystems::Finish));
    }
}

#[derive(Resource)]
struct Outbox(mpsc::Sender<(f32, [u32; 3])>);

#[derive(Resource)]
pub struct Cuda {
    canvas: GraphicsResource<kind::Image<[u8; 4]>>,
    canvas_image: GpuImage,
    /// It is registered once Bevy has made its texture.
    picture: Option<GraphicsResource<kind::Image<[u8; 4]>>>,
    sums: DeviceBuffer<u32>,
    sums_on_host: PinnedBuffer<u32>,
    /// The time of the frame whose sums are on their way to the host.
    time_of_sums: Option<f32>,
    paint: Function,
    add_up: Function,
    stream: Stream,
    pub interop: WgpuInterop,
}

/// Connects Bevy's device to CUDA, and makes the canvas.
fn connect(mut commands: Commands, device: Res<RenderDevice>, queue: Res<RenderQueue>) -> Result {
    let options = WgpuOptions::new().with_staging(Staging::Fallback);
    // SAFETY: the queue is the device's. The canvas is mapped only in `RenderGraphSystems::Begin`, and
    // the draws that use it are submitted after that.
    let interop = unsafe { WgpuInterop::with_options(device.wgpu_device(), &queue, options)? };
    let spec = ImageSpec::new(SIZE).with_encoding(Encoding::Srgb);
    let (canvas, texture) = interop.shared_texture(spec, Access::WriteDiscard)?;
    let like_it = Image::new_target_texture(WIDTH, HEIGHT, texture.format(), None);
    let canvas_image = GpuImage {
        texture_view: texture.create_view(&default()).into(),
        texture: texture.into(),
        sampler: device.create_sampler(&default()),
        texture_descriptor: like_it.texture_descriptor,
        texture_view_descriptor: None,
        had_data: false,
    };

    let module = interop.cuda().load_ptx(include_str!("kernels.ptx"))?;
    let stream = interop.cuda().new_stream()?;
    commands.insert_resource(Cuda {
        canvas,
        canvas_image,
        picture: None,
        sums: DeviceBuffer::zeroed(&stream, 3)?,
        sums_on_host: PinnedBuffer::zeroed(&stream, 3)?,
        time_of_sums: None,
        paint: module.function("paint")?,
        add_up: module.function("add_up")?,
        stream,
        interop,
    });
    Ok(())
}

/// Puts the shared texture behind [`CANVAS`]. Bevy empties its list of images in `RenderStartup`.
fn share_canvas(cuda: Res<Cuda>, mut images: ResMut<RenderAssets<GpuImage>>) {
    if images.get(&CANVAS).is_none() {
        images.insert(&CANVAS, cuda.canvas_image.clone());
    }
}

fn paint(cuda: ResMut<Cuda>, time: Res<Time>) -> Result {
    let cuda = cuda.into_inner();
    let mut mapped = cuda.canvas.map(&cuda.stream)?;
    let arguments = (mapped.surface()?, WIDTH, HEIGHT, time.elapsed_secs());
    // SAFETY: the kernel takes (cudaSurfaceObject_t, unsigned, unsigned, float), and the size is the
    // texture's.
    unsafe {
        cuda.paint
            .launch(&cuda.stream, LaunchConfig::for_size(SIZE), arguments)?
    };
    // The frame's draws run after the kernel. The host does not wait for either.
    Ok(mapped.unmap()?)
}

fn read(
    cuda: ResMut<Cuda>,
    time: Res<Time>,
    images: Res<RenderAssets<GpuImage>>,
    outbox: Res<Outbox>,
) -> Result {
    let cuda = cuda.into_inner();
    // The sums are taken a frame late, so that the host need not wait for this frame's.
    if let Some(time) = cuda.time_of_sums.take() {
        // The send fails only while the app is closing.
        _ = outbox
            .0
            .send((time, cuda.sums_on_host.as_slice()?.try_into()?));
    }
    let picture = match (&mut cuda.picture, images.get(&PICTURE)) {
        (Some(picture), _) => picture,
        (empty, Some(image)) => empty.insert(
            cuda.interop
                .register_texture(&image.texture, Access::ReadOnly)?,
        ),
        (None, None) => return Ok(()),
    };
    cuda.sums.fill(&cuda.stream, 0)?;
    let mapped = picture.map(&cuda.stream)?;
    let arguments = (
        mapped.texture(&Sampler::new())?,
        WIDTH,
        HEIGHT,
        &mut cuda.sums,
    );
    // SAFETY: the kernel takes (cudaTextureObject_t, unsigned, unsigned, unsigned*), and writes three
    // sums.
    unsafe {
        cuda.add_up
            .launch(&cuda.stream, LaunchConfig::for_len(SIZE[0]), arguments)?
    };
    mapped.unmap()?;
    cuda.sums.copy_to(&cuda.stream, &mut cuda.sums_on_host)?;
    cuda.time_of_sums = Some(time.elapsed_secs());
    Ok(())
}
