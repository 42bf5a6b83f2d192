//! Mesa's software Vulkan driver, which does the real work.

use ash::vk;
use libloading::Library;
use std::collections::BTreeMap;
use std::sync::{LazyLock, RwLock};

/// A Vulkan function of any type.
pub type Function = unsafe extern "system" fn();

/// The functions that lavapipe has handed out, by their names without `KHR`. The loader asks for
/// them all when it makes an instance or a device, and they are the same for every device.
static FUNCTIONS: RwLock<BTreeMap<String, Function>> = RwLock::new(BTreeMap::new());

/// Gives lavapipe's own version of a Vulkan function, which is named by its pointer type.
/// Use it in an `unsafe` block.
macro_rules! lavapipe {
    ($type:ident) => {
        std::mem::transmute::<crate::vulkan::lavapipe::Function, ash::vk::$type>(
            crate::vulkan::lavapipe::function(stringify!($type).trim_start_matches("PFN_")),
        )
    };
}

/// Looks up a symbol of lavapipe's library, if that is installed.
///
/// # Safety
/// `F` is the function pointer type of the symbol.
pub unsafe fn symbol<F: Copy>(name: &str) -> Option<F> {
    static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| {
        // SAFETY: a Vulkan driver asks nothing of whoever loads it.
        unsafe { Library::new("libvulkan_lvp.so") }.ok()
    });
    // SAFETY: the caller vouches for the type, and the library is never unloaded.
    let symbol = unsafe { LIBRARY.as_ref()?.get(name) };
    symbol.ok().map(|symbol| *symbol)
}

pub fn remember(name: &str, function: vk::PFN_vkVoidFunction) {
    if let Some(function) = function {
        FUNCTIONS.write().unwrap().insert(name.into(), function);
    }
}

pub fn function(name: &str) -> Function {
    let found = FUNCTIONS.read().unwrap().get(name).copied();
    found.unwrap_or_else(|| panic!("lavapipe has not handed out {name}"))
}
