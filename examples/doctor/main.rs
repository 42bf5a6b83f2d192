//! Says whether CUDA works with OpenGL here, and if not, why. With their features it covers Vulkan
//! and wgpu too. On each transport it sends a buffer and a texture from the renderer through a kernel
//! and back. It exits with 0 only if a transport works.

mod opengl;
mod trip;
#[cfg(feature = "vulkan")]
mod vulkan;
#[cfg(any_wgpu)]
mod wgpu;

use cuda_interop::{Staging, diagnose};
use support::Fallible;

fn main() -> std::process::ExitCode {
    support::logger::init();
    support::exit_code(run())
}

fn run() -> Fallible {
    let context = opengl::open_context();
    let before = diagnose();
    println!("{before}\n");

    let mut works = false;
    let mut report = |transport: &str, result: Fallible<String>| {
        match &result {
            Ok(device) => println!("{transport} transport: works, on {device}"),
            Err(error) => println!("{transport} transport: fails: {error}"),
        }
        works |= result.is_ok();
    };
    match &context {
        Ok(context) => {
            report("Registered", opengl::round_trips(context, Staging::Never));
            report("Staged", opengl::round_trips(context, Staging::Always));
        }
        Err(error) => println!("OpenGL cannot be tried: {error}"),
    }
    #[cfg(feature = "vulkan")]
    report("Vulkan's shared", vulkan::round_trips());
    #[cfg(any_wgpu)]
    {
        report("wgpu's shared", wgpu::shared_trips());
        report("wgpu's copied", wgpu::registered_trips(Staging::Never));
        report("wgpu's staged", wgpu::registered_trips(Staging::Always));
    }
    #[cfg(feature = "vulkan")]
    match vulkan::route() {
        Ok(route) => println!("Passes of launches take the route {route:?}."),
        Err(error) => println!("Passes of launches fail: {error}"),
    }
    #[cfg(not(any_wgpu))]
    println!("To try Vulkan and wgpu, add `--features wgpu-30` or `--features wgpu-31`.");

    // Some causes show only once a kernel has been loaded or run.
    for finding in diagnose().findings() {
        if !before.findings().contains(finding) {
            println!("Problem: {finding}.");
        }
    }
    if works {
        Ok(())
    } else {
        Err("no transport works; see docs/troubleshooting.md".into())
    }
}
