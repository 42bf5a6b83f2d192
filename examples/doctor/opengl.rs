//! The round trips of OpenGL.

use cuda_interop::{Access, GlInterop, GlOptions, GlTarget, ImageUse, Staging};
use support::context::{Api, HiddenContext};
use support::{Fallible, gl_util};

use crate::trip::{LEN, SIZE, Trip};

/// Opens the context that a program would get. GLX and EGL may lead to different drivers, and a
/// window on X11 takes GLX.
pub fn open_context() -> Fallible<HiddenContext> {
    #[cfg(unix)]
    if let Some(display) = std::env::var_os("DISPLAY").filter(|display| !display.is_empty()) {
        match HiddenContext::glx() {
            Ok(context) => {
                println!("Context: GLX, on the display {}", display.display());
                return Ok(context);
            }
            Err(error) => println!(
                "The display {} is of no use, so EGL is tried: {error}",
                display.display()
            ),
        }
    }
    let context = HiddenContext::new(Api::Gl)?;
    println!(
        "Context: {}",
        if cfg!(windows) {
            "WGL"
        } else {
            "EGL, with no window"
        }
    );
    Ok(context)
}

/// Sends a buffer and a texture through a kernel on one transport. Gives the name of the CUDA
/// device.
pub fn round_trips(context: &HiddenContext, staging: Staging) -> Fallible<String> {
    let gl = context.interop_with(GlOptions::new().with_staging(staging))?;
    let trip = Trip::new(gl.cuda())?;
    // GL's error is taken in any case, so that the next transport is not blamed for it.
    let with_gl_error = |received: Fallible<Vec<u32>>| {
        let gl_result = gl_util::check_error();
        received.and_then(|values| gl_result.map(|()| values))
    };
    trip.check(
        || with_gl_error(buffer_trip(&gl, &trip)),
        || with_gl_error(texture_trip(&gl, &trip)),
    )
}

fn buffer_trip(gl: &GlInterop, trip: &Trip) -> Fallible<Vec<u32>> {
    let name = gl_util::buffer_with(&trip.sent);
    let mut buffer = gl.register_buffer(name, Access::ReadWrite)?;
    trip.scramble_buffer(&mut buffer)?;

    let mut received = vec![0u32; LEN];
    let bytes = size_of_val(&received[..]) as isize;
    // SAFETY: the buffer is unmapped, and the size is that of `received`.
    unsafe {
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        gl::GetBufferSubData(gl::ARRAY_BUFFER, 0, bytes, received.as_mut_ptr().cast());
    }
    Ok(received)
}

fn texture_trip(gl: &GlInterop, trip: &Trip) -> Fallible<Vec<u32>> {
    use gl::{RGBA, TEXTURE_2D, UNSIGNED_BYTE};

    let name = gl_util::rgba8_texture(SIZE);
    let [width, height] = SIZE.map(|side| side as i32);
    let sent = trip.sent.as_ptr().cast();
    // SAFETY: `sent` holds the whole texture, since nothing here changes the unpack state.
    unsafe {
        gl::TexSubImage2D(
            TEXTURE_2D,
            0,
            0,
            0,
            width,
            height,
            RGBA,
            UNSIGNED_BYTE,
            sent,
        )
    };
    let mut image = gl.register_image(
        GlTarget::Texture2D,
        name,
        Access::ReadWrite,
        ImageUse::SURFACE,
    )?;
    trip.scramble_texture(&mut image)?;

    let mut received = vec![0u32; LEN];
    // SAFETY: the texture is unmapped and still bound, and `received` holds its texels, packed as
    // by default.
    unsafe {
        gl::GetTexImage(
            TEXTURE_2D,
            0,
            RGBA,
            UNSIGNED_BYTE,
            received.as_mut_ptr().cast(),
        )
    };
    Ok(received)
}
