//! Lists a module's kernels, for the error that says that one is missing.

use crate::error::Result;
use crate::sys::{self, CUmodule, output};
use std::ffi::{CStr, c_char};

/// The names in alphabetical order: the driver's answer, or else the `entries` of the PTX.
///
/// # Safety
/// `module` is loaded in the current context.
pub(super) unsafe fn list(module: CUmodule, entries: Option<&[String]>) -> Option<Vec<String>> {
    // SAFETY: the caller's promise is the same.
    let answer = unsafe { from_driver(module) };
    let mut names = answer.ok().or_else(|| entries.map(Vec::from))?;
    names.sort();
    // PTX may declare a kernel before it defines it.
    names.dedup();
    Some(names)
}

/// Asks the driver, which can tell from CUDA 12.4 on.
///
/// # Safety
/// `module` is loaded in the current context.
unsafe fn from_driver(module: CUmodule) -> Result<Vec<String>> {
    // SAFETY: the pointer is to a live integer, and the caller vouches for the module.
    let count = output(|count| unsafe { sys::cuModuleGetFunctionCount(count, module) })?;
    if count == 0 {
        return Ok(Vec::new());
    }
    let mut functions = vec![std::ptr::null_mut(); count as usize];
    // SAFETY: the count is the vector's length.
    unsafe { sys::cuModuleEnumerateFunctions(functions.as_mut_ptr(), count, module)? };
    let name_of = |function| {
        let mut name: *const c_char = std::ptr::null();
        // SAFETY: the function is the module's, whose names are C strings that live as long as it.
        unsafe {
            sys::cuFuncGetName(&mut name, function)?;
            Ok(CStr::from_ptr(name).to_string_lossy().into_owned())
        }
    };
    functions.into_iter().map(name_of).collect()
}

/// Reads the names after the `.entry` directives of PTX, which works with any driver.
pub(super) fn from_ptx(ptx: &str) -> Vec<String> {
    let is_in_name = |it: char| it.is_ascii_alphanumeric() || "_$%".contains(it);
    let mut names = Vec::new();
    let mut rest = ptx;
    while let Some(start) = rest.find(['/', '"', '.']) {
        rest = &rest[start..];
        let after = |opening: &str, closing: &str| {
            let inside = rest.strip_prefix(opening)?;
            Some(inside.split_once(closing).map_or("", |(_, after)| after))
        };
        if let Some(entry) = rest.strip_prefix(".entry")
            && entry.starts_with(char::is_whitespace)
        {
            let name = entry.trim_start().chars().take_while(|it| is_in_name(*it));
            names.push(name.collect());
        }
        // Comments and strings are skipped whole.
        rest = after("//", "\n")
            .or_else(|| after("/*", "*/"))
            .or_else(|| after("\"", "\""))
            .unwrap_or(&rest[1..]);
    }
    names
}
