//! EGL images, which the driver does not synchronise with GL.

use crate::harness::prelude::*;
use std::ffi::c_void;
use std::mem::transmute;

tests! {
    [Gl, Gpu]
        egl_images_go_both_ways,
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
        const EGL_GL_TEXTURE_2D: u32 = 0x30B1;
        const KEEP_PIXELS: [i32; 3] = [0x30D2, 1, 0x3038];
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
                KEEP_PIXELS.as_ptr(),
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
