//! Reads of a framebuffer's attachments into a registered buffer.

use crate::fixtures::gl_readback::{read_attachment, read_target};
use crate::harness::prelude::*;
use support::gl_util::check_error;

tests_also_staged! {
    [Gl]
        colours_and_depths_are_read,
        depth_24_is_read_as_floats,
        any_colour_attachment_is_read,
        colours_are_read_on_gl_33,
        pack_state_neither_matters_nor_changes,
        a_short_buffer_is_refused,
        a_missing_attachment_is_refused,
        a_texel_type_that_gl_cannot_give_is_refused,
        a_bad_region_is_refused,
        a_multisampled_framebuffer_is_refused;
    [Gles]
        colours_are_read_on_gles;
}

type Rgba = [u8; 4];

const SIZE: [usize; 2] = [13, 7];
const WHOLE: Region<2> = Region::new([0, 0], SIZE);
const PART: Region<2> = Region::new([3, 2], [5, 4]);
const COLOUR: Attachment = Attachment::Color(0);

fn crop<T: Copy>(texels: &[T], region: Region<2>) -> Vec<T> {
    let [x, y] = region.offset();
    let [width, height] = region.size();
    texels
        .chunks(SIZE[0])
        .skip(y)
        .take(height)
        .flat_map(|row| &row[x..x + width])
        .copied()
        .collect()
}

/// A framebuffer whose one attachment holds noise, and that noise.
fn coloured() -> (u32, Vec<Rgba>) {
    let image = GlImage::flat(RGBA8, SIZE);
    (
        gl_framebuffer(&[(gl::COLOR_ATTACHMENT0, &image)]),
        image.fill(1).remove(0),
    )
}

fn try_attachment<T: Texel>(gl: &GlFixture, table: &mut Table, format: GlFormat, texels: &[T]) {
    let is_depth = format.layout == gl::DEPTH_COMPONENT;
    let (point, attachment) = if is_depth {
        (gl::DEPTH_ATTACHMENT, Attachment::Depth)
    } else {
        (gl::COLOR_ATTACHMENT0, COLOUR)
    };
    for target in [GlTarget::Texture2D, GlTarget::Renderbuffer] {
        let image = GlImage::new(target, format, [SIZE[0], SIZE[1], 1], 1);
        image.write(0, texels);
        let framebuffer = gl_framebuffer(&[(point, &image)]);
        let outcome = [WHOLE, PART, Region::new([12, 6], [1, 1])]
            .into_iter()
            .try_for_each(|region| {
                same_bits(
                    format!("{region:?}"),
                    &read_attachment(gl, framebuffer, attachment, region)?,
                    &crop(texels, region),
                )
            });
        table.case(
            format!("{} {target:?}", format.name),
            outcome.and(check_error()),
        );
    }
}

fn colours_and_depths_are_read() -> Fallible {
    let gl = GlFixture::new()?;
    let mut table = Table::default();
    let len = SIZE[0] * SIZE[1];
    macro_rules! formats {
        ($($texel:ty: $($format:ident),+;)*) => {$(
            let format = gl_format!($($format),+);
            try_attachment::<$texel>(&gl, &mut table, format, &format.noise(len, 1));
        )*};
    }
    formats! {
        u8: R8, RED, UNSIGNED_BYTE;
        [u8; 4]: RGBA8, RGBA, UNSIGNED_BYTE;
        [u8; 4]: SRGB8_ALPHA8, RGBA, UNSIGNED_BYTE;
        [u16; 2]: RG16, RG, UNSIGNED_SHORT;
        f32: R32F, RED, FLOAT;
        [f32; 4]: RGBA32F, RGBA, FLOAT;
        [u8; 4]: RGBA8UI, RGBA_INTEGER, UNSIGNED_BYTE;
        i16: R16I, RED_INTEGER, SHORT;
        u32: R32UI, RED_INTEGER, UNSIGNED_INT;
        [i32; 2]: RG32I, RG_INTEGER, INT;
        u16: DEPTH_COMPONENT16, DEPTH_COMPONENT, UNSIGNED_SHORT;
    }
    #[cfg(feature = "half-2")]
    formats!([half::f16; 4]: RGBA16F, RGBA, HALF_FLOAT;);
    let depths = Vec::from_iter((0..len).map(|index| index as f32 / 128.0));
    try_attachment(
        &gl,
        &mut table,
        gl_format!(DEPTH_COMPONENT32F, DEPTH_COMPONENT, FLOAT),
        &depths,
    );
    table.finish()
}

fn depth_24_is_read_as_floats() -> Fallible {
    let gl = GlFixture::new()?;
    let format = gl_format!(DEPTH24_STENCIL8, DEPTH_STENCIL, UNSIGNED_INT_24_8);
    let image = GlImage::new(GlTarget::Renderbuffer, format, [SIZE[0], SIZE[1], 1], 1);
    let framebuffer = gl_framebuffer(&[(gl::DEPTH_STENCIL_ATTACHMENT, &image)]);
    // SAFETY: the call takes no pointer.
    unsafe { gl::ClearBufferfi(gl::DEPTH_STENCIL, 0, 0.25, 0xFF) };
    let depths = read_attachment::<f32>(&gl, framebuffer, Attachment::Depth, WHOLE)?;
    assert!(
        depths.iter().all(|depth| (depth - 0.25).abs() < 1e-6),
        "{depths:?}"
    );
    Ok(())
}

fn any_colour_attachment_is_read() -> Fallible {
    let gl = GlFixture::new()?;
    let first = GlImage::flat(RGBA8, SIZE);
    let third = GlImage::flat(R32UI, SIZE);
    let colours = first.fill::<Rgba>(1);
    let words = third.fill::<u32>(2);
    let framebuffer = gl_framebuffer(&[
        (gl::COLOR_ATTACHMENT0, &first),
        (gl::COLOR_ATTACHMENT2, &third),
    ]);
    assert_eq!(
        read_attachment::<u32>(&gl, framebuffer, Attachment::Color(2), WHOLE)?,
        words[0]
    );
    assert_eq!(gl_integer(gl::READ_BUFFER), gl::COLOR_ATTACHMENT0);
    assert_eq!(
        read_attachment::<Rgba>(&gl, framebuffer, COLOUR, WHOLE)?,
        colours[0]
    );
    Ok(())
}

fn colours_are_read(api: Api) -> Fallible {
    let gl = GlFixture::on(HiddenContext::new(api)?)?;
    let (framebuffer, texels) = coloured();
    assert_eq!(
        read_attachment::<Rgba>(&gl, framebuffer, COLOUR, PART)?,
        crop(&texels, PART),
        "{api:?}"
    );
    check_error()?;
    Ok(())
}

fn colours_are_read_on_gl_33() -> Fallible {
    colours_are_read(Api::Gl33)
}

fn colours_are_read_on_gles() -> Fallible {
    colours_are_read(Api::Gles3)
}

fn pack_state_neither_matters_nor_changes() -> Fallible {
    const STORE: [(u32, i32); 5] = [
        (gl::PACK_ALIGNMENT, 8),
        (gl::PACK_ROW_LENGTH, 100),
        (gl::PACK_SKIP_ROWS, 3),
        (gl::PACK_SKIP_PIXELS, 2),
        (gl::PACK_SWAP_BYTES, 1),
    ];
    let gl = GlFixture::new()?;
    let image = GlImage::flat(gl_format!(R32F, RED, FLOAT), SIZE);
    let levels = image.fill::<f32>(1);
    let framebuffer = gl_framebuffer(&[(gl::COLOR_ATTACHMENT0, &image)]);
    // SAFETY: no call takes a pointer.
    unsafe {
        gl::ReadBuffer(gl::NONE);
        gl_framebuffer(&[]);
        STORE
            .iter()
            .for_each(|(setting, value)| gl::PixelStorei(*setting, *value));
        gl::BindBuffer(gl::PIXEL_PACK_BUFFER, buffer_with(&[0u8]));
        gl::ClampColor(gl::CLAMP_READ_COLOR, gl::TRUE.into());
    }
    let others = [
        gl::PIXEL_PACK_BUFFER_BINDING,
        gl::READ_FRAMEBUFFER_BINDING,
        gl::DRAW_FRAMEBUFFER_BINDING,
        gl::CLAMP_READ_COLOR,
    ];
    assert_leaves_gl_alone(
        &[&STORE.map(|(setting, _)| setting)[..], &others].concat(),
        || {
            assert_eq!(
                read_attachment::<f32>(&gl, framebuffer, COLOUR, PART)?,
                crop(&levels[0], PART)
            );
            assert_fails!(
                read_attachment::<f32>(&gl, framebuffer, Attachment::Depth, PART),
                Error::InvalidArgument { .. }
            );
            Ok(())
        },
    )?;
    // SAFETY: the call takes no pointer.
    unsafe { gl::BindFramebuffer(gl::READ_FRAMEBUFFER, framebuffer) };
    assert_eq!(gl_integer(gl::READ_BUFFER), gl::NONE);
    Ok(())
}

fn a_short_buffer_is_refused() -> Fallible {
    let gl = GlFixture::new()?;
    let (framebuffer, _) = coloured();
    let mut buffer = read_target::<Rgba>(&gl, 19)?;
    assert_fails!(
        gl.interop
            .read_framebuffer(framebuffer, COLOUR, PART, &mut buffer),
        Error::SizeMismatch { .. }
    );
    assert_eq!(
        buffer.map(&gl.stream)?.view().to_vec(&gl.stream)?,
        [[0; 4]; 19]
    );
    check_error()
}

fn a_missing_attachment_is_refused() -> Fallible {
    let gl = GlFixture::new()?;
    let (framebuffer, _) = coloured();
    assert_fails!(
        read_attachment::<f32>(&gl, 4321, COLOUR, PART),
        Error::NoSuchObject { .. }
    );
    assert_fails!(
        read_attachment::<f32>(&gl, gl_framebuffer(&[]), COLOUR, PART),
        Error::InvalidArgument { .. }
    );
    for attachment in [
        Attachment::Depth,
        Attachment::Color(1),
        Attachment::Color(200),
    ] {
        assert_fails!(
            read_attachment::<f32>(&gl, framebuffer, attachment, PART),
            Error::InvalidArgument { .. }
        );
    }
    check_error()
}

fn a_texel_type_that_gl_cannot_give_is_refused() -> Fallible {
    let gl = GlFixture::new()?;
    let words = GlImage::flat(R32UI, SIZE);
    let depth = GlImage::flat(gl_format!(DEPTH_COMPONENT32F, DEPTH_COMPONENT, FLOAT), SIZE);
    let framebuffer = gl_framebuffer(&[
        (gl::COLOR_ATTACHMENT0, &words),
        (gl::DEPTH_ATTACHMENT, &depth),
    ]);
    assert_fails!(
        read_attachment::<f32>(&gl, framebuffer, COLOUR, PART),
        Error::Unsupported { .. }
    );
    assert_fails!(
        read_attachment::<[f32; 4]>(&gl, framebuffer, Attachment::Depth, PART),
        Error::InvalidArgument { .. }
    );
    check_error()
}

fn a_bad_region_is_refused() -> Fallible {
    let gl = GlFixture::new()?;
    let (framebuffer, _) = coloured();
    let mut buffer = read_target::<Rgba>(&gl, 1000)?;
    for region in [
        Region::new([usize::MAX, 0], [2, 2]),
        Region::new([1, 0], SIZE),
        Region::new([0, 7], [1, 1]),
    ] {
        assert_fails!(
            gl.interop
                .read_framebuffer(framebuffer, COLOUR, region, &mut buffer),
            Error::OutOfBounds { .. }
        );
    }
    check_error()
}

fn a_multisampled_framebuffer_is_refused() -> Fallible {
    let gl = GlFixture::new()?;
    let image = GlImage::new(GlTarget::Renderbuffer, RGBA8, [13, 7, 1], 1);
    // SAFETY: the call takes no pointer.
    unsafe { gl::RenderbufferStorageMultisample(gl::RENDERBUFFER, 4, gl::RGBA8, 13, 7) };
    let framebuffer = gl_framebuffer(&[(gl::COLOR_ATTACHMENT0, &image)]);
    let message = assert_fails!(
        read_attachment::<Rgba>(&gl, framebuffer, COLOUR, PART),
        Error::Unsupported { .. }
    );
    assert!(message.contains("multisampl"), "{message}");
    check_error()
}
