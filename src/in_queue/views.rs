//! The Vulkan views and samplers behind the surfaces and textures of one image.

use super::reading::ViewFormat;
use super::renderer::{TargetImage, functions};
use crate::error::{Error, Result};
use crate::sys::{TextureDescBits, refuse_forked_child};
use crate::texture::{ArrayKind, ArrayShape};
use crate::vulkan::{VulkanDevice, failed};
use ash::vk;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The most samplers that all images may have together. Vulkan promises 4,000, and leaves more
/// undefined, so this leaves half of those to the application.
const MAX_SAMPLERS: usize = 2000;

/// Tells one surface or texture of an image from its others.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ViewKey {
    Surface {
        level: usize,
    },
    Texture {
        desc: TextureDescBits,
        levels: usize,
    },
}

/// All that a view is made from.
pub(super) struct ViewRequest {
    pub key: ViewKey,
    pub shape: ArrayShape,
    pub levels: Range<usize>,
    pub format: ViewFormat,
    /// A texture has this, and a surface does not.
    pub sampler: Option<vk::SamplerCreateInfo<'static>>,
}

/// The views that have been made of one image. Its holder drops it only when the device has finished
/// with them.
pub(super) struct Views {
    vulkan: Arc<VulkanDevice>,
    list: Vec<View>,
}

struct View {
    key: ViewKey,
    raw: vk::ImageView,
    /// This is null for a surface.
    sampler: vk::Sampler,
    /// What a kernel takes as its surface or texture object.
    handle: u64,
}

impl Views {
    pub fn new(vulkan: &Arc<VulkanDevice>) -> Self {
        Self {
            vulkan: vulkan.clone(),
            list: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// The handle of a view of `image`, which is made at the first request.
    pub fn handle(&mut self, image: &dyn TargetImage, request: &ViewRequest) -> Result<u64> {
        if let Some(known) = self.list.iter().find(|view| view.key == request.key) {
            return Ok(known.handle);
        }
        let more = usize::from(request.sampler.is_some());
        let handle = if self.vulkan.live_samplers.fetch_add(more, Relaxed) + more > MAX_SAMPLERS {
            Err(Error::invalid(format!(
                "passes have lent {MAX_SAMPLERS} different textures of this connection's images. \
                 Pass a changing setting to the kernel, not to the sampler; or gather many images \
                 in the layers of one"
            )))
        } else {
            // SAFETY: the image is alive meanwhile, and its traits have allowed the request.
            image.with_raw(&mut |raw| unsafe { self.create(raw, request) })
        };
        handle.inspect_err(|_| _ = self.vulkan.live_samplers.fetch_sub(more, Relaxed))
    }

    /// Makes a view, and returns its handle.
    ///
    /// # Safety
    /// `image` is of this device, has the shape and levels, and allows such a view.
    unsafe fn create(&mut self, image: vk::Image, request: &ViewRequest) -> Result<u64> {
        let (usage, descriptor) = match request.sampler {
            Some(_) => (
                vk::ImageUsageFlags::SAMPLED,
                vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
            ),
            None => (
                vk::ImageUsageFlags::STORAGE,
                vk::DescriptorType::STORAGE_IMAGE,
            ),
        };
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(request.format.aspect)
            .base_mip_level(request.levels.start as u32)
            .level_count(request.levels.len() as u32)
            .layer_count(request.shape.layers() as u32);
        // The view's format need not allow the image's other usages.
        let mut only_this_usage = vk::ImageViewUsageCreateInfo::default().usage(usage);
        let info = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(view_type(request))
            .format(request.format.format)
            .components(request.format.components)
            .subresource_range(range)
            .push_next(&mut only_this_usage);
        let device = &self.vulkan.device;
        // SAFETY: the caller vouches for the image, and the sampler has been checked. The view is
        // destroyed here only before anything has used it.
        unsafe {
            let created = device.create_image_view(&info, None);
            let raw = created.map_err(failed("vkCreateImageView"))?;
            let sampler = match &request.sampler {
                Some(info) => device.create_sampler(info, None),
                None => Ok(vk::Sampler::null()),
            };
            let sampler = sampler
                .inspect_err(|_| device.destroy_image_view(raw, None))
                .map_err(failed("vkCreateSampler"))?;
            let info = vk::ImageViewHandleInfoNVX::default()
                .image_view(raw)
                .descriptor_type(descriptor)
                .sampler(sampler);
            let find_handle = functions(&self.vulkan).handles.get_image_view_handle_nvx;
            let handle = find_handle(device.handle(), &info).into();
            self.list.push(View {
                key: request.key,
                raw,
                sampler,
                handle,
            });
            Ok(handle)
        }
    }
}

fn view_type(request: &ViewRequest) -> vk::ImageViewType {
    match (request.shape.kind, request.shape.dimensions) {
        (ArrayKind::Plain, 1) => vk::ImageViewType::TYPE_1D,
        (ArrayKind::Plain, 2) => vk::ImageViewType::TYPE_2D,
        (ArrayKind::Plain, _) => vk::ImageViewType::TYPE_3D,
        (ArrayKind::Cube, _) if request.sampler.is_some() => vk::ImageViewType::CUBE,
        // A surface reaches a cube's faces as layers.
        _ => vk::ImageViewType::TYPE_2D_ARRAY,
    }
}

impl Drop for Views {
    fn drop(&mut self) {
        if refuse_forked_child().is_err() {
            return;
        }
        let device = &self.vulkan.device;
        for view in &self.list {
            let samplers = usize::from(view.sampler != vk::Sampler::null());
            self.vulkan.live_samplers.fetch_sub(samplers, Relaxed);
            // SAFETY: `self` owns both, and the device has finished with them. Destroying a null
            // sampler does nothing.
            unsafe {
                device.destroy_image_view(view.raw, None);
                device.destroy_sampler(view.sampler, None);
            }
        }
    }
}
