//! Mistakes that the driver accepts in silence or refuses obscurely end in the right result, or in
//! a clear error.

use crate::harness::prelude::*;
use support::gl_util::check_error;

tests! {
    [Gl] a_buffer_shrinks_from_64_mib_to_16_bytes, a_persistently_mapped_buffer_works, no_storage_is_not_out_of_memory,
        a_detached_texture_takes_new_storage, a_changed_format_names_both, without_a_detach_the_mapping_agrees_with_gl,
        a_renderbuffer_takes_new_storage, later_mip_levels_are_mapped, a_new_base_level_is_followed,
        three_channels_are_plainly_four, a_packed_format_names_one_that_works, other_targets_are_named,
        a_deleted_image_is_named, an_image_guard_dropped_without_the_context_unmaps_later,
        an_image_dropped_on_another_thread_goes_later, a_capture_survives_a_batch_and_an_unmap;
    [Gl, Gpu] an_upload_waits_for_the_mapping_before_it, an_upload_to_a_texture_waits_too, an_upload_to_a_ring_waits_too;
    // The registration is lost for good, which must not affect later tests.
    [Gl, Process(&[])] the_gl_context_may_be_destroyed_under_a_guard;
}

type Rgba = [u8; 4];

fn register(gl: &GlFixture, image: &GlImage) -> Result<Image<Rgba>> {
    image.register(gl, Access::ReadWrite, ImageUse::empty())
}

/// Calls `glTexImage2D` with noise, and tells whether GL accepted it.
fn respecify(
    image: &mut GlImage,
    format: GlFormat,
    [width, height]: [usize; 2],
    seed: u64,
) -> bool {
    let (
        GlFormat {
            internal,
            layout,
            scalar,
            ..
        },
        texels,
    ) = (format, format.noise::<u32>(width * height, seed));
    // SAFETY: the formats here have four bytes a texel, so the packed rows are those of `texels`.
    let error = unsafe {
        let pixels = texels.as_ptr().cast();
        gl::BindTexture(gl::TEXTURE_2D, image.name);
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
        gl::GetError()
    };
    assert!(
        [gl::NO_ERROR, gl::INVALID_OPERATION].contains(&error),
        "{error:#x}"
    );
    if error == gl::NO_ERROR {
        (image.format, image.size) = (format, [width, height, 1]);
    }
    error == gl::NO_ERROR
}

/// 64x64 with mutable storage, one level and the default mipmap filter.
fn mutable_texture() -> GlImage {
    let name = gl_empty_image(gl::TEXTURE_2D);
    let mut image = GlImage {
        name,
        target: GlTarget::Texture2D,
        format: RGBA8,
        size: [0; 3],
        levels: 1,
    };
    assert!(respecify(&mut image, RGBA8, [64, 64], 0));
    image
}

/// Checks that a mapping has the levels, sizes and texels of `image` from the level `base` on.
fn agrees(gl: &GlFixture, resource: &mut Image<Rgba>, image: &GlImage, base: usize) -> Fallible {
    let in_gl = Vec::from_iter((base..image.levels).map(|level| image.read::<Rgba>(level)));
    let mapped = resource.map(&gl.stream)?;
    assert_eq!(
        (mapped.info().extent(), mapped.info().levels()),
        (image.level_size(base), in_gl.len())
    );
    for (level, texels) in in_gl.iter().enumerate() {
        same_bits(
            format!("level {level}"),
            &mapped.level::<2>(level)?.to_vec(&gl.stream)?,
            texels,
        )?;
    }
    mapped.unmap()?;
    check_error()
}

fn a_buffer_shrinks_from_64_mib_to_16_bytes() -> Fallible {
    let gl = GlFixture::new()?;
    let (name, mut resource) = gl.buffer(&vec![0; 16 << 20], Access::ReadWrite)?;
    gl_reallocate(name, &ramp(4));
    assert_eq!(resource.map(&gl.stream)?.size_in_bytes(), 16);
    assert_eq!(gl.read(&mut resource)?, ramp(4));
    Ok(())
}

fn a_persistently_mapped_buffer_works() -> Fallible {
    let (gl, flags) = (
        GlFixture::new()?,
        gl::MAP_READ_BIT | gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT,
    );
    let name = gl_immutable_buffer(&ramp(4), flags | gl::DYNAMIC_STORAGE_BIT);
    // SAFETY: the call takes no pointer.
    assert!(!unsafe { gl::MapBufferRange(gl::ARRAY_BUFFER, 0, 16, flags) }.is_null());
    let mut resource = gl.interop.register_buffer(name, Access::ReadWrite)?;
    assert_eq!(gl.read(&mut resource)?, ramp(4));
    gl.write(&mut resource, &[7; 4])?;
    assert_eq!(gl_draw(name, 4)?, [7; 4]);
    Ok(())
}

fn no_storage_is_not_out_of_memory() -> Fallible {
    let message = assert_fails!(
        GlFixture::new()?.buffer(&[], Access::ReadWrite),
        Error::NoStorage { .. }
    );
    assert!(
        message.contains("no storage") && !message.to_lowercase().contains("memory"),
        "{message}"
    );
    Ok(())
}

fn a_detached_texture_takes_new_storage() -> Fallible {
    let (gl, mut image) = (GlFixture::new()?, mutable_texture());
    let mut resource = register(&gl, &image)?;
    for (size, seed) in [[64, 64], [32, 16]].into_iter().zip(1..) {
        agrees(&gl, &mut resource, &image, 0)?;
        resource.detach()?;
        assert!(respecify(&mut image, RGBA8, size, seed));
    }
    agrees(&gl, &mut resource, &image, 0)
}

fn a_changed_format_names_both() -> Fallible {
    let (gl, mut image) = (GlFixture::new()?, mutable_texture());
    let mut resource = register(&gl, &image)?;
    resource.detach()?;
    assert!(respecify(&mut image, R32UI, [64, 64], 1));
    let message = assert_fails!(resource.map(&gl.stream), Error::FormatChanged { .. });
    assert!(
        message.contains("GL_RGBA8") && message.contains("GL_R32UI"),
        "{message}"
    );
    assert!(respecify(&mut image, RGBA8, [8, 8], 2));
    agrees(&gl, &mut resource, &image, 0)
}

/// NVIDIA's GL refuses new storage for a registered texture, and others accept it.
fn without_a_detach_the_mapping_agrees_with_gl() -> Fallible {
    let (gl, mut image) = (GlFixture::new()?, mutable_texture());
    let mut resource = register(&gl, &image)?;
    for (size, seed) in [[64, 64], [32, 16], [128, 65]].into_iter().zip(1..) {
        agrees(&gl, &mut resource, &image, 0)?;
        respecify(&mut image, RGBA8, size, seed);
    }
    agrees(&gl, &mut resource, &image, 0)?;
    if respecify(&mut image, R32UI, [8, 8], 4) {
        assert_fails!(resource.map(&gl.stream), Error::FormatChanged { .. });
        return Ok(());
    }
    agrees(&gl, &mut resource, &image, 0)
}

fn a_renderbuffer_takes_new_storage() -> Fallible {
    let (gl, mut image) = (
        GlFixture::new()?,
        GlImage::new(GlTarget::Renderbuffer, RGBA8, [64, 64, 1], 1),
    );
    let mut resource = register(&gl, &image)?;
    // SAFETY: the call takes no pointer.
    let reallocate = |format| unsafe { gl::RenderbufferStorage(gl::RENDERBUFFER, format, 32, 16) };
    image.size = [32, 16, 1];
    // The second time, the size stays the same.
    for seed in 1..3 {
        reallocate(gl::RGBA8);
        image.fill::<Rgba>(seed);
        agrees(&gl, &mut resource, &image, 0)?;
    }
    reallocate(gl::R32UI);
    assert_fails!(resource.map(&gl.stream), Error::FormatChanged { .. });
    Ok(())
}

fn later_mip_levels_are_mapped() -> Fallible {
    let (gl, mut image) = (GlFixture::new()?, mutable_texture());
    let mut resource = register(&gl, &image)?;
    agrees(&gl, &mut resource, &image, 0)?;
    // SAFETY: the call takes no pointer.
    unsafe { gl::GenerateMipmap(gl::TEXTURE_2D) };
    image.levels = 7;
    agrees(&gl, &mut resource, &image, 0)
}

fn a_new_base_level_is_followed() -> Fallible {
    let gl = GlFixture::new()?;
    for detaches in [true, false] {
        let image = GlImage::new(GlTarget::Texture2D, RGBA8, [20, 12, 1], 3);
        image.fill::<Rgba>(1);
        let (mut resource, mut base) = (register(&gl, &image)?, 0);
        if detaches {
            resource.detach()?;
        }
        // SAFETY: the query writes one integer. NVIDIA's GL may refuse the change, and that error
        // is cleared.
        unsafe {
            gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_BASE_LEVEL, 1);
            gl::GetError();
            gl::GetTexParameteriv(gl::TEXTURE_2D, gl::TEXTURE_BASE_LEVEL, &mut base);
        }
        assert!(base == 1 || !detaches);
        agrees(&gl, &mut resource, &image, base as usize)?;
    }
    Ok(())
}

fn three_channels_are_plainly_four() -> Fallible {
    let (gl, image) = (
        GlFixture::new()?,
        GlImage::flat(gl_format!(RGB8, RGBA, UNSIGNED_BYTE), [4, 4]),
    );
    let message = assert_fails!(
        image.register::<u8>(&gl, Access::ReadOnly, ImageUse::empty()),
        Error::TexelMismatch { .. }
    );
    assert_mentions(&message, &["GL_RGB8", "[u8; 4]", "padded to four"]);
    assert_eq!(register(&gl, &image)?.info().format(), Rgba::FORMAT);
    Ok(())
}

fn a_packed_format_names_one_that_works() -> Fallible {
    let gl = GlFixture::new()?;
    let [packed, wide] = [
        gl_format!(RGB10_A2, RGBA, UNSIGNED_SHORT),
        gl_format!(RGBA16, RGBA, UNSIGNED_SHORT),
    ]
    .map(|format| {
        GlImage::flat(format, [4, 4]).register::<[u16; 4]>(&gl, Access::ReadOnly, ImageUse::empty())
    });
    let message = assert_fails!(packed, Error::UnsupportedFormat { .. });
    assert!(
        message.contains("GL_RGB10_A2") && message.contains("GL_RGBA16"),
        "{message}"
    );
    Ok(wide?.unregister()?)
}

fn other_targets_are_named() -> Fallible {
    let gl = GlFixture::new()?;
    for (raw, words) in [
        (gl::TEXTURE_1D, "GL_TEXTURE_1D"),
        (gl::TEXTURE_1D_ARRAY, "GL_TEXTURE_1D_ARRAY"),
        (gl::TEXTURE_CUBE_MAP_ARRAY, "GL_TEXTURE_CUBE_MAP_ARRAY"),
    ] {
        let name = gl_empty_image(raw);
        let registered = gl.interop.register_image::<Rgba>(
            GlTarget::Texture2D,
            name,
            Access::ReadOnly,
            ImageUse::empty(),
        );
        let message = assert_fails!(registered, Error::WrongTarget { .. });
        assert!(message.contains(words), "{message}");
    }
    check_error()
}

fn a_deleted_image_is_named() -> Fallible {
    let gl = GlFixture::new()?;
    for target in [GlTarget::Texture2D, GlTarget::Renderbuffer] {
        let image = GlImage::new(target, RGBA8, [4, 4, 1], 1);
        let mut resource = register(&gl, &image)?;
        let delete = if target == GlTarget::Renderbuffer {
            gl::DeleteRenderbuffers
        } else {
            gl::DeleteTextures
        };
        // SAFETY: the pointer is to one name.
        unsafe { delete(1, &image.name) };
        assert_fails!(resource.map(&gl.stream), Error::NoSuchObject { .. });
        resource.unregister()?;
    }
    check_error()
}

fn an_image_guard_dropped_without_the_context_unmaps_later() -> Fallible {
    let (gl, image) = (
        GlFixture::new()?,
        GlImage::new(GlTarget::Texture2DArray, RGBA8, [5, 3, 2], 1),
    );
    let (levels, mut resource) = (image.fill::<Rgba>(1), register(&gl, &image)?);
    let mut mapped = resource.map(&gl.stream)?;
    mapped.layer_mut(1, 0)?.fill(&gl.stream, [7; 4])?;
    gl.context.release();
    drop(mapped);
    gl.context.make_current();
    // Any call that has the context finishes the unmap.
    gl.buffer(&[0], Access::ReadOnly)?;
    same_bits(
        "GL",
        &image.read(0),
        &[&levels[0][..15], &[[7; 4]; 15]].concat(),
    )?;
    Ok(resource.map(&gl.stream)?.unmap()?)
}

fn an_image_dropped_on_another_thread_goes_later() -> Fallible {
    let (gl, image) = (GlFixture::new()?, mutable_texture());
    let resource = register(&gl, &image)?;
    on_another_thread(|| drop(resource));
    agrees(&gl, &mut register(&gl, &image)?, &image, 0)
}

fn a_capture_survives_a_batch_and_an_unmap() -> Fallible {
    let gl = GlFixture::new()?;
    let ((_, mut buffer), mut image) = (
        gl.buffer(&ramp(4), Access::ReadWrite)?,
        register(&gl, &mutable_texture())?,
    );
    while_capturing(&gl.stream, || {
        assert_fails!(
            map_all(&gl.stream, (&mut buffer, &mut image)),
            Error::Capturing { .. }
        )
    });
    let mut mapped = buffer.map(&gl.stream)?;
    mapped.view_mut()?.fill(&gl.stream, 7)?;
    while_capturing(&gl.stream, || {
        assert_fails!(mapped.unmap(), Error::Capturing { .. })
    });
    assert_eq!(gl.read(&mut buffer)?, [7; 4]);
    Ok(())
}

fn the_gl_context_may_be_destroyed_under_a_guard() -> Fallible {
    let gl = GlFixture::new()?;
    let mut resource = register(&gl, &mutable_texture())?;
    let mapped = resource.map(&gl.stream)?;
    let GlFixture {
        stream,
        interop,
        context,
    } = gl;
    drop(context);
    assert_fails!(mapped.unmap(), Error::NoGlContext);
    let log = record(|| {
        drop((resource, interop, stream));
        Ok(())
    })?;
    assert!(
        log.count("cuGraphics") == 0 && log.errors().is_empty(),
        "{log:?}"
    );
    if let Some(driver) = stand_in() {
        assert_eq!(driver.take_violations(), [""; 0]);
        driver.reset();
    }
    Ok(())
}

fn an_upload_waits_for_the_mapping_before_it() -> Fallible {
    let gl = GlFixture::new()?;
    let (kernels, mut seen) = (
        Kernels::new(gl.stream.context())?,
        DeviceBuffer::zeroed(&gl.stream, 5)?,
    );
    for access in [Access::ReadWrite, Access::ReadOnly] {
        let (name, mut resource) = gl.buffer(&[1; 5], access)?;
        let mut mapped = resource.map(&gl.stream)?;
        kernels.delay(&gl.stream)?;
        seen.copy_from(&gl.stream, mapped.view())?;
        if access == Access::ReadWrite {
            mapped.view_mut()?.fill(&gl.stream, 2)?;
        }
        mapped.unmap()?;
        gl_overwrite(name, &[3; 5]);
        assert_eq!(
            (seen.to_vec(&gl.stream)?, gl.read(&mut resource)?),
            (vec![1; 5], vec![3; 5]),
            "{access:?}"
        );
    }
    Ok(())
}

fn an_upload_to_a_texture_waits_too() -> Fallible {
    let (gl, image) = (GlFixture::new()?, GlImage::flat(RGBA8, [3, 2]));
    let (kernels, mut resource) = (Kernels::new(gl.stream.context())?, register(&gl, &image)?);
    let mut mapped = resource.map(&gl.stream)?;
    // The first fill allocates, which may wait.
    for late in [false, true] {
        if late {
            kernels.delay(&gl.stream)?;
        }
        mapped.array_mut::<2>()?.fill(&gl.stream, [2; 4])?;
    }
    mapped.unmap()?;
    let uploaded = image.fill::<Rgba>(1);
    same_bits(
        "the upload",
        &resource.map(&gl.stream)?.array::<2>()?.to_vec(&gl.stream)?,
        &uploaded[0],
    )
}

fn an_upload_to_a_ring_waits_too() -> Fallible {
    let gl = GlFixture::new()?;
    let (kernels, mut seen) = (
        Kernels::new(gl.stream.context())?,
        DeviceBuffer::<u32>::zeroed(&gl.stream, 15)?,
    );
    let (mut sender, mut receiver) = gl.interop.reverse_ring(BufferSpec::<u32>::new(5), 1)?;
    for round in 0..3 {
        let frame = sender.begin()?;
        gl_overwrite(frame.object().name(), &[round as u32 + 1; 5]);
        frame.finish()?;
        let slot = receiver.map(&gl.stream)?.ok_or("no frame")?;
        kernels.delay(&gl.stream)?;
        seen.slice_mut(5 * round..5 * round + 5)?
            .copy_from(&gl.stream, slot.view())?;
    }
    assert_eq!(
        seen.to_vec(&gl.stream)?,
        [[1; 5], [2; 5], [3; 5]].as_flattened()
    );
    Ok(())
}
