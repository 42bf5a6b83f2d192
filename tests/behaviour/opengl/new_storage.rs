//! A registered object gets new storage or new levels. The driver would go on mapping the old ones,
//! so the crate must follow the change or refuse it.

use crate::fixtures::rgba_texture::{Rgba, agrees, mutable_texture, register, respecify};
use crate::harness::prelude::*;

tests_also_staged! {
    [Gl]
        a_buffer_shrinks_from_64_mib_to_16_bytes,
        a_detached_texture_takes_new_storage,
        a_changed_format_names_both,
        without_a_detach_the_mapping_agrees_with_gl,
        a_renderbuffer_takes_new_storage,
        later_mip_levels_are_mapped,
        a_new_base_level_is_followed;
}

fn a_buffer_shrinks_from_64_mib_to_16_bytes() -> Fallible {
    let gl = GlFixture::new()?;
    let (name, mut resource) = gl.buffer(&vec![0; 16 << 20], Access::ReadWrite)?;
    gl_reallocate(name, &ramp(4));
    assert_eq!(resource.map(&gl.stream)?.size_in_bytes(), 16);
    assert_eq!(gl.read(&mut resource)?, ramp(4));
    Ok(())
}

fn a_detached_texture_takes_new_storage() -> Fallible {
    let gl = GlFixture::new()?;
    let mut image = mutable_texture();
    let mut resource = register(&gl, &image)?;
    for (size, seed) in [[64, 64], [32, 16]].into_iter().zip(1..) {
        agrees(&gl, &mut resource, &image, 0)?;
        resource.detach()?;
        assert!(respecify(&mut image, RGBA8, size, seed));
    }
    agrees(&gl, &mut resource, &image, 0)
}

fn a_changed_format_names_both() -> Fallible {
    let gl = GlFixture::new()?;
    let mut image = mutable_texture();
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
    let gl = GlFixture::new()?;
    let mut image = mutable_texture();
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
    let gl = GlFixture::new()?;
    let mut image = GlImage::new(GlTarget::Renderbuffer, RGBA8, [64, 64, 1], 1);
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
    let gl = GlFixture::new()?;
    let mut image = mutable_texture();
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
        let mut resource = register(&gl, &image)?;
        let mut base = 0;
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
