//! Passes of launches on wgpu's queue.
//!
//! wgpu allows no raw commands beside its own, and does not see what they do. So each run of launches
//! gets an encoder of its own. If it uses textures, another comes before it, in which wgpu brings
//! them to a known layout.

use super::format::own_vulkan_format;
use super::gpu::{Gpu, device_lost};
use super::initialiser::Initialiser;
use super::object::RESTING_STATE;
use super::ordinary::name_of_texture;
use super::{WgpuInterop, WgpuObject, forget_discards, wgpu};
use crate::driver::Intent;
use crate::error::{Error, Result};
use crate::in_queue::{
    Connection, ImageTraits, Launcher, Pass, Renderer, Route, Run, Target, TargetImage,
};
use crate::vulkan::VulkanDevice;
use ash::vk;
use std::any::Any;
use std::sync::Arc;
use wgpu::hal::api::Vulkan;
use wgpu::{CommandBuffer, TextureUsages};

impl WgpuInterop {
    /// Makes a launcher of [kernels in wgpu's queue](crate::in_queue), on the `wanted` route if it can.
    ///
    /// [`Route::InQueue`] needs a device from [`request_device`](Self::request_device), or one that was
    /// opened with [`enable_extensions`](Self::enable_extensions). Otherwise a warning is logged, and
    /// [`route`](Launcher::route) tells.
    ///
    /// ```no_run
    #[doc = concat!("# use cuda_interop::", this_module!(), "::{WgpuInterop, wgpu};")]
    /// # use cuda_interop::{Access, ImageSpec, LaunchConfig, in_queue::Route};
    /// # fn run(interop: &WgpuInterop, ptx: &str, draw: fn(&wgpu::Texture) -> wgpu::CommandBuffer) -> cuda_interop::Result<()> {
    /// let mut launcher = interop.launcher(Route::InQueue)?;
    /// let paint = launcher.load_ptx(ptx)?.function("paint")?;
    /// let spec = ImageSpec::<[u8; 4]>::new([640, 480]);
    /// let (mut image, texture) = interop.shared_texture(spec, Access::WriteDiscard)?;
    ///
    /// let mut pass = launcher.begin();
    /// let mut image = pass.add(&mut image)?;
    /// // SAFETY: `paint` takes a surface of this size, and stays within it.
    /// unsafe { pass.launch(&paint, LaunchConfig::for_size([640, 480]), (image.surface()?,))? };
    /// pass.append(draw(&texture));
    /// pass.submit()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::Driver`] if CUDA cannot make the other route's stream.
    pub fn launcher(&self, wanted: Route) -> Result<Launcher<CommandBuffer>> {
        let shared = self.link.as_ref().map(|link| (&link.queue.vulkan, link));
        let connection = Connection::new(self.cuda(), &self.gate, shared);
        let renderer = WgpuRenderer {
            vulkan: connection.device.as_ref().map(|it| it.vulkan.clone()),
            gpu: self.gpu.clone(),
        };
        Launcher::new(connection, renderer, wanted)
    }
}

impl Pass<'_, CommandBuffer> {
    /// Adds a command buffer of your own. It sees what the launches before it wrote, and those after
    /// it see what it wrote.
    ///
    /// The queue's `write_buffer` and `write_texture` take effect before the whole pass.
    pub fn append(&mut self, commands: CommandBuffer) {
        self.push_commands(commands);
    }
}

/// The object of a resource, as the application knows it.
pub(super) enum WgpuLabel {
    /// One that the crate has made, with the address that kernels in the queue know a buffer by.
    Shared(WgpuObject, vk::DeviceAddress),
    Own(WgpuObject),
}

/// wgpu's part in a launcher.
struct WgpuRenderer {
    /// The device below wgpu's, if it runs kernels in its queue.
    vulkan: Option<Arc<VulkanDevice>>,
    gpu: Gpu,
}

impl WgpuRenderer {
    fn own_texture(&self, texture: &wgpu::Texture) -> Result<WgpuTexture> {
        let format = own_vulkan_format(texture.format());
        let require = |usage, name| {
            texture
                .usage()
                .contains(usage)
                .then_some(format)
                .ok_or(name)
        };
        let mut initialiser = None;
        if self.vulkan.is_some() {
            initialiser = Initialiser::new(&self.gpu, texture)?;
        }
        // For a texture that cannot be discarded, once is enough.
        if let Some(once) = initialiser.take_if(|_| !is_rendered_to(texture)) {
            let commands = self.gpu.encode(|encoder| {
                once.record(encoder);
                Ok(())
            })?;
            self.gpu.submit_copies([commands])?;
        }
        Ok(WgpuTexture {
            texture: texture.clone(),
            initialiser,
            traits: ImageTraits::Own {
                for_surfaces: require(TextureUsages::STORAGE_BINDING, "STORAGE_BINDING"),
                for_textures: require(TextureUsages::TEXTURE_BINDING, "TEXTURE_BINDING")
                    .and(require(TextureUsages::COPY_SRC, "COPY_SRC")),
            },
        })
    }

    /// Has wgpu record what makes the textures of `run` fit for it.
    ///
    /// That also makes wgpu keep them alive, and refuse the whole submission if one is destroyed.
    fn prepare_textures(&self, run: &Run<'_>) -> Result<CommandBuffer> {
        self.gpu.encode(|encoder| {
            for (image, intent) in run.images::<WgpuTexture>() {
                if let Some(initialiser) = &image.initialiser {
                    initialiser.record(encoder);
                }
                if let (ImageTraits::Shared, Intent::Write) = (image.traits, intent) {
                    // SAFETY: a shared texture was zeroed when it was made.
                    unsafe { forget_discards(&image.texture) };
                }
            }
            let images = run.images::<WgpuTexture>();
            let transitions = images.map(|(image, intent)| wgpu::TextureTransition {
                texture: &image.texture,
                selector: None,
                state: state_for(intent),
            });
            encoder.transition_resources(std::iter::empty(), transitions);
            Ok(())
        })
    }
}

/// Whether a render pass can have it as its target, and so discard its contents.
fn is_rendered_to(texture: &wgpu::Texture) -> bool {
    texture.usage().contains(TextureUsages::RENDER_ATTACHMENT)
}

/// The state whose layout suits a kernel: `GENERAL` for writing, and else the one for sampling.
fn state_for(intent: Intent) -> wgpu::TextureUses {
    match intent {
        Intent::Read => RESTING_STATE,
        Intent::Write => wgpu::TextureUses::STORAGE_READ_WRITE,
    }
}

impl Renderer<CommandBuffer> for WgpuRenderer {
    fn target(&self, label: &dyn Any) -> Result<Target> {
        let image = match label.downcast_ref().expect("wgpu labels its resources") {
            WgpuLabel::Shared(object, address) => match object.texture() {
                None => return Ok(Target::Buffer(*address)),
                Some(texture) => WgpuTexture {
                    texture: texture.clone(),
                    initialiser: None,
                    traits: ImageTraits::Shared,
                },
            },
            WgpuLabel::Own(object) => self.own_texture(object.texture().ok_or_else(|| {
                Error::unsupported(
                    "wgpu gives its own buffers no address, so a pass cannot use a registered one. \
                     Make it with `shared_buffer`, or copy it to such a buffer",
                )
            })?)?,
        };
        Ok(Target::Image(Box::new(image)))
    }

    fn record(&mut self, run: &Run<'_>, commands: &mut Vec<CommandBuffer>) -> Result<()> {
        // wgpu learns of a `StoreOp::Discard` only when that is submitted, and must know of it before
        // it records the preparation. Otherwise it would go on to clear what the kernels write.
        let may_be_discarded = |(image, intent): (&WgpuTexture, Intent)| {
            intent == Intent::Write && is_rendered_to(&image.texture)
        };
        if !commands.is_empty() && run.images().any(may_be_discarded) {
            self.submit(commands)?;
        }
        if run.images::<WgpuTexture>().next().is_some() {
            commands.push(self.prepare_textures(run)?);
        }
        let vulkan = self.vulkan.as_ref().expect("the device has this route");
        commands.push(self.gpu.encode(|encoder| {
            // SAFETY: the command buffer is being recorded. The pass submits it before it ends, or
            // never, and together with the one that sets the layouts.
            let recorded = unsafe {
                encoder.as_hal_mut::<Vulkan, _, _>(|hal| {
                    hal.map(|hal| run.record(vulkan, hal.raw_handle()))
                })
            };
            recorded.ok_or_else(|| device_lost("recording a launch"))
        })?);
        Ok(())
    }

    fn submit(&mut self, commands: &mut Vec<CommandBuffer>) -> Result<()> {
        self.gpu.submit_copies(commands.drain(..))
    }
}

/// A shared texture, or one of the application's.
struct WgpuTexture {
    texture: wgpu::Texture,
    /// What makes wgpu zero the texture before a launch, and not after it. It is kept only for a render
    /// target of the application's, which a discard can make wgpu count as unwritten again.
    initialiser: Option<Initialiser>,
    traits: ImageTraits,
}

impl TargetImage for WgpuTexture {
    fn traits(&self) -> ImageTraits {
        self.traits
    }

    fn is_same_as(&self, other: &dyn TargetImage) -> bool {
        let other = (other as &dyn Any).downcast_ref::<Self>();
        other.is_some_and(|other| other.texture == self.texture)
    }

    fn with_raw(&self, body: &mut dyn FnMut(vk::Image) -> Result<u64>) -> Result<u64> {
        // SAFETY: the handle is not destroyed, and the guard keeps wgpu from destroying it meanwhile.
        match unsafe { self.texture.as_hal::<Vulkan>() } {
            // SAFETY: as above.
            Some(hal) => body(unsafe { hal.raw_handle() }),
            None => Err(Error::invalid(format!(
                "{} has been destroyed. Make another, and a resource for it",
                name_of_texture(&self.texture)
            ))),
        }
    }
}
