//! Says whether CUDA and OpenGL work together here, and if not, why. On each transport it sends a
//! buffer and a texture from GL through a kernel and back. It exits with 0 only if a transport
//! works.

use cuda_interop::{
    Access, GlInterop, GlOptions, GlTarget, ImageUse, LaunchConfig, Module, Staging, Stream,
    diagnose,
};
use support::context::{Api, HiddenContext};
use support::{Fallible, gl_util};

/// The texture's sides are odd and unequal, so that a wrong pitch or swapped sides show.
const WIDTH: u32 = 61;
const HEIGHT: u32 = 37;
const LEN: u32 = WIDTH * HEIGHT;

fn main() -> std::process::ExitCode {
    support::logger::init();
    support::exit_code(run())
}

fn run() -> Fallible {
    let context = open_context();
    let before = diagnose();
    println!("{before}\n");
    let context = context.map_err(|error| format!("no transport can be tried: {error}"))?;

    let mut works = false;
    for (transport, staging) in [("Registered", Staging::Never), ("Staged", Staging::Always)] {
        let result = round_trips(&context, staging);
        match &result {
            Ok(device) => println!("{transport} transport: works, on {device}"),
            Err(error) => println!("{transport} transport: fails: {error}"),
        }
        works |= result.is_ok();
    }
    // Some causes show only once a kernel has been loaded or run.
    for finding in diagnose()
        .findings()
        .iter()
        .filter(|finding| !before.findings().contains(finding))
    {
        println!("Problem: {finding}.");
    }
    if works {
        Ok(())
    } else {
        Err("no transport works; see docs/troubleshooting.md".into())
    }
}

/// Opens the context that a program would get. GLX and EGL may lead to different drivers, and a
/// window on X11 takes GLX.
fn open_context() -> Fallible<HiddenContext> {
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
fn round_trips(context: &HiddenContext, staging: Staging) -> Fallible<String> {
    let gl = context.interop_with(GlOptions::new().with_staging(staging))?;
    let stream = gl.cuda().new_stream()?;
    let module = gl.cuda().load_ptx(include_str!("kernels/scramble.ptx"))?;
    let sent: Vec<u32> = (1..=LEN)
        .map(|index| index.wrapping_mul(0x9e37_79b9))
        .collect();
    check("buffer", &sent, buffer_trip(&gl, &stream, &module, &sent))?;
    check("texture", &sent, texture_trip(&gl, &stream, &module, &sent))?;
    Ok(gl.cuda().device().name()?)
}

/// Fails unless the trip of `object` succeeded, and brought back what scramble.cu makes of `sent`.
fn check(object: &str, sent: &[u32], received: Fallible<Vec<u32>>) -> Fallible {
    // GL's error is taken in any case, so that the next transport is not blamed for it.
    let gl_result = gl_util::check_error();
    let received = received.and_then(|values| gl_result.map(|()| values));
    let received = received.map_err(|error| format!("with a {object}, {error}"))?;
    let scramble = |(value, index): (&u32, u32)| value.wrapping_mul(3).wrapping_add(index);
    let pairs = sent.iter().zip(0..).map(scramble).zip(received);
    match pairs.filter(|(expected, found)| expected != found).count() {
        0 => Ok(()),
        wrong => Err(format!("{wrong} of a {object}'s {LEN} values came back wrong").into()),
    }
}

/// Puts `sent` in a GL buffer, has a kernel change it, and gives what GL then reads.
fn buffer_trip(
    gl: &GlInterop,
    stream: &Stream,
    module: &Module,
    sent: &[u32],
) -> Fallible<Vec<u32>> {
    let name = gl_util::buffer_with(sent);
    let kernel = module.function("scramble_buffer")?;
    let mut buffer = gl.register_buffer::<u32>(name, Access::ReadWrite)?;
    let mut mapped = buffer.map(stream)?;
    let len = mapped.len();
    // SAFETY: the kernel takes (unsigned*, unsigned), and `len` is the view's length.
    unsafe {
        kernel.launch(
            stream,
            LaunchConfig::for_len(len),
            (mapped.view_mut()?, len as u32),
        )?
    };
    mapped.unmap()?;
    stream.synchronize()?;

    let mut received = vec![0u32; sent.len()];
    // SAFETY: the buffer is unmapped, and the size is that of `received`.
    unsafe {
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        gl::GetBufferSubData(
            gl::ARRAY_BUFFER,
            0,
            size_of_val(sent) as isize,
            received.as_mut_ptr().cast(),
        );
    }
    Ok(received)
}

/// Puts `sent` in a GL texture, has a kernel change it, and gives what GL then reads.
fn texture_trip(
    gl: &GlInterop,
    stream: &Stream,
    module: &Module,
    sent: &[u32],
) -> Fallible<Vec<u32>> {
    let size = [WIDTH as usize, HEIGHT as usize];
    let name = gl_util::rgba8_texture(size);
    let kernel = module.function("scramble_surface")?;
    let rows = (sent.len() / WIDTH as usize) as i32;
    // SAFETY: `sent` holds this many whole rows, since nothing here changes the unpack state.
    unsafe {
        gl::TexSubImage2D(
            gl::TEXTURE_2D,
            0,
            0,
            0,
            WIDTH as i32,
            rows,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            sent.as_ptr().cast(),
        )
    };

    let mut image = gl.register_image::<[u8; 4]>(
        GlTarget::Texture2D,
        name,
        Access::ReadWrite,
        ImageUse::SURFACE,
    )?;
    let mut mapped = image.map(stream)?;
    // SAFETY: the kernel takes (cudaSurfaceObject_t, unsigned, unsigned), and the size is the
    // texture's.
    unsafe {
        kernel.launch(
            stream,
            LaunchConfig::for_size(size),
            (mapped.surface()?, WIDTH, HEIGHT),
        )?
    };
    mapped.unmap()?;
    stream.synchronize()?;

    let mut received = vec![0u32; LEN as usize];
    // SAFETY: the texture is unmapped and still bound, and `received` holds its texels, packed as
    // by default.
    unsafe {
        gl::GetTexImage(
            gl::TEXTURE_2D,
            0,
            gl::RGBA,
            gl::UNSIGNED_BYTE,
            received.as_mut_ptr().cast(),
        )
    };
    Ok(received)
}
