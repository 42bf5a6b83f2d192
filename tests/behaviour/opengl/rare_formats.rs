//! The formats of old programs and of OpenGL ES: luminance, alpha, intensity, and unsized ones.

use crate::fixtures::gl_disguise::{Disguise, check_quiet, disguised};
use crate::harness::prelude::*;
use GlTarget::*;
use support::context::Variant;

tests! {
    [Gl]
        legacy_formats_are_registered,
        legacy_formats_are_staged,
        stencil_makes_the_trip;
    [Gles]
        es_formats_are_staged,
        sampling_neither_sees_nor_changes_es_state,
        a_large_texture_is_sampled_whole,
        a_program_that_cannot_be_set_aside_is_named,
        bgra_is_named;
    // The stand-in reads only RGBA8 on ES.
    [Gles, Gpu]
        es_formats_are_registered;
}

const ALPHA: u32 = 0x1906;
const LUMINANCE: u32 = 0x1909;
const LUMINANCE_ALPHA: u32 = 0x190A;
const ALPHA_INTEGER: u32 = 0x8D97;
const LUMINANCE_ALPHA_INTEGER: u32 = 0x8D9D;

fn format(internal: u32, layout: u32, scalar: u32) -> GlFormat {
    GlFormat {
        name: "",
        internal,
        layout,
        scalar,
    }
}

/// Makes a texture of two levels with `glTexImage*`, which alone takes unsized formats, and
/// returns it with its texels as CUDA should see them.
fn mutable_texture<T: Texel>(
    target: GlTarget,
    format: GlFormat,
    size: [usize; 3],
) -> (GlImage, Vec<Vec<T>>) {
    let [width, height, _] = size;
    let image = GlImage {
        name: gl_empty_image(target.as_raw()),
        target,
        format,
        size: match target {
            Texture2D => [width, height, 1],
            CubeMap => [width, width, 6],
            _ => size,
        },
        levels: 2,
    };
    let levels = noise::<T>(&image, 1);
    for (level, texels) in levels.iter().enumerate() {
        let [width, height, depth] = image.level_size(level).map(|length| length as i32);
        let bytes = unpadded(format, texels);
        let GlFormat {
            internal,
            layout,
            scalar,
            ..
        } = format;
        let level = level as i32;
        let internal = internal as i32;
        // SAFETY: rows are packed, and `bytes` holds the whole level.
        unsafe {
            gl::PixelStorei(gl::UNPACK_ALIGNMENT, 1);
            gl::TexParameteri(target.as_raw(), gl::TEXTURE_MAX_LEVEL, 1);
            if matches!(target, Texture3D | Texture2DArray) {
                let pixels = bytes.as_ptr().cast();
                gl::TexImage3D(
                    target.as_raw(),
                    level,
                    internal,
                    width,
                    height,
                    depth,
                    0,
                    layout,
                    scalar,
                    pixels,
                );
                continue;
            }
            let first = if target == CubeMap {
                gl::TEXTURE_CUBE_MAP_POSITIVE_X
            } else {
                gl::TEXTURE_2D
            };
            for (face, bytes) in (first..).zip(bytes.chunks(bytes.len() / depth as usize)) {
                gl::TexImage2D(
                    face,
                    level,
                    internal,
                    width,
                    height,
                    0,
                    layout,
                    scalar,
                    bytes.as_ptr().cast(),
                );
            }
        }
    }
    (image, levels)
}

/// Random texels for each level. For a format that a driver may keep in fewer bits than CUDA sees,
/// each channel is either all zeros or all ones.
fn noise<T: Texel>(image: &GlImage, seed: u64) -> Vec<Vec<T>> {
    let mut levels = image.noise::<T>(seed);
    if image.format.name == COARSE {
        let channel_bytes = size_of::<T>() / T::FORMAT.channels();
        for texels in &mut levels {
            for channel in bytemuck::cast_slice_mut::<T, u8>(texels).chunks_mut(channel_bytes) {
                channel.fill(if channel[0] & 1 == 0 { 0 } else { 255 });
            }
        }
    }
    levels
}

/// The name of each such format.
const COARSE: &str = "coarse";

/// The bytes of `texels`, without CUDA's fourth channel if the format has three.
fn unpadded<T: Texel>(format: GlFormat, texels: &[T]) -> Vec<u8> {
    let is_padded = [gl::RGB, gl::RGB_INTEGER].contains(&format.layout);
    let kept = if is_padded {
        size_of::<T>() / 4 * 3
    } else {
        size_of::<T>()
    };
    let bytes = texels
        .iter()
        .flat_map(|texel| &bytemuck::bytes_of(texel)[..kept]);
    bytes.copied().collect()
}

/// Checks that CUDA sees `old` in `image`, and replaces it with `new`.
fn exchange<T: Texel>(
    gl: &GlFixture,
    image: &GlImage,
    old: &[Vec<T>],
    new: &[Vec<T>],
) -> Fallible<Transport> {
    let stream = &gl.stream;
    let mut resource = image.register::<T>(gl, Access::ReadWrite, ImageUse::empty())?;
    let mut mapped = resource.map(stream)?;
    for (level, (old, new)) in old.iter().zip(new).enumerate() {
        let seen;
        if image.has_depth() {
            seen = mapped.level::<3>(level)?.to_vec(stream)?;
            mapped.level_mut::<3>(level)?.copy_from(stream, &new[..])?;
        } else {
            seen = mapped.level::<2>(level)?.to_vec(stream)?;
            mapped.level_mut::<2>(level)?.copy_from(stream, &new[..])?;
        }
        let [seen, old] = [&seen, old].map(|texels| unpadded(image.format, texels));
        same_bits(format!("level {level}"), &seen, &old)?;
    }
    mapped.unmap()?;
    Ok(resource.transport())
}

/// The first exchange proves the way to CUDA. The second, with a new resource, then proves the way
/// back, which ES has no other means to show.
fn try_format<T: Texel>(gl: &GlFixture, table: &mut Table, format: GlFormat) {
    for target in [Texture2D, Texture3D, Texture2DArray, CubeMap] {
        let GlFormat {
            internal, scalar, ..
        } = format;
        table.check(format!("{internal:#x} of {scalar:#x}, {target:?}"), || {
            let (image, from_gl) = mutable_texture::<T>(target, format, [13, 7, 3]);
            check_quiet().map_err(|error| format!("GL lacks the format: {error}"))?;
            let from_cuda = noise::<T>(&image, 2);
            exchange(gl, &image, &from_gl, &from_cuda)?;
            let transport = exchange(gl, &image, &from_cuda, &from_gl)?;
            if transport != gl.interop.transport() {
                return Err(format!("it is {transport:?}").into());
            }
            check_quiet()
        });
    }
}

/// Tries the alpha, intensity, luminance and luminance-alpha formats of one channel type.
fn try_family<T: Texel>(
    gl: &GlFixture,
    table: &mut Table,
    scalar: u32,
    is_integer: bool,
    internals: [u32; 4],
) where
    [T; 2]: Texel,
{
    let [alpha, intensity, luminance, both] = internals;
    let [alpha_layout, grey_layout, both_layout] = if is_integer {
        [ALPHA_INTEGER, gl::RED_INTEGER, LUMINANCE_ALPHA_INTEGER]
    } else {
        [ALPHA, gl::RED, LUMINANCE_ALPHA]
    };
    try_format::<T>(gl, table, format(alpha, alpha_layout, scalar));
    try_format::<T>(gl, table, format(intensity, grey_layout, scalar));
    try_format::<T>(gl, table, format(luminance, grey_layout, scalar));
    try_format::<[T; 2]>(gl, table, format(both, both_layout, scalar));
}

fn try_legacy_formats(staging: Staging) -> Fallible {
    let context = HiddenContext::variant(Api::Gl, Variant::Compatibility)?;
    let gl = &disguised(context, Disguise::Nothing, staging)?;
    let mut cases = Table::default();
    let table = &mut cases;
    let byte = gl::UNSIGNED_BYTE;
    let short = gl::UNSIGNED_SHORT;
    try_family::<u8>(
        gl,
        table,
        byte,
        false,
        [ALPHA, 0x8049, LUMINANCE, LUMINANCE_ALPHA],
    );
    try_family::<u8>(gl, table, byte, false, [0x803C, 0x804B, 0x8040, 0x8045]);
    try_family::<u16>(gl, table, short, false, [0x803E, 0x804D, 0x8042, 0x8048]);
    // GL numbers the four formats of each of these families in a row.
    let from = |alpha: u32| [alpha, alpha + 1, alpha + 2, alpha + 3];
    try_family::<f32>(gl, table, gl::FLOAT, false, from(0x8816));
    #[cfg(feature = "half-2")]
    try_family::<half::f16>(gl, table, gl::HALF_FLOAT, false, from(0x881C));
    try_family::<u32>(gl, table, gl::UNSIGNED_INT, true, from(0x8D72));
    try_family::<u16>(gl, table, short, true, from(0x8D78));
    try_family::<u8>(gl, table, byte, true, from(0x8D7E));
    try_family::<i32>(gl, table, gl::INT, true, from(0x8D84));
    try_family::<i16>(gl, table, gl::SHORT, true, from(0x8D8A));
    try_family::<i8>(gl, table, gl::BYTE, true, from(0x8D90));

    // The formats that are named by a number of channels, and the sRGB ones.
    for internal in [1, 0x8C46, 0x8C47] {
        try_format::<u8>(gl, table, format(internal, gl::RED, byte));
    }
    for internal in [2, 0x8C44, 0x8C45] {
        try_format::<[u8; 2]>(gl, table, format(internal, LUMINANCE_ALPHA, byte));
    }
    try_format::<[u8; 4]>(gl, table, format(3, gl::RGB, byte));
    try_format::<[u8; 4]>(gl, table, format(4, gl::RGBA, byte));

    let coarse = |internal, layout, scalar| GlFormat {
        name: COARSE,
        ..format(internal, layout, scalar)
    };
    try_format::<u8>(gl, table, coarse(0x803B, ALPHA, byte));
    try_format::<u16>(gl, table, coarse(0x803D, ALPHA, short));
    for (four_bits, twelve_bits) in [(0x803F, 0x8041), (0x804A, 0x804C)] {
        try_format::<u8>(gl, table, coarse(four_bits, gl::RED, byte));
        try_format::<u16>(gl, table, coarse(twelve_bits, gl::RED, short));
    }
    for internal in [0x8043, 0x8044, 0x8046] {
        try_format::<[u8; 2]>(gl, table, coarse(internal, LUMINANCE_ALPHA, byte));
    }
    try_format::<[u16; 2]>(gl, table, coarse(0x8047, LUMINANCE_ALPHA, short));
    try_format::<[u8; 4]>(gl, table, coarse(gl::RGBA2, gl::RGBA, byte));
    try_format::<[u8; 4]>(gl, table, coarse(gl::RGBA4, gl::RGBA, byte));
    try_format::<[u16; 4]>(gl, table, coarse(gl::RGB12, gl::RGB, short));
    try_format::<[u16; 4]>(gl, table, coarse(gl::RGBA12, gl::RGBA, short));
    cases.finish()
}

fn legacy_formats_are_registered() -> Fallible {
    try_legacy_formats(Staging::Never)
}

fn legacy_formats_are_staged() -> Fallible {
    try_legacy_formats(Staging::Always)
}

fn stencil_makes_the_trip() -> Fallible {
    let mut table = Table::default();
    for staging in [Staging::Never, Staging::Always] {
        let gl = disguised(HiddenContext::new(Api::Gl)?, Disguise::Nothing, staging)?;
        for target in [Texture2D, Texture2DArray, Renderbuffer] {
            table.check(format!("{target:?}, {staging:?}"), || {
                let stencil = gl_format!(STENCIL_INDEX8, STENCIL_INDEX, UNSIGNED_BYTE);
                let image = GlImage::new(target, stencil, [70, 37, 3], 1);
                let new = image.noise::<u8>(2);
                exchange(&gl, &image, &image.fill(1), &new)?;
                same_bits("GL", &image.read(0), &new[0])?;
                check_quiet()
            });
        }
    }
    table.finish()
}

fn es(staging: Staging) -> Fallible<GlFixture> {
    Ok(disguised(
        HiddenContext::new(Api::Gles3)?,
        Disguise::Nothing,
        staging,
    )?)
}

/// Tries each unsized format with data of one type.
fn try_unsized<T: Texel>(gl: &GlFixture, table: &mut Table, scalar: u32)
where
    [T; 2]: Texel,
    [T; 4]: Texel,
{
    let unsized_format = |layout| format(layout, layout, scalar);
    try_format::<T>(gl, table, unsized_format(ALPHA));
    try_format::<T>(gl, table, unsized_format(LUMINANCE));
    try_format::<T>(gl, table, unsized_format(gl::RED));
    try_format::<[T; 2]>(gl, table, unsized_format(LUMINANCE_ALPHA));
    try_format::<[T; 2]>(gl, table, unsized_format(gl::RG));
    try_format::<[T; 4]>(gl, table, unsized_format(gl::RGBA));
}

fn try_es_formats(staging: Staging) -> Fallible {
    let gl = &es(staging)?;
    let mut cases = Table::default();
    let table = &mut cases;
    try_unsized::<u8>(gl, table, gl::UNSIGNED_BYTE);
    try_unsized::<f32>(gl, table, gl::FLOAT);
    #[cfg(feature = "half-2")]
    try_unsized::<half::f16>(gl, table, HALF_FLOAT_OES);
    // ES need not be able to render to any of these.
    try_format::<[u8; 4]>(gl, table, gl_format!(RGB, RGB, UNSIGNED_BYTE));
    try_format::<[f32; 4]>(gl, table, gl_format!(RGB, RGB, FLOAT));
    try_format::<[f32; 4]>(gl, table, gl_format!(RGB32F, RGB, FLOAT));
    try_format::<[u8; 4]>(gl, table, gl_format!(SRGB8, RGB, UNSIGNED_BYTE));
    try_format::<[u16; 4]>(gl, table, gl_format!(RGB16, RGB, UNSIGNED_SHORT));
    try_format::<[u8; 4]>(gl, table, gl_format!(RGB8UI, RGB_INTEGER, UNSIGNED_BYTE));
    try_format::<[i16; 4]>(gl, table, gl_format!(RGB16I, RGB_INTEGER, SHORT));
    try_format::<[i32; 4]>(gl, table, gl_format!(RGB32I, RGB_INTEGER, INT));
    try_format::<u8>(gl, table, format(0x8FBD, gl::RED, gl::UNSIGNED_BYTE));
    cases.finish()
}

fn es_formats_are_staged() -> Fallible {
    try_es_formats(Staging::Always)
}

fn es_formats_are_registered() -> Fallible {
    try_es_formats(Staging::Never)
}

fn luminance(size: [usize; 3]) -> (GlImage, Vec<Vec<u8>>) {
    mutable_texture(
        Texture2D,
        format(LUMINANCE, LUMINANCE, gl::UNSIGNED_BYTE),
        size,
    )
}

/// Makes a program that draws nothing, and puts it in use.
fn use_a_program() -> Fallible<u32> {
    let source = "#version 300 es\nvoid main() {}";
    let program = support::gl_util::program(source, source)?;
    // SAFETY: the call takes no pointer.
    unsafe { gl::UseProgram(program) };
    Ok(program)
}

fn sampling_neither_sees_nor_changes_es_state() -> Fallible {
    let gl = es(Staging::Always)?;
    use_a_program()?;
    // SAFETY: the call takes no pointer.
    unsafe { gl::ActiveTexture(gl::TEXTURE5) };
    let (image, levels) = luminance([13, 7, 1]);
    let storage = buffer_with(&[0u8; 1024]);
    let mut sampler = 0;
    // SAFETY: there is room for the one name.
    unsafe {
        gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_SWIZZLE_R, gl::ZERO as i32);
        gl::GenSamplers(1, &mut sampler);
        gl::BindSampler(5, sampler);
        gl::BindBufferRange(gl::SHADER_STORAGE_BUFFER, 0, storage, 256, 512);
        gl::BindBuffer(gl::SHADER_STORAGE_BUFFER, buffer_with(&[0u8]));
    }
    let settings = [
        gl::CURRENT_PROGRAM,
        gl::SAMPLER_BINDING,
        gl::SHADER_STORAGE_BUFFER_BINDING,
    ];
    assert_leaves_gl_alone(&settings, || {
        exchange(&gl, &image, &levels, &levels).expect("the texels are right");
        Ok(())
    })?;
    let mut range = [0; 3];
    let mut parameters = [-1; 2];
    // SAFETY: each query writes one value.
    unsafe {
        gl::GetInteger64i_v(gl::SHADER_STORAGE_BUFFER_BINDING, 0, &mut range[0]);
        gl::GetInteger64i_v(gl::SHADER_STORAGE_BUFFER_START, 0, &mut range[1]);
        gl::GetInteger64i_v(gl::SHADER_STORAGE_BUFFER_SIZE, 0, &mut range[2]);
        gl::GetTexParameteriv(gl::TEXTURE_2D, gl::TEXTURE_SWIZZLE_R, &mut parameters[0]);
        gl::GetTexParameteriv(gl::TEXTURE_2D, gl::TEXTURE_BASE_LEVEL, &mut parameters[1]);
    }
    assert_eq!(range, [storage.into(), 256, 512]);
    assert_eq!(parameters, [gl::ZERO as i32, 0]);
    Ok(())
}

/// The texture has more texels than one dispatch reads.
fn a_large_texture_is_sampled_whole() -> Fallible {
    let gl = es(Staging::Always)?;
    let (image, levels) = luminance([1100, 1000, 1]);
    exchange(&gl, &image, &levels, &levels)?;
    check_quiet()
}

fn a_program_that_cannot_be_set_aside_is_named() -> Fallible {
    let gl = es(Staging::Always)?;
    let (image, levels) = luminance([13, 7, 1]);
    let program = use_a_program()?;
    // SAFETY: the call takes no pointer.
    unsafe { gl::DeleteProgram(program) };
    let message = exchange(&gl, &image, &levels, &levels)
        .unwrap_err()
        .to_string();
    assert_mentions(&message, &["glUseProgram(0)"]);
    assert_eq!(gl_integer(gl::CURRENT_PROGRAM), program);
    // SAFETY: the call takes no pointer.
    unsafe { gl::UseProgram(0) };
    exchange(&gl, &image, &levels, &levels)?;
    check_quiet()
}

fn bgra_is_named() -> Fallible {
    let gl = es(Staging::Never)?;
    let bgra = gl_format!(BGRA, BGRA, UNSIGNED_BYTE);
    let (image, _) = mutable_texture::<[u8; 4]>(Texture2D, bgra, [4, 4, 1]);
    let refused = image.register::<[u8; 4]>(&gl, Access::ReadOnly, ImageUse::empty());
    let message = assert_fails!(refused, Error::UnsupportedFormat { .. });
    assert_mentions(&message, &["GL_BGRA", "GL_RGBA8"]);
    check_quiet()
}
