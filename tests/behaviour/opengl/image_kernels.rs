//! Kernels reach mapped GL images through surfaces and textures.

use crate::harness::prelude::*;

tests_also_staged! {
    [Gl, Gpu]
        surfaces_read_and_write_every_target,
        surfaces_reach_every_layer_and_level,
        textures_sample_every_target,
        textures_sample_every_level,
        each_level_is_sampled_alone,
        the_one_level_in_use_of_an_array_is_sampled,
        a_texture_gathers;
    // A staged frame does wait.
    [Gl, NotStaged]
        steady_frames_never_wait_and_keep_few_objects;
}

const SIZE: [usize; 3] = [13, 7, 5];

/// Safe calls of the kernels in `gl_images.cu`.
struct ImageKernels<'a> {
    stream: &'a Stream,
    add_ramp: Function,
    sample: Function,
    gather: Function,
}

/// The kernels' `Shape`.
fn shape(target: GlTarget) -> u32 {
    match target {
        GlTarget::Texture3D => 1,
        GlTarget::Texture2DArray => 2,
        GlTarget::CubeMap => 3,
        _ => 0,
    }
}

impl<'a> ImageKernels<'a> {
    fn new(stream: &'a Stream) -> Result<Self> {
        let module = stream
            .context()
            .load_ptx(include_str!("../fixtures/kernels/gl_images.ptx"))?;
        let [add_ramp, sample, gather] =
            ["add_ramp", "sample", "gather"].map(|name| module.function(name));
        Ok(Self {
            stream,
            add_ramp: add_ramp?,
            sample: sample?,
            gather: gather?,
        })
    }

    fn add_ramp(&self, surface: Surface<'_>, target: GlTarget, size: [usize; 3]) -> Result<()> {
        let arguments = (surface, shape(target), size.map(|length| length as u32));
        // SAFETY: the types are the kernel's, and the hardware checks the bounds of a surface.
        unsafe {
            self.add_ramp
                .launch(self.stream, LaunchConfig::for_size(size), arguments)
        }
    }

    fn sample(&self, texture: Texture<'_>, image: &GlImage, level: usize) -> Result<Vec<u32>> {
        let size = image.level_size(level);
        let mut out = DeviceBuffer::zeroed(self.stream, image.level_len(level))?;
        let arguments = (
            &mut out,
            texture,
            shape(image.target),
            size.map(|length| length as u32),
            level as f32,
        );
        // SAFETY: the types are the kernel's, and `out` has a word for each texel.
        unsafe {
            self.sample
                .launch(self.stream, LaunchConfig::for_size(size), arguments)?
        };
        out.to_vec(self.stream)
    }

    fn gather(&self, texture: Texture<'_>, x: f32, y: f32) -> Result<Vec<u32>> {
        let mut out = DeviceBuffer::zeroed(self.stream, 4)?;
        // SAFETY: the types are the kernel's, and its one thread writes four words.
        unsafe {
            self.gather
                .launch(self.stream, ONE_THREAD, (&mut out, texture, x, y))?
        };
        out.to_vec(self.stream)
    }
}

/// What `add_ramp` makes of these texels, run so many times.
fn plus_ramp(texels: &[u32], times: u32) -> Vec<u32> {
    texels
        .iter()
        .zip(ramp(texels.len()))
        .map(|(texel, step)| texel.wrapping_add(step * times))
        .collect()
}

/// Runs `check` on an image of each target, with the noise in its levels.
fn on_targets(
    targets: &[GlTarget],
    levels: usize,
    check: impl Fn(&GlFixture, &ImageKernels<'_>, &GlImage, Vec<Vec<u32>>) -> Fallible,
) -> Fallible {
    let gl = GlFixture::new()?;
    let kernels = ImageKernels::new(&gl.stream)?;
    let mut table = Table::default();
    for target in targets {
        let image = GlImage::new(*target, R32UI, SIZE, levels);
        table.case(
            format!("{target:?}"),
            check(&gl, &kernels, &image, image.fill(1)),
        );
    }
    table.finish()
}

fn surfaces_read_and_write_every_target() -> Fallible {
    on_targets(&TARGETS, 1, |gl, kernels, image, levels| {
        let mut resource = image.register::<u32>(gl, Access::ReadWrite, ImageUse::SURFACE)?;
        let slow = Kernels::new(gl.stream.context())?;
        for frame in 1..3 {
            let mut mapped = resource.map(&gl.stream)?;
            // GL must wait for the kernel, however late that is.
            slow.delay(&gl.stream)?;
            kernels.add_ramp(mapped.surface()?, image.target, image.size)?;
            mapped.unmap()?;
            same_bits(
                format!("frame {frame}"),
                &image.read(0),
                &plus_ramp(&levels[0], frame),
            )?;
        }
        Ok(())
    })
}

fn surfaces_reach_every_layer_and_level() -> Fallible {
    on_targets(
        &[
            GlTarget::Texture2D,
            GlTarget::Texture2DArray,
            GlTarget::CubeMap,
        ],
        3,
        |gl, kernels, image, levels| {
            let mut resource = image.register::<u32>(gl, Access::ReadWrite, ImageUse::SURFACE)?;
            for (level, texels) in levels.iter().enumerate() {
                let [width, height, layers] = image.level_size(level);
                let mut mapped = resource.map(&gl.stream)?;
                for layer in 0..layers {
                    kernels.add_ramp(
                        mapped.layer_mut(layer, level)?.surface()?,
                        GlTarget::Texture2D,
                        [width, height, 1],
                    )?;
                }
                mapped.unmap()?;
                let expected = Vec::from_iter(
                    texels
                        .chunks(width * height)
                        .flat_map(|layer| plus_ramp(layer, 1)),
                );
                same_bits(format!("level {level}"), &image.read(level), &expected)?;
            }
            Ok(())
        },
    )
}

fn textures_sample_every_target() -> Fallible {
    on_targets(&TARGETS, 1, |gl, kernels, image, _| {
        let mut resource = image.register::<u32>(gl, Access::ReadOnly, ImageUse::empty())?;
        for frame in 2..4 {
            let levels = image.fill::<u32>(frame);
            let mapped = resource.map(&gl.stream)?;
            let texture = mapped.texture(&Sampler::new().with_normalized_coordinates())?;
            same_bits(
                format!("frame {frame}"),
                &kernels.sample(texture, image, 0)?,
                &levels[0],
            )?;
        }
        Ok(())
    })
}

fn textures_sample_every_level() -> Fallible {
    let targets = [
        GlTarget::Texture2D,
        GlTarget::Texture3D,
        GlTarget::Texture2DArray,
        GlTarget::CubeMap,
    ];
    on_targets(&targets, 3, |gl, kernels, image, levels| {
        let mut resource = image.register::<u32>(gl, Access::ReadOnly, ImageUse::empty())?;
        let mapped = resource.map(&gl.stream)?;
        let sampler = Sampler::new()
            .with_normalized_coordinates()
            .with_mipmaps(Filter::Nearest);
        let texture = match image.has_depth() {
            true => mapped.mipmapped::<3>()?.texture(&sampler)?,
            false => mapped.mipmapped::<2>()?.texture(&sampler)?,
        };
        for (level, texels) in levels.iter().enumerate() {
            same_bits(
                format!("level {level}"),
                &kernels.sample(texture, image, level)?,
                texels,
            )?;
        }
        // GL has no fourth level, although the size would allow one.
        let [last, beyond] = [2, 3].map(|level| kernels.sample(texture, image, level));
        let last = last?;
        let beyond = beyond?;
        if beyond.iter().all(|texel| last.contains(texel)) {
            Ok(())
        } else {
            Err("read past GL's last level".into())
        }
    })
}

fn each_level_is_sampled_alone() -> Fallible {
    let targets = [
        GlTarget::Texture3D,
        GlTarget::Texture2DArray,
        GlTarget::CubeMap,
    ];
    on_targets(&targets, 3, |gl, kernels, image, levels| {
        let mut resource = image.register::<u32>(gl, Access::ReadOnly, ImageUse::empty())?;
        let mapped = resource.map(&gl.stream)?;
        let sampler = Sampler::new().with_normalized_coordinates();
        for (level, texels) in levels.iter().enumerate() {
            let seen =
                kernels.sample(mapped.level::<3>(level)?.texture(&sampler)?, image, level)?;
            same_bits(format!("level {level}"), &seen, texels)?;
        }
        Ok(())
    })
}

/// The storage of each has room for more levels, or may have.
fn the_one_level_in_use_of_an_array_is_sampled() -> Fallible {
    const TARGET: u32 = gl::TEXTURE_2D_ARRAY;
    let gl = GlFixture::new()?;
    let kernels = ImageKernels::new(&gl.stream)?;
    let mut table = Table::default();
    let mut check = |name: &str, image: &GlImage| {
        table.check(name, || {
            let texels = image.noise::<u32>(1).remove(0);
            image.write(0, &texels);
            let mut resource = image.register::<u32>(&gl, Access::ReadOnly, ImageUse::empty())?;
            let mapped = resource.map(&gl.stream)?;
            let texture = mapped.texture(&Sampler::new().with_normalized_coordinates())?;
            same_bits("level 0", &kernels.sample(texture, image, 0)?, &texels)
        })
    };
    let [width, height, layers] = SIZE.map(|length| length as i32);
    let (layout, scalar, no_pixels) = (R32UI.layout, R32UI.scalar, std::ptr::null());
    let immutable = GlImage::new(GlTarget::Texture2DArray, R32UI, SIZE, 3);
    // SAFETY: each call is on the texture that has just been bound, and null pixels are not read.
    unsafe {
        gl::TexParameteri(TARGET, gl::TEXTURE_MAX_LEVEL, 0);
        check("cut short", &immutable);
        for filter in [gl::NEAREST, gl::NEAREST_MIPMAP_NEAREST] {
            let name = gl_empty_image(TARGET);
            let format = R32UI.internal as i32;
            gl::TexParameteri(TARGET, gl::TEXTURE_MIN_FILTER, filter as i32);
            gl::TexImage3D(
                TARGET, 0, format, width, height, layers, 0, layout, scalar, no_pixels,
            );
            let mutable = GlImage {
                name,
                levels: 1,
                ..immutable
            };
            check(&format!("mutable, with the filter {filter:#x}"), &mutable);
        }
    }
    table.finish()
}

fn a_texture_gathers() -> Fallible {
    on_targets(&[GlTarget::Texture2D], 1, |gl, kernels, image, levels| {
        let mut resource = image.register::<u32>(gl, Access::ReadOnly, ImageUse::GATHER)?;
        let gathered = kernels.gather(
            resource.map(&gl.stream)?.texture(&Sampler::new())?,
            3.0,
            5.0,
        )?;
        same_bits(
            "gather",
            &gathered,
            &[[2, 5], [3, 5], [3, 4], [2, 4]].map(|[x, y]| levels[0][y * SIZE[0] + x]),
        )
    })
}

fn steady_frames_never_wait_and_keep_few_objects() -> Fallible {
    const FRAMES: u32 = 1000;
    const MOST_OBJECTS: usize = 200;
    let gl = GlFixture::new()?;
    let kernels = ImageKernels::new(&gl.stream)?;
    let image = GlImage::flat(R32UI, [13, 7]);
    let levels = image.fill(1);
    let mut resource = image.register::<u32>(&gl, Access::ReadWrite, ImageUse::SURFACE)?;
    let mut waits = 0;
    let mut made = 0;
    let mut released = 0;
    let mut most_alive = 0;
    for frame in 1..=FRAMES {
        let log = record(|| {
            kernels.add_ramp(
                resource.map(&gl.stream)?.surface()?,
                image.target,
                image.size,
            )
        })?;
        waits += log.count("Synchronize");
        made += log.count("Create");
        released += log.count("Destroy");
        most_alive = most_alive.max(made - released);
        // As a swap chain would, let the host run only a few frames ahead.
        if frame % 4 == 0 {
            gl.stream.synchronize()?;
        }
    }
    assert_eq!(waits, 0);
    assert!(
        most_alive <= MOST_OBJECTS,
        "{most_alive} objects were alive at once"
    );
    match stand_in() {
        Some(driver) => assert!((1..=MOST_OBJECTS).contains(&driver.live("surface"))),
        None => assert_eq!(image.read::<u32>(0), plus_ramp(&levels[0], FRAMES)),
    }
    Ok(())
}
