//! A shared image's surfaces and textures in a pass reach the same texels as those of a mapping.

use crate::fixtures::pass_images::{ImageChecks, SamplerCase};
use crate::fixtures::passes::{PASSES_PTX, kernel, on_each_route};
use crate::fixtures::renderer::Sharer;
use crate::harness::prelude::*;

tests_on_each_sharer! {
    []
        each_view_is_made_once_and_is_valid;
    [Gpu]
        a_surface_reaches_each_texel,
        a_texture_reads_each_format_as_cudas_does,
        a_texture_filters_and_addresses_as_cudas_does;
}

fn shapes<T: Texel>() -> [ImageSpec<T>; 4] {
    [
        ImageSpec::new([77, 45]),
        ImageSpec::volume([21, 13, 9]),
        ImageSpec::layered([37, 21], 3),
        ImageSpec::cube(32),
    ]
    .map(|spec| spec.with_levels(3))
}

/// Colour images of each kind that the renderer reads differently.
fn colour_images() -> [ImageSpec<[u8; 4]>; 6] {
    let plain = ImageSpec::new([77, 45]);
    [
        plain,
        plain.with_encoding(Encoding::Integer),
        plain.with_encoding(Encoding::Srgb),
        plain.with_bgra(),
        plain.with_bgra().with_encoding(Encoding::Srgb),
        plain.with_bgra().with_srgb_view(),
    ]
}

fn colour_samplers() -> [SamplerCase; 3] {
    let normalised = SamplerCase::PLAIN.normalised();
    [
        SamplerCase::PLAIN,
        normalised,
        normalised.with(Sampler::with_srgb),
    ]
}

/// Samplers for floats, with each setting that a pass allows for an image of these dimensions.
fn samplers(dimensions: usize) -> Vec<SamplerCase> {
    let plain = match dimensions {
        2 => SamplerCase::PLAIN,
        _ => SamplerCase::PLAIN.unit_coordinates(),
    };
    let linear = plain.with(|it| it.with_filter(Filter::Linear));
    let border =
        |colour| linear.with(|it| it.with_address(AddressMode::Border).with_border(colour));
    let repeating = [AddressMode::Wrap, AddressMode::Mirror, AddressMode::Clamp];
    let trilinear = linear.levels(Filter::Linear);
    vec![
        plain,
        linear,
        border([0.0; 4]),
        border([0.0, 0.0, 0.0, 1.0]),
        border([1.0; 4]).unit_coordinates(),
        linear
            .unit_coordinates()
            .with(|it| it.with_address_per_axis(repeating)),
        SamplerCase::PLAIN.levels(Filter::Nearest),
        trilinear,
        trilinear.with(|it| it.with_mip_range(0.5, 1.25)),
        trilinear.with(|it| it.with_mip_bias(-0.5)),
    ]
}

/// The validation layer checks each view and sampler, and the stand-in each handle.
fn each_view_is_made_once_and_is_valid(sharer: &impl Sharer, _: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let mut table = Table::default();
        let for_bytes = |dimensions| {
            samplers(dimensions)
                .into_iter()
                .map(SamplerCase::normalised)
        };
        let plain = std::iter::zip(shapes(), [2, 3, 3, 3].map(|it| for_bytes(it).collect()));
        let colours = colour_images().map(|spec| (spec, colour_samplers().to_vec()));
        for (spec, samplers) in plain.chain(colours) {
            let (mut image, _) = sharer.shared_image::<[u8; 4]>(spec, Access::ReadWrite)?;
            let mut handles = || {
                let mut pass = launcher.begin();
                let mut member = pass.add(&mut image)?;
                let mut handles = vec![member.surface()?.as_raw()];
                for case in &samplers {
                    handles.push(member.texture(&case.sampler)?.as_raw());
                }
                pass.submit().map(|()| handles)
            };
            table.check(format_args!("{spec:?}"), || {
                same_bits("handles", &handles()?, &handles()?)
            });
        }
        let nothing = kernel(launcher, PASSES_PTX, "nothing")?;
        let (mut image, _) = sharer.shared_image(shapes::<f32>()[0], Access::ReadWrite)?;
        let mut pass = launcher.begin();
        let mut member = pass.add(&mut image)?;
        let levels = cuda_interop::kernel::Indirect(member.level_surfaces([2, 0])?);
        // SAFETY: the kernel has no parameters, and touches nothing.
        unsafe { pass.launch(&nothing, ONE_THREAD, (levels,))? };
        pass.submit()?;
        table.finish()
    })
}

fn a_surface_reaches_each_texel(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let mut checks = ImageChecks::new(sharer, stream, launcher)?;
        let mut table = Table::default();
        macro_rules! check {
            ($($specs:expr),*) => {$(
                for spec in $specs {
                    let (mut image, _) = sharer.shared_image(spec, Access::ReadWrite)?;
                    table.case(format_args!("{spec:?}"), checks.surfaces(&mut image));
                }
            )*};
        }
        check!(colour_images(), shapes::<u32>(), shapes::<[f32; 4]>());
        check!(
            [shapes::<u8>()[0]],
            [shapes::<[i8; 2]>()[0]],
            [shapes::<[u16; 4]>()[0]]
        );
        table.finish()
    })
}

fn a_texture_reads_each_format_as_cudas_does(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    on_each_route(sharer, |launcher| {
        let mut checks = ImageChecks::new(sharer, stream, launcher)?;
        let mut table = Table::default();
        macro_rules! check {
            ($specs:expr, $samplers:expr) => {
                for spec in $specs {
                    let (mut image, _) = sharer.shared_image(spec, Access::ReadWrite)?;
                    checks.fill(&mut image)?;
                    for case in $samplers {
                        let name = format_args!("{spec:?} {case:?}");
                        table.case(name, checks.texture(&mut image, case));
                    }
                }
            };
            ($($texel:ty),*; $samplers:expr) => {$(
                check!([ImageSpec::<$texel>::new([19, 7])], $samplers);
            )*};
        }
        let plain = SamplerCase::PLAIN;
        let white_border =
            plain.with(|it| it.with_address(AddressMode::Border).with_border([1.0; 4]));
        check!(colour_images(), colour_samplers());
        check!(u8, [i8; 2], [i8; 4], [u16; 2], i16, [i16; 4]; [plain, plain.normalised()]);
        check!([u32; 2], [i32; 4], f32; [plain, white_border]);
        #[cfg(feature = "half-2")]
        check!([half::f16; 4]; [plain]);
        table.finish()
    })
}

fn a_texture_filters_and_addresses_as_cudas_does(
    sharer: &impl Sharer,
    stream: &Stream,
) -> Fallible {
    on_each_route(sharer, |launcher| {
        let mut checks = ImageChecks::new(sharer, stream, launcher)?;
        let mut table = Table::default();
        for spec in shapes::<[f32; 4]>() {
            let (mut image, _) = sharer.shared_image(spec, Access::ReadWrite)?;
            checks.fill(&mut image)?;
            let info = image.info();
            for (index, case) in samplers(info.dimensions()).into_iter().enumerate() {
                let name = format!("{:?} {:?}, sampler {index}", info.kind(), info.extent());
                table.case(name, checks.texture(&mut image, case));
            }
        }
        table.finish()
    })
}
