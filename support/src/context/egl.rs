//! Finds a config on EGL's device platform, which needs no window system.

use std::sync::{LazyLock, OnceLock};

use glutin::api::egl::{device::Device, display::Display};
use glutin::config::{self, Config, ConfigSurfaceTypes};
use glutin::prelude::*;

use super::{Api, Fallible, any_config};

/// A device and its display. Displays are never dropped: that could terminate one under the
/// contexts of another thread.
struct Candidate {
    device: Device,
    display: OnceLock<glutin::error::Result<Display>>,
}

/// EGL's devices, with NVIDIA's first.
static CANDIDATES: LazyLock<glutin::error::Result<Vec<Candidate>>> = LazyLock::new(|| {
    let mut devices: Vec<_> = Device::query_devices()?.collect();
    devices.sort_by_key(|device| !device.extensions().contains("EGL_NV_device_cuda"));
    let candidate = |device| Candidate {
        device,
        display: OnceLock::new(),
    };
    Ok(devices.into_iter().map(candidate).collect())
});

/// Calls `create` with a config of each device in turn, until it succeeds.
pub fn on_best_device<T>(api: Api, create: impl Fn(Config) -> Fallible<T>) -> Fallible<T> {
    let candidates = CANDIDATES.as_ref().map_err(|error| {
        format!("EGL lists no devices ({error}); install libEGL and a GL driver")
    })?;
    let mut first_error = None;
    for (index, candidate) in candidates.iter().enumerate() {
        match candidate.config(api).and_then(&create) {
            Ok(created) => return Ok(created),
            Err(error) => {
                log::info!("skipping EGL device {index}: {error}");
                first_error.get_or_insert(error);
            }
        }
    }
    Err(first_error.unwrap_or_else(|| "EGL lists no devices; install a GL driver".into()))
}

impl Candidate {
    fn config(&self, api: Api) -> Fallible<Config> {
        // SAFETY: no native display is passed, so none can dangle.
        let open = || unsafe { Display::with_device(&self.device, None) };
        let display = self.display.get_or_init(open).clone()?;
        let template = any_config()
            .with_surface_type(ConfigSurfaceTypes::empty())
            .with_api(match api {
                Api::Gl | Api::Gl33 => config::Api::OPENGL,
                Api::Gles3 => config::Api::GLES3,
            });
        // SAFETY: the template names no native window.
        let config = unsafe { display.find_configs(template.build())? }.next();
        Ok(Config::Egl(
            config.ok_or("the EGL device has no suitable config")?,
        ))
    }
}
