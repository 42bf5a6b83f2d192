//! One registered GL image: what it tells, what it refuses, and its life.

use crate::harness::prelude::*;
use support::gl_util::{Framebuffer, check_error};

tests_also_staged! {
    [Gl]
        levels_stop_at_the_maximum_level,
        wrong_dimensions_are_refused,
        a_wrong_texel_type_is_refused,
        a_wrong_target_is_refused,
        a_missing_image_is_refused,
        multisampling_is_refused,
        unsupported_formats_are_refused,
        depth_formats_point_to_read_framebuffer,
        a_layer_or_level_out_of_range_is_refused,
        a_read_only_image_lends_nothing_writable,
        a_surface_needs_its_use,
        an_image_is_registered_once,
        new_storage_is_followed_after_a_detach,
        gl_state_is_left_alone,
        images_work_on_gl_33;
    [Gles]
        gles_state_is_left_alone,
        images_work_on_gles;
    // These look at the driver's registration, which a staged resource does not have.
    [Gl, NotStaged]
        an_image_tells_what_it_is,
        levels_count_from_the_base_level,
        a_batch_mixes_buffers_and_images;
}

type Rgba = [u8; 4];

const SIZE: [usize; 3] = [13, 7, 5];

fn register(gl: &GlFixture, target: GlTarget, name: u32) -> Result<Image<Rgba>> {
    gl.interop
        .register_image(target, name, Access::ReadWrite, ImageUse::empty())
}

fn read(gl: &GlFixture, resource: &mut Image<Rgba>) -> Result<Vec<Rgba>> {
    resource.map(&gl.stream)?.array::<2>()?.to_vec(&gl.stream)
}

fn set_parameter(image: &GlImage, name: u32, value: i32) {
    // SAFETY: neither call takes a pointer.
    unsafe {
        gl::BindTexture(image.target.as_raw(), image.name);
        gl::TexParameteri(image.target.as_raw(), name, value);
    }
}

/// Gives a 2D texture new mutable storage of undefined content.
fn reallocate(name: u32, format: GlFormat, [width, height]: [usize; 2]) -> GlImage {
    let GlFormat {
        internal,
        layout,
        scalar,
        ..
    } = format;
    let pixels = std::ptr::null();
    // SAFETY: null pixels are not read.
    unsafe {
        gl::BindTexture(gl::TEXTURE_2D, name);
        gl::TexImage2D(
            gl::TEXTURE_2D,
            0,
            internal as i32,
            width as i32,
            height as i32,
            0,
            layout,
            scalar,
            pixels,
        );
    }
    GlImage {
        name,
        target: GlTarget::Texture2D,
        format,
        size: [width, height, 1],
        levels: 1,
    }
}

fn an_image_tells_what_it_is() -> Fallible {
    let gl = GlFixture::new()?;
    for (target, extent, layers, levels, kind, dimensions) in [
        (GlTarget::Texture2D, [13, 7, 1], 1, 3, ArrayKind::Plain, 2),
        (GlTarget::Rectangle, [13, 7, 1], 1, 1, ArrayKind::Plain, 2),
        (GlTarget::Texture3D, [13, 7, 5], 1, 3, ArrayKind::Plain, 3),
        (
            GlTarget::Texture2DArray,
            [13, 7, 1],
            5,
            3,
            ArrayKind::Layered,
            3,
        ),
        (GlTarget::CubeMap, [13, 13, 1], 6, 3, ArrayKind::Cube, 3),
        (
            GlTarget::Renderbuffer,
            [13, 7, 1],
            1,
            1,
            ArrayKind::Plain,
            2,
        ),
    ] {
        let image = GlImage::new(target, RGBA8, SIZE, 3);
        let mut resource = register(&gl, target, image.name)?;
        let in_gl = (
            resource.gl_name(),
            resource.gl_target(),
            resource.gl_format(),
        );
        assert_eq!(in_gl, (Some(image.name), Some(target), Some(gl::RGBA8)));
        let before = resource.info();
        let raw = resource.as_raw();
        let mapped = resource.map(&gl.stream)?;
        for info in [before, mapped.info()] {
            let told = (
                info.extent(),
                info.layers(),
                info.levels(),
                info.kind(),
                info.dimensions(),
                info.format(),
            );
            assert_eq!(
                told,
                (extent, layers, levels, kind, dimensions, Rgba::FORMAT),
                "{target:?}"
            );
        }
        assert!(raw.is_some() && mapped.as_raw() == raw);
        if image.has_depth() {
            let whole = mapped.array::<3>()?;
            assert_eq!(
                (
                    whole.size(),
                    whole.kind(),
                    mapped.mipmapped::<3>()?.levels()
                ),
                (image.size, kind, levels)
            );
        }
    }
    Ok(())
}

fn levels_count_from_the_base_level() -> Fallible {
    let gl = GlFixture::new()?;
    let mut table = Table::default();
    for target in [
        GlTarget::Texture2D,
        GlTarget::Texture2DArray,
        GlTarget::CubeMap,
    ] {
        let image = GlImage::new(target, RGBA8, [20, 12, 2], 3);
        let old = image.fill::<Rgba>(1);
        let new = image.noise::<Rgba>(2);
        set_parameter(&image, gl::TEXTURE_BASE_LEVEL, 1);
        let check = || {
            let mut resource = register(&gl, target, image.name)?;
            let [width, height, _] = image.level_size(1);
            let info = resource.info();
            same_bits(
                "levels and size",
                &[info.levels(), info.extent()[0], info.extent()[1]],
                &[2, width, height],
            )?;
            // The driver would misplace single layers and faces.
            assert_eq!(resource.transport() == Transport::Staged, image.has_depth());
            let mut mapped = resource.map(&gl.stream)?;
            let first_layer = &old[1][..width * height];
            same_bits(
                "a layer",
                &mapped.layer(0, 0)?.to_vec(&gl.stream)?,
                first_layer,
            )?;
            for level in 0..2 {
                let old = &old[level + 1];
                let new = &new[level + 1];
                if image.has_depth() {
                    same_bits(
                        format!("level {level}"),
                        &mapped.level::<3>(level)?.to_vec(&gl.stream)?,
                        old,
                    )?;
                    mapped.level_mut::<3>(level)?.copy_from(&gl.stream, new)?;
                } else {
                    same_bits(
                        format!("level {level}"),
                        &mapped.level::<2>(level)?.to_vec(&gl.stream)?,
                        old,
                    )?;
                    mapped.level_mut::<2>(level)?.copy_from(&gl.stream, new)?;
                }
            }
            mapped.unmap()?;
            let expected = [&old[0], &new[1], &new[2]];
            (0..3).try_for_each(|level| {
                same_bits(
                    format!("GL's level {level}"),
                    &image.read(level),
                    expected[level],
                )
            })
        };
        table.case(format!("{target:?}"), check());
    }
    table.finish()
}

fn levels_stop_at_the_maximum_level() -> Fallible {
    let gl = GlFixture::new()?;
    let image = GlImage::new(GlTarget::Texture2D, RGBA8, SIZE, 4);
    set_parameter(&image, gl::TEXTURE_MAX_LEVEL, 1);
    assert_eq!(register(&gl, image.target, image.name)?.info().levels(), 2);
    Ok(())
}

fn wrong_dimensions_are_refused() -> Fallible {
    let gl = GlFixture::new()?;
    for image in TARGETS.map(|target| GlImage::new(target, RGBA8, SIZE, 2)) {
        let mut resource = register(&gl, image.target, image.name)?;
        let mut mapped = resource.map(&gl.stream)?;
        assert_fails!(mapped.array::<1>(), Error::DimensionMismatch { .. });
        let message = if image.has_depth() {
            assert_fails!(mapped.mipmapped::<2>(), Error::DimensionMismatch { .. });
            assert_fails!(mapped.level_mut::<2>(0), Error::DimensionMismatch { .. })
        } else {
            assert_fails!(mapped.mipmapped::<3>(), Error::DimensionMismatch { .. });
            assert_fails!(mapped.level_mut::<3>(0), Error::DimensionMismatch { .. })
        };
        assert!(message.contains('2') && message.contains('3'), "{message}");
        if image.target == GlTarget::Texture3D {
            assert_fails!(mapped.layer(0, 0), Error::DimensionMismatch { .. });
        }
    }
    Ok(())
}

fn a_wrong_texel_type_is_refused() -> Fallible {
    let gl = GlFixture::new()?;
    let image = GlImage::flat(RGBA8, [4, 4]);
    let access = Access::ReadWrite;
    let uses = ImageUse::empty();
    // The same size, the same channel type, and the same number of channels.
    let message = assert_fails!(
        image.register::<f32>(&gl, access, uses),
        Error::TexelMismatch { .. }
    );
    assert!(
        message.contains("f32") && message.contains("[u8; 4]"),
        "{message}"
    );
    assert_fails!(
        image.register::<[u8; 2]>(&gl, access, uses),
        Error::TexelMismatch { .. }
    );
    assert_fails!(
        image.register::<[i8; 4]>(&gl, access, uses),
        Error::TexelMismatch { .. }
    );
    Ok(image.register::<Rgba>(&gl, access, uses)?.unregister()?)
}

fn a_wrong_target_is_refused() -> Fallible {
    let gl = GlFixture::new()?;
    let textures = || {
        TARGETS
            .into_iter()
            .filter(|target| *target != GlTarget::Renderbuffer)
    };
    for image in textures().map(|target| GlImage::new(target, RGBA8, SIZE, 1)) {
        for target in textures().filter(|target| *target != image.target) {
            assert_fails!(register(&gl, target, image.name), Error::WrongTarget { .. });
        }
    }
    check_error()
}

fn a_missing_image_is_refused() -> Fallible {
    let gl = GlFixture::new()?;
    for target in TARGETS {
        for name in [0, 4321] {
            assert_fails!(register(&gl, target, name), Error::NoSuchObject { .. });
        }
        assert_fails!(
            register(&gl, target, gl_empty_image(target.as_raw())),
            Error::NoStorage { .. }
        );
    }
    check_error()
}

fn multisampling_is_refused() -> Fallible {
    let gl = GlFixture::new()?;
    let [renderbuffer, texture] =
        [gl::RENDERBUFFER, gl::TEXTURE_2D_MULTISAMPLE].map(gl_empty_image);
    // SAFETY: neither call takes a pointer.
    unsafe {
        gl::RenderbufferStorageMultisample(gl::RENDERBUFFER, 4, gl::RGBA8, 8, 8);
        gl::TexImage2DMultisample(gl::TEXTURE_2D_MULTISAMPLE, 4, gl::RGBA8, 8, 8, gl::TRUE);
    }
    let message = assert_fails!(
        register(&gl, GlTarget::Renderbuffer, renderbuffer),
        Error::Unsupported { .. }
    );
    assert!(message.contains("multisampl"), "{message}");
    assert_fails!(
        register(&gl, GlTarget::Texture2D, texture),
        Error::WrongTarget { .. }
    );
    check_error()
}

fn refusal(gl: &GlFixture, target: GlTarget, internal: u32) -> String {
    let image = GlImage::new(target, GlFormat { internal, ..RGBA8 }, [8, 8, 1], 1);
    assert_fails!(
        register(gl, target, image.name),
        Error::UnsupportedFormat { .. }
    )
}

fn unsupported_formats_are_refused() -> Fallible {
    let gl = GlFixture::new()?;
    let packed = [gl::RGB10_A2, gl::R11F_G11F_B10F, gl::RGB565, gl::RGB9_E5];
    for internal in [gl::RGBA8_SNORM, gl::RGB16F, gl::COMPRESSED_RGBA_BPTC_UNORM]
        .into_iter()
        .chain(packed)
    {
        refusal(&gl, GlTarget::Texture2D, internal);
    }
    check_error()
}

fn depth_formats_point_to_read_framebuffer() -> Fallible {
    let gl = GlFixture::new()?;
    for target in [GlTarget::Texture2D, GlTarget::Renderbuffer] {
        for internal in [
            gl::DEPTH_COMPONENT16,
            gl::DEPTH_COMPONENT24,
            gl::DEPTH_COMPONENT32F,
            gl::DEPTH24_STENCIL8,
        ] {
            let message = refusal(&gl, target, internal);
            assert!(message.contains("read_framebuffer"), "{message}");
        }
    }
    check_error()
}

fn a_layer_or_level_out_of_range_is_refused() -> Fallible {
    let gl = GlFixture::new()?;
    for target in [
        GlTarget::Texture2D,
        GlTarget::Texture2DArray,
        GlTarget::CubeMap,
    ] {
        // The driver would lend a third level, which GL lacks.
        let image = GlImage::new(target, RGBA8, SIZE, 2);
        let mut resource = register(&gl, target, image.name)?;
        let mapped = resource.map(&gl.stream)?;
        for (layer, level) in [(image.size[2], 0), (0, 2), (usize::MAX, 0), (0, usize::MAX)] {
            assert_fails!(mapped.layer(layer, level), Error::OutOfBounds { .. });
        }
        if image.has_depth() {
            assert_fails!(mapped.level::<3>(2), Error::OutOfBounds { .. });
            assert_fails!(mapped.mipmapped::<3>()?.level(2), Error::OutOfBounds { .. });
        }
    }
    Ok(())
}

fn a_read_only_image_lends_nothing_writable() -> Fallible {
    let gl = GlFixture::new()?;
    let image = GlImage::flat(RGBA8, [5, 3]);
    let levels = image.fill::<Rgba>(1);
    let mut resource = image.register(&gl, Access::ReadOnly, ImageUse::SURFACE)?;
    let mut mapped = resource.map(&gl.stream)?;
    assert_fails!(mapped.array_mut::<2>(), Error::ReadOnly);
    assert_fails!(mapped.level_mut::<2>(0), Error::ReadOnly);
    assert_fails!(mapped.layer_mut(0, 0), Error::ReadOnly);
    assert_fails!(mapped.surface(), Error::ReadOnly);
    mapped.unmap()?;
    assert_eq!(read(&gl, &mut resource)?, levels[0]);
    resource.set_access(Access::WriteDiscard)?;
    resource
        .map(&gl.stream)?
        .array_mut::<2>()?
        .fill(&gl.stream, [1, 2, 3, 4])?;
    assert_eq!(image.read::<Rgba>(0), [[1, 2, 3, 4]; 15]);
    Ok(())
}

fn a_surface_needs_its_use() -> Fallible {
    let gl = GlFixture::new()?;
    let image = GlImage::flat(RGBA8, [5, 3]);
    let mut resource = register(&gl, image.target, image.name)?;
    let mut mapped = resource.map(&gl.stream)?;
    let message = assert_fails!(mapped.surface(), Error::MissingUse { .. });
    assert!(message.contains("SURFACE"), "{message}");
    assert_fails!(mapped.layer_mut(0, 0)?.surface(), Error::MissingUse { .. });
    Ok(())
}

fn an_image_is_registered_once() -> Fallible {
    let gl = GlFixture::new()?;
    // GL numbers textures, renderbuffers and buffers apart, so these may well have one name.
    let images = [GlTarget::Texture2D, GlTarget::Renderbuffer]
        .map(|target| GlImage::new(target, RGBA8, SIZE, 1));
    let _buffer = gl.buffer(&ramp(4), Access::ReadWrite)?;
    let register_all = || {
        images
            .iter()
            .map(|image| register(&gl, image.target, image.name))
    };
    let resources = register_all().collect::<Result<Vec<_>>>()?;
    register_all().for_each(|again| drop(assert_fails!(again, Error::AlreadyRegistered { .. })));
    drop(resources);
    Ok(register_all().try_for_each(|again| again?.unregister())?)
}

fn new_storage_is_followed_after_a_detach() -> Fallible {
    let gl = GlFixture::new()?;
    let name = gl_empty_image(gl::TEXTURE_2D);
    let mut resource =
        reallocate(name, RGBA8, [4, 4]).register(&gl, Access::ReadWrite, ImageUse::empty())?;
    for (size, seed) in [[4, 4], [33, 9], [1, 2]].into_iter().zip(1..) {
        resource.detach()?;
        let levels = reallocate(name, RGBA8, size).fill::<Rgba>(seed);
        assert_eq!(read(&gl, &mut resource)?, levels[0]);
        assert_eq!(resource.info().extent()[..2], size);
    }
    resource.detach()?;
    reallocate(name, R32UI, [1, 2]);
    assert_fails!(resource.map(&gl.stream), Error::FormatChanged { .. });
    check_error()
}

fn state_is_left_alone(api: Api) -> Fallible {
    const BINDINGS: [u32; 7] = [
        gl::TEXTURE_BINDING_2D,
        gl::TEXTURE_BINDING_3D,
        gl::TEXTURE_BINDING_2D_ARRAY,
        gl::TEXTURE_BINDING_CUBE_MAP,
        gl::RENDERBUFFER_BINDING,
        gl::ACTIVE_TEXTURE,
        gl::TEXTURE_BINDING_RECTANGLE,
    ];
    let gl = GlFixture::on(HiddenContext::new(api)?)?;
    let has_rectangles = api != Api::Gles3;
    let targets = TARGETS
        .into_iter()
        .filter(|target| has_rectangles || *target != GlTarget::Rectangle);
    let images = Vec::from_iter(targets.map(|target| GlImage::new(target, RGBA8, SIZE, 2)));
    // SAFETY: the call takes no pointer.
    unsafe { gl::ActiveTexture(gl::TEXTURE3) };
    images
        .iter()
        .for_each(|image| _ = gl_empty_image(image.target.as_raw()));
    assert_leaves_gl_alone(&BINDINGS[..6 + usize::from(has_rectangles)], || {
        for image in &images {
            assert_fails!(
                register(&gl, image.target, 4321),
                Error::NoSuchObject { .. }
            );
            register(&gl, image.target, image.name)?
                .map(&gl.stream)?
                .unmap()?;
        }
        Ok(())
    })?;
    Ok(())
}

fn gl_state_is_left_alone() -> Fallible {
    [Api::Gl, Api::Gl33]
        .into_iter()
        .try_for_each(state_is_left_alone)
}

fn gles_state_is_left_alone() -> Fallible {
    state_is_left_alone(Api::Gles3)
}

fn images_work(api: Api) -> Fallible {
    let gl = GlFixture::on(HiddenContext::new(api)?)?;
    let framebuffer = Framebuffer::new(support::Size::new(5, 3), gl::RGBA8)?;
    let name = framebuffer.texture();
    let target = GlTarget::Texture2D;
    let image = GlImage {
        name,
        target,
        format: RGBA8,
        size: [5, 3, 1],
        levels: 1,
    };
    let old = image.fill::<Rgba>(1);
    let new = image.noise::<Rgba>(2);
    let mut resource = register(&gl, target, name)?;
    assert_eq!(read(&gl, &mut resource)?, old[0], "{api:?}");
    resource
        .map(&gl.stream)?
        .array_mut::<2>()?
        .copy_from(&gl.stream, &new[0][..])?;
    let mut seen = [[0u8; 4]; 15];
    // SAFETY: the framebuffer is still bound, and its packed rows fill `seen`.
    unsafe {
        gl::ReadPixels(
            0,
            0,
            5,
            3,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            seen.as_mut_ptr().cast(),
        )
    };
    assert_eq!(new[0], seen, "{api:?}");
    check_error()?;
    Ok(())
}

fn images_work_on_gl_33() -> Fallible {
    images_work(Api::Gl33)
}

fn images_work_on_gles() -> Fallible {
    images_work(Api::Gles3)
}

fn a_batch_mixes_buffers_and_images() -> Fallible {
    let gl = GlFixture::new()?;
    let (_, mut buffer) = gl.buffer(&ramp(15), Access::ReadOnly)?;
    let flat = GlImage::flat(R32UI, [5, 3]);
    let layered = GlImage::new(GlTarget::Texture2DArray, R32UI, [5, 3, 2], 1);
    let levels = layered.fill::<u32>(1);
    let [first, second] = [&flat, &layered]
        .map(|image| image.register::<u32>(&gl, Access::ReadWrite, ImageUse::empty()));
    let mut first = first?;
    let mut second = second?;
    let log = record(|| {
        let mut batch = map_all(&gl.stream, (&mut buffer, &mut first, &mut second))?;
        let (buffer, mut flat, mut layered) = batch.members();
        flat.array_mut::<2>()?
            .copy_from(&gl.stream, buffer.view().reshape([5, 3])?)?;
        layered
            .layer_mut(1, 0)?
            .copy_from(&gl.stream, flat.array::<2>()?)?;
        batch.unmap()
    })?;
    assert_eq!(
        (log.count("MapResources"), log.count("UnmapResources")),
        (1, 1)
    );
    assert_eq!(flat.read::<u32>(0), ramp(15));
    assert_eq!(
        layered.read::<u32>(0),
        [&levels[0][..15], &ramp(15)].concat()
    );
    Ok(())
}
