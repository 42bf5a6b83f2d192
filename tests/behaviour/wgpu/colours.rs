//! A shader sees the bytes that CUDA wrote as the spec says: in its order of channels, in its
//! encoding, and in its faces and levels.

use super::version::{Wgpu, wgpu};
use crate::harness::prelude::*;
use wgpu::TextureFormat::*;

tests! {
    [Vulkan]
        each_view_decodes_as_its_format_says,
        a_cube_is_sampled_by_direction_and_level,
        cuda_reads_what_a_pass_has_drawn;
}

/// Has a shader evaluate `expression`, in which `image` is a view of the WGSL type `kind`.
fn sample(
    wgpu: &Wgpu,
    view: &wgpu::TextureView,
    kind: &str,
    expression: &str,
) -> Fallible<[u8; 4]> {
    let source = format!(
        "@group(0) @binding(0) var image: {kind}<f32>;
        @group(0) @binding(1) var nearest: sampler;
        @group(0) @binding(2) var<storage, read_write> seen: u32;
        @compute @workgroup_size(1) fn main() {{ seen = pack4x8unorm({expression}); }}"
    );
    let device = &wgpu.device;
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let seen = wgpu.buffer(
        4,
        wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC,
    );
    let nearest = device.create_sampler(&Default::default());
    let resources = [
        (0, wgpu::BindingResource::TextureView(view)),
        (1, wgpu::BindingResource::Sampler(&nearest)),
        (2, seen.as_entire_binding()),
    ];
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &resources.map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }),
    });
    wgpu.submit(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    });
    Ok(wgpu.read_buffer(&seen)?[0])
}

fn each_view_decodes_as_its_format_says() -> Fallible {
    // In sRGB, 188 stands for 128 of 255.
    let written = [255, 188, 0, 188];
    let spec = ImageSpec::<[u8; 4]>::new([4, 4]).with_srgb_view();
    for wgpu in [Wgpu::new()?, Wgpu::staged()?] {
        let stream = wgpu.interop.cuda().new_stream()?;
        for (spec, format, expected) in [
            (spec, Rgba8Unorm, written),
            (spec, Rgba8UnormSrgb, [255, 128, 0, 188]),
            (spec.with_encoding(Encoding::Srgb), Rgba8Unorm, written),
            (spec.with_bgra(), Bgra8Unorm, [0, 188, 255, 188]),
            (spec.with_bgra(), Bgra8UnormSrgb, [0, 128, 255, 188]),
        ] {
            let (mut image, texture) = wgpu.interop.shared_texture(spec, Access::WriteDiscard)?;
            image
                .map(&stream)?
                .array_mut::<2>()?
                .fill(&stream, written)?;
            let view = texture.create_view(&wgpu::TextureViewDescriptor {
                format: Some(format),
                ..Default::default()
            });
            let centre = "textureSampleLevel(image, nearest, vec2f(0.5), 0.0)";
            assert_eq!(
                sample(&wgpu, &view, "texture_2d", centre)?,
                expected,
                "{format:?}"
            );
        }
    }
    Ok(())
}

fn a_cube_is_sampled_by_direction_and_level() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.interop.cuda().new_stream()?;
    let spec = ImageSpec::<[u8; 4]>::cube(16).with_levels(2);
    let (mut image, texture) = wgpu.interop.shared_texture(spec, Access::WriteDiscard)?;
    let mut mapped = image.map(&stream)?;
    for (face, level) in (0..6).flat_map(|face| [(face, 0), (face, 1)]) {
        mapped
            .layer_mut(face, level)?
            .fill(&stream, [face as u8, level as u8, 9, 9])?;
    }
    mapped.unmap()?;
    let view = texture.create_view(&wgpu::TextureViewDescriptor {
        dimension: Some(wgpu::TextureViewDimension::Cube),
        ..Default::default()
    });
    for (arguments, expected) in [
        ("vec3f(0, -1, 0), 0.0", [3, 0, 9, 9]),
        ("vec3f(0, 0, 1), 5.0", [4, 1, 9, 9]),
    ] {
        let expression = format!("textureSampleLevel(image, nearest, {arguments})");
        assert_eq!(sample(&wgpu, &view, "texture_cube", &expression)?, expected);
    }
    Ok(())
}

/// A GPU may keep a cleared attachment in a compressed form, which CUDA must not see.
fn cuda_reads_what_a_pass_has_drawn() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.interop.cuda().new_stream()?;
    let plain = ImageSpec::<[u8; 4]>::new([300, 200]);
    for spec in [plain, plain.with_bgra().with_srgb_view()] {
        let (mut image, texture) = wgpu.interop.shared_texture(spec, Access::ReadWrite)?;
        for _ in 0..2 {
            super::passes::render(&wgpu, &texture, wgpu::StoreOp::Store, |_| {});
            let mut mapped = image.map(&stream)?;
            same_bits(
                "CUDA",
                &mapped.array::<2>()?.to_vec(&stream)?,
                &vec![[255; 4]; 60_000],
            )?;
            mapped.array_mut::<2>()?.fill(&stream, [1, 2, 3, 4])?;
            mapped.unmap()?;
            same_bits(
                "wgpu",
                &wgpu.read_texture(&texture)?,
                &vec![[1u8, 2, 3, 4]; 60_000],
            )?;
        }
    }
    Ok(())
}
