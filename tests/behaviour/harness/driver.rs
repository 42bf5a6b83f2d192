//! The driver library that the crate uses, opened a second time, and the stand-in's controls.

use cuda_interop::ErrorCode;
use libloading::Library;
use std::collections::BTreeMap;
use std::env::{self, consts};
use std::ffi::{CStr, CString, c_char};
use std::path::PathBuf;
use std::sync::LazyLock;

/// # Safety
/// `F` is the function pointer type of the symbol.
pub unsafe fn symbol<F: Copy>(name: &str) -> Option<F> {
    static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| {
        let default = if cfg!(windows) {
            "nvcuda.dll"
        } else {
            "libcuda.so.1"
        };
        let name = env::var_os(super::DRIVER_VARIABLE)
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

type Report = unsafe extern "C" fn(*mut u8, usize);

#[derive(Clone, Copy)]
pub struct StandIn {
    fail: unsafe extern "C" fn(*const c_char, usize, u32),
    keep_failing: unsafe extern "C" fn(*const c_char, u32),
    cancel_failure: extern "C" fn() -> bool,
    live: Report,
    take_violations: Report,
    reset: extern "C" fn(),
}

/// The stand-in's controls, if it is the driver.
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

    /// Whether the planned failure had yet to happen.
    pub fn cancel_failure(self) -> bool {
        (self.cancel_failure)()
    }

    /// The number of live handles of a kind, such as `memory` or `resource`.
    pub fn live(self, kind: &str) -> usize {
        self.all_live().get(kind).copied().unwrap_or(0)
    }

    fn all_live(self) -> BTreeMap<String, usize> {
        let parse = |line: &String| {
            line.split_once(' ')
                .map(|(kind, count)| (kind.into(), count.parse().unwrap()))
        };
        lines(self.live).iter().filter_map(parse).collect()
    }

    pub fn take_violations(self) -> Vec<String> {
        lines(self.take_violations)
    }

    /// The violations, and whatever is still alive.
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
