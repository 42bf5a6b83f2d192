//! Views of textures, which share storage with their parents, and textures with a base level.

use crate::harness::prelude::*;
use GlTarget::*;
use std::ops::Range;
use support::gl_util::check_error;

tests_also_staged! {
    [Gl]
        a_view_of_a_layer_reaches_that_layer,
        every_view_reaches_its_own_part,
        a_view_and_its_parent_take_turns,
        a_view_and_its_parent_are_mapped_together,
        a_view_clamps_its_base_level,
        a_cube_map_array_is_reached_through_a_view,
        swizzles_are_not_applied,
        mutable_levels_are_right_in_any_order;
}

fn register(gl: &GlFixture, image: &GlImage) -> Result<Image<u32>> {
    image.register(gl, Access::ReadWrite, ImageUse::empty())
}

/// An array of three texels, one in each layer, and a view of the last.
fn three_layers() -> (GlImage, GlImage) {
    let parent = GlImage::new(Texture2DArray, R32UI, [1, 1, 3], 1);
    parent.write(0, &[10u32, 11, 12]);
    let last = gl_view(&parent, Texture2D, R32UI, 0..1, 2..3);
    (parent, last)
}

fn a_view_of_a_layer_reaches_that_layer() -> Fallible {
    let gl = GlFixture::new()?;
    let (parent, last) = three_layers();
    let mut resource = register(&gl, &last)?;
    assert_eq!(resource.transport(), Transport::Staged);
    let mut mapped = resource.map(&gl.stream)?;
    assert_eq!(mapped.array::<2>()?.to_vec(&gl.stream)?, [12]);
    mapped.array_mut::<2>()?.fill(&gl.stream, 99)?;
    mapped.unmap()?;
    assert_eq!(parent.read::<u32>(0), [10, 11, 99]);
    check_error()
}

/// Has CUDA read each level of `image` and replace it. It returns what was read.
fn exchange(
    gl: &GlFixture,
    image: &GlImage,
    new: &[Vec<u32>],
) -> Result<(Vec<Vec<u32>>, Transport)> {
    let stream = &gl.stream;
    let mut resource = register(gl, image)?;
    let mut mapped = resource.map(stream)?;
    assert_eq!(mapped.info().levels(), new.len());
    let mut old = Vec::new();
    for (level, new) in new.iter().enumerate() {
        if image.target == Texture3D {
            old.push(mapped.level::<3>(level)?.to_vec(stream)?);
            mapped.level_mut::<3>(level)?.copy_from(stream, &new[..])?;
            continue;
        }
        let mut seen = Vec::new();
        for (layer, new) in new.chunks(new.len() / image.size[2]).enumerate() {
            seen.extend(mapped.layer(layer, level)?.to_vec(stream)?);
            mapped.layer_mut(layer, level)?.copy_from(stream, new)?;
        }
        old.push(seen);
    }
    mapped.unmap()?;
    Ok((old, resource.transport()))
}

fn every_view_reaches_its_own_part() -> Fallible {
    let gl = GlFixture::new()?;
    let mut table = Table::default();
    let views = [
        (Texture2D, Texture2D, 0..1),
        (Texture2D, Texture2DArray, 0..1),
        (Texture3D, Texture3D, 0..1),
        (Texture2DArray, Texture2D, 0..1),
        (Texture2DArray, Texture2D, 7..8),
        (Texture2DArray, Texture2DArray, 0..3),
        (Texture2DArray, Texture2DArray, 3..8),
        (Texture2DArray, CubeMap, 0..6),
        (Texture2DArray, CubeMap, 2..8),
        (CubeMap, Texture2D, 0..1),
        (CubeMap, Texture2D, 3..4),
        (CubeMap, Texture2DArray, 0..4),
        (CubeMap, CubeMap, 0..6),
    ];
    for (from, to, layers) in views {
        for levels in [0..4, 0..1, 0..2, 1..3, 3..4] {
            table.check(
                format!("{from:?} as {to:?}, {levels:?}, {layers:?}"),
                || {
                    // The view has another format than its parent, with texels of the same size.
                    let parent = GlImage::new(from, RGBA8, [36, 36, 8], 4);
                    let mut expected = parent.fill::<u32>(1);
                    let view = gl_view(&parent, to, R32UI, levels.clone(), layers.clone());
                    let new = view.noise::<u32>(2);
                    let (old, transport) = exchange(&gl, &view, &new)?;
                    for (level, (old, new)) in levels.clone().zip(old.iter().zip(&new)) {
                        let start = layers.start * new.len() / layers.len();
                        let part = &mut expected[level][start..][..new.len()];
                        same_bits(format!("CUDA's read of level {level}"), old, part)?;
                        part.copy_from_slice(new);
                    }
                    for (level, expected) in expected.iter().enumerate() {
                        same_bits(format!("GL's level {level}"), &parent.read(level), expected)?;
                    }
                    let is_offset = levels.start > 0 || layers.start > 0;
                    let wanted = if is_offset {
                        Transport::Staged
                    } else {
                        gl.interop.transport()
                    };
                    assert_eq!(transport, wanted);
                    check_error()
                },
            );
        }
    }
    table.finish()
}

fn a_view_and_its_parent_take_turns() -> Fallible {
    let gl = GlFixture::new()?;
    let stream = &gl.stream;
    let (parent, last) = three_layers();
    let mut whole = register(&gl, &parent)?;
    let mut part = register(&gl, &last)?;
    assert_eq!(whole.transport(), gl.interop.transport());
    for frame in 100..104 {
        part.map(stream)?.array_mut::<2>()?.fill(stream, frame)?;
        let mut mapped = whole.map(stream)?;
        assert_eq!(mapped.array::<3>()?.to_vec(stream)?, [10, 11, frame]);
        mapped.layer_mut(2, 0)?.fill(stream, frame * 2)?;
        mapped.unmap()?;
        assert_eq!(part.map(stream)?.array::<2>()?.to_vec(stream)?, [frame * 2]);
    }
    // A discarding map uploads all, also what an earlier map had downloaded.
    part.set_access(Access::WriteDiscard)?;
    last.write(0, &[5u32]);
    part.map(stream)?.array_mut::<2>()?.fill(stream, 206)?;
    assert_eq!(parent.read::<u32>(0), [10, 11, 206]);
    check_error()
}

fn a_view_and_its_parent_are_mapped_together() -> Fallible {
    let gl = GlFixture::new()?;
    let stream = &gl.stream;
    for is_parent_first in [true, false] {
        let (parent, last) = three_layers();
        let mut whole = register(&gl, &parent)?;
        let mut part = register(&gl, &last)?;
        let mut batch = if is_parent_first {
            map_all(stream, (&mut whole, &mut part))?
        } else {
            map_all(stream, (&mut part, &mut whole))?
        };
        let (mut whole, mut part) = batch.members();
        if !is_parent_first {
            (whole, part) = (part, whole);
        }
        assert_eq!(part.array::<2>()?.to_vec(stream)?, [12]);
        whole.layer_mut(0, 0)?.fill(stream, 77)?;
        part.array_mut::<2>()?.fill(stream, 99)?;
        batch.unmap()?;
        assert_eq!(parent.read::<u32>(0), [77, 11, 99], "{is_parent_first}");
    }
    check_error()
}

fn a_view_clamps_its_base_level() -> Fallible {
    let gl = GlFixture::new()?;
    let parent = GlImage::new(Texture2D, R32UI, [16, 16, 1], 4);
    let levels = parent.fill::<u32>(1);
    let first_two = gl_view(&parent, Texture2D, R32UI, 0..2, 0..1);
    // SAFETY: neither call takes a pointer.
    unsafe {
        gl::BindTexture(gl::TEXTURE_2D, first_two.name);
        gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_BASE_LEVEL, 3);
    }
    let (old, _) = exchange(&gl, &first_two, &[vec![7; 64]])?;
    same_bits("CUDA", &old[0], &levels[1])?;
    same_bits("GL", &parent.read(1), &[7u32; 64])
}

/// This is the cure that the refusal of such a texture names.
fn a_cube_map_array_is_reached_through_a_view() -> Fallible {
    let gl = GlFixture::new()?;
    let name = gl_empty_image(gl::TEXTURE_CUBE_MAP_ARRAY);
    // SAFETY: the call takes no pointer.
    unsafe { gl::TexStorage3D(gl::TEXTURE_CUBE_MAP_ARRAY, 1, gl::R32UI, 4, 4, 12) };
    let cubes = GlImage {
        name,
        target: Texture2DArray,
        format: R32UI,
        size: [4, 4, 12],
        levels: 1,
    };
    let message = assert_fails!(register(&gl, &cubes), Error::WrongTarget { .. });
    assert_mentions(&message, &["glTextureView", "GL_TEXTURE_2D_ARRAY"]);
    let faces = gl_view(&cubes, Texture2DArray, R32UI, 0..1, 0..12);
    let levels = faces.fill::<u32>(1);
    let (old, _) = exchange(&gl, &faces, &faces.noise(2))?;
    same_bits("CUDA", &old[0], &levels[0])
}

fn swizzles_are_not_applied() -> Fallible {
    let gl = GlFixture::new()?;
    let image = GlImage::flat(RGBA8, [5, 3]);
    let levels = image.fill::<[u8; 4]>(1);
    // SAFETY: the call takes no pointer.
    unsafe { gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_SWIZZLE_R, gl::BLUE as i32) };
    let mut resource = image.register::<[u8; 4]>(&gl, Access::ReadOnly, ImageUse::empty())?;
    let seen = resource.map(&gl.stream)?.array::<2>()?.to_vec(&gl.stream)?;
    same_bits("CUDA", &seen, &levels[0])
}

/// Gives one level of the bound 2D texture square storage of undefined content.
fn allocate_level(level: usize, length: usize) {
    let GlFormat {
        internal,
        layout,
        scalar,
        ..
    } = R32UI;
    let length = length as i32;
    let pixels = std::ptr::null();
    // SAFETY: null pixels are not read.
    unsafe {
        gl::TexImage2D(
            gl::TEXTURE_2D,
            level as i32,
            internal as i32,
            length,
            length,
            0,
            layout,
            scalar,
            pixels,
        );
    }
}

fn mutable_levels_are_right_in_any_order() -> Fallible {
    /// A level, and its width and height.
    type Step = (usize, usize);
    let gl = GlFixture::new()?;
    let mut table = Table::default();
    let histories: [(&str, &[Step], Range<usize>); 8] = [
        (
            "a whole chain",
            &[(0, 16), (1, 8), (2, 4), (3, 2), (4, 1)],
            0..5,
        ),
        (
            "the smallest first",
            &[(4, 1), (3, 2), (2, 4), (1, 8), (0, 16)],
            0..5,
        ),
        ("part of a chain", &[(0, 16), (1, 8), (2, 4)], 0..3),
        (
            "a part, the smallest first",
            &[(2, 4), (1, 8), (0, 16)],
            0..3,
        ),
        (
            "a resize",
            &[(0, 8), (1, 4), (2, 2), (3, 1), (0, 16), (1, 8)],
            0..2,
        ),
        ("a stray level", &[(0, 16), (1, 8), (2, 7)], 0..2),
        ("no level 0", &[(1, 8), (2, 4)], 1..3),
        ("a stray level 0", &[(0, 16), (1, 8), (2, 4), (0, 5)], 1..3),
    ];
    // Mesa itself loses the texels of the last.
    let known = histories.len() - usize::from(stand_in().is_some());
    for (history, steps, levels) in histories.into_iter().take(known) {
        for max_level in [1000, levels.end as i32 - 1] {
            table.check(format!("{history}, up to level {max_level}"), || {
                let image = GlImage {
                    name: gl_empty_image(gl::TEXTURE_2D),
                    target: Texture2D,
                    format: R32UI,
                    size: [16, 16, 1],
                    levels: levels.end,
                };
                // SAFETY: no call takes a pointer.
                unsafe {
                    gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MAX_LEVEL, max_level);
                    gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_BASE_LEVEL, levels.start as i32);
                }
                let from_gl = image.noise::<u32>(1);
                for &(level, length) in steps {
                    allocate_level(level, length);
                    if levels.contains(&level) && length == 16 >> level {
                        image.write(level, &from_gl[level]);
                    }
                }
                let from_cuda = image.noise::<u32>(2);
                let (old, _) = exchange(&gl, &image, &from_cuda[levels.clone()])?;
                for (level, old) in levels.clone().zip(old) {
                    same_bits(format!("CUDA's level {level}"), &old, &from_gl[level])?;
                    same_bits(
                        format!("GL's level {level}"),
                        &image.read(level),
                        &from_cuda[level],
                    )?;
                }
                check_error()
            });
        }
    }
    table.finish()
}
