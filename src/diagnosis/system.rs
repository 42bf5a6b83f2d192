//! What the environment and the file system tell about the machine, without a call into any driver.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The environment variables that decide which driver or GPU a process gets. A report lists them.
const VARIABLES: [&str; 10] = [
    "CUDA_INTEROP_DRIVER",
    "CUDA_VISIBLE_DEVICES",
    "NVIDIA_DRIVER_CAPABILITIES",
    "NVIDIA_VISIBLE_DEVICES",
    "LIBGL_ALWAYS_SOFTWARE",
    "WSL_DISTRO_NAME",
    "__EGL_VENDOR_LIBRARY_DIRS",
    "__EGL_VENDOR_LIBRARY_FILENAMES",
    "__GLX_VENDOR_LIBRARY_NAME",
    "__NV_PRIME_RENDER_OFFLOAD",
];

/// The surroundings of the process. What can be seen only on Linux is false or `None` elsewhere.
#[derive(Clone, Debug, Default)]
pub(super) struct System {
    /// The names and values of those of `VARIABLES` that are set.
    pub variables: Vec<(&'static str, String)>,
    /// The file from which the CUDA driver was loaded.
    pub driver_path: Option<String>,
    pub is_windows: bool,
    pub is_wsl: bool,
    pub is_container: bool,
    /// Whether the CUDA driver's folder has none of NVIDIA's GL libraries.
    pub lacks_graphics_libraries: bool,
    /// Whether no vendor file leads EGL to NVIDIA's driver.
    pub lacks_egl_vendor_file: bool,
}

impl System {
    pub fn observe() -> Self {
        let variables = VARIABLES
            .iter()
            .filter_map(|&name| Some((name, env::var_os(name)?.display().to_string())))
            .collect();
        let mut system = Self {
            variables,
            is_windows: cfg!(windows),
            ..Self::default()
        };
        if cfg!(target_os = "linux") {
            let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
            system.is_wsl = system.variable("WSL_DISTRO_NAME").is_some()
                || (kernel.contains("microsoft") && Path::new("/dev/dxg").exists());
            system.is_container = ["/.dockerenv", "/run/.containerenv"]
                .iter()
                .any(|path| Path::new(path).exists())
                || ["NVIDIA_VISIBLE_DEVICES", "KUBERNETES_SERVICE_HOST"]
                    .iter()
                    .any(|name| env::var_os(name).is_some());
            system.driver_path = loaded_driver();
            // The driver's libraries are installed side by side.
            let folder = system
                .driver_path
                .as_ref()
                .and_then(|path| Path::new(path).parent());
            let is_graphics = |file: PathBuf| file.display().to_string().contains("_nvidia.so");
            system.lacks_graphics_libraries =
                folder.is_some_and(|folder| !files_in(folder).any(is_graphics));
            system.lacks_egl_vendor_file = !system.has_egl_vendor_file();
        }
        system
    }

    /// The value of one of `VARIABLES`, if it is set.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, value)| value.as_str())
    }

    /// Whether a vendor file names NVIDIA's EGL library, in the places where libglvnd looks for
    /// one.
    fn has_egl_vendor_file(&self) -> bool {
        let folders = self
            .variable("__EGL_VENDOR_LIBRARY_DIRS")
            .unwrap_or("/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d");
        let files: Vec<_> = match self.variable("__EGL_VENDOR_LIBRARY_FILENAMES") {
            Some(files) => env::split_paths(files).collect(),
            None => env::split_paths(folders)
                .flat_map(|folder| files_in(&folder))
                .collect(),
        };
        files
            .iter()
            .any(|file| fs::read_to_string(file).is_ok_and(|text| text.contains("libEGL_nvidia")))
    }
}

/// The entries of a folder, or none if it cannot be read.
fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// The path of the driver that the system's loader picked, which may not be the one that the user
/// expects.
fn loaded_driver() -> Option<String> {
    let maps = fs::read_to_string("/proc/self/maps").ok()?;
    let name = PathBuf::from(crate::sys::driver_name());
    // The map shows the target of a link, such as `libcuda.so.570.86`, so the version is ignored.
    let stem = format!("/{}.so", name.file_name()?.to_str()?.split(".so").next()?);
    maps.lines()
        .filter_map(|line| Some(&line[line.find('/')?..]))
        .find(|path| path.contains(&stem))
        .map(String::from)
}
