//! Where the CUDA toolkit, pip and conda put NVRTC and the headers that kernels include.
//!
//! Only absolute folders are searched. An entry such as `.` would lead to the working directory,
//! which may be a folder of downloads.

use super::search::is_bare;
use std::env;
use std::path::{Path, PathBuf};

/// The variables that name the root of a toolkit, or of a conda or Python environment.
const ROOT_VARIABLES: [&str; 5] = [
    "CUDA_PATH",
    "CUDA_HOME",
    "CUDA_ROOT",
    "CONDA_PREFIX",
    "VIRTUAL_ENV",
];

/// Where a root has its libraries. CUDA 13 has moved those of Windows to `x64`.
const LIBRARY_FOLDERS: &[&str] = if cfg!(windows) {
    &["bin/x64", "bin", "Library/bin/x64", "Library/bin"]
} else {
    &["lib64", "lib"]
};

/// Where a root has its Python packages.
const PACKAGE_FOLDERS: &[&str] = if cfg!(windows) {
    &["Lib/site-packages", "Python3*/site-packages"]
} else {
    &["lib*/python3*/*-packages"]
};

/// Where NVIDIA's Python packages have NVRTC: up to CUDA 12, and from 13 on.
const WHEEL_FOLDERS: &[&str] = if cfg!(windows) {
    &["nvidia/cuda_nvrtc/bin", "nvidia/cu[0-9]*/bin/x86_64"]
} else {
    &["nvidia/cuda_nvrtc/lib", "nvidia/cu[0-9]*/lib"]
};

/// Where headers may be, seen from the folder of NVRTC's own file.
const INCLUDE_FOLDERS: &[&str] = &[
    "../include",
    "../../include",
    "../targets/*/include",
    "../../cuda_runtime/include",
    "../../cuda_cccl/include",
    "../../cuda_nvcc/include",
];

/// A folder with one of these holds CUDA's headers. The wheels of CUDA 12 have one each.
const KNOWN_HEADERS: [&str; 3] = ["cuda_fp16.h", "nv/target", "crt/host_defines.h"];

/// What to pass to `search::open`, in turn, for a library of the toolkit that has one of `names`.
///
/// Whatever is on the library path comes first, since the user has put it there. After that come the
/// files in the usual places. A name with a folder stands only for itself.
pub(super) fn library_candidates(names: &[PathBuf]) -> Vec<PathBuf> {
    let mut on_path = Vec::new();
    if cfg!(windows) {
        on_path.extend(search_path());
        on_path.extend(
            variable("CUDA_PATH")
                .iter()
                .flat_map(|it| library_folders(it)),
        );
    }
    let elsewhere = Vec::from_iter(roots().iter().flat_map(|root| library_folders(root)));
    let files = |name: &Path, folders: &[PathBuf]| {
        let files = folders.iter().map(|folder| folder.join(name));
        Vec::from_iter(files.filter(|file| is_bare(name) && file.is_absolute() && file.is_file()))
    };
    let mut candidates = Vec::new();
    for name in names {
        candidates.push(name.clone());
        candidates.extend(files(name, &on_path));
    }
    for file in names.iter().flat_map(|name| files(name, &elsewhere)) {
        if !candidates.contains(&file) {
            candidates.push(file);
        }
    }
    candidates
}

/// The folders of a toolkit or an environment that may hold NVRTC.
fn library_folders(root: &Path) -> Vec<PathBuf> {
    let mut folders = matches(root, LIBRARY_FOLDERS);
    for packages in matches(root, PACKAGE_FOLDERS) {
        folders.extend(matches(&packages, WHEEL_FOLDERS));
    }
    folders
}

/// The folders of the headers that were installed along with `library`.
pub(super) fn include_folders(library: &Path) -> Vec<PathBuf> {
    // conda and the toolkit link to the file from another folder. On Windows they do not, and NVRTC
    // would not understand the result.
    let real_file = library.canonicalize().ok().filter(|_| cfg!(unix));
    let library = real_file.as_deref().unwrap_or(library);
    let Some(home) = library.parent().filter(|home| home.is_absolute()) else {
        return Vec::new();
    };
    let mut folders = matches(home, INCLUDE_FOLDERS);
    // CUDA 13 has moved the C++ library to a folder of its own.
    folders.extend(folders.clone().iter().map(|folder| folder.join("cccl")));
    folders.retain(|folder| KNOWN_HEADERS.iter().any(|it| folder.join(it).is_file()));
    folders
}

/// The folders that may hold a toolkit or an environment, with those that the user has named first.
fn roots() -> Vec<PathBuf> {
    let mut roots = Vec::from_iter(ROOT_VARIABLES.into_iter().filter_map(variable));
    // These are the homes of the `nvcc`, `python` and `pip` that a shell would run.
    for folder in search_path() {
        if folder.ends_with("bin") || folder.ends_with("Scripts") {
            roots.extend(folder.parent().map(Path::to_owned));
        }
    }
    // These are where `pip install --user` and the toolkit's installers write.
    if cfg!(windows) {
        roots.extend(variable("APPDATA").map(|folder| folder.join("Python")));
    } else {
        roots.extend(variable("HOME").map(|folder| folder.join(".local")));
        let usual = [
            "usr/local/cuda",
            "usr/local/cuda-*",
            "opt/cuda",
            "usr/local",
        ];
        roots.extend(matches(Path::new("/"), &usual));
    }
    roots.retain(|root| root.is_absolute());
    roots
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from)
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&variable("PATH").unwrap_or_default()).collect()
}

/// The paths that exist in `folder` and match one of `patterns`.
fn matches(folder: &Path, patterns: &[&str]) -> Vec<PathBuf> {
    let folder = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
    let search = |pattern: &&str| glob::glob(&folder.join(pattern).to_string_lossy()).ok();
    let found = patterns.iter().filter_map(search).flatten();
    found.filter_map(Result::ok).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn each_installer_has_its_library_and_headers_found() {
        const PIP: &str = "lib/python3.12/site-packages/nvidia";
        let conda = "targets/x86_64-linux/include";
        for (library, headers) in [
            ("lib64".into(), vec!["include".into()]),
            ("lib".into(), vec![conda.into(), format!("{conda}/cccl")]),
            (
                format!("{PIP}/cu13/lib"),
                vec![format!("{PIP}/cu13/include")],
            ),
            (
                format!("{PIP}/cuda_nvrtc/lib"),
                Vec::from(["runtime", "cccl"].map(|it| format!("{PIP}/cuda_{it}/include"))),
            ),
        ] {
            let root = tempfile::Builder::new().prefix("[env]").tempdir().unwrap();
            let plant = |folder: &String, file: &str| {
                let folder = root.path().join(folder);
                std::fs::create_dir_all(&folder).unwrap();
                std::fs::write(folder.join(file), "").unwrap();
                folder.canonicalize().unwrap()
            };
            let library = plant(&library, "nvrtc");
            let headers = Vec::from_iter(headers.iter().map(|it| plant(it, "cuda_fp16.h")));
            plant(&format!("{PIP}/cuda_nvrtc/include"), "nvrtc.h");

            let real = |found: Vec<PathBuf>| {
                Vec::from_iter(found.iter().map(|it| it.canonicalize().unwrap()))
            };
            assert!(real(library_folders(root.path())).contains(&library));
            assert_eq!(real(include_folders(&library.join("nvrtc"))), headers);
        }
    }
}
