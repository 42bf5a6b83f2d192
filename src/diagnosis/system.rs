//! What the environment and the file system tell about the machine, without a call into any driver.

use crate::error::{Error, ErrorCode};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The environment variables that decide which driver or GPU a process gets. A report lists them.
const VARIABLES: [&str; 14] = [
    "CUDA_INTEROP_DRIVER",
    "CUDA_VISIBLE_DEVICES",
    "NVIDIA_DRIVER_CAPABILITIES",
    "NVIDIA_VISIBLE_DEVICES",
    "LIBGL_ALWAYS_SOFTWARE",
    "MESA_LOADER_DRIVER_OVERRIDE",
    "WSL_DISTRO_NAME",
    EGL_VENDOR_FOLDERS,
    EGL_VENDOR_FILES,
    "__GLX_VENDOR_LIBRARY_NAME",
    "__NV_PRIME_RENDER_OFFLOAD",
    "WGPU_ADAPTER_NAME",
    "WGPU_BACKEND",
    "WGPU_POWER_PREF",
];

/// The variables that replace or narrow the Vulkan loader's search for drivers. A report lists them
/// too.
pub(super) const VULKAN_DRIVER_VARIABLES: [&str; 4] = [
    "VK_DRIVER_FILES",
    "VK_ICD_FILENAMES",
    "VK_LOADER_DRIVERS_SELECT",
    "VK_LOADER_DRIVERS_DISABLE",
];

/// The two variables that replace libglvnd's search for EGL's vendor files. The first one wins.
const EGL_VENDOR_FILES: &str = "__EGL_VENDOR_LIBRARY_FILENAMES";
const EGL_VENDOR_FOLDERS: &str = "__EGL_VENDOR_LIBRARY_DIRS";
const DEFAULT_EGL_VENDOR_FOLDERS: &str = "/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d";

pub(super) const NVIDIA_EGL: &str = "libEGL_nvidia.so.0";
pub(super) const NVIDIA_GLX: &str = "libGLX_nvidia.so.0";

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
    /// Whether the process came from a fork with no exec since, if the kernel tells.
    pub is_forked: Option<bool>,
    /// The release of NVIDIA's kernel module, such as `580.65.06`, if one is loaded.
    pub kernel_module: Option<String>,
    /// The rest of NVIDIA's driver. It is `None` unless CUDA's library is that of an ordinary Linux
    /// installation, since nothing else says what should be there.
    pub installation: Option<Installation>,
    pub egl_vendors: Option<EglVendors>,
    /// The file that leads Vulkan to NVIDIA's driver, whether or not the loader looks there.
    #[cfg_attr(not(feature = "vulkan"), allow(dead_code))]
    pub vulkan_driver_file: Option<String>,
}

/// The parts of NVIDIA's Linux driver that CUDA and GL need.
#[derive(Clone, Debug, Default)]
pub(super) struct Installation {
    /// The release in the file name of CUDA's library.
    pub release: String,
    /// How many GPUs have a device file.
    pub gpus: usize,
    /// A device file that CUDA needs, and why the process cannot open it.
    pub unusable_device: Option<(&'static str, io::ErrorKind)>,
    /// Those of `NVIDIA_EGL` and `NVIDIA_GLX` that the system's loader would not find.
    pub missing_libraries: Vec<&'static str>,
}

/// The files that lead EGL to a driver.
#[derive(Clone, Debug, Default)]
pub(super) struct EglVendors {
    /// The variable that says where EGL looks for them, if one does.
    pub variable: Option<&'static str>,
    /// Whether EGL finds one at all.
    pub has_any: bool,
    /// Whether it finds one that names NVIDIA's library.
    pub has_nvidias: bool,
    /// Such a file in one of the usual places, whether or not EGL looks there.
    pub installed: Option<String>,
}

impl System {
    pub fn observe() -> Self {
        let variables = VARIABLES
            .iter()
            .chain(&VULKAN_DRIVER_VARIABLES)
            .filter_map(|&name| Some((name, env::var_os(name)?.display().to_string())))
            .collect();
        let mut system = Self {
            variables,
            is_windows: cfg!(windows),
            ..Self::default()
        };
        // A process that can open no file would find that everything is missing.
        if cfg!(target_os = "linux")
            && let Ok(maps) = fs::read_to_string("/proc/self/maps")
        {
            let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
            system.is_wsl = system.variable("WSL_DISTRO_NAME").is_some()
                || (kernel.contains("microsoft") && Path::new("/dev/dxg").exists());
            system.is_container = ["/.dockerenv", "/run/.containerenv"]
                .iter()
                .any(|path| Path::new(path).exists())
                || ["NVIDIA_VISIBLE_DEVICES", "KUBERNETES_SERVICE_HOST"]
                    .iter()
                    .any(|name| env::var_os(name).is_some());
            system.is_forked = is_forked();
            system.kernel_module = kernel_module();
            system.driver_path = loaded_driver(&maps);
            let driver = system.driver_path.as_deref().map(Path::new);
            if !system.is_wsl {
                system.installation = driver.and_then(Installation::around);
            }
            system.egl_vendors = Some(EglVendors::observe(driver));
            system.vulkan_driver_file = vulkan_driver_file(driver);
        }
        system
    }

    /// Whether the driver's failure to start shows that the process was forked from one in which
    /// CUDA ran. `sys` sees only the forks that follow its own loading of the driver.
    pub fn inherited_cuda(&self, failure: &Error) -> bool {
        failure.code() == Some(ErrorCode::NOT_INITIALIZED)
            && !self.is_windows
            && self.is_forked != Some(false)
    }

    /// The value of one of `VARIABLES`, if it is set.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, value)| value.as_str())
    }
}

impl Installation {
    /// Looks around the CUDA library `driver`, if it has a name such as `libcuda.so.580.65.06`.
    fn around(driver: &Path) -> Option<Self> {
        let release = driver.file_name()?.to_str()?.strip_prefix("libcuda.so.")?;
        if !is_release(release) {
            return None;
        }
        let is_gpu = |file: &PathBuf| {
            let number = file.to_str().and_then(|it| it.strip_prefix("/dev/nvidia"));
            number.is_some_and(|number| number.parse::<u32>().is_ok())
        };
        let failure_to_open = |device| {
            let opened = fs::File::options().read(true).write(true).open(device);
            Some((device, opened.err()?.kind()))
        };
        let folder = driver.parent()?;
        Some(Self {
            release: release.into(),
            gpus: files_in(Path::new("/dev")).filter(is_gpu).count(),
            unusable_device: ["/dev/nvidiactl", "/dev/nvidia-uvm"]
                .into_iter()
                .find_map(failure_to_open),
            missing_libraries: [NVIDIA_EGL, NVIDIA_GLX]
                .into_iter()
                .filter(|name| !is_installed(name, folder))
                .collect(),
        })
    }
}

impl EglVendors {
    /// Looks where libglvnd does, and beside the CUDA library `driver`.
    fn observe(driver: Option<&Path>) -> Self {
        let in_folders = |folders: &std::ffi::OsStr| -> Vec<PathBuf> {
            env::split_paths(folders)
                .flat_map(|folder| files_in(&folder))
                .filter(|file| file.extension().is_some_and(|it| it == "json"))
                .collect()
        };
        let names_nvidia = |file: &PathBuf| {
            fs::read_to_string(file).is_ok_and(|text| text.contains("libEGL_nvidia"))
        };
        let mut usual = in_folders(DEFAULT_EGL_VENDOR_FOLDERS.as_ref());
        let (variable, in_use) = if let Some(files) = env::var_os(EGL_VENDOR_FILES) {
            (Some(EGL_VENDOR_FILES), env::split_paths(&files).collect())
        } else if let Some(folders) = env::var_os(EGL_VENDOR_FOLDERS) {
            (Some(EGL_VENDOR_FOLDERS), in_folders(&folders))
        } else {
            (None, usual.clone())
        };
        if let Some(prefix) = driver.and_then(prefix_of) {
            usual.extend(files_in(&prefix.join("share/glvnd/egl_vendor.d")));
        }
        let installed = usual.into_iter().find(names_nvidia);
        Self {
            variable,
            has_any: in_use.iter().any(|file| file.is_file()),
            has_nvidias: in_use.iter().any(names_nvidia),
            installed: installed.map(|file| file.display().to_string()),
        }
    }
}

/// The folder that a library is installed under. Some containers get the driver under one of its
/// own, such as /usr/local/nvidia.
fn prefix_of(library: &Path) -> Option<&Path> {
    library.parent()?.parent()
}

/// Looks where Vulkan's loader does, and beside the CUDA library `driver`.
fn vulkan_driver_file(driver: Option<&Path>) -> Option<String> {
    let beside = driver.and_then(prefix_of).map(|it| it.join("share"));
    let folders = ["/etc", "/usr/share"].map(PathBuf::from).into_iter();
    folders
        .chain(beside)
        .flat_map(|folder| files_in(&folder.join("vulkan/icd.d")))
        .find(|file| fs::read_to_string(file).is_ok_and(|text| text.contains("_nvidia.so")))
        .map(|file| file.display().to_string())
}

/// Whether `word` is the number of a driver's release, such as `580.65.06`.
pub(super) fn is_release(word: &str) -> bool {
    word.find('.') == Some(3) && word.split('.').all(|part| part.parse::<u32>().is_ok())
}

/// Whether a library is in the CUDA driver's `folder`, or wherever else the system's loader looks.
/// Loading it would tell too, but would run its initialisers.
fn is_installed(name: &str, folder: &Path) -> bool {
    let search_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let mut folders = env::split_paths(&search_path).chain([folder.to_owned()]);
    folders.any(|folder| folder.join(name).exists())
        || fs::read("/etc/ld.so.cache")
            .is_ok_and(|cache| String::from_utf8_lossy(&cache).contains(name))
}

fn kernel_module() -> Option<String> {
    let banner = fs::read_to_string("/proc/driver/nvidia/version").ok()?;
    let release = banner.split_whitespace().find(|word| is_release(word))?;
    Some(release.into())
}

/// Reads the kernel's flags of the process. A sandbox such as gVisor leaves them all zero.
fn is_forked() -> Option<bool> {
    const PF_FORKNOEXEC: u32 = 0x40;
    let status = fs::read_to_string("/proc/self/stat").ok()?;
    // The flags are the seventh field after the program's name, which is in parentheses.
    let (_, fields) = status.rsplit_once(')')?;
    let flags: u32 = fields.split_whitespace().nth(6)?.parse().ok()?;
    (flags != 0).then_some(flags & PF_FORKNOEXEC != 0)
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
/// expects. `maps` lists the files that the process has mapped.
fn loaded_driver(maps: &str) -> Option<String> {
    let name = PathBuf::from(crate::sys::driver_name());
    // The map shows the target of a link, such as `libcuda.so.570.86`, so the version is ignored.
    let stem = format!("/{}.so", name.file_name()?.to_str()?.split(".so").next()?);
    maps.lines()
        .filter_map(|line| Some(&line[line.find('/')?..]))
        .find(|path| path.contains(&stem))
        .map(String::from)
}
