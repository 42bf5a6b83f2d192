//! A kernel writes a Direct3D 11 texture, which is then copied to the window.

use support::{Fallible, exit_code, logger};

#[cfg(windows)]
fn run() -> Fallible {
    use cuda_interop::{Access, ImageUse, LaunchConfig};
    use support::args::{Args, DEFAULT_FRAMES};
    use support::d3d::{self, Direct3d, Spec};
    use support::{app, picture::Picture};
    use windows::Win32::Foundation::HWND;
    use windows::Win32::Graphics::Direct3D11::ID3D11Device;

    const TITLE: &str = "cuda-interop d3d11_texture";
    let args = Args::from_env(TITLE, &[])?;
    let size = args.size;
    let spec = Spec::rgba8([size.width, size.height]);
    let device = ID3D11Device::create(&d3d::cuda_adapter::<ID3D11Device>()?, Default::default())?;
    let texture = device.make(spec, &[])?;

    let interop = d3d::connect(&device)?;
    let stream = interop.cuda().new_stream()?;
    let julia = interop
        .cuda()
        .load_ptx(include_str!("kernels/julia.ptx"))?
        .function("julia")?;
    let mut image =
        interop.register_image::<[u8; 4]>(&texture, Access::WriteDiscard, ImageUse::SURFACE)?;

    let mut frames = 0;
    let mut draw = || -> Fallible {
        let mut mapped = image.map(&stream)?;
        let arguments = (
            mapped.surface()?,
            size.width,
            size.height,
            frames as f32 / 60.0,
        );
        // SAFETY: `julia` takes (surface, unsigned, unsigned, float), and the texture has this
        // size.
        unsafe { julia.launch(&stream, LaunchConfig::for_size(size.extent()), arguments)? };
        frames += 1;
        Ok(mapped.unmap()?)
    };

    // The closures take these by reference, since they are needed again after the window.
    let device = &device;
    let texture = &texture;
    let draw_in_window = &mut draw;
    let played = app::play_in_window(TITLE, &args, move |window| {
        // On Windows, a window's id is its handle.
        let chain = d3d::swap_chain(device, HWND(u64::from(window.id()) as *mut _), size)?;
        Ok(move || {
            draw_in_window()?;
            // CUDA may not register the back buffer, so the frame is copied there, on the GPU.
            // SAFETY: neither call takes a pointer.
            unsafe {
                device.copy(&chain.GetBuffer(0)?, texture)?;
                window.pre_present_notify();
                Ok(chain.Present(1, Default::default()).ok()?)
            }
        })
    })?;
    if !played {
        for _ in 0..args.frames.unwrap_or(DEFAULT_FRAMES) {
            draw()?;
        }
    }
    println!(
        "{frames} frames of {size} on {}",
        interop.cuda().device().name()?
    );
    let bytes = device.read(texture, spec)?.concat();
    Picture::from_top_down(size, bytemuck::cast_slice(&bytes)).save_and_check(&args)
}

#[cfg(not(windows))]
fn run() -> Fallible {
    Err("Direct3D needs Windows".into())
}

fn main() -> std::process::ExitCode {
    logger::init();
    exit_code(run())
}
