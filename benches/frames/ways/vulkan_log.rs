//! The Vulkan half of a frame: draws the points that `Probe` would, and logs what the shader read.

use std::io::Cursor;

use ash::vk;

use super::{Case, Fallible};
use crate::probe::{self, LOGGED_FRAMES, POINTS};
use support::vulkan::{Image, Vulkan, whole_image};

const FORMAT: vk::Format = vk::Format::R32_UINT;
const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;
const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// The push constants of `log.vert`: the first pixel, the log's size, and the last element's index.
type Place = [i32; 5];

/// An image with a row for each frame, and what it takes to draw in it.
pub struct VulkanLog {
    elements: [i32; POINTS],
    size: vk::Extent2D,
    image: Image,
    view: vk::ImageView,
    render_pass: vk::RenderPass,
    framebuffer: vk::Framebuffer,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    pool: vk::CommandPool,
    /// A command buffer for each frame of the log.
    commands: Vec<vk::CommandBuffer>,
    /// The last submission before each `finish` signals this.
    pub fence: vk::Fence,
    pub vulkan: Vulkan,
}

impl VulkanLog {
    pub fn new(vulkan: Vulkan, case: Case) -> Fallible<Self> {
        let device = &vulkan.device;
        let size = vk::Extent2D {
            width: (case.objects * POINTS) as u32,
            height: LOGGED_FRAMES as u32,
        };
        let copies = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(FORMAT)
            .extent(size.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT | copies);
        let image = vulkan.image(&info, LAYOUT)?;
        // SAFETY: each object is made on this device, from those before it.
        let log = unsafe {
            let info = vk::ImageViewCreateInfo::default()
                .image(image.handle)
                .view_type(vk::ImageViewType::TYPE_2D)
                .format(FORMAT)
                .subresource_range(WHOLE_IMAGE);
            let views = [device.create_image_view(&info, None)?];
            let render_pass = new_render_pass(device)?;
            let info = vk::FramebufferCreateInfo::default()
                .render_pass(render_pass)
                .attachments(&views)
                .width(size.width)
                .height(size.height)
                .layers(1);
            let framebuffer = device.create_framebuffer(&info, None)?;
            let constants = [vk::PushConstantRange::default()
                .stage_flags(vk::ShaderStageFlags::VERTEX)
                .size(size_of::<Place>() as u32)];
            let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&constants);
            let layout = device.create_pipeline_layout(&info, None)?;
            let info = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
                .queue_family_index(vulkan.queue_family);
            let pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(size.height);
            Self {
                elements: probe::elements(case),
                size,
                image,
                view: views[0],
                render_pass,
                framebuffer,
                layout,
                pipeline: new_pipeline(device, render_pass, layout, size)?,
                pool,
                commands: device.allocate_command_buffers(&info)?,
                fence: device.create_fence(&Default::default(), None)?,
                vulkan,
            }
        };
        log.clear()?;
        Ok(log)
    }

    /// Records the draws of one frame anew, as a renderer would.
    ///
    /// # Safety
    /// `buffers` have the case's length. The frame's last submission has ended.
    pub unsafe fn record(
        &self,
        frame: usize,
        buffers: &[vk::Buffer],
    ) -> Fallible<vk::CommandBuffer> {
        let device = &self.vulkan.device;
        let commands = self.commands[frame];
        let once = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        let row = vk::Rect2D {
            offset: vk::Offset2D::default().y(frame as i32),
            extent: self.size.height(1),
        };
        let render_pass = vk::RenderPassBeginInfo::default()
            .render_pass(self.render_pass)
            .framebuffer(self.framebuffer)
            .render_area(row);
        let [width, height] = [self.size.width, self.size.height].map(|it| it as i32);
        let [.., last] = self.elements;
        // SAFETY: each point lies in the frame's row, and the caller vouches for the rest.
        unsafe {
            device.begin_command_buffer(commands, &once)?;
            device.cmd_begin_render_pass(commands, &render_pass, vk::SubpassContents::INLINE);
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, self.pipeline);
            for (index, &buffer) in buffers.iter().enumerate() {
                let place: Place = [(index * POINTS) as i32, frame as i32, width, height, last];
                let (stage, bytes) = (vk::ShaderStageFlags::VERTEX, bytemuck::bytes_of(&place));
                device.cmd_push_constants(commands, self.layout, stage, 0, bytes);
                device.cmd_bind_vertex_buffers(commands, 0, &[buffer], &[0]);
                for element in self.elements {
                    device.cmd_draw(commands, 1, 1, element as u32, 0);
                }
            }
            device.cmd_end_render_pass(commands);
            device.end_command_buffer(commands)?;
        }
        Ok(commands)
    }

    /// Waits for the draws, and so for the kernels that they read. It polls, since a sleeping thread's
    /// time to wake up is no part of the frame.
    pub fn finish(&self) -> Fallible {
        let device = &self.vulkan.device;
        // SAFETY: the fence is this device's, and is reset only once it has been signalled.
        unsafe {
            while !device.get_fence_status(self.fence)? {
                std::hint::spin_loop();
            }
            Ok(device.reset_fences(&[self.fence])?)
        }
    }

    /// Gives the values of the first `frames` frames, and starts a new log.
    pub fn take(&self, frames: usize) -> Fallible<Vec<u32>> {
        let size = [self.size.width as usize, frames];
        let host = self
            .vulkan
            .host_buffer(size[0] * frames * size_of::<u32>())?;
        let (device, image) = (&self.vulkan.device, self.image.handle);
        // SAFETY: the image keeps its layout, and the buffer holds these rows.
        unsafe {
            self.vulkan.change_layout(image, LAYOUT, LAYOUT)?;
            self.vulkan.run(|commands| {
                let rows = [whole_image(size)];
                device.cmd_copy_image_to_buffer(commands, image, LAYOUT, host.handle(), &rows)
            })?;
        }
        self.clear()?;
        Ok(host.read())
    }

    fn clear(&self) -> Fallible {
        let (device, image) = (&self.vulkan.device, self.image.handle);
        // SAFETY: the image keeps its layout, and the queue is idle.
        unsafe {
            self.vulkan.run(|commands| {
                let zero = vk::ClearColorValue::default();
                device.cmd_clear_color_image(commands, image, LAYOUT, &zero, &[WHOLE_IMAGE])
            })?;
            self.vulkan.change_layout(image, LAYOUT, LAYOUT)
        }
    }
}

impl Drop for VulkanLog {
    fn drop(&mut self) {
        let device = &self.vulkan.device;
        // SAFETY: the log owns these objects, and the wait ends the work on them.
        unsafe {
            _ = device.device_wait_idle();
            device.destroy_fence(self.fence, None);
            device.destroy_command_pool(self.pool, None);
            device.destroy_pipeline(self.pipeline, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_framebuffer(self.framebuffer, None);
            device.destroy_render_pass(self.render_pass, None);
            device.destroy_image_view(self.view, None);
        }
    }
}

/// A render pass that keeps what the log holds.
fn new_render_pass(device: &ash::Device) -> Fallible<vk::RenderPass> {
    let attachments = [vk::AttachmentDescription::default()
        .format(FORMAT)
        .samples(vk::SampleCountFlags::TYPE_1)
        .load_op(vk::AttachmentLoadOp::LOAD)
        .store_op(vk::AttachmentStoreOp::STORE)
        .initial_layout(LAYOUT)
        .final_layout(LAYOUT)];
    let colour = [vk::AttachmentReference::default().layout(LAYOUT)];
    let subpasses = [vk::SubpassDescription::default().color_attachments(&colour)];
    let info = vk::RenderPassCreateInfo::default()
        .attachments(&attachments)
        .subpasses(&subpasses);
    // SAFETY: the description borrows all that it points to.
    Ok(unsafe { device.create_render_pass(&info, None)? })
}

/// # Safety
/// `render_pass` and `layout` are those of a log on this device.
unsafe fn new_pipeline(
    device: &ash::Device,
    render_pass: vk::RenderPass,
    layout: vk::PipelineLayout,
    size: vk::Extent2D,
) -> Fallible<vk::Pipeline> {
    let stage = |stage, spirv: &[u8]| -> Fallible<_> {
        let code = ash::util::read_spv(&mut Cursor::new(spirv))?;
        let info = vk::ShaderModuleCreateInfo::default().code(&code);
        // SAFETY: the code is valid SPIR-V, compiled from the benchmark's GLSL.
        let module = unsafe { device.create_shader_module(&info, None)? };
        let info = vk::PipelineShaderStageCreateInfo::default();
        Ok(info.stage(stage).module(module).name(c"main"))
    };
    let stages = [
        stage(
            vk::ShaderStageFlags::VERTEX,
            include_bytes!("../log.vert.spv"),
        )?,
        stage(
            vk::ShaderStageFlags::FRAGMENT,
            include_bytes!("../log.frag.spv"),
        )?,
    ];
    let bindings = [vk::VertexInputBindingDescription::default().stride(size_of::<u32>() as u32)];
    let attributes = [vk::VertexInputAttributeDescription::default().format(FORMAT)];
    let elements = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    let points = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::POINT_LIST);
    let viewports = [vk::Viewport::default()
        .width(size.width as f32)
        .height(size.height as f32)];
    let scissors = [size.into()];
    let whole_log = vk::PipelineViewportStateCreateInfo::default()
        .viewports(&viewports)
        .scissors(&scissors);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let one_sample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let red = [vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::R)];
    let no_blending = vk::PipelineColorBlendStateCreateInfo::default().attachments(&red);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&elements)
        .input_assembly_state(&points)
        .viewport_state(&whole_log)
        .rasterization_state(&rasterization)
        .multisample_state(&one_sample)
        .color_blend_state(&no_blending)
        .layout(layout)
        .render_pass(render_pass);
    // SAFETY: the description borrows all that it points to, and a pipeline does not need its shader
    // modules once it is made.
    unsafe {
        let made = device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
        for stage in stages {
            device.destroy_shader_module(stage.module, None);
        }
        Ok(made.map_err(|(_, error)| error)?[0])
    }
}
