//! The driver library that the crate uses, opened a second time, and the stand-in's controls.

use cuda_interop::ErrorCode;
use libloading::Library;
use std::collections::BTreeMap;
use std::env::{self, consts};
use std::ffi::{CStr, CString, c_char};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

/// Names the library that the crate loads as the CUDA driver.
pub const DRIVER_VARIABLE: &str = "CUDA_INTEROP_DRIVER";

/// The manifest from which the Vulkan loader takes the stand-in for a driver.
const VULKAN_MANIFEST: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/stand-in/vulkan_driver.json"
);

/// Looks up a symbol of the library that the crate uses as the driver.
///
/// # Safety
/// `F` is the function pointer type of the symbol.
pub unsafe fn symbol<F: Copy>(name: &str) -> Option<F> {
    static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| {
        let default = if cfg!(windows) {
            "nvcuda.dll"
        } else {
            "libcuda.so.1"
        };
        let name = env::var_os(DRIVER_VARIABLE)
            .filter(|name| !name.is_empty())
            .unwrap_or(default.into());
        // SAFETY: it is the library that the crate loads as the driver.
        unsafe { Library::new(&name) }.ok()
    });
    // SAFETY: the caller vouches for the type, and the library is never unloaded.
    unsafe { LIBRARY.as_ref()?.get(name) }
        .ok()
        .map(|symbol| *symbol)
}

/// Finds the stand-in's library, which cargo and the bundle both put near the test program.
pub fn stand_in_path() -> PathBuf {
    let file = format!(
        "{}stand_in_driver{}",
        consts::DLL_PREFIX,
        consts::DLL_SUFFIX
    );
    let folder = env::current_exe()
        .expect("cannot find the test program")
        .with_file_name("");
    let path = [folder.join(&file), folder.join("deps").join(&file)]
        .into_iter()
        .find(|path| path.exists());
    path.unwrap_or_else(|| panic!("{file} is not in {}", folder.display()))
}

/// Makes the stand-in the CUDA driver, and the only Vulkan driver, of the process to be started.
pub fn use_stand_in(command: &mut Command) -> &mut Command {
    command
        .env(DRIVER_VARIABLE, stand_in_path())
        .env("VK_DRIVER_FILES", VULKAN_MANIFEST)
        // Mesa's layer for choosing among GPUs would connect to the display for every instance.
        .env("NODEVICE_SELECT", "1")
}

/// Why the stand-in cannot be a Vulkan driver here, if it cannot.
#[cfg(feature = "vulkan")]
pub fn lacks_lavapipe() -> Option<String> {
    // SAFETY: a Vulkan driver asks nothing of whoever loads it.
    static LAVAPIPE: LazyLock<Option<Library>> =
        LazyLock::new(|| unsafe { Library::new("libvulkan_lvp.so") }.ok());
    if LAVAPIPE.is_none() {
        return Some("needs lavapipe, Mesa's software Vulkan driver".into());
    }
    let has_manifest = std::path::Path::new(VULKAN_MANIFEST).exists();
    (!has_manifest).then(|| format!("needs {VULKAN_MANIFEST}"))
}

/// A control of the stand-in's that writes lines of text into a buffer of the given capacity.
type Report = unsafe extern "C" fn(*mut u8, usize);

/// The stand-in's controls, through which a test plans a failure and learns of leaks and misuse.
#[derive(Clone, Copy)]
pub struct StandIn {
    fail: unsafe extern "C" fn(*const c_char, usize, u32),
    keep_failing: unsafe extern "C" fn(*const c_char, u32),
    cancel_failure: extern "C" fn() -> bool,
    live: Report,
    take_violations: Report,
    reset: extern "C" fn(),
}

/// Returns the stand-in's controls, if it is the driver.
pub fn stand_in() -> Option<StandIn> {
    // SAFETY: the types are those in the stand-in's `control` module.
    unsafe {
        Some(StandIn {
            fail: symbol("stand_in_fail")?,
            keep_failing: symbol("stand_in_keep_failing")?,
            cancel_failure: symbol("stand_in_cancel_failure")?,
            live: symbol("stand_in_live")?,
            take_violations: symbol("stand_in_take_violations")?,
            reset: symbol("stand_in_reset")?,
        })
    }
}

impl StandIn {
    /// Fails the next call of this name.
    pub fn fail(self, call: &str, code: ErrorCode) {
        self.plan_failure(call, 0, code);
    }

    /// Lets `calls` calls pass, and fails the next.
    pub fn fail_after(self, calls: usize, code: ErrorCode) {
        self.plan_failure("", calls, code);
    }

    /// Fails the next Vulkan call of this name.
    #[cfg(feature = "vulkan")]
    pub fn fail_vulkan(self, call: &str, result: ash::vk::Result) {
        self.fail(call, ErrorCode::from_raw(result.as_raw() as u32));
    }

    /// Fails every call of this name, until the failure is cancelled.
    pub fn keep_failing(self, call: &str, code: ErrorCode) {
        let call = CString::new(call).unwrap();
        // SAFETY: the name ends in NUL.
        unsafe { (self.keep_failing)(call.as_ptr(), code.as_raw()) };
    }

    fn plan_failure(self, call: &str, skip: usize, code: ErrorCode) {
        let call = CString::new(call).unwrap();
        // SAFETY: the name ends in NUL.
        unsafe { (self.fail)(call.as_ptr(), skip, code.as_raw()) };
    }

    /// Cancels the planned failure, and tells whether it had yet to happen.
    pub fn cancel_failure(self) -> bool {
        (self.cancel_failure)()
    }

    /// The number of live handles of a kind, such as `memory` or `resource`.
    pub fn live(self, kind: &str) -> usize {
        self.all_live().get(kind).copied().unwrap_or(0)
    }

    fn all_live(self) -> BTreeMap<String, usize> {
        let parse = |line: &String| {
            let (kind, count) = line.split_once(' ')?;
            Some((kind.into(), count.parse().unwrap()))
        };
        lines(self.live).iter().filter_map(parse).collect()
    }

    /// Returns the misuses that the stand-in has seen since the last call.
    pub fn take_violations(self) -> Vec<String> {
        lines(self.take_violations)
    }

    /// The kernels that have been submitted to a Vulkan queue since the last call. `[` and `]` are the
    /// barriers around a run of them, and `|` is one between two.
    #[cfg(feature = "vulkan")]
    pub fn take_queue_trace(self) -> String {
        // SAFETY: the type is that in the stand-in's `kernels` module.
        let report = unsafe { symbol("stand_in_take_queue_trace") };
        lines(report.expect("the stand-in is a Vulkan driver")).concat()
    }

    /// Takes the violations, and adds a line for each kind of handle that is still alive.
    pub fn problems(self) -> Vec<String> {
        let leaks = self
            .all_live()
            .into_iter()
            .map(|(kind, count)| format!("leaked: {count} x {kind}"));
        self.take_violations().into_iter().chain(leaks).collect()
    }

    /// Forgets every handle. Nothing made before may be used or dropped afterwards.
    pub fn reset(self) {
        (self.reset)();
    }
}

fn lines(report: Report) -> Vec<String> {
    let mut text = [0; 4096];
    // SAFETY: the capacity is the buffer's.
    unsafe { report(text.as_mut_ptr(), text.len()) };
    CStr::from_bytes_until_nul(&text)
        .unwrap()
        .to_string_lossy()
        .lines()
        .map(String::from)
        .collect()
}
