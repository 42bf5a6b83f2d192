//! `read_framebuffer` reads whatever `glReadPixels` reads, and provokes no GL error.

use crate::fixtures::gl_disguise::{
    Disguise, check_quiet, disguised, take_dispatches, take_errors,
};
use crate::fixtures::gl_readback::read_attachment;
use crate::harness::prelude::*;
use support::context::Variant;

tests! {
    [Gl]
        plain_surfaces_are_read_on_gl,
        multisampled_surfaces_are_read_on_gl,
        depth_and_stencil_are_read_on_gl,
        packed_colours_are_read_on_gl,
        a_smaller_attachment_clips_nothing_on_gl,
        rare_targets_are_read,
        the_selected_colour_is_read,
        negative_values_are_kept,
        no_surface_is_named,
        depth_through_a_shader_leaves_gl_alone,
        depth_too_large_for_a_shader_is_read_plainly,
        multisampled_surfaces_are_read_without_a_shader,
        conditional_rendering_drops_no_depth,
        subroutines_keep_their_choice;
    [Gles]
        plain_surfaces_are_read_on_gles,
        multisampled_surfaces_are_read_on_gles,
        depth_and_stencil_are_read_on_gles,
        packed_colours_are_read_on_gles,
        a_smaller_attachment_clips_nothing_on_gles,
        a_read_that_es_lacks_names_one_that_it_has;
    [Gl, Gpu]
        every_depth_is_exact;
}

type Rgba = [u8; 4];

const SIZE: [usize; 2] = [13, 7];
const LEN: usize = SIZE[0] * SIZE[1];
const COLOUR: Attachment = Attachment::Color(0);
const DEPTH_24_STENCIL_8: GlFormat = gl_format!(DEPTH24_STENCIL8, DEPTH_STENCIL, UNSIGNED_INT_24_8);

fn connect(api: Api, variant: Variant) -> Fallible<GlFixture> {
    let context = HiddenContext::variant(api, variant)?;
    Ok(disguised(context, Disguise::Nothing, Staging::Never)?)
}

fn read<T: Texel>(gl: &GlFixture, framebuffer: u32, attachment: Attachment) -> Result<Vec<T>> {
    read_attachment(gl, framebuffer, attachment, Region::new([0, 0], SIZE))
}

/// A new texture, left bound, with texels of any packed type.
fn texture_of<T: Texel>(format: GlFormat, size: [usize; 2], texels: &[T]) -> GlImage {
    assert_eq!(texels.len(), size[0] * size[1]);
    let image = GlImage::flat(format, size);
    let [width, height] = size.map(|length| length as i32);
    let GlFormat { layout, scalar, .. } = format;
    // SAFETY: rows are packed, and each caller's `T` is one texel of its format.
    unsafe {
        gl::PixelStorei(gl::UNPACK_ALIGNMENT, 1);
        gl::TexSubImage2D(
            gl::TEXTURE_2D,
            0,
            0,
            0,
            width,
            height,
            layout,
            scalar,
            texels.as_ptr().cast(),
        );
    }
    image
}

/// A framebuffer whose depth and stencil are these words.
fn depth_stencil(size: [usize; 2], words: &[u32]) -> u32 {
    let image = texture_of(DEPTH_24_STENCIL_8, size, words);
    gl_framebuffer(&[(gl::DEPTH_STENCIL_ATTACHMENT, &image)])
}

/// The nearest float to the depth in each word.
fn depths_in(words: &[u32]) -> Vec<f32> {
    let depth = |word| (f64::from(word >> 8) / f64::from(0xFF_FFFF)) as f32;
    words.iter().copied().map(depth).collect()
}

/// The surfaces have one buffer, which is the front one on Mesa and the back one on NVIDIA.
fn surfaces_are_read(api: Api, samples: u8) -> Fallible {
    let gl = connect(api, Variant::Surface { samples })?;
    // SAFETY: no call takes a pointer.
    unsafe {
        gl::ClearColor(0.2, 0.4, 0.6, 0.8);
        gl::ClearDepthf(1.0);
        gl::ClearStencil(5);
        gl::Clear(gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT);
    }
    gl_framebuffer(&[]);
    for attachment in [COLOUR, Attachment::SelectedColor] {
        assert_eq!(
            read::<Rgba>(&gl, 0, attachment)?,
            [[51, 102, 153, 204]; LEN]
        );
    }
    assert_eq!(read::<f32>(&gl, 0, Attachment::Depth)?, [1.0; LEN]);
    assert_eq!(read::<u8>(&gl, 0, Attachment::Stencil)?, [5; LEN]);
    assert_eq!(
        read::<u32>(&gl, 0, Attachment::DepthStencil)?,
        [0xFFFF_FF05; LEN]
    );
    assert_fails!(
        read::<Rgba>(&gl, 0, Attachment::Color(1)),
        Error::InvalidArgument { .. }
    );
    check_quiet()
}

fn plain_surfaces_are_read_on_gl() -> Fallible {
    surfaces_are_read(Api::Gl, 0)
}

fn plain_surfaces_are_read_on_gles() -> Fallible {
    surfaces_are_read(Api::Gles3, 0)
}

fn multisampled_surfaces_are_read_on_gl() -> Fallible {
    surfaces_are_read(Api::Gl, 4)
}

fn multisampled_surfaces_are_read_on_gles() -> Fallible {
    surfaces_are_read(Api::Gles3, 4)
}

fn no_surface_is_named() -> Fallible {
    let gl = connect(Api::Gl, Variant::Debug)?;
    let message = assert_fails!(read::<Rgba>(&gl, 0, COLOUR), Error::InvalidArgument { .. });
    assert_mentions(&message, &["no window"]);
    check_quiet()
}

fn depth_and_stencil_are_read(api: Api) -> Fallible {
    for variant in [Variant::Debug, Variant::NoError] {
        let gl = connect(api, variant)?;
        let mut words = R32UI.noise::<u32>(LEN, 1);
        words[..4].copy_from_slice(&[0, 0x100, 0x8000_0000, u32::MAX]);
        let stencils = Vec::from_iter(words.iter().map(|&word| word as u8));
        let framebuffer = depth_stencil(SIZE, &words);
        same_bits(
            "both",
            &read(&gl, framebuffer, Attachment::DepthStencil)?,
            &words,
        )?;
        same_bits(
            "stencil",
            &read(&gl, framebuffer, Attachment::Stencil)?,
            &stencils,
        )?;
        same_bits(
            "depth",
            &read(&gl, framebuffer, Attachment::Depth)?,
            &depths_in(&words),
        )?;

        let floats = depths_in(&words);
        let pairs = Vec::from_iter(
            std::iter::zip(&floats, &stencils)
                .map(|(depth, &stencil)| [depth.to_bits(), stencil.into()]),
        );
        let format = gl_format!(
            DEPTH32F_STENCIL8,
            DEPTH_STENCIL,
            FLOAT_32_UNSIGNED_INT_24_8_REV
        );
        let image = texture_of::<[u32; 2]>(format, SIZE, &pairs);
        let framebuffer = gl_framebuffer(&[(gl::DEPTH_STENCIL_ATTACHMENT, &image)]);
        same_bits(
            "float depth",
            &read(&gl, framebuffer, Attachment::Depth)?,
            &floats,
        )?;
        let mut seen = read::<[u32; 2]>(&gl, framebuffer, Attachment::DepthStencil)?;
        seen.iter_mut().for_each(|[_, stencil]| *stencil &= 0xFF);
        same_bits("pairs", &seen, &pairs)?;

        let shorts = R32UI.noise::<u16>(LEN, 2);
        let image = texture_of(
            gl_format!(DEPTH_COMPONENT16, DEPTH_COMPONENT, UNSIGNED_SHORT),
            SIZE,
            &shorts,
        );
        let framebuffer = gl_framebuffer(&[(gl::DEPTH_ATTACHMENT, &image)]);
        let seen = read::<f32>(&gl, framebuffer, Attachment::Depth)?;
        for (seen, short) in seen.into_iter().zip(shorts) {
            assert!(
                (seen - f32::from(short) / 65535.0).abs() < 1e-7,
                "{seen} for {short}"
            );
        }
        for attachment in [Attachment::Stencil, Attachment::DepthStencil] {
            assert_fails!(
                read::<u32>(&gl, framebuffer, attachment),
                Error::InvalidArgument { .. }
            );
        }
        check_quiet()?;
    }
    Ok(())
}

fn depth_and_stencil_are_read_on_gl() -> Fallible {
    depth_and_stencil_are_read(Api::Gl)
}

fn depth_and_stencil_are_read_on_gles() -> Fallible {
    depth_and_stencil_are_read(Api::Gles3)
}

fn every_depth_is_exact() -> Fallible {
    let words = Vec::from_iter((0..1 << 24).map(|depth| depth << 8));
    let expected = depths_in(&words);
    for (api, variant) in [
        (Api::Gl, Variant::Debug),
        (Api::Gl33, Variant::Debug),
        (Api::Gl, Variant::NoError),
        (Api::Gles3, Variant::Debug),
    ] {
        let gl = connect(api, variant)?;
        let all = Region::new([0, 0], [4096, 4096]);
        let framebuffer = depth_stencil(all.size(), &words);
        let seen = read_attachment::<f32>(&gl, framebuffer, Attachment::Depth, all)?;
        let is_exact = bytemuck::cast_slice::<f32, u8>(&seen) == bytemuck::cast_slice(&expected);
        assert!(is_exact, "{api:?}, {variant:?}");
        check_quiet()?;
    }
    Ok(())
}

/// A connection that takes NVIDIA's way to 24-bit depth on any GL, and a framebuffer for it.
fn depth_as_on_nvidia(variant: Variant) -> Fallible<(GlFixture, u32, Vec<f32>)> {
    let context = HiddenContext::variant(Api::Gl, variant)?;
    let gl = disguised(context, Disguise::Nvidia, Staging::Never)?;
    let words = R32UI.noise::<u32>(LEN, 1);
    let framebuffer = depth_stencil(SIZE, &words);
    Ok((gl, framebuffer, depths_in(&words)))
}

/// Mesa's sampler is not exact in the last bit.
fn assert_close(seen: &[f32], expected: &[f32]) {
    let is_close = std::iter::zip(seen, expected).all(|(a, b)| (a - b).abs() < 2e-7);
    assert!(is_close && seen.len() == expected.len(), "{seen:?}");
}

fn depth_through_a_shader_leaves_gl_alone() -> Fallible {
    let (gl, framebuffer, depths) = depth_as_on_nvidia(Variant::Debug)?;
    let mut sampler = 0;
    let compare = gl::COMPARE_REF_TO_TEXTURE as i32;
    // SAFETY: there is room for the one name.
    unsafe {
        gl::ActiveTexture(gl::TEXTURE2);
        gl::GenSamplers(1, &mut sampler);
        gl::SamplerParameteri(sampler, gl::TEXTURE_COMPARE_MODE, compare);
        gl::BindSampler(2, sampler);
    }
    let settings = [
        gl::CURRENT_PROGRAM,
        gl::TEXTURE_BINDING_2D,
        gl::SAMPLER_BINDING,
        gl::SHADER_STORAGE_BUFFER_BINDING,
    ];
    Ok(assert_leaves_gl_alone(&settings, || {
        let last_row = Region::new([2, 6], [11, 1]);
        take_dispatches();
        assert_close(&read(&gl, framebuffer, Attachment::Depth)?, &depths);
        let seen = read_attachment(&gl, framebuffer, Attachment::Depth, last_row)?;
        assert_close(&seen, &depths[LEN - 11..]);
        assert_eq!(take_dispatches(), 2);
        Ok(())
    })?)
}

fn depth_too_large_for_a_shader_is_read_plainly() -> Fallible {
    let bytes = (LEN * size_of::<f32>()) as i32;
    for (limit, dispatches) in [(bytes, 1), (bytes - 1, 0)] {
        let context = HiddenContext::variant(Api::Gl, Variant::Debug)?;
        let gl = disguised(context, Disguise::NvidiaWithBlocksOf(limit), Staging::Never)?;
        let words = R32UI.noise::<u32>(LEN, 1);
        let framebuffer = depth_stencil(SIZE, &words);
        take_dispatches();
        assert_close(
            &read(&gl, framebuffer, Attachment::Depth)?,
            &depths_in(&words),
        );
        assert_eq!(take_dispatches(), dispatches);
        check_quiet()?;
    }
    Ok(())
}

/// The shader reads a copy of the depth, and such a copy need not resolve the samples.
fn multisampled_surfaces_are_read_without_a_shader() -> Fallible {
    for (samples, dispatches) in [(0, 1), (4, 0)] {
        let context = HiddenContext::variant(Api::Gl, Variant::Surface { samples })?;
        let gl = disguised(context, Disguise::Nvidia, Staging::Never)?;
        // SAFETY: no call takes a pointer.
        unsafe {
            gl::ClearDepthf(0.25);
            gl::Clear(gl::DEPTH_BUFFER_BIT);
        }
        take_dispatches();
        assert_close(&read(&gl, 0, Attachment::Depth)?, &[0.25; LEN]);
        assert_eq!(take_dispatches(), dispatches);
        check_quiet()?;
    }
    Ok(())
}

fn conditional_rendering_drops_no_depth() -> Fallible {
    for variant in [Variant::Debug, Variant::NoError] {
        let (gl, framebuffer, depths) = depth_as_on_nvidia(variant)?;
        let mut query = 0;
        // SAFETY: there is room for the one name.
        unsafe {
            gl::GenQueries(1, &mut query);
            gl::BeginQuery(gl::SAMPLES_PASSED, query);
            gl::EndQuery(gl::SAMPLES_PASSED);
            gl::BeginConditionalRender(query, gl::QUERY_WAIT);
        }
        let seen = read(&gl, framebuffer, Attachment::Depth);
        // SAFETY: the call has no arguments.
        unsafe { gl::EndConditionalRender() };
        assert_close(&seen?, &depths);
        assert_eq!(take_errors().messages, [""; 0]);
    }
    Ok(())
}

fn subroutines_keep_their_choice() -> Fallible {
    let (gl, framebuffer, depths) = depth_as_on_nvidia(Variant::Debug)?;
    let vertex = "#version 400
        subroutine vec4 Place();
        subroutine(Place) vec4 near() { return vec4(0.0); }
        subroutine(Place) vec4 far() { return vec4(1.0); }
        subroutine uniform Place place;
        void main() { gl_Position = place(); }";
    let program = support::gl_util::program(vertex, "#version 400\nvoid main() {}")?;
    for choice in [0, 1] {
        let mut after = 9;
        // SAFETY: the program has one subroutine uniform.
        unsafe {
            gl::UseProgram(program);
            gl::UniformSubroutinesuiv(gl::VERTEX_SHADER, 1, &choice);
            assert_close(&read(&gl, framebuffer, Attachment::Depth)?, &depths);
            gl::GetUniformSubroutineuiv(gl::VERTEX_SHADER, 0, &mut after);
        }
        assert_eq!(after, choice);
    }
    check_quiet()
}

fn try_packed<T: Texel>(gl: &GlFixture, format: GlFormat, texels: &[T]) -> Fallible {
    let framebuffer = gl_framebuffer(&[(gl::COLOR_ATTACHMENT1, &texture_of(format, SIZE, texels))]);
    let packed = Attachment::PackedColor(1);
    same_bits(format.name, &read(gl, framebuffer, packed)?, texels)?;
    assert_fails!(
        read::<Rgba>(gl, framebuffer, packed),
        Error::InvalidArgument { .. }
    );
    check_quiet()
}

fn packed_colours_are_read(api: Api) -> Fallible {
    let gl = connect(api, Variant::Debug)?;
    let words = R32UI.noise::<u32>(LEN, 1);
    let shorts = R32UI.noise::<u16>(LEN, 1);
    // Each exponent is neither all zeros nor all ones.
    let floats = Vec::from_iter(words.iter().map(|word| word & !0x8020_0400 | 0x4010_0200));
    try_packed(
        &gl,
        gl_format!(RGB10_A2, RGBA, UNSIGNED_INT_2_10_10_10_REV),
        &words,
    )?;
    try_packed(
        &gl,
        gl_format!(R11F_G11F_B10F, RGB, UNSIGNED_INT_10F_11F_11F_REV),
        &floats,
    )?;
    try_packed(&gl, gl_format!(RGB565, RGB, UNSIGNED_SHORT_5_6_5), &shorts)?;
    if api != Api::Gles3 {
        try_packed(
            &gl,
            gl_format!(RGB5_A1, RGBA, UNSIGNED_SHORT_5_5_5_1),
            &shorts,
        )?;
        try_packed(
            &gl,
            gl_format!(RGB10_A2UI, RGBA_INTEGER, UNSIGNED_INT_2_10_10_10_REV),
            &words,
        )?;
    }
    let plain = gl_framebuffer(&[(gl::COLOR_ATTACHMENT0, &GlImage::flat(RGBA8, SIZE))]);
    assert_fails!(
        read::<u32>(&gl, plain, Attachment::PackedColor(0)),
        Error::InvalidArgument { .. }
    );
    check_quiet()
}

fn packed_colours_are_read_on_gl() -> Fallible {
    packed_colours_are_read(Api::Gl)
}

fn packed_colours_are_read_on_gles() -> Fallible {
    packed_colours_are_read(Api::Gles3)
}

fn a_smaller_attachment_clips_nothing(api: Api) -> Fallible {
    let gl = connect(api, Variant::Debug)?;
    let words = R32UI.noise::<u32>(LEN, 1);
    let large = GlImage::new(GlTarget::Renderbuffer, RGBA8, [SIZE[0], SIZE[1], 1], 1);
    let colours = large.fill::<Rgba>(2).remove(0);
    let framebuffer = gl_framebuffer(&[
        (gl::COLOR_ATTACHMENT0, &GlImage::flat(RGBA8, [4, 9])),
        (gl::COLOR_ATTACHMENT1, &large),
        (
            gl::DEPTH_STENCIL_ATTACHMENT,
            &texture_of(DEPTH_24_STENCIL_8, SIZE, &words),
        ),
    ]);
    let settings = [gl::READ_FRAMEBUFFER_BINDING, gl::READ_BUFFER];
    assert_leaves_gl_alone(&settings, || {
        assert_eq!(
            read::<Rgba>(&gl, framebuffer, Attachment::Color(1))?,
            colours
        );
        assert_eq!(
            read::<f32>(&gl, framebuffer, Attachment::Depth)?,
            depths_in(&words)
        );
        assert_eq!(
            read::<u32>(&gl, framebuffer, Attachment::DepthStencil)?,
            words
        );
        Ok(())
    })?;
    // The one message is of the error that was made pending on purpose.
    assert_eq!(take_errors().messages.len(), 1);
    Ok(())
}

fn a_smaller_attachment_clips_nothing_on_gl() -> Fallible {
    a_smaller_attachment_clips_nothing(Api::Gl)
}

fn a_smaller_attachment_clips_nothing_on_gles() -> Fallible {
    a_smaller_attachment_clips_nothing(Api::Gles3)
}

/// Each case makes a texture, and attaches a part of it that is 6 texels wide and `height` high.
fn rare_targets_are_read() -> Fallible {
    let gl = connect(Api::Gl, Variant::Debug)?;
    let mut table = Table::default();
    let point = gl::COLOR_ATTACHMENT0;
    for (target, height) in [
        (gl::TEXTURE_1D, 1),
        (gl::TEXTURE_1D_ARRAY, 1),
        (gl::TEXTURE_CUBE_MAP, 6),
        (gl::TEXTURE_CUBE_MAP_ARRAY, 6),
        (gl::TEXTURE_2D_ARRAY, 5),
    ] {
        table.check(format!("{target:#x}"), || {
            let name = gl_empty_image(target);
            let framebuffer = gl_framebuffer(&[]);
            // SAFETY: null pixels are not read, and the colour has four channels.
            unsafe {
                match target {
                    gl::TEXTURE_1D => gl::TexStorage1D(target, 2, gl::RGBA8, 12),
                    gl::TEXTURE_1D_ARRAY => gl::TexStorage2D(target, 2, gl::RGBA8, 12, 9),
                    gl::TEXTURE_CUBE_MAP => gl::TexStorage2D(target, 2, gl::RGBA8, 12, 12),
                    _ => gl::TexStorage3D(target, 2, gl::RGBA8, 12, 2 * height, 12),
                }
                match target {
                    gl::TEXTURE_1D_ARRAY | gl::TEXTURE_CUBE_MAP_ARRAY => {
                        gl::FramebufferTextureLayer(gl::FRAMEBUFFER, point, name, 1, 7)
                    }
                    _ => gl::FramebufferTexture(gl::FRAMEBUFFER, point, name, 1),
                }
                gl::ClearBufferfv(gl::COLOR, 0, [0.2, 0.4, 0.6, 0.8].as_ptr());
            }
            let height = height as usize;
            let read =
                |size| read_attachment::<Rgba>(&gl, framebuffer, COLOUR, Region::new([0, 0], size));
            same_bits(
                "the level",
                &read([6, height])?,
                &vec![[51, 102, 153, 204]; 6 * height],
            )?;
            assert_fails!(read([7, height]), Error::OutOfBounds { .. });
            assert_fails!(read([6, height + 1]), Error::OutOfBounds { .. });
            check_quiet()
        });
    }
    table.finish()
}

fn the_selected_colour_is_read() -> Fallible {
    let gl = connect(Api::Gl, Variant::Debug)?;
    let image = GlImage::flat(R32UI, SIZE);
    let words = image.fill::<u32>(1).remove(0);
    let framebuffer = gl_framebuffer(&[(gl::COLOR_ATTACHMENT3, &image)]);
    let read = || read::<u32>(&gl, framebuffer, Attachment::SelectedColor);
    assert_fails!(read(), Error::InvalidArgument { .. });
    // SAFETY: the call takes no pointer.
    unsafe { gl::ReadBuffer(gl::COLOR_ATTACHMENT3) };
    assert_eq!(read()?, words);
    check_quiet()
}

fn negative_values_are_kept() -> Fallible {
    let gl = connect(Api::Gl, Variant::Debug)?;
    let image = texture_of(gl_format!(RG8_SNORM, RG, BYTE), SIZE, &[[-127i8, 127]; LEN]);
    let framebuffer = gl_framebuffer(&[(gl::COLOR_ATTACHMENT0, &image)]);
    // NVIDIA converts by GL's old rule, under which -127 is a little more than -1.
    let floats = read::<[f32; 2]>(&gl, framebuffer, COLOUR)?;
    assert!(
        floats
            .iter()
            .all(|&[red, green]| red < -0.99 && green == 1.0),
        "{floats:?}"
    );
    assert_eq!(
        read::<[i8; 2]>(&gl, framebuffer, COLOUR)?,
        [[-127, 127]; LEN]
    );
    check_quiet()
}

fn a_read_that_es_lacks_names_one_that_it_has() -> Fallible {
    for variant in [Variant::Debug, Variant::NoError] {
        let gl = connect(Api::Gles3, variant)?;
        let image = texture_of(gl_format!(R8, RED, UNSIGNED_BYTE), SIZE, &[7u8; LEN]);
        let framebuffer = gl_framebuffer(&[(gl::COLOR_ATTACHMENT0, &image)]);
        // Both Mesa and NVIDIA choose to offer an attachment's own layout.
        assert_eq!(read::<u8>(&gl, framebuffer, COLOUR)?, [7; LEN]);
        assert_eq!(
            read::<Rgba>(&gl, framebuffer, COLOUR)?,
            [[7, 0, 0, 255]; LEN]
        );
        check_quiet()?;
        let message = assert_fails!(
            read::<f32>(&gl, framebuffer, COLOUR),
            Error::Unsupported { .. }
        );
        assert_mentions(&message, &["[u8; 4]"]);
    }
    Ok(())
}
