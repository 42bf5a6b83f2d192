//! EGL images, which the driver does not synchronise with GL.

use super::special_textures::{assert_copied_because, make_trips};
use crate::fixtures::gl_disguise::gl_function;
use crate::fixtures::rgba_texture::Rgba;
use crate::harness::prelude::*;
use std::ffi::c_void;
use std::mem::transmute;

tests! {
    [Gl, Gpu]
        egl_images_go_both_ways,
        a_texture_of_an_egl_image_is_right,
        an_immutable_texture_of_an_egl_image_is_right,
        registering_leaves_a_texture_ordinary,
        a_wrong_texel_type_is_refused;
}

type Handle = *const c_void;

/// An EGL image of a 2D texture.
struct EglImage<'a> {
    raw: *mut c_void,
    context: &'a HiddenContext,
}

impl<'a> EglImage<'a> {
    fn new(context: &'a HiddenContext, texture: &GlImage) -> Self {
        Self::of_level(context, texture, 0)
    }

    fn of_level(context: &'a HiddenContext, texture: &GlImage, level: i32) -> Self {
        const EGL_GL_TEXTURE_2D: u32 = 0x30B1;
        const EGL_GL_TEXTURE_LEVEL: i32 = 0x30BC;
        const EGL_IMAGE_PRESERVED: i32 = 0x30D2;
        const EGL_NONE: i32 = 0x3038;
        let attributes = [
            EGL_GL_TEXTURE_LEVEL,
            level,
            EGL_IMAGE_PRESERVED,
            1,
            EGL_NONE,
        ];
        type Create =
            unsafe extern "system" fn(Handle, Handle, u32, usize, *const i32) -> *mut c_void;
        let (display, egl_context) = context.raw_egl();
        // SAFETY: the type is the function's, the handles are live, and the attributes end in
        // `EGL_NONE`.
        let raw = unsafe {
            let create =
                transmute::<Handle, Option<Create>>(context.proc_address(c"eglCreateImageKHR"))
                    .unwrap();
            create(
                display,
                egl_context,
                EGL_GL_TEXTURE_2D,
                texture.name as usize,
                attributes.as_ptr(),
            )
        };
        assert!(!raw.is_null(), "EGL cannot make an image");
        Self { raw, context }
    }
}

impl Drop for EglImage<'_> {
    fn drop(&mut self) {
        type Destroy = unsafe extern "system" fn(Handle, *mut c_void) -> u32;
        // SAFETY: the type is the function's, and `self` owns the image.
        unsafe {
            let destroy = transmute::<Handle, Option<Destroy>>(
                self.context.proc_address(c"eglDestroyImageKHR"),
            );
            destroy.unwrap()(self.context.raw_egl().0, self.raw);
        }
    }
}

fn trips<T: Texel>(gl: &GlFixture, format: GlFormat, size: [usize; 2]) -> Fallible {
    let texture = GlImage::flat(format, size);
    let kernels = Kernels::new(gl.stream.context())?;
    let image = EglImage::new(&gl.context, &texture);
    // SAFETY: the image is of the current context's display, and outlives the resource.
    let mut resource = unsafe {
        gl.interop
            .register_egl_image::<T>(image.raw, Access::ReadWrite)?
    };
    assert_eq!(
        (
            resource.gl_name(),
            resource.gl_target(),
            resource.gl_format()
        ),
        (None, None, None)
    );
    same_bits("the extent", &resource.info().extent(), &texture.size)?;
    for frame in 0..3 {
        let old = texture.fill::<T>(frame);
        let new = texture.noise::<T>(frame + 10);
        let staged = DeviceBuffer::from_slice(&gl.stream, &new[0])?;
        let mut mapped = resource.map(&gl.stream)?;
        same_bits(
            format!("GL to CUDA, frame {frame}"),
            &mapped.array::<2>()?.to_vec(&gl.stream)?,
            &old[0],
        )?;
        // GL must wait for the copy, however late that is.
        kernels.delay(&gl.stream)?;
        mapped
            .array_mut::<2>()?
            .copy_from(&gl.stream, staged.view().reshape(size)?)?;
        mapped.unmap()?;
        // `glGetTexImage` may answer from a copy on the host, so the pixels first move on the GPU,
        // as in a draw.
        let drawn = GlImage::flat(format, size);
        let [width, height] = size.map(|length| length as i32);
        // SAFETY: the call takes no pointer.
        unsafe {
            gl::CopyImageSubData(
                texture.name,
                gl::TEXTURE_2D,
                0,
                0,
                0,
                0,
                drawn.name,
                gl::TEXTURE_2D,
                0,
                0,
                0,
                0,
                width,
                height,
                1,
            )
        };
        same_bits(
            format!("CUDA to GL, frame {frame}"),
            &drawn.read(0),
            &new[0],
        )?;
    }
    Ok(resource.unregister()?)
}

fn egl_images_go_both_ways() -> Fallible {
    let gl = GlFixture::new()?;
    let mut table = Table::default();
    for size in [[1, 1], [13, 7], [640, 480]] {
        table.case(
            format!("RGBA8 {size:?}"),
            trips::<[u8; 4]>(&gl, RGBA8, size),
        );
        table.case(
            format!("R8 {size:?}"),
            trips::<u8>(&gl, gl_format!(R8, RED, UNSIGNED_BYTE), size),
        );
    }
    table.finish()
}

fn a_wrong_texel_type_is_refused() -> Fallible {
    let gl = GlFixture::new()?;
    let image = EglImage::new(&gl.context, &GlImage::flat(RGBA8, [4, 4]));
    // SAFETY: the image is of the current context's display, and outlives the result.
    let registered = unsafe {
        gl.interop
            .register_egl_image::<f32>(image.raw, Access::ReadOnly)
    };
    assert_fails!(registered, Error::TexelMismatch { .. });
    Ok(())
}

/// The image is of its source's level 1, where the driver would map level 0.
fn a_texture_of_an_egl_image_is_right() -> Fallible {
    let gl = GlFixture::new()?;
    check_texture_of_level_1(&gl, 16)?;
    check_texture_of_level_1(&gl, 1024)
}

fn check_texture_of_level_1(gl: &GlFixture, edge: usize) -> Fallible {
    let levels = edge.ilog2() as usize + 1;
    let source = GlImage::new(GlTarget::Texture2D, RGBA8, [edge, edge, 1], levels);
    let levels = source.fill::<Rgba>(9);
    let image = EglImage::of_level(&gl.context, &source, 1);
    let name = gl_empty_image(gl::TEXTURE_2D);
    // SAFETY: this is the signature in `OES_EGL_image`, and the image is live.
    unsafe {
        let adopt: unsafe extern "system" fn(u32, Handle) =
            gl_function(gl, c"glEGLImageTargetTexture2DOES");
        adopt(gl::TEXTURE_2D, image.raw);
    }
    drop(image);
    let target = GlImage {
        name,
        size: [edge / 2, edge / 2, 1],
        levels: 1,
        ..source
    };
    // The second registration finds a texture that GL has read and written.
    for _ in 0..2 {
        assert_copied_because(gl, &target, "EGL image")?;
    }
    same_bits("the source's first level", &source.read(0), &levels[0])
}

/// As above, through `EXT_EGL_image_storage`. NVIDIA's EGL makes no image of 32-bit or integer channels.
fn an_immutable_texture_of_an_egl_image_is_right() -> Fallible {
    let gl = &GlFixture::new()?;
    let mut table = Table::default();
    for edge in [16, 1024] {
        let mut case = |name, outcome| table.case(format!("{name}, {edge} wide"), outcome);
        case("RGBA8", check_storage_of_level_1::<Rgba>(gl, RGBA8, edge));
        case(
            "R8",
            check_storage_of_level_1::<u8>(gl, gl_format!(R8, RED, UNSIGNED_BYTE), edge),
        );
        let rgba16 = gl_format!(RGBA16, RGBA, UNSIGNED_SHORT);
        case(
            "RGBA16",
            check_storage_of_level_1::<[u16; 4]>(gl, rgba16, edge),
        );
    }
    // GL reports no format at all for this one.
    let rg8 = check_storage_of_level_1::<[u8; 2]>(gl, gl_format!(RG8, RG, UNSIGNED_BYTE), 16);
    let refusal = rg8.expect_err("RG8 was accepted");
    assert!(
        matches!(
            refusal.downcast_ref(),
            Some(Error::UnsupportedFormat { .. })
        ),
        "{refusal}"
    );
    table.finish()
}

fn check_storage_of_level_1<T: Texel>(gl: &GlFixture, format: GlFormat, edge: usize) -> Fallible {
    let source = GlImage::new(GlTarget::Texture2D, format, [edge, edge, 1], 2);
    let levels = source.fill::<T>(9);
    let image = EglImage::of_level(&gl.context, &source, 1);
    let target = GlImage {
        name: gl_empty_image(gl::TEXTURE_2D),
        size: [edge / 2, edge / 2, 1],
        levels: 1,
        ..source
    };
    // SAFETY: this is the signature in the extension, the image is live, and the list is optional.
    unsafe {
        let adopt: unsafe extern "system" fn(u32, Handle, *const i32) =
            gl_function(gl, c"glEGLImageTargetTexStorageEXT");
        adopt(gl::TEXTURE_2D, image.raw, std::ptr::null());
    }
    let mut expected = levels[1].clone();
    // The second registration finds a texture that GL has read and written.
    for round in 0..2 {
        let mut resource = target.register::<T>(gl, Access::ReadWrite, ImageUse::empty())?;
        let mut mapped = resource.map(&gl.stream)?;
        same_bits(
            "GL to CUDA",
            &mapped.array::<2>()?.to_vec(&gl.stream)?,
            &expected,
        )?;
        expected = target.noise::<T>(round).remove(0);
        mapped.array_mut::<2>()?.copy_from(&gl.stream, &expected)?;
        mapped.unmap()?;
        same_bits("CUDA to GL", &target.read(0), &expected)?;
    }
    same_bits("the source's first level", &source.read(0), &levels[0])
}

/// The crate makes an EGL image of a thin texture to learn whether it has one, which must leave no trace.
fn registering_leaves_a_texture_ordinary() -> Fallible {
    let gl = GlFixture::new()?;
    let texture = GlImage {
        name: gl_empty_image(gl::TEXTURE_2D),
        ..GlImage::flat(RGBA8, [8192, 1])
    };
    let GlFormat { layout, scalar, .. } = RGBA8;
    let (target, format, pixels) = (gl::TEXTURE_2D, gl::RGBA8 as i32, std::ptr::null());
    // SAFETY: null pixels are not read.
    unsafe {
        gl::BindTexture(target, texture.name);
        gl::TexImage2D(target, 0, format, 8192, 1, 0, layout, scalar, pixels);
    }
    for _ in 0..2 {
        assert_eq!(make_trips(&gl, &texture)?, Transport::Registered);
    }
    drop(EglImage::new(&gl.context, &texture));
    Ok(())
}
