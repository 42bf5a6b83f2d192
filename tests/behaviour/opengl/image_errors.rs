//! Images that the driver would take in silence, or refuse obscurely, get an error that names the
//! cause.

use crate::fixtures::rgba_texture::{Rgba, register};
use crate::harness::prelude::*;
use support::gl_util::check_error;

tests_also_staged! {
    [Gl]
        three_channels_are_plainly_four,
        a_packed_format_names_one_that_works,
        other_targets_are_named,
        a_deleted_image_is_named;
}

fn three_channels_are_plainly_four() -> Fallible {
    let gl = GlFixture::new()?;
    let image = GlImage::flat(gl_format!(RGB8, RGBA, UNSIGNED_BYTE), [4, 4]);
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
