//! Tests that the shared layer holds an image of any shape, and signals a timeline, with no ring
//! around it.

use super::Exporter;
use crate::driver::{Device, Stream};
use crate::error::Result;
use crate::format::{PixelFormat, Texel};
use crate::graphics::{Access, Gate, GraphicsResource, Transport, kind, map_all};
use crate::shared::{CudaSync, HandOver, ImageDesc, ObjectDesc, erased_resources};
use crate::texture::{ArrayKind, ArrayShape, ImageUse};
use crate::vulkan::barriers::{OwnerChange, record_owner_change};
use crate::vulkan::commands::CommandPool;
use crate::vulkan::{ExportedGroup, SemaphoreKind};
use ash::vk;

/// The simplest hand-over: each side waits on the host for its own work.
struct WaitOnHost;

impl HandOver for WaitOnHost {
    fn take(&self, _: &Stream) -> Result<()> {
        Ok(())
    }

    fn cancel(&self) {}

    fn give(&self, stream: &Stream) -> Result<()> {
        stream.wait_on_host()
    }
}

/// Has Vulkan copy every level of the group's image, packed, into the group's buffer.
fn copy_with_vulkan(exporter: &Exporter, group: &ExportedGroup, image: ImageDesc) -> Result<()> {
    let handles = group.handles();
    let mut regions = Vec::new();
    let mut offset = 0;
    for level in 0..image.levels {
        let shape = image.shape.level(level);
        let [width, height, depth] = shape.layer().size.map(|length| length as u32);
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .mip_level(level as u32)
            .layer_count(shape.layers() as u32);
        regions.push(
            vk::BufferImageCopy::default()
                .buffer_offset(offset)
                .image_subresource(layers)
                .image_extent(vk::Extent3D {
                    width,
                    height,
                    depth,
                }),
        );
        offset += shape.bytes() as u64;
    }
    let layout = vk::ImageLayout::GENERAL;
    let source = handles[0].image().unwrap();
    let target = handles[1].buffer().unwrap();
    let mut pool = CommandPool::new(&exporter.queue.vulkan)?;
    // SAFETY: the group and the pool outlive the wait, CUDA has finished, and the buffer has room for all
    // levels.
    unsafe {
        let commands = pool.record(|vulkan, commands| {
            record_owner_change(
                vulkan,
                commands,
                group.handles(),
                OwnerChange::Acquire(layout),
            );
            vulkan
                .device
                .cmd_copy_image_to_buffer(commands, source, layout, target, &regions);
            record_owner_change(
                vulkan,
                commands,
                group.handles(),
                OwnerChange::Release(layout),
            );
        })?;
        exporter.queue.submit(None, &[commands], None)?;
    }
    exporter.queue.wait_idle()
}

/// CUDA numbers the texels of all levels, and Vulkan must find each number in its place.
fn vulkan_reads_what_cuda_wrote<const D: usize>(size: [usize; D], kind: ArrayKind) -> Result<()> {
    let gpu = Device::get(0)?;
    let context = gpu.primary_context()?;
    let stream = context.new_stream()?;
    let exporter = Exporter::on(gpu)?;
    let shape = ArrayShape::new(size, kind, u32::FORMAT, ImageUse::SURFACE);
    for levels in [1, shape.max_levels()] {
        let desc = ImageDesc {
            shape,
            levels,
            format: PixelFormat::R32Uint,
            view_format: None,
        };
        let bytes = (0..levels).map(|level| shape.level(level).bytes()).sum();
        let descs = [ObjectDesc::Image(desc), ObjectDesc::Buffer { bytes }];
        let group = exporter
            .allocate(&context, &descs, 1, SemaphoreKind::Timeline)?
            .remove(0);
        let objects = group.import(&context)?.objects;
        let gate = Gate::always_open();
        let mut erased = erased_resources(
            &context,
            &gate,
            objects,
            Transport::Shared,
            Box::new(WaitOnHost),
            Access::ReadWrite,
        )?;
        let mut image = GraphicsResource::<kind::Image<u32>>::from_erased(erased.remove(0));
        let mut buffer = GraphicsResource::<kind::Buffer<u32>>::from_erased(erased.remove(0));

        let mut expected = Vec::new();
        let mut batch = map_all(&stream, (&mut image, &mut buffer))?;
        let (mut mapped, _) = batch.members();
        for level in 0..levels {
            let texels = shape.level(level).bytes() / 4;
            assert_eq!(mapped.level::<D>(level)?.to_vec(&stream)?, vec![0; texels]);
            let start = expected.len();
            expected.extend((start..start + texels).map(|number| number as u32 + 1));
            mapped
                .level_mut::<D>(level)?
                .copy_from(&stream, &expected[start..])?;
        }
        if kind != ArrayKind::Plain {
            match D {
                2 => mapped.line_mut(1, 0)?.fill(&stream, 0xABCD)?,
                _ => mapped.layer_mut(1, 0)?.fill(&stream, 0xABCD)?,
            }
            let layer = shape.layer().bytes() / 4;
            expected[layer..2 * layer].fill(0xABCD);
        }
        batch.unmap()?;

        copy_with_vulkan(&exporter, &group, desc)?;
        let mut batch = map_all(&stream, (&mut image, &mut buffer))?;
        let (_, copied) = batch.members();
        let seen = copied.view().to_vec(&stream)?;
        let wrong = seen
            .iter()
            .zip(&expected)
            .position(|(seen, expected)| seen != expected);
        assert_eq!(
            wrong, None,
            "in a {kind:?} image of {size:?} with {levels} levels"
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs an NVIDIA GPU with its Vulkan driver"]
fn on_gpu_an_image_of_any_shape_is_shared_without_a_ring() -> Result<()> {
    vulkan_reads_what_cuda_wrote([37, 21], ArrayKind::Plain)?;
    vulkan_reads_what_cuda_wrote([37, 21, 3], ArrayKind::Layered)?;
    vulkan_reads_what_cuda_wrote([19, 19, 6], ArrayKind::Cube)?;
    vulkan_reads_what_cuda_wrote([19, 19, 12], ArrayKind::CubeLayered)?;
    vulkan_reads_what_cuda_wrote([37, 21, 9], ArrayKind::Plain)?;
    vulkan_reads_what_cuda_wrote([37], ArrayKind::Plain)?;
    vulkan_reads_what_cuda_wrote([37, 3], ArrayKind::Layered)
}

/// Nothing waits for the semaphore here.
#[test]
#[ignore = "needs an NVIDIA GPU with its Vulkan driver"]
fn on_gpu_the_backup_goes_on_from_cudas_last_signal() -> Result<()> {
    let gpu = Device::get(0)?;
    let context = gpu.primary_context()?;
    let stream = context.new_stream()?;
    let exporter = Exporter::on(gpu)?;
    let descs = [ObjectDesc::Buffer { bytes: 4 }];
    let group = exporter
        .allocate(&context, &descs, 1, SemaphoreKind::Timeline)?
        .remove(0);
    let sync = group.import(&context)?.sync;
    let CudaSync::Semaphores { backup, .. } = &sync else {
        panic!("an exporter has semaphores");
    };
    let vulkan = &exporter.queue.vulkan;
    let timelines = ash::khr::timeline_semaphore::Device::new(&vulkan.instance, &vulkan.device);
    let raw = group.semaphores.as_ref().unwrap().to_renderer.raw;
    // SAFETY: the semaphore is alive, and a timeline needs no wait between its signals.
    unsafe {
        sync.signal_renderer(&stream)?;
        sync.signal_renderer(&stream)?;
        stream.synchronize()?;
        assert_eq!(timelines.get_semaphore_counter_value(raw), Ok(2));
        backup()?;
        assert_eq!(timelines.get_semaphore_counter_value(raw), Ok(3));
    }
    Ok(())
}
