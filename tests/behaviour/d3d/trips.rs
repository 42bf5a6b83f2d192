//! Values pass between Direct3D and CUDA, in both directions.

use crate::fixtures::d3d::*;
use crate::harness::prelude::*;
use support::d3d::{Direct3d, Spec, connect};
use windows::Win32::Graphics::Dxgi::Common::*;

d3d_tests! {
    [D3d]
        buffers,
        every_shape_by_subresource,
        every_shape_by_whole_level,
        every_texel_type,
        a_batch_is_one_driver_call,
        every_access,
        every_shape_lends_textures_and_surfaces;
    [D3d, Gpu]
        a_kernel_writes_a_buffer;
}

type Rgba = [u8; 4];

/// Each with the kind, the dimensions and the extent that CUDA sees.
fn shapes() -> [(Spec, ArrayKind, usize, [usize; 3]); 7] {
    let stack = |spec, layers, is_cube| Spec {
        layers,
        is_cube,
        levels: 3,
        ..spec
    };
    [
        (
            stack(Spec::rgba8([20]), 1, false),
            ArrayKind::Plain,
            1,
            [20, 1, 1],
        ),
        (
            stack(Spec::rgba8([20]), 3, false),
            ArrayKind::Layered,
            2,
            [20, 1, 1],
        ),
        (
            stack(Spec::rgba8([20, 6]), 1, false),
            ArrayKind::Plain,
            2,
            [20, 6, 1],
        ),
        (
            stack(Spec::rgba8([20, 6]), 6, false),
            ArrayKind::Layered,
            3,
            [20, 6, 1],
        ),
        (
            stack(Spec::rgba8([8, 8]), 6, true),
            ArrayKind::Cube,
            3,
            [8, 8, 1],
        ),
        (
            stack(Spec::rgba8([8, 8]), 12, true),
            ArrayKind::CubeLayered,
            3,
            [8, 8, 1],
        ),
        (
            stack(Spec::rgba8([12, 6, 5]), 1, false),
            ArrayKind::Plain,
            3,
            [12, 6, 5],
        ),
    ]
}

/// Gives the bytes of an array, and puts `new` in their place.
fn exchange<T: Texel, const N: usize>(
    stream: &Stream,
    mut array: ArrayViewMut<'_, T, N>,
    new: &[u8],
) -> Result<Vec<u8>> {
    let old = array.to_vec(stream)?;
    array.copy_from(
        stream,
        &Vec::from_iter(
            new.chunks(size_of::<T>())
                .map(bytemuck::pod_read_unaligned::<T>),
        )[..],
    )?;
    Ok(bytemuck::cast_slice(&old).to_vec())
}

fn buffers<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let buffer = d3d.buffer(&ramp(251))?;
    let mut resource = d3d
        .interop
        .register_buffer::<u32>(&buffer, Access::ReadWrite)?;
    let mut mapped = resource.map(&d3d.stream)?;
    assert_eq!(mapped.view().to_vec(&d3d.stream)?, ramp(251));
    mapped.view_mut()?.slice(1..)?.fill(&d3d.stream, 7)?;
    mapped.unmap()?;
    assert_eq!(d3d.words(&buffer, 251)?, [&[1][..], &[7; 250]].concat());
    Ok(())
}

fn every_shape_by_subresource<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    for (spec, kind, dimensions, extent) in shapes() {
        let old = noise(spec, 1);
        let new = noise(spec, 2);
        let texture = d3d.device.make(spec, &old)?;
        let mut resource =
            d3d.interop
                .register_image::<Rgba>(&texture, Access::ReadWrite, ImageUse::empty())?;
        let info = resource.info();
        assert_eq!(
            (info.kind(), info.dimensions(), info.extent()),
            (kind, dimensions, extent)
        );
        assert_eq!([info.width(), info.height()], extent[..2]);
        assert_eq!((info.layers(), info.levels()), (spec.layers as usize, 3));

        let mut mapped = resource.map(&d3d.stream)?;
        for (index, new) in new.iter().enumerate() {
            let layer = index / 3;
            let level = index % 3;
            let seen = match spec.dimensions {
                1 => exchange(&d3d.stream, mapped.line_mut(layer, level)?, new)?,
                2 => exchange(&d3d.stream, mapped.layer_mut(layer, level)?, new)?,
                _ => exchange(&d3d.stream, mapped.level_mut::<3>(level)?, new)?,
            };
            assert_eq!(seen, old[index], "layer {layer}, level {level} of {spec:?}");
        }
        if spec.dimensions == 2 {
            assert_fails!(mapped.line(0, 0), Error::DimensionMismatch { .. });
        } else {
            assert_fails!(mapped.layer(0, 0), Error::DimensionMismatch { .. });
        }
        mapped.unmap()?;
        assert_eq!(d3d.device.read(&texture, spec)?, new, "{spec:?}");
    }
    Ok(())
}

fn every_shape_by_whole_level<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let all_layers = |parts: &[Vec<u8>], level| {
        Vec::from_iter(parts[level..].iter().step_by(3).flatten().copied())
    };
    for (spec, _, dimensions, _) in shapes() {
        let old = noise(spec, 3);
        let new = noise(spec, 4);
        let texture = d3d.device.make(spec, &old)?;
        let mut resource =
            d3d.interop
                .register_image::<Rgba>(&texture, Access::ReadWrite, ImageUse::empty())?;
        let mut mapped = resource.map(&d3d.stream)?;
        for level in 0..3 {
            let new = all_layers(&new, level);
            let seen = match dimensions {
                1 => exchange(&d3d.stream, mapped.level_mut::<1>(level)?, &new)?,
                2 => exchange(&d3d.stream, mapped.level_mut::<2>(level)?, &new)?,
                _ => exchange(&d3d.stream, mapped.level_mut::<3>(level)?, &new)?,
            };
            assert_eq!(seen, all_layers(&old, level), "level {level} of {spec:?}");
        }
        mapped.unmap()?;
        assert_eq!(d3d.device.read(&texture, spec)?, new, "{spec:?}");
    }
    Ok(())
}

fn every_shape_lends_textures_and_surfaces<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    for (spec, ..) in shapes() {
        let texture = d3d.device.make(spec, &[])?;
        let mut resource =
            d3d.interop
                .register_image::<Rgba>(&texture, Access::ReadWrite, ImageUse::SURFACE)?;
        let mut mapped = resource.map(&d3d.stream)?;
        let sampler = Sampler::new().with_normalized_coordinates();
        let top = mapped.texture(&sampler)?;
        let chain = mapped.texture(&sampler.with_mipmaps(Filter::Nearest))?;
        assert_ne!(top.as_raw(), chain.as_raw(), "{spec:?}");
        assert_ne!(mapped.surface()?.as_raw(), 0, "{spec:?}");
    }
    Ok(())
}

fn every_texel_type<D: Direct3d>() -> Fallible {
    fn trip<D: Direct3d, T: Texel>(d3d: &Fixture<D>, format: DXGI_FORMAT) -> Fallible {
        let spec = Spec {
            format,
            texel_bytes: size_of::<T>(),
            ..Spec::rgba8([5, 3])
        };
        let old = noise(spec, 5);
        let new = noise(spec, 6);
        let texture = d3d.device.make(spec, &old)?;
        let mut resource =
            d3d.interop
                .register_image::<T>(&texture, Access::ReadWrite, ImageUse::empty())?;
        assert_eq!(
            exchange(
                &d3d.stream,
                resource.map(&d3d.stream)?.array_mut::<2>()?,
                &new[0]
            )?,
            old[0],
            "{format:?}"
        );
        assert_eq!(d3d.device.read(&texture, spec)?, new, "{format:?}");
        Ok(())
    }
    let d3d = Fixture::<D>::new()?;
    macro_rules! trips {
        ($($texel:ty: $($format:ident)*;)*) => { $($(trip::<D, $texel>(&d3d, $format)?;)*)* };
    }
    trips! {
        u8: DXGI_FORMAT_A8_UNORM DXGI_FORMAT_R8_UNORM DXGI_FORMAT_R8_UINT;
        i8: DXGI_FORMAT_R8_SNORM DXGI_FORMAT_R8_SINT;
        u16: DXGI_FORMAT_R16_UNORM DXGI_FORMAT_R16_UINT;
        i16: DXGI_FORMAT_R16_SNORM DXGI_FORMAT_R16_SINT;
        u32: DXGI_FORMAT_R32_UINT;
        i32: DXGI_FORMAT_R32_SINT;
        f32: DXGI_FORMAT_R32_FLOAT;
        [u8; 2]: DXGI_FORMAT_R8G8_UNORM DXGI_FORMAT_R8G8_UINT;
        [i8; 2]: DXGI_FORMAT_R8G8_SNORM DXGI_FORMAT_R8G8_SINT;
        [u16; 2]: DXGI_FORMAT_R16G16_UNORM DXGI_FORMAT_R16G16_UINT;
        [i16; 2]: DXGI_FORMAT_R16G16_SNORM DXGI_FORMAT_R16G16_SINT;
        [u32; 2]: DXGI_FORMAT_R32G32_UINT;
        [i32; 2]: DXGI_FORMAT_R32G32_SINT;
        [f32; 2]: DXGI_FORMAT_R32G32_FLOAT;
        [u8; 4]: DXGI_FORMAT_R8G8B8A8_UNORM DXGI_FORMAT_R8G8B8A8_UNORM_SRGB
            DXGI_FORMAT_R8G8B8A8_UINT DXGI_FORMAT_B8G8R8A8_UNORM;
        [i8; 4]: DXGI_FORMAT_R8G8B8A8_SNORM DXGI_FORMAT_R8G8B8A8_SINT;
        [u16; 4]: DXGI_FORMAT_R16G16B16A16_UNORM DXGI_FORMAT_R16G16B16A16_UINT;
        [i16; 4]: DXGI_FORMAT_R16G16B16A16_SNORM DXGI_FORMAT_R16G16B16A16_SINT;
        [u32; 4]: DXGI_FORMAT_R32G32B32A32_UINT;
        [i32; 4]: DXGI_FORMAT_R32G32B32A32_SINT;
        [f32; 4]: DXGI_FORMAT_R32G32B32A32_FLOAT;
    }
    #[cfg(feature = "half-2")]
    trips! {
        half::f16: DXGI_FORMAT_R16_FLOAT;
        [half::f16; 2]: DXGI_FORMAT_R16G16_FLOAT;
        [half::f16; 4]: DXGI_FORMAT_R16G16B16A16_FLOAT;
    }
    // Its fourth byte need not survive a trip.
    let padded = d3d.try_register(Spec {
        format: DXGI_FORMAT_B8G8R8X8_UNORM,
        ..Spec::rgba8([5, 3])
    })??;
    assert_eq!(padded.info().format(), Rgba::FORMAT);
    Ok(())
}

fn a_batch_is_one_driver_call<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let spec = Spec::rgba8([4, 2]);
    let buffer = d3d.buffer(&ramp(8))?;
    let texture = d3d.device.make(spec, &[])?;
    let mut source = d3d
        .interop
        .register_buffer::<Rgba>(&buffer, Access::ReadOnly)?;
    // A second connection to the device is as good as the first.
    let mut target = connect(&d3d.device)?.register_image::<Rgba>(
        &texture,
        Access::WriteDiscard,
        ImageUse::empty(),
    )?;
    let calls = record(|| {
        let mut batch = map_all(&d3d.stream, (&mut source, &mut target))?;
        let (source, mut target) = batch.members();
        target
            .array_mut::<2>()?
            .copy_from(&d3d.stream, source.view().reshape([4, 2])?)?;
        batch.unmap()
    })?;
    assert_eq!(
        (
            calls.count("GraphicsMapResources"),
            calls.count("GraphicsUnmapResources")
        ),
        (1, 1)
    );
    assert_eq!(
        d3d.device.read(&texture, spec)?,
        [bytemuck::cast_slice(&ramp(8))]
    );

    let mut stranger = Fixture::<D>::new()?.try_register(spec)??;
    let message = assert_fails!(
        map_all(&d3d.stream, (&mut source, &mut stranger)),
        Error::InvalidArgument { .. }
    );
    assert!(message.contains("different graphics contexts"), "{message}");
    Ok(())
}

fn every_access<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let buffer = d3d.buffer(&[0; 4])?;
    let mut resource = d3d
        .interop
        .register_buffer::<u32>(&buffer, Access::WriteDiscard)?;
    resource
        .map(&d3d.stream)?
        .view_mut()?
        .fill(&d3d.stream, 3)?;
    resource.set_access(Access::ReadOnly)?;
    let mut mapped = resource.map(&d3d.stream)?;
    assert_eq!(mapped.view().to_vec(&d3d.stream)?, [3; 4]);
    assert_fails!(mapped.view_mut(), Error::ReadOnly);
    mapped.unmap()?;
    assert_eq!(d3d.words(&buffer, 4)?, [3; 4]);
    Ok(())
}

fn a_kernel_writes_a_buffer<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let from = d3d.buffer(&ramp(1000))?;
    let to = d3d.buffer(&[0; 1000])?;
    let mut source = d3d
        .interop
        .register_buffer::<u32>(&from, Access::ReadOnly)?;
    let mut target = d3d
        .interop
        .register_buffer::<u32>(&to, Access::WriteDiscard)?;
    let kernels = Kernels::new(d3d.interop.cuda())?;
    let mut batch = map_all(&d3d.stream, (&mut source, &mut target))?;
    let (source, mut target) = batch.members();
    kernels.delay(&d3d.stream)?;
    kernels.scale(&d3d.stream, target.view_mut()?, source.view(), 3)?;
    batch.unmap()?;
    assert_eq!(
        d3d.words(&to, 1000)?,
        Vec::from_iter(ramp(1000).iter().map(|word| word * 3))
    );
    Ok(())
}
