//! Each setting of a sampler changes what a kernel reads, as documented.

use crate::fixtures::image_kernels::{ImageKernels, Level, Point, Reads, Shape};
use crate::fixtures::texels::Values;
use crate::harness::prelude::*;
use AddressMode::{Border, Clamp, Mirror, Wrap};

tests! {
    [Gpu]
        coordinates_are_addressed_and_filtered,
        each_axis_has_its_own_address_mode,
        colours_are_converted,
        mip_settings_choose_the_level;
}

fn normalized() -> Sampler {
    Sampler::new().with_normalized_coordinates()
}

fn check_point(
    kernels: &ImageKernels,
    texture: Texture<'_>,
    (shape, level): (Shape, Level),
    point: Point,
    expected: Values,
) -> Fallible {
    Ok(expected.compare(&kernels.sample(texture, (shape, level, expected.reads), &[point])?)?)
}

fn near(numbers: &[f64], tolerance: f64) -> Values {
    Values {
        reads: Reads::Float,
        channels: numbers.len(),
        numbers: numbers.to_vec(),
        tolerance,
    }
}

fn at(at: [f32; 3]) -> Point {
    Point {
        at,
        ..Point::default()
    }
}

fn coordinates_are_addressed_and_filtered() -> Fallible {
    let kernels = ImageKernels::new(stream()?)?;
    let mut failures = Table::default();
    let texels = [10f32, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, 80.0];
    let array = CudaArray2D::from_slice(&kernels.stream, [4, 2], &texels)?;
    let pitched = PitchedBuffer::from_slice(&kernels.stream, [4, 2], &texels)?;
    let linear = || Sampler::new().with_filter(Filter::Linear);
    let table = [
        ("nearest", Sampler::new(), [1.9, 1.1], 60.0),
        ("clamp below", Sampler::new(), [-1.5, 0.5], 10.0),
        ("clamp above", Sampler::new(), [5.5, 2.5], 80.0),
        (
            "default border",
            Sampler::new().with_address(Border),
            [4.5, 0.5],
            0.0,
        ),
        (
            "inside a border",
            Sampler::new().with_address(Border),
            [3.5, 0.5],
            40.0,
        ),
        ("normalised", normalized(), [0.625, 0.75], 70.0),
        ("normalised clamp", normalized(), [1.375, 0.25], 40.0),
        (
            "wrap above",
            normalized().with_address(Wrap),
            [1.375, 0.25],
            20.0,
        ),
        (
            "wrap below",
            normalized().with_address(Wrap),
            [-0.375, -0.25],
            70.0,
        ),
        (
            "mirror above",
            normalized().with_address(Mirror),
            [1.375, 0.25],
            30.0,
        ),
        (
            "mirror below",
            normalized().with_address(Mirror),
            [-0.375, -0.25],
            20.0,
        ),
        ("linear at a centre", linear(), [1.5, 0.5], 20.0),
        ("linear along x", linear(), [1.25, 0.5], 17.5),
        ("linear along both", linear(), [1.0, 1.0], 35.0),
        (
            "linear across a wrap",
            normalized().with_filter(Filter::Linear).with_address(Wrap),
            [1.0, 0.25],
            25.0,
        ),
        (
            "linear into a border",
            linear().with_address(Border).with_border([100.0; 4]),
            [4.0, 0.5],
            70.0,
        ),
    ];
    for resource in [
        ResourceDesc::array(array.view()),
        ResourceDesc::pitched(pitched.view())?,
    ] {
        for (name, sampler, [x, y], expected) in &table {
            failures.check(format!("{name} on {:?}", resource.kind()), || {
                let texture = resource.texture(sampler)?;
                let how = (Shape::Plane, Level::Base);
                check_point(
                    &kernels,
                    texture,
                    how,
                    at([*x, *y, 0.0]),
                    near(&[*expected], 0.01),
                )
            });
        }
    }
    failures.finish()
}

fn each_axis_has_its_own_address_mode() -> Fallible {
    let kernels = ImageKernels::new(stream()?)?;
    let mut failures = Table::default();
    let array = CudaArray3D::from_slice(
        &kernels.stream,
        [4; 3],
        &Vec::from_iter((0..64u8).map(f32::from)),
    )?;
    // Of four texels, the coordinate 1.375 wraps to texel 1, mirrors to 2 and clamps to 3.
    let table = [
        ([Wrap, Mirror, Clamp], [1, 2, 3]),
        ([Clamp, Wrap, Mirror], [3, 1, 2]),
        ([Mirror, Clamp, Wrap], [2, 3, 1]),
    ];
    for (modes, [x, y, z]) in table {
        failures.check(format!("{modes:?}"), || {
            let texture = array.texture(&normalized().with_address_per_axis(modes))?;
            let expected = near(&[f64::from(x + 4 * y + 16 * z)], 0.0);
            check_point(
                &kernels,
                texture,
                (Shape::Volume, Level::Base),
                at([1.375; 3]),
                expected,
            )
        });
    }
    failures.finish()
}

fn colours_are_converted() -> Fallible {
    fn read<T: Texel>(
        kernels: &ImageKernels,
        texel: T,
        sampler: Sampler,
        x: f32,
        expected: Values,
    ) -> Fallible {
        let array = CudaArray2D::from_slice(&kernels.stream, [1, 1], &[texel])?;
        check_point(
            kernels,
            array.texture(&sampler)?,
            (Shape::Plane, Level::Base),
            at([x, 0.5, 0.0]),
            expected,
        )
    }
    fn border<T: Texel>(kernels: &ImageKernels, failures: &mut Table, colour: T) {
        let expected = Values::of(&[colour]);
        let sampler = Sampler::new()
            .with_address(Border)
            .with_border(std::array::from_fn(|i| expected.numbers[i] as f32));
        let case = format!("a border of {}", std::any::type_name::<T>());
        failures.check(case, || read(kernels, T::zeroed(), sampler, -1.5, expected));
    }
    let kernels = ImageKernels::new(stream()?)?;
    let mut failures = Table::default();
    border(&kernels, &mut failures, [0.25f32, -2.0, 300.0, 1.0]);
    border(&kernels, &mut failures, [1u8, 2, 200, 255]);
    border(&kernels, &mut failures, [1i8, -2, 100, -128]);
    border(&kernels, &mut failures, [1u16, 2, 300, 60_000]);
    border(&kernels, &mut failures, [1i16, -2, 300, -30_000]);
    border(&kernels, &mut failures, [1u32, 2, 70_000, 3 << 30]);
    border(&kernels, &mut failures, [1i32, -2, 70_000, -70_000]);

    let fractions = || Sampler::new().with_normalized_values();
    failures.check("a normalised border", || {
        let sampler = fractions()
            .with_address(Border)
            .with_border([0.2, 0.4, 0.6, 1.0]);
        read(
            &kernels,
            [0u8; 4],
            sampler,
            -1.5,
            near(&[0.2, 0.4, 0.6, 1.0], 0.005),
        )
    });
    failures.check("sRGB, which leaves alpha linear", || {
        read(
            &kernels,
            [64u8, 128, 255, 128],
            fractions().with_srgb(),
            0.5,
            near(&[0.0513, 0.2159, 1.0, 0.502], 0.005),
        )
    });
    failures.check("a linear filter on normalised integers", || {
        let sampler = fractions().with_filter(Filter::Linear).with_address(Border);
        read(
            &kernels,
            [255u8, 102],
            sampler,
            1.0,
            near(&[0.5, 0.2], 0.005),
        )
    });
    failures.finish()
}

fn mip_settings_choose_the_level() -> Fallible {
    let kernels = ImageKernels::new(stream()?)?;
    let mut failures = Table::default();
    let mut array = MipmappedArray::<f32, 2>::new(
        &kernels.stream,
        [16, 16],
        ArrayKind::Plain,
        ImageUse::empty(),
        4,
    )?;
    // So what a kernel reads is the level that it came from.
    (0..4).try_for_each(|level| array.level_mut(level)?.fill(&kernels.stream, level as f32))?;
    let given = |level| {
        (
            Level::Given,
            Point {
                level,
                ..at([0.5; 3])
            },
        )
    };
    let footprint = |texels: [f32; 2]| {
        (
            Level::FromGradients,
            Point {
                gradients: texels.map(|n| n / 16.0),
                ..at([0.5; 3])
            },
        )
    };
    let trilinear = || {
        normalized()
            .with_filter(Filter::Linear)
            .with_mipmaps(Filter::Linear)
    };
    let table = [
        (
            "nearest, down",
            normalized().with_mipmaps(Filter::Nearest),
            given(1.25),
            1.0,
        ),
        (
            "nearest, up",
            normalized().with_mipmaps(Filter::Nearest),
            given(1.75),
            2.0,
        ),
        ("beyond the last level", normalized(), given(9.0), 3.0),
        ("linear", trilinear(), given(1.5), 1.5),
        (
            "below the range",
            normalized().with_mip_range(1.0, 2.0),
            given(0.0),
            1.0,
        ),
        (
            "above the range",
            normalized().with_mip_range(1.0, 2.0),
            given(3.0),
            2.0,
        ),
        ("no bias", normalized(), footprint([2.0, 2.0]), 1.0),
        (
            "a bias",
            normalized().with_mip_bias(1.0),
            footprint([2.0, 2.0]),
            2.0,
        ),
        (
            "a negative bias",
            normalized().with_mip_bias(-1.0),
            footprint([2.0, 2.0]),
            0.0,
        ),
        ("no anisotropy", trilinear(), footprint([8.0, 2.0]), 3.0),
        (
            "anisotropy",
            trilinear().with_anisotropy(16),
            footprint([8.0, 2.0]),
            1.0,
        ),
    ];
    for (name, sampler, (level, point), expected) in table {
        // The hardware only estimates a footprint's level.
        let expected = near(&[expected], if level == Level::Given { 0.1 } else { 0.4 });
        failures.check(name, || {
            check_point(
                &kernels,
                array.texture(&sampler)?,
                (Shape::Plane, level),
                point,
                expected,
            )
        });
    }
    failures.finish()
}
