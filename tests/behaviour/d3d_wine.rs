//! Supplies the answers for which Wine 8 has only stubs. On Windows nothing is replaced.

use windows::Win32::System::Memory::{PAGE_PROTECTION_FLAGS, PAGE_READWRITE, VirtualProtect};

/// One method of a COM class, replaced until this is dropped.
pub struct Replaced<F: Copy> {
    slot: *mut F,
    original: F,
}

/// # Safety
/// `slot` is in a method table, and no other thread uses that while the result lives.
pub unsafe fn replace_under_wine<F: Copy>(slot: *const F, method: F) -> Option<Replaced<F>> {
    let system = libloading::os::windows::Library::open_already_loaded("ntdll.dll").ok()?;
    // SAFETY: the function is never called.
    unsafe { system.get::<extern "C" fn()>("wine_get_version") }.ok()?;
    let slot = std::ptr::with_exposed_provenance_mut(slot.addr());
    // SAFETY: the caller vouches for the slot.
    Some(Replaced {
        slot,
        original: unsafe { swap(slot, method) },
    })
}

/// # Safety
/// As for `replace_under_wine`.
unsafe fn swap<F>(slot: *mut F, method: F) -> F {
    let mut protection = PAGE_PROTECTION_FLAGS::default();
    // SAFETY: the page is writable in between.
    unsafe {
        VirtualProtect(slot.cast(), size_of::<F>(), PAGE_READWRITE, &mut protection).unwrap();
        let original = slot.replace(method);
        VirtualProtect(slot.cast(), size_of::<F>(), protection, &mut protection).unwrap();
        original
    }
}

impl<F: Copy> Drop for Replaced<F> {
    fn drop(&mut self) {
        // SAFETY: the promise made to `replace_under_wine` lasts until here.
        unsafe { swap(self.slot, self.original) };
    }
}
