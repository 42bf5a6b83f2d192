//! Imports of what a Vulkan application exports by itself.

use crate::fixtures::exports::{OPAQUE, export_buffer, export_memory, export_semaphore};
use crate::harness::prelude::*;
use ash::vk;
use support::vulkan::{Vulkan, whole_image};

tests! {
    [Vulkan]
        memory_is_shared_at_an_offset,
        an_image_is_shared_with_its_levels_and_layers,
        a_timeline_semaphore_works_both_ways;
}

fn memory_is_shared_at_an_offset() -> Fallible {
    const WORDS: usize = 1 << 14;
    let vulkan = Vulkan::new()?;
    let device = &vulkan.device;
    let stream = vulkan.interop.cuda().new_stream()?;
    let (buffer, desc) = export_buffer(&vulkan, 4 * WORDS)?;
    let mut host = vulkan.host_buffer(4 * WORDS)?;
    let mut expected = ramp(WORDS);
    host.write(&expected);
    let whole = [vk::BufferCopy::default().size(4 * WORDS as u64)];
    let copy = |from, to| {
        // SAFETY: both buffers have this size, and outlive the run.
        vulkan.run(|commands| unsafe { device.cmd_copy_buffer(commands, from, to, &whole) })
    };
    copy(host.handle(), buffer.handle)?;

    let desc = desc.with_offset(4096);
    // SAFETY: the size is the allocation's, on the same GPU, and the host waits for each API before
    // the other starts.
    let mut part =
        unsafe { ExternalMemory::import(stream.context(), desc)?.buffer::<u32>(512, 100)? };
    let seen = part.view().to_vec(&stream)?;
    part.fill(&stream, 7)?;
    stream.synchronize()?;
    part.destroy()?;
    copy(buffer.handle, host.handle())?;
    let shared = &mut expected[(4096 + 512) / 4..][..100];
    same_bits("CUDA read", &seen, shared)?;
    shared.fill(7);
    same_bits("Vulkan read", &host.read::<u32>(), &expected)
}

/// CUDA writes each level of an image of Vulkan's, which then reads them all. A third axis counts
/// layers.
fn write_and_read<const D: usize>(
    vulkan: &Vulkan,
    size: [usize; D],
    levels: usize,
    is_render_target: bool,
) -> Fallible {
    let device = &vulkan.device;
    let stream = vulkan.interop.cuda().new_stream()?;
    let [width, height, layers] = [0, 1, 2].map(|axis| *size.get(axis).unwrap_or(&1) as u32);
    let usage = if is_render_target {
        vk::ImageUsageFlags::COLOR_ATTACHMENT
    } else {
        vk::ImageUsageFlags::SAMPLED
    };
    let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(OPAQUE);
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(vk::Format::R32_UINT)
        .extent(vk::Extent3D {
            width,
            height,
            depth: 1,
        })
        .mip_levels(levels as u32)
        .array_layers(layers)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC)
        .push_next(&mut external);
    let mut regions = Vec::new();
    let mut parts = Vec::new();
    let mut end = 0;
    for level in 0..levels {
        let extent = [size[0], size[1]].map(|length| (length >> level).max(1));
        let mut region = whole_image(extent).buffer_offset(4 * end as u64);
        region.image_subresource = region
            .image_subresource
            .mip_level(level as u32)
            .layer_count(layers);
        regions.push(region);
        parts.push(end..end + extent[0] * extent[1] * layers as usize);
        end = parts[level].end;
    }
    let texels = ramp(end);
    let host = vulkan.host_buffer(4 * end)?;
    let layout = vk::ImageLayout::GENERAL;
    let desc = ExternalImageDesc::new(size).with_levels(levels);
    let desc = if D == 3 {
        desc.with_kind(ArrayKind::Layered)
    } else {
        desc
    };
    let desc = if is_render_target {
        desc.render_target().with_uses(ImageUse::SURFACE)
    } else {
        desc
    };
    // SAFETY: both descriptions are of this image, the buffer has room for all levels, and the host
    // waits for each API before the other starts.
    unsafe {
        let image = device.create_image(&info, None)?;
        let (memory, exported) =
            export_memory(vulkan, device.get_image_memory_requirements(image))?;
        device.bind_image_memory(image, memory, 0)?;
        let all = vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR);
        let all = all.level_count(levels as u32).layer_count(layers);
        let barrier = [vk::ImageMemoryBarrier::default()
            .image(image)
            .new_layout(layout)
            .subresource_range(all)];
        let stage = vk::PipelineStageFlags::ALL_COMMANDS;
        let flags = vk::DependencyFlags::empty();
        vulkan.run(|commands| {
            device.cmd_pipeline_barrier(commands, stage, stage, flags, &[], &[], &barrier)
        })?;

        let imported = ExternalMemory::import(stream.context(), exported)?;
        let beyond = desc.with_offset(imported.size_in_bytes());
        assert_fails!(
            imported.mipmapped_array::<u32, D>(beyond),
            Error::OutOfBounds { .. }
        );
        if D == 3 {
            let message = assert_fails!(
                imported.mipmapped_array::<u32, D>(desc.with_levels(2)),
                Error::Unsupported { .. }
            );
            assert!(message.contains("one level, or with all"), "{message}");
        }
        let mut chain = imported.mipmapped_array::<u32, D>(desc)?;
        assert_eq!(
            (chain.kind() == ArrayKind::Layered, chain.view().kind()),
            (D == 3, chain.kind())
        );
        for (level, part) in parts.iter().enumerate() {
            chain
                .level_mut(level)?
                .copy_from(&stream, &texels[part.clone()])?;
        }
        stream.synchronize()?;
        vulkan.run(|commands| {
            device.cmd_copy_image_to_buffer(commands, image, layout, host.handle(), &regions)
        })?;
        chain.destroy()?;
        imported.destroy()?;
        device.destroy_image(image, None);
        device.free_memory(memory, None);
    }
    same_bits(
        format!("{size:?} with {levels} levels"),
        &host.read::<u32>(),
        &texels,
    )
}

fn an_image_is_shared_with_its_levels_and_layers() -> Fallible {
    let vulkan = Vulkan::new()?;
    for ([width, height], all) in [([64, 32], 7), ([37, 19], 6), ([300, 200], 9)] {
        for is_render_target in [false, true] {
            for levels in [1, 2, all] {
                write_and_read(&vulkan, [width, height], levels, is_render_target)?;
            }
            for levels in [1, all] {
                write_and_read(&vulkan, [width, height, 3], levels, is_render_target)?;
            }
        }
    }
    Ok(())
}

fn a_timeline_semaphore_works_both_ways() -> Fallible {
    let vulkan = Vulkan::new()?;
    let device = &vulkan.device;
    let stream = vulkan.interop.cuda().new_stream()?;
    let (semaphore, fd) = export_semaphore(&vulkan, vk::SemaphoreType::TIMELINE)?;
    // SAFETY: the descriptor is a new one of a timeline semaphore. Its values rise, the host
    // signals the one that CUDA waits for beforehand, and it is destroyed after the stream's work.
    let reached = unsafe {
        let imported =
            ExternalSemaphore::import(stream.context(), SemaphoreHandle::TimelineFd(fd))?;
        device.signal_semaphore(
            &vk::SemaphoreSignalInfo::default()
                .semaphore(semaphore)
                .value(5),
        )?;
        imported.wait(&stream, 5)?;
        imported.signal(&stream, 9)?;
        stream.synchronize()?;
        device.wait_semaphores(
            &vk::SemaphoreWaitInfo::default()
                .semaphores(&[semaphore])
                .values(&[9]),
            5_000_000_000,
        )?;
        let reached = device.get_semaphore_counter_value(semaphore)?;
        drop(imported);
        device.destroy_semaphore(semaphore, None);
        reached
    };
    assert_eq!(reached, 9);
    Ok(())
}
