//! wgpu's own textures in a pass, and what wgpu believes of a texture that a kernel has written.

use super::own_objects::{COPIES, FLAT, LAYERED, LINE, MIPMAPPED, VOLUME, texture};
use super::passes::{record_render, render};
use super::version::{
    Wgpu, WgpuInterop, nvidia_adapter, texture_descriptor, vulkan_instance, wgpu,
};
use crate::fixtures::pass_images::{ImageChecks, SamplerCase};
use crate::fixtures::passes::{PASSES_PTX, buffer_of, contents, kernel, on_each_route};
use crate::harness::prelude::*;
use cuda_interop::kernel::Indirect;
use wgpu::{TextureFormat, TextureUsages};

tests! {
    [Vulkan]
        a_new_or_discarded_texture_is_zeroed_before_the_kernels,
        an_unfit_object_is_refused,
        a_texture_that_cannot_be_copied_from_is_not_read,
        a_texture_is_a_member_only_once,
        a_device_that_cannot_dispatch_falls_back,
        a_destroyed_texture_is_refused;
    [Vulkan, Gpu]
        wgpu_does_not_clear_what_a_kernel_wrote,
        each_shape_is_written_and_sampled,
        each_format_is_sampled_as_it_says;
}

const STORAGE: TextureUsages = TextureUsages::STORAGE_BINDING.union(COPIES);
const SAMPLED: TextureUsages = TextureUsages::TEXTURE_BINDING.union(COPIES);
const ATTACHMENT: TextureUsages = TextureUsages::RENDER_ATTACHMENT;
const ONE_TEXEL: (wgpu::TextureDimension, [u32; 3], u32) = (wgpu::TextureDimension::D2, [1; 3], 1);

/// The validation layer checks the layouts on the way.
fn a_new_or_discarded_texture_is_zeroed_before_the_kernels() -> Fallible {
    let wgpu = Wgpu::new()?;
    on_each_route(&wgpu, |launcher| {
        let nothing = kernel(launcher, PASSES_PTX, "nothing")?;
        let drawn = STORAGE | SAMPLED | ATTACHMENT;
        let shapes = [MIPMAPPED, LAYERED, VOLUME, LINE].into_iter();
        let cases = shapes.flat_map(|shape| [(shape, STORAGE), (shape, STORAGE | SAMPLED)]);
        for (shape, usage) in cases.chain([(FLAT, drawn)]) {
            let texture = texture(&wgpu, shape, TextureFormat::Rgba8Unorm, usage);
            let mut image = wgpu
                .interop
                .register_texture::<[u8; 4]>(&texture, Access::ReadWrite)?;
            for _ in 0..2 {
                let mut pass = launcher.begin();
                let mut member = pass.add(&mut image)?;
                // SAFETY: the kernel has no parameters, and touches nothing.
                unsafe { pass.launch(&nothing, ONE_THREAD, (Indirect([member.surface()?]),))? };
                pass.submit()?;
                assert!(
                    wgpu.read_texture::<u32>(&texture)?
                        .iter()
                        .all(|it| *it == 0)
                );
                if usage == drawn {
                    render(&wgpu, &texture, wgpu::StoreOp::Discard, |_| {});
                }
            }
        }
        Ok(())
    })
}

fn wgpu_does_not_clear_what_a_kernel_wrote() -> Fallible {
    let wgpu = Wgpu::new()?;
    on_each_route(&wgpu, |launcher| {
        let paint = kernel(launcher, PASSES_PTX, "paint_late")?;
        for usage in [STORAGE, STORAGE | SAMPLED, STORAGE | ATTACHMENT] {
            let texture = texture(&wgpu, ONE_TEXEL, TextureFormat::Rgba8Unorm, usage);
            let mut image = wgpu
                .interop
                .register_texture::<[u8; 4]>(&texture, Access::WriteDiscard)?;
            for value in 1u32..4 {
                let mut pass = launcher.begin();
                match value {
                    2 if usage.contains(ATTACHMENT) => pass.append(discard(&wgpu, &texture)),
                    3 if usage.contains(ATTACHMENT) => {
                        _ = wgpu.queue.submit([discard(&wgpu, &texture)])
                    }
                    _ => {}
                }
                let mut member = pass.add(&mut image)?;
                // SAFETY: these are the kernel's parameters, and it writes one texel.
                unsafe { pass.launch(&paint, ONE_THREAD, (member.surface()?, value))? };
                pass.submit()?;
                same_bits(
                    format_args!("{usage:?}"),
                    &wgpu.read_texture(&texture)?,
                    &[value],
                )?;
            }
        }
        Ok(())
    })
}

/// A command buffer after which wgpu counts `texture` as unwritten.
pub(super) fn discard(wgpu: &Wgpu, texture: &wgpu::Texture) -> wgpu::CommandBuffer {
    let mut encoder = wgpu.device.create_command_encoder(&Default::default());
    record_render(&mut encoder, texture, wgpu::StoreOp::Discard, |_| {});
    encoder.finish()
}

fn each_shape_is_written_and_sampled() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.interop.cuda().new_stream()?;
    on_each_route(&wgpu, |launcher| {
        let mut checks = ImageChecks::new(&wgpu, &stream, launcher)?;
        let mut table = Table::default();
        for shape in [MIPMAPPED, LAYERED, VOLUME, LINE] {
            let texture = texture(&wgpu, shape, TextureFormat::Rgba8Unorm, STORAGE | SAMPLED);
            let mut image = wgpu
                .interop
                .register_texture::<[u8; 4]>(&texture, Access::ReadWrite)?;
            table.check(format_args!("{shape:?}"), || {
                checks.surfaces(&mut image)?;
                checks.texture(
                    &mut image,
                    SamplerCase::PLAIN.normalised().levels(Filter::Linear),
                )
            });
        }
        table.finish()
    })
}

fn each_format_is_sampled_as_it_says() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.interop.cuda().new_stream()?;
    on_each_route(&wgpu, |launcher| {
        let mut checks = ImageChecks::new(&wgpu, &stream, launcher)?;
        let mut table = Table::default();
        macro_rules! check {
            ($($format:ident $texel:ty: $sampler:expr;)*) => {$(
                let own = texture(&wgpu, FLAT, TextureFormat::$format, SAMPLED | ATTACHMENT);
                let mut image = wgpu.interop.register_texture::<$texel>(&own, Access::ReadWrite)?;
                checks.fill(&mut image)?;
                table.case(stringify!($format), checks.texture(&mut image, $sampler));
            )*};
        }
        let (plain, floats) = (SamplerCase::PLAIN, SamplerCase::PLAIN.normalised());
        check! {
            Bgra8Unorm [u8; 4]: floats;
            Bgra8UnormSrgb [u8; 4]: floats.with(Sampler::with_srgb);
            Rgba8UnormSrgb [u8; 4]: floats.with(Sampler::with_srgb);
            Rg16Sint [i16; 2]: plain;
            R32Float f32: plain;
            Depth32Float f32: plain;
            Depth16Unorm u16: floats;
        }
        table.finish()
    })
}

fn an_unfit_object_is_refused() -> Fallible {
    for wgpu in [Wgpu::new()?, Wgpu::staged()?] {
        on_each_route(&wgpu, |launcher| {
            let usage = wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::STORAGE;
            let mut own = wgpu
                .interop
                .register_buffer::<u32>(&wgpu.buffer(4, usage), Access::ReadOnly)?;
            let message = assert_fails!(launcher.begin().add(&mut own), Error::Unsupported { .. });
            assert_mentions(&message, &["`shared_buffer`"]);

            let floats = Sampler::new().with_normalized_values();
            for (format, usage, sampler, cure) in [
                (
                    TextureFormat::Rgba8Unorm,
                    COPIES,
                    floats,
                    "`TEXTURE_BINDING`",
                ),
                (
                    TextureFormat::Rgba8Unorm,
                    SAMPLED,
                    Sampler::new(),
                    "Give the sampler `with_normalized_values`",
                ),
                (
                    TextureFormat::Bgra8UnormSrgb,
                    SAMPLED,
                    floats,
                    "and `with_srgb`",
                ),
                (
                    TextureFormat::Rgba8Uint,
                    SAMPLED,
                    floats,
                    "Leave `with_normalized_values` out",
                ),
            ] {
                let texture = texture(&wgpu, FLAT, format, usage);
                let mut image = wgpu
                    .interop
                    .register_texture::<[u8; 4]>(&texture, Access::ReadWrite)?;
                let mut member = launcher.begin().add(&mut image)?;
                let message =
                    assert_fails!(member.texture(&sampler), Error::InvalidArgument { .. });
                assert_mentions(&message, &[cure]);
                let message = assert_fails!(member.surface(), Error::InvalidArgument { .. });
                assert_mentions(&message, &["`STORAGE_BINDING`"]);
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// A hand-over would show the kernel an old twin.
fn a_texture_that_cannot_be_copied_from_is_not_read() -> Fallible {
    let wgpu = Wgpu::new()?;
    on_each_route(&wgpu, |launcher| {
        let usage = SAMPLED - TextureUsages::COPY_SRC;
        let texture = texture(&wgpu, ONE_TEXEL, TextureFormat::R32Uint, usage);
        let mut image = wgpu
            .interop
            .register_texture::<u32>(&texture, Access::WriteDiscard)?;
        let member = launcher.begin().add(&mut image)?;
        let message = assert_fails!(
            member.texture(&Sampler::new()),
            Error::InvalidArgument { .. }
        );
        assert_mentions(&message, &["`COPY_SRC`"]);
        Ok(())
    })
}

fn a_texture_is_a_member_only_once() -> Fallible {
    let wgpu = Wgpu::new()?;
    on_each_route(&wgpu, |launcher| {
        let spec = ImageSpec::<u32>::new([1, 1]);
        let (mut shared, texture) = wgpu.interop.shared_texture(spec, Access::ReadWrite)?;
        let mut again = wgpu
            .interop
            .register_texture::<u32>(&texture, Access::ReadWrite)?;
        let mut pass = launcher.begin();
        pass.add(&mut shared)?;
        let message = assert_fails!(pass.add(&mut again), Error::InvalidArgument { .. });
        assert_mentions(&message, &["Register it once"]);
        Ok(())
    })
}

fn a_device_that_cannot_dispatch_falls_back() -> Fallible {
    let adapter = nvidia_adapter(&vulkan_instance())?;
    let desc = wgpu::DeviceDescriptor {
        required_limits: wgpu::Limits::downlevel_webgl2_defaults(),
        ..Default::default()
    };
    let (device, queue) = WgpuInterop::request_device(&adapter, &desc)?;
    // SAFETY: the queue is the device's, and nothing is submitted.
    let interop = unsafe { WgpuInterop::new(&device, &queue)? };
    let desc = texture_descriptor(Default::default(), TextureFormat::R32Uint, SAMPLED);
    let texture = device.create_texture(&desc);
    let mut image = interop.register_texture::<u32>(&texture, Access::ReadOnly)?;
    let mut launcher = interop.launcher(in_queue::Route::InQueue)?;
    assert_eq!(launcher.route(), in_queue::Route::HandOver);
    launcher.begin().add(&mut image)?.texture(&Sampler::new())?;
    Ok(())
}

/// wgpu frees its memory at once, so no kernel may reach the queue with its handle.
fn a_destroyed_texture_is_refused() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.interop.cuda().new_stream()?;
    on_each_route(&wgpu, |launcher| {
        let fetch = kernel(launcher, PASSES_PTX, "fetch")?;
        let (mut word, _) = buffer_of(&wgpu, &stream, &[7u32])?;
        let texture = texture(&wgpu, ONE_TEXEL, TextureFormat::R32Uint, SAMPLED);
        let mut image = wgpu
            .interop
            .register_texture::<u32>(&texture, Access::ReadWrite)?;
        let mut pass = launcher.begin();
        let (mut target, source) = (pass.add(&mut word)?, pass.add(&mut image)?);
        let arguments = (target.view_mut()?, source.texture(&Sampler::new())?);
        // SAFETY: these are the kernel's parameters, and it writes one word.
        unsafe { pass.launch(&fetch, ONE_THREAD, arguments)? };
        texture.destroy();
        assert_mentions(
            &assert_fails!(pass.submit(), Error::Graphics { .. }),
            &["destroyed"],
        );
        assert_eq!(
            stand_in()
                .map(|it| it.take_queue_trace())
                .unwrap_or_default(),
            ""
        );
        same_bits("the word", &contents(&mut word, &stream)?, &[7])
    })
}
