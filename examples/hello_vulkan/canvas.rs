//! Draws a triangle strip in an offscreen image, and reads the pixels back. Nothing here knows of
//! CUDA. To stay short, it has one command buffer, and waits for the queue after each submit.

use std::io::Cursor;

use ash::vk;

use super::device::{Gpu, Result};

pub type Vertex = [f32; 2];

pub const SIZE: vk::Extent2D = vk::Extent2D {
    width: 800,
    height: 600,
};
const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const BYTES: usize = SIZE.width as usize * SIZE.height as usize * 4;
const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// An image, the pipeline that draws in it, and a buffer in which the host finds each picture.
pub struct Canvas {
    image: vk::Image,
    image_memory: vk::DeviceMemory,
    view: vk::ImageView,
    pixels: vk::Buffer,
    pixel_memory: vk::DeviceMemory,
    pipeline: vk::Pipeline,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    pub gpu: Gpu,
}

impl Canvas {
    pub fn new(gpu: Gpu) -> Result<Self> {
        let device = &gpu.device;
        // SAFETY: each object is made on this device, and bound to memory that meets its needs.
        unsafe {
            let info = vk::ImageCreateInfo::default()
                .image_type(vk::ImageType::TYPE_2D)
                .format(FORMAT)
                .extent(SIZE.into())
                .mip_levels(1)
                .array_layers(1)
                .samples(vk::SampleCountFlags::TYPE_1)
                .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC);
            let image = device.create_image(&info, None)?;
            let needs = device.get_image_memory_requirements(image);
            let image_memory = gpu.allocate(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
            device.bind_image_memory(image, image_memory, 0)?;
            let info = vk::ImageViewCreateInfo::default()
                .image(image)
                .view_type(vk::ImageViewType::TYPE_2D)
                .format(FORMAT)
                .subresource_range(WHOLE_IMAGE);
            let view = device.create_image_view(&info, None)?;

            let info = vk::BufferCreateInfo::default()
                .size(BYTES as u64)
                .usage(vk::BufferUsageFlags::TRANSFER_DST);
            let pixels = device.create_buffer(&info, None)?;
            let pixel_memory = gpu.allocate(
                device.get_buffer_memory_requirements(pixels),
                vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT,
            )?;
            device.bind_buffer_memory(pixels, pixel_memory, 0)?;

            let info = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
                .queue_family_index(gpu.queue_family);
            let pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);
            Ok(Self {
                image,
                image_memory,
                view,
                pixels,
                pixel_memory,
                pipeline: new_pipeline(device)?,
                pool,
                commands: device.allocate_command_buffers(&info)?[0],
                gpu,
            })
        }
    }

    /// Draws a strip on black, copies the picture to the host's buffer, and waits for both.
    ///
    /// # Safety
    /// `vertices` is a vertex buffer of this device that holds `len` vertices, and that its queue
    /// may use.
    pub unsafe fn draw(&mut self, vertices: vk::Buffer, len: u32) -> Result {
        let device = &self.gpu.device;
        let commands = self.commands;
        let attachments = [vk::RenderingAttachmentInfo::default()
            .image_view(self.view)
            .image_layout(vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .clear_value(vk::ClearValue {
                color: vk::ClearColorValue {
                    float32: [0.0, 0.0, 0.0, 1.0],
                },
            })];
        let rendering = vk::RenderingInfo::default()
            .render_area(SIZE.into())
            .layer_count(1)
            .color_attachments(&attachments);
        let layer = vk::ImageSubresourceLayers::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .layer_count(1);
        let regions = [vk::BufferImageCopy::default()
            .image_subresource(layer)
            .image_extent(SIZE.into())];
        let to_host = [vk::MemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::COPY)
            .src_access_mask(vk::AccessFlags2::TRANSFER_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags2::HOST)
            .dst_access_mask(vk::AccessFlags2::HOST_READ)];
        let for_drawing = vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL;
        let for_copying = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;

        // SAFETY: the last call waited for the command buffer, the image is in the layout that each
        // command names, and the caller vouches for the vertices.
        unsafe {
            device.begin_command_buffer(commands, &Default::default())?;
            self.change_layout(vk::ImageLayout::UNDEFINED, for_drawing);
            device.cmd_begin_rendering(commands, &rendering);
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, self.pipeline);
            device.cmd_bind_vertex_buffers(commands, 0, &[vertices], &[0]);
            device.cmd_draw(commands, len, 1, 0, 0);
            device.cmd_end_rendering(commands);

            self.change_layout(for_drawing, for_copying);
            device.cmd_copy_image_to_buffer(
                commands,
                self.image,
                for_copying,
                self.pixels,
                &regions,
            );
            let dependency = vk::DependencyInfo::default().memory_barriers(&to_host);
            device.cmd_pipeline_barrier2(commands, &dependency);
            device.end_command_buffer(commands)?;

            let submit = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&commands));
            device.queue_submit(self.gpu.queue, &[submit], vk::Fence::null())?;
            Ok(device.queue_wait_idle(self.gpu.queue)?)
        }
    }

    /// Records a change of the image's layout, ordered against all other commands.
    ///
    /// # Safety
    /// The command buffer is recording, and `from` is the image's layout by then, or `UNDEFINED`.
    unsafe fn change_layout(&self, from: vk::ImageLayout, to: vk::ImageLayout) {
        let barriers = [vk::ImageMemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)
            .old_layout(from)
            .new_layout(to)
            .image(self.image)
            .subresource_range(WHOLE_IMAGE)];
        let dependency = vk::DependencyInfo::default().image_memory_barriers(&barriers);
        let device = &self.gpu.device;
        // SAFETY: the caller vouches for the command buffer and the layout.
        unsafe { device.cmd_pipeline_barrier2(self.commands, &dependency) };
    }

    /// The picture of the last `draw` in RGBA, top row first.
    pub fn read_pixels(&mut self) -> Result<Vec<u8>> {
        let device = &self.gpu.device;
        // SAFETY: `draw` has waited for its copy, and the mapping holds `BYTES` bytes.
        unsafe {
            let start =
                device.map_memory(self.pixel_memory, 0, BYTES as u64, Default::default())?;
            let pixels = std::slice::from_raw_parts(start.cast::<u8>(), BYTES).to_vec();
            device.unmap_memory(self.pixel_memory);
            Ok(pixels)
        }
    }
}

impl Drop for Canvas {
    fn drop(&mut self) {
        let device = &self.gpu.device;
        // SAFETY: the canvas owns these objects, and `draw` has waited for the work on them.
        unsafe {
            device.destroy_command_pool(self.pool, None);
            device.destroy_pipeline(self.pipeline, None);
            device.destroy_buffer(self.pixels, None);
            device.free_memory(self.pixel_memory, None);
            device.destroy_image_view(self.view, None);
            device.destroy_image(self.image, None);
            device.free_memory(self.image_memory, None);
        }
    }
}

fn new_pipeline(device: &ash::Device) -> Result<vk::Pipeline> {
    let new_shader = |spirv: &[u8]| -> Result<vk::ShaderModule> {
        let code = ash::util::read_spv(&mut Cursor::new(spirv))?;
        let info = vk::ShaderModuleCreateInfo::default().code(&code);
        // SAFETY: the code is valid SPIR-V, compiled from the GLSL in this folder.
        Ok(unsafe { device.create_shader_module(&info, None)? })
    };
    let stages = [
        vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::VERTEX)
            .module(new_shader(include_bytes!("wave.vert.spv"))?)
            .name(c"main"),
        vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::FRAGMENT)
            .module(new_shader(include_bytes!("wave.frag.spv"))?)
            .name(c"main"),
    ];

    let bindings =
        [vk::VertexInputBindingDescription::default().stride(size_of::<Vertex>() as u32)];
    let attributes =
        [vk::VertexInputAttributeDescription::default().format(vk::Format::R32G32_SFLOAT)];
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::TRIANGLE_STRIP);
    let viewports = [vk::Viewport::default()
        .width(SIZE.width as f32)
        .height(SIZE.height as f32)];
    let scissors = [SIZE.into()];
    let viewport = vk::PipelineViewportStateCreateInfo::default()
        .viewports(&viewports)
        .scissors(&scissors);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let attachments = [vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);
    let mut formats =
        vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT]);

    // SAFETY: the description borrows all that it points to. With `maintenance4`, a pipeline
    // needs neither its shader modules nor its layout once it is made.
    unsafe {
        let layout = device.create_pipeline_layout(&Default::default(), None)?;
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .color_blend_state(&blend)
            .layout(layout)
            .push_next(&mut formats);
        let pipelines = device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
        device.destroy_pipeline_layout(layout, None);
        for stage in stages {
            device.destroy_shader_module(stage.module, None);
        }
        Ok(pipelines.map_err(|(_, error)| error)?[0])
    }
}
