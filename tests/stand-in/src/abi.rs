//! Result codes, and pointers that the caller vouches for.

use std::ffi::{CStr, c_char};

/// The result of a driver call, whose error is a `CUresult`.
pub type Outcome<T = ()> = Result<T, u32>;

pub const INVALID_VALUE: u32 = 1;
pub const OUT_OF_MEMORY: u32 = 2;
pub const NOT_INITIALIZED: u32 = 3;
pub const INVALID_DEVICE: u32 = 101;
pub const INVALID_IMAGE: u32 = 200;
pub const INVALID_CONTEXT: u32 = 201;
pub const ALREADY_MAPPED: u32 = 208;
pub const NOT_MAPPED: u32 = 211;
pub const NOT_MAPPED_AS_ARRAY: u32 = 212;
pub const NOT_MAPPED_AS_POINTER: u32 = 213;
pub const INVALID_PTX: u32 = 218;
pub const INVALID_GRAPHICS_CONTEXT: u32 = 219;
pub const UNSUPPORTED_PTX_VERSION: u32 = 222;
pub const INVALID_HANDLE: u32 = 400;
pub const ILLEGAL_STATE: u32 = 401;
pub const NOT_FOUND: u32 = 500;
pub const NOT_READY: u32 = 600;
pub const NOT_SUPPORTED: u32 = 801;
pub const STREAM_CAPTURE_UNSUPPORTED: u32 = 900;
pub const STREAM_CAPTURE_INVALIDATED: u32 = 901;

/// Fails with `code` unless the condition holds.
pub fn require(condition: bool, code: u32) -> Outcome {
    if condition { Ok(()) } else { Err(code) }
}

/// An argument through which a call returns a value: null, or the address of a writable `T`. Only C
/// callers make one, which is what lets its methods be safe.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn set(&self, value: T) -> Outcome {
        require(!self.0.is_null(), INVALID_VALUE)?;
        // SAFETY: it is not null, so by the type's invariant it is writable.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

/// An argument that is a C string. Only C callers make one, which is what lets it be read safely.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn read(&self) -> String {
        // SAFETY: by the type's invariant it ends in NUL.
        unsafe { CStr::from_ptr(self.0) }
            .to_string_lossy()
            .into_owned()
    }
}

/// Writes as much of `text` as fits, and a NUL.
///
/// # Safety
/// `target` has room for `capacity` bytes.
pub unsafe fn write_text(text: &str, target: *mut u8, capacity: usize) {
    let Some(room) = capacity.checked_sub(1) else {
        return;
    };
    let length = text.len().min(room);
    // SAFETY: `length` is less than `capacity`.
    unsafe {
        target.copy_from(text.as_ptr(), length);
        target.add(length).write(0);
    }
}
