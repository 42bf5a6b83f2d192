//! GL images go to CUDA and back, bit for bit, in every format and of every shape.

use crate::harness::prelude::*;
use support::gl_util::check_error;

tests_also_staged! {
    [Gl]
        every_format_makes_the_trip,
        every_shape_makes_the_trip;
}

fn every_format_makes_the_trip() -> Fallible {
    try_every_format(&GlFixture::new()?)
}

fn every_shape_makes_the_trip() -> Fallible {
    try_every_shape(&GlFixture::new()?)
}

/// How the texels of a level are reached.
#[derive(Clone, Copy, Debug)]
enum Way {
    Whole,
    ByLayer,
    /// Only for reading.
    Mipmapped,
}

fn ways(image: &GlImage) -> &'static [Way] {
    match image.target {
        GlTarget::Texture3D => &[Way::Whole, Way::Mipmapped],
        GlTarget::Rectangle | GlTarget::Renderbuffer => &[Way::Whole, Way::ByLayer],
        _ => &[Way::Whole, Way::ByLayer, Way::Mipmapped],
    }
}

fn same_texels<T: Texel>(what: String, format: GlFormat, got: &[T], expected: &[T]) -> Fallible {
    let [got, expected] = [got, expected].map(|texels| {
        let mut texels = texels.to_vec();
        if format.is_rgb() {
            texels
                .iter_mut()
                .for_each(|texel| bytemuck::bytes_of_mut(texel)[size_of::<T>() / 4 * 3..].fill(0));
        }
        texels
    });
    same_bits(what, &got, &expected)
}

/// CUDA reads what GL wrote in each level and replaces it, and GL reads that. `D` is that of a
/// whole level.
fn trip<T: Texel, const D: usize>(
    gl: &GlFixture,
    image: &GlImage,
    way: Way,
    seed: u64,
) -> Fallible {
    let stream = &gl.stream;
    let from_gl = image.fill::<T>(seed * 2);
    let from_cuda = image.noise::<T>(seed * 2 + 1);
    check_error()?;
    let mut resource = image.register::<T>(gl, Access::ReadWrite, ImageUse::empty())?;
    let mut mapped = resource.map(stream)?;
    for (level, (old, new)) in from_gl.iter().zip(&from_cuda).enumerate() {
        let size = image.level_size(level);
        same_bits(
            format!("the size of level {level}"),
            &mapped.level::<D>(level)?.size(),
            &size[..D],
        )?;
        let seen = match way {
            Way::Whole => mapped.level::<D>(level)?.to_vec(stream)?,
            Way::Mipmapped => mapped.mipmapped::<D>()?.level(level)?.to_vec(stream)?,
            Way::ByLayer => {
                let layers = (0..size[2]).map(|layer| mapped.layer(layer, level)?.to_vec(stream));
                layers.collect::<Result<Vec<_>>>()?.concat()
            }
        };
        same_texels(
            format!("GL to CUDA, level {level}"),
            image.format,
            &seen,
            old,
        )?;
        if let Way::ByLayer = way {
            for (layer, texels) in new.chunks(size[0] * size[1]).enumerate() {
                mapped.layer_mut(layer, level)?.copy_from(stream, texels)?;
            }
        } else {
            mapped.level_mut::<D>(level)?.copy_from(stream, &new[..])?;
        }
    }
    mapped.unmap()?;
    for (level, new) in from_cuda.iter().enumerate() {
        same_texels(
            format!("CUDA to GL, level {level}"),
            image.format,
            &image.read(level),
            new,
        )?;
    }
    resource.unregister()?;
    check_error()
}

/// Tries each way, and reports the first that fails.
fn try_image<T: Texel>(gl: &GlFixture, table: &mut Table, image: &GlImage) {
    let trip = if image.has_depth() {
        trip::<T, 3>
    } else {
        trip::<T, 2>
    };
    let outcome = ways(image).iter().zip(0..).try_for_each(|(way, seed)| {
        trip(gl, image, *way, seed).map_err(|error| format!("{way:?}: {error}").into())
    });
    let GlImage {
        format,
        target,
        size,
        levels,
        ..
    } = image;
    table.case(
        format!("{} {target:?} {size:?} x{levels}", format.name),
        outcome,
    );
}

fn try_format<T: Texel>(gl: &GlFixture, table: &mut Table, format: GlFormat) {
    // GL need not be able to render to three channels.
    for target in TARGETS
        .into_iter()
        .filter(|target| *target != GlTarget::Renderbuffer || !format.is_rgb())
    {
        try_image::<T>(gl, table, &GlImage::new(target, format, [13, 7, 3], 2));
    }
}

fn try_every_format(gl: &GlFixture) -> Fallible {
    let mut table = Table::default();
    macro_rules! families {
        ($(
            $channel:ty, $scalar:ident, $one:ident $two:ident $four:ident:
            $r:ident $rg:ident $($rgba:ident)+;
        )*) => {$(
            try_format::<$channel>(gl, &mut table, gl_format!($r, $one, $scalar));
            try_format::<[$channel; 2]>(gl, &mut table, gl_format!($rg, $two, $scalar));
            $(try_format::<[$channel; 4]>(gl, &mut table, gl_format!($rgba, $four, $scalar));)+
        )*};
    }
    families! {
        u8, UNSIGNED_BYTE, RED RG RGBA: R8 RG8 RGB8 RGBA8 SRGB8 SRGB8_ALPHA8;
        u16, UNSIGNED_SHORT, RED RG RGBA: R16 RG16 RGB16 RGBA16;
        f32, FLOAT, RED RG RGBA: R32F RG32F RGB32F RGBA32F;
        u8, UNSIGNED_BYTE, RED_INTEGER RG_INTEGER RGBA_INTEGER: R8UI RG8UI RGB8UI RGBA8UI;
        u16, UNSIGNED_SHORT, RED_INTEGER RG_INTEGER RGBA_INTEGER: R16UI RG16UI RGB16UI RGBA16UI;
        u32, UNSIGNED_INT, RED_INTEGER RG_INTEGER RGBA_INTEGER: R32UI RG32UI RGB32UI RGBA32UI;
        i8, BYTE, RED_INTEGER RG_INTEGER RGBA_INTEGER: R8I RG8I RGB8I RGBA8I;
        i16, SHORT, RED_INTEGER RG_INTEGER RGBA_INTEGER: R16I RG16I RGB16I RGBA16I;
        i32, INT, RED_INTEGER RG_INTEGER RGBA_INTEGER: R32I RG32I RGB32I RGBA32I;
    }
    #[cfg(feature = "half-2")]
    families!(half::f16, HALF_FLOAT, RED RG RGBA: R16F RG16F RGBA16F;);
    table.finish()
}

fn try_every_shape(gl: &GlFixture) -> Fallible {
    let mut table = Table::default();
    for target in TARGETS {
        for size in [
            [1, 1, 1],
            [1, 9, 2],
            [9, 1, 2],
            [2, 3, 17],
            [16, 16, 1],
            [67, 35, 5],
        ] {
            for levels in [1, usize::MAX] {
                let image = |format| GlImage::new(target, format, size, levels);
                try_image::<u8>(gl, &mut table, &image(gl_format!(R8, RED, UNSIGNED_BYTE)));
                try_image::<[f32; 4]>(gl, &mut table, &image(gl_format!(RGBA32F, RGBA, FLOAT)));
            }
        }
    }
    table.finish()
}
