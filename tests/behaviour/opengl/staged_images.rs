//! Staged images: under any GL state, on OpenGL ES, and by layer.

#[cfg(unix)]
use crate::fixtures::gl_disguise::{Disguise, disguised, take_barriers};
use crate::harness::prelude::*;
use support::gl_util::check_error;

tests! {
    [Gl]
        hostile_state_is_harmless_on_gl,
        hostile_state_is_harmless_on_gl_33,
        #[cfg(unix)] a_copy_follows_what_shaders_have_stored,
        #[cfg(unix)] a_large_image_goes_through_a_buffer_on_gl,
        layers_and_the_whole_agree_within_a_mapping,
        layers_count_from_the_base_level;
    [Gles]
        hostile_state_is_harmless_on_gles,
        #[cfg(unix)] a_large_image_goes_through_a_buffer_on_gles,
        three_channels_work_on_gles;
}

/// Pixel store settings, their hostile values and their defaults. ES has only the first ten.
const STORE: [(u32, i32, i32); 14] = [
    (gl::PACK_ALIGNMENT, 8, 4),
    (gl::PACK_ROW_LENGTH, 99, 0),
    (gl::PACK_SKIP_PIXELS, 3, 0),
    (gl::PACK_SKIP_ROWS, 2, 0),
    (gl::UNPACK_ALIGNMENT, 8, 4),
    (gl::UNPACK_ROW_LENGTH, 77, 0),
    (gl::UNPACK_SKIP_PIXELS, 5, 0),
    (gl::UNPACK_SKIP_ROWS, 1, 0),
    (gl::UNPACK_IMAGE_HEIGHT, 31, 0),
    (gl::UNPACK_SKIP_IMAGES, 2, 0),
    (gl::PACK_IMAGE_HEIGHT, 29, 0),
    (gl::PACK_SKIP_IMAGES, 1, 0),
    (gl::PACK_SWAP_BYTES, 1, 0),
    (gl::UNPACK_SWAP_BYTES, 1, 0),
];
/// ES lacks the last.
const SWITCHES: [u32; 3] = [
    gl::SCISSOR_TEST,
    gl::RASTERIZER_DISCARD,
    gl::FRAMEBUFFER_SRGB,
];
const BINDINGS: [u32; 9] = [
    gl::PIXEL_PACK_BUFFER_BINDING,
    gl::PIXEL_UNPACK_BUFFER_BINDING,
    gl::READ_FRAMEBUFFER_BINDING,
    gl::DRAW_FRAMEBUFFER_BINDING,
    gl::RENDERBUFFER_BINDING,
    gl::TEXTURE_BINDING_2D,
    gl::TEXTURE_BINDING_3D,
    gl::TEXTURE_BINDING_2D_ARRAY,
    gl::TEXTURE_BINDING_CUBE_MAP,
];

/// Sets all that could spoil a transfer, or resets it, and returns the names to query.
fn set_hostile(api: Api, is_hostile: bool) -> Vec<u32> {
    let (store, switches) = if api == Api::Gles3 {
        (&STORE[..10], &SWITCHES[..2])
    } else {
        (&STORE[..], &SWITCHES[..])
    };
    let buffer = if is_hostile { buffer_with(&[0u8]) } else { 0 };
    for target in TARGETS
        .into_iter()
        .filter(|target| *target != GlTarget::Rectangle)
    {
        gl_empty_image(target.as_raw());
    }
    gl_framebuffer(&[]);
    // SAFETY: no call takes a pointer.
    unsafe {
        store.iter().for_each(|&(name, hostile, default)| {
            gl::PixelStorei(name, if is_hostile { hostile } else { default })
        });
        switches.iter().for_each(|&switch| {
            if is_hostile {
                gl::Enable(switch)
            } else {
                gl::Disable(switch)
            }
        });
        gl::Scissor(1, 1, 1, 1);
        gl::BindBuffer(gl::PIXEL_PACK_BUFFER, buffer);
        gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, buffer);
    }
    store
        .iter()
        .map(|setting| setting.0)
        .chain(switches.iter().copied())
        .chain(BINDINGS)
        .collect()
}

/// Reads each level, and replaces it.
fn exchange<T: Texel, const D: usize>(
    gl: &GlFixture,
    image: &GlImage,
    new: &[Vec<T>],
) -> Result<Vec<T>> {
    let mut resource = image.register::<T>(gl, Access::ReadWrite, ImageUse::empty())?;
    let mut mapped = resource.map(&gl.stream)?;
    let mut old = Vec::new();
    for (level, texels) in new.iter().enumerate() {
        old.extend(mapped.level::<D>(level)?.to_vec(&gl.stream)?);
        mapped
            .level_mut::<D>(level)?
            .copy_from(&gl.stream, &texels[..])?;
    }
    mapped.unmap().map(|()| old)
}

/// ES cannot read a texture back. So the first exchange proves the download, and later ones then
/// prove the upload.
fn try_hostile<T: Texel>(gl: &GlFixture, api: Api, image: &GlImage) -> Fallible {
    let exchange = if image.has_depth() {
        exchange::<T, 3>
    } else {
        exchange::<T, 2>
    };
    let mut written = vec![image.fill::<T>(0)];
    let mut seen = Vec::new();
    let mut frame = || {
        let new = image.noise(written.len() as u64);
        seen.push(exchange(gl, image, &new)?);
        written.push(new);
        Ok(())
    };
    let hostile = assert_leaves_gl_alone(&set_hostile(api, true), &mut frame);
    set_hostile(api, false);
    hostile.and_then(|()| frame())?;
    for (frame, (seen, written)) in seen.iter().zip(&written).enumerate() {
        same_bits(format!("frame {frame}"), seen, &written.concat())?;
    }
    check_error()
}

fn hostile_state_is_harmless(api: Api) -> Fallible {
    let gl = GlFixture::staged(api)?;
    let mut table = Table::default();
    for target in TARGETS
        .into_iter()
        .filter(|target| api != Api::Gles3 || *target != GlTarget::Rectangle)
    {
        let mut case = |format: GlFormat, trial: fn(&GlFixture, Api, &GlImage) -> Fallible| {
            let image = GlImage::new(target, format, [13, 7, 3], 2);
            table.case(
                format!("{} {target:?}", format.name),
                trial(&gl, api, &image),
            );
        };
        case(RGBA8, try_hostile::<[u8; 4]>);
        case(
            gl_format!(SRGB8_ALPHA8, RGBA, UNSIGNED_BYTE),
            try_hostile::<[u8; 4]>,
        );
        case(gl_format!(R8, RED, UNSIGNED_BYTE), try_hostile::<u8>);
        case(
            gl_format!(RG16I, RG_INTEGER, SHORT),
            try_hostile::<[i16; 2]>,
        );
        case(
            gl_format!(R8UI, RED_INTEGER, UNSIGNED_BYTE),
            try_hostile::<u8>,
        );
        case(R32UI, try_hostile::<u32>);
        case(gl_format!(R32F, RED, FLOAT), try_hostile::<f32>);
        case(gl_format!(RGBA32F, RGBA, FLOAT), try_hostile::<[f32; 4]>);
    }
    table.finish()
}

fn hostile_state_is_harmless_on_gl() -> Fallible {
    hostile_state_is_harmless(Api::Gl)
}

fn hostile_state_is_harmless_on_gl_33() -> Fallible {
    hostile_state_is_harmless(Api::Gl33)
}

fn hostile_state_is_harmless_on_gles() -> Fallible {
    hostile_state_is_harmless(Api::Gles3)
}

/// On NVIDIA's GL, level 0 of each is uploaded from a buffer of the crate's, and level 1 directly.
#[cfg(unix)]
fn a_large_image_goes_through_a_buffer(api: Api) -> Fallible {
    let gl = disguised(HiddenContext::new(api)?, Disguise::Nvidia, Staging::Always)?;
    // SAFETY: the call takes no pointer.
    let is_buffer = |name: &u32| unsafe { gl::IsBuffer(*name) } == gl::TRUE;
    let buffers = || (1..100).filter(is_buffer).count();
    let mut table = Table::default();
    let format = gl_format!(RGBA32UI, RGBA_INTEGER, UNSIGNED_INT);
    for (target, size) in [
        (GlTarget::Texture2D, [257, 257, 1]),
        (GlTarget::Texture3D, [41, 41, 41]),
        (GlTarget::Renderbuffer, [257, 257, 1]),
    ] {
        let image = GlImage::new(target, format, size, 2);
        table.case(
            format!("{target:?}"),
            try_hostile::<[u32; 4]>(&gl, api, &image),
        );
    }
    let before = buffers();
    let image = GlImage::flat(RGBA8, [1024, 256]);
    let mut resource = image.register::<[u8; 4]>(&gl, Access::WriteDiscard, ImageUse::empty())?;
    resource.map(&gl.stream)?.unmap()?;
    assert_eq!(buffers(), before + 1);
    drop(resource);
    assert_eq!(buffers(), before);
    table.finish()
}

#[cfg(unix)]
fn a_large_image_goes_through_a_buffer_on_gl() -> Fallible {
    a_large_image_goes_through_a_buffer(Api::Gl)
}

#[cfg(unix)]
fn a_large_image_goes_through_a_buffer_on_gles() -> Fallible {
    a_large_image_goes_through_a_buffer(Api::Gles3)
}

fn three_channels_work_on_gles() -> Fallible {
    let gl = GlFixture::staged(Api::Gles3)?;
    for target in [GlTarget::Texture2D, GlTarget::Renderbuffer] {
        let image = GlImage::new(target, gl_format!(RGB8, RGBA, UNSIGNED_BYTE), [5, 3, 1], 1);
        let new = image.noise::<[u8; 4]>(1);
        let opaque = Vec::from_iter(
            new[0]
                .iter()
                .map(|&[red, green, blue, _]| [red, green, blue, 255]),
        );
        exchange::<_, 2>(&gl, &image, &new)?;
        gl_framebuffer(&[(gl::COLOR_ATTACHMENT0, &image)]);
        let mut seen = [[0u8; 4]; 15];
        // SAFETY: the framebuffer's packed rows fill `seen`.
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
        same_bits("GL", &seen, &opaque)?;
        same_bits("CUDA", &exchange::<_, 2>(&gl, &image, &new)?, &opaque)?;
    }
    check_error()
}

/// Mesa's shaders have always ended by then, so only the barrier itself can show the order.
#[cfg(unix)]
fn a_copy_follows_what_shaders_have_stored() -> Fallible {
    let gl = disguised(
        HiddenContext::new(Api::Gl)?,
        Disguise::Nothing,
        Staging::Always,
    )?;
    let image = GlImage::flat(R32UI, [13, 7]);
    let texels = image.fill::<u32>(1).remove(0);
    let mut resource = image.register::<u32>(&gl, Access::ReadOnly, ImageUse::empty())?;
    take_barriers();
    assert_eq!(
        resource
            .map(&gl.stream)?
            .level::<2>(0)?
            .to_vec(&gl.stream)?,
        texels
    );
    let needed = gl::TEXTURE_UPDATE_BARRIER_BIT | gl::FRAMEBUFFER_BARRIER_BIT;
    assert_eq!(take_barriers() & needed, needed);
    Ok(())
}

/// Random reads and writes of layers and of whole levels, against a model.
fn layers_and_the_whole_agree_within_a_mapping() -> Fallible {
    let gl = GlFixture::staged(Api::Gl)?;
    let mut random = fastrand::Rng::with_seed(1);
    for target in [GlTarget::Texture2DArray, GlTarget::CubeMap] {
        let image = GlImage::new(target, R32UI, [6, 4, 3], 2);
        let stream = &gl.stream;
        let mut resource = image.register::<u32>(&gl, Access::ReadWrite, ImageUse::empty())?;
        for frame in 0..8 {
            let mut model = image.fill::<u32>(frame);
            let mut mapped = resource.map(stream)?;
            for step in 0..30 {
                let level = random.usize(..2);
                let layer = random.usize(..image.size[2]);
                let whole = &mut model[level];
                let len = image.level_len(level) / image.size[2];
                let part = layer * len..(layer + 1) * len;
                let what = format!("{target:?}, frame {frame}, step {step}");
                match random.u8(..6) {
                    0 => same_bits(
                        what,
                        &mapped.layer(layer, level)?.to_vec(stream)?,
                        &whole[part],
                    )?,
                    1 => same_bits(what, &mapped.level::<3>(level)?.to_vec(stream)?, whole)?,
                    2 => same_bits(
                        what,
                        &mapped.mipmapped::<3>()?.level(level)?.to_vec(stream)?,
                        whole,
                    )?,
                    3 => {
                        *whole = R32UI.noise(whole.len(), random.u64(..));
                        mapped
                            .level_mut::<3>(level)?
                            .copy_from(stream, &whole[..])?;
                    }
                    _ => {
                        whole[part].fill(step);
                        mapped.layer_mut(layer, level)?.fill(stream, step)?;
                    }
                }
            }
            mapped.unmap()?;
            (0..2).try_for_each(|level| {
                same_bits(
                    format!("{target:?} in GL"),
                    &image.read(level),
                    &model[level],
                )
            })?;
        }
    }
    Ok(())
}

/// The driver cannot lend these layers of a registered image.
fn layers_count_from_the_base_level() -> Fallible {
    let gl = GlFixture::staged(Api::Gl)?;
    for target in [GlTarget::Texture2DArray, GlTarget::CubeMap] {
        let image = GlImage::new(target, R32UI, [20, 12, 2], 3);
        let mut levels = image.fill::<u32>(1);
        let len = image.level_len(1) / image.size[2];
        // SAFETY: the call takes no pointer.
        unsafe { gl::TexParameteri(target.as_raw(), gl::TEXTURE_BASE_LEVEL, 1) };
        let mut resource = image.register::<u32>(&gl, Access::ReadWrite, ImageUse::empty())?;
        let mut mapped = resource.map(&gl.stream)?;
        same_bits(
            "the last level",
            &mapped.level::<3>(1)?.to_vec(&gl.stream)?,
            &levels[2],
        )?;
        mapped.layer_mut(0, 0)?.fill(&gl.stream, 7)?;
        mapped.unmap()?;
        levels[1][..len].fill(7);
        (0..3).try_for_each(|level| {
            same_bits(
                format!("{target:?}, level {level}"),
                &image.read(level),
                &levels[level],
            )
        })?;
    }
    Ok(())
}
