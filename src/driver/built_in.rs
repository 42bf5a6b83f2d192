//! The crate's own kernels, which each context loads once, when they are first needed.

use super::kernel::Kernel;
use super::{Context, DriverObject, KernelArgs, LaunchConfig, Stream};
use crate::error::Result;
use crate::sys::{CUmod_st, Handle};
use crate::util::lock;
use std::sync::{Arc, Mutex};

/// PTX that is part of the crate. Declare each as a `static`: its address identifies it.
pub(crate) struct BuiltInModule {
    pub ptx: &'static str,
}

impl BuiltInModule {
    /// Queues the kernel `name` on `stream`, and first loads the module if its context has not yet.
    ///
    /// # Safety
    /// As for `Function::launch`.
    pub unsafe fn launch(
        &'static self,
        name: &str,
        stream: &Stream,
        config: LaunchConfig,
        arguments: impl KernelArgs,
    ) -> Result<()> {
        let context = stream.context();
        let kernel = self.kernel(context, name)?;
        // SAFETY: the module stays loaded until its context is closed, which `stream` prevents. The
        // caller vouches for the rest.
        unsafe { kernel.launch(context, stream, config, arguments) }
    }

    fn kernel(&'static self, context: &Context, name: &str) -> Result<Arc<Kernel>> {
        let mut modules = lock(&context.built_ins().0);
        let known = modules
            .iter()
            .position(|loaded| std::ptr::eq(loaded.source, self));
        let index = match known {
            Some(index) => index,
            None => {
                let raw = context.load_ptx(self.ptx)?.into_raw();
                modules.push(LoadedModule {
                    source: self,
                    raw,
                    kernels: Vec::new(),
                });
                modules.len() - 1
            }
        };
        let module = &mut modules[index];
        if let Some(known) = module.kernels.iter().find(|kernel| kernel.name == name) {
            return Ok(known.clone());
        }
        // SAFETY: the cache is this context's, and holds only modules that are loaded in it.
        let kernel = Arc::new(unsafe { Kernel::find(context, module.raw.0, name)? });
        module.kernels.push(kernel.clone());
        Ok(kernel)
    }
}

/// The built-in modules that one context has loaded.
///
/// It holds bare handles, because a `Module` keeps its context alive, and a context that held one
/// would never be closed.
#[derive(Default)]
pub(super) struct BuiltInCache(Mutex<Vec<LoadedModule>>);

struct LoadedModule {
    source: &'static BuiltInModule,
    raw: Handle<CUmod_st>,
    /// The kernels that have been asked for so far.
    kernels: Vec<Arc<Kernel>>,
}

impl BuiltInCache {
    /// Gives up every module, for the context to unload as it closes.
    pub fn take_modules(&mut self) -> impl Iterator<Item = DriverObject> + use<> {
        let modules = std::mem::take(&mut *lock(&self.0));
        modules
            .into_iter()
            .map(|module| DriverObject::Module(module.raw))
    }
}
