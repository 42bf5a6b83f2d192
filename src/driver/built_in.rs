//! The crate's own kernels, which each context loads once, when they are first needed.

use super::kernel::Kernel;
use super::{Context, DriverObject, LaunchArgs, LaunchConfig, Stream};
use crate::error::Result;
use crate::sys::{CUmod_st, Handle};
use crate::util::lock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// PTX that is part of the crate. Declare each as a `static`: its address identifies it.
pub(crate) struct BuiltInModule {
    pub ptx: &'static str,
    /// The names of its kernels. All are looked up as it loads, so that no later frame has to.
    pub kernels: &'static [&'static str],
}

impl BuiltInModule {
    /// Queues the kernel `name` on `stream`, and first loads the module if its context has not yet.
    ///
    /// # Safety
    /// As for `Function::launch`.
    pub unsafe fn launch<Forms>(
        &'static self,
        name: &str,
        stream: &Stream,
        config: LaunchConfig,
        arguments: impl LaunchArgs<Forms>,
    ) -> Result<()> {
        let context = stream.context();
        let kernel = self.kernel(context, name)?;
        // SAFETY: the module stays loaded until its context is closed, which `stream` prevents. The
        // caller vouches for the rest.
        unsafe { kernel.launch(context, None, stream, config, arguments) }
    }

    /// Whether the module is loaded in `context`, or can be now. After one failure in a context, the
    /// answer is no without another try.
    pub fn loads_in(&'static self, context: &Context) -> bool {
        let has_failed = &context.built_ins().has_failed;
        if has_failed.load(Relaxed) {
            return false;
        }
        let loaded = self.kernel(context, self.kernels[0]).inspect_err(|error| {
            log::warn!("cannot load a built-in kernel, so some copies are slower: {error}");
            has_failed.store(true, Relaxed);
        });
        loaded.is_ok()
    }

    fn kernel(&'static self, context: &Context, name: &str) -> Result<Arc<Kernel>> {
        let mut modules = lock(&context.built_ins().modules);
        let known = modules
            .iter()
            .position(|loaded| std::ptr::eq(loaded.source, self));
        let index = match known {
            Some(index) => index,
            None => {
                modules.push(self.load(context)?);
                modules.len() - 1
            }
        };
        let kernel = modules[index]
            .kernels
            .iter()
            .find(|kernel| kernel.name == name);
        Ok(kernel.expect("the module lists the kernel").clone())
    }

    fn load(&'static self, context: &Context) -> Result<LoadedModule> {
        let module = context.load_ptx(self.ptx)?;
        let find = |name: &&str| {
            // SAFETY: the module has just been loaded in this context.
            unsafe { Kernel::find(context, module.as_raw(), name, None) }.map(Arc::new)
        };
        let kernels = self.kernels.iter().map(find).collect::<Result<_>>()?;
        Ok(LoadedModule {
            source: self,
            raw: module.into_raw(),
            kernels,
        })
    }
}

/// The built-in modules that one context has loaded.
///
/// It holds bare handles, because a `Module` keeps its context alive, and a context that held one
/// would never be closed.
#[derive(Default)]
pub(super) struct BuiltInCache {
    modules: Mutex<Vec<LoadedModule>>,
    /// Whether a module that the crate can do without has failed to load.
    has_failed: AtomicBool,
}

struct LoadedModule {
    source: &'static BuiltInModule,
    raw: Handle<CUmod_st>,

    kernels: Vec<Arc<Kernel>>,
}

impl BuiltInCache {
    /// Gives up every module, for the context to unload as it closes.
    pub fn take_modules(&mut self) -> impl Iterator<Item = DriverObject> + use<> {
        let modules = std::mem::take(&mut *lock(&self.modules));
        modules
            .into_iter()
            .map(|module| DriverObject::Module(module.raw))
    }
}
