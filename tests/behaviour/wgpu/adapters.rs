//! Picking an adapter, and connecting a device that a framework has opened.

use super::version::{Wgpu, WgpuInterop, instance_of, nvidia_adapter, vulkan_instance, wgpu};
use crate::harness::prelude::*;
use wgpu::hal::api::Vulkan as VulkanApi;

tests! {
    [Vulkan]
        the_adapter_is_cudas_gpu,
        a_framework_can_add_the_extension,
        two_connections_share_no_batch;
    [Gl, Process(&[])]
        another_back_end_is_refused_with_both_cures,
        opengl_refuses_a_second_view_format;
}

fn the_adapter_is_cudas_gpu() -> Fallible {
    let adapter = nvidia_adapter(&vulkan_instance())?;
    assert_eq!(WgpuInterop::cuda_device(&adapter)?, Device::get(0)?);
    let nothing = instance_of(wgpu::Backends::empty());
    let picked = pollster::block_on(WgpuInterop::request_adapter(&nothing, None));
    assert_mentions(
        &assert_fails!(picked, Error::Unsupported { .. }),
        &["none at all"],
    );
    Ok(())
}

/// This opens the device as Bevy does.
fn a_framework_can_add_the_extension() -> Fallible {
    let adapter = nvidia_adapter(&vulkan_instance())?;
    let desc = wgpu::DeviceDescriptor::default();
    // SAFETY: the adapter has these features and limits, the callback only adds what it supports,
    // and the queue is the device's.
    let interop = unsafe {
        let hal = adapter.as_hal::<VulkanApi>().ok_or("not on Vulkan")?;
        let opened = hal.open_with_callback(
            desc.required_features,
            &desc.required_limits,
            &desc.memory_hints,
            Some(Box::new(|mut arguments| {
                // Two plugins may both ask.
                WgpuInterop::enable_extensions(&mut arguments, &hal);
                WgpuInterop::enable_extensions(&mut arguments, &hal);
            })),
        )?;
        let (device, queue) = adapter.create_device_from_hal(opened, &desc)?;
        WgpuInterop::new(&device, &queue)?
    };
    assert_eq!(
        (interop.transport(), interop.waits_on_host()),
        (Transport::Shared, false)
    );
    // The validation layer checks that the buffer may have an address.
    interop.shared_buffer(BufferSpec::<u32>::new(1), Access::ReadWrite)?;
    let launcher = interop.launcher(in_queue::Route::InQueue)?;
    assert_eq!(launcher.route(), in_queue::Route::InQueue);
    Ok(())
}

fn two_connections_share_no_batch() -> Fallible {
    let [first, second] = [Wgpu::new()?, Wgpu::new()?];
    let stream = first.interop.cuda().new_stream()?;
    let spec = BufferSpec::<u32>::new(1);
    let (mut ours, _) = first.interop.shared_buffer(spec, Access::ReadWrite)?;
    let (mut theirs, _) = second.interop.shared_buffer(spec, Access::ReadWrite)?;
    assert_fails!(
        map_all(&stream, (&mut ours, &mut theirs)),
        Error::InvalidArgument { .. }
    );
    Ok(())
}

fn another_back_end_is_refused_with_both_cures() -> Fallible {
    let cures = ["`Backends::VULKAN`", "`Staging::Fallback`"];
    let instance = instance_of(wgpu::Backends::GL);
    let picked = pollster::block_on(WgpuInterop::request_adapter(&instance, None));
    let message = assert_fails!(picked, Error::Unsupported { .. });
    assert_mentions(&message, &cures);
    assert_mentions(&message, &["on Gl is not on Vulkan"]);
    let refusal = Wgpu::as_wgpu_does(wgpu::Backends::GL, Staging::Never).err();
    assert_mentions(&refusal.ok_or("it connected")?.to_string(), &cures);
    Ok(())
}

fn opengl_refuses_a_second_view_format() -> Fallible {
    let wgpu = Wgpu::as_wgpu_does(wgpu::Backends::GL, Staging::Always)?;
    let make = |spec| {
        wgpu.interop
            .shared_texture::<[u8; 4]>(spec, Access::ReadWrite)
    };
    let plain = ImageSpec::new([2, 2]);
    let message = assert_fails!(make(plain.with_srgb_view()), Error::Unsupported { .. });
    assert_mentions(&message, &["`with_encoding(Encoding::Srgb)`"]);
    let (_, texture) = make(plain.with_encoding(Encoding::Srgb))?;
    assert_eq!(texture.format(), wgpu::TextureFormat::Rgba8UnormSrgb);
    Ok(())
}
