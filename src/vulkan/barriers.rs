//! The barriers that pass objects between a Vulkan queue and CUDA.
//!
//! A semaphore only orders work. For the contents to survive, Vulkan also demands a transfer of
//! ownership between the queue's family and `VK_QUEUE_FAMILY_EXTERNAL`, which stands for CUDA.

use super::VulkanObject;
use super::device::VulkanDevice;
use super::object::ObjectHandle;
use ash::vk::{self, AccessFlags, ImageLayout};

pub(super) const ALL_STAGES: vk::PipelineStageFlags = vk::PipelineStageFlags::ALL_COMMANDS;
const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: vk::REMAINING_MIP_LEVELS,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

/// A change of owner. Outside Vulkan, an image is in the `GENERAL` layout.
#[derive(Clone, Copy)]
pub(crate) enum OwnerChange {
    /// From CUDA to the queue, which wants images in this layout.
    Acquire(ImageLayout),
    /// To CUDA from the queue, which has images in this layout.
    Release(ImageLayout),
    /// To CUDA for the first time, after the new objects have been zeroed.
    Initialise,
    /// To the queue for the first time, which zeroes the new objects and wants images in this
    /// layout.
    InitialiseForQueue(ImageLayout),
}

/// Who has an object on one side of a barrier, and how.
#[derive(Clone, Copy)]
struct Ownership {
    queue_family: u32,
    layout: ImageLayout,
    access: AccessFlags,
}

impl Ownership {
    const CUDA: Self = Self {
        queue_family: vk::QUEUE_FAMILY_EXTERNAL,
        layout: ImageLayout::GENERAL,
        access: AccessFlags::empty(),
    };

    /// A new object, which no queue owns yet.
    const NOBODY: Self = Self {
        queue_family: vk::QUEUE_FAMILY_IGNORED,
        layout: ImageLayout::UNDEFINED,
        access: AccessFlags::empty(),
    };

    /// One side of a barrier that transfers nothing.
    fn within_queue(layout: ImageLayout) -> Self {
        Self::queue(vk::QUEUE_FAMILY_IGNORED, layout)
    }

    fn queue(queue_family: u32, layout: ImageLayout) -> Self {
        Self {
            queue_family,
            layout,
            access: AccessFlags::MEMORY_READ | AccessFlags::MEMORY_WRITE,
        }
    }
}

/// Records a change of owner for each of `objects`.
///
/// # Safety
/// `commands` is being recorded, and the objects are alive until it has run.
pub(crate) unsafe fn record_owner_change(
    vulkan: &VulkanDevice,
    commands: vk::CommandBuffer,
    objects: impl IntoIterator<Item = VulkanObject>,
    change: OwnerChange,
) {
    let device = &vulkan.device;
    let queue = |layout| Ownership::queue(vulkan.queue_family, layout);
    for VulkanObject(object) in objects {
        // SAFETY: the caller's promises are the same.
        let barrier = |from, to| unsafe { record_barrier(device, commands, object, from, to) };
        let zero = || {
            // The first use takes ownership by itself, so this barrier names no queue family.
            barrier(
                Ownership::NOBODY,
                Ownership::within_queue(ImageLayout::GENERAL),
            );
            // SAFETY: as above, and the barrier has set the layout.
            unsafe { record_zeroing(device, commands, object) };
        };
        match change {
            OwnerChange::Acquire(layout) => barrier(Ownership::CUDA, queue(layout)),
            OwnerChange::Release(layout) => barrier(queue(layout), Ownership::CUDA),
            OwnerChange::Initialise => {
                zero();
                barrier(queue(ImageLayout::GENERAL), Ownership::CUDA);
            }
            OwnerChange::InitialiseForQueue(layout) => {
                zero();
                let zeroed = Ownership::within_queue(ImageLayout::GENERAL);
                barrier(zeroed, Ownership::within_queue(layout));
            }
        }
    }
}

/// Records a change of a colour image's layout, after all earlier commands and before all later
/// ones.
///
/// # Safety
/// As for [`record_owner_change`], and the image is in the layout `from` by then.
pub(crate) unsafe fn record_layout_change(
    vulkan: &VulkanDevice,
    commands: vk::CommandBuffer,
    image: vk::Image,
    from: ImageLayout,
    to: ImageLayout,
) {
    let image = ObjectHandle::Image(image, vk::Format::UNDEFINED);
    let [from, to] = [from, to].map(Ownership::within_queue);
    // SAFETY: the caller's promises are the same.
    unsafe { record_barrier(&vulkan.device, commands, image, from, to) };
}

/// Records one barrier for the whole of `object`.
///
/// # Safety
/// As for [`record_owner_change`].
unsafe fn record_barrier(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    object: ObjectHandle,
    from: Ownership,
    to: Ownership,
) {
    let mut buffer_barrier = None;
    let mut image_barrier = None;
    match object {
        ObjectHandle::Buffer(buffer) => {
            buffer_barrier = Some(vk::BufferMemoryBarrier {
                src_access_mask: from.access,
                dst_access_mask: to.access,
                src_queue_family_index: from.queue_family,
                dst_queue_family_index: to.queue_family,
                buffer,
                size: vk::WHOLE_SIZE,
                ..Default::default()
            });
        }
        ObjectHandle::Image(image, _) => {
            image_barrier = Some(vk::ImageMemoryBarrier {
                src_access_mask: from.access,
                dst_access_mask: to.access,
                old_layout: from.layout,
                new_layout: to.layout,
                src_queue_family_index: from.queue_family,
                dst_queue_family_index: to.queue_family,
                image,
                subresource_range: WHOLE_IMAGE,
                ..Default::default()
            });
        }
    }
    // SAFETY: the caller vouches for the command buffer and the object.
    unsafe {
        device.cmd_pipeline_barrier(
            commands,
            ALL_STAGES,
            ALL_STAGES,
            vk::DependencyFlags::empty(),
            &[],
            buffer_barrier.as_slice(),
            image_barrier.as_slice(),
        );
    }
}

/// Records the zeroing of `object`.
///
/// # Safety
/// As for [`record_owner_change`], and an image is in the `GENERAL` layout by then.
unsafe fn record_zeroing(device: &ash::Device, commands: vk::CommandBuffer, object: ObjectHandle) {
    // SAFETY: every shared object allows transfers, and the caller vouches for the rest.
    unsafe {
        match object {
            ObjectHandle::Buffer(buffer) => {
                device.cmd_fill_buffer(commands, buffer, 0, vk::WHOLE_SIZE, 0)
            }
            ObjectHandle::Image(image, _) => device.cmd_clear_color_image(
                commands,
                image,
                ImageLayout::GENERAL,
                &vk::ClearColorValue::default(),
                &[WHOLE_IMAGE],
            ),
        }
    }
}
