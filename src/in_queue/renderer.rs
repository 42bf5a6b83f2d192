//! What Vulkan and wgpu each supply, so that the rest need not tell them apart.

use super::run::Run;
use crate::driver::Context;
use crate::error::Result;
use crate::graphics::Gate;
use crate::shared::{Link, RendererQueue};
use crate::vulkan::{KernelFunctions, VulkanDevice};
use ash::vk;
use std::any::Any;
use std::sync::Arc;

/// A graphics API's part in one launcher. `C` is its command buffer.
pub(crate) trait Renderer<C>: Any + Send + Sync {
    /// Describes the object of one of its resources, from the label that it gave that.
    fn target(&self, label: &dyn Any) -> Result<Target>;

    /// Announces a pass's submission. All that was recorded before has been submitted, or never
    /// will be.
    fn begin_submission(&mut self) -> Result<()> {
        Ok(())
    }

    /// Appends the command buffers that run `run` in the queue.
    fn record(&mut self, run: &Run<'_>, commands: &mut Vec<C>) -> Result<()>;

    /// Submits `commands`, and empties the list.
    fn submit(&mut self, commands: &mut Vec<C>) -> Result<()>;
}

/// The renderer's side of a resource.
pub(crate) enum Target {
    /// A buffer, with its address in the queue if the device runs kernels there.
    Buffer(vk::DeviceAddress),
    Image(Box<dyn TargetImage>),
}

/// The renderer's side of an image.
pub(crate) trait TargetImage: Any + Send + Sync {
    fn traits(&self) -> ImageTraits;

    /// Whether `other`, which is of the same renderer, is the same image through a second resource.
    fn is_same_as(&self, _other: &dyn TargetImage) -> bool {
        false
    }

    /// Runs `body` with the Vulkan image, which stays alive meanwhile. It is called only if the
    /// device runs kernels in its queue.
    fn with_raw(&self, body: &mut dyn FnMut(vk::Image) -> Result<u64>) -> Result<u64>;
}

/// What decides the views that an image can have.
#[derive(Clone, Copy)]
pub(crate) enum ImageTraits {
    /// The crate has made it, and it allows any view.
    Shared,
    /// The application has made it. Each field holds the format of such a view, or else the API's name
    /// for the usage that the image lacks.
    Own {
        for_surfaces: Result<vk::Format, &'static str>,
        /// On [`Route::HandOver`](super::Route::HandOver) a texture reads a copy, so it needs the
        /// usage for that too.
        for_textures: Result<vk::Format, &'static str>,
    },
}

/// What launchers, modules and resources need of their connection.
#[derive(Clone)]
pub(crate) struct Connection {
    pub cuda: Context,
    /// It tells the connection's resources from those of another.
    pub gate: Arc<Gate>,
    /// The device, if it runs kernels in its queue.
    pub device: Option<KernelDevice>,
}

/// A Vulkan device that runs kernels in its queue.
#[derive(Clone)]
pub(crate) struct KernelDevice {
    pub vulkan: Arc<VulkanDevice>,
    /// Drops a value after the work that has been submitted so far.
    retire: Arc<dyn Fn(Box<dyn Send>) + Send + Sync>,
}

impl Connection {
    /// Describes a connection. `shared` is its device and queue, unless it is staged.
    pub fn new<Q: RendererQueue>(
        cuda: &Context,
        gate: &Arc<Gate>,
        shared: Option<(&Arc<VulkanDevice>, &Arc<Link<Q>>)>,
    ) -> Self {
        let shared = shared.filter(|(vulkan, _)| vulkan.kernels.is_some());
        let device = shared.map(|(vulkan, link)| {
            let link = link.clone();
            KernelDevice {
                vulkan: vulkan.clone(),
                retire: Arc::new(move |garbage| link.queue.retire(garbage)),
            }
        });
        Self {
            cuda: cuda.clone(),
            gate: gate.clone(),
            device,
        }
    }
}

impl KernelDevice {
    /// Drops `garbage` after the work that has been submitted so far, without waiting for that.
    pub fn retire(&self, garbage: impl Send + 'static) {
        (self.retire)(Box::new(garbage));
    }
}

/// The functions of a device that is known to run kernels in its queue.
pub(super) fn functions(vulkan: &VulkanDevice) -> &KernelFunctions {
    let functions = vulkan.kernels.as_ref();
    functions.expect("this route is taken only by a device that has them")
}
