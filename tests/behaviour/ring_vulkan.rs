//! The Vulkan side of the ring tests.

use crate::harness::prelude::*;
use crate::ring_renderer::*;
use ash::vk;
use support::vulkan::{Vulkan, whole_image};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

fn first_words(len: usize) -> [vk::BufferCopy; 1] {
    [vk::BufferCopy::default().size(4 * len as u64)]
}

impl Renderer for Vulkan {
    type Object = VulkanObject;

    interop_methods!();

    fn read_words(&self, buffer: &VulkanObject, len: usize) -> Fallible<Vec<u32>> {
        let (from, host) = (
            buffer.buffer().ok_or("not a buffer")?,
            self.host_buffer(4 * len)?,
        );
        // SAFETY: both buffers hold `len` words, and outlive the run.
        self.run(|commands| unsafe {
            self.device
                .cmd_copy_buffer(commands, from, host.handle(), &first_words(len))
        })?;
        Ok(host.read())
    }

    fn write_words(&self, buffer: &VulkanObject, words: &[u32]) -> Fallible {
        let (to, mut host) = (
            buffer.buffer().ok_or("not a buffer")?,
            self.host_buffer(size_of_val(words))?,
        );
        host.write(words);
        // SAFETY: both buffers hold the words, and outlive the run.
        self.run(|commands| unsafe {
            self.device
                .cmd_copy_buffer(commands, host.handle(), to, &first_words(words.len()))
        })
    }

    fn read_image(&self, image: &VulkanObject, shape: Shape) -> Fallible<Vec<u8>> {
        let (from, host) = (
            image.image().ok_or("not an image")?,
            self.host_buffer(shape.bytes)?,
        );
        // SAFETY: both have the shape's size and outlive the run, and a frame's images are in this
        // layout.
        self.run(|commands| unsafe {
            self.device.cmd_copy_image_to_buffer(
                commands,
                from,
                GENERAL,
                host.handle(),
                &[whole_image(shape.size)],
            );
        })?;
        Ok(host.read())
    }

    fn write_image(&self, image: &VulkanObject, shape: Shape, bytes: &[u8]) -> Fallible {
        let (to, mut host) = (
            image.image().ok_or("not an image")?,
            self.host_buffer(shape.bytes)?,
        );
        host.write(bytes);
        // SAFETY: both have the shape's size and outlive the run, and a frame's images are in this
        // layout.
        self.run(|commands| unsafe {
            self.device.cmd_copy_buffer_to_image(
                commands,
                host.handle(),
                to,
                GENERAL,
                &[whole_image(shape.size)],
            );
        })
    }

    /// The time goes on writing a gigabyte to the host's memory.
    fn slow_copy<'a>(
        &'a self,
        from: &VulkanObject,
        to: &VulkanObject,
    ) -> Fallible<Box<dyn FnOnce() + 'a>> {
        let (from, to) = from.buffer().zip(to.buffer()).ok_or("not buffers")?;
        let (device, ballast, stage) = (
            &self.device,
            self.host_buffer(32 << 20)?,
            vk::PipelineStageFlags::ALL_COMMANDS,
        );
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.queue_family);
        // SAFETY: the command buffer is new, and the ranges lie within buffers that outlive its
        // run.
        let pool = unsafe {
            let pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info)?;
            device.begin_command_buffer(commands[0], &Default::default())?;
            for value in 0..32 {
                device.cmd_fill_buffer(commands[0], ballast.handle(), 0, vk::WHOLE_SIZE, value);
                device.cmd_pipeline_barrier(
                    commands[0],
                    stage,
                    stage,
                    Default::default(),
                    &[barrier],
                    &[],
                    &[],
                );
            }
            device.cmd_copy_buffer(commands[0], from, to, &first_words(1));
            device.end_command_buffer(commands[0])?;
            let submit = vk::SubmitInfo::default().command_buffers(&commands);
            device.queue_submit(self.queue, &[submit], vk::Fence::null())?;
            pool
        };
        // SAFETY: the wait ends the work that uses the pool and the ballast.
        Ok(Box::new(move || unsafe {
            device.queue_wait_idle(self.queue).unwrap();
            device.destroy_command_pool(pool, None);
            drop(ballast);
        }))
    }
}
