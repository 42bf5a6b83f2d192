//! Textures that the driver refuses. A copy serves, or the error says what is special.

use crate::fixtures::gl_disguise::{Disguise, disguised, gl_function};
use crate::fixtures::rgba_texture::{Rgba, register};
use crate::harness::prelude::*;
use support::context::Variant;
use support::gl_util::check_error;

tests! {
    [Gl]
        each_other_target_has_a_cure_of_its_own,
        unsized_storage_of_ten_bits_is_copied,
        ordinary_mutable_textures_are_not_copied,
        a_view_is_written_as_on_nvidia;
    [Gl, StandIn]
        a_refused_texture_is_copied,
        a_sparse_texture_never_reaches_the_driver;
    [Gl, Gpu]
        a_bindless_texture_is_copied,
        a_border_is_named;
}

/// CUDA reads what GL wrote in `image`, and GL what CUDA wrote, twice. It returns the transport.
pub(super) fn make_trips(gl: &GlFixture, image: &GlImage) -> Fallible<Transport> {
    let mut resource = register(gl, image)?;
    for seed in [1, 3] {
        let old = image.fill::<Rgba>(seed);
        let new = image.noise::<Rgba>(seed + 1);
        let mut mapped = resource.map(&gl.stream)?;
        same_bits("CUDA", &mapped.array::<2>()?.to_vec(&gl.stream)?, &old[0])?;
        mapped
            .array_mut::<2>()?
            .copy_from(&gl.stream, &new[0][..])?;
        mapped.unmap()?;
        same_bits("GL", &image.read(0), &new[0])?;
    }
    check_error()?;
    Ok(resource.transport())
}

/// Checks that `image` is staged with the right values, and that one warning has these words.
pub(super) fn assert_copied_because(
    gl: &GlFixture,
    image: &GlImage,
    words: &str,
) -> Fallible<Recording> {
    let mut transport = Err("no trip was made".into());
    let log = record(|| {
        transport = make_trips(gl, image);
        Ok(())
    })?;
    assert_eq!(transport?, Transport::Staged);
    let reasons = log.messages.iter().filter(|(_, text)| text.contains(words));
    assert_eq!(reasons.count(), 1, "{:?}", log.messages);
    Ok(log)
}

fn a_refused_texture_is_copied() -> Fallible {
    let gl = GlFixture::new()?;
    for (code, words) in [
        (ErrorCode::INVALID_HANDLE, "bindless"),
        (ErrorCode::INVALID_VALUE, "refuses its storage"),
        (ErrorCode::from_raw(401), "refuses its storage"),
    ] {
        stand_in().unwrap().fail("cuGraphicsGLRegisterImage", code);
        let log = assert_copied_because(&gl, &GlImage::flat(RGBA8, [5, 3]), words)?;
        assert_eq!(log.count("RegisterImage"), 1);
    }
    Ok(())
}

fn a_sparse_texture_never_reaches_the_driver() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    let gl = disguised(context, Disguise::Sparse, Staging::Never)?;
    let log = assert_copied_because(&gl, &GlImage::flat(RGBA8, [5, 3]), "sparse")?;
    assert_eq!(log.count("RegisterImage"), 0);
    Ok(())
}

fn a_bindless_texture_is_copied() -> Fallible {
    let gl = GlFixture::new()?;
    // SAFETY: this is the signature in `ARB_bindless_texture`.
    let handle_of: extern "system" fn(u32) -> u64 =
        unsafe { gl_function(&gl, c"glGetTextureHandleARB") };
    let image = GlImage::flat(RGBA8, [5, 3]);
    assert_ne!(handle_of(image.name), 0);
    assert_copied_because(&gl, &image, "bindless")?;

    // The warning's cure.
    let image = GlImage::flat(RGBA8, [5, 3]);
    let levels = image.fill::<Rgba>(1);
    let mut resource = register(&gl, &image)?;
    assert_ne!(handle_of(image.name), 0);
    let seen = resource.map(&gl.stream)?.array::<2>()?.to_vec(&gl.stream)?;
    assert_eq!(resource.transport(), Transport::Registered);
    same_bits("CUDA", &seen, &levels[0])
}

/// Makes a mutable `GL_RGBA` texture of 6 x 6 texels, counting its border.
fn unsized_texture(border: i32, scalar: u32, texels: &[u32; 36]) -> u32 {
    let name = gl_empty_image(gl::TEXTURE_2D);
    let pixels = texels.as_ptr().cast();
    // SAFETY: each caller names a type with texels of one word.
    unsafe {
        gl::TexImage2D(
            gl::TEXTURE_2D,
            0,
            gl::RGBA as i32,
            6,
            6,
            border,
            gl::RGBA,
            scalar,
            pixels,
        )
    };
    name
}

fn register_2d<T: Texel>(gl: &GlFixture, name: u32) -> Result<Image<T>> {
    gl.interop.register_image(
        GlTarget::Texture2D,
        name,
        Access::ReadOnly,
        ImageUse::empty(),
    )
}

fn unsized_storage_of_ten_bits_is_copied() -> Fallible {
    let gl = GlFixture::new()?;
    let opaque_red = 0xC000_03FF;
    let name = unsized_texture(0, gl::UNSIGNED_INT_2_10_10_10_REV, &[opaque_red; 36]);
    let mut resource = register_2d::<Rgba>(&gl, name)?;
    let seen = resource.map(&gl.stream)?.array::<2>()?.to_vec(&gl.stream)?;
    assert_eq!(seen, [[255, 0, 0, 255]; 36]);
    drop(resource);
    let mut resource = register_2d::<[u16; 4]>(&gl, name)?;
    let seen = resource.map(&gl.stream)?.array::<2>()?.to_vec(&gl.stream)?;
    assert_eq!(seen, [[65535, 0, 0, 65535]; 36]);
    assert_eq!(resource.transport(), Transport::Staged);
    check_error()
}

fn ordinary_mutable_textures_are_not_copied() -> Fallible {
    let gl = GlFixture::new()?;
    for (internal, length) in [(gl::RGBA, 1), (gl::RGBA8, 6), (gl::RGB8, 1000)] {
        let name = gl_empty_image(gl::TEXTURE_2D);
        let GlFormat { layout, scalar, .. } = RGBA8;
        let pixels = std::ptr::null();
        // SAFETY: null pixels are not read.
        unsafe {
            gl::TexImage2D(
                gl::TEXTURE_2D,
                0,
                internal as i32,
                length,
                length,
                0,
                layout,
                scalar,
                pixels,
            )
        };
        let mut resource = register_2d::<Rgba>(&gl, name)?;
        for _ in 0..2 {
            assert_eq!(resource.transport(), Transport::Registered);
            resource.map(&gl.stream)?.unmap()?;
            gl_framebuffer(&[(
                gl::COLOR_ATTACHMENT0,
                &GlImage {
                    name,
                    ..GlImage::flat(RGBA8, [1, 1])
                },
            )]);
        }
        assert_eq!(resource.transport(), Transport::Registered);
    }
    check_error()
}

/// NVIDIA's views are written through a copy, which this reaches on any GL.
fn a_view_is_written_as_on_nvidia() -> Fallible {
    let gl = disguised(
        HiddenContext::new(Api::Gl)?,
        Disguise::Nvidia,
        Staging::Never,
    )?;
    let parent = GlImage::new(GlTarget::Texture2DArray, RGBA8, [10, 6, 3], 2);
    let view = gl_view(&parent, GlTarget::Texture2D, RGBA8, 1..2, 2..3);
    assert_copied_because(&gl, &view, "it is a view").map(drop)
}

/// Mesa strips a border, so only NVIDIA's GL has one.
fn a_border_is_named() -> Fallible {
    let gl = GlFixture::on(HiddenContext::variant(Api::Gl, Variant::Compatibility)?)?;
    let name = unsized_texture(1, gl::UNSIGNED_BYTE, &[0; 36]);
    let message = assert_fails!(register_2d::<Rgba>(&gl, name), Error::Unsupported { .. });
    assert_mentions(&message, &["border"]);
    check_error()
}

fn each_other_target_has_a_cure_of_its_own() -> Fallible {
    let gl = GlFixture::new()?;
    for (target, cure) in [
        (gl::TEXTURE_2D_MULTISAMPLE, "glBlitFramebuffer"),
        (gl::TEXTURE_2D_MULTISAMPLE_ARRAY, "glBlitFramebuffer"),
        (gl::TEXTURE_1D, "Use a GL_TEXTURE_2D"),
        (gl::TEXTURE_1D_ARRAY, "Use a GL_TEXTURE_2D"),
        (gl::TEXTURE_BUFFER, "register_buffer"),
        (gl::TEXTURE_3D, "Name its own target"),
    ] {
        let refused = register_2d::<Rgba>(&gl, gl_empty_image(target));
        let message = assert_fails!(refused, Error::WrongTarget { .. });
        assert_mentions(&message, &[cure]);
    }
    check_error()
}
