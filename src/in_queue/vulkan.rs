//! Passes on a Vulkan program's queue.

use super::recycled::RecycledCommands;
use super::renderer::{Connection, ImageTraits, Renderer, Target, TargetImage};
use super::run::Run;
use super::{Launcher, Pass, Route};
use crate::driver::Intent;
use crate::error::Result;
use crate::shared::{Link, RendererQueue};
use crate::sys::refuse_forked_child;
use crate::vulkan::{
    LongLivedQueue, VulkanInterop, VulkanLabel, VulkanQueue, record_layout_change,
};
use ash::vk::{self, ImageLayout, ImageUsageFlags};
use std::any::Any;
use std::sync::Arc;

impl VulkanInterop {
    /// Makes a launcher of [kernels in this queue](crate::in_queue), on the `wanted` route if it can.
    ///
    /// [`Route::InQueue`] needs the [`in_queue_extensions`](Self::in_queue_extensions). Without them
    /// a warning is logged, and [`route`](Launcher::route) tells.
    ///
    /// # Errors
    /// [`Error::Driver`](crate::Error::Driver) if CUDA cannot make the other route's stream.
    pub fn launcher(&self, wanted: Route) -> Result<Launcher<vk::CommandBuffer>> {
        let shared = Some((&self.queue.vulkan, &self.link));
        let connection = Connection::new(self.cuda(), &self.gate, shared);
        let renderer = VulkanRenderer {
            queue: self.queue.clone(),
            recycled: None,
            link: self.link.clone(),
        };
        Launcher::new(connection, renderer, wanted)
    }
}

impl Pass<'_, vk::CommandBuffer> {
    /// Adds a command buffer of your own. It sees what the launches before it wrote, and those after
    /// it see what it wrote.
    ///
    /// # Safety
    /// When the pass is submitted, `commands` is valid for `vkQueueSubmit` on the connection's queue.
    /// It ends with each of the pass's images in the layout that the crate expects, and with no
    /// render pass suspended.
    pub unsafe fn append(&mut self, commands: vk::CommandBuffer) {
        self.push_commands(commands);
    }

    /// Like [`submit`](Self::submit), with the semaphores of `batch`, and a fence unless that is null.
    ///
    /// The waits come before the whole pass. The batch's command buffers come after it, and then the
    /// signals and the fence.
    ///
    /// # Errors
    /// As for `submit`. After an error, do not wait for the signals or the fence.
    ///
    /// # Safety
    /// `batch` and `fence` are valid for `vkQueueSubmit` on the connection's queue. The batch's chain
    /// holds at most a `VkTimelineSemaphoreSubmitInfo`. On [`Route::HandOver`], the signal for each
    /// of its waits has been submitted.
    pub unsafe fn submit_with(self, batch: &vk::SubmitInfo<'_>, fence: vk::Fence) -> Result<()> {
        refuse_forked_child()?;
        let (renderer, route) = self.renderer();
        let renderer = (renderer as &dyn Any).downcast_ref::<VulkanRenderer>();
        let queue = renderer.expect("it has Vulkan's commands").queue.clone();
        let mut batch = *batch;
        if route == Route::HandOver && batch.wait_semaphore_count > 0 {
            // This route submits several times. A wait holds up all later submissions too.
            let waits = vk::SubmitInfo {
                command_buffer_count: 0,
                signal_semaphore_count: 0,
                ..batch
            };
            // SAFETY: this is a part of what the caller vouches for.
            unsafe { queue.submit_raw(&[waits], vk::Fence::null())? };
            batch.wait_semaphore_count = 0;
        }
        self.submit_ending_with(|_, commands| {
            for index in 0..batch.command_buffer_count as usize {
                // SAFETY: the caller vouches for the batch, and so for its array.
                commands.push(unsafe { *batch.p_command_buffers.add(index) });
            }
            // SAFETY: the caller vouches for the batch, and that of `append` for the other commands.
            unsafe { queue.submit_raw(&[batch.command_buffers(commands)], fence) }
        })
    }
}

/// Vulkan's part in a launcher.
struct VulkanRenderer {
    queue: Arc<VulkanQueue>,
    /// The command buffers that hold launches. They are made for the first.
    recycled: Option<RecycledCommands>,
    link: Arc<Link<LongLivedQueue>>,
}

impl Renderer<vk::CommandBuffer> for VulkanRenderer {
    fn target(&self, label: &dyn Any) -> Result<Target> {
        let image = match *label.downcast_ref().expect("Vulkan labels its resources") {
            VulkanLabel::Shared(object, address) => match object.image() {
                None => return Ok(Target::Buffer(address)),
                Some(raw) => VulkanImage {
                    raw,
                    layout: ImageLayout::GENERAL,
                    traits: ImageTraits::Shared,
                },
            },
            VulkanLabel::OwnImage(image) => {
                let require = |usage, name| image.usage.contains(usage).then_some(()).ok_or(name);
                VulkanImage {
                    raw: image.raw,
                    layout: image.layout,
                    traits: ImageTraits::Own {
                        for_surfaces: image.storage_format.ok_or("STORAGE"),
                        for_textures: require(ImageUsageFlags::SAMPLED, "SAMPLED")
                            .and(require(ImageUsageFlags::TRANSFER_SRC, "TRANSFER_SRC"))
                            .map(|()| image.format),
                    },
                }
            }
        };
        Ok(Target::Image(Box::new(image)))
    }

    fn begin_submission(&mut self) -> Result<()> {
        // A program may run nothing but passes, and must still get back what it has dropped.
        self.link.queue.drop_finished();
        match &mut self.recycled {
            // SAFETY: all that was recorded has been submitted, or never will be.
            Some(recycled) => unsafe { recycled.turn_over(&self.queue) },
            None => Ok(()),
        }
    }

    fn record(&mut self, run: &Run<'_>, commands: &mut Vec<vk::CommandBuffer>) -> Result<()> {
        let vulkan = &self.queue.vulkan;
        let recycled = match &mut self.recycled {
            Some(recycled) => recycled,
            empty => empty.insert(RecycledCommands::new(vulkan)?),
        };
        let images = run.images::<VulkanImage>();
        let to_change = images.filter(|&(image, intent)| image.needs_another_layout(intent));
        // SAFETY: the pass submits the command buffer before it ends, or never. The application has
        // vouched for each image and its layout, which is changed where a kernel cannot use it.
        commands.push(recycled.record(|raw| unsafe {
            for (image, _) in to_change.clone() {
                record_layout_change(vulkan, raw, image.raw, image.layout, ImageLayout::GENERAL);
            }
            run.record(vulkan, raw);
            for (image, _) in to_change {
                record_layout_change(vulkan, raw, image.raw, ImageLayout::GENERAL, image.layout);
            }
        })?);
        Ok(())
    }

    fn submit(&mut self, commands: &mut Vec<vk::CommandBuffer>) -> Result<()> {
        // SAFETY: each is the crate's own, or the caller of `append` has vouched for it.
        let submitted = unsafe { self.queue.submit(None, commands, None) };
        commands.clear();
        submitted
    }
}

impl Drop for VulkanRenderer {
    fn drop(&mut self) {
        if let Some(recycled) = self.recycled.take() {
            self.link.queue.retire(recycled);
        }
    }
}

/// A long-lived image, or one of the application's.
struct VulkanImage {
    raw: vk::Image,
    /// The layout that it has outside a run of launches.
    layout: ImageLayout,
    traits: ImageTraits,
}

impl VulkanImage {
    fn needs_another_layout(&self, intent: Intent) -> bool {
        match self.layout {
            ImageLayout::GENERAL => false,
            ImageLayout::SHADER_READ_ONLY_OPTIMAL => intent == Intent::Write,
            _ => true,
        }
    }
}

impl TargetImage for VulkanImage {
    fn traits(&self) -> ImageTraits {
        self.traits
    }

    fn with_raw(&self, body: &mut dyn FnMut(vk::Image) -> Result<u64>) -> Result<u64> {
        body(self.raw)
    }
}
