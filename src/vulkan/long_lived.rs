//! Vulkan's part in a long-lived object: barriers and semaphores, submitted to the application's
//! queue, and a release that does not wait for it.

use super::barriers::OwnerChange;
use super::commands::{CommandPool, HandOverCommands, VulkanQueue};
use super::own_image::{OwnImage, TwinCopies};
use super::semaphore::ExportedPair;
use super::{ExportedObject, VulkanInterop, VulkanObject};
use crate::driver::Context;
#[cfg(doc)]
use crate::error::Error;
use crate::error::{Result, log_failure};
use crate::format::Texel;
use crate::graphics::{Access, GraphicsResource, Transport, kind};
use crate::shared::{BufferSpec, CudaSync, ImageSpec, ObjectDesc, RendererQueue};
use crate::sys::refuse_forked_child;
use crate::util::lock;
use ash::vk;
use bytemuck::Pod;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

impl VulkanInterop {
    /// Makes a zeroed buffer that both Vulkan and CUDA use, with no copy. It allows what a ring's
    /// [buffer](VulkanObject::buffer) does.
    ///
    /// It is the queue's whenever the resource is not mapped: a map follows all that was submitted
    /// before it, and all that is submitted after an unmap follows CUDA's work. The host waits for
    /// neither. When the resource is dropped, the buffer is destroyed after the work submitted until
    /// then, also without a wait. But CUDA can release an import only after a wait for its whole
    /// context, which a drop pays each time that 256 MiB or 64 imports have collected.
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] if it is empty.
    /// - [`Error::TooLarge`] if it exceeds a limit of the GPU.
    /// - [`Error::Graphics`] if Vulkan cannot export it, or fails. For a lack of memory or of file
    ///   descriptors, see its [`kind`](Error::kind).
    pub fn shared_buffer<T: Pod>(
        &self,
        spec: BufferSpec<T>,
        access: Access,
    ) -> Result<(GraphicsResource<kind::Buffer<T>>, vk::Buffer)> {
        // SAFETY: the spec is of `T`.
        let (resource, object) = unsafe { self.long_lived(spec.desc()?, None, access)? };
        Ok((resource, object.buffer().expect("it is a buffer")))
    }

    /// Like [`shared_buffer`](Self::shared_buffer), for an image. It allows what a ring's
    /// [image](VulkanObject::image) does, and its format is the resource's
    /// [`vulkan_format`](GraphicsResource::vulkan_format).
    ///
    /// It starts in the `GENERAL` layout, and must be in that at each map and launch. An array or a
    /// cube with several mip levels gets all that it can have, so give a view the number that you asked for.
    /// On a device that runs [kernels in its queue](crate::in_queue), it always allows storage. An
    /// sRGB view of it must then name its own usage, in a `VkImageViewUsageCreateInfo`.
    ///
    /// # Errors
    /// As for `shared_buffer`, and [`Error::InvalidArgument`] if the parts of `spec` do not fit
    /// together.
    pub fn shared_image<T: Texel>(
        &self,
        spec: ImageSpec<T>,
        access: Access,
    ) -> Result<(GraphicsResource<kind::Image<T>>, vk::Image)> {
        // SAFETY: the spec is of `T`.
        let (resource, object) =
            unsafe { self.long_lived(ObjectDesc::Image(spec.desc()?), None, access)? };
        Ok((resource, object.image().expect("it is an image")))
    }

    /// Makes an object, and submits its zeroing. It is the twin of `original`, if there is one.
    ///
    /// # Safety
    /// `desc` suits `K`, and describes `original`, for which the application has vouched.
    pub(super) unsafe fn long_lived<K>(
        &self,
        desc: ObjectDesc,
        original: Option<OwnImage>,
        access: Access,
    ) -> Result<(GraphicsResource<K>, VulkanObject)> {
        refuse_forked_child()?;
        self.link.queue.drop_finished();
        let vulkan = &self.queue.vulkan;
        let (exported, in_cuda) = ExportedObject::shared_with(vulkan, self.cuda(), desc)?;
        let handle = exported.object;
        let (transport, label) = match original {
            Some(original) => (Transport::Copied, VulkanLabel::OwnImage(original)),
            None => (
                Transport::Shared,
                VulkanLabel::Shared(handle, exported.address),
            ),
        };
        let mut pool = CommandPool::new(vulkan)?;
        let zeroing = OwnerChange::InitialiseForQueue(vk::ImageLayout::GENERAL);
        // SAFETY: once anything is submitted, the resource retires the object and the pool together.
        // The caller vouches for `K`.
        unsafe {
            let commands = pool.record_hand_overs(&[handle])?;
            let copies = original.map(|original| original.record_copies(&mut pool, &exported));
            let copies = copies.transpose()?;
            let zeroing = pool.record_owner_change([handle], zeroing)?;
            self.queue.submit(None, &[zeroing], None)?;
            let object = LongLivedObject {
                commands,
                copies,
                _pool: pool,
                _exported: exported,
            };
            let sides = (object, in_cuda);
            let resource = self.link.resource(&self.gate, sides, transport, access)?;
            Ok((resource.labelled(label), handle))
        }
    }
}

impl<T> GraphicsResource<kind::Image<T>> {
    /// The format of its Vulkan image, if it is from a [`VulkanInterop`].
    pub fn vulkan_format(&self) -> Option<vk::Format> {
        Some(match self.label()? {
            VulkanLabel::Shared(object, _) => object.format(),
            VulkanLabel::OwnImage(image) => image.format,
        })
    }
}

/// The object of a resource, as the application knows it.
#[derive(Clone, Copy)]
pub(crate) enum VulkanLabel {
    /// A long-lived object, with the address that kernels in the queue know a buffer by.
    Shared(VulkanObject, vk::DeviceAddress),
    OwnImage(OwnImage),
}

/// Vulkan's side of a long-lived object.
pub(crate) struct LongLivedObject {
    commands: HandOverCommands,
    /// The copies to and from an image of the application's, if this is the twin of one.
    copies: Option<TwinCopies>,
    _pool: CommandPool,
    _exported: ExportedObject,
}

/// The application's queue, with what long-lived objects need beside it.
pub(crate) struct LongLivedQueue {
    queue: Arc<VulkanQueue>,
    /// Room for the command buffers of a batch, so that a frame allocates nothing.
    batch: Mutex<Vec<vk::CommandBuffer>>,
    /// What has been dropped, the oldest first, each with the fence that ends its last use.
    retired: Mutex<VecDeque<(vk::Fence, Box<dyn Send>)>>,
}

impl LongLivedQueue {
    pub fn new(queue: &Arc<VulkanQueue>) -> Self {
        Self {
            queue: queue.clone(),
            batch: Mutex::default(),
            retired: Mutex::default(),
        }
    }

    /// Submits the command buffers of a batch together.
    ///
    /// # Safety
    /// As for [`VulkanQueue::submit`].
    unsafe fn submit(
        &self,
        wait: Option<vk::Semaphore>,
        commands: impl Iterator<Item = vk::CommandBuffer>,
        signal: Option<vk::Semaphore>,
    ) -> Result<()> {
        let mut batch = lock(&self.batch);
        batch.clear();
        batch.extend(commands);
        // SAFETY: the caller's promises are the same.
        unsafe { self.queue.submit(wait, &batch, signal) }
    }

    /// Drops what is retired and no longer in use. A lost device uses nothing, so then all of it goes.
    pub fn drop_finished(&self) {
        let device = &self.queue.vulkan.device;
        let mut retired = lock(&self.retired);
        // SAFETY: the list owns its fences, and each is destroyed when its submission has ended.
        unsafe {
            while let Some(&(fence, _)) = retired.front()
                && matches!(
                    device.get_fence_status(fence),
                    Ok(true) | Err(vk::Result::ERROR_DEVICE_LOST)
                )
            {
                device.destroy_fence(fence, None);
                retired.pop_front();
            }
        }
    }
}

impl RendererQueue for LongLivedQueue {
    type Object = LongLivedObject;
    type Semaphores = ExportedPair;

    fn new_semaphores(&self, cuda: &Context) -> Result<Option<(ExportedPair, CudaSync)>> {
        ExportedPair::shared_with(&self.queue.vulkan, cuda)
    }

    fn check_access(&self, object: &LongLivedObject, access: Access) -> Result<()> {
        let copies = object.copies.as_ref();
        copies.map_or(Ok(()), |copies| copies.original.check_access(access))
    }

    unsafe fn release<'a>(
        &self,
        objects: impl Iterator<Item = (&'a LongLivedObject, Access)> + Clone,
        semaphores: Option<&ExportedPair>,
    ) -> Result<()> {
        self.drop_finished();
        let pair = semaphores.expect("a `VulkanInterop` has semaphores");
        let commands = objects.flat_map(|(object, access)| {
            let copies = object.copies.as_ref();
            let needed = copies.filter(|_| access != Access::WriteDiscard);
            let copy = needed.and_then(|copies| copies.to_twin);
            copy.into_iter().chain([object.commands.release])
        });
        // SAFETY: objects and semaphores are retired and not dropped, and the caller vouches for the
        // state of both.
        unsafe { self.submit(None, commands, Some(pair.to_cuda.raw)) }
    }

    unsafe fn acquire<'a>(
        &self,
        objects: impl Iterator<Item = &'a LongLivedObject>,
        semaphores: Option<&ExportedPair>,
    ) -> Result<()> {
        let wait = semaphores.map(|pair| pair.to_renderer.raw);
        // SAFETY: as in `release`.
        unsafe { self.submit(wait, objects.map(|object| object.commands.acquire), None) }
    }

    fn publish<'a>(&self, objects: impl Iterator<Item = &'a LongLivedObject>) -> Result<()> {
        let copies = objects.filter_map(|object| object.copies.as_ref()?.from_twin);
        let mut copies = copies.peekable();
        if copies.peek().is_none() {
            return Ok(());
        }
        // SAFETY: as in `release`, and the application has vouched for its images.
        unsafe { self.submit(None, copies, None) }
    }

    fn retire(&self, garbage: impl Send + 'static) {
        if refuse_forked_child().is_err() {
            return;
        }
        match self.queue.fence() {
            Ok(fence) => lock(&self.retired).push_back((fence, Box::new(garbage))),
            Err(_) => log_failure("wait for a Vulkan queue", self.queue.wait_idle()),
        }
        self.drop_finished();
    }
}

impl Drop for LongLivedQueue {
    fn drop(&mut self) {
        // The application may destroy its device next, so nothing can be left for later.
        if refuse_forked_child().is_ok() && !lock(&self.retired).is_empty() {
            log_failure("wait for a Vulkan queue", self.queue.wait_idle());
            self.drop_finished();
        }
    }
}
