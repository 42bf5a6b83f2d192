//! Plants files with the names of NVIDIA's libraries, and sees which of them Windows is made to
//! try.
//!
//! A planted file is not a library, so an attempt to load it fails with an error of its own.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// How the message of `ERROR_BAD_EXE_FORMAT` ends.
const TRIED: &str = "(os error 193)";

/// A folder with a copy of this program in `app`, which is removed on drop.
struct Scene(PathBuf);

impl Scene {
    /// `planted` are the paths of the false libraries within it.
    fn new(name: &str, planted: &[&str]) -> Self {
        let root = env::temp_dir().join(format!("cuda-interop-{name}-{}", std::process::id()));
        fs::create_dir_all(root.join("app")).unwrap();
        fs::copy(env::current_exe().unwrap(), root.join(r"app\test.exe")).unwrap();
        for file in planted.iter().map(|file| root.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "not a library").unwrap();
        }
        Self(root)
    }

    /// Runs `load_and_report` in the copy, with the folder as its working directory, and gives the
    /// line of its report that starts with `subject`.
    fn report(&self, subject: &str, variables: &[(&str, PathBuf)]) -> String {
        let output = Command::new(self.0.join(r"app\test.exe"))
            .args(["load_and_report", "--ignored", "--nocapture"])
            .current_dir(&self.0)
            .env_remove("CUDA_INTEROP_DRIVER")
            .env_remove("CUDA_INTEROP_NVRTC")
            .env_remove("CUDA_PATH")
            .env("PATH", ".")
            .envs(variables.iter().cloned())
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stderr);
        let line = report.lines().find(|line| line.starts_with(subject));
        line.unwrap_or_else(|| panic!("{output:?}")).into()
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        // A folder that stays behind does no harm.
        fs::remove_dir_all(&self.0).ok();
    }
}

#[test]
#[ignore = "the other tests here run it, in a process of its own"]
fn load_and_report() {
    eprintln!("driver: {:?}", crate::sys::library::driver().err());
    #[cfg(feature = "nvrtc")]
    eprintln!("nvrtc: {:?}", crate::sys::nvrtc::for_driver(12).err());
}

#[test]
fn the_driver_comes_from_system32_unless_a_file_is_named() {
    let scene = Scene::new("driver", &["nvcuda.dll", r"app\nvcuda.dll"]);
    let report = scene.report("driver", &[]);
    assert!(!report.contains(TRIED), "{report}");
    let report = scene.report("driver", &[("CUDA_INTEROP_DRIVER", "./nvcuda.dll".into())]);
    assert!(report.contains(TRIED), "{report}");
}

#[test]
#[cfg(feature = "nvrtc")]
fn nvrtc_comes_from_the_toolkit_and_never_from_the_working_directory() {
    let planted = [
        "nvrtc64_120_0.dll",
        r"old\bin\nvrtc64_120_0.dll",
        r"new\bin\x64\nvrtc64_120_0.dll",
    ];
    let scene = Scene::new("nvrtc", &planted);
    for (variable, value, is_tried) in [
        ("PATH", r".;;old\bin".into(), false),
        ("CUDA_PATH", "old".into(), false),
        ("CUDA_INTEROP_NVRTC", "nvrtc64_120_0.dll".into(), false),
        ("PATH", scene.0.join(r"old\bin"), true),
        ("CUDA_PATH", scene.0.join("old"), true),
        ("CUDA_PATH", scene.0.join("new"), true),
        ("CUDA_INTEROP_NVRTC", scene.0.join(planted[0]), true),
    ] {
        let report = scene.report("nvrtc", &[(variable, value)]);
        assert_eq!(report.contains(TRIED), is_tried, "{variable}: {report}");
    }
}
