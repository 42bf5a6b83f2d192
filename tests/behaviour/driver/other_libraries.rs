//! What FFmpeg, GStreamer and NPP need: their own context, the primary one's flags, and facts about
//! the device.

use crate::harness::prelude::*;
use cuda_interop::raw::ContextFlags;

tests! {
    []
        a_closure_runs_with_the_context_current,
        the_device_has_what_npp_asks_for;
    [Process(&[])]
        the_primary_context_starts_with_its_flags;
    [Gl, Process(&[])]
        gl_works_in_a_given_context;
}

#[cfg(feature = "vulkan")]
tests! {
    [Vulkan]
        vulkan_works_in_a_given_context,
        #[cfg(feature = "wgpu-31")] wgpu_works_in_a_given_context;
}

fn a_closure_runs_with_the_context_current() -> Fallible {
    let context = context()?;
    let foreign = Foreign::new();
    assert_eq!(
        context.with_current(current_context)?,
        context.as_raw().cast()
    );
    let unwind = || context.with_current(|| std::panic::resume_unwind(Box::new(())));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(unwind)).is_err());
    assert_eq!(current_context(), foreign.context);
    Ok(())
}

fn the_device_has_what_npp_asks_for() -> Fallible {
    let context = context()?;
    let device = context.device();
    assert_eq!(device.ordinal()?, 0);
    // The first two are the same on every GPU that a supported driver runs.
    assert_eq!(device.max_threads_per_block()?, 1024);
    assert_eq!(device.shared_memory_per_block()?, 48 << 10);
    assert!([1024, 1536, 2048].contains(&device.max_threads_per_multiprocessor()?));
    assert!((1..1000).contains(&device.multiprocessors()?));
    assert_eq!(context.new_stream()?.flags()?, 1);
    assert_eq!(context.default_stream().flags()?, 0);
    Ok(())
}

fn the_primary_context_starts_with_its_flags() -> Fallible {
    let device = Device::get(0)?;
    let both = ContextFlags::SCHED_SPIN | ContextFlags::SCHED_YIELD;
    assert_fails!(
        device.set_primary_context_flags(both),
        Error::InvalidArgument { .. }
    );
    let flags = ContextFlags::SCHED_BLOCKING_SYNC;
    device.set_primary_context_flags(flags)?;
    assert_eq!(primary_context_state(), (flags.bits(), false));
    let _context = device.primary_context()?;
    // FFmpeg compares them just so.
    assert_eq!(primary_context_state(), (flags.bits(), true));
    Ok(())
}

/// Runs `body` with a stream of a foreign context, and a frame that lies in that context.
fn with_foreign_frame(body: impl FnOnce(&Stream, DeviceView<u32>) -> Fallible) -> Fallible {
    let foreign = Foreign::new();
    // SAFETY: all that is made from the stream is dropped first.
    let stream = unsafe { foreign.lend()? };
    let frame = DeviceBuffer::from_slice(&stream, &ramp(6))?;
    body(&stream, frame.view())
}

fn gl_works_in_a_given_context() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    with_foreign_frame(|stream, frame| {
        for staging in [Staging::Never, Staging::Always] {
            let loader = |name: &_| context.proc_address(name);
            let options = GlOptions::new().with_staging(staging);
            // SAFETY: the loader is the current context's, and GL leaves mapped objects alone.
            let gl = unsafe { GlInterop::in_context(loader, options, stream.context())? };
            let texture = GlImage::flat(R32UI, [3, 2]);
            let (access, uses) = (Access::WriteDiscard, ImageUse::empty());
            let mut image = gl.register_image::<u32>(texture.target, texture.name, access, uses)?;
            image
                .map(stream)?
                .array_mut::<2>()?
                .copy_from(stream, frame)?;
            assert_eq!(texture.read::<u32>(0), ramp(6));

            let (mut producer, mut consumer) = gl.ring(BufferSpec::<u32>::new(6), 2)?;
            producer.write(stream, |mut slot| slot.view_mut()?.copy_from(stream, frame))?;
            let taken = consumer.take()?.ok_or("no frame")?;
            assert_eq!(gl_draw(taken.object().name(), 6)?, ramp(6));
            assert!(
                !primary_context_state().1,
                "the primary context has started"
            );
        }
        Ok(())
    })
}

#[cfg(feature = "vulkan")]
fn vulkan_works_in_a_given_context() -> Fallible {
    let it = support::vulkan::Vulkan::new()?;
    with_foreign_frame(|stream, frame| {
        let (instance, gpu, cuda) = (&it.instance, it.physical_device, stream.context());
        // SAFETY: the handles belong together, and the buffer is used only while it is not mapped.
        let vulkan = unsafe {
            VulkanInterop::in_context(instance, gpu, &it.device, it.queue_family, it.queue, cuda)?
        };
        let (mut resource, buffer) = vulkan.shared_buffer(BufferSpec::new(6), Access::ReadWrite)?;
        resource.map(stream)?.view_mut()?.copy_from(stream, frame)?;
        let seen = it.host_buffer(24)?;
        let whole = [ash::vk::BufferCopy::default().size(24)];
        // SAFETY: both buffers have this size.
        it.run(|commands| unsafe {
            it.device
                .cmd_copy_buffer(commands, buffer, seen.handle(), &whole)
        })?;
        assert_eq!(seen.read::<u32>(), ramp(6));
        Ok(())
    })
}

#[cfg(feature = "wgpu-31")]
fn wgpu_works_in_a_given_context() -> Fallible {
    with_foreign_frame(|stream, frame| {
        // The device holds on to what it has shared, so it goes before the foreign context.
        let gpu = support::wgpu::Wgpu::new()?;
        for staging in [Staging::Never, Staging::Always] {
            let options = wgpu_31::WgpuOptions::new().with_staging(staging);
            // SAFETY: the queue is the device's, and the texture is used only while it is not mapped.
            let interop = unsafe {
                WgpuInterop::in_context(&gpu.device, &gpu.queue, options, stream.context())?
            };
            let (mut image, texture) =
                interop.shared_texture(ImageSpec::new([3, 2]), Access::WriteDiscard)?;
            image
                .map(stream)?
                .array_mut::<2>()?
                .copy_from(stream, frame)?;
            assert_eq!(gpu.read_texture::<u32>(&texture)?, ramp(6));
        }
        Ok(())
    })
}
