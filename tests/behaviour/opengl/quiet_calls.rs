//! A correct call on an image provokes no GL error, in any kind of context and on any transport.

use crate::fixtures::gl_disguise::{Disguise, check_quiet, disguised, take_errors};
use crate::fixtures::gl_readback::read_attachment;
use crate::harness::prelude::*;
use support::context::Variant;

tests! {
    [Gl]
        gl_stays_quiet,
        gl_33_stays_quiet,
        bare_gl_33_stays_quiet,
        the_compatibility_profile_stays_quiet,
        a_pending_error_is_reported_once_on_gl,
        a_wrong_target_is_found_without_errors,
        pixel_transfer_neither_matters_nor_changes;
    [Gles]
        gles_stays_quiet,
        a_pending_error_is_reported_once_on_gles;
}

type Rgba = [u8; 4];

const SIZE: [usize; 2] = [13, 7];
const BOTH_TRANSPORTS: [Staging; 2] = [Staging::Never, Staging::Always];

fn map_and_write<T: Texel>(gl: &GlFixture, image: &GlImage) -> Result<()> {
    let mut resource = image.register::<T>(gl, Access::ReadWrite, ImageUse::empty())?;
    let mut mapped = resource.map(&gl.stream)?;
    let texel = image.format.noise::<T>(1, 9)[0];
    if image.has_depth() {
        mapped.array_mut::<3>()?.fill(&gl.stream, texel)?;
    } else {
        mapped.array_mut::<2>()?.fill(&gl.stream, texel)?;
    }
    mapped.unmap()
}

fn read(gl: &GlFixture, framebuffer: u32, size: [usize; 2]) -> Result<Vec<Rgba>> {
    read_attachment(
        gl,
        framebuffer,
        Attachment::Color(0),
        Region::new([0, 0], size),
    )
}

/// A framebuffer of the last layer or face of `image`.
fn framebuffer_of(image: &GlImage) -> u32 {
    if !image.has_depth() {
        return gl_framebuffer(&[(gl::COLOR_ATTACHMENT0, image)]);
    }
    let framebuffer = gl_framebuffer(&[]);
    let point = gl::COLOR_ATTACHMENT0;
    // SAFETY: neither call takes a pointer.
    unsafe {
        if image.target == GlTarget::CubeMap {
            let face = gl::TEXTURE_CUBE_MAP_NEGATIVE_Z;
            gl::FramebufferTexture2D(gl::FRAMEBUFFER, point, face, image.name, 0);
        } else {
            let layer = image.size[2] as i32 - 1;
            gl::FramebufferTextureLayer(gl::FRAMEBUFFER, point, image.name, 0, layer);
        }
    }
    framebuffer
}

/// Reads a layer while smaller textures are bound, whose size must not be taken for its own.
fn read_a_layer(gl: &GlFixture, target: GlTarget, checks_bounds: bool) -> Fallible {
    let image = GlImage::new(target, RGBA8, [SIZE[0], SIZE[1], 3], 1);
    let texels = image.fill::<Rgba>(1).remove(0);
    let framebuffer = framebuffer_of(&image);
    for other in [
        GlTarget::Texture2D,
        GlTarget::Texture2DArray,
        GlTarget::Texture3D,
    ] {
        GlImage::new(other, RGBA8, [2, 2, 2], 1);
    }
    let [width, height, _] = image.size;
    let layer = &texels[texels.len() - width * height..];
    same_bits("the layer", &read(gl, framebuffer, [width, height])?, layer)?;
    if checks_bounds {
        assert_fails!(
            read(gl, framebuffer, [width + 1, height]),
            Error::OutOfBounds { .. }
        );
    }
    Ok(())
}

/// Makes every kind of call in one context.
fn stays_quiet_in(api: Api, variant: Variant, disguise: Disguise, staging: Staging) -> Fallible {
    let gl = disguised(HiddenContext::variant(api, variant)?, disguise, staging)?;
    let is_es = api == Api::Gles3;
    let mut table = Table::default();
    for target in TARGETS
        .into_iter()
        .filter(|it| !is_es || *it != GlTarget::Rectangle)
    {
        let name = format!("{variant:?}, {staging:?}, {target:?}");
        table.check(format!("{name}, maps"), || {
            let image = |format| GlImage::new(target, format, [13, 7, 3], 4);
            map_and_write::<Rgba>(&gl, &image(RGBA8))?;
            map_and_write::<u8>(&gl, &image(gl_format!(R8, RED, UNSIGNED_BYTE)))?;
            map_and_write::<[i16; 2]>(&gl, &image(gl_format!(RG16I, RG_INTEGER, SHORT)))?;
            map_and_write::<f32>(&gl, &image(gl_format!(R32F, RED, FLOAT)))?;
            check_quiet()
        });
        // Without `glBindTextures`, GL cannot tell some targets apart but by a bind that fails.
        let must_guess = is_es || disguise == Disguise::Bare33;
        let is_told = !must_guess
            || matches!(target, GlTarget::CubeMap | GlTarget::Renderbuffer)
            || is_es && target == GlTarget::Texture2D;
        let is_unlikely = matches!(target, GlTarget::Texture3D | GlTarget::Rectangle);
        table.check(format!("{name}, reads"), || {
            read_a_layer(&gl, target, is_told || variant != Variant::NoError)?;
            if must_guess && is_unlikely && variant != Variant::NoError {
                assert_eq!(take_errors().messages, [""; 0]);
            }
            check_quiet()
        });
    }
    table.finish()
}

/// A debug context goes first, so that a wrong call ends the test before it could be undefined.
fn stays_quiet(api: Api, disguise: Disguise) -> Fallible {
    for variant in [Variant::Debug, Variant::NoError] {
        for staging in BOTH_TRANSPORTS {
            stays_quiet_in(api, variant, disguise, staging)?;
        }
    }
    Ok(())
}

fn gl_stays_quiet() -> Fallible {
    stays_quiet(Api::Gl, Disguise::Nothing)
}

fn gl_33_stays_quiet() -> Fallible {
    stays_quiet(Api::Gl33, Disguise::Nothing)
}

fn bare_gl_33_stays_quiet() -> Fallible {
    stays_quiet(Api::Gl33, Disguise::Bare33)
}

fn gles_stays_quiet() -> Fallible {
    stays_quiet(Api::Gles3, Disguise::Nothing)
}

fn the_compatibility_profile_stays_quiet() -> Fallible {
    BOTH_TRANSPORTS.into_iter().try_for_each(|staging| {
        stays_quiet_in(Api::Gl, Variant::Compatibility, Disguise::Nothing, staging)
    })
}

fn a_pending_error_is_reported_once(api: Api) -> Fallible {
    for staging in BOTH_TRANSPORTS {
        let context = HiddenContext::variant(api, Variant::Debug)?;
        let gl = disguised(context, Disguise::Nothing, staging)?;
        let image = GlImage::flat(RGBA8, SIZE);
        let framebuffer = framebuffer_of(&image);
        // SAFETY: the call takes no pointer.
        unsafe { gl::LineWidth(-1.0) };
        map_and_write::<Rgba>(&gl, &image)?;
        read(&gl, framebuffer, SIZE)?;
        assert_eq!(take_errors().messages.len(), 1, "{staging:?}");
        // SAFETY: the call has no arguments.
        assert_eq!(unsafe { gl::GetError() }, gl::INVALID_VALUE);
        assert_eq!(gl_integer(gl::DEBUG_OUTPUT), 1);
    }
    Ok(())
}

fn a_pending_error_is_reported_once_on_gl() -> Fallible {
    a_pending_error_is_reported_once(Api::Gl)
}

fn a_pending_error_is_reported_once_on_gles() -> Fallible {
    a_pending_error_is_reported_once(Api::Gles3)
}

fn a_wrong_target_is_found_without_errors() -> Fallible {
    for variant in [Variant::Debug, Variant::NoError] {
        let context = HiddenContext::variant(Api::Gl, variant)?;
        let gl = disguised(context, Disguise::Nothing, Staging::Never)?;
        let volume = GlImage::new(GlTarget::Texture3D, RGBA8, [4, 4, 4], 1);
        let bound = GlImage::new(GlTarget::Texture3D, RGBA8, [2, 2, 2], 1);
        GlImage::flat(RGBA8, SIZE);
        let mistaken = GlImage {
            target: GlTarget::Texture2D,
            ..volume
        };
        let message = assert_fails!(
            map_and_write::<Rgba>(&gl, &mistaken),
            Error::WrongTarget { .. }
        );
        assert_mentions(&message, &["is a GL_TEXTURE_3D"]);
        assert_eq!(gl_integer(gl::TEXTURE_BINDING_3D), bound.name);
        check_quiet()?;
    }
    Ok(())
}

fn pixel_transfer_neither_matters_nor_changes() -> Fallible {
    const RED_SCALE: u32 = 0x0D14;
    const GREEN_BIAS: u32 = 0x0D19;
    let context = HiddenContext::variant(Api::Gl, Variant::Compatibility)?;
    let gl = disguised(context, Disguise::Nothing, Staging::Always)?;
    let image = GlImage::flat(RGBA8, SIZE);
    let old = image.fill::<Rgba>(1).remove(0);
    let new = image.noise::<Rgba>(2).remove(0);
    // SAFETY: this is the function's signature.
    let pixel_transfer: extern "system" fn(u32, f32) =
        unsafe { crate::fixtures::gl_disguise::gl_function(&gl, c"glPixelTransferf") };
    pixel_transfer(RED_SCALE, 3.0);
    pixel_transfer(GREEN_BIAS, 1.0);
    let mut resource = image.register::<Rgba>(&gl, Access::ReadWrite, ImageUse::empty())?;
    let mut mapped = resource.map(&gl.stream)?;
    same_bits(
        "the download",
        &mapped.array::<2>()?.to_vec(&gl.stream)?,
        &old,
    )?;
    mapped.array_mut::<2>()?.copy_from(&gl.stream, &new[..])?;
    mapped.unmap()?;
    same_bits("the read", &read(&gl, framebuffer_of(&image), SIZE)?, &new)?;
    assert_eq!([RED_SCALE, GREEN_BIAS].map(gl_integer), [3, 1]);
    check_quiet()
}
